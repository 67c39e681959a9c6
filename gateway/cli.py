"""The `floegate` command."""

import json
from pathlib import Path
from typing import Annotated

import typer

from engine.settings import SetupError
from gateway.auth import api_keys
from gateway.check.command import check
from gateway.configuration import load_settings
from gateway.shell.command import sql
from gateway.watching.audit.command import audit

# Typer's own tracebacks can show local variables, and so secrets.
app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def main() -> None:
    """An SQL gateway for Iceberg: Trino's clients and SQL, run on Spark as each user."""


@app.command()
def serve(
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="The TOML configuration file.")] = None,
    host: Annotated[str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="The port.", show_default="8080")] = None,
    data_dir: Annotated[Path | None, typer.Option(metavar="DIR", help="Where local tables are kept.")] = None,
) -> None:
    """Serve Trino's clients until Ctrl-C or SIGTERM."""
    # Imported here, so that the shell's prompt need not wait for them.
    from gateway.logs import configure_logs
    from gateway.server import run_server

    configure_logs()
    try:
        run_server(load_settings(config, host=host, port=port, data_dir=data_dir))
    except SetupError as error:
        typer.echo(str(error), err=True)
        raise typer.Exit(1) from None


@app.command()
def api_key(name: Annotated[str, typer.Argument(help="The account that the key logs in as.")]) -> None:
    """Make an API key, and print the configuration that accepts it."""
    key = api_keys.new_key()
    typer.echo(f"The key, which is shown only now: {key}", err=True)
    typer.echo(f'[auth.api_keys.{json.dumps(name)}]\nsha256 = "{api_keys.hash_of(key)}"')


@app.command()
def fetch() -> None:
    """Fetch every jar that Spark may need, for a machine with no network, and print their folder."""
    from engine.spark.jars import fetch_all
    from engine.spark.java import find_java

    try:
        typer.echo(fetch_all(find_java()))
    except SetupError as error:
        typer.echo(str(error), err=True)
        raise typer.Exit(1) from None


app.command()(sql)
app.command()(check)
app.add_typer(audit, name="audit")

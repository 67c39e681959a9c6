"""A real PostgreSQL on loopback, from conda-forge."""

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg
from platformdirs import site_cache_path

from tests.stack import java
from tests.stack.floegate import wait_until

USER = "floegate"


@dataclass(frozen=True)
class Postgres:
    port: int
    password: str

    def uri(self, database):
        return f"postgresql://{USER}:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """The name of an empty database."""
        name = f"test_{secrets.token_hex(8)}"
        with psycopg.connect(self.uri("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return name


@contextmanager
def running_postgres(port=None):
    # PostgreSQL refuses to run as root, and no other account can enter root's cache or pytest's folders.
    account = "nobody" if os.geteuid() == 0 else None
    cache = site_cache_path(java.CACHE.name, ensure_exists=True) if account else java.CACHE
    programs = java.conda_prefix("postgresql", cache) / "bin"
    postgres = Postgres(port or java.free_port(), secrets.token_hex(16))
    with tempfile.TemporaryDirectory(prefix="postgres-") as directory:
        folder = Path(directory)
        if account:
            shutil.chown(folder, account)
        (folder / "password").write_text(postgres.password)
        options = ["--username", USER, "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]
        command = [programs / "initdb", *options, "--no-sync", "data"]
        subprocess.run(command, cwd=folder, user=account, check=True, stdout=subprocess.DEVNULL)
        command = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(postgres.port), "-k", "", "-F"]
        with java.running(command, folder / "postgres.log", patience_seconds=1, user=account) as printed:
            wait_until(lambda: printed("ready to accept connections"))
            yield postgres

"""`python -m loadtests.monitoring`: what metrics, traces, the audit log and the history add to a short query."""

import time
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Annotated, NamedTuple

import psutil
import typer
from typer import Option

from loadtests.engines import FLOEGATE, Engine
from tests.stack.collector import Collector
from tests.stack.floegate import Server, running_server

_UNWATCHED = "[audit]\nenabled = false\n[telemetry]\nmetrics = false\n[ui]\nhistory = 0\n"
_QUERIES = {
    "select 1": "SELECT 1",
    "tiny lookup": "SELECT name FROM tpch.tiny.nation WHERE nationkey = 7",
    "small join": "SELECT r.name, count(*) FROM tpch.tiny.nation JOIN tpch.tiny.region r USING (regionkey) GROUP BY 1",
}
# Listeners work behind the queries, and must not do it in the other gateway's turn.
_SETTLE_SECONDS = 0.3


class _Turn(NamedTuple):
    seconds: float  # For each query, as the client saw it.
    processor_seconds: float  # For each query, in the gateway's own process.


def main(
    turns: Annotated[int, Option(min=1, help="Timed turns of each gateway.")] = 10,
    repeats: Annotated[int, Option(min=1, help="Queries in a turn.")] = 50,
    warm_ups: Annotated[int, Option(min=0, help="Turns that are not timed.")] = 6,
) -> None:
    """Two JVMs differ by a few percent for no reason, so the extra processor time is the steadier figure."""
    with (
        TemporaryDirectory() as scratch,
        Collector() as collector,
        running_server(Path(scratch, "off"), _UNWATCHED) as unwatched,
        running_server(Path(scratch, "on"), f'[telemetry]\ntraces_url = "{collector.url}/v1/traces"\n') as watched,
    ):
        print("| Query | Unwatched, ms | Watched, ms | Change | Extra processor time, ms | As a share |")
        print("|---|--:|--:|--:|--:|--:|")
        for name, sql in _QUERIES.items():
            pairs = [(_turn(unwatched, sql, repeats), _turn(watched, sql, repeats)) for _ in range(warm_ups + turns)]
            off, on = (mean(pair[side].seconds for pair in pairs[warm_ups:]) for side in (0, 1))
            extra = mean(second.processor_seconds - first.processor_seconds for first, second in pairs[warm_ups:])
            figures = (
                f"{off * 1000:.1f} | {on * 1000:.1f} | {on / off - 1:+.1%} | {extra * 1000:.2f} | {extra / off:.1%}"
            )
            print(f"| {name} | {figures} |", flush=True)


def _turn(server: Server, sql: str, repeats: int) -> _Turn:
    process = psutil.Process(server.process.pid)
    before = sum(process.cpu_times()[:2])
    with Engine(FLOEGATE, server.url).python("default") as run:
        seconds = mean(run(sql).seconds for _ in range(repeats))
    time.sleep(_SETTLE_SECONDS)
    return _Turn(seconds, (sum(process.cpu_times()[:2]) - before) / repeats)


if __name__ == "__main__":
    typer.run(main)

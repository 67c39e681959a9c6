"""From an engine's launch to its first answer from a table, and its memory once it is idle."""

import time

import psutil
from trino.exceptions import TrinoQueryError

from loadtests.engines import Run
from loadtests.race import Outcome
from loadtests.sites import Site
from loadtests.workloads import schema_of
from tests.stack.floegate import wait_until

_FIRST_QUERY = "SELECT n_name FROM nation WHERE n_nationkey = 7"
_NOT_READY = ("SERVER_STARTING_UP", "NO_NODES_AVAILABLE")


def launch(site: Site, scale: str, passes: int, idle_seconds: int) -> tuple[Outcome, Outcome]:
    """Seconds, and bytes of all the engine's processes. Neither engine may be running."""
    seconds, memory = Outcome(), Outcome(remark="")
    for start in [site.trino, site.floegate] * passes:
        others, started = set(psutil.Process().children(recursive=True)), time.perf_counter()
        with start(is_awaited=False) as engine, engine.python(schema_of("tpch", scale)) as run:
            rows = wait_until(lambda run=run: _first_rows(run), 600)
            seconds.samples.setdefault(engine.name, []).append(time.perf_counter() - started)
            if rows != [["GERMANY"]]:
                seconds.fault = f"{engine.name} answered {rows}"
            time.sleep(idle_seconds)
            processes = set(psutil.Process().children(recursive=True)) - others
            memory.samples.setdefault(engine.name, []).append(sum(each.memory_info().rss for each in processes))
    return seconds, memory


def _first_rows(run: Run) -> list[list[object]] | None:
    try:
        return run(_FIRST_QUERY).rows
    except TrinoQueryError as error:
        if error.error_name not in _NOT_READY:
            raise
        return None

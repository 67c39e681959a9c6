"""Runs a workload on both engines in turn, and compares their answers."""

import secrets
import statistics
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from trino.exceptions import TrinoQueryError

from loadtests.arrow import streaming_reader
from loadtests.comparison import difference, is_order_in_doubt
from loadtests.engines import FLOEGATE, Answer, Engine, Run
from loadtests.templates import fill
from loadtests.workloads import Workload, schema_of

_NATIVE_SCAN = "CometIcebergNativeScan"


@dataclass
class Outcome:
    """`samples` has each engine's measurements, by the engine's name. Less is better, and times are in seconds."""

    samples: dict[str, list[float]] = field(default_factory=dict)
    fault: str | None = None
    remark: str = "equal"

    def median(self, engine: str) -> float | None:
        return statistics.median(self.samples[engine]) if engine in self.samples else None


def race(workload: Workload, scale: str, engines: Sequence[Engine], warm_ups: int, passes: int) -> dict[str, Outcome]:
    """Each engine runs a whole pass at a time, and they take turns to go first. Every answer is compared."""
    outcomes = {name: Outcome() for name in workload.queries}
    failed: set[str] = set()
    with ExitStack() as stack:
        clients = [(engine.name, _connect(stack, engine, workload, scale)) for engine in engines]
        for number in range(warm_ups + passes):
            runs = range(number * workload.repeats, (number + 1) * workload.repeats)
            statements = {name: [fill(sql, scale, run) for run in runs] for name, sql in workload.queries.items()}
            answers: dict[str, list[list[Answer]]] = {name: [] for name in outcomes}
            for engine, run in clients[:: -1 if number % 2 else 1]:
                for name in (name for name in outcomes if name not in failed):
                    try:
                        answers[name].append(list(map(run, statements[name])))
                    except TrinoQueryError as error:
                        failed.add(name)
                        outcomes[name] = Outcome(fault=f"{engine} failed: {error.error_name}: {error.message}")
                        continue
                    if number >= warm_ups:
                        times = (answer.seconds for answer in answers[name][-1])
                        outcomes[name].samples.setdefault(engine, []).extend(times)
            for name in outcomes.keys() - failed:
                for sql, one, other in zip(statements[name], *answers[name], strict=True):
                    _judge(outcomes[name], sql, one, other)
        for name, outcome in outcomes.items():
            if workload.is_native and not outcome.fault:
                plan = dict(clients)[FLOEGATE](f"EXPLAIN {statements[name][0]}").rows[0][0]
                outcome.fault = None if _NATIVE_SCAN in plan else f"no {_NATIVE_SCAN} in the plan"
    return outcomes


def _connect(stack: ExitStack, engine: Engine, workload: Workload, scale: str) -> Run:
    schema = f"work_{secrets.token_hex(4)}" if workload.setup else schema_of(workload.data_set, scale)
    if workload.is_arrow:
        return stack.enter_context(streaming_reader(engine, schema))
    run = stack.enter_context((engine.jdbc if workload.is_jdbc else engine.python)(schema, workload.is_cached))
    if workload.setup:
        for sql in (f"CREATE SCHEMA {schema}", *workload.setup):
            run(sql)
    return run


def _judge(outcome: Outcome, sql: str, one: Answer, other: Answer) -> None:
    outcome.fault = outcome.fault or difference(sql, one, other)
    if is_order_in_doubt(sql, one, other):
        outcome.remark = "equal, but in another order, perhaps among ties"

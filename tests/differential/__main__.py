"""Compares Floegate with a real Trino on generated cases: `uv run python -m tests.differential --seed 1`."""

import argparse
import sys
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.differential.run import outcomes
from tests.differential.verdicts import VERDICTS
from tests.stack.floegate import Client, running_server
from tests.stack.trino_server import running_trino

parser = argparse.ArgumentParser(prog="python -m tests.differential", description=__doc__)
parser.add_argument("--seed", type=int, required=True)
parser.add_argument("--cases", type=int, default=20_000)
parser.add_argument("--query-share", type=float, default=0.02, help="the share of cases that are whole queries")
parser.add_argument("--filter-share", type=float, default=0.03, help="the share that are conditions on scans")
parser.add_argument("--only", default="", metavar="REGEX", help="keep the cases whose SQL matches")
parser.add_argument("--trino", metavar="URL", help="a running Trino with a writable catalog `iceberg`")
ours = parser.add_mutually_exclusive_group()
ours.add_argument("--floegate", metavar="URL", help="a running Floegate")
ours.add_argument("--no-comet", action="store_true", help="run Floegate on plain Spark")
options = parser.parse_args()

tally = Counter()
with ExitStack() as stack:
    folder = Path(stack.enter_context(TemporaryDirectory()))
    configuration = "[spark]\ncomet = false\n" if options.no_comet else ""
    trino = Client(options.trino) if options.trino else stack.enter_context(running_trino(folder / "trino"))
    if options.floegate:
        floegate = Client(options.floegate)
    else:
        floegate = stack.enter_context(running_server(folder / "floegate", configuration, heap="2500MiB"))
    started = time.monotonic()
    shares = options.query_share, options.filter_share
    for zone, outcome in outcomes(trino, floegate, options.seed, options.cases, *shares, options.only):
        tally[outcome.verdict] += 1
        if outcome.verdict not in ("pass", "skipped"):
            row = "" if outcome.row is None else f", row {outcome.row}"
            print(f"{outcome.verdict} ({zone}{row}): {outcome.sql!r}\n    {outcome.detail}", flush=True)
    counts = ", ".join(f"{tally[verdict]} {verdict}" for verdict in VERDICTS)
    print(f"Seed {options.seed}, {tally.total()} cases in {time.monotonic() - started:.0f} s: {counts}")
sys.exit(1 if tally["wrong"] or tally["type"] else 0)

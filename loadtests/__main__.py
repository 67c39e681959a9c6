"""`python -m loadtests`: races Floegate against Trino."""

import re
import signal
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from loadtests import data_sets, report
from loadtests.crowds import crowd
from loadtests.launch import launch
from loadtests.race import race
from loadtests.report import Section
from loadtests.sites import Site, Storage, open_site
from loadtests.workloads import WORKLOADS, Workload, folder

_LAUNCH = "launch"
_NAMES = [*WORKLOADS, _LAUNCH]
_README_CHART = Path(__file__).parents[1] / "docs" / "speed.svg"


@dataclass(frozen=True)
class _Entry:
    title: str
    scale: str
    workload: Workload | None  # None for the launch.


def main(
    names: Annotated[
        list[str] | None,
        Argument(help=f"Any of {', '.join(_NAMES)}, or folders of .sql files. `tpch@sf10` sets one's own scale."),
    ] = None,
    scale: Annotated[str, Option(help="The size of the data: tiny, sf1, sf10...")] = "sf1",
    storage: Annotated[list[Storage] | None, Option(help="Local files (the default), or MinIO. Repeatable.")] = None,
    only: Annotated[str, Option(help="Run only the queries whose names match this regular expression.")] = "",
    memory_mib: Annotated[int, Option(min=1024, help="Each engine's memory.")] = 8192,
    warm_ups: Annotated[int, Option(min=0, help="Passes that are not timed.")] = 2,
    passes: Annotated[int, Option(min=1, help="Timed passes.")] = 3,
    seconds: Annotated[int, Option(min=1, help="How long many users run, and how long an engine idles.")] = 30,
    chart: Annotated[Path | None, Option(help="An SVG file to draw. A run of everything draws the README's.")] = None,
) -> None:
    """Runs the workloads, by default all, on Trino and Floegate. Fails if an answer differs."""
    # As with Ctrl-C, both servers are then stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if not names and not only and scale == "sf1":
        names, chart = [_NAMES[0], "tpch@sf10", *_NAMES[1:]], chart or _README_CHART
    entries = [entry for name in names or _NAMES if (entry := _entry(name, scale, only))]
    if not entries:
        raise typer.BadParameter("no query is chosen")
    sections = []
    for place in storage or [Storage.LOCAL]:
        with open_site(place, memory_mib) as site:
            for section in _measure(site, entries, warm_ups, passes, seconds):
                sections.append(section if place is Storage.LOCAL else replace(section, title=f"{section.title}, lake"))
                print(report.markdown(sections[-1]), end="\n\n", flush=True)
    print(report.summary(sections))
    if chart:
        report.draw(sections, chart)
    raise typer.Exit(int(any(outcome.fault for section in sections for outcome in section.outcomes.values())))


def _entry(title: str, default_scale: str, only: str) -> _Entry | None:
    name, _, scale = (title, "", "") if Path(title).is_dir() else title.partition("@")
    scale = scale or default_scale
    if not re.fullmatch(r"tiny|sf[1-9]\d*", scale):
        raise typer.BadParameter(f"{scale} is not a scale")
    if name == _LAUNCH:
        return _Entry(title, scale, None)
    if name not in WORKLOADS and not Path(name).is_dir():
        raise typer.BadParameter(f"{name} is neither a workload nor a folder")
    workload = WORKLOADS[name](scale) if name in WORKLOADS else folder(Path(name))
    queries = {key: sql for key, sql in workload.queries.items() if re.search(only, key)}
    return _Entry(title, scale, replace(workload, queries=queries)) if queries else None


def _measure(site: Site, entries: list[_Entry], warm_ups: int, passes: int, seconds: int) -> Iterator[Section]:
    with site.trino() as trino, site.floegate() as floegate:
        needed = {(entry.workload.data_set if entry.workload else "tpch", entry.scale) for entry in entries}
        for data_set, scale in sorted(needed):
            data_sets.load(data_set, scale, site.storage, trino, floegate)
        for entry in entries:
            if entry.workload and entry.workload.crowds:
                for name, outcome in crowd(entry.workload, entry.scale, (trino, floegate), seconds).items():
                    yield Section(f"{entry.title}, {name}", {"each statement": outcome})
            elif entry.workload:
                yield Section(entry.title, race(entry.workload, entry.scale, (trino, floegate), warm_ups, passes))
    for entry in entries:
        if entry.workload is None:
            time, memory = launch(site, entry.scale, passes, seconds)
            yield Section(entry.title, {"first answer": time})
            yield Section("idle memory", {"resident": memory}, "MiB")


if __name__ == "__main__":
    typer.run(main)

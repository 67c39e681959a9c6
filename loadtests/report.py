"""Outcomes as Markdown tables and as a chart. A ratio is Trino's figure over Floegate's, so above 1 Floegate wins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from loadtests.engines import FLOEGATE, TRINO
from loadtests.race import Outcome

_UNITS = {"ms": 1000, "MiB": 2**-20}


@dataclass(frozen=True)
class Section:
    title: str
    outcomes: Mapping[str, Outcome]
    unit: str = "ms"

    @property
    def medians(self) -> dict[str, tuple[float, float]]:
        """Trino's and Floegate's, in `unit`, for each query that both ran."""
        pairs = {name: (outcome.median(TRINO), outcome.median(FLOEGATE)) for name, outcome in self.outcomes.items()}
        factor = _UNITS[self.unit]
        return {name: (one * factor, other * factor) for name, (one, other) in pairs.items() if one and other}

    @property
    def totals(self) -> tuple[float, float]:
        pairs = self.medians.values()
        return sum(trino for trino, _ in pairs), sum(floegate for _, floegate in pairs)

    @property
    def verdict(self) -> str:
        return f"{sum(outcome.fault is None for outcome in self.outcomes.values())} of {len(self.outcomes)} pass"


def markdown(section: Section) -> str:
    unit, medians = section.unit, section.medians
    lines = [f"| {section.title} | Trino, {unit} | Floegate, {unit} | Ratio | Answers |", "|---|--:|--:|--:|---|"]
    for name, outcome in section.outcomes.items():
        lines.append(f"| {name} | {_figures(medians.get(name))} | {outcome.fault or outcome.remark} |")
    if medians and len(section.outcomes) > 1:
        lines.append(f"| Total of {len(medians)} | {_figures(section.totals)} | {section.verdict} |")
    return "\n".join(lines)


def summary(sections: Sequence[Section]) -> str:
    lines = ["| Workload | Trino | Floegate | Ratio | Worst ratio | Answers |", "|---|--:|--:|--:|---|---|"]
    for section in sections:
        ratios = [(trino / floegate, name) for name, (trino, floegate) in section.medians.items()]
        worst = "{:.2f}, {}".format(*min(ratios)) if len(ratios) > 1 else ""
        figures = _figures(section.totals if ratios else None)
        lines.append(f"| {section.title}, {section.unit} | {figures} | {worst} | {section.verdict} |")
    return "\n".join(lines)


def _figures(pair: tuple[float, float] | None) -> str:
    return f"{pair[0]:,.1f} | {pair[1]:,.1f} | {pair[0] / pair[1]:.2f}" if pair else "| |"


def draw(sections: Sequence[Section], path: Path) -> None:
    """A bar for each workload in which every query passed."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    whole = [each for each in sections if not any(outcome.fault for outcome in each.outcomes.values())]
    ratios = [section.totals[0] / section.totals[1] for section in whole]
    figure = Figure((8, 1 + 0.28 * len(whole)), layout="constrained")
    axes = figure.subplots()
    colours = ["#1f77b4" if ratio >= 1 else "#d95f02" for ratio in ratios]
    bars = axes.barh([section.title for section in whole], [ratio - 1 for ratio in ratios], left=1, color=colours)
    axes.bar_label(bars, [f"{ratio:.2f}×" for ratio in ratios], padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set_xlim(min([1, *ratios]) / 2, max([1, *ratios]) * 2)
    axes.set_xlabel("Trino's time or memory over Floegate's. Above 1, Floegate wins.")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "floegate"}):
        figure.savefig(path, metadata={"Date": None})

"""Statements whose literals change from run to run."""

import re
from collections.abc import Sequence
from pathlib import Path

_PLACEHOLDER = re.compile(r"\$\{([^}]+)}")
_RANGE = re.compile(r"(\d+)\.\.(\d+)")
# A prime, so that successive runs never take the same choice, and keys lie far apart.
_STRIDE = 104_729
# TPC-H's rows at scale factor 1.
_ROWS = {"customer": 150_000, "part": 200_000, "supplier": 10_000, "order": 1_500_000}


def read_statements(folder: str, name: str) -> dict[str, str]:
    """Those in one of this package's files, where a line of comment names each."""
    parts = re.split(r"^-- (.+)\n", (Path(__file__).parent / folder / f"{name}.sql").read_text("utf-8"), flags=re.M)
    return {title: sql.strip() for title, sql in zip(parts[1::2], parts[2::2], strict=True)}


def scale_factor(scale: str) -> float:
    return 0.01 if scale == "tiny" else int(scale.removeprefix("sf"))


def fill(template: str, scale: str, run: int) -> str:
    """Replaces `${a|b}`, `${1..9}` and keys such as `${customer}`. Lists of equal length give the same position."""

    def choose(placeholder: re.Match[str]) -> str:
        choices = _choices(placeholder[1], scale)
        return str(choices[run * _STRIDE % len(choices)])

    return _PLACEHOLDER.sub(choose, template)


def _choices(text: str, scale: str) -> Sequence[object]:
    if text in _ROWS:
        count = round(_ROWS[text] * scale_factor(scale))
        # Only the first few of every 32 order keys are in use.
        return range(1, 4 * count, 32) if text == "order" else range(1, count + 1)
    if bounds := _RANGE.fullmatch(text):
        return range(int(bounds[1]), int(bounds[2]) + 1)
    return text.split("|")

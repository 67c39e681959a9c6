"""What Spark's operators cost, in nanoseconds of processor time with Comet, and so which way to join."""

from typing import Literal as OneOf
from typing import NamedTuple

from compat.context import Tuning
from compat.plan import Hint, JoinKind

# Starting a job, or a further stage of one.
STAGE = 12e6
# About how many tasks each find the same group.
_TASKS_FOR_GROUP = 4
_PROBE = 10
_PAIR = 20
# What a hash table takes for each row, besides the row.
_ENTRY_BYTES = 16

Side = OneOf["left", "right"]


class Size(NamedTuple):
    rows: float
    width: float

    @property
    def hashed_bytes(self) -> float:
        return self.rows * (self.width + _ENTRY_BYTES)

    def cost(self, per_row: float, per_byte: float) -> float:
        return self.rows * (per_row + per_byte * self.width)


class Method(NamedTuple):
    cost: float
    hint: Hint | None  # None leaves it to Spark, which sorts, and so can spill.
    build: Side = "right"


def output_cost(size: Size) -> float:
    return size.cost(10, 0.5)


def scan_cost(size: Size) -> float:
    return size.cost(5, 0.6)


def grouping_cost(rows: Size, groups: Size) -> float:
    """Each task groups its own rows, and the groups are then shuffled and merged."""
    partial = Size(min(rows.rows, groups.rows * _TASKS_FOR_GROUP), groups.width)
    return STAGE + rows.cost(15, 1) + partial.cost(150, 4)


def best_method(kind: JoinKind, left: Size, right: Size, has_keys: bool, tuning: Tuning) -> Method:
    matching = 0 if has_keys else left.rows * right.rows * _PAIR
    shuffles = 2 * STAGE + left.cost(40, 1.5) + right.cost(40, 1.5)
    methods = [Method(3 * shuffles + matching, None)]
    sides: list[tuple[Side, Size, Size]] = [("right", right, left), ("left", left, right)]
    for side, build, probe in sides:
        # The rows of a side that is kept whole cannot be copied to every task.
        is_kept = kind in (side, "full") or (side == "left" and kind in ("semi", "anti"))
        probing = probe.rows * _PROBE + matching
        if not is_kept and build.hashed_bytes <= tuning.broadcast_bytes:
            methods.append(Method(STAGE + build.cost(130, 4) + probing, "BROADCAST", side))
        if has_keys and build.hashed_bytes <= tuning.hash_bytes and (side == "right" or kind not in ("semi", "anti")):
            methods.append(Method(shuffles + build.cost(50, 1) + probing, "SHUFFLE_HASH", side))
    return min(methods, key=lambda method: method.cost)

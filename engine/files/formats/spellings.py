"""The ways in which people and programs spell values as text. Each converts a whole array, or raises ValueError."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from compat import types as t
from engine.files.formats.rows import INSTANT, TIMESTAMP, arrow_type

DECIMAL_SEPARATORS = (".", ",")
DATE_ORDERS = ("dmy", "mdy", "ymd")

# A leading zero marks a code, and a plus before many digits a telephone number. Both stay text.
_WHOLE = r"-?(0|[1-9]\d*)|\+(0|[1-9]\d{0,5})"
_GAP = "\u00a0\u202f'\u2019"
_MONTHS = "january february march april may june july august september october november december".split()
_MONTH_NAMES = pa.array([*_MONTHS, *(name[:3] for name in _MONTHS), "sept"])
_MONTH_NUMBERS = pa.array([*(f"{number:02}" for number in range(1, 13))] * 2 + ["09"])
_DAY, _MONTH, _MONTH_NAME = r"(?P<day>\d\d?)", r"(?P<month>\d\d?)", r"(?P<month>[A-Za-z]{3,9})"
_YEAR, _SHORT_YEAR = r"(?P<year>[1-9]\d{3})", r"(?P<year>[1-9]\d{3}|\d\d)"
_CLOCK = (
    r"(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,6})0*)?)?"
    "(?:[ \u202f]?(?P<half>[AaPp])[Mm])?"
)
_TIMES = {
    t.DATE: "",
    TIMESTAMP: f"(?:{_CLOCK})?",
    INSTANT: rf"{_CLOCK} ?(?P<zone>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)",
}
# As POSIX has it: 69 is 1969, and 68 is 2068.
_FIRST_SHORT_YEAR = "69"


@dataclass(frozen=True, slots=True)
class Spelling:
    type: t.Type
    convert: Callable[[pa.Array], pa.Array]

    def fits(self, values: pa.Array) -> bool:
        try:
            self.convert(values)
        except ValueError:
            return False
        return True


def _require(values: pa.Array, pattern: str) -> pa.Array:
    if not pc.all(pc.match_substring_regex(values, f"^(?:{pattern})$"), min_count=0).as_py():
        raise ValueError(pattern)
    return values


def _plain(type_: t.Type, pattern: str) -> Spelling:
    return Spelling(type_, lambda values: _require(values, pattern).cast(arrow_type(type_)))


BOOLEAN = _plain(t.BOOLEAN, "(?i:true|false)")
ISO_MOMENTS = tuple(_plain(type_, r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?") for type_ in _TIMES)


def _number(type_: t.Type, pattern: str, separator: str = ".") -> Spelling:
    grouping = "," if separator == "." else "."

    def convert(values: pa.Array) -> pa.Array:
        values = _require(pc.replace_substring(values, "\u2212", "-"), pattern)
        # Most numbers have nothing to remove, and looking costs much less than replacing.
        if pc.any(pc.match_substring_regex(values, extras := rf"^\+|[{grouping} {_GAP}]")).as_py():
            values = pc.replace_substring_regex(values, extras, "")
        return (values if separator == "." else pc.replace_substring(values, ",", ".")).cast(arrow_type(type_))

    return Spelling(type_, convert)


WHOLE_NUMBERS = (_number(t.BIGINT, _WHOLE), _number(t.Decimal(t.MAX_DECIMAL_PRECISION, 0), _WHOLE))


def _thousands(separator: str) -> str:
    """With no fraction to tell, four groups between points are an IP address, and groups between spaces a code."""
    if separator == ".":
        return rf"[1-9]\d{{0,2}}(?:[,{_GAP}]\d{{3}}){{1,4}}|[1-9]\d?(?:,\d\d){{1,4}},\d{{3}}"
    return rf"[1-9]\d{{0,2}}(?:(?:\.\d{{3}}){{1,2}}|(?:[{_GAP}]\d{{3}}){{1,4}})"


def numbers(separator: str) -> tuple[Spelling, Spelling]:
    """Whole numbers with marks between their thousands, and numbers with a fraction after `separator`."""
    grouping = "," if separator == "." else "."
    whole = rf"{_WHOLE}|[-+]?(?:{_thousands(separator)})"
    grouped = rf"[1-9]\d{{0,2}}(?:[{grouping} {_GAP}]\d{{3}})+|{_thousands(separator)}"
    fraction = rf"(?:0|[1-9]\d*|{grouped})?[{separator}]\d+"
    power = rf"(?:0|[1-9]\d*)(?:[{separator}]\d+)?[eE][-+]?(?:[12]?\d?\d|30[0-8])"
    # A double holds any whole number of 15 digits.
    exact = r"-?(?:0|[1-9]\d{0,14})|\+(?:0|[1-9]\d{0,5})"
    real = rf"{exact}|[-+]?(?:{_thousands(separator)}|{fraction}|{power}|(?i:inf|infinity))|NaN|nan"
    return _number(t.BIGINT, whole, separator), _number(t.DOUBLE, real, separator)


def declared_number(type_: t.Type, separator: str) -> Spelling:
    """A column that is said to hold numbers may have leading zeros."""
    digits = rf"\d+|{_thousands(separator)}"
    pattern = rf"[-+]?(?:(?:{digits})?[{separator}]\d+|{digits})(?:[eE][-+]?\d+)?|(?i:[-+]?inf(?:inity)?|nan)"
    return _number(type_, pattern, separator)


def clear_moments() -> Iterator[Spelling]:
    """Dates whose order is plain to see. Only those who put the day first write points."""
    yield from ISO_MOMENTS
    yield from _moments(f"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}")
    yield from _moments(rf"{_DAY}\.{_MONTH}\.{_YEAR}")
    yield from _moments(f"{_DAY}[- /]{_MONTH_NAME}[- /]{_SHORT_YEAR}")
    yield from _moments(rf"{_MONTH_NAME}\.? {_DAY},? {_YEAR}")


def ordered_moments(order: str, short_years: bool) -> Iterator[Spelling]:
    parts = {"d": _DAY, "m": _MONTH, "y": _SHORT_YEAR if short_years else _YEAR}
    return _moments("[-/.]".join(parts[letter] for letter in order))


# What may be a date with a year of two digits, and is not likely to be a version such as 1.2.10.
SHORT_DATE = _plain(t.VARCHAR, r"(?:\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d)(?:\D.*)?")


def _moments(date: str) -> Iterator[Spelling]:
    return (Spelling(type_, partial(_moment, date + time, type_)) for type_, time in _TIMES.items())


def _moment(pattern: str, type_: t.Type, values: pa.Array) -> pa.Array:
    """Respells the values as ISO 8601, whose conversion refuses a day or an hour that does not exist."""
    found = pc.extract_regex(_require(values, pattern), f"^{pattern}$")
    parts = dict(zip(found.type.names, found.flatten(), strict=True))
    year, month = parts["year"], parts["month"]
    century = pc.if_else(pc.less(year, _FIRST_SHORT_YEAR), "20", "19")
    year = pc.if_else(pc.equal(pc.utf8_length(year), 2), _joined(century, year), year)
    month = pc.coalesce(_MONTH_NUMBERS.take(pc.index_in(pc.utf8_lower(month), _MONTH_NAMES)), _padded(month))
    pieces = [year, "-", month, "-", _padded(parts["day"])]
    if type_ != t.DATE:
        pieces += ["T", _hour(parts["hour"], parts["half"]), ":", _padded(parts["minute"]), ":"]
        pieces += [_padded(parts["second"]), ".", pc.utf8_rpad(parts["fraction"], 6, "0")]
    if type_ == INSTANT:
        pieces.append(pc.replace_substring_regex(parts["zone"], "UTC|GMT", "Z"))
    return _joined(*pieces).cast(arrow_type(type_))


def _hour(written: pa.Array, half: pa.Array) -> pa.Array:
    hour, half = _padded(written).cast(pa.int64()), pc.utf8_lower(half)
    of_half = pc.if_else(pc.equal(hour, 12), 0, hour)
    if pc.any(pc.and_(pc.not_equal(half, ""), pc.greater(hour, 12))).as_py():
        raise ValueError("hour")
    hour = pc.if_else(pc.equal(half, ""), hour, pc.add(of_half, pc.if_else(pc.equal(half, "p"), 12, 0)))
    return _padded(hour.cast(pa.string()))


def _padded(digits: pa.Array) -> pa.Array:
    return pc.utf8_lpad(digits, 2, "0")


def _joined(*pieces: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, "")

"""Time zone names, as Trino accepts and prints them. Python and Java read the patterns alike."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo, available_timezones

from compat.errors import ErrorCode, TrinoError

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
LOCAL_EPOCH = EPOCH.replace(tzinfo=None)
MAX_OFFSET_MINUTES = 14 * 60
UTC_NAMES = r"Z|Zulu|Greenwich|(?:Etc/)?(?:UTC|UCT|UT|GMT0?|Universal)"
_BARE_OFFSET = r"[+-](?:\d|\d\d(?::?[0-5]\d)?)"
# Trino takes other offsets as the name of a zone than at the end of a timestamp.
NAMED_OFFSET = rf"{_BARE_OFFSET}|(?:Etc/)?(?:GMT|UTC|UT)[+-]\d\d?(?::[0-5]?\d)?"
TRAILING_OFFSET = rf"(?:GMT|UTC|UT)?{_BARE_OFFSET}|Etc/GMT(?:[+-](?:\d|1[0-2])|-1[34])"
OFFSET_DIGITS = r"[+-](\d\d?):?(\d*)"
WESTWARD = r"^(?:Etc/GMT\+|(?!Etc/GMT).*-)"  # The POSIX names have their signs reversed.

_NOT_REGIONS = re.compile(rf"{UTC_NAMES}|Etc/.*|GMT.*|EST|HST|MST|ROC|Factory|localtime")


@cache
def regions() -> frozenset[str]:
    return frozenset(name for name in available_timezones() if not _NOT_REGIONS.fullmatch(name))


def offset_text(minutes: int) -> str:
    return "{}{:02}:{:02}".format("-" if minutes < 0 else "+", *divmod(abs(minutes), 60))


def offset_zone(minutes: int) -> str:
    return offset_text(minutes) if minutes else "UTC"


def find_zone(name: str, offsets: str = NAMED_OFFSET) -> str | None:
    """`UTC`, an offset such as `+05:30`, or a region such as `Europe/Paris`."""
    if re.fullmatch(UTC_NAMES, name):
        return "UTC"
    if re.fullmatch(offsets, name, re.ASCII):
        ((hours, minutes),) = re.findall(OFFSET_DIGITS, name)
        total = int(hours) * 60 + int(minutes or 0)
        return offset_zone(-total if re.match(WESTWARD, name) else total) if total <= MAX_OFFSET_MINUTES else None
    return name if name in regions() else None


def canonical_zone(name: str) -> str:
    if zone := find_zone(name):
        return zone
    raise TrinoError(ErrorCode.NOT_SUPPORTED, f"Time zone not supported: {name}")


def zone_info(zone: str) -> tzinfo:
    """The rules of a zone that `canonical_zone` named."""
    if zone[0] in "+-":
        offset = timedelta(hours=int(zone[1:3]), minutes=int(zone[4:6]))
        return timezone(-offset if zone[0] == "-" else offset)
    return ZoneInfo(_merged_into(zone))


@cache
def _countries(table: str) -> dict[str, list[str]]:
    """The zones of one of the database's tables, each with the countries that use it."""
    lines = files("tzdata.zoneinfo").joinpath(table).read_text(encoding="utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return {row[2]: row[0].split(",") for row in rows}


@cache
def _merged_into(zone: str) -> str:
    """The zone whose rules Java uses for this one.

    Java's edition of the database keeps one history for zones that have agreed since 1970. Python's keeps each.
    """
    kept = _countries("zone1970.tab")
    if zone in kept or zone not in _countries("zone.tab"):
        return zone
    (country,) = _countries("zone.tab")[zone]
    samples = [datetime(year, month, 15, tzinfo=UTC) for year in range(1970, 2030) for month in (1, 7)]

    def offsets(name: str) -> list[timedelta | None]:
        return [sample.astimezone(ZoneInfo(name)).utcoffset() for sample in samples]

    return next((name for name, users in kept.items() if country in users and offsets(name) == offsets(zone)), zone)

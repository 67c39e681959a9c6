"""The calendar and zone rules on plain numbers, since Python's own dates end at the year 9999."""

from calendar import monthrange
from datetime import UTC, date, datetime, timedelta

from compat.zones import EPOCH, LOCAL_EPOCH, zone_info

MILLISECOND = 1000  # These units count microseconds.
SECOND = 1000 * MILLISECOND
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
PICOS_PER_MICRO = 1_000_000

MICROS_IN = {"millisecond": MILLISECOND, "second": SECOND, "minute": MINUTE, "hour": HOUR, "day": DAY, "week": WEEK}
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}

# Dates and weekdays repeat every 400 years.
_CYCLE_YEARS = 400
_CYCLE_DAYS = 146_097
_CYCLE = _CYCLE_DAYS * DAY
_TICK = timedelta(microseconds=1)


def days_of(year: int, month: int, day: int) -> int:
    """Days since 1970. Raises ValueError if there is no such date."""
    cycles, year = divmod(year - EPOCH.year, _CYCLE_YEARS)
    return (date(EPOCH.year + year, month, day) - EPOCH.date()).days + cycles * _CYCLE_DAYS


def split(micros: int) -> tuple[datetime, int]:
    """A moment with the same month, day, weekday and time, and the years to add to its year."""
    cycles, rest = divmod(micros, _CYCLE)
    return LOCAL_EPOCH + rest * _TICK, cycles * _CYCLE_YEARS


def add_months(micros: int, months: int) -> int:
    """A day that the month lacks becomes its last."""
    moment, cycle_years = split(micros)
    year, month = divmod(moment.year * 12 + moment.month - 1 + months, 12)
    _, last_day = monthrange(EPOCH.year + (year - EPOCH.year) % _CYCLE_YEARS, month + 1)
    return days_of(year + cycle_years, month + 1, min(moment.day, last_day)) * DAY + micros % DAY


def truncate(micros: int, unit: str) -> int:
    if unit in MICROS_IN:
        # 1970 began three days into a week.
        return micros - (micros + 3 * DAY) % MICROS_IN[unit]
    moment, cycle_years = split(micros)
    return days_of(moment.year + cycle_years, moment.month - (moment.month - 1) % MONTHS_IN[unit], 1) * DAY


def micros_of(moment: datetime) -> int:
    """The instant of an aware datetime."""
    return (moment - EPOCH) // _TICK


def _under_same_rules(micros: int) -> datetime:
    """No zone changes before 1570, and by 2370 each only repeats itself."""
    if micros > _CYCLE:
        micros = _CYCLE + micros % _CYCLE
    return LOCAL_EPOCH + max(micros, -_CYCLE) * _TICK


def _offset(moment: datetime) -> int:
    return (moment.utcoffset() or timedelta()) // _TICK


def offset_at(instant: int, zone: str) -> int:
    return _offset(_under_same_rules(instant).replace(tzinfo=UTC).astimezone(zone_info(zone)))


def instant_of(local: int, zone: str) -> int:
    """The earlier instant if the clocks show `local` twice; if they skip it, as though they had not yet."""
    return local - _offset(_under_same_rules(local).replace(tzinfo=zone_info(zone)))


def converted_instant_of(local: int, zone: str) -> int:
    """As `instant_of`, but from Greenwich eastwards the later instant, which is how Trino converts timestamps."""
    guess = offset_at(local, zone)
    return instant_of(local, zone) if guess < 0 else local - offset_at(local - guess, zone)


def is_skipped(local: int, zone: str) -> bool:
    instant = instant_of(local, zone)
    return instant + offset_at(instant, zone) != local


def round_to(number: int, step: int) -> int:
    """Halves go towards the future."""
    return (number + step // 2) // step * step


def fits(number: int, bits: int) -> bool:
    return bool(-(2 ** (bits - 1)) <= number < 2 ** (bits - 1))

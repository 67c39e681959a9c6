"""Dates, times and intervals. Values under a null are taken as zero; the caller puts the nulls back."""

from bisect import bisect_left
from datetime import timedelta
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from compat.types import Time, Timestamp, ZonedTime, ZonedTimestamp
from compat.zones import EPOCH, zone_info
from gateway.trino.encoding.text import TEXT, Integers, choose, concatenate, digits, rewrite

_DAY_SECONDS = 86_400
_MICROS = 10**6
_PICOS = 10**12
# The calendar, weekdays included, repeats every 400 years.
_CYCLE_DAYS = 146_097
_YEAR_0, _YEAR_1000, _YEAR_9000, _YEAR_10000 = -719_528, -354_285, 2_567_655, 2_932_897


def _integers(values: pa.Array) -> Integers:
    values = values.cast(pa.int64())
    numbers: Integers = (values.fill_null(0) if values.null_count else values).to_numpy()
    return numbers


def date_texts(values: pa.Array) -> pa.Array:
    return _dates(_integers(values.cast(pa.date32()).view(pa.int32())))


def _dates(days: Integers) -> pa.Array:
    is_far = (days < _YEAR_0) | (days >= _YEAR_10000)
    cycles = np.where(is_far, days // _CYCLE_DAYS, 0)
    texts = pa.array((days - cycles * _CYCLE_DAYS).astype(np.int32), pa.date32()).cast(TEXT)

    def with_true_year(near: pa.Array) -> pa.Array:
        years = _integers(pc.utf8_slice_codeunits(near, 0, 4)) + cycles[is_far] * 400
        return concatenate(choose(years < 0, "-", "+"), digits(np.abs(years), 4), pc.utf8_slice_codeunits(near, 4))

    return rewrite(texts, is_far, with_true_year)


def _clock(seconds: Integers, picos: Integers, precision: int) -> pa.Array:
    whole = pa.array((seconds % _DAY_SECONDS).astype(np.int32), pa.time32("s")).cast(TEXT)
    return concatenate(whole, ".", digits(picos // 10 ** (12 - precision), precision)) if precision else whole


def _rounded(values: Integers, per_second: int, precision: int) -> tuple[Integers, Integers]:
    """Whole seconds and picoseconds, with halves rounded up."""
    seconds, fraction = np.divmod(values, per_second)
    carry, picos = np.divmod(fraction * (_PICOS // per_second) + 10 ** (12 - precision) // 2, _PICOS)
    return seconds + carry, picos


def time_texts(type_: Time | ZonedTime, values: pa.Array, precision: int) -> pa.Array:
    if isinstance(type_, Time):
        return _clock(*_rounded(_integers(values), _PICOS, precision), precision)
    picos, offsets = map(_integers, values.flatten())
    hours, minutes = np.divmod(np.abs(offsets), 60)
    clock = _clock(*_rounded(picos, _PICOS, precision), precision)
    return concatenate(clock, choose(offsets < 0, "-", "+"), digits(hours, 2), ":", digits(minutes, 2))


def timestamp_texts(type_: Timestamp | ZonedTimestamp, values: pa.Array, precision: int) -> pa.Array:
    suffix: list[pa.Array | str] = []
    zones = None
    if isinstance(type_, ZonedTimestamp) and type_.zone is None:
        values, zones = values.flatten()
    seconds, picos = _rounded(_integers(values.cast(pa.timestamp("us", values.type.tz))), _MICROS, precision)
    if zones is not None:
        zones = zones.cast(TEXT).fill_null("UTC")
        coded = zones.dictionary_encode()
        codes = coded.indices.to_numpy()
        for code, zone in enumerate(coded.dictionary.to_pylist()):
            seconds[codes == code] = _local_seconds(seconds[codes == code], zone)
        suffix = [" ", zones]
    elif isinstance(type_, ZonedTimestamp) and type_.zone:
        seconds = _local_seconds(seconds, type_.zone)
        suffix = [" ", type_.zone]
    return concatenate(_dates(seconds // _DAY_SECONDS), " ", _clock(seconds, picos, precision), *suffix)


def _local_seconds(seconds: Integers, zone: str) -> Integers:
    """Asks Python once for each day. Arrow's own zones depend on the system's files, and lose summer time in 2038."""
    if zone == "UTC":
        return seconds
    days, second_of_day = np.divmod(seconds, _DAY_SECONDS)
    distinct, positions = np.unique(days, return_inverse=True)
    before, change, after = np.array([_day_offsets(zone, day) for day in distinct.tolist()])[positions].T
    return seconds + np.where(second_of_day < change, before, after)


@lru_cache(maxsize=2**15)
def _day_offsets(zone: str, day: int) -> tuple[int, int, int]:
    """A zone's offset at the start of a UTC day, the second at which it changes, and its offset from then on."""
    if day < _YEAR_1000:
        day = _YEAR_1000
    elif day > _YEAR_9000:
        day = _YEAR_9000 + (day - _YEAR_9000) % _CYCLE_DAYS
    rules = zone_info(zone)

    def offset(second: int) -> int:
        return int(((EPOCH + timedelta(day, second)).astimezone(rules).utcoffset() or timedelta()).total_seconds())

    before, after = offset(0), offset(_DAY_SECONDS - 1)
    change = 0 if before == after else bisect_left(range(_DAY_SECONDS), True, key=lambda at: offset(at) == after)
    return before, change, after


def year_interval_texts(values: pa.Array) -> pa.Array:
    total = _integers(values)
    years, months = np.divmod(np.abs(total), 12)
    return concatenate(choose(total < 0, "-"), digits(years), "-", digits(months))


def day_interval_texts(values: pa.Array) -> pa.Array:
    total = _integers(values)
    # Unsigned, because the lowest bigint has no opposite.
    seconds, millis = (part.astype(np.int64) for part in np.divmod(np.abs(total).astype(np.uint64), 1000))
    return concatenate(choose(total < 0, "-"), digits(seconds // _DAY_SECONDS), " ", _clock(seconds, millis * 10**9, 3))

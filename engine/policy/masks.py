"""Each named mask as Trino's expression over a column called `value`."""

from compat import types as t
from compat.syntax.text import type_sql
from engine.policy.source import MaskKind

VALUE = "value"

# Only ASCII's spaces and punctuation stay, which keeps the shape of a number or an address.
_HIDDEN_CHARACTER = r"'[^ -/:-@\[-`{-~]'"
_DIGEST = f"keyed_hash(CAST({VALUE} AS varchar))"
# 60 bits, which is more than 18 decimal digits.
_NUMBER = f"from_base(substr({_DIGEST}, 1, 15), 16)"
_NUMBER_DIGITS = 18


def mask_text(kind: MaskKind, type_: t.Type) -> str | None:
    """None if this kind of mask does not fit the type."""
    match kind:
        case MaskKind.NULL:
            return "NULL"
        case MaskKind.YEAR:
            is_dated = type_ == t.DATE or isinstance(type_, t.Timestamp | t.ZonedTimestamp)
            return f"date_trunc('year', {VALUE})" if is_dated else None
    text = _hashed(type_) if kind is MaskKind.HASH else _redacted(kind, type_)
    return text and f"CAST({text} AS {type_sql(type_)})"


def _hashed(type_: t.Type) -> str | None:
    if t.is_text(type_):
        return _DIGEST
    if type_ == t.VARBINARY:
        return f"from_hex(keyed_hash(to_hex({VALUE})))"
    if type_ == t.UUID:
        return f"substr(from_hex({_DIGEST}), 1, 16)"
    if isinstance(type_, t.Decimal):
        return f"{_NUMBER} % {10 ** min(type_.precision - type_.scale, _NUMBER_DIGITS)}"
    if type_ in t.INTEGER_BITS:
        return f"bitwise_and({_NUMBER}, {2 ** (t.INTEGER_BITS[type_] - 1) - 1})"
    return _NUMBER if t.is_floating(type_) else None


def _redacted(kind: MaskKind, type_: t.Type) -> str | None:
    if kind is MaskKind.REDACT and (t.is_numeric(type_) or type_ == t.VARBINARY):
        blank = "X''" if type_ == t.VARBINARY else "0"
        return f"IF({VALUE} IS NULL, NULL, {blank})"
    if not (t.is_text(type_) or type_ in t.INTEGER_BITS or isinstance(type_, t.Decimal)):
        return None
    text = f"CAST({VALUE} AS varchar)"

    def hidden(part: str) -> str:
        return f"regexp_replace({part}, {_HIDDEN_CHARACTER}, '{'x' if t.is_text(type_) else '0'}')"

    if kind is MaskKind.REDACT:
        return hidden(text)
    shown = f"substr({text}, 1, 4) || {hidden(f'substr({text}, 5)')}"
    if kind is MaskKind.LAST_FOUR:
        shown = f"{hidden(f'substr({text}, 1, length({text}) - 4)')} || substr({text}, -4)"
    # Four characters of so short a value would be all of it.
    return f"IF(length({text}) <= 4, {hidden(text)}, {shown})"

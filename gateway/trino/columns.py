"""How a result's columns are described to clients."""

import re

import orjson

from compat.syntax.reserved import RESERVED_WORDS
from compat.types import INTERVAL_DAY, INTERVAL_YEAR, Char, Decimal, Row, Temporal, Type, Varchar
from engine.request import ClientState, ResultColumn


def knows_precision(state: ClientState) -> bool:
    """Other clients get times and timestamps with three digits, and their types with no `(p)`."""
    return "PARAMETRIC_DATETIME" in state.capabilities


def describe_column(column: ResultColumn, with_precision: bool) -> dict[str, object]:
    return {
        "name": column.name,
        "type": _spelling(column.type, with_precision),
        "typeSignature": _signature(column.type, with_precision),
    }


def _spelling(type_: Type, with_precision: bool) -> str:
    """Differs from `str(type_)` in small ways, as it does in Trino."""
    match type_:
        case Decimal(precision, scale):
            return f"decimal({precision}, {scale})"
        case Temporal() if not with_precision:
            return type_.base
        case Row(fields):
            parts = [_field_prefix(field.name) + _spelling(field.type, with_precision) for field in fields]
        case _ if type_.children:
            parts = [_spelling(child, with_precision) for child in type_.children]
        case _:
            return str(type_).upper() if type_ in (INTERVAL_DAY, INTERVAL_YEAR) else str(type_)
    return f"{type_.base}({', '.join(parts)})"


def _field_prefix(name: str | None) -> str:
    if name is None:
        return ""
    if re.fullmatch(r"[a-zA-Z]\w*", name, re.ASCII) and name.upper() not in RESERVED_WORDS:
        return f"{name} "
    return '"{}" '.format(name.replace('"', '""'))


def _signature(type_: Type, with_precision: bool) -> orjson.Fragment:
    """Written out level by level, because orjson limits the depth of what it is given at once."""
    values: list[object]
    match type_:
        case Decimal(precision, scale):
            kind, values = "LONG", [precision, scale]
        case Varchar(length) | Char(length):
            kind, values = "LONG", [length]
        case Temporal(precision):
            kind, values = "LONG", [precision] if with_precision else []
        case Row(fields):
            kind, values = "NAMED_TYPE", []
            for field in fields:
                name = {} if field.name is None else {"fieldName": {"name": field.name}}
                values.append({**name, "typeSignature": _signature(field.type, with_precision)})
        case _:
            kind, values = "TYPE", [_signature(child, with_precision) for child in type_.children]
    arguments = [{"kind": kind, "value": value} for value in values]
    return orjson.Fragment(orjson.dumps({"rawType": type_.base, "arguments": arguments}))

"""The protocol's values as JSON and as text, by their types."""

from base64 import b64decode
from collections.abc import Callable, Mapping
from typing import Any

import orjson

from gateway.shell.connection import Column

_Signature = Mapping[str, Any]
_Conversion = Callable[[Any], Any]

_NUMBERS = frozenset(("tinyint", "smallint", "integer", "bigint", "real", "double", "decimal"))
_NOT_STRINGS = frozenset(("boolean", "array", "map", "row"))


def is_number(column: Column) -> bool:
    return column["typeSignature"]["rawType"] in _NUMBERS


def json_speller(column: Column) -> Callable[[Any], str]:
    convert = _as_json(column["typeSignature"])
    return lambda value: orjson.dumps(convert(value)).decode()


def text_speller(column: Column) -> Callable[[Any], str]:
    """For values that are not NULL. Arrays, maps and rows are spelt as JSON, which can be read back."""
    kind = column["typeSignature"]["rawType"]
    if kind in _NOT_STRINGS:
        return json_speller(column)
    return _hexadecimal if kind == "varbinary" else str


def _hexadecimal(value: str) -> str:
    return b64decode(value).hex()


def _as_json(signature: _Signature) -> _Conversion:
    convert = _conversion(signature["rawType"], [argument["value"] for argument in signature["arguments"]])
    return lambda value: None if value is None else convert(value)


def _conversion(kind: str, arguments: list[Any]) -> _Conversion:
    match kind:
        case "decimal" | "json":
            return orjson.Fragment
        case "varbinary":
            return _hexadecimal
        case "array":
            element = _as_json(arguments[0])
            return lambda items: list(map(element, items))
        case "map":
            item = _as_json(arguments[1])
            key = _hexadecimal if arguments[0]["rawType"] == "varbinary" else str
            return lambda entries: {key(name): item(value) for name, value in entries.items()}
        case "row":
            return _row_conversion(arguments)
    return lambda value: value


def _row_conversion(fields: list[Any]) -> _Conversion:
    """An object if each field has a name of its own, and otherwise an array."""
    conversions = [_as_json(field["typeSignature"]) for field in fields]
    names = [field.get("fieldName", {}).get("name") for field in fields]

    def convert(values: list[Any]) -> Any:
        converted = [conversion(value) for conversion, value in zip(conversions, values, strict=True)]
        return dict(zip(names, converted, strict=True)) if len(set(names) - {None}) == len(names) else converted

    return convert

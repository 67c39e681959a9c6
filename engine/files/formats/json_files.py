"""`read_json`. One pass finds the shape that all records share, and a second converts them."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from compat import types as t
from compat.files import FileOptions
from engine.files import failures
from engine.files.formats.json_records import JsonFile
from engine.files.formats.rows import BATCH_CHARACTERS, Batch, Rows, arrow_type, check_width, column_names
from engine.files.formats.spellings import ISO_MOMENTS, Spelling
from engine.files.formats.text import Texts
from engine.files.reach import Reach
from engine.files.stores.base import Entry

# Past these, a value stays JSON text: an object with so many keys is a dictionary, not a record.
_MOST_FIELDS = 200
_MOST_DEPTH = 12
_MOST_NESTED_FIELDS = 5000
# Records may be sparse, so their text alone does not bound the size of their columns.
_BATCH_CELLS = 2**21
_EXACT_IN_DOUBLE = 2**53
_BIGINT = 2**63
_DECIMAL = 10**t.MAX_DECIMAL_PRECISION


class _Shape:
    """What has been seen at one place in the records. It learns from many values at a time."""

    def __init__(self, depth: int, nested: list["_Shape"]) -> None:
        self._depth = depth
        self._nested = nested
        self._kinds: set[type] = set()
        self._largest = 0
        self._fields: dict[str, _Shape] = {}
        self._element: _Shape | None = None
        self._is_text = depth > _MOST_DEPTH

    def add(self, values: Sequence[Any]) -> None:
        kinds = set(map(type, values)) - {type(None)}
        self._kinds |= kinds
        self._is_text = self._is_text or (len(self._kinds) > 1 and self._kinds != {int, float})
        if self._is_text:
            return
        if int in kinds:
            self._largest = max(self._largest, *(max(value, ~value) for value in values if type(value) is int))
        elif list in kinds:
            self._element = self._element or self._child()
            self._element.add([item for value in values if value for item in value])
        elif dict in kinds:
            for key, items in _by_key(values).items():
                if key not in self._fields:
                    if len(self._fields) == _MOST_FIELDS or len(self._nested) >= _MOST_NESTED_FIELDS:
                        self._is_text = True
                        return
                    self._fields[key] = self._child()
                self._fields[key].add(items)

    def _child(self) -> "_Shape":
        self._nested.append(_Shape(self._depth + 1, self._nested))
        return self._nested[-1]

    def settled(self) -> tuple[t.Type, Callable[[Any], Any] | None]:
        """The type, and what makes a value that is not NULL fit it, if anything has to."""
        kinds = set() if self._is_text else self._kinds
        if kinds == {str}:
            return t.VARCHAR, None
        if kinds == {bool}:
            return t.BOOLEAN, None
        if kinds == {int} and self._largest < _DECIMAL - 1:
            return t.BIGINT if self._largest < _BIGINT else t.Decimal(t.MAX_DECIMAL_PRECISION, 0), None
        if float in kinds and self._largest < _EXACT_IN_DOUBLE:
            return t.DOUBLE, None
        if list in kinds and self._element:
            element, fit = self._element.settled()
            return t.Array(element), fit and (lambda items: [_fitted(fit, item) for item in items])
        if dict in kinds and self._fields:
            fields = {key: shape.settled() for key, shape in self._fields.items()}
            names = column_names(fields)
            row = t.Row(tuple(t.Field(name, type_) for name, (type_, _) in zip(names, fields.values(), strict=True)))
            return row, lambda value: tuple(_fitted(fit, value.get(key)) for key, (_, fit) in fields.items())
        return t.VARCHAR, _text


def _fitted(fit: Callable[[Any], Any] | None, value: Any) -> Any:
    return fit(value) if fit and value is not None else value


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _by_key(objects: Sequence[dict[str, Any] | None]) -> dict[str, list[Any]]:
    values: dict[str, list[Any]] = {}
    for record in filter(None, objects):
        for key, value in record.items():
            values.setdefault(key, []).append(value)
    return values


class _Column:
    def __init__(self, nested: list[_Shape]) -> None:
        self.shape = _Shape(0, nested)
        # Those that fit every string so far. None until there is one.
        self.moments: list[Spelling] | None = None

    def add(self, values: Sequence[Any]) -> None:
        self.shape.add(values)
        if self.moments != [] and (texts := [value for value in values if value is not None]):
            is_text = set(map(type, texts)) == {str} and all(map(str.isascii, texts))
            array = pa.array(texts if is_text else (), pa.string())
            self.moments = [each for each in self.moments or ISO_MOMENTS if is_text and each.fits(array)]


def read_json(reach: Reach, entries: Sequence[Entry], options: FileOptions) -> Rows:
    columns: dict[str, _Column] = {}
    nested: list[_Shape] = []
    for _, records in _batches(reach, entries, options, None):
        for key, values in _by_key(records).items():
            check_width(len(columns))
            column = columns.setdefault(key, _Column(nested))
            if not options.all_varchar:
                column.add(values)
    if not columns:
        raise failures.malformed(entries[0].address, "it is empty, or none of its objects has a key")
    settled = {key: column.shape.settled() for key, column in columns.items()}
    moments = {key: column.moments[0] for key, column in columns.items() if column.moments}

    def converted(key: str, records: Sequence[dict[str, Any]]) -> pa.Array:
        type_, fit = settled[key]
        values = [_fitted(fit, record.get(key)) for record in records] if fit else [each.get(key) for each in records]
        array = pa.array(values, arrow_type(type_))
        return moments[key].convert(array) if key in moments else array

    def batches() -> Iterator[Batch]:
        for address, records in _batches(reach, entries, options, _BATCH_CELLS // (len(columns) + len(nested))):
            try:
                yield address, [converted(key, records) for key in columns]
            except UnicodeEncodeError:
                raise failures.malformed(address, r"a string holds half of a character, such as \ud83d alone") from None

    types = [moments[key].type if key in moments else type_ for key, (type_, _) in settled.items()]
    return Rows(column_names(columns), types, batches())


def _batches(
    reach: Reach, entries: Sequence[Entry], options: FileOptions, most_rows: int | None
) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    texts = Texts(reach, options.encoding)
    for entry in entries:
        with texts.open(entry) as text:
            records, characters = [], 0
            for record, length in JsonFile(entry.address, text).records():
                records.append(record)
                characters += length
                if characters > BATCH_CHARACTERS or len(records) == most_rows:
                    yield entry.address, records
                    records, characters = [], 0
            if records:
                yield entry.address, records

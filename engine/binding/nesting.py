"""Converting the values inside arrays, maps and rows, a whole column at a time."""

from collections.abc import Callable

import pyarrow as pa

from compat import types
from compat.types import Type

LeafConversion = Callable[[Type, pa.Array, pa.DataType], pa.Array]


def converted(type_: Type, values: pa.Array, target: pa.DataType, convert_leaf: LeafConversion) -> pa.Array:
    """`values` in the Arrow type `target`, which nests as `type_` does."""
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if isinstance(values, pa.ExtensionArray):
        values = values.storage
    # Such a column may have Arrow's null type, whatever its Trino type.
    if values.null_count == len(values):
        return pa.nulls(len(values), target)
    if not type_.children:
        return convert_leaf(type_, values, target)
    mask = values.is_null() if values.null_count else None
    if isinstance(type_, types.Row):
        parts = zip(type_.children, values.flatten(), target, strict=True)
        fields = [converted(child, part, field.type, convert_leaf) for child, part, field in parts]
        return pa.StructArray.from_arrays(fields, fields=list(target), mask=mask)
    if pa.types.is_fixed_size_list(values.type):
        values = values.cast(pa.list_(values.type.value_field))
    # A slice of a list column still holds the elements of the whole.
    bounds = values.offsets.to_numpy()
    elements, offsets = values.values[bounds[0] : bounds[-1]], pa.array(bounds - bounds[0], pa.int32())
    if isinstance(type_, types.Map):
        keys, items = elements.flatten()
        keys = converted(type_.key, keys, target.key_type, convert_leaf)
        items = converted(type_.value, items, target.item_type, convert_leaf)
        return pa.MapArray.from_arrays(offsets, keys, items, target, mask=mask)
    elements = converted(type_.children[0], elements, target.value_type, convert_leaf)
    return pa.ListArray.from_arrays(offsets, elements, target, mask=mask)

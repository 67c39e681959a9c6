"""The apostrophe that keeps a spreadsheet from running text, put on and taken off."""

import pyarrow as pa
import pyarrow.compute as pc

# A spreadsheet runs a cell that starts like this. A plain number is only a number to it.
_FORMULA = r"(?:\s*[-=+@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]|[\t\r])"
_NUMBER = r"^[-+]\d+(?:\.\d+)?$"


def escaped(texts: pa.Array) -> pa.Array:
    """Text that only looks escaped gets an apostrophe too, so that `unescaped` gives back every value."""
    needs_mark = pc.and_not(*(pc.match_substring_regex(texts, each) for each in (f"^'*{_FORMULA}", _NUMBER)))
    return pc.if_else(needs_mark, pc.binary_join_element_wise("'", texts, ""), texts)


def unescaped(texts: pa.Array) -> pa.Array:
    return pc.if_else(_is_escaped(texts), pc.utf8_slice_codeunits(texts, 1), texts)


def first_escaped(texts: pa.Array) -> int | None:
    # Few files have any, and this look costs much less than the pattern.
    if not pc.any(pc.starts_with(texts, "'")).as_py():
        return None
    index: int = pc.index(_is_escaped(texts), True).as_py()
    return index if index >= 0 else None


def _is_escaped(texts: pa.Array) -> pa.Array:
    return pc.match_substring_regex(texts, f"^'+{_FORMULA}")

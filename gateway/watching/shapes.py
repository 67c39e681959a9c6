"""A statement without its values, for places where users' data must not go."""

import hashlib
import re

# One pattern and not the lexer, because it must be quick on a megabyte of text that may not be SQL at all.
_PIECE = re.compile(
    r"""(?P<gap>(?:\s|--[^\r\n]*|/\*.*?(?:\*/|\Z))++)"""
    r"""|(?P<literal>(?:[xX]|[uU]&)?'(?:[^']|'')*+'?|\.?\d(?:[eE][+-]|[\w.])*+|\$\$.*?(?:\$\$|\Z))"""
    r"""|"[^"]*+"|\w++""",
    re.DOTALL,
)
_STAND_INS = {"gap": " ", "literal": "?"}


def shape_of(sql: str) -> str:
    """Strings and numbers become `?`, and comments and white space a single space."""
    return _PIECE.sub(lambda piece: _STAND_INS.get(piece.lastgroup or "", piece[0]), sql).strip()


def hash_of_shape(shape: str) -> str:
    """A hash of the whole text would give away a short literal to anyone who tried each value."""
    return hashlib.sha256(shape.encode()).hexdigest()

"""Splits text into Trino's tokens.

sqlglot finds words, quoted text and comments. It is more lenient than Trino about numbers, letters and white space, so
pieces that may hold those are read again by Trino's rules. Nothing fails here: what Trino does not know becomes a token
that no rule of the grammar accepts.
"""

import re
from contextlib import suppress
from typing import ClassVar, NamedTuple

from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import TokenType
from sqlglot.tokens import Tokenizer

from compat.syntax.reserved import RESERVED_WORDS

STRING = "<string>"
UNICODE_STRING = "<unicode string>"
BINARY = "<binary>"
INTEGER = "<integer>"
DECIMAL = "<decimal>"
DOUBLE = "<double>"
QUOTED_NAME = "<quoted name>"
BACKQUOTED_NAME = "<backquoted name>"
DIGIT_NAME = "<digit name>"
UNKNOWN = "<unknown>"
END = "<EOF>"


class Token(NamedTuple):
    """`kind` is a word in upper case, a symbol, or one of the constants above."""

    kind: str
    text: str
    offset: int
    is_name: bool = False

    @property
    def end(self) -> int:
        return self.offset + len(self.text)


class _TrinoTokenizer(Tokenizer):
    # A symbol's text tells which it is, so one token type serves for all.
    SINGLE_TOKENS = dict.fromkeys("()[]{},.;:?@+-*/%=<>!|&^$'\"`", TokenType.OPERATOR)
    KEYWORDS: ClassVar[dict[str, TokenType]] = {}
    IDENTIFIERS: ClassVar[list[str | tuple[str, str]]] = ['"', "`"]
    NESTED_COMMENTS = False


_QUOTED_KINDS = {"'": STRING, '"': QUOTED_NAME, "`": BACKQUOTED_NAME}
_LONE_SYMBOLS = frozenset("(),*+[]?%/")
_SYMBOL = re.compile(r"<>|<=|>=|!=|\|\||->|=>|[-.;:@=<>(),*+\[\]?%/]")
_WORD = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_PREFIXED_STRING = re.compile(r"[xX]'[^']*'|[uU]&'(?:[^']|'')*+'")
_DIGIT_NAME = re.compile(r"\d\w+", re.ASCII)
_NUMBER = re.compile(
    r"(?P<double>(?:\d++(?:\.\d*+)?|\.\d++)e[+-]?\d+)"
    r"|(?P<decimal>\d(?:_?\d)*+\.(?:\d(?:_?\d)*+)?|\.\d(?:_?\d)*+)"
    r"|(?P<integer>0x(?:_?[\da-f])++|0o(?:_?[0-7])++|0b(?:_?[01])++|\d(?:_?\d)*+)",
    re.ASCII | re.IGNORECASE,
)
_SPACE = re.compile(r"(?:[ \t\r\n]+|--[^\r\n]*|/\*.*?\*/)*+", re.DOTALL)


def tokenize(sql: str) -> list[Token]:
    """The tokens of `sql`, the last of them `END`."""
    tokenizer = _TrinoTokenizer()
    # An unclosed quote or comment ends sqlglot's reading. It is reported from the text that is left over.
    with suppress(TokenError):
        tokenizer.tokenize(sql)
    tokens: list[Token] = []
    offset = 0
    for piece in tokenizer.tokens:
        start, end = piece.start, piece.end + 1
        if start > offset:
            if sql[offset:start] != " " and (stray := _skip_space(sql, offset)) < start:
                tokens.append(Token(UNKNOWN, sql[stray], stray))
            offset = start
        while offset < end:
            first = sql[offset]
            if first in _LONE_SYMBOLS:
                token = Token(first, first, offset)
            elif first in _QUOTED_KINDS:
                token = Token(_QUOTED_KINDS[first], sql[offset:end], offset, first != "'")
            else:
                token = _bare_token(sql, offset)
            tokens.append(token)
            offset += len(token.text)
    offset = _skip_space(sql, offset)
    if sql.startswith("/*", offset):
        tokens.append(Token("/", "/", offset))
        offset += 1
    if offset < len(sql):
        tokens.append(Token(UNKNOWN, sql[offset], offset))
    tokens.append(Token(END, END, len(sql)))
    return tokens


def _skip_space(sql: str, offset: int) -> int:
    space = _SPACE.match(sql, offset)
    return space.end() if space else offset


def _bare_token(sql: str, offset: int) -> Token:
    """The longest token at `offset`, which is not a quote."""
    if word := _WORD.match(sql, offset):
        kind = word[0].upper()
        if kind in ("X", "U") and (literal := _PREFIXED_STRING.match(sql, offset)):
            return Token(BINARY if kind == "X" else UNICODE_STRING, literal[0], offset)
        return Token(kind, word[0], offset, kind not in RESERVED_WORDS)
    if number := _NUMBER.match(sql, offset):
        name = _DIGIT_NAME.match(sql, offset)
        if name and name.end() > number.end():
            return Token(DIGIT_NAME, name[0], offset, True)
        return Token(f"<{number.lastgroup}>", number[0], offset)
    if symbol := _SYMBOL.match(sql, offset):
        return Token("<>" if symbol[0] == "!=" else symbol[0], symbol[0], offset)
    return Token(UNKNOWN, sql[offset], offset)

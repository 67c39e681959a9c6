"""A place in the tokens, with what every rule needs: looking ahead, names, limits and Trino's syntax errors."""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection
from typing import TypeVar

from compat.errors import ErrorCode, Position, TrinoError
from compat.limits import MAX_CHAIN, MAX_NESTING
from compat.syntax import lexer
from compat.syntax.lexer import Token
from compat.syntax.nodes import Identifier, QualifiedName
from compat.syntax.redaction import HIDDEN, redact, secrets_start

Item = TypeVar("Item")
Word = TypeVar("Word", bound=str)

_START = Position(1, 1)


class Cursor:
    def __init__(self, sql: str, quote: Position | None = None) -> None:
        """`quote` is the place of the opening quote, when `sql` is a string within another statement."""
        self._sql = sql
        self.is_quoted = quote is not None
        self._origin = Position(quote.line, quote.column + 1) if quote else _START
        self._line_starts = [0, *(newline.end() for newline in re.finditer("\n", sql))]
        self._tokens = lexer.tokenize(sql)
        self._last = len(self._tokens) - 1
        self._closers = _match_parentheses(self._tokens)
        self._expected: list[str] = []
        self._deferred: TrinoError | None = None
        self._chain = 0
        self._nesting = 0
        self.index = 0
        self.token = self._tokens[0]
        self.kind = self.token.kind
        self.parameter_count = 0
        # The tokens that start select items, where alone an expression may end in `.*`.
        self.select_item_starts: set[int] = set()
        # Parentheses before this token are known to hold no query, so a run of them is looked through only once.
        self.no_query_before = 0

    @property
    def position(self) -> Position:
        return self._locate(self.token.offset)

    @property
    def previous_position(self) -> Position:
        return self._locate(self.ahead(-1).offset)

    def _locate(self, offset: int) -> Position:
        line = bisect_right(self._line_starts, offset) - 1
        first_column = 1 if line else self._origin.column
        return Position(self._origin.line + line, first_column + offset - self._line_starts[line])

    def ahead(self, distance: int) -> Token:
        index = self.index + distance
        return self._tokens[index if index < self._last else self._last]

    def peek(self, distance: int = 1) -> str:
        return self.ahead(distance).kind

    def past_parentheses(self, distance: int = 0) -> int:
        """The distance to the token after the parentheses that open at `distance`."""
        return self._closers.get(self.index + distance, self._last) + 1 - self.index

    def finds_in_parentheses(self, kind: str, distance: int = 0) -> bool:
        """Whether `kind` comes before the closing parenthesis, outside inner ones and not as DISTINCT FROM."""
        while (found := self.peek(distance)) not in (")", lexer.END):
            if found == kind and self.peek(distance - 1) != "DISTINCT":
                return True
            distance = self.past_parentheses(distance) if found == "(" else distance + 1
        return False

    def advance(self) -> Token:
        passed = self.token
        self.index += 1
        self.token = self._tokens[self.index]
        self.kind = self.token.kind
        self._expected.clear()
        return passed

    def could_be(self, *kinds: str) -> None:
        """Notes what would have been in order here, for the error if nothing is."""
        self._expected += kinds

    def accept(self, kind: str, *rest: str) -> bool:
        """Passes `kind` if it is here, and then demands the rest."""
        if self.kind != kind:
            self._expected.append(kind)
            return False
        self.advance()
        if rest:
            self.expect(*rest)
        return True

    def accept_pair(self, kind: str, second: str, *rest: str) -> bool:
        """Like `accept`, for a word that might be a name unless `second` follows it."""
        if self.kind == kind and self.peek() != second:
            return False
        return self.accept(kind, second, *rest)

    def expect(self, *kinds: str) -> None:
        for kind in kinds:
            if not self.accept(kind):
                raise self.mismatch()

    def accept_word(self, words: Collection[Word]) -> Word | None:
        """Passes and returns whichever of the lower-case `words` is here."""
        for word in words:
            if self.accept(word.upper()):
                return word
        return None

    def expect_word(self, words: Collection[Word]) -> Word:
        word = self.accept_word(words)
        if word is None:
            raise self.mismatch()
        return word

    def list_of(self, rule: Callable[["Cursor"], Item]) -> tuple[Item, ...]:
        items = [rule(self)]
        while self.accept(","):
            items.append(rule(self))
        return tuple(items)

    def parenthesized(self, rule: Callable[["Cursor"], Item]) -> Item:
        self.expect("(")
        item = rule(self)
        self.expect(")")
        return item

    def parenthesized_list(self, rule: Callable[["Cursor"], Item], *, may_be_empty: bool = False) -> tuple[Item, ...]:
        self.expect("(")
        if may_be_empty and self.accept(")"):
            return ()
        items = self.list_of(rule)
        self.expect(")")
        return items

    def identifier(self) -> Identifier:
        if not self.token.is_name:
            raise self.mismatch("<identifier>")
        position = self.position
        kind, text, _, _ = self.advance()
        if kind == lexer.BACKQUOTED_NAME:
            reason = "backquoted identifiers are not supported; use double quotes to quote identifiers"
        elif kind == lexer.DIGIT_NAME:
            reason = "identifiers must not start with a digit; surround the identifier with double quotes"
        elif kind != lexer.QUOTED_NAME:
            return Identifier(text, position=position)
        elif text == '""':
            reason = "Zero-length delimited identifier not allowed"
        else:
            return Identifier(text[1:-1].replace('""', '"'), True, position=position)
        raise TrinoError(ErrorCode.SYNTAX_ERROR, reason, position)

    def qualified_name(self) -> QualifiedName:
        parts = [self.identifier()]
        while self.accept("."):
            parts.append(self.identifier())
        return tuple(parts)

    def column_names(self) -> tuple[Identifier, ...] | None:
        self.could_be("(")
        return self.parenthesized_list(Cursor.identifier) if self.kind == "(" else None

    def text_from(self, first: Token) -> str:
        """The user's own text, from `first` to the last token passed."""
        return self._sql[first.offset : self._tokens[self.index - 1].end]

    def enter(self) -> None:
        """Starts a level of nesting, which `leave` ends."""
        self._nesting += 1
        if self._nesting > MAX_NESTING:
            raise self._too_large(f"nested more than {MAX_NESTING} levels deep")

    def leave(self) -> None:
        self._nesting -= 1

    def start_chain(self) -> int:
        """Starts to measure a left-deep chain, with the chains inside it. The result is for `end_chain`."""
        beside, self._chain = self._chain, 0
        return beside

    def extend_chain(self) -> None:
        self._chain += 1
        if self._chain > MAX_CHAIN:
            raise self._too_large(f"a chain of more than {MAX_CHAIN} operators or joins")

    def end_chain(self, beside: int) -> None:
        if beside > self._chain:
            self._chain = beside

    def _too_large(self, detail: str) -> TrinoError:
        return TrinoError(ErrorCode.SYNTAX_ERROR, f"statement is too large ({detail})", self.position)

    def mismatch(self, *also_expected: str) -> TrinoError:
        kinds = {*self._expected, *also_expected}
        expected = ", ".join(
            sorted(kind if kind.startswith("<") and kind[1:2].isalpha() else f"'{kind}'" for kind in kinds)
        )
        reason = f"mismatched input '{self._shown_token()}'. Expecting: {expected}"
        return TrinoError(ErrorCode.SYNTAX_ERROR, reason, self.position)

    def _shown_token(self) -> str:
        start = secrets_start(self._sql)
        may_be_secret = start is not None and self.token.offset >= start and self.kind not in ("(", ")", ",", lexer.END)
        return HIDDEN if may_be_secret else redact(self.token.text)

    def reject(self, reason: str, position: Position | None, code: ErrorCode = ErrorCode.SYNTAX_ERROR) -> None:
        """Notes a fault that Trino reports only if all of the text fits the grammar."""
        self._deferred = self._deferred or TrinoError(code, reason, position)

    def finish(self) -> None:
        if self.kind != lexer.END:
            raise self.mismatch(lexer.END)
        if self._deferred:
            raise self._deferred


def _match_parentheses(tokens: list[Token]) -> dict[int, int]:
    closers = {}
    opened = []
    for index, token in enumerate(tokens):
        if token.kind == "(":
            opened.append(index)
        elif token.kind == ")" and opened:
            closers[opened.pop()] = index
    return closers

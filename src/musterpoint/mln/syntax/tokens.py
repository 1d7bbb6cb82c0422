"""The words of Alchemy's files, and a cursor over them."""

import re
from collections.abc import Iterator
from typing import NamedTuple, NoReturn

from musterpoint.common.errors import InputError, Place

NAME = r"(?:[^\W\d]|-(?=[^\W\d]|-))[\w'-]*+"
NUMBER = r"-?(?:[0-9]++(?:\.[0-9]++)?|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
STRING = r'"[^"\n]*+"'
# A constant that is spelt as its name.
PLAIN_CONSTANT = rf"[A-Z][\w'-]*+|{STRING}|0|-?[1-9][0-9]{{0,17}}+"
COMMENT = r"//[^\n]*+|/\*(?s:.*?)\*/"

_TOKEN = re.compile(
    rf"[^\S\n]*+(?:(?P<comment>{COMMENT})|(?P<end>\n|\Z)|(?P<number>{NUMBER})(?!\w)"
    rf"|(?P<name>{NAME})|(?P<string>{STRING})"
    r"|(?P<sign>(?!/\*)(?:<=>|=>|<=|>=|!=|\.\.\.|\#include|[-+*/%!?^=<>(){}\[\],;.:]))"
    r"|(?P<bad>/\*|\w+|.))"
)
_MOST_DIGITS = 100
_FAULTS = {
    '"': "this quote is not closed on its line",
    "/*": "this comment is never closed",
    "#": "cannot read '#'; a comment starts with //",
    **{
        sign: f"cannot read '{sign}'; the connectives are !, ^, v, => and <=>"
        for sign in "&|~\u00ac\u2227\u2228"
    },
}


class Token(NamedTuple):
    kind: str
    text: str
    line: int
    column: int
    end: int


class Position(NamedTuple):
    """The start of a line in a text."""

    offset: int = 0
    line: int = 1


_START = Position()


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def constant_name(word: str) -> str | None:
    """The constant that a name, string or number stands for; None for a variable."""
    if word[0] == '"' or word[0].isupper():
        return word
    if word[0].isalpha() or not re.fullmatch(NUMBER, word):
        return None
    if len(word) > _MOST_DIGITS or abs(float(word)) > 10.0**_MOST_DIGITS:
        return None
    return str(int(word) if word.lstrip("-").isdigit() else int(float(word)))


class Cursor:
    """Tokens, scanned as they are needed. Comments are set aside by their line."""

    def __init__(self, text: str, source: str, start: Position = _START) -> None:
        self.source = source
        self.tokens: list[Token] = []
        self.at = 0
        self._comments: dict[int, str] = {}
        self._scanner = self._scan(text, start)

    def _scan(self, text: str, start: Position) -> Iterator[Token]:
        line_start, line = start
        for match in _TOKEN.finditer(text, start.offset):
            kind = match.lastgroup or ""
            word, (first, end) = match[kind], match.span(kind)
            token = Token(kind, word, line, first - line_start + 1, end)
            if kind == "bad":
                self.fail(_FAULTS.get(word, f"cannot read {word[:40]!r}"), token)
            if kind != "comment":
                yield token
            elif word.startswith("//"):
                self._comments[line] = word[2:].strip()
            if "\n" in word:
                line += word.count("\n")
                line_start = first + word.rindex("\n") + 1

    @property
    def finished(self) -> bool:
        return not self.peek().text

    def peek(self, ahead: int = 0) -> Token:
        """Past the text's end, this gives the empty token that stands there."""
        at, tokens = self.at + ahead, self.tokens
        while at >= len(tokens):
            tokens.append(next(self._scanner, None) or tokens[-1])
        return tokens[at]

    def take(self) -> Token:
        token = self.peek()
        self.at += 1
        return token

    def accept(self, text: str) -> bool:
        found = self.peek().text == text
        self.at += found
        return found

    def expect(self, text: str) -> None:
        if not self.accept(text):
            self.expected(f"'{text}'")

    def name(self, role: str) -> Token:
        if self.peek().kind != "name":
            self.expected(role)
        return self.take()

    def constant(self) -> str:
        token = self.peek()
        name = token.kind in ("name", "number", "string") and constant_name(token.text)
        if not name:
            self.expected("a constant (a capitalised name, a quoted string or a number)")
        self.at += 1
        return name

    def skip_breaks(self) -> None:
        while self.peek().text == "\n":
            self.at += 1

    def comment_around(self, first_line: int) -> str:
        """The `//` comments directly above a statement just read, and beside it."""
        while first_line - 1 in self._comments:
            first_line -= 1
        lines = range(first_line, self.peek().line + 1)
        return "\n".join(self._comments[line] for line in lines if line in self._comments)

    def place(self, token: Token | None = None) -> Place:
        token = token or self.peek()
        return Place(self.source, token.line, token.column)

    def expected(self, what: str) -> NoReturn:
        token = self.peek()
        found = "the end of the line" if token.kind == "end" else f"'{token.text[:40]}'"
        self.fail(f"expected {what} but found {found}")

    def fail(self, message: str, token: Token | None = None) -> NoReturn:
        raise InputError(message, self.place(token))

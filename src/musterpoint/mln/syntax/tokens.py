"""The words of Alchemy's files, and a cursor over them."""

import re
from typing import NamedTuple, NoReturn

from musterpoint.common.errors import InputError, Place

NAME = r"(?:[^\W\d]|-(?=[^\W\d]|-))[\w'-]*+"
NUMBER = r"-?(?:[0-9]++(?:\.[0-9]++)?|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
STRING = r'"[^"\n]*+"'
COMMENT = r"//[^\n]*+|/\*(?s:.*?)\*/"

_TOKEN = re.compile(
    rf"[^\S\n]*+(?:(?P<comment>{COMMENT})|(?P<end>\n|\Z)|(?P<number>{NUMBER})(?!\w)"
    rf"|(?P<name>{NAME})|(?P<string>{STRING})"
    r"|(?P<sign>(?!/\*)(?:<=>|=>|<=|>=|!=|\.\.\.|\#include|[-+*/%!?^=<>(){}\[\],;.:]))"
    r"|(?P<bad>/\*|\w+|.))"
)
_FAULTS = {'"': "this quote is not closed on its line", "/*": "this comment is never closed"}


class Token(NamedTuple):
    kind: str
    text: str
    line: int
    column: int


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def constant_name(word: str) -> str | None:
    """The constant that a name, string or number stands for; None for a variable."""
    if word[0] == '"' or word[0].isupper():
        return word
    if word[0].isalpha() or not re.fullmatch(NUMBER, word):
        return None
    if len(word) > 100 or abs(float(word)) > 1e100:
        return None
    return str(int(word) if word.lstrip("-").isdigit() else int(float(word)))


class Cursor:
    """Tokens read in order. Comments are set aside by the line on which they start."""

    def __init__(self, text: str, source: str, line: int = 1) -> None:
        self.source = source
        self.tokens: list[Token] = []
        self.comments: dict[int, str] = {}
        self.code_lines: set[int] = set()
        self.at = 0
        line_start = 0
        for match in _TOKEN.finditer(text):
            kind = match.lastgroup or ""
            word = match[kind]
            token = Token(kind, word, line, match.start(kind) - line_start + 1)
            if kind == "bad":
                self.fail(_FAULTS.get(word, f"cannot read {word[:40]!r}"), token)
            if kind != "comment":
                self.tokens.append(token)
                if kind != "end":
                    self.code_lines.add(line)
            elif word.startswith("//"):
                self.comments[line] = word[2:].strip()
            if "\n" in word:
                line += word.count("\n")
                line_start = match.start(kind) + word.rindex("\n") + 1
        self.last = len(self.tokens) - 1

    @property
    def finished(self) -> bool:
        return self.at >= self.last

    def peek(self, ahead: int = 0) -> Token:
        at = self.at + ahead
        return self.tokens[at if at < self.last else self.last]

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
        while first_line - 1 in self.comments and first_line - 1 not in self.code_lines:
            first_line -= 1
        lines = range(first_line, self.peek().line + 1)
        return "\n".join(self.comments[line] for line in lines if line in self.comments)

    def place(self, token: Token | None = None) -> Place:
        token = token or self.peek()
        return Place(self.source, token.line, token.column)

    def expected(self, what: str) -> NoReturn:
        token = self.peek()
        found = "the end of the line" if token.kind == "end" else f"'{token.text[:40]}'"
        self.fail(f"expected {what} but found {found}")

    def fail(self, message: str, token: Token | None = None) -> NoReturn:
        raise InputError(message, self.place(token))

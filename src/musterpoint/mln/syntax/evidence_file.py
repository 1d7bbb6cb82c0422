"""Reads `.db` files. Plain lines are read in bulk; only the others are parsed one by one."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count

import numpy as np

from musterpoint.common.errors import InputError, Place, counted, suggestion
from musterpoint.common.files import PathLike, read_text
from musterpoint.mln.arrays import FALSE, TRUE, UNKNOWN, groups
from musterpoint.mln.syntax.evidence import Evidence, Facts
from musterpoint.mln.syntax.formulas import RETURNS, Atom
from musterpoint.mln.syntax.model import Model
from musterpoint.mln.syntax.tokens import (
    COMMENT,
    NAME,
    PLAIN_CONSTANT,
    STRING,
    Cursor,
    Position,
    unix_lines,
)

_CONSTANT = rf"[ \t]*+(?:{PLAIN_CONSTANT})[ \t]*+"
_PLAIN = rf"[ \t]*+(?:[!?]?{NAME}\({_CONSTANT}(?:,{_CONSTANT})*+\)[ \t]*+)?"
# The commonest plain lines, which match three times faster.
_TIGHT = r"!?[A-Za-z][A-Za-z0-9_]*+\([A-Z][A-Za-z0-9_]*+(?:,[A-Z][A-Za-z0-9_]*+)*+\)"
_OTHER_LINE = re.compile(rf"\n(?!{_TIGHT}\n)(?!{_PLAIN}\n)([^\n]++)")
_PLAIN_VALUE = re.compile(
    rf"({_CONSTANT})=[ \t]*+({NAME})\(({_CONSTANT}(?:,{_CONSTANT})*+)\)[ \t]*+"
)
# Words that stand for the end of a line, and between entries that share one.
_END, _BETWEEN = ".", ";"
_STRING_OR_COMMENT = re.compile(rf"{STRING}|{COMMENT}|/\*(?s:.*)")
_CHUNK_CHARACTERS = 1 << 16
_STATES = {"!": FALSE, "?": UNKNOWN}


def read_evidence(model: Model, *paths: PathLike) -> Evidence:
    """Read one database from one or more `.db` files."""
    parts = [parse_evidence(model, read_text(path), os.fspath(path)) for path in paths]
    return parts[0] if len(parts) == 1 else Evidence.joined(parts)


def parse_evidence(model: Model, text: str, source: str = "evidence") -> Evidence:
    """Read a database from text."""
    text = unix_lines(text)
    if "/" in text:
        text = _STRING_OR_COMMENT.sub(_blank_comment, text)
    text = f"\n{text}\n"
    vocabulary = defaultdict(count(2).__next__, {_END: 0, _BETWEEN: 1})
    codes = np.concatenate(
        [
            np.fromiter(map(vocabulary.__getitem__, _words(chunk)), np.int32)
            for chunk in _chunks(_plain(model, text, source))
        ]
    )
    names = tuple(vocabulary)
    breaks = np.flatnonzero(codes <= 1)
    lines = np.cumsum(codes[breaks] == 0)[:-1]
    arities = np.diff(breaks) - 2
    heads, lines, arities = (array[arities >= 0] for array in (breaks[:-1] + 1, lines, arities))

    head_codes = codes[heads]
    predicates: dict[str, int] = {}
    predicate_of, state_of, arity_of = np.zeros((3, len(names)), np.int64)
    for code in np.flatnonzero(np.bincount(head_codes)).tolist():
        name = names[code].lstrip("!?")
        predicate_of[code] = predicates.setdefault(name, len(predicates))
        state_of[code] = _STATES.get(names[code][0], TRUE)
        arity_of[code] = len(model.predicates[name].types) if name in model.predicates else -1
    if len(faulty := lines[arities != arity_of[head_codes]]):
        # The parser says what is wrong with it.
        line = int(faulty[0])
        _read_line(model, text.split("\n", line + 1)[line], source, line)

    facts = {}
    for name, rows in zip(predicates, groups(predicate_of[head_codes]), strict=True):
        args = codes[heads[rows, None] + 1 + np.arange(arities[rows[0]])]
        facts[name] = Facts(args, state_of[head_codes[rows]], lines[rows])
    return Evidence(names, facts, ((source, 0),))


def _chunks(text: str) -> Iterator[str]:
    """Whole lines, few enough at a time that their words stay in the processor's cache."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _CHUNK_CHARACTERS) + 1 or len(text)
        yield text[start:end]
        start = end


def _words(text: str) -> list[str]:
    """The predicates, constants and line ends of plain text. Splitting beats a pattern here."""
    pieces = text.split('"')
    outside = '"'.join(pieces[::2]).replace("\n", f" {_END} ")
    words = outside.replace("(", " ").replace(")", " ").replace(",", " ").split()
    if len(pieces) == 1:
        return words
    quoted = iter(pieces[1::2])
    return [f'"{next(quoted)}"' if word == '"' else word for word in words]


def _blank_comment(match: re.Match[str]) -> str:
    word = match[0]
    if word[0] == '"' or (word.startswith("/*") and not word[2:].endswith("*/")):
        return word
    return "" if word.startswith("//") else re.sub(r"[^\n]", " ", word)


def _plain(model: Model, text: str, source: str) -> str:
    """The text with every line in the plain form."""
    line = read = 0

    def rewrite(match: re.Match[str]) -> str:
        nonlocal line, read
        if (value := _PLAIN_VALUE.fullmatch(match[1])) and RETURNS + value[2] in model.predicates:
            return f"\n{RETURNS}{value[2]}({value[1]},{value[3]})"
        line += text.count("\n", read, match.end())
        read = match.end()
        return "\n" + f" {_BETWEEN} ".join(_read_line(model, match[1], source, line))

    return _OTHER_LINE.sub(rewrite, text)


def _read_line(model: Model, text: str, source: str, line: int) -> list[str]:
    if text.strip().startswith("---"):
        message = "--- does not separate databases here; give each its own file"
        raise InputError(message, Place(source, line, 1))
    cursor = Cursor(text, source, Position(line=line))
    entries = []
    while cursor.peek().kind != "end":
        token = cursor.peek()
        if cursor.peek(1).text == "=":
            entries.append(_function_value(model, cursor))
        elif token.kind == "number":
            cursor.fail("there is no soft evidence: write P(A), !P(A) or ?P(A), without a number")
        elif token.text == ".":
            cursor.fail("an evidence line has no final period")
        else:
            mark = cursor.take().text if token.text in _STATES else ""
            head = cursor.name("a predicate")
            declared = model.predicate(head.text, cursor.place(head))
            entries.append(mark + str(Atom(head.text, _constants(cursor, len(declared.types)))))
    return entries


def _function_value(model: Model, cursor: Cursor) -> str:
    result = cursor.constant()
    cursor.take()
    head = cursor.name("a function")
    declared = model.predicates.get(RETURNS + head.text)
    if declared is None:
        known = (p.name.removeprefix(RETURNS) for p in model.predicates.values() if p.is_function)
        cursor.fail(f"no function {head.text} is declared{suggestion(head.text, known)}", head)
    return str(Atom(declared.name, (result, *_constants(cursor, len(declared.types) - 1))))


def _constants(cursor: Cursor, arity: int) -> tuple[str, ...]:
    head = cursor.peek(-1)
    args: list[str] = []
    if cursor.accept("(") and not cursor.accept(")"):
        while not args or cursor.accept(","):
            args.append(cursor.constant())
        if not cursor.accept(")"):
            cursor.expected("',' or ')'")
    if len(args) != arity:
        cursor.fail(f"{head.text} takes {counted(arity, 'argument')}, not {len(args)}", head)
    return tuple(args)

"""Reads `.mln` files statement by statement."""

import os
from pathlib import Path

from musterpoint.common import limits
from musterpoint.common.errors import LimitError
from musterpoint.common.files import PathLike, read_text
from musterpoint.mln.syntax.formulas import RETURNS
from musterpoint.mln.syntax.model import Model, Predicate, Rule
from musterpoint.mln.syntax.parser import QUANTIFIERS, RELATIONS, FormulaParser, stands_for
from musterpoint.mln.syntax.shapes import Shapes
from musterpoint.mln.syntax.tokens import Cursor, Position, Token, unix_lines


def read_model(*paths: PathLike) -> Model:
    """Read one model from one or more `.mln` files."""
    reader = _Reader()
    for path in paths:
        reader.read_file(os.fspath(path))
    return reader.model()


def parse_model(text: str, source: str = "model") -> Model:
    """Read a model from text. Such a model cannot `#include` files."""
    reader = _Reader()
    reader.read(text, source)
    return reader.model()


class _Reader:
    def __init__(self) -> None:
        self.predicates: dict[str, Predicate] = {}
        self.constants: dict[str, dict[str, None]] = {}
        self.rules: list[Rule] = []
        self.open_files: list[Path] = []
        self.files: list[str] = []
        self.declared_in: dict[str, int] = {}
        # The number of the file being read, which may be read more than once.
        self.reading = 0
        self.shapes = Shapes(self.predicates, self.constants)
        self.in_ranges = 0

    def model(self) -> Model:
        constants = {name: tuple(members) for name, members in self.constants.items()}
        predicates = {name: p for name, p in self.predicates.items() if not stands_for(p)}
        return Model(predicates, constants, tuple(self.rules), tuple(self.files))

    def read_file(self, path: str) -> None:
        text = read_text(path, limits.MODEL_BYTES)
        self.files.append(path)
        self.open_files.append(Path(path).resolve())
        outer, self.reading = self.reading, len(self.files)
        self.read(text, path)
        self.reading = outer
        self.open_files.pop()

    def read(self, text: str, source: str) -> None:
        text, start = unix_lines(text), Position()
        while start.offset < len(text):
            if found := self.shapes.rule_at(text, source, start):
                rule, start = found
                self.add(rule)
                continue
            cursor = Cursor(text, source, start)
            cursor.skip_breaks()
            if not cursor.finished:
                self.statement(cursor)
            if (last := cursor.peek()).kind != "end":
                cursor.expected("the end of the line")
            start = Position(last.end, last.line + 1)

    def add(self, rule: Rule) -> None:
        if len(self.rules) == limits.FORMULA_COPIES:
            raise LimitError(f"a model has at most {limits.FORMULA_COPIES:,} formulas", rule.place)
        self.rules.append(rule)

    def statement(self, cursor: Cursor) -> None:
        first, second, third = cursor.peek(), cursor.peek(1), cursor.peek(2)
        if first.text == "#include":
            self.include(cursor)
        elif first.text == ":":
            cursor.fail("utilities (:number formula) are not supported")
        elif first.kind != "name":
            self.rule(cursor)
        elif second.text == "=" and third.text in ("{", "\n"):
            self.type_declaration(cursor)
        elif (
            second.kind == "name"
            and third.text == "("
            and second.text != "v"
            and first.text.lower() not in QUANTIFIERS
        ):
            result, name = cursor.take().text, cursor.take()
            if name.text in self.predicates:
                cursor.fail(f"expected a weight before the predicate {name.text}", first)
            types, marks = self.signature(cursor)
            self.declare(cursor, name, RETURNS + name.text, (result, *types), (False, *marks))
        elif self.declares_predicate(cursor):
            cursor.take()
            types, marks = self.signature(cursor)
            self.declare(cursor, first, first.text, types, marks)
        else:
            self.rule(cursor)

    def declares_predicate(self, cursor: Cursor) -> bool:
        """A lone atom declares its predicate the first time, and is a formula after that."""
        words: list[Token] = []
        while (token := cursor.peek(len(words) + 1)).kind != "end":
            if (words and words[-1].text == ")") or (not words and token.text != "("):
                return False
            words.append(token)
        name = cursor.peek().text
        if name not in self.predicates:
            return True
        if not words:
            return self.declared_in[name] != self.reading
        return tuple(t.text for t in words if t.kind != "sign") == self.predicates[name].types

    def signature(self, cursor: Cursor) -> tuple[tuple[str, ...], tuple[bool, ...]]:
        types: list[str] = []
        marks: list[bool] = []
        if cursor.accept("(") and not cursor.accept(")"):
            while not types or cursor.accept(","):
                types.append(cursor.name("the name of a type, as this is a declaration,").text)
                marks.append(cursor.accept("!"))
            cursor.expect(")")
        return tuple(types), tuple(marks)

    def declare(
        self, cursor: Cursor, at: Token, name: str, types: tuple[str, ...], marks: tuple[bool, ...]
    ) -> None:
        if len(types) > limits.PREDICATE_ARGUMENTS:
            message = f"a predicate has at most {limits.PREDICATE_ARGUMENTS} arguments"
            raise LimitError(message, cursor.place(at))
        predicate = Predicate(name, types, marks, cursor.comment_around(at.line))
        if predicate.is_function and (any(marks) or not types):
            cursor.fail("a function needs a result, and cannot have ! marks", at)
        if self.predicates.setdefault(name, predicate) != predicate:
            cursor.fail(f"this is already declared as {self.predicates[name].text}", at)
        self.declared_in[name] = self.reading
        self.shapes = Shapes(self.predicates, self.constants)
        for kind in types:
            self.constants.setdefault(kind, {})

    def type_declaration(self, cursor: Cursor) -> None:
        members = self.constants.setdefault(cursor.take().text, {})
        self.shapes = Shapes(self.predicates, self.constants)
        cursor.take()
        cursor.skip_breaks()
        cursor.expect("{")
        previous = ""
        while self.next_member(cursor) != "}":
            dots = cursor.accept("...")
            self.next_member(cursor)
            token = cursor.peek()
            name = cursor.constant()
            if dots:
                span = _span(previous, name, cursor, token)
                self.in_ranges += span.stop - span.start
                if self.in_ranges > limits.RANGE_SIZE:
                    message = f"a model's ranges hold at most {limits.RANGE_SIZE:,} numbers"
                    raise LimitError(message, cursor.place(token))
                members.update(dict.fromkeys(map(str, span)))
            members[name] = None
            previous = name
        cursor.take()

    @staticmethod
    def next_member(cursor: Cursor) -> str:
        while cursor.peek().text in (",", "\n"):
            cursor.take()
        return cursor.peek().text

    def include(self, cursor: Cursor) -> None:
        cursor.take()
        if cursor.peek().kind != "string":
            cursor.expected("a file name in double quotes")
        token = cursor.take()
        name = token.text[1:-1]
        if name.lower().endswith(".cpp"):
            cursor.fail("compiled functions (#include of a .cpp file) are not supported", token)
        if not self.open_files:
            cursor.fail("#include works only in a model that is read from a file", token)
        # Alchemy looks in the working directory alone.
        places = [name, str(self.open_files[-1].parent / name)]
        path = next(filter(os.path.isfile, places), None)
        if path is None:
            cursor.fail(f"there is no file {name} here or beside this file", token)
        if Path(path).resolve() in self.open_files:
            cursor.fail(f"{name} includes itself", token)
        if len(self.open_files) > limits.INCLUDE_DEPTH or len(self.files) > limits.INCLUDES:
            message = f"more than {limits.INCLUDES:,} includes, or {limits.INCLUDE_DEPTH} deep"
            raise LimitError(message, cursor.place(token))
        self.read_file(path)

    def rule(self, cursor: Cursor) -> None:
        first = cursor.peek()
        weight = _weight(cursor)
        fixed = weight is not None and cursor.accept(".")
        opening = cursor.at
        parser = FormulaParser(cursor, self.predicates, self.constants)
        formula = parser.read()
        words = cursor.tokens[opening : cursor.at]
        bracketed = words[0].text == "[" and all(word.text != "]" for word in words[:-1])
        hard = cursor.peek().text == "."
        if hard and weight is not None:
            cursor.fail("a rule has a weight or a final period (which makes it hard), not both")
        while cursor.accept("."):
            pass  # Alchemy writes two after a learnt hard existential.
        if cursor.peek().kind != "end":
            cursor.expected("the end of the rule or a connective (^, v, => or <=>)")
        for kind, name in parser.constants:
            self.constants[kind][name] = None
        self.add(
            Rule(
                formula,
                parser.types,
                cursor.place(first),
                weight,
                hard,
                fixed,
                bracketed,
                tuple(parser.plus),
                cursor.comment_around(first.line),
            )
        )


def _weight(cursor: Cursor) -> float | None:
    first = cursor.peek()
    if first.text == "+" and cursor.peek(1).kind == "number":
        cursor.take()
    if cursor.peek().kind != "number" or cursor.peek(1).text in RELATIONS:
        return None
    weight = float(cursor.take().text)
    if abs(weight) > limits.WEIGHT:
        message = f"weights stop at {limits.WEIGHT:g}; a final period makes a rule hard"
        raise LimitError(message, cursor.place(first))
    if cursor.peek().text == "," and cursor.peek(1).kind == "number":
        cursor.fail("write the weight with a decimal point, not a comma")
    return weight


def _span(first: str, last: str, cursor: Cursor, token: Token) -> range:
    if not all(end.lstrip("-").isdigit() for end in (first, last)) or int(first) > int(last):
        cursor.fail("a range runs from an integer to a larger one, as in {1, ..., 7}", token)
    return range(int(first), int(last))

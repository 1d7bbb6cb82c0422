"""Reads a rule that differs from an earlier one only in its constants without parsing it.

Learnt files hold such rules by the ten thousand, one for each constant of a `+` variable.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from musterpoint.common import limits
from musterpoint.common.errors import InputError, Place
from musterpoint.mln.syntax.formulas import Formula, Var, blank
from musterpoint.mln.syntax.model import Predicate, Rule
from musterpoint.mln.syntax.parser import FormulaParser
from musterpoint.mln.syntax.tokens import NUMBER, PLAIN_CONSTANT, STRING, Cursor, Position

_COMMENT_LINES = r"(?:[ \t]*+//[^\n]*+\n)*+"
# A weight and a formula, alone on a line that the next one does not continue.
_LINE = re.compile(
    rf"(?:{_COMMENT_LINES}[ \t]*+\n)*+(?P<comments>{_COMMENT_LINES})(?P<indent>[ \t]*+)"
    rf'(?P<weight>{NUMBER})[ \t]++(?P<formula>(?:[^\n/."\[\0]++|{STRING})++)\n'
    r"(?![^\S\n]*+(?:[\^=<]|v\b|/\*))"
)
_ARGUMENT = re.compile(rf"(?<=[(,]) *+({PLAIN_CONSTANT}) *+(?=[,)])")


class _Shape(NamedTuple):
    """A formula with blanks. `members` tells which types gain which of the constants."""

    pattern: Formula
    types: Mapping[Var, str]
    plus: tuple[Var, ...]
    members: list[tuple[dict[str, None], int]]


class Shapes:
    """The shapes met since the last declaration, which may change how a line reads."""

    def __init__(
        self, predicates: Mapping[str, Predicate], constants: Mapping[str, dict[str, None]]
    ) -> None:
        self._predicates, self._constants = predicates, constants
        self._seen: set[tuple[str, ...]] = set()
        self._shapes: dict[tuple[str, ...], _Shape | None] = {}

    def rule_at(self, text: str, source: str, start: Position) -> tuple[Rule, Position] | None:
        """The rule at `start` and where it ends, or None if it is left to the parser."""
        match = _LINE.match(text, start.offset)
        if not match:
            return None
        comments, indent, number, formula = match.groups()
        pieces = _ARGUMENT.split(formula)
        key, constants, weight = tuple(pieces[::2]), tuple(pieces[1::2]), float(number)
        if key not in self._seen:
            self._seen.add(key)
            return None
        if key not in self._shapes:
            self._shapes[key] = self._parse(key)
        shape = self._shapes[key]
        if shape is None or abs(weight) > limits.WEIGHT:
            return None
        for members, position in shape.members:
            members[constants[position]] = None
        after = Position(match.end(), start.line + text.count("\n", start.offset, match.end()))
        rule = Rule(
            shape.pattern,
            shape.types,
            Place(source, after.line - 1, len(indent) + 1),
            weight,
            plus=shape.plus,
            comment="\n".join([line.strip()[2:].strip() for line in comments.split("\n")[:-1]]),
            constants=constants,
        )
        return rule, after

    def _parse(self, pieces: tuple[str, ...]) -> _Shape | None:
        # What looked like an argument may have been a part of a string.
        if any('"' in piece for piece in pieces):
            return None
        positions = {blank(position): position for position in range(len(pieces) - 1)}
        text = "".join(piece + name for piece, name in zip(pieces, [*positions, ""], strict=True))
        cursor = Cursor(text, "")
        parser = FormulaParser(cursor, self._predicates, self._constants)
        try:
            pattern = parser.read()
            if not cursor.finished:
                return None
        except InputError:
            return None
        # Constants that stayed in the pattern joined their types with the shape's first rule.
        members = [
            (self._constants[kind], positions[name])
            for kind, name in parser.constants
            if name in positions
        ]
        return _Shape(pattern, parser.types, tuple(parser.plus), members)

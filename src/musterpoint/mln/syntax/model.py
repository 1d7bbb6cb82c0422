"""A first-order model: declarations, rules, and the files read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from musterpoint.common.errors import InputError, Place, suggestion
from musterpoint.mln.syntax.formulas import (
    BUILTIN_PREDICATES,
    RETURNS,
    Formula,
    Literal,
    Var,
    bind,
    blank,
    formula_text,
    nodes_in,
)

_MOST_SHOWN = 200


@dataclass(frozen=True)
class Predicate:
    """A declaration. Exactly one combination of the `exclusive` arguments holds."""

    name: str
    types: tuple[str, ...]
    exclusive: tuple[bool, ...]
    comment: str = field(default="", compare=False)

    @property
    def is_function(self) -> bool:
        return self.name.startswith(RETURNS)

    @property
    def text(self) -> str:
        types = [
            f"{name}!" if mark else name
            for name, mark in zip(self.types, self.exclusive, strict=True)
        ]
        if self.is_function:
            return f"{types[0]} {self.name.removeprefix(RETURNS)}({','.join(types[1:])})"
        return f"{self.name}({','.join(types)})" if types else self.name


@dataclass(frozen=True, eq=False)
class Rule:
    """A formula with its weight, which is None if the rule is hard or has none yet.

    Rules that differ only in their `constants` may share a `pattern`, which has blanks for them.
    """

    pattern: Formula
    types: Mapping[Var, str]
    place: Place
    weight: float | None = None
    hard: bool = False
    fixed: bool = False
    bracketed: bool = False
    plus: tuple[Var, ...] = ()
    comment: str = ""
    constants: tuple[str, ...] = ()

    @property
    def blanks(self) -> dict[str, str]:
        return {blank(position): name for position, name in enumerate(self.constants)}

    @property
    def formula(self) -> Formula:
        return bind(self.pattern, self.blanks)

    @property
    def predicates(self) -> frozenset[str]:
        names = (node.predicate for node in nodes_in(self.pattern) if isinstance(node, Literal))
        return frozenset(names) - BUILTIN_PREDICATES

    @property
    def text(self) -> str:
        """The formula, without its weight or final period."""
        marked = {variable: Var("+" + variable.name) for variable in self.plus}
        text = formula_text(bind(self.formula, marked))
        return f"[{text}]" if self.bracketed else text

    @property
    def line(self) -> str:
        """The rule as a line of a model file."""
        if self.weight is None:
            return f"{self.text}." if self.hard else self.text
        return f"{self.weight!r}. {self.text}" if self.fixed else f"{self.weight!r} {self.text}"

    def __str__(self) -> str:
        text = self.text
        return f"{text if len(text) < _MOST_SHOWN else text[:_MOST_SHOWN] + '...'} ({self.place})"


@dataclass(frozen=True, eq=False)
class Model:
    """Predicates, each type's constants in order of appearance, rules, and the files read."""

    predicates: Mapping[str, Predicate]
    constants: Mapping[str, tuple[str, ...]]
    rules: tuple[Rule, ...]
    files: tuple[str, ...] = ()

    def with_constants(self, more: Mapping[str, Iterable[str]]) -> "Model":
        merged = dict(self.constants)
        for name, constants in more.items():
            merged[name] = tuple(dict.fromkeys((*merged.get(name, ()), *constants)))
        return replace(self, constants=merged)

    def predicate(self, name: str, place: Place | str | None = None) -> Predicate:
        if name not in self.predicates:
            hint = suggestion(name, self.predicates)
            raise InputError(f"no predicate {name} is declared{hint}", place)
        return self.predicates[name]

    def text(self) -> str:
        """The model as a `.mln` file."""
        types = [f"{name} = {{{', '.join(of)}}}" for name, of in self.constants.items() if of]
        predicates = [predicate.text for predicate in self.predicates.values()]
        return "\n".join([*types, *predicates, "", *(rule.line for rule in self.rules), ""])

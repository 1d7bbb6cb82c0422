"""Terms and formulas, and their text."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

# Built-ins under their long names, with their infix signs.
COMPARISONS = {"lessThan": "<", "greaterThan": ">", "lessThanEq": "<=", "greaterThanEq": ">="}
ARITHMETIC = {"plus": "+", "minus": "-", "times": "*", "dividedBy": "/", "mod": "%"}
BUILTIN_PREDICATES = frozenset({"=", "substr", *COMPARISONS})
BUILTIN_FUNCTIONS = {"succ": 1, "concat": 2} | dict.fromkeys(ARITHMETIC, 2)

# Function `f` is stored as the predicate `isReturnValueOff(result, arguments...)`.
RETURNS = "isReturnValueOf"


class Var(NamedTuple):
    name: str


class Call(NamedTuple):
    function: str
    args: "tuple[Term, ...]"


# A constant is its name.
Term: TypeAlias = str | Var | Call
# What to put in place of variables or blanks.
Values: TypeAlias = Mapping[Any, Term]


class Atom(NamedTuple):
    """A ground atom."""

    predicate: str
    args: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.predicate}({','.join(self.args)})" if self.args else self.predicate


class Literal(NamedTuple):
    predicate: str
    args: tuple[Term, ...]
    positive: bool = True

    def negated(self) -> "Literal":
        return Literal(self.predicate, self.args, not self.positive)

    def substitute(self, values: Values) -> "Literal":
        args = tuple([substitute(arg, values) for arg in self.args])
        return Literal(self.predicate, args, self.positive)


class Compound(NamedTuple):
    """`!`, `*` (both signs), `^`, `v`, `=>` or `<=>` applied to its parts."""

    connective: str
    parts: "tuple[Formula, ...]"


class Quantified(NamedTuple):
    exists: bool
    variables: tuple[Var, ...]
    body: "Formula"


Formula: TypeAlias = Literal | Compound | Quantified

TIGHTNESS = {"<=>": 1, "=>": 2, "v": 3, "^": 4, "!": 5, "*": 5}


def blank(position: int) -> str:
    """A constant that stands in for another, which is filled in later."""
    return f'"\0{position}"'


def substitute(term: Term, values: Values) -> Term:
    if isinstance(term, Call):
        return Call(term.function, tuple(substitute(arg, values) for arg in term.args))
    return values.get(term, term)


def bind(formula: Formula, values: Values) -> Formula:
    """Replace blanks and free variables. The parser has named quantified ones apart."""
    if not values:
        return formula
    if isinstance(formula, Literal):
        return formula.substitute(values)
    if isinstance(formula, Compound):
        return Compound(formula.connective, tuple([bind(part, values) for part in formula.parts]))
    return formula._replace(body=bind(formula.body, values))


def parts_of(formula: Formula, connective: str) -> tuple[Formula, ...]:
    """The parts that this connective joins; any other formula is its own only part."""
    joined = isinstance(formula, Compound) and formula.connective == connective
    return formula.parts if isinstance(formula, Compound) and joined else (formula,)


def as_literal(formula: Formula) -> Literal | None:
    """The literal that an atom under any number of negations amounts to."""
    if isinstance(formula, Compound) and formula.connective == "!":
        inner = as_literal(formula.parts[0])
        return inner.negated() if inner else None
    return formula if isinstance(formula, Literal) else None


def leaves_in(terms: tuple[Term, ...]) -> Iterator[str | Var]:
    for term in terms:
        if isinstance(term, Call):
            yield from leaves_in(term.args)
        else:
            yield term


def variables_in(terms: tuple[Term, ...]) -> list[Var]:
    return [leaf for leaf in leaves_in(terms) if isinstance(leaf, Var)]


def nodes_in(formula: Formula) -> Iterator[Formula]:
    """The formula and everything in it, in reading order."""
    pending = [formula]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Compound):
            pending.extend(reversed(node.parts))
        elif isinstance(node, Quantified):
            pending.append(node.body)


def term_text(term: Term, nested: bool = False) -> str:
    if isinstance(term, str):
        return term
    if isinstance(term, Var):
        return term.name
    if term.function in ARITHMETIC:
        text = f" {ARITHMETIC[term.function]} ".join(term_text(arg, True) for arg in term.args)
        return f"({text})" if nested else text
    return f"{term.function}({','.join(map(term_text, term.args))})"


def formula_text(formula: Formula, around: int = 0) -> str:
    """Text that reads back as `formula`. `around` is the tightness of what encloses it."""
    if isinstance(formula, Literal):
        args = tuple(map(term_text, formula.args))
        if formula.predicate == "=" or formula.predicate in COMPARISONS:
            text = f"({args[0]} {COMPARISONS.get(formula.predicate, '=')} {args[1]})"
        else:
            text = str(Atom(formula.predicate, args))
        return text if formula.positive else f"!{text}"
    if isinstance(formula, Quantified):
        names = ",".join(variable.name for variable in formula.variables)
        text = f"{'EXIST' if formula.exists else 'FORALL'} {names} {formula_text(formula.body)}"
        return f"({text})" if around else text
    tightness = TIGHTNESS[formula.connective]
    parts = [formula_text(part, tightness) for part in formula.parts]
    if len(parts) == 1:
        return formula.connective + parts[0]
    text = f" {formula.connective} ".join(parts)
    return f"({text})" if tightness <= around else text

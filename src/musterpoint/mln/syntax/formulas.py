"""Terms and formulas, and their text."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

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

    def substitute(self, values: Mapping[Var, Term]) -> "Literal":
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


def substitute(term: Term, values: Mapping[Var, Term]) -> Term:
    if isinstance(term, Var):
        return values.get(term, term)
    if isinstance(term, Call):
        return Call(term.function, tuple(substitute(arg, values) for arg in term.args))
    return term


def variables_in(terms: tuple[Term, ...]) -> Iterator[Var]:
    for term in terms:
        if isinstance(term, Var):
            yield term
        elif isinstance(term, Call):
            yield from variables_in(term.args)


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

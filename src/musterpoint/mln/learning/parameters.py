"""Which weights there are to learn, and the clauses that each of them weighs."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from musterpoint.common.errors import InputError, Place, warn
from musterpoint.mln.arrays import Floats
from musterpoint.mln.clauses.cnf import Constants, Converter
from musterpoint.mln.clauses.expansion import Copy, expand
from musterpoint.mln.clauses.features import Clause, Features, features_of
from musterpoint.mln.learning.brackets import disjoint_clauses
from musterpoint.mln.learning.sparse import Sparse
from musterpoint.mln.syntax.formulas import (
    BUILTIN_PREDICATES,
    Formula,
    Literal,
    Quantified,
    nodes_in,
    variables_in,
)
from musterpoint.mln.syntax.model import Model, Rule

_HARD = -1


class Line(NamedTuple):
    """A line of the learnt file weighs `share` of a parameter.

    Its formula's total counts that weight `credit` times, which is -1 for a conjunction.
    """

    text: str
    parameter: int
    share: float = 1
    credit: float = 1


class Entry(NamedTuple):
    """A formula and its lines. A hard one has none."""

    copy: Copy
    lines: list[Line]


class Linked(NamedTuple):
    """One database's clauses. Their weights are `links` times the parameters."""

    features: Features
    links: Sparse

    def only(self, chosen: Sequence[int]) -> Features:
        clauses, rules = self.features.clauses, self.features.rules
        return Features(clauses=[clauses[n] for n in chosen], rules=[rules[n] for n in chosen])


class _Link(NamedTuple):
    clause: Clause
    rule: Rule
    parameter: int
    amount: float = 1


class Parameters:
    """A weight for each distinct clause, and one for each formula that has to stay whole.

    Formulas are converted for `constants`, those of all databases together.
    """

    def __init__(self, model: Model, constants: Constants, add_units: bool, mean: float) -> None:
        self.texts: list[str] = []
        self.entries: list[Entry] = []
        self._means: list[float] = []
        self._fixed: list[bool] = []
        self._default_mean = mean
        self._of_clause: dict[tuple[Clause, bool], int] = {}
        self._common: list[_Link] = []
        # Formulas that are converted for each database, with their parameters.
        self._whole: list[tuple[Copy, int]] = []
        for rule in model.rules:
            _check_rule(rule, constants)
        self._add(expand(model, constants), constants)
        if add_units:
            self._add(list(self._missing_units(model)), constants)
        self._share_parameters()
        self.means: Floats = np.array(self._means, float)
        self.fixed = np.array(self._fixed, bool)

    def __len__(self) -> int:
        return len(self.texts)

    def linked(self, constants: Constants) -> Linked:
        """The clauses for a database with these constants."""
        links = list(self._common)
        converted = features_of([copy for copy, _ in self._whole], constants)
        for formula, clause, fraction in converted.shares:
            copy, parameter = self._whole[formula]
            links.append(_Link(converted.clauses[clause], copy.rule, parameter, fraction))
        parameters = np.array([link.parameter for link in links], int)
        amounts = np.array([link.amount for link in links], float)
        soft = np.flatnonzero(parameters != _HARD)
        return Linked(
            Features(clauses=[link.clause for link in links], rules=[link.rule for link in links]),
            Sparse(soft, parameters[soft], amounts[soft], (len(links), len(self))),
        )

    def _add(self, copies: list[Copy], constants: Constants) -> None:
        # All databases' constants together could blow up an existential that fits in each.
        plain = [n for n, copy in enumerate(copies) if not _has_existential(copy.formula)]
        features = features_of([copies[n] for n in plain], constants)
        parts: dict[int, list[tuple[Clause, float]]] = defaultdict(list)
        for formula, clause, fraction in features.shares:
            parts[plain[formula]].append((features.clauses[clause], fraction))
        self.entries += [Entry(copy, self._lines(copy, parts[n])) for n, copy in enumerate(copies)]

    def _lines(self, copy: Copy, parts: list[tuple[Clause, float]]) -> list[Line]:
        """`parts` are the formula's clauses with their fractions; an existential has none."""
        rule = copy.rule
        if rule.hard:
            self._common += [_Link(clause, rule, _HARD) for clause, _ in parts]
            if not parts:
                self._whole.append((copy, _HARD))
            return []
        mean = self._default_mean if rule.weight is None else rule.weight
        if rule.bracketed and len(parts) > 1:
            parameter, clauses = self._new(f"[{copy.text}]", rule, mean), disjoint_clauses(copy)
            self._common += [_Link(clause, rule, parameter) for clause in clauses]
            return [Line(_written(c), parameter, credit=1 / len(clauses)) for c in clauses]
        if rule.bracketed or not parts or not all(_stands_alone(clause) for clause, _ in parts):
            text = f"[{copy.text}]" if rule.bracketed else copy.text
            self._whole.append((copy, self._new(text, rule, mean)))
            return [Line(text, len(self) - 1)]
        return [self._clause_line(clause, rule, mean, fraction) for clause, fraction in parts]

    def _clause_line(self, clause: Clause, rule: Rule, mean: float, fraction: float) -> Line:
        key = clause, rule.fixed
        if key not in self._of_clause:
            self._of_clause[key] = self._new(_written(clause), rule, 0.0)
            self._common.append(_Link(clause, rule, self._of_clause[key]))
        parameter = self._of_clause[key]
        self._means[parameter] += mean * fraction
        return Line(self.texts[parameter], parameter, credit=math.copysign(1, fraction))

    def _new(self, text: str, rule: Rule, mean: float) -> int:
        self.texts.append(text)
        self._means.append(mean)
        self._fixed.append(rule.fixed)
        return len(self) - 1

    def _missing_units(self, model: Model) -> Iterator[Copy]:
        present = {(link.clause.outline, link.clause.types) for link in self._common}
        for position, (name, predicate) in enumerate(model.predicates.items(), len(model.rules)):
            types = Clause((), predicate.types).variables
            unit = Literal(name, tuple(types))
            if not predicate.is_function and ((unit,), predicate.types) not in present:
                yield Copy(Rule(unit, types, Place("added unit clause")), position, (), unit)

    def _share_parameters(self) -> None:
        """A clause that several formulas have is written under each, with an even share."""
        entries = [entry for entry in self.entries if not entry.copy.rule.bracketed]
        uses = Counter(line.parameter for entry in entries for line in entry.lines)
        for _, lines in entries:
            lines[:] = [line._replace(share=1 / uses[line.parameter]) for line in lines]


def _check_rule(rule: Rule, constants: Constants) -> None:
    for kind in rule.types.values():
        if not constants[kind]:
            raise InputError(f"{rule} needs the type {kind}, which has no constants")
    if rule.bracketed and not rule.hard and _has_existential(rule.formula):
        size, _ = Converter(rule, constants).sizes(rule.formula)
        if size.clauses > 1:
            warn(
                f"brackets cannot keep {rule} whole, as its clauses depend on the constants; "
                "its weight is learnt as inference will use it, divided among those clauses"
            )


def _has_existential(formula: Formula, affirmed: bool = True) -> bool:
    """Whether a quantifier that means "some" occurs in the formula, or in its negation."""
    if isinstance(formula, Literal):
        return False
    if isinstance(formula, Quantified):
        return formula.exists == affirmed or _has_existential(formula.body, affirmed)
    connective, parts = formula
    if connective in ("<=>", "*"):
        return any(isinstance(node, Quantified) for node in nodes_in(formula))
    negates_first = connective in ("!", "=>")
    signs = [affirmed != negates_first] + [affirmed] * (len(parts) - 1)
    return any(map(_has_existential, parts, signs))


def _written(clause: Clause) -> str:
    """Alchemy reads a comparison only after predicates have given its variables their types."""
    literals = sorted(clause.literals, key=lambda one: one.predicate in BUILTIN_PREDICATES)
    return Clause(tuple(literals), clause.types).text


def _stands_alone(clause: Clause) -> bool:
    """Whether a predicate gives each variable its type, so that the clause reads back."""
    atoms = [one for one in clause.outline if one.predicate not in BUILTIN_PREDICATES]
    return len({name for atom in atoms for name in variables_in(atom.args)}) == len(clause.types)

"""Clauses as joins. Those that differ only in their constants are grounded together."""

import math
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from musterpoint.mln.arrays import FALSE, TRUE, UNKNOWN, Bools, Ints
from musterpoint.mln.clauses.features import GAP, Clause
from musterpoint.mln.grounding import builtins
from musterpoint.mln.grounding.joins import Columns, Condition, Join, Table
from musterpoint.mln.grounding.world import World
from musterpoint.mln.syntax.formulas import (
    BUILTIN_PREDICATES,
    RETURNS,
    Call,
    Literal,
    Term,
    Var,
    variables_in,
)
from musterpoint.mln.syntax.model import Model

# The column that says which of a template's clauses a row belongs to.
MEMBER = Var(" member")


class Template(NamedTuple):
    """Literals free of functions, shared by the `members`, whose constants fill some variables."""

    literals: tuple[Literal, ...]
    types: dict[Var, str]
    members: Ints
    constants: Columns
    hard: bool

    def sizes(self, world: World) -> dict[Var, int]:
        sizes = {name: len(world.domains[kind]) for name, kind in self.types.items()}
        return sizes | {MEMBER: len(self.members)}

    def bound(self, world: World) -> float:
        """The number of groundings before any evidence."""
        sizes = self.sizes(world)
        return math.prod(float(size) for name, size in sizes.items() if name not in self.constants)

    def open_literals(self, world: World) -> list[Literal]:
        return [
            literal
            for literal in self.literals
            if literal.predicate in world.truths and world.truths[literal.predicate].has_unknown
        ]

    def join(
        self,
        world: World,
        keep: Iterable[Var],
        literals: Sequence[Literal] | None = None,
        more: Sequence[Condition] = (),
    ) -> Join:
        """The groundings in which none of `literals` (by default, all) is known to be true."""
        members = {MEMBER: np.arange(len(self.members)), **self.constants}
        conditions = [Condition(frozenset(members), None, members), *more]
        domains = {name: world.domains[kind] for name, kind in self.types.items()}
        for literal in self.literals if literals is None else literals:
            if literal.predicate in BUILTIN_PREDICATES:
                conditions.append(builtins.falsity(literal, domains))
            else:
                conditions.append(_not_true(literal, world))
        return Join(self.sizes(world), conditions, {MEMBER, *keep})


def templates_of(clauses: Sequence[Clause], chosen: Iterable[int], world: World) -> list[Template]:
    """Group the chosen clauses."""
    alike: dict[tuple[object, ...], list[int]] = {}
    for number in chosen:
        alike.setdefault(clauses[number][:3], []).append(number)
    return [_template(clauses, members, world) for members in alike.values()]


def _template(clauses: Sequence[Clause], members: list[int], world: World) -> Template:
    first, predicates = clauses[members[0]], world.model.predicates
    types = first.variables
    kinds = [
        predicates[literal.predicate].types[position]
        for literal in first.outline
        for position, arg in enumerate(literal.args)
        if arg == GAP
    ]
    columns = zip(*(clauses[member].constants for member in members), strict=True)
    varying: dict[tuple[str, tuple[str, ...]], Var] = {}
    terms: list[Term] = []
    for kind, names in zip(kinds, columns, strict=True):
        if len(set(names)) == 1:
            terms.append(names[0])
        else:
            name = varying.setdefault((kind, names), Var(f" constant {len(varying)}"))
            terms.append(name)
            types[name] = kind
    constants = {v: world.domains[kind].positions(names) for (kind, names), v in varying.items()}
    flat = _without_functions(first.filled(terms), types, world.model)
    return Template(flat, types, np.array(members), constants, first.hard)


def _without_functions(
    literals: Sequence[Literal], types: dict[Var, str], model: Model
) -> tuple[Literal, ...]:
    """Rewrite `Q(f(x))` as `Q(z) v !(z = f(x))`, adding `z` to `types`."""
    results: dict[tuple[Term, str], Var] = {}
    guards: list[Literal] = []

    def plain(term: Term, kind: str | None) -> Term:
        if not isinstance(term, Call):
            return term
        if declared := model.predicates.get(RETURNS + term.function):
            kind = declared.types[0]
        kinds = declared.types[1:] if declared else (None,) * len(term.args)
        call = Call(term.function, tuple(map(plain, term.args, kinds)))
        if kind is None:
            return call
        if (call, kind) not in results:
            result = results[call, kind] = Var(f" result {len(results)}")
            types[result] = kind
            if declared:
                guards.append(Literal(declared.name, (result, *call.args), False))
            else:
                guards.append(Literal("=", (result, call), False))
        return results[call, kind]

    flat = []
    for literal in literals:
        declared = model.predicates.get(literal.predicate)
        args = map(plain, literal.args, declared.types if declared else (None, None))
        flat.append(literal._replace(args=tuple(args)))
    return (*flat, *guards)


def variables_of(literals: Collection[Literal]) -> list[Var]:
    return list(dict.fromkeys(name for one in literals for name in variables_in(one.args)))


def atom_keys(literal: Literal, table: Table, world: World) -> Ints:
    """The key of the literal's atom on each row."""
    types = world.model.predicates[literal.predicate].types
    args = [
        table.columns[arg] if isinstance(arg, Var) else world.domains[kind].index[str(arg)]
        for arg, kind in zip(literal.args, types, strict=True)
    ]
    return world.keys(literal.predicate, args, table.rows)


def signed_atoms(literals: list[Literal], table: Table, world: World) -> Ints:
    """A column for each literal: twice its atom's id, plus 1 if positive; -1 where it is known."""
    columns = np.empty((len(literals), table.rows), np.int64)
    for column, literal in zip(columns, literals, strict=True):
        keys = atom_keys(literal, table, world)
        column[:] = 2 * keys + (2 * world.offsets[literal.predicate] + literal.positive)
        column[world.truths[literal.predicate].state(keys) != UNKNOWN] = -1
    return columns.T


def matching(literal: Literal, keys: Ints, world: World) -> Columns:
    """The values of the literal's variables at which its atom has one of these keys."""
    types = world.model.predicates[literal.predicate].types
    columns: Columns = {}
    fits = np.ones(len(keys), bool)
    for arg, kind, values in zip(
        literal.args, types, world.args(literal.predicate, keys), strict=True
    ):
        if not isinstance(arg, Var):
            fits &= values == world.domains[kind].index[str(arg)]
        elif columns.setdefault(arg, values) is not values:
            fits &= values == columns[arg]
    return {name: column[fits] for name, column in columns.items()}


def _not_true(literal: Literal, world: World) -> Condition:
    truth = world.truths[literal.predicate]
    satisfying = TRUE if literal.positive else FALSE
    variables = frozenset(variables_in(literal.args))

    def test(table: Table) -> Bools:
        return np.not_equal(truth.state(atom_keys(literal, table, world)), satisfying)

    def listed(satisfied: bool) -> Columns:
        return matching(literal, truth.keys[(truth.states == satisfying) == satisfied], world)

    if truth.default == satisfying:
        return Condition(variables, test, passing=listed(False))
    if truth.default == UNKNOWN and not len(truth.keys):
        return Condition(frozenset(), None)
    return Condition(variables, test, failing=lambda: listed(True))

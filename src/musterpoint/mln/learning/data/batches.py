"""Small databases side by side in one world, so that they are grounded and counted together.

Each predicate gets a last argument that names the database. A constant stands for those at its
position in every database, and guards in the clauses skip the positions that a database lacks.
"""

import copy
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from musterpoint.mln.arrays import FALSE, TRUE, Ints, owners, sort_order
from musterpoint.mln.clauses.canonical import variable
from musterpoint.mln.clauses.features import Clause
from musterpoint.mln.grounding.world import Truth, World
from musterpoint.mln.learning.parameters import Linked, Parameters
from musterpoint.mln.syntax.evidence import Evidence
from musterpoint.mln.syntax.formulas import (
    RETURNS,
    Call,
    Literal,
    Quantified,
    Term,
    Var,
    nodes_in,
    variables_in,
)
from musterpoint.mln.syntax.model import Model, Predicate, Rule

_MOST_ATOMS = 1 << 21
# With their spaces, these are no names that a user can write.
_DATABASE, _GUARD = " database", " has "


class Batch:
    """`members` are the databases' own worlds; `world` and `linked` stand for them all."""

    def __init__(self, members: Sequence[World], parameters: Parameters) -> None:
        self.members, self.parameters = members, parameters
        self._constants = {
            kind: max((member.constants[kind] for member in members), key=len)
            for kind in members[0].constants
        }
        self._sizes = {
            kind: np.array([len(member.constants[kind]) for member in members])
            for kind in self._constants
        }
        self._padded = [kind for kind, sizes in self._sizes.items() if np.ptp(sizes)]
        self.world = self.stacked(members)

    @cached_property
    def linked(self) -> Linked:
        features, links = self.parameters.linked(self._constants)
        if len(self.members) > 1:
            features = replace(features, clauses=list(map(self._guarded, features.clauses)))
        return Linked(features, links)

    def stacked(self, worlds: Sequence[World]) -> World:
        """One world for the members, or for variants of them that know other atoms."""
        if len(worlds) == 1:
            return worlds[0]
        stack = copy.copy(self._frame)
        stack.truths = {name: self._truth(name, worlds) for name in worlds[0].truths}
        for kind in self._padded:
            held = np.arange(len(self._constants[kind]))[:, None] < self._sizes[kind]
            keys = np.flatnonzero(held)
            stack.truths[_GUARD + kind] = Truth(held.size, keys, np.full(len(keys), TRUE), FALSE)
        return stack

    def database_of(self, name: str, keys: Ints) -> Ints:
        """The member that each atom of `world` belongs to, or -1 if it is only padding."""
        if len(self.members) == 1:
            return np.zeros(len(keys), np.int8)
        *args, database = self.world.args(name, keys)
        real = np.ones(len(keys), bool)
        for kind, arg in zip(self.members[0].model.predicates[name].types, args, strict=True):
            real &= arg < self._sizes[kind][database]
        return np.where(real, database, -1)

    @cached_property
    def _frame(self) -> World:
        """The stack's atoms, with nothing known of them."""
        declared = list(self.members[0].model.predicates.values())
        declared += [Predicate(_GUARD + kind, (kind,), (False,)) for kind in self._padded]
        predicates = {
            own.name: Predicate(own.name, (*own.types, _DATABASE), (*own.exclusive, False))
            for own in declared
        }
        constants = {**self._constants, _DATABASE: tuple(map(str, range(len(self.members))))}
        return World(Model(predicates, constants, ()), Evidence(), predicates)

    def _truth(self, name: str, worlds: Sequence[World]) -> Truth:
        truths = [world.truths[name] for world in worlds]
        database = owners(np.array([len(truth.keys) for truth in truths]))
        keys, args = np.concatenate([truth.keys for truth in truths]), [database]
        for kind in reversed(worlds[0].model.predicates[name].types):
            keys, arg = np.divmod(keys, self._sizes[kind][database])
            args.insert(0, arg)
        keys = self._frame.keys(name, args, len(database))
        states, order = np.concatenate([truth.states for truth in truths]), sort_order(keys)
        return Truth(self._frame.truths[name].size, keys[order], states[order], truths[0].default)

    def _guarded(self, clause: Clause) -> Clause:
        database = variable(len(clause.types))

        def within(name: str, args: tuple[Term, ...]) -> tuple[Term, ...]:
            own = tuple(
                arg._replace(args=within(RETURNS + arg.function, arg.args))
                if isinstance(arg, Call)
                else arg
                for arg in args
            )
            return (*own, database) if name in self.world.truths else own

        literals = [one._replace(args=within(one.predicate, one.args)) for one in clause.literals]
        literals += [
            Literal(_GUARD + kind, (name, database), positive=False)
            for name, kind in clause.variables.items()
            if kind in self._padded
        ]
        return Clause.of(literals, (*clause.types, _DATABASE), clause.hard)


def batches_of(worlds: Sequence[World], parameters: Parameters) -> list[Batch]:
    """Group the worlds whose types are alike enough."""
    model = worlds[0].model
    named = {kind for rule in model.rules for kind in _types_read_by_name(rule, model)}
    counted = set(_types_without_guards(model))

    def likeness(kind: str, names: tuple[str, ...]) -> object:
        if kind in named:
            return names
        # Sizes in one batch differ by less than four times.
        return len(names) if kind in counted else math.ceil(len(names).bit_length() / 2)

    alike: dict[object, list[World]] = {}
    for world in worlds:
        key = tuple(likeness(kind, world.constants[kind]) for kind in worlds[0].constants)
        alike.setdefault(key, []).append(world)
    batches = []
    for own in alike.values():
        largest = {kind: max(len(w.constants[kind]) for w in own) for kind in own[0].constants}
        atoms = sum(math.prod(largest[k] for k in p.types) for p in model.predicates.values())
        most = max(_MOST_ATOMS // max(atoms, 1), 1)
        batches += [Batch(own[n : n + most], parameters) for n in range(0, len(own), most)]
    return batches


def _types_without_guards(model: Model) -> Iterator[str]:
    """Blocks and quantifiers span their whole types, so those cannot be padded."""
    for predicate in model.predicates.values():
        marked = zip(predicate.types, predicate.exclusive, strict=True)
        yield from (kind for kind, exclusive in marked if exclusive)
    for rule in model.rules:
        for node in nodes_in(rule.formula):
            if isinstance(node, Quantified):
                yield from (rule.types[name] for name in node.variables)


def _types_read_by_name(rule: Rule, model: Model) -> Iterator[str]:
    """The types whose constants a built-in may compute with, so that they cannot be renamed."""
    for literal in nodes_in(rule.formula):
        if not isinstance(literal, Literal) or _tests_identity(literal, rule, model):
            continue
        declared = model.predicates.get(literal.predicate)
        for position, arg in enumerate(literal.args):
            functions = [model.predicates.get(RETURNS + name) for name in _functions_in(arg)]
            if declared and all(functions):
                continue
            yield from (rule.types[name] for name in variables_in((arg,)))
            yield from (kind for function in functions if function for kind in function.types)
            if declared:
                yield declared.types[position]


def _tests_identity(literal: Literal, rule: Rule, model: Model) -> bool:
    """Whether this is an equality within one type, which holds whatever the names are."""
    if literal.predicate != "=":
        return False
    kinds = set()
    for arg in literal.args:
        if isinstance(arg, Var):
            kinds.add(rule.types[arg])
        elif isinstance(arg, Call):
            if any(RETURNS + name not in model.predicates for name in _functions_in(arg)):
                return False
            kinds.add(model.predicates[RETURNS + arg.function].types[0])
    names = [arg for arg in literal.args if isinstance(arg, str)]
    return len(kinds) == 1 and all(name in model.constants[min(kinds)] for name in names)


def _functions_in(term: Term) -> Iterator[str]:
    if isinstance(term, Call):
        yield term.function
        for arg in term.args:
            yield from _functions_in(arg)

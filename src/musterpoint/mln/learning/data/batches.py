"""Groups the databases that can be stacked, which is far faster than taking each on its own."""

import math
import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from musterpoint.common.errors import InputError, InputWarning
from musterpoint.mln.arrays import Ints
from musterpoint.mln.grounding.world import World
from musterpoint.mln.learning.data.databases import Member
from musterpoint.mln.learning.data.stacks import Stack
from musterpoint.mln.learning.parameters import Linked, Parameters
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
from musterpoint.mln.syntax.model import Model, Rule

_MOST_ATOMS = 1 << 21


class Batch:
    """One database or a stack of several, as a `world` with its `linked` clauses."""

    def __init__(
        self, members: Sequence[Member], parameters: Parameters, open: Collection[str]
    ) -> None:
        self.members, self._parameters, self._open = members, parameters, open
        self._stack = Stack(members) if len(members) > 1 else None
        self.world = self._stacked(self._stack) if self._stack else members[0].world(open)
        features, links = parameters.linked(self.world.constants)
        if self._stack:
            features = replace(features, clauses=list(map(self._stack.guarded, features.clauses)))
        self.linked = Linked(features, links)

    def _stacked(self, stack: Stack) -> World:
        try:
            with warnings.catch_warnings(action="error", category=InputWarning):
                return stack.world(self._open)
        except (InputWarning, InputError):
            # Only a database's own world can name its constants and lines.
            for member in self.members:
                member.world(self._open)
        with warnings.catch_warnings(action="ignore", category=InputWarning):
            return stack.world(self._open)

    def singly(self) -> Iterator["Batch"]:
        """Each database on its own, for messages."""
        for member in self.members:
            with warnings.catch_warnings(action="ignore", category=InputWarning):
                single = Batch([member], self._parameters, self._open)
            yield single

    def database_of(self, name: str, keys: Ints) -> Ints:
        """The member that each atom of `world` belongs to, or -1 if it is only padding."""
        if self._stack is None:
            return np.zeros(len(keys), np.int8)
        return self._stack.database_of(name, self.world.args(name, keys))

    def atom_count(self, name: str) -> int:
        """Padding aside."""
        types = self.members[0].model.predicates[name].types
        return sum(math.prod(len(own.domains[kind]) for kind in types) for own in self.members)


def batches_of(
    members: Sequence[Member], parameters: Parameters, open: Collection[str]
) -> list[Batch]:
    """Group the databases whose types are alike enough."""
    model, kinds = members[0].model, list(members[0].domains)
    named = {kind for rule in model.rules for kind in _types_read_by_name(rule, model)}
    counted = set(_types_without_guards(model))

    def likeness(kind: str, names: tuple[str, ...]) -> object:
        if kind in named:
            return names
        # Sizes in one batch differ by less than four times.
        return len(names) if kind in counted else math.ceil(len(names).bit_length() / 2)

    alike: dict[object, list[Member]] = {}
    for member in members:
        key = tuple(likeness(kind, member.domains[kind].names) for kind in kinds)
        alike.setdefault(key, []).append(member)
    batches = []
    for own in alike.values():
        largest = {kind: max(len(member.domains[kind]) for member in own) for kind in kinds}
        shapes = ([largest[kind] for kind in one.types] for one in model.predicates.values())
        most = max(_MOST_ATOMS // max(sum(map(math.prod, shapes)), 1), 1)
        batches += [Batch(own[n : n + most], parameters, open) for n in range(0, len(own), most)]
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

"""Counts the groundings of each clause that one atom decides, by joins and without grounding.

A clause's violations are a sum, over groundings, of the product of its literals' falsities.
Changing one atom changes each factor that holds it, so the difference expands into one term for
each set of literals that can hold that atom together. Each term is a plain counting join. In an
exactly-one block two atoms change, the one that enters and the true one that leaves.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from musterpoint.mln.arrays import TRUE, UNKNOWN, Bools, Floats, Ints
from musterpoint.mln.grounding.joins import Condition, Join, Table
from musterpoint.mln.grounding.templates import (
    MEMBER,
    Template,
    atom_keys,
    matching,
    variables_of,
)
from musterpoint.mln.grounding.world import World
from musterpoint.mln.syntax.formulas import Literal
from musterpoint.mln.syntax.model import Predicate

_MOST_LITERALS = 16
_MOST_TERMS = 700


class Flips(NamedTuple):
    """Atom `keys` being true violates `counts` more groundings of `clauses`.

    The comparison is with the atom being false or, in a block, with any fixed baseline.
    """

    keys: Ints
    clauses: Ints
    counts: Floats


class Term(NamedTuple):
    """A join over the groundings in which the changed atoms sit at given literals."""

    template: Template
    join: Join
    literal: Literal
    entering: int
    sign: int

    def flips(self, world: World) -> Iterator[Flips]:
        predicate = world.model.predicates[self.literal.predicate]
        for table in self.join.tables():
            keys = atom_keys(self.literal, table, world)
            counts = self.sign * table.counts
            true = world.truths[predicate.name].state(keys) == TRUE
            if any(predicate.exclusive):
                # What the leaving atom changes for all others is booked against itself.
                counts = np.where(true, 0, counts) if self.entering else -counts
            elif self.entering % 2 == 0:
                counts = np.where(true, -counts, counts)
            yield Flips(keys, self.template.members[table.columns[MEMBER]], counts)


def is_countable(template: Template, predicate: Predicate) -> bool:
    """Whether joins are the cheaper way. Long clauses, as from `EXIST`, are better grounded."""
    return len(template.literals) <= _MOST_LITERALS and not any(
        itertools.islice(_placements(template, predicate), _MOST_TERMS, None)
    )


def terms_of(template: Template, predicate: Predicate, world: World) -> Iterator[Term]:
    literals = template.literals
    for entering, leaving, ties in _placements(template, predicate):
        others = [one for at, one in enumerate(literals) if at not in entering + leaving]
        others += [literals[at]._replace(positive=False) for at in leaving[:1]]
        signs = [-1 if literals[at].positive else 1 for at in entering]
        signs += [1 if literals[at].positive else -1 for at in leaving]
        first = literals[(entering + leaving)[0]]
        join = template.join(world, variables_of([first]), [*others, *ties])
        yield Term(template, join, first, len(entering), math.prod(signs))


_Placement = tuple[tuple[int, ...], tuple[int, ...], list[Literal]]


def _placements(template: Template, predicate: Predicate) -> Iterator[_Placement]:
    """The literals that hold the entering and the leaving atom, and the equalities that needs."""
    literals = template.literals
    own = [at for at, literal in enumerate(literals) if literal.predicate == predicate.name]
    whole = [True] * len(predicate.types)
    block = [not mark for mark in predicate.exclusive]
    pending: list[tuple[int, _Placement]] = [(0, ((), (), []))]
    while pending:
        start, (entering, leaving, ties) = pending.pop()
        for step, at in enumerate(own[start:], start + 1):
            for leaves in (False, True) if any(predicate.exclusive) else (False,):
                same, rivals = (leaving, entering) if leaves else (entering, leaving)
                pairs = [(literals[other], whole) for other in same]
                pairs += [(literals[other], block) for other in rivals]
                more = _ties(literals[at], pairs)
                if more is not None:
                    placed = (entering, (*leaving, at)) if leaves else ((*entering, at), leaving)
                    placement = (*placed, list(dict.fromkeys(ties + more)))
                    yield placement
                    pending.append((step, placement))


def _ties(literal: Literal, pairs: Sequence[tuple[Literal, list[bool]]]) -> list[Literal] | None:
    """Literals that are false when the marked arguments agree; None if they never can."""
    ties = []
    for other, marks in pairs:
        for left, right in itertools.compress(zip(literal.args, other.args, strict=True), marks):
            if left != right:
                if isinstance(left, str) and isinstance(right, str):
                    return None
                ties.append(Literal("=", (left, right), False))
    return ties


def doubts_of(
    template: Template, predicate: Predicate, world: World
) -> Iterator[tuple[Literal, Join]]:
    """Joins over the atoms whose neighbourhood holds an unknown atom that could matter.

    An atom's own value has no say in this, or leaving such atoms out would bias the fit.
    """
    for at, literal in enumerate(template.literals):
        others = [one for n, one in enumerate(template.literals) if n != at]
        if literal.predicate != predicate.name:
            continue
        for unknown in others:
            truth = world.truths.get(unknown.predicate)
            if truth is not None and truth.has_unknown:
                more = [_is_unknown(unknown, world)]
                more += [
                    _no_help(o, literal, world) for o in others if o.predicate == predicate.name
                ]
                rest = [one for one in others if one.predicate != predicate.name]
                yield literal, template.join(world, variables_of([literal]), rest, more)


def _is_unknown(literal: Literal, world: World) -> Condition:
    truth = world.truths[literal.predicate]

    def test(table: Table) -> Bools:
        return np.equal(truth.state(atom_keys(literal, table, world)), UNKNOWN)

    passing = matching(literal, truth.keys[truth.states == UNKNOWN], world)
    return Condition(frozenset(variables_of([literal])), test, passing)


def _no_help(literal: Literal, changed: Literal, world: World) -> Condition:
    """The literal is not known to be true, or it changes along with the other one."""
    predicate = world.model.predicates[literal.predicate]

    def test(table: Table) -> Bools:
        keys, others = (atom_keys(one, table, world) for one in (literal, changed))
        together = world.blocks(predicate, keys) == world.blocks(predicate, others)
        return np.asarray(together | (world.truths[predicate.name].state(keys) != literal.positive))

    return Condition(frozenset(variables_of([literal, changed])), test)

"""Turns one predicate of one database into distinct choices: what each value would violate."""

import itertools
from collections.abc import Iterator

import numpy as np

from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError
from musterpoint.common.progress import Progress
from musterpoint.mln.arrays import TRUE, UNKNOWN, Bools, Floats, Ints
from musterpoint.mln.clauses.features import Features
from musterpoint.mln.grounding.joins import Join
from musterpoint.mln.grounding.templates import Template, atom_keys
from musterpoint.mln.grounding.world import World, grid
from musterpoint.mln.learning.databases import ground_quietly, hiding
from musterpoint.mln.learning.generative.choices import Choices, hinges
from musterpoint.mln.learning.generative.flips import Flips, doubts_of, is_countable, terms_of
from musterpoint.mln.learning.parameters import Linked
from musterpoint.mln.learning.sparse import Sparse, scrambled
from musterpoint.mln.syntax.model import Predicate

_KEPT_ROWS = 10_000_000
_TOO_SMALL_TO_ESTIMATE = 100_000
_ATOM_BYTES, _ENTRY_BYTES = 70, 120


class Count:
    """Making one refuses a predicate that is too large; `choices` then does the work."""

    def __init__(
        self,
        predicate: Predicate,
        world: World,
        linked: Linked,
        templates: list[Template],
        memory: float,
    ) -> None:
        self.predicate, self._world, self._linked, self._memory = predicate, world, linked, memory
        self.size = world.truths[predicate.name].size
        if self.size * _ATOM_BYTES > memory:
            raise LimitError(
                f"{predicate.name} has {self.size:,} atoms, too many to score in "
                f"{memory / 2**20:,.0f} MB; leave it out of the predicates to learn (-ne)"
            )
        own = [t for t in templates if any(x.predicate == predicate.name for x in t.literals)]
        short = [template for template in own if is_countable(template, predicate)]
        self._long = [t.members for t in own if not is_countable(t, predicate)]
        self._terms, self._doubts, self._rows = [], [], 0.0
        for template in short:
            try:
                terms = list(terms_of(template, predicate, world))
                doubts = list(doubts_of(template, predicate, world))
                self._weigh(template, [term.join for term in terms] + [join for _, join in doubts])
            except InputError as error:
                rule = linked.features.rules[template.members[0]]
                raise type(error)(f"cannot count {rule}: {error}") from None
            self._terms += terms
            self._doubts += doubts
        self.scored = self.left_out = 0

    def _weigh(self, template: Template, joins: list[Join]) -> None:
        bound = template.bound(self._world)
        if bound <= _TOO_SMALL_TO_ESTIMATE:
            self._rows += bound * len(joins)
            return
        sizes = [join.size() for join in joins]
        self._rows += sum(size.result for size in sizes)
        if (work := sum(size.work for size in sizes)) > limits.JOIN_ROWS:
            raise LimitError(
                f"about {work:.2g} groundings must be tried; the limit is {limits.JOIN_ROWS:.2g}"
            )

    def choices(self, progress: Progress) -> Choices:
        """Each distinct choice once, counted as often as it occurs."""
        world, predicate = self._world, self.predicate
        states = world.truths[predicate.name].state(np.arange(self.size))
        doubtful = np.zeros(self.size, bool)
        for literal, join in self._doubts:
            for table in join.tables():
                doubtful[atom_keys(literal, table, world)] = True
        grounded = [self._grounded(doubtful)] if self._long else []

        # A first pass only hashes the counts, so that memory follows the distinct choices.
        first, second = self._flips(grounded, progress), self._flips(grounded, progress)
        if self._rows <= _KEPT_ROWS:
            first, second = itertools.tee(first)
        marks = scrambled(np.arange(self._linked.links.shape[0]))
        hashes = np.zeros(self.size, np.uint64)
        for keys, clauses, counts in first:
            np.add.at(hashes, keys, marks[clauses] * counts.astype(np.int64).view(np.uint64))

        shape = world.shapes[predicate.name]
        members = grid(shape, [not mark for mark in predicate.exclusive])[:, None]
        members = members + grid(shape, predicate.exclusive)
        known = (states[members] != UNKNOWN).all(axis=1)
        usable = known & ~doubtful[members].any(axis=1)
        self.left_out = int((known & ~usable).sum()) * members.shape[1]
        members = members[usable]
        keys = members.reshape(-1)
        self.scored = len(keys)
        hashes = scrambled(hashes[keys], states[keys]).reshape(members.shape).sum(axis=1)
        _, examples, times = np.unique(hashes, return_index=True, return_counts=True)
        members = members[examples]
        return self._choices(members, states[members] == TRUE, times, second)

    def _flips(self, grounded: list[Flips], progress: Progress) -> Iterator[Flips]:
        yield from grounded
        for done, term in enumerate(self._terms):
            progress(f"Counting {self.predicate.name}", done / len(self._terms))
            yield from term.flips(self._world)

    def _choices(self, members: Ints, true: Bools, times: Ints, flips: Iterator[Flips]) -> Choices:
        features, links = self._linked
        if not any(self.predicate.exclusive):
            # A plain atom chooses between false, which is the baseline, and true.
            true = np.column_stack([~true, true])
        rows = np.arange(true.size).reshape(true.shape)
        row_of = np.full(self.size, -1)
        row_of[members] = rows[:, -members.shape[1] :]
        parts: list[tuple[Ints, Ints, Floats]] = [(rows[:0, 0], rows[:0, 0], np.zeros(0))]
        entries = 0
        for keys, clauses, counts in flips:
            kept = np.flatnonzero(row_of[keys] >= 0)
            parts.append((row_of[keys[kept]], clauses[kept], counts[kept]))
            if (entries := entries + len(kept)) * _ENTRY_BYTES > self._memory:
                raise LimitError(
                    f"the counts for {self.predicate.name} pass the memory budget of "
                    f"{self._memory / 2**20:,.0f} MB; use fewer + variables"
                )
        at, clauses, counts = map(np.concatenate, zip(*parts, strict=True))
        violations = Sparse(at, clauses, counts, (true.size, links.shape[0]))
        hard = np.array([clause.hard for clause in features.clauses], bool)
        options = np.full(len(true), true.shape[1])
        return Choices.of(violations, hard, links, options, true.reshape(-1), times.astype(float))

    def _grounded(self, doubtful: Bools) -> Flips:
        """The flips of the long clauses, read from their ground network. Marks `doubtful` atoms."""
        world, name, features = self._world, self.predicate.name, self._linked.features
        chosen = np.concatenate(self._long)
        own = Features([], *([of[n] for n in chosen] for of in (features.clauses, features.rules)))
        grounding = ground_quietly(hiding(world, [name]), own, self._memory)
        network, atoms = grounding.network, grounding.atoms
        # The false value of a plain atom takes its key, and the opposite state, from the next slot.
        false = atoms < 0
        ids = np.where(false, np.roll(atoms, -1), atoms)
        states, keys = world.states(ids), ids - world.offsets[name]

        slot, affirms = network.literals >> 1, network.literals & 1
        unknown = states[slot] == UNKNOWN
        holds = ~unknown & (((states == TRUE) != false)[slot] == affirms)
        slots, clauses, signs, (_, count) = hinges(network, holds)
        ours = (keys[slots] >= 0) & (keys[slots] < self.size)
        doubtful[keys[slots[ours & (network.count(unknown) > 0)[clauses]]]] = True
        signs = np.where(false[slots], -signs, signs)
        flips = Sparse(keys[slots[ours]], clauses[ours], signs[ours], (self.size, count))
        flips = flips.product(Sparse(*grounding.terms, (count, len(chosen))))
        return Flips(flips.rows, chosen[flips.columns], flips.values)

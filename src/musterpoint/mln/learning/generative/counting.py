"""Turns one predicate of some databases into distinct choices: what each value would violate."""

import itertools
from collections.abc import Iterator

import numpy as np

from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError
from musterpoint.common.progress import Progress
from musterpoint.mln.arrays import TRUE, UNKNOWN, Bools, Floats, Ints, add_up
from musterpoint.mln.grounding.joins import Join
from musterpoint.mln.grounding.templates import Template, atom_keys
from musterpoint.mln.grounding.world import grid
from musterpoint.mln.learning.data.batches import Batch
from musterpoint.mln.learning.data.databases import hiding, slot_atoms
from musterpoint.mln.learning.data.hard_rules import ground_quietly
from musterpoint.mln.learning.generative.choices import Choices, hinges
from musterpoint.mln.learning.generative.flips import Flips, doubts_of, is_countable, terms_of
from musterpoint.mln.learning.sparse import Sparse, scrambled

_KEPT_ROWS = 10_000_000
_TOO_SMALL_TO_ESTIMATE = 100_000
_ATOM_BYTES, _ENTRY_BYTES = 70, 120


class Count:
    """Making one refuses a predicate that is too large; `choices` then does the work."""

    def __init__(self, name: str, batch: Batch, templates: list[Template], memory: float) -> None:
        world, linked, predicate = batch.world, batch.linked, batch.world.model.predicates[name]
        self.predicate, self._batch, self._world, self._memory = predicate, batch, world, memory
        self.size = world.truths[predicate.name].size
        if self.size * _ATOM_BYTES > memory:
            raise LimitError(
                f"{predicate.name} has {self.size:,} atoms, too many to score in "
                f"{memory / 2**20:,.0f} MB; leave it out of the predicates to learn (-ne)"
            )
        self._long, self._terms, self._doubts, self._rows = [], [], [], 0.0
        for template in templates:
            if all(literal.predicate != name for literal in template.literals):
                continue
            if not is_countable(template, predicate):
                self._long.append(template.members)
                continue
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

    def choices(self, averaged: bool, progress: Progress) -> Choices:
        """Each distinct choice once, with its count or, if `averaged`, its share of a database."""
        world, name = self._world, self.predicate.name
        states = world.truths[name].state(np.arange(self.size))
        doubtful = np.zeros(self.size, bool)
        for literal, join in self._doubts:
            for table in join.tables():
                doubtful[atom_keys(literal, table, world)] = True
        grounded = [self._grounded(doubtful)] if self._long else []

        # A first pass only hashes the counts, so that memory follows the distinct choices.
        first, second = self._flips(grounded, progress), self._flips(grounded, progress)
        if self._rows <= _KEPT_ROWS:
            first, second = itertools.tee(first)
        marks = scrambled(np.arange(self._batch.linked.links.shape[0]))
        hashes = np.zeros(self.size, np.uint64)
        for keys, clauses, counts in first:
            np.add.at(hashes, keys, marks[clauses] * counts.astype(np.int64).view(np.uint64))

        members, database = self._scorable(states, doubtful)
        keys = members.reshape(-1)
        hashes = scrambled(hashes[keys], states[keys]).reshape(members.shape).sum(axis=1)
        kinds, examples, repeats = np.unique(hashes, return_index=True, return_counts=True)
        times = repeats.astype(float)
        if averaged and len(self._batch.members) == 1:
            times /= self.scored
        elif averaged:
            atoms = members.shape[1] * np.bincount(database)
            times = add_up(np.searchsorted(kinds, hashes), 1 / atoms[database], len(kinds))
        members = members[examples]
        return self._choices(members, states[members] == TRUE, times, second)

    def _scorable(self, states: Ints, doubtful: Bools) -> tuple[Ints, Ints]:
        """The atoms of each choice that no unknown atom sways, and its database."""
        name, exclusive = self.predicate.name, self.predicate.exclusive
        shape = self._world.shapes[name]
        firsts = grid(shape, [not mark for mark in exclusive])
        members = firsts[:, None] + grid(shape, exclusive)
        database = self._batch.database_of(name, firsts)
        known = (states[members] != UNKNOWN).all(axis=1) & (database >= 0)
        usable = known & ~doubtful[members].any(axis=1)
        self.scored = int(usable.sum()) * members.shape[1]
        self.left_out = int(known.sum()) * members.shape[1] - self.scored
        return members[usable], database[usable]

    def _flips(self, grounded: list[Flips], progress: Progress) -> Iterator[Flips]:
        yield from grounded
        for done, term in enumerate(self._terms):
            progress(f"Counting {self.predicate.name}", done / len(self._terms))
            yield from term.flips(self._world)

    def _choices(
        self, members: Ints, true: Bools, times: Floats, flips: Iterator[Flips]
    ) -> Choices:
        features, links = self._batch.linked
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
        return Choices.of(violations, hard, links, options, true.reshape(-1), times)

    def _grounded(self, doubtful: Bools) -> Flips:
        """The flips of the long clauses, read from their ground network. Marks `doubtful` atoms."""
        world, name, chosen = self._world, self.predicate.name, np.concatenate(self._long)
        features = self._batch.linked.only(chosen.tolist())
        grounding = ground_quietly(hiding(world, [name]), features, self._memory)
        network, (atoms, denied) = grounding.network, slot_atoms(grounding)
        states, keys = world.states(atoms), atoms - world.offsets[name]

        slot, affirms = network.literals >> 1, network.literals & 1
        unknown = states[slot] == UNKNOWN
        holds = ~unknown & (((states == TRUE) != denied)[slot] == affirms)
        slots, clauses, signs, (_, count) = hinges(network, holds)
        ours = (keys[slots] >= 0) & (keys[slots] < self.size)
        doubtful[keys[slots[ours & (network.count(unknown) > 0)[clauses]]]] = True
        signs = np.where(denied[slots], -signs, signs)
        flips = Sparse(keys[slots[ours]], clauses[ours], signs[ours], (self.size, count))
        flips = flips.product(Sparse(*grounding.terms, (count, len(chosen))))
        return Flips(flips.rows, chosen[flips.columns], flips.values)

"""A ground network as arrays: many-valued variables and weighted clauses over them.

Each value of each variable is a *slot*. A plain atom is a variable of two values, and an
exactly-one block is a variable with a value for each member. The literal `2 * slot` says that
the variable does not take that value, and `2 * slot + 1` that it does. A clause's literals are
sorted, and hold for each variable either one of the first kind or only the second kind.

A state's log probability is minus the weight of the clauses it violates, plus a constant.
Hard clauses have infinite weight.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from musterpoint.mln.arrays import (
    Bools,
    Floats,
    Ints,
    connected,
    is_first,
    owners,
    spans,
    starts_of,
)

ABSENT = np.iinfo(np.int32).max
_NARROW = 4


@dataclass(frozen=True, eq=False)
class Network:
    sizes: Ints
    starts: Ints
    literals: Ints
    weights: Floats

    @cached_property
    def offsets(self) -> Ints:
        """Each variable's first slot, then the number of slots."""
        return starts_of(self.sizes)

    @cached_property
    def slot_variable(self) -> Ints:
        return owners(self.sizes)

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    @cached_property
    def literal_clause(self) -> Ints:
        return owners(self.lengths)

    @cached_property
    def literal_variable(self) -> Ints:
        return self.slot_variable.take(self.literals >> 1)

    @cached_property
    def new_part(self) -> Bools:
        """Which literals start a *part*: a clause's run of literals on one variable."""
        return is_first(self.literal_clause * len(self.sizes) + self.literal_variable)

    @cached_property
    def part_starts(self) -> Ints:
        """Each clause's first part, then the number of parts."""
        return starts_of(self.new_part)[self.starts]

    @property
    def hard(self) -> Bools:
        return np.isposinf(self.weights)

    @cached_property
    def component(self) -> Ints:
        """Each variable's connected component."""
        heads = np.repeat(self.literal_variable[self.starts[:-1]], self.lengths)
        return connected(len(self.sizes), heads, self.literal_variable)

    @cached_property
    def clause_component(self) -> Ints:
        return self.component[self.literal_variable[self.starts[:-1]]]

    def count(self, flags: Bools) -> Ints:
        """How many of each clause's literals are flagged."""
        return np.diff(starts_of(flags, np.int32)[self.starts]).astype(np.int64)

    def taken(self, state: Ints) -> Bools:
        """Which slots are taken when each variable has its value in `state`."""
        taken = np.zeros(self.offsets[-1], bool)
        taken[self.offsets[:-1] + state] = True
        return taken

    def violated(self, state: Ints) -> Bools:
        return self.count(self.taken(state)[self.literals >> 1] == (self.literals & 1)) < 1

    def cost(self, state: Ints) -> float:
        """The weight of false positive clauses and true negative ones, as Alchemy counts it."""
        return float(np.abs(self.weights[self.violated(state) == (self.weights > 0)]).sum())

    def select(self, clauses: Ints) -> "Network":
        """The same variables with only these clauses."""
        lengths = self.lengths[clauses]
        literals = self.literals[spans(self.starts[clauses], lengths)]
        return Network(self.sizes, starts_of(lengths), literals, self.weights[clauses])

    def extended(self, lengths: Ints, literals: Ints, weights: Floats | float) -> "Network":
        return Network(
            self.sizes,
            np.concatenate([self.starts, self.starts[-1] + np.cumsum(lengths)]),
            np.concatenate([self.literals, literals.astype(self.literals.dtype)]),
            np.concatenate([self.weights, np.broadcast_to(weights, len(lengths))]),
        )

    def part(self, chosen: Bools) -> "Part":
        """The chosen variables, which must be whole components, and their clauses."""
        if chosen.all():
            counts = len(self.sizes), int(self.offsets[-1]), len(self.weights)
            return Part(self, *map(np.arange, counts))
        in_slots = chosen[self.slot_variable]
        clauses = np.flatnonzero(chosen[self.literal_variable[self.starts[:-1]]])
        kept = self.select(clauses)
        renamed = (np.cumsum(in_slots) - 1).astype(np.int32)
        literals = (renamed[kept.literals >> 1] << 1) | (kept.literals & 1)
        network = Network(self.sizes[chosen], kept.starts, literals, kept.weights)
        return Part(network, np.flatnonzero(chosen), np.flatnonzero(in_slots), clauses)

    def restrict(self, allowed: Bools) -> "Restriction":
        """Simplify, given that only the allowed slots can be taken."""
        choices = np.add.reduceat(allowed, self.offsets[:-1], dtype=np.int64)
        certain = allowed & (choices == 1)[self.slot_variable]
        true = np.stack([~allowed, certain], axis=1).reshape(-1)
        satisfied = self.count(true[self.literals]) > 0
        live = ~true[self.literals ^ 1] & ~np.repeat(satisfied, self.lengths)
        lengths = self.count(live)
        kept = np.flatnonzero(lengths)
        rest = Network(
            self.sizes, starts_of(lengths[kept]), self.literals[live], self.weights[kept]
        )
        barred = np.flatnonzero(~allowed)
        network = rest.extended(np.ones(len(barred), int), 2 * barred, np.inf)
        return Restriction(network, kept, ~satisfied & (lengths == 0))


class Part(NamedTuple):
    """A piece of a network, and where its variables, slots and clauses stand in the whole."""

    network: Network
    variables: Ints
    slots: Ints
    clauses: Ints

    def narrowed(self, chosen: Bools) -> "Part":
        """A part of this part, placed in the same whole."""
        network, variables, slots, clauses = self.network.part(chosen)
        return Part(network, self.variables[variables], self.slots[slots], self.clauses[clauses])


class Restriction(NamedTuple):
    """The clauses `kept` come first; hard units follow. `broken` clauses can only be false."""

    network: Network
    kept: Ints
    broken: Bools


class Relation(NamedTuple):
    """A transitive relation on some objects, as square matrices, and its rules' weights.

    An unknown atom has the slot of its true value, and `gains` that much by being true. The other
    atoms have the slot -1, and are true if `known`.
    """

    slots: Ints
    known: Bools
    gains: Floats
    transitivity: float
    symmetry: float


def tidy(rows: Ints, slot_variable: Ints) -> tuple[Bools, Ints, Ints]:
    """Bring clauses, one a row and padded with ABSENT, into the form that `Network` needs.

    Returns which rows are neither empty nor always true, and their lengths and literals.
    """
    rows = _sorted_rows(rows)
    present = rows != ABSENT
    present[:, 1:] &= rows[:, 1:] != rows[:, :-1]
    lengths = np.einsum("ij->i", present, dtype=np.int64)
    literals, row = rows[present], owners(lengths)
    variable = slot_variable[literals >> 1]
    shared = (row[1:] == row[:-1]) & (variable[1:] == variable[:-1])
    if shared.any():
        run = np.concatenate([[0], np.cumsum(~shared)])
        denies = (literals & 1) == 0
        denials = np.bincount(run, denies)[run]
        opposed = np.append(shared & ((literals[1:] ^ literals[:-1]) == 1), False)
        always = np.zeros(len(rows), bool)
        always[row[opposed | (denials > 1)]] = True
        # "Not red" already covers "blue".
        needed = (denies | (denials == 0)) & ~always[row]
        literals, lengths = literals[needed], np.bincount(row[needed], minlength=len(rows))
    return lengths > 0, lengths[lengths > 0], literals


def _sorted_rows(rows: Ints) -> Ints:
    if rows.shape[1] > _NARROW:
        return np.sort(rows, axis=1)
    # NumPy's sort pays a call a row, so narrow rows are bubble sorted all at once.
    columns = list(rows.T)
    for end in range(len(columns), 1, -1):
        for at in range(end - 1):
            pair = columns[at : at + 2]
            columns[at : at + 2] = np.minimum(*pair), np.maximum(*pair)
    return np.stack(columns, axis=1) if columns else rows


def joined(networks: Sequence[Network]) -> Network:
    """Networks side by side, as one."""
    slots = starts_of(np.array([network.offsets[-1] for network in networks]))
    return Network(
        np.concatenate([network.sizes for network in networks]),
        starts_of(np.concatenate([network.lengths for network in networks])),
        np.concatenate([n.literals + 2 * int(at) for n, at in zip(networks, slots, strict=False)]),
        np.concatenate([network.weights for network in networks]),
    )

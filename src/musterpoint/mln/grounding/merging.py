"""Merges ground clauses over atoms into a network over variables, in which equal clauses meet."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from musterpoint.mln.arrays import (
    UNKNOWN,
    Array,
    Floats,
    Ints,
    add_up,
    distinct,
    find,
    number,
    number_ragged,
    owners,
    sort_order,
    starts_of,
)
from musterpoint.mln.clauses.features import Features
from musterpoint.mln.grounding.world import World
from musterpoint.mln.network import ABSENT, Network, tidy


class Piece(NamedTuple):
    """Ground clauses, one a row of signed atoms, with their features and counts."""

    rows: Ints
    features: Ints
    counts: Floats


class Terms(NamedTuple):
    """Ground clause `clause` stands for `counts` groundings of first-order clause `feature`."""

    clause: Ints
    feature: Ints
    counts: Floats


class Variables:
    """The variables that hold some atoms: a whole block for a member of one.

    `atoms` has the atom id of each slot, or -1 for the false value of a plain atom.
    """

    def __init__(self, world: World, wanted: Ints) -> None:
        sizes: list[Ints] = []
        atoms: list[Ints] = []
        for name, _, own in world.by_predicate(distinct(wanted)):
            truth, predicate = world.truths[name], world.model.predicates[name]
            if any(predicate.exclusive):
                members = truth.keys[truth.states == UNKNOWN]
                blocks = world.blocks(predicate, members)
                needed = find(distinct(world.blocks(predicate, own)), blocks) >= 0
                sizes.append(np.bincount(number(blocks[needed])[0]))
                atoms.append(world.offsets[name] + members[needed][sort_order(blocks[needed])])
            else:
                sizes.append(np.full(len(own), 2))
                pairs = np.full(len(own), -1), world.offsets[name] + own
                atoms.append(np.stack(pairs, axis=1).reshape(-1))
        self.sizes, self.atoms = _joined(sizes, np.int64), _joined(atoms, np.int64)
        self.owner, self._offsets = owners(self.sizes), starts_of(self.sizes)
        real = np.flatnonzero(self.atoms >= 0)
        real = real[sort_order(self.atoms[real])]
        self._ordered, self._slots = self.atoms[real], np.append(real, -1)

    def slots(self, atom_ids: Ints) -> Ints:
        """Each atom's slot, or -1."""
        return self._slots[find(self._ordered, atom_ids)]

    def literals(self, signed: Ints) -> Ints:
        """The network's literal for each signed atom; ABSENT for none."""
        literals = np.full(signed.shape, ABSENT, np.int32)
        present = signed >= 0
        slot, positive = self.slots(signed[present] >> 1), signed[present] & 1
        variable = self.owner[slot]
        # With two values, "is this one" becomes "is not the other", so that equal clauses meet.
        other = 2 * self._offsets[variable] + 1 - slot
        turned = positive & (self.sizes[variable] == 2)
        literals[present] = np.where(turned, 2 * other, 2 * slot + positive)
        return literals


@dataclass(frozen=True, eq=False)
class Grounding:
    world: World
    features: Features
    network: Network
    variables: Variables
    terms: Terms

    @property
    def atoms(self) -> Ints:
        return self.variables.atoms

    def slots(self, atom_ids: Ints) -> Ints:
        return self.variables.slots(atom_ids)

    def weights(self, feature_weights: Floats) -> Floats:
        """The ground clauses' weights for other weights of the first-order clauses."""
        clause, feature, count = self.terms
        soft = add_up(clause, count * feature_weights[feature], len(self.network.weights))
        return np.where(self.network.hard, np.inf, soft)


def merge(
    pieces: list[Piece], world: World, features: Features, weights: Floats, wanted: Ints
) -> Grounding:
    """Empties `pieces` as it goes, to make room."""
    numbered = []
    while pieces:
        rows, own, counts = pieces.pop(0)
        numbers, examples = number(rows.reshape(-1) + 1)
        signed = rows.reshape(-1)[examples]
        numbered.append((signed, numbers.astype(np.int32).reshape(rows.shape), own, counts))
    mentioned = _joined((piece[0] for piece in numbered), np.int64)
    variables = Variables(world, np.append(mentioned[mentioned >= 0] >> 1, wanted))
    tidied = []
    for signed, numbers, own, counts in numbered:
        codes = variables.literals(signed)[numbers]
        live, lengths, literals = tidy(codes, variables.owner)
        tidied.append((own[live], counts[live], lengths, literals))
    feature, count, lengths, literals = (
        _joined((piece[column] for piece in tidied), dtype)
        for column, dtype in enumerate((np.int64, float, np.int64, np.int32))
    )
    del numbered, tidied
    starts = starts_of(lengths)
    clause, examples = number_ragged(starts, literals)
    merged = Network(variables.sizes, starts, literals, count).select(examples)
    total = add_up(clause, count * weights[feature], len(examples))
    network = Network(variables.sizes, merged.starts, merged.literals, total)
    return Grounding(world, features, network, variables, Terms(clause, feature, count))


def _joined(parts: Iterable[Array], dtype: type) -> Array:
    return np.concatenate([np.zeros(0, dtype), *parts])

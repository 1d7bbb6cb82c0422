"""The ground networks whose partition sums make up the conditional likelihood.

The likelihood is the sum over states that agree with the labels, divided by the sum over all.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from musterpoint.common.progress import Progress
from musterpoint.mln.arrays import (
    FALSE,
    TRUE,
    UNKNOWN,
    Bools,
    Floats,
    Ints,
    number,
    sort_order,
    starts_of,
)
from musterpoint.mln.grounding.world import World
from musterpoint.mln.learning.data.batches import Batch
from musterpoint.mln.learning.data.databases import hiding, slot_atoms
from musterpoint.mln.learning.data.hard_rules import ground_quietly
from musterpoint.mln.learning.generative.choices import Choices, hinges
from musterpoint.mln.learning.sparse import Sparse, hash_sums, scrambled, stacked
from musterpoint.mln.network import Network, joined

_LITERAL_BYTES, _LINK_BYTES = 30, 50


class Weighted(NamedTuple):
    """A network whose soft clauses weigh `links` times the parameters.

    `labels` holds each variable's value in the data, or the first that the data allow.
    """

    network: Network
    links: Sparse
    labels: Ints

    def weights(self, parameters: Floats) -> Floats:
        return np.where(self.network.hard, np.inf, self.links.times(parameters))

    def part(self, chosen: Bools) -> "Weighted":
        """The chosen variables, which must be whole components."""
        if chosen.all():
            return self
        part = self.network.part(chosen)
        return Weighted(part.network, self.links.take(part.clauses), self.labels[chosen])

    def pseudo_likelihood(self) -> Choices:
        """Each label given all others: a cheap likeness of the likelihood."""
        network = self.network
        taken = network.taken(self.labels)
        violations = hinges(network, taken[network.literals >> 1] == (network.literals & 1))
        times = np.ones(len(self.labels))
        return Choices.of(violations, network.hard, self.links, network.sizes, taken, times)

    def copies(self) -> tuple[Ints, Ints]:
        """For each component, the first that equals it, and how many equal it."""
        network, links = self.network, self.links
        component = network.component
        sizes = np.bincount(component)
        order = sort_order(component)
        place = np.empty(len(component), np.int64)
        place[order] = np.arange(len(order)) - starts_of(sizes)[component[order]]
        variable, count = network.literal_variable, len(network.weights)
        literals = scrambled(place[variable], network.literals - 2 * network.offsets[variable])
        clauses = scrambled(
            hash_sums(network.literal_clause, literals, count),
            hash_sums(links.rows, scrambled(links.columns, links.values), count),
            network.hard,
        )
        hashes = hash_sums(network.clause_component, clauses, len(sizes))
        hashes += hash_sums(component, scrambled(place, network.sizes), len(sizes))
        _, first, kind, times = np.unique(
            hashes, return_index=True, return_inverse=True, return_counts=True
        )
        return first[kind], times[kind]


class Conditional(NamedTuple):
    """`violations` counts, for each parameter, what the labels alone violate.

    `free` has every predicted atom unknown, and `clamped` only the unlabelled ones. `constant` is
    the log likelihood of the labels that occur in no clause.
    """

    free: Weighted
    clamped: Weighted
    violations: Floats
    constant: float


def conditional(
    batches: Sequence[Batch],
    predicates: Collection[str],
    listed_only: bool,
    memory: float,
    progress: Progress,
) -> Conditional:
    parts = []
    for batch in batches:
        parts.append(_of_one(batch, predicates, listed_only, memory, progress))
        # What the databases so far keep is not there for the next.
        network, links, _ = parts[-1].free
        memory -= _LITERAL_BYTES * len(network.literals) + _LINK_BYTES * len(links.rows)
    if len(parts) == 1:
        return parts[0]
    frees, clampeds, violations, constants = zip(*parts, strict=True)
    return Conditional(
        _joined(frees), _joined(clampeds), np.sum(violations, axis=0), sum(constants)
    )


def _joined(parts: Sequence[Weighted]) -> Weighted:
    networks, links, labels = zip(*parts, strict=True)
    return Weighted(joined(networks), stacked(links, links[0].shape[1]), np.concatenate(labels))


def _of_one(
    batch: Batch, predicates: Collection[str], listed_only: bool, memory: float, progress: Progress
) -> Conditional:
    world, linked = batch.world, batch.linked
    hidden = hiding(world, predicates, listed_only)
    grounding = ground_quietly(hidden, linked.features, memory, progress)
    network = grounding.network
    shape = (len(network.weights), linked.links.shape[0])
    links = Sparse(*grounding.terms, shape).product(linked.links)
    constant = sum(
        _log_states(batch, world, name) - _log_states(batch, hidden, name) for name in predicates
    )
    if not len(network.sizes):
        nothing = Weighted(network, links, network.sizes)
        return Conditional(nothing, nothing, np.zeros(links.shape[1]), constant)

    atoms, denied = slot_atoms(grounding)
    allowed = world.states(atoms) != np.where(denied, TRUE, FALSE)
    rest = network.restrict(allowed)
    choices = np.bincount(network.slot_variable, allowed)
    labels = np.flatnonzero(allowed)[starts_of(choices.astype(int))[:-1]] - network.offsets[:-1]
    # A hard clause that the labels break would make every weight equally impossible.
    network = replace(network, weights=np.where(rest.broken, 0.0, network.weights))
    free = Weighted(network, links, labels)
    left = links.take(rest.kept)._replace(shape=(len(rest.network.weights), links.shape[1]))
    clamped = Weighted(rest.network, left, labels).part(choices > 1)

    # Components without any label cancel out.
    labelled = np.bincount(network.component, choices < network.sizes) > 0
    informed, broken = labelled[network.component], rest.broken & labelled[network.clause_component]
    return Conditional(
        free.part(informed),
        clamped.part(informed[choices > 1]),
        links.transposed.times(broken.astype(float)),
        constant + float(np.log(network.sizes / choices).sum()),
    )


def _log_states(batch: Batch, world: World, name: str) -> float:
    """The log of the number of ways to fill in a predicate's unknown atoms."""
    truth, predicate = world.truths[name], world.model.predicates[name]
    keys = truth.keys[truth.states == UNKNOWN]
    if any(predicate.exclusive):
        blocks = world.blocks(predicate, keys[batch.database_of(name, keys) >= 0])
        return float(np.log(np.bincount(number(blocks)[0])).sum())
    unlisted = batch.atom_count(name) - len(truth.keys) if truth.default == UNKNOWN else 0
    return math.log(2) * (len(keys) + unlisted)

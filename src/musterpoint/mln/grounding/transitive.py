"""Finds the transitive relations in a ground network, so that samplers can move whole objects."""

from collections.abc import Iterator

import numpy as np

from musterpoint.mln.arrays import TRUE, Floats, Ints, distinct, find, groups
from musterpoint.mln.clauses.features import Clause
from musterpoint.mln.grounding.merging import Grounding
from musterpoint.mln.network import Network, Part, Relation
from musterpoint.mln.syntax.formulas import BUILTIN_PREDICATES, Var

# Past this, the chance of one move's outcome could underflow.
_MOST_OBJECTS = 400
_LEAST_UNKNOWN_SHARE = 0.05
# Single flips cope where an atom's groundings of transitivity weigh less than this together.
_LEAST_BARRIER = 4.0


def relations_in(grounding: Grounding, network: Network, part: Part) -> list[Relation]:
    """The relations in a `part` of `network`, which is the grounding's after propagation."""
    world, features = grounding.world, grounding.features
    weights = features.weights()
    rules: dict[str, list[float]] = {}
    for number, clause in enumerate(features.clauses):
        if 2 <= len(clause.types) <= 3 and (name := _ring_of(clause)):
            pair = rules.setdefault(name, [0.0, 0.0])
            pair[len(clause.types) == 2] += np.inf if clause.hard else weights[number]
            weights[number] = 0
    rules = {name: pair for name, pair in rules.items() if pair[0] > 0}
    if not rules:
        return []
    penalties = _unit_weights(grounding.network, grounding.weights(weights))
    barred = np.isinf(_unit_weights(network, network.weights))
    relations = []
    for name, (transitivity, symmetry) in rules.items():
        for atoms, slots in _matrices(grounding, name, part):
            free = find(part.slots, slots)
            free[barred[slots] | barred[slots - 1]] = -1
            np.fill_diagonal(free, -1)
            true = world.states(atoms.reshape(-1)).reshape(atoms.shape) == TRUE
            known = true | ((slots >= 0) & barred[slots - 1])
            gains = np.subtract(
                penalties[slots - 1], penalties[slots], out=np.zeros(slots.shape), where=free >= 0
            )
            if transitivity * len(free) >= _LEAST_BARRIER:
                relations.append(Relation(free, known, gains, transitivity, symmetry))
    return relations


def _ring_of(clause: Clause) -> str | None:
    """The predicate, if the clause says that it is symmetric or that it closes triangles."""
    literals = [one for one in clause.outline if one.predicate not in BUILTIN_PREDICATES]
    ends = {frozenset(literal.args) for literal in literals}
    is_ring = (
        len(literals) == len(clause.types)
        and len({literal.predicate for literal in literals}) == len(set(clause.types)) == 1
        and sum(literal.positive for literal in literals) == 1
        and all(len(one.args) == 2 for one in literals)
        and all(len(pair) == 2 and all(isinstance(arg, Var) for arg in pair) for pair in ends)
        and len(ends) == (3 if len(literals) == 3 else 1)
    )
    return literals[0].predicate if is_ring else None


def _unit_weights(network: Network, weights: Floats) -> Floats:
    """For each value of a two-valued variable, the weight of the unit clauses that deny it."""
    units = np.flatnonzero(network.lengths == 1)
    slots = network.literals[network.starts[units]] >> 1
    return np.bincount(slots, weights[units], network.offsets[-1]).astype(float)


def _matrices(grounding: Grounding, name: str, part: Part) -> Iterator[tuple[Ints, Ints]]:
    """For the objects of each component, the matrices of their atoms and of those atoms' slots."""
    world = grounding.world
    if any(world.model.predicates[name].exclusive):
        return
    keys = grounding.atoms[part.slots] - world.offsets[name]
    own = np.flatnonzero((keys >= 0) & (keys < world.truths[name].size))
    for members in groups(part.network.component[part.network.slot_variable[own]]):
        objects = distinct(np.concatenate(world.args(name, keys[own[members]])))
        dense = len(members) >= _LEAST_UNKNOWN_SHARE * len(objects) ** 2
        if dense and 3 <= len(objects) <= _MOST_OBJECTS:
            atoms = world.offsets[name] + objects[:, None] * world.shapes[name][1] + objects
            yield atoms, grounding.slots(atoms)

"""The atoms and conjunctions that queries ask about, and where they stand in a network."""

import math
from collections.abc import Sequence

import numpy as np

from musterpoint.mln.arrays import FALSE, TRUE, UNKNOWN, Bools, Ints, by_length, find, starts_of
from musterpoint.mln.grounding.joins import Table
from musterpoint.mln.grounding.merging import Grounding
from musterpoint.mln.grounding.templates import atom_keys, matching
from musterpoint.mln.grounding.world import World, check_atoms
from musterpoint.mln.network import ABSENT, Network, tidy
from musterpoint.mln.syntax.formulas import Atom, Literal, Var
from musterpoint.mln.syntax.queries import Query


def queried_atoms(asked: Sequence[Query], world: World, only_listed: bool) -> Ints:
    """The ids of the atoms to report: each once, and none that the evidence states."""
    literals = {literal: query for query in asked for literal in query.literals}
    ids, count = [], 0
    for literal, query in literals.items():
        axes = _axes(literal, query, world)
        if only_listed and axes.keys() != {None}:
            ids.append(_listed(literal, world))
            continue
        count += math.prod(map(len, axes.values()))
        check_atoms(count, f"with {query.text}, the query")
        own: Ints = np.zeros(1, np.int64)
        for steps in axes.values():
            own = (own[:, None] + np.arange(steps.start, steps.stop, steps.step)).reshape(-1)
        ids.append(own)
    atoms = np.concatenate(ids)
    wanted = np.empty(len(atoms), bool)
    for name, rows, keys in world.by_predicate(atoms):
        stated = world.stated[name]
        at = find(stated.keys, keys)
        wanted[rows] = at >= 0 if only_listed else np.append(stated.states, UNKNOWN)[at] == UNKNOWN
    atoms = atoms[wanted]
    # Only queries of one predicate can overlap.
    if len({literal.predicate for literal in literals}) == len(literals):
        return atoms
    return atoms[np.sort(np.unique(atoms, return_index=True)[1])]


def _axes(literal: Literal, query: Query, world: World) -> dict[Var | None, range]:
    """What each variable adds to the atom's id. None stands for the predicate and constants."""
    shape, kinds = world.shapes[literal.predicate], world.model.predicates[literal.predicate].types
    first = world.offsets[literal.predicate]
    axes: dict[Var | None, range] = {}
    for n, (arg, kind) in enumerate(zip(literal.args, kinds, strict=True)):
        stride = math.prod(shape[n + 1 :]) or 1
        if isinstance(arg, Var):
            world.check_filled(kind, query.place)
            stride += axes[arg].step if arg in axes else 0
            axes[arg] = range(0, stride * shape[n], stride)
        else:
            first += stride * world.position(kind, str(arg), query.place)
    return {None: range(first, first + 1), **axes}


def _listed(literal: Literal, world: World) -> Ints:
    """The ids of the evidence's atoms that match a literal with variables."""
    columns = matching(literal, world.stated[literal.predicate].keys, world)
    table = Table(columns, np.ones(len(next(iter(columns.values())))))
    return atom_keys(literal, table, world) + world.offsets[literal.predicate]


def names_of(atoms: Ints, world: World) -> list[str]:
    names = np.empty(len(atoms), object)
    for predicate, rows, keys in world.by_predicate(atoms):
        names[rows] = world.atom_texts(predicate, keys)
    return list(names.tolist())


def watch(grounding: Grounding, conjunctions: list[Query]) -> tuple[Network, Ints, Bools]:
    """The network with a weightless clause for each open conjunction, and that clause or -1.

    Also returns which conjunctions the evidence makes true.
    """
    network, world = grounding.network, grounding.world
    watched, certain = np.full(len(conjunctions), -1), np.zeros(len(conjunctions), bool)
    if not conjunctions:
        return network, watched, certain
    literals = [literal for query in conjunctions for literal in query.literals]
    ids = np.array([world.atom_id(Atom(p, tuple(map(str, args)))) for p, args, _ in literals])
    positive, states = np.array([literal.positive for literal in literals]), world.states(ids)
    negated = np.where(states == UNKNOWN, 2 * grounding.slots(ids) + ~positive, ABSENT)
    false = states == np.where(positive, FALSE, TRUE)
    starts = starts_of(np.array([len(query.literals) for query in conjunctions]))
    for rows, own in by_length(starts, np.arange(len(ids))):
        possible = ~false[own].any(axis=1)
        rows, own = rows[possible], own[possible]
        certain[rows] = (negated[own] == ABSENT).all(axis=1)
        live, lengths, clauses = tidy(negated[own], network.slot_variable)
        watched[rows[live]] = len(network.weights) + np.arange(len(lengths))
        network = network.extended(lengths, clauses, 0.0)
    return network, watched, certain

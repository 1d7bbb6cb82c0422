"""A model, evidence and queries, grounded under Alchemy's rules for open and closed worlds."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from musterpoint.common import limits
from musterpoint.common.errors import InputError
from musterpoint.mln.arrays import FALSE, TRUE, UNKNOWN, Bools, Ints, distinct, find
from musterpoint.mln.clauses.features import expand, features_of
from musterpoint.mln.grounding.ground import Grounding, ground
from musterpoint.mln.grounding.joins import Table
from musterpoint.mln.grounding.templates import atom_keys, matching, variables_of
from musterpoint.mln.grounding.world import World, check_atoms
from musterpoint.mln.hard import Unsatisfiable
from musterpoint.mln.network import Network, tidy
from musterpoint.mln.progress import Progress, silent
from musterpoint.mln.syntax.evidence import Evidence
from musterpoint.mln.syntax.formulas import Atom, Literal, Var
from musterpoint.mln.syntax.model import Model
from musterpoint.mln.syntax.queries import Query, parse_queries

Queries = str | Iterable[str | Query]


@dataclass(frozen=True, eq=False)
class Problem:
    """`names` are the queried conjunctions, then the queried atoms.

    A conjunction holds when its clause in `watched`, which has no weight, is violated. An atom
    holds when its slot is taken. Where the evidence settles either, that is -1 and `settled`
    has the answer.
    """

    grounding: Grounding
    network: Network
    names: list[str]
    watched: Ints
    slots: Ints
    settled: Bools

    @contextmanager
    def explaining_conflicts(self) -> Iterator[None]:
        try:
            yield
        except Unsatisfiable:
            from musterpoint.mln.grounding.conflicts import conflict

            raise conflict(self.grounding) from None


def pose(
    model: Model,
    evidence: Evidence,
    queries: Queries,
    open_world: Collection[str] = (),
    closed_world: Collection[str] = (),
    query_evidence: bool = False,
    memory: float = limits.GROUNDING_BYTES,
    progress: Progress = silent,
) -> Problem:
    items = [queries] if isinstance(queries, str) else queries
    asked = [
        q
        for item in items
        for q in (parse_queries(model, item) if isinstance(item, str) else [item])
    ]
    if not asked:
        raise InputError("there is no query; name a predicate or an atom")
    queried = {literal.predicate for query in asked for literal in query.literals}
    opened = _open_predicates(model, evidence, queried, open_world, closed_world)
    if query_evidence:
        unknown = {
            name: facts._replace(states=np.full_like(facts.states, UNKNOWN))
            for name, facts in evidence.facts.items()
            if name in queried
        }
        evidence, opened = replace(evidence, facts={**evidence.facts, **unknown}), opened - queried
    world = World(model, evidence, opened)
    _check_rules(model, world)
    names, atoms = _queried_atoms(asked, world, query_evidence)
    features = features_of(expand(model, world.constants), world.constants)
    states = world.states(atoms)
    grounding = ground(
        world,
        features,
        atoms[states == UNKNOWN],
        skip_unweighted=True,
        memory=memory,
        progress=progress,
    )
    conjunctions = {query.text: query for query in asked if query.is_conjunction}
    network, watched, certain = _watch(grounding, list(conjunctions.values()))
    settled = np.append(certain, states == TRUE)
    return Problem(
        grounding, network, [*conjunctions, *names], watched, grounding.slots(atoms), settled
    )


def _open_predicates(
    model: Model,
    evidence: Evidence,
    queried: set[str],
    open_world: Collection[str],
    closed_world: Collection[str],
) -> set[str]:
    opened = {model.predicate(name, "open world").name for name in open_world}
    closed = {model.predicate(name, "closed world").name for name in closed_world}
    for name in sorted(closed & (queried | opened)):
        reason = "queried" if name in queried else "named open too"
        raise InputError(f"{name} cannot have a closed world, because it is {reason}")
    return queried | opened | (set(model.predicates) - set(evidence.facts) - closed)


def _check_rules(model: Model, world: World) -> None:
    for rule in model.rules:
        if rule.weight is None and not rule.hard:
            message = "this rule needs a weight before it, or a final period to make it hard"
            raise InputError(message, rule.place)
        for kind in rule.types.values():
            if not world.constants[kind]:
                raise InputError(
                    f"the type {kind} has no constants in the model or evidence", rule.place
                )


def _queried_atoms(
    asked: Sequence[Query], world: World, only_listed: bool
) -> tuple[list[str], Ints]:
    """The names and ids of the atoms to report: each once, and none that the evidence states."""
    names: list[str] = []
    ids: list[Ints] = []
    for query in asked:
        for literal in query.literals:
            keys = _matching_keys(literal, query, world, only_listed)
            stated = world.stated[literal.predicate]
            if len(stated.keys):
                keys = keys[np.append(stated.states, UNKNOWN)[find(stated.keys, keys)] == UNKNOWN]
            names += world.atom_texts(literal.predicate, keys)
            ids.append(keys + world.offsets[literal.predicate])
    atoms = np.concatenate(ids)
    if len(distinct(atoms)) == len(atoms):
        return names, atoms
    firsts = np.sort(np.unique(atoms, return_index=True)[1])
    return [names[n] for n in firsts.tolist()], atoms[firsts]


def _matching_keys(literal: Literal, query: Query, world: World, only_listed: bool) -> Ints:
    kinds = dict(zip(literal.args, world.model.predicates[literal.predicate].types, strict=True))
    for arg, kind in zip(
        literal.args, world.model.predicates[literal.predicate].types, strict=True
    ):
        if not isinstance(arg, Var):
            world.position(kind, str(arg), query.place)
        elif not world.constants[kind]:
            raise InputError(
                f"the type {kind} has no constants in the model or evidence", query.place
            )
    if only_listed:
        listed = world.stated[literal.predicate].keys
        columns = matching(literal, listed, world)
        rows = len(next(iter(columns.values()), [0]))
        keys = atom_keys(literal, Table(columns, np.ones(rows)), world)
        return keys[find(listed, keys) >= 0]
    variables = variables_of([literal])
    shape = [len(world.domains[kinds[variable]]) for variable in variables]
    check_atoms(rows := math.prod(shape), f"the query {query.text}")
    grid = np.indices(shape).reshape(len(shape), rows)
    return atom_keys(literal, Table(dict(zip(variables, grid, strict=True)), np.ones(rows)), world)


def _watch(grounding: Grounding, conjunctions: list[Query]) -> tuple[Network, Ints, Bools]:
    """The network with a weightless clause for each open conjunction."""
    network, world = grounding.network, grounding.world
    watched, certain = np.full(len(conjunctions), -1), np.zeros(len(conjunctions), bool)
    lengths, literals = [np.zeros(0, int)], [np.zeros(0, int)]
    for position, query in enumerate(conjunctions):
        atoms = [Atom(one.predicate, tuple(map(str, one.args))) for one in query.literals]
        ids = np.array([world.atom_id(atom, query.place) for atom in atoms])
        positive, states = np.array([one.positive for one in query.literals]), world.states(ids)
        if (states == np.where(positive, FALSE, TRUE)).any():
            continue
        unknown = states == UNKNOWN
        certain[position] = not unknown.any()
        negated = 2 * grounding.slots(ids[unknown]) + ~positive[unknown]
        live, length, own = tidy(negated[None], network.slot_variable)
        if live[0]:
            watched[position] = len(network.weights) + len(lengths) - 1
            lengths.append(length)
            literals.append(own)
    if len(lengths) > 1:
        network = network.extended(np.concatenate(lengths), np.concatenate(literals), 0.0)
    return network, watched, certain

"""A model, evidence and queries, grounded under Alchemy's rules for open and closed worlds."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError, Place
from musterpoint.common.progress import Progress, silent
from musterpoint.mln.arrays import FALSE, TRUE, UNKNOWN, Bools, Ints, by_length, find, starts_of
from musterpoint.mln.clauses.expansion import expand
from musterpoint.mln.clauses.features import features_of
from musterpoint.mln.grounding.ground import Grounding, ground
from musterpoint.mln.grounding.joins import Table
from musterpoint.mln.grounding.templates import atom_keys, matching
from musterpoint.mln.grounding.world import World, check_atoms
from musterpoint.mln.hard import Unsatisfiable
from musterpoint.mln.network import ABSENT, Network, tidy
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
    atoms = _queried_atoms(asked, world, query_evidence)
    progress("Converting formulas", None)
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
    _check_weights(grounding)
    conjunctions = {query.text: query for query in asked if query.is_conjunction}
    network, watched, certain = _watch(grounding, list(conjunctions.values()))
    settled = np.append(certain, states == TRUE)
    names = [*conjunctions, *_names(atoms, world)]
    return Problem(grounding, network, names, watched, grounding.slots(atoms), settled)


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
            _check_filled(kind, world, rule.place)


def _check_filled(kind: str, world: World, place: Place) -> None:
    if not world.constants[kind]:
        raise InputError(f"the type {kind} has no constants in the model or evidence", place)


def _check_weights(grounding: Grounding) -> None:
    """Beside a huge weight, rounding would silently erase the ordinary ones."""
    features, (clause, feature, counts) = grounding.features, grounding.terms
    soft = np.flatnonzero(~np.array([one.hard for one in features.clauses], bool)[feature])
    sizes = np.abs(features.weights())[feature[soft]] * counts[soft]
    if sizes.sum() <= limits.GROUND_WEIGHT:
        return
    totals = np.bincount(clause[soft], sizes)[clause[soft]]
    if totals.max() > limits.GROUND_WEIGHT:
        rule = features.rules[feature[soft[np.lexsort((sizes, totals))[-1]]]]
        raise LimitError(
            f"{rule} gives a ground clause the weight {totals.max():.3g}, and sums lose their "
            f"precision past {limits.GROUND_WEIGHT:g}; a final period makes a rule hard"
        )


def _queried_atoms(asked: Sequence[Query], world: World, only_listed: bool) -> Ints:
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
            _check_filled(kind, world, query.place)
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


def _names(atoms: Ints, world: World) -> list[str]:
    names = np.empty(len(atoms), object)
    for predicate, rows, keys in world.by_predicate(atoms):
        names[rows] = world.atom_texts(predicate, keys)
    return list(names)


def _watch(grounding: Grounding, conjunctions: list[Query]) -> tuple[Network, Ints, Bools]:
    """The network with a weightless clause for each open conjunction."""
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

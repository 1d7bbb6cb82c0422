"""A model, evidence and queries, grounded under Alchemy's rules for open and closed worlds."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np

from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError, warn
from musterpoint.common.progress import Progress, silent
from musterpoint.mln.arrays import TRUE, UNKNOWN, Bools, Ints
from musterpoint.mln.clauses.expansion import expand
from musterpoint.mln.clauses.features import features_of
from musterpoint.mln.grounding.conflicts import conflict
from musterpoint.mln.grounding.ground import ground
from musterpoint.mln.grounding.merging import Grounding
from musterpoint.mln.grounding.world import World
from musterpoint.mln.hard import Unsatisfiable
from musterpoint.mln.inference.asked import names_of, queried_atoms, watch
from musterpoint.mln.network import Network
from musterpoint.mln.syntax.evidence import Evidence
from musterpoint.mln.syntax.model import Model
from musterpoint.mln.syntax.queries import Query, parse_queries

Queries = str | Iterable[str | Query]

_MOST_SPELLINGS, _TYPO_LIKENESS = 2_000, 0.9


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
    asked: list[Query] = []
    for item in [queries] if isinstance(queries, str) else queries:
        asked += parse_queries(model, item) if isinstance(item, str) else [item]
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
    _check_spelling(model, world)
    atoms = queried_atoms(asked, world, query_evidence)
    if not len(atoms) and not any(query.is_conjunction for query in asked):
        reason = "lists no" if query_evidence else "states every"
        warn(f"the result is empty, because the evidence {reason} queried atom")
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
    network, watched, certain = watch(grounding, list(conjunctions.values()))
    settled = np.append(certain, states == TRUE)
    names = [*conjunctions, *names_of(atoms, world)]
    return Problem(grounding, network, names, watched, grounding.slots(atoms), settled)


def _open_predicates(
    model: Model,
    evidence: Evidence,
    queried: set[str],
    open_world: Collection[str],
    closed_world: Collection[str],
) -> set[str]:
    opened = _declared(model, open_world, "open world")
    closed = _declared(model, closed_world, "closed world")
    if clashes := closed & (queried | opened):
        name = min(clashes)
        reason = "queried" if name in queried else "named open too"
        raise InputError(f"{name} cannot have a closed world, because it is {reason}")
    return queried | opened | (set(model.predicates) - set(evidence.facts) - closed)


def _declared(model: Model, names: Collection[str], role: str) -> set[str]:
    listed = names.replace(",", " ").split() if isinstance(names, str) else names
    return {model.predicate(name, role).name for name in listed}


def _check_rules(model: Model, world: World) -> None:
    for rule in model.rules:
        if rule.weight is None and not rule.hard:
            message = "this rule needs a weight before it, or a final period to make it hard"
            raise InputError(message, rule.place)
        for kind in rule.types.values():
            world.check_filled(kind, rule.place)


def _check_spelling(model: Model, world: World) -> None:
    """The evidence may add constants to a type, so a misspelt one would silently be a new one."""

    def plain(name: str) -> str:
        return name.strip('"').casefold()

    for kind, known in model.constants.items():
        added = world.constants[kind][len(known) :]
        if not 0 < len(known) * len(added) <= _MOST_SPELLINGS:
            continue
        by_spelling = {plain(name): name for name in known}
        for name in added:
            # Numbered names are meant to be alike.
            likeness = 1 if any(map(str.isdigit, name)) else _TYPO_LIKENESS
            if near := get_close_matches(plain(name)[:100], by_spelling, 1, likeness):
                meant = by_spelling[near[0]]
                warn(f"the evidence adds {name} to the type {kind}, beside the model's {meant}")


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

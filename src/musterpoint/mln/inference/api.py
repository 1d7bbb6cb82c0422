"""The two questions that a model answers: how probable, and what is most probable."""

from collections.abc import Collection

import numpy as np

from musterpoint.common.errors import InputError
from musterpoint.common.progress import Progress, silent
from musterpoint.mln.inference import solve
from musterpoint.mln.inference.problem import Queries, pose
from musterpoint.mln.inference.results import BestState, Marginals
from musterpoint.mln.settings import Settings
from musterpoint.mln.syntax.evidence import Evidence
from musterpoint.mln.syntax.model import Model

_DEFAULTS = Settings()


def infer(
    model: Model,
    evidence: Evidence,
    queries: Queries,
    settings: Settings = _DEFAULTS,
    *,
    open_world: Collection[str] = (),
    closed_world: Collection[str] = (),
    query_evidence: bool = False,
    progress: Progress = silent,
) -> Marginals:
    """The probability of each queried atom, as `musterpoint infer` gives it.

    `queries` are written as for `-q`. The keywords stand for `-ow`, `-cw` and `-queryEvidence`.
    """
    worlds = open_world, closed_world, query_evidence
    problem = pose(model, evidence, queries, *worlds, settings.memory, progress)
    watched, slots = problem.watched, problem.slots
    with problem.explaining_conflicts():
        found = solve.marginals(
            problem.network, watched[watched >= 0], slots[slots >= 0], settings, progress
        )
    unsettled = np.append(watched, slots) >= 0
    values, errors = problem.settled.astype(float), np.zeros(len(unsettled))
    methods, disagree = np.full(len(unsettled), "exact", object), np.zeros(len(unsettled), bool)
    values[unsettled], errors[unsettled], methods[unsettled], disagree[unsettled] = found[:4]
    return Marginals(problem.names, tuple(found.runs), values, errors, methods, disagree)


def most_probable(
    model: Model,
    evidence: Evidence,
    queries: Queries,
    settings: Settings = _DEFAULTS,
    *,
    open_world: Collection[str] = (),
    closed_world: Collection[str] = (),
    query_evidence: bool = False,
    progress: Progress = silent,
) -> BestState:
    """The queried atoms in the most probable state of all unknown ones. Arguments as `infer`."""
    if settings.method not in (None, "exact"):
        raise InputError(f"{settings.method} gives probabilities, not a most probable state")
    worlds = open_world, closed_world, query_evidence
    problem = pose(model, evidence, queries, *worlds, settings.memory, progress)
    network = problem.network
    with problem.explaining_conflicts():
        state, optimal, runs = solve.best_state(network, settings, progress)
    taken = np.zeros(network.offsets[-1] + 1, bool)
    taken[network.offsets[:-1] + state] = True
    violated = np.append(network.violated(state), False)
    values = problem.settled | np.append(violated[problem.watched], taken[problem.slots])
    return BestState(problem.names, tuple(runs), values, network.cost(state), optimal)

"""The two questions that a model answers: how probable, and what is most probable."""

from collections.abc import Collection

from musterpoint.common.errors import InputError
from musterpoint.common.progress import Progress, silent
from musterpoint.mln.inference.problem import Queries, pose
from musterpoint.mln.inference.results import BestState, Marginals
from musterpoint.mln.inference.solve import MarginalSolver, StateSolver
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
    with problem.explaining_conflicts():
        return MarginalSolver(problem, settings, progress).solve()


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
    with problem.explaining_conflicts():
        return StateSolver(problem, settings, progress).solve()

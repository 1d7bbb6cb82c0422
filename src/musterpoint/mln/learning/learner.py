"""Learns a model's weights from databases."""

import math
import time
from collections.abc import Collection, Sequence

import numpy as np

from musterpoint.common.errors import InputError, LimitError, listing, warn
from musterpoint.common.progress import Progress, silent
from musterpoint.mln.arrays import Bools
from musterpoint.mln.exact.plan import ALL_MEMORY, Budget
from musterpoint.mln.learning.data.batches import Batch, batches_of
from musterpoint.mln.learning.data.databases import Database, members_of, unknown_predicates
from musterpoint.mln.learning.data.hard_rules import check_hard_rules
from musterpoint.mln.learning.discriminative.exact import ExactLikelihood
from musterpoint.mln.learning.discriminative.networks import conditional
from musterpoint.mln.learning.generative.pseudo import pseudo_likelihood
from musterpoint.mln.learning.learnt import Learnt, Method
from musterpoint.mln.learning.newton import Prior
from musterpoint.mln.learning.optimiser import Optimum, Search, Stops, rough_optimum
from musterpoint.mln.learning.parameters import Parameters
from musterpoint.mln.learning.settings import Learning
from musterpoint.mln.syntax.evidence import Evidence
from musterpoint.mln.syntax.model import Model

# Learning solves its network some hundred times, so it affords less than inference does.
_BUDGET = Budget(1 << 22, 1 << 23)
_JITTER, _START_DEVIATION = 0.05, 2.0
_RUNAWAY = 15


def learn_weights(
    model: Model,
    databases: Evidence | Sequence[Evidence | Database],
    predict: Collection[str] = (),
    how: Learning | None = None,
    progress: Progress = silent,
) -> Learnt:
    """Learn the weights that best predict the `predict` predicates in one or more databases.

    Generative learning predicts all predicates if none is named.
    """
    how = how or Learning()
    iterations, deviation = (10_000, 100.0) if how.generative else (100, 2.0)
    stops = Stops(
        how.max_iterations or iterations, time.monotonic() + (how.max_seconds or math.inf)
    )
    given = [databases] if isinstance(databases, Evidence) else databases
    data = [Database(one, {}) if isinstance(one, Evidence) else one for one in given]
    names = _predicted(model, [predict] if isinstance(predict, str) else predict, how)
    unknown = unknown_predicates(model, data, names, how)
    members = members_of(model, data)

    progress("Converting formulas", None)
    constants = {
        kind: tuple(dict.fromkeys(name for own in members for name in own.domains[kind].names))
        for kind in members[0].domains
    }
    parameters = Parameters(model, constants, how.add_unit_clauses, how.prior_mean)
    batches = batches_of(members, parameters, unknown)
    check_hard_rules(batches, how.memory)

    deviation = how.prior_deviation or deviation
    prior = Prior(parameters.means, np.where(parameters.fixed, 0.0, deviation))
    fit = _generative if how.generative else _discriminative
    method, optimum = fit(batches, names, prior, how, stops, progress)
    runaways = np.flatnonzero(abs(optimum.weights - prior.mean) > _RUNAWAY)
    if deviation == math.inf and len(runaways):
        warn(
            f"without a prior, the weight of {listing((parameters.texts[n] for n in runaways), 3)} "
            "probably has no finite optimum; it stopped where growing further made no difference"
        )
    return Learnt(tuple(parameters.texts), method, *optimum, model, parameters.entries)


def _predicted(model: Model, predict: Collection[str], how: Learning) -> list[str]:
    for name in (*predict, *how.closed):
        if model.predicate(name).is_function:
            raise InputError(f"{name} stands for a function, whose values are always evidence")
    if both := [name for name in predict if name in how.closed]:
        raise InputError(f"{listing(both)} cannot be both predicted (-ne) and closed (-cw)")
    if not predict and not how.generative:
        raise InputError("discriminative learning needs the predicates to predict (-ne)")
    everything = (name for name, predicate in model.predicates.items() if not predicate.is_function)
    return list(dict.fromkeys(predict or everything))


def _check_used(used: Bools, names: list[str]) -> None:
    if not used.any():
        warn(f"no weight bears on any known atom of {listing(names)}; all stay at their prior mean")


def _generative(
    batches: list[Batch],
    names: list[str],
    prior: Prior,
    how: Learning,
    stops: Stops,
    progress: Progress,
) -> tuple[Method, Optimum]:
    choices = pseudo_likelihood(batches, names, how.average_predicates, how.memory, progress)
    _check_used(choices.used, names)
    search = Search(choices, prior, prior.mean, stops, progress)
    return "pseudo-likelihood", search.run(with_errors=False)


def _discriminative(
    batches: list[Batch],
    names: list[str],
    prior: Prior,
    how: Learning,
    stops: Stops,
    progress: Progress,
) -> tuple[Method, Optimum]:
    problem = conditional(batches, names, how.unlisted == "evidence", how.memory, progress)
    progress("Planning", None)
    exact = ExactLikelihood(problem, {None: _BUDGET, "exact": ALL_MEMORY}.get(how.method))
    _check_used(exact.used, names)
    start = prior.mean
    if len(problem.clamped.labels):
        # Hidden values that the rules treat alike would stay alike for ever, on a saddle.
        jitter = np.random.default_rng(how.seed % 2**64).normal(0, _JITTER, len(start))
        start = start + jitter * np.minimum(prior.deviation, 1)
    if not exact.rests:
        search = Search(exact, prior, start, stops, progress)
        return "exact", search.run(with_errors=True, likeness=problem.free.pseudo_likelihood)
    if not (exact.used & (prior.deviation > 0)).any():
        return "exact", Optimum(prior.mean, prior.deviation, None, 0, None)
    if how.method == "exact":
        atoms = len(exact.rests[0].labels)
        raise LimitError(f"{atoms:,} atoms are too densely connected for exact learning")
    from musterpoint.mln.learning.discriminative.sampled import fit_by_sampling

    if not len(problem.clamped.labels):
        # The pseudo-likelihood's optimum is cheap, and a tight prior keeps it finite.
        tight = Prior(prior.mean, np.minimum(prior.deviation, _START_DEVIATION))
        start = rough_optimum(problem.free.pseudo_likelihood(), tight, start, stops)
    return "sampled", fit_by_sampling(exact, prior, start, how, stops, progress)

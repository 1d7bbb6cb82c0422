"""Learns a model's weights from databases."""

import math
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError, listing, warn
from musterpoint.common.progress import Progress, silent
from musterpoint.mln.arrays import FALSE
from musterpoint.mln.exact.plan import ALL_MEMORY, Budget
from musterpoint.mln.grounding.world import World
from musterpoint.mln.learning.databases import Database, check_hard_rules, worlds_of
from musterpoint.mln.learning.discriminative.exact import ExactLikelihood
from musterpoint.mln.learning.discriminative.networks import conditional
from musterpoint.mln.learning.generative.pseudo import pseudo_likelihood
from musterpoint.mln.learning.learnt import Learnt
from musterpoint.mln.learning.newton import Prior
from musterpoint.mln.learning.optimiser import Optimum, Search, Stops
from musterpoint.mln.learning.parameters import Linked, Parameters
from musterpoint.mln.settings import Settings
from musterpoint.mln.syntax.evidence import Evidence
from musterpoint.mln.syntax.model import Model

# Learning solves its network some hundred times, so it affords less than inference does.
_BUDGET = Budget(1 << 22, 1 << 23)
_JITTER = 0.05
_RUNAWAY = 15


@dataclass(frozen=True)
class Learning:
    """How to learn. The defaults are Alchemy's; docs/learnwts.md gives each field's flag."""

    generative: bool = False
    add_unit_clauses: bool = True
    prior_mean: float = 0.0
    prior_deviation: float | None = None
    iterations: int | None = None
    seconds: float = math.inf
    memory: float = limits.GROUNDING_BYTES
    # Generative only.
    average_predicates: bool = True
    # Discriminative only.
    unlisted: Literal["false", "missing", "evidence"] = "false"
    closed: Collection[str] = ()
    method: Literal["exact", "mcsat", "gibbs"] | None = None
    sampler: Literal["mcsat", "gibbs"] = "gibbs"
    chains: int = Settings.chains
    steps: int = 1
    precision: float = 0.25
    seed: int = Settings.seed

    def __post_init__(self) -> None:
        if not abs(self.prior_mean) <= limits.WEIGHT:
            raise InputError(f"the prior's mean must be a number within {limits.WEIGHT:g} of zero")
        if self.prior_deviation is not None and not self.prior_deviation >= 1 / limits.WEIGHT:
            raise InputError("the prior's standard deviation must be above zero")
        for name in ("iterations", "seconds", "memory", "steps", "precision"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InputError(f"{name} must be above zero, not {value}")
        if not 2 <= self.chains <= limits.CHAINS:
            raise InputError(f"learning takes from 2 to {limits.CHAINS} chains")
        if self.steps > limits.LEARNING_STEPS:
            raise LimitError(f"a chain takes at most {limits.LEARNING_STEPS:,} steps an iteration")
        for name, known in _CHOICES.items():
            if getattr(self, name) not in known:
                raise InputError(f"{name} must be one of {listing(known)}")


_CHOICES = {
    "unlisted": ("false", "missing", "evidence"),
    "method": (None, "exact", "mcsat", "gibbs"),
    "sampler": ("mcsat", "gibbs"),
}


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
    most = how.iterations or (10_000 if how.generative else 100)
    stops = Stops(most, time.monotonic() + how.seconds)
    given = [databases] if isinstance(databases, Evidence) else databases
    data = [Database(one, {}) if isinstance(one, Evidence) else one for one in given]
    names = _predicted(model, [predict] if isinstance(predict, str) else predict, how)
    worlds = _worlds(model, data, names, how)
    progress("Converting formulas", None)
    constants = {
        kind: tuple(dict.fromkeys(name for world in worlds for name in world.constants[kind]))
        for kind in worlds[0].constants
    }
    parameters = Parameters(model, constants, how.add_unit_clauses, how.prior_mean)
    linked = [(world, parameters.linked(world.constants)) for world in worlds]
    for world, (features, _) in linked:
        check_hard_rules(world, features, how.memory)
    deviation = how.prior_deviation or (100.0 if how.generative else 2.0)
    prior = Prior(parameters.means, np.where(parameters.fixed, 0.0, deviation))

    method: Literal["exact", "sampled", "pseudo-likelihood"] = "pseudo-likelihood"
    if how.generative:
        choices = pseudo_likelihood(linked, names, how.average_predicates, how.memory, progress)
        _check_used(bool(choices.used.any()), names)
        optimum = Search(choices, prior, prior.mean, stops, progress).run(with_errors=False)
    else:
        method, optimum = _discriminative(linked, names, prior, how, stops, progress)
    weights, errors, objective, iterations, unfinished = optimum
    texts, entries = tuple(parameters.texts), parameters.entries
    if deviation == math.inf and (far := np.flatnonzero(abs(weights - prior.mean) > _RUNAWAY)).size:
        warn(
            f"without a prior, the weight of {listing((texts[n] for n in far), 3)} probably has no "
            "finite optimum; it stopped where growing further made no difference"
        )
    return Learnt(texts, weights, errors, objective, method, iterations, unfinished, model, entries)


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


def _worlds(model: Model, data: list[Database], names: list[str], how: Learning) -> list[World]:
    listed = {name for database in data for name in database.evidence.facts}
    if not listed:
        raise InputError("there is nothing to learn from: the training data list no atoms")
    unknown: set[str] = set()
    if not how.generative:
        # As in inference, a predicate that the data never mention is summed out.
        unknown = set(model.predicates) - listed - set(how.closed) - set(names)
        if how.unlisted == "missing":
            unknown |= set(names)
            if one_sided := [name for name in names if _never_false(model, data, name)]:
                warn(
                    f"unlisted atoms are missing, but no atom of {listing(one_sided)} is listed as "
                    "false, so nothing counts against it; list false atoms with !"
                )
        elif absent := [name for name in names if name not in listed]:
            warn(f"the training data never mention {listing(absent)}, so all its atoms are false")
    return worlds_of(model, data, unknown)


def _never_false(model: Model, data: list[Database], name: str) -> bool:
    facts = [database.evidence.facts[name] for database in data if name in database.evidence.facts]
    listed = bool(facts) and not any(model.predicates[name].exclusive)
    return listed and not any((own.states == FALSE).any() for own in facts)


def _check_used(used: bool, names: list[str]) -> None:
    if not used:
        warn(f"no weight bears on any known atom of {listing(names)}; all stay at their prior mean")


def _discriminative(
    linked: list[tuple[World, Linked]],
    names: list[str],
    prior: Prior,
    how: Learning,
    stops: Stops,
    progress: Progress,
) -> tuple[Literal["exact", "sampled"], Optimum]:
    problem = conditional(linked, names, how.unlisted == "evidence", how.memory, progress)
    progress("Planning", None)
    budget = {None: _BUDGET, "exact": ALL_MEMORY}.get(how.method)
    exact = ExactLikelihood(problem, budget)
    _check_used(bool(exact.used.any()), names)
    start, seed = prior.mean, how.seed % 2**64
    if len(problem.clamped.labels):
        # Hidden values that the rules treat alike would stay alike for ever, on a saddle.
        jitter = np.random.default_rng(seed).normal(0, _JITTER, len(start))
        start = start + jitter * np.minimum(prior.deviation, 1)
    if not exact.rests:
        return "exact", Search(exact, prior, start, stops, progress).run(True, problem.free.at_labels)
    if not (exact.used & (prior.deviation > 0)).any():
        return "exact", Optimum(prior.mean, prior.deviation, None, 0, None)
    if how.method == "exact":
        atoms = len(exact.rests[0][1].labels)
        raise LimitError(f"{atoms:,} atoms are too densely connected for exact learning")
    from musterpoint.mln.learning.discriminative.sampled import Sampling, fit_by_sampling

    sampling = Sampling(how.method or how.sampler, how.chains, how.steps, how.precision, seed)
    return "sampled", fit_by_sampling(exact, prior, start, sampling, stops, progress)

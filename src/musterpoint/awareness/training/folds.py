"""Holding out whole participants, and predicting them from the rest."""

import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from musterpoint.awareness.training.problem import Problem
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError
from musterpoint.common.progress import Progress
from musterpoint.common.workers import core_count, executor, run_all
from musterpoint.mln import Fit

HELD_SHARE = 0.2  # the article's split
_WORTH_WORKERS = 3.0  # seconds; starting them takes about one
_PASSES_A_FIT = 6


@dataclass(frozen=True)
class Validation:
    """How people are held out: in repeated k-fold, in the article's 80/20 split, or not at all.

    `repeats` defaults to 5 for k-fold and 1 for the split.
    """

    method: Literal["kfold", "split", "none"] = "kfold"
    folds: int = 5
    repeats: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.method not in ("kfold", "split", "none"):
            raise InputError(f"the validation must be kfold, split or none, not {self.method!r}")
        if self.folds < 2 or self.rounds < 1 or self.seed < 0:
            raise InputError("validation needs at least 2 folds, 1 repeat and a seed of 0 or more")

    @property
    def rounds(self) -> int:
        return (5 if self.method == "kfold" else 1) if self.repeats is None else self.repeats

    def trials(self, people: int, tried: Sequence[int]) -> list["Trial"]:
        """Weights are left out in one round of folds: more would add much time and no people."""
        held_out = enumerate(self.held_out(people))
        return [Trial(rows, tried if index < self.folds else ()) for index, rows in held_out]

    def held_out(self, people: int) -> list[NDArray[np.int64]]:
        """The rows that each fold holds out."""
        if self.method == "none" or people < 2:
            return []
        each = 1 if self.method == "split" else min(self.folds, people)
        # Leaving one out at a time gives the same folds in every round.
        rounds = 1 if each == people else self.rounds
        if each * rounds > limits.VALIDATION_FOLDS:
            raise LimitError(f"more than the limit of {limits.VALIDATION_FOLDS:,} folds in all")
        rng = np.random.default_rng(self.seed)
        orders = (rng.permutation(people) for _ in range(rounds))
        if self.method == "split":
            return [np.sort(order[: max(1, round(people * HELD_SHARE))]) for order in orders]
        return [np.sort(part) for order in orders for part in np.array_split(order, each)]


class Trial(NamedTuple):
    """People to hold out, and the weights to refit without, one at a time."""

    rows: NDArray[np.int64]
    tried: Sequence[int]


class Fold(NamedTuple):
    rows: NDArray[np.int64]
    estimates: NDArray[np.float64]  # [held-out person, query]
    extra_loss: NDArray[np.float64]  # [weight tried, held-out person]
    converged: bool


def expected_seconds(problem: Problem, trials: Sequence[Trial]) -> float:
    """The rough processor time of fitting everybody and then these trials."""
    likelihood, began = problem.quick(problem.model.weights), time.thread_time()
    likelihood.log_likelihoods(problem.model.weights)
    fits = 1 + sum(1 + len(trial.tried) for trial in trials)
    return (time.thread_time() - began) * _PASSES_A_FIT * fits


def run_folds(
    problem: Problem,
    whole: Fit,
    trials: Sequence[Trial],
    seconds: float,
    scheduler: str | None,
    progress: Progress,
) -> list[Fold]:
    """Fit each trial. Where they run changes no result; their `seconds` only help to choose."""
    here = not trials or (scheduler is None and (seconds < _WORTH_WORKERS or core_count() == 1))
    folds = []
    with nullcontext() if here else executor(scheduler) as pool:
        run = partial(_run if here else _run_in_worker, problem, whole)
        for fold in run_all(pool, run, trials):
            folds.append(fold)
            progress("Validating", len(folds) / len(trials))
    return folds


def _run_in_worker(problem: Problem, whole: Fit, trial: Trial) -> Fold:
    return _run(_prepared(problem), whole, trial)


@lru_cache(maxsize=1)
def _prepared(problem: Problem) -> Problem:
    """The first copy that this worker got, whose likelihood is ready."""
    return problem


def _run(problem: Problem, whole: Fit, trial: Trial) -> Fold:
    # Sums must not depend on how many threads a machine's BLAS splits them among.
    with threadpool_limits(1):
        return _fold(problem, whole, *trial)


def _fold(problem: Problem, whole: Fit, rows: NDArray[np.int64], tried: Sequence[int]) -> Fold:
    counts = np.ones(len(problem.labels))
    counts[rows] = 0
    rates = problem.rates(without=rows)
    # The fit to everybody only guides the search, and the choice among many blanks' values.
    likelihood = problem.quick(whole.weights).at_rates(rates)
    fit = likelihood.refit(problem.prior(), whole, counts)
    refits = [likelihood.refit(problem.prior(one), fit, counts, one) for one in tried]
    # The joint likelihood of a person's outcomes also credits rules that tie beliefs together.
    full, *reduced = (likelihood.log_likelihoods(f.weights)[rows] for f in (fit, *refits))
    extra = full - np.reshape(reduced, (len(tried), len(rows)))
    converged = all(one.converged for one in (fit, *refits))
    estimates = problem.model.compiled.bind(fit.weights, rates).marginals(problem.values[rows])
    return Fold(rows, estimates.value, extra, converged)

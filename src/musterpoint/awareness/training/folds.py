"""Holding out whole participants, and predicting them from the rest."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from musterpoint.awareness.scores import log_losses
from musterpoint.awareness.training.problem import Problem
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError
from musterpoint.common.workers import core_count, executor
from musterpoint.mln import TRUE, UNOBSERVED

HELD_SHARE = 0.2  # the article's split
_WORTH_WORKERS = 3.0  # seconds; starting them takes about one
_REMOTE_TASKS = 32

Progress = Callable[[int, int], None]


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


class Fold(NamedTuple):
    rows: NDArray[np.int64]
    estimates: NDArray[np.float64]  # [held-out person, query]
    extra_loss: NDArray[np.float64]  # [weight tried, held-out person]: when refitted without it
    converged: bool


def run_folds(
    problem: Problem,
    held_out: Sequence[NDArray[np.int64]],
    tried: Sequence[int],
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> list[Fold]:
    """Fit each fold, and again without each `tried` weight. Where they run changes no result."""
    folds: list[Fold] = []

    def keep(some: list[Fold]) -> None:
        folds.extend(some)
        if progress:
            progress(len(folds), len(held_out))

    # A small job is done here before workers could start.
    while scheduler is None and len(folds) < len(held_out):
        began = time.perf_counter()
        keep(_run(problem, [held_out[len(folds)]], tried))
        remaining = (time.perf_counter() - began) * (len(held_out) - len(folds))
        if remaining > _WORTH_WORKERS and core_count() > 1:
            break
    if rest := held_out[len(folds) :]:
        tasks = _REMOTE_TASKS if scheduler else 3 * core_count()
        size = -(-len(rest) // tasks)
        batches = [rest[start : start + size] for start in range(0, len(rest), size)]
        with executor(scheduler) as pool:
            count = len(batches)
            for some in pool.map(_run, repeat(problem, count), batches, repeat(tried, count)):
                keep(some)
    return folds


def _run(
    problem: Problem, held_out: Sequence[NDArray[np.int64]], tried: Sequence[int]
) -> list[Fold]:
    # Sums must not depend on how many threads a machine's BLAS splits them among.
    with threadpool_limits(1):
        return [_fold(problem, rows, tried) for rows in held_out]


def _fold(problem: Problem, rows: NDArray[np.int64], tried: Sequence[int]) -> Fold:
    counts = np.ones(len(problem.labels))
    counts[rows] = 0
    labels = problem.labels[rows]

    def loss(estimates: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.sum(log_losses(estimates, labels == TRUE), axis=1, where=labels != UNOBSERVED)

    fit = problem.fit(counts)
    estimates = problem.predict(fit.weights, rows)
    refits = [problem.fit(counts, weight, fit.weights) for weight in tried]
    losses = np.array([loss(problem.predict(refit.weights, rows)) for refit in refits])
    extra = losses.reshape(len(tried), len(rows)) - loss(estimates)
    return Fold(rows, estimates, extra, all(one.converged for one in (fit, *refits)))

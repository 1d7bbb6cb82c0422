"""Held-out performance of the learned profile, the starting profile and base rates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from musterpoint.awareness.scores import SUREST, log_losses, squared_errors
from musterpoint.awareness.training.folds import Fold
from musterpoint.awareness.training.intervals import (
    Interval,
    auc_interval,
    difference_interval,
    loss_interval,
    share_interval,
    wary_interval,
)
from musterpoint.awareness.training.problem import Problem
from musterpoint.mln import TRUE, UNOBSERVED, Atom

_BINS = 5
_CONFIDENT_MISS = 0.05  # the probability that was given to what then happened


class Bin(NamedTuple):
    """Outcomes with similar estimates: a point of a calibration plot."""

    estimate: float
    observed: Interval
    outcomes: int


class Performance(NamedTuple):
    log_loss: Interval
    brier: Interval
    auc: Interval | None  # None without both outcomes, and over all queries
    calibration: Interval  # mean estimate less the observed share; 0 is best
    bins: tuple[Bin, ...]


class QueryResult(NamedTuple):
    """Each `gain` is the held-out log loss that learning saves over that rival."""

    query: Atom | None  # None for all queries together
    outcomes: int
    positives: int
    learned: Performance
    start: Performance
    base_rate: Performance
    gain_on_start: Interval
    gain_on_base_rate: Interval


class HeldOut:
    """The folds' predictions, with a row for each time that a person was held out."""

    def __init__(self, problem: Problem, folds: Sequence[Fold]) -> None:
        self.problem, self.folds = problem, folds
        self.rows = np.concatenate([fold.rows for fold in folds])
        self.fold_of = np.repeat(np.arange(len(folds)), [len(fold.rows) for fold in folds])
        self.times = np.bincount(self.rows, minlength=len(problem.labels))
        self.known = (problem.labels != UNOBSERVED) & (self.times > 0)[:, None]
        self.happened = problem.labels == TRUE

    def results(self) -> tuple[QueryResult, ...]:
        """A result for all queries together, and then for each that has held-out outcomes."""
        problem, labelled = self.problem, self.problem.labels != UNOBSERVED
        # The base rate of the people trained on, kept off 0 and 1 by Jeffreys' prior.
        hits, seen = self.happened.sum(0), labelled.sum(0)
        rates = [
            (hits - self.happened[f.rows].sum(0) + 0.5) / (seen - labelled[f.rows].sum(0) + 1)
            for f in self.folds
        ]
        rivals = (
            np.concatenate([fold.estimates for fold in self.folds]),
            problem.model.beliefs(problem.values)[self.rows],
            np.array(rates)[self.fold_of],
        )
        columns = np.flatnonzero(self.known.any(0)).tolist()
        queries = problem.model.queries
        each = (self._result(queries[column], [column], rivals) for column in columns)
        return (self._result(None, columns, rivals), *each)

    def extra_losses(self) -> list[Interval]:
        """For each weight tried, the rise in log loss per outcome when it is left out."""
        if not (folds := [fold for fold in self.folds if len(fold.extra_loss)]):
            return []
        tried = HeldOut(self.problem, folds)
        extra = np.concatenate([fold.extra_loss for fold in folds], axis=1)
        counts = tried.known.sum(1).astype(float)
        return [difference_interval(tried._by_person(losses), counts) for losses in extra]

    def _by_person(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Average over repeats, which are no new evidence."""
        totals = np.bincount(self.rows, values, len(self.times))
        return np.asarray(totals / np.maximum(self.times, 1), np.float64)

    def _result(
        self, query: Atom | None, columns: list[int], rivals: Sequence[NDArray[np.float64]]
    ) -> QueryResult:
        known, happened = self.known[:, columns], self.happened[:, columns]
        counts = known.sum(1).astype(float)
        asked, truths = known[self.rows], happened[self.rows]
        outcomes, positives = int(known.sum()), int((known & happened).sum())

        def total(values: NDArray[np.float64]) -> NDArray[np.float64]:
            return self._by_person(np.sum(values, axis=1, where=asked))

        performances, losses = [], []
        for rival in rivals:
            estimates = rival[:, columns]
            losses.append(total(log_losses(estimates, truths)))
            errors = total(squared_errors(estimates, truths))
            means = np.column_stack([self._by_person(column) for column in estimates.T])
            area = None
            if query is not None and 0 < positives < outcomes:
                kept = asked[:, 0]
                value = auc(estimates[kept, 0], truths[kept, 0], self.fold_of[kept])
                area = (
                    None if value is None else auc_interval(value, positives, outcomes - positives)
                )
            performances.append(
                Performance(
                    loss_interval(losses[-1], counts, -np.log(_CONFIDENT_MISS), -np.log(SUREST)),
                    loss_interval(errors, counts, (1 - _CONFIDENT_MISS) ** 2, 1),
                    area,
                    _calibration(total(estimates - truths), counts),
                    _bins(means[known], happened[known]),
                )
            )
        learned, start, base_rate = performances
        on_start, on_base = (difference_interval(loss - losses[0], counts) for loss in losses[1:])
        return QueryResult(query, outcomes, positives, learned, start, base_rate, on_start, on_base)


def auc(
    estimates: NDArray[np.float64], happened: NDArray[np.bool_], folds: NDArray[np.int64]
) -> float | None:
    """The share of yes-and-no pairs that are ranked rightly, with ties as half.

    Pairs are taken within a fold. Across folds the ranking is biased, since holding out a yes
    lowers the estimates of its own fold.
    """
    # Rounding keeps people with the same cues tied. Folds are set apart by adding their number.
    keys = np.rint(estimates * 1e9).astype(np.int64) + (folds << 32)
    noes, yeses = np.sort(keys[~happened]), keys[happened]
    first = np.searchsorted(noes, folds[happened] << 32)
    pairs = (np.searchsorted(noes, (folds[happened] + 1) << 32) - first).sum()
    below = (np.searchsorted(noes, yeses, "left") + np.searchsorted(noes, yeses, "right")) / 2
    return float((below - first).sum() / pairs) if pairs else None


def _calibration(totals: NDArray[np.float64], counts: NDArray[np.float64]) -> Interval:
    gap, low, high = wary_interval(totals, counts, (-1 + _CONFIDENT_MISS, 1 - _CONFIDENT_MISS))
    return Interval(gap, max(low, -1), min(high, 1))


def _bins(estimates: NDArray[np.float64], happened: NDArray[np.bool_]) -> tuple[Bin, ...]:
    places = np.minimum((estimates * _BINS).astype(int), _BINS - 1)
    counts, sums, hits = (np.bincount(places, w, _BINS) for w in (None, estimates, happened))
    return tuple(
        Bin(float(total / count), share_interval(float(hit), int(count)), int(count))
        for count, total, hit in zip(counts, sums, hits, strict=True)
        if count
    )

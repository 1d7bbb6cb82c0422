"""Averages over the values that each case's unobserved inputs may have."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from musterpoint.mln.arrays import Array, Bools, Floats
from musterpoint.mln.batch.completions import (
    REPLICATES,
    completions,
)
from musterpoint.mln.batch.pieces import Piece

# For rows of signals: whether the hard clauses can hold, and the values to average.
Measure = Callable[[Bools], tuple[Bools, Array]]


class Estimate(NamedTuple):
    """`error` is a standard error, and zero where the value is exact."""

    value: Floats
    error: Floats


class NoWay(Exception):
    """Its argument is a case whose signals leave the hard clauses no way to hold."""


def average(piece: Piece, chances: Floats, measure: Measure, width: int) -> Estimate:
    """Each case's `width` means. Raises `NoWay` if no completion lets the hard clauses hold."""
    mean, error = np.zeros((2, len(chances), width))
    for signals, parts in completions(piece, chances):
        possible, values = measure(signals)
        values = np.ascontiguousarray(values)
        for part in parts:
            chance = part.chance
            if not possible.all():
                chance = chance * possible[part.rows]
                totals = chance.sum(axis=1)
                if not totals.all():
                    raise NoWay(int(part.cases[totals.argmin()]))
                chance /= totals[:, None]
            folds = (len(chance), REPLICATES if part.sampled else 1, -1)
            sums = chance.reshape(folds)[:, :, None] @ values.take(part.rows.reshape(folds), axis=0)
            mean[part.cases] = sums.sum(axis=(1, 2))
            if part.sampled:
                error[part.cases] = sums[:, :, 0].std(axis=1, ddof=1) * REPLICATES**0.5
    return Estimate(mean, error)

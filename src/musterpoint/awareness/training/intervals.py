"""95% intervals that stay honest with a handful of people."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Z = 1.959964


class Interval(NamedTuple):
    """An estimate and its 95% interval, whose ends are infinite where nothing bounds them."""

    value: float
    low: float
    high: float


def mean_interval(totals: NDArray[np.float64], counts: NDArray[np.float64]) -> Interval:
    """Student's interval for a mean over outcomes, from each person's total and count.

    One person's outcomes go together, so people, not outcomes, are the independent units.
    """
    from scipy.special import stdtrit

    people, mean = np.count_nonzero(counts), float(totals.sum() / counts.sum())
    if people < 2:
        return Interval(mean, -math.inf, math.inf)
    spread = np.square(totals - mean * counts).sum() * people / (people - 1)
    reach = float(stdtrit(people - 1, 0.975) * math.sqrt(spread) / counts.sum())
    return Interval(mean, mean - reach, mean + reach)


def wary_interval(
    totals: NDArray[np.float64], counts: NDArray[np.float64], surprises: Iterable[float]
) -> Interval:
    """A mean's interval, widened to allow for one more outcome of each surprising size.

    A small sample often holds none of the rare cases that would move its mean most.
    """
    plain = mean_interval(totals, counts)
    others = [mean_interval(np.append(totals, size), np.append(counts, 1)) for size in surprises]
    _, lows, highs = zip(plain, *others, strict=True)
    return Interval(plain.value, min(lows), max(highs))


def loss_interval(
    totals: NDArray[np.float64], counts: NDArray[np.float64], miss: float, most: float
) -> Interval:
    """A mean loss, from 0 to `most`, allowing for one more outcome that costs `miss`."""
    value, low, high = wary_interval(totals, counts, [miss])
    return Interval(value, max(low, 0), min(high, most))


def difference_interval(totals: NDArray[np.float64], counts: NDArray[np.float64]) -> Interval:
    """A mean difference, allowing for its most extreme person again, on either side."""
    extreme = float(np.abs(totals).max())
    return wary_interval(totals, counts, (-extreme, extreme))


def share_interval(hits: float, count: float) -> Interval:
    """Wilson's interval for a proportion."""
    if not count:
        return Interval(math.nan, 0, 1)
    centre = (hits + Z * Z / 2) / (count + Z * Z)
    reach = Z * math.sqrt(hits * (count - hits) / count + Z * Z / 4) / (count + Z * Z)
    return Interval(hits / count, max(centre - reach, 0), min(centre + reach, 1))


def auc_interval(auc: float, positives: int, negatives: int) -> Interval:
    """The true AUCs under which this one is unsurprising; it keeps its width at an AUC of 1.

    The variance is Hanley and McNeil's, with both classes given their mean size.
    """
    true = np.linspace(0, 1, 10_001)
    others = (positives + negatives) / 2 - 1
    shape = 1 + others * ((1 - true) / (2 - true) + true / (1 + true))
    variance = true * (1 - true) * shape / (positives * negatives)
    plausible = np.append(true[np.square(auc - true) <= Z * Z * variance], auc)
    return Interval(auc, float(plausible.min()), float(plausible.max()))

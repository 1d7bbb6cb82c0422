"""95% intervals that stay honest with a handful of people."""

import math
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


def loss_interval(
    totals: NDArray[np.float64], counts: NDArray[np.float64], miss: float, most: float
) -> Interval:
    """The interval of a mean loss, whose upper end allows for one more outcome that costs `miss`.

    Most of a loss comes from rare confident misses, and a small sample often holds none.
    """
    plain = mean_interval(totals, counts)
    wary = mean_interval(np.append(totals, miss), np.append(counts, 1))
    return Interval(plain.value, max(plain.low, 0), min(max(plain.high, wary.high), most))


def difference_interval(totals: NDArray[np.float64], counts: NDArray[np.float64]) -> Interval:
    """The interval of a mean difference, allowing for one more extreme person on either side.

    Without that, three people who happen to agree would settle a question.
    """
    plain, extreme = mean_interval(totals, counts), np.abs(totals).max()
    more = np.append(counts, counts.max())
    lower, upper = (mean_interval(np.append(totals, end), more) for end in (-extreme, extreme))
    return Interval(plain.value, min(plain.low, lower.low), max(plain.high, upper.high))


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

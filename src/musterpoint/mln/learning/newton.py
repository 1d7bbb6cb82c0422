"""Maximises a log likelihood under a Gaussian prior, by Newton's method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from musterpoint.mln.arrays import Floats

TOLERANCE = 1e-10
_LONGEST_STEP = 10.0
_MOST_HALVINGS = 40


class Prior(NamedTuple):
    """A deviation of zero holds a weight at its mean; an infinite one leaves it free."""

    mean: Floats
    deviation: Floats


class Slope(NamedTuple):
    """A log likelihood, its gradient, and a call that gives minus its second derivatives."""

    value: float
    gradient: Floats
    curvature: Callable[[], Floats]


@dataclass(frozen=True)
class Fit:
    """`objective` is the log likelihood less the prior's penalty. `covariance` is Laplace's."""

    weights: Floats
    covariance: Floats
    objective: float
    converged: bool
    iterations: int

    @property
    def errors(self) -> Floats:
        return np.sqrt(np.diag(self.covariance))


def maximise(
    slope_at: Callable[[Floats], Slope],
    prior: Prior,
    start: Floats | None = None,
    most_iterations: int = 100,
    guess: Floats | None = None,
    tolerance: float = TOLERANCE,
) -> Fit:
    """Given a `guess` at the likelihood's curvature, BFGS refines it and none is computed.

    The weights are the same to the tolerance, but the covariance is then only rough.
    """
    mean, deviation = np.broadcast_arrays(*(np.asarray(part, float) for part in prior))
    free = np.flatnonzero(deviation > 0)
    precision = deviation[free] ** -2.0

    def measured(weights: Floats) -> tuple[float, Slope]:
        slope = slope_at(weights)
        return slope.value - 0.5 * float(precision @ (weights - mean)[free] ** 2), slope

    weights = mean.copy() if start is None else np.where(deviation > 0, start, mean)
    objective, slope = measured(weights)
    iterations = 0
    inverse, last = np.zeros((0, 0)), None
    while True:
        gradient = slope.gradient[free] - precision * (weights - mean)[free]
        if guess is None or last is None:
            curvature = slope.curvature() if guess is None else guess
            inverse = uphill_inverse(curvature[np.ix_(free, free)] + np.diag(precision))
        else:
            inverse = _secant_update(inverse, weights[free] - last[0], last[1] - gradient)
        last = weights[free], gradient
        step = inverse @ gradient
        gain = float(gradient @ step)
        converged = gain <= tolerance + 1e-14 * abs(objective)
        if converged or iterations == most_iterations:
            break
        length = min(1.0, _LONGEST_STEP / np.abs(step).max())
        for _ in range(_MOST_HALVINGS):
            trial = weights.copy()
            trial[free] += length * step
            value, found = measured(trial)
            if value >= objective + 1e-4 * length * gain:
                break
            length /= 2
        else:
            # Rounding hides any further gain.
            converged = gain <= 1e-8 * (1 + abs(objective))
            break
        weights, objective, slope, iterations = trial, value, found, iterations + 1
    covariance = np.zeros((len(mean), len(mean)))
    covariance[np.ix_(free, free)] = inverse
    return Fit(weights, covariance, objective, converged, iterations)


def _secant_update(inverse: Floats, moved: Floats, fall: Floats) -> Floats:
    """BFGS: the nearest inverse curvature that maps the gradient's fall to the move made."""
    bend = float(moved @ fall)
    if bend <= 0:
        return inverse
    turned = inverse @ fall
    change = np.outer(moved, moved * (1 + fall @ turned / bend) / 2 - turned) / bend
    return np.asarray(inverse + change + change.T)


def uphill_inverse(curvature: Floats) -> Floats:
    """Missing labels can make the surface a saddle; taking sizes alone keeps the step uphill."""
    scale = np.sqrt(np.maximum(np.abs(np.diag(curvature)), 1e-12))
    sizes, axes = np.linalg.eigh(curvature / np.outer(scale, scale))
    axes = axes / scale[:, None]
    return np.asarray((axes / np.maximum(np.abs(sizes), 1e-12)) @ axes.T)

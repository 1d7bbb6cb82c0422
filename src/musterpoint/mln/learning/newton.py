"""Maximises a log likelihood under a Gaussian prior, by Newton's method or by L-BFGS."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from musterpoint.mln.arrays import Floats

TOLERANCE = 1e-10
# No weight moves further in a step than this, or than twice the last step.
_REACH = 4.0
_MOST_RETREATS = 40
_SUFFICIENT_GAIN = 1e-4
_SECANTS = 60
# Without a prior, rounding would otherwise send steps far along directions that change nothing.
_LEAST_PRECISION = 1e-10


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


class _Secant(NamedTuple):
    """A step, how far the gradient fell over it, and the product of the two."""

    moved: Floats
    fall: Floats
    bend: float


class Ascent:
    """A search that stands at `weights`. Its gradients and curvatures cover the `free` ones."""

    def __init__(self, slope_at: Callable[[Floats], Slope], prior: Prior, start: Floats | None):
        self._mean, deviation = np.broadcast_arrays(*(np.asarray(part, float) for part in prior))
        self._slope_at = slope_at
        self.free = np.flatnonzero(deviation > 0)
        self.precision = deviation[self.free] ** -2.0
        self.weights = np.where(deviation > 0, self._mean if start is None else start, self._mean)
        self.objective, self._gradient, self._slope = self._measure(self.weights)
        self.steps = 0
        self._inverse = np.zeros((0, 0))
        self._secants: deque[_Secant] = deque()

    def _measure(self, weights: Floats) -> tuple[float, Floats, Slope]:
        slope, away = self._slope_at(weights), (weights - self._mean)[self.free]
        pull = self.precision * away
        return slope.value - float(pull @ away) / 2, slope.gradient[self.free] - pull, slope

    def attempt(self, weights: Floats, least_gain: float = 0.0) -> bool:
        """Move to these weights if they are that much better."""
        objective, gradient, slope = self._measure(weights)
        if not objective > self.objective + least_gain:
            return False
        self.weights, self.objective = weights, objective
        self._gradient, self._slope = gradient, slope
        return True

    def inverse(self, curvature: Floats | None = None) -> Floats:
        """The inverse of the prior's curvature plus the likelihood's, by default that here."""
        curvature = self._slope.curvature() if curvature is None else curvature
        prior = np.diag(np.maximum(self.precision, _LEAST_PRECISION))
        return uphill_inverse(curvature[np.ix_(self.free, self.free)] + prior)

    def newton(self, most: int, tolerance: float = TOLERANCE) -> bool:
        """Take at most this many steps, and say whether they reached the optimum."""
        return self._climb(self.inverse, most, tolerance, 0)

    def lbfgs(self, guess: Callable[[], Floats], most: int, tolerance: float = TOLERANCE) -> bool:
        """As `newton`, correcting a `guess` at the inverse curvature, or at its diagonal.

        SciPy's L-BFGS takes no such guess, and counts differ too much in size to go without.
        """
        return self._climb(guess, most, tolerance, _SECANTS)

    def _climb(self, guess: Callable[[], Floats], most: int, tolerance: float, memory: int) -> bool:
        self._secants = deque(maxlen=memory)
        reach, last = _REACH, self.steps + most
        while True:
            self._inverse = guess()
            weights, gradient = self.weights, self._gradient
            step = _corrected(gradient, self._inverse, self._secants)
            gain = float(gradient @ step)
            plain_gain = float(gradient @ _times(gradient, self._inverse))
            if max(gain, plain_gain) <= tolerance + 1e-14 * abs(self.objective):
                return True
            if self.steps >= last:
                return False
            if not self._advance(step * min(1.0, reach / np.abs(step).max())):
                if not self._secants:
                    # Rounding hides any further gain.
                    return gain <= 1e-8 * (1 + abs(self.objective))
                self._secants.clear()
                continue
            self.steps += 1
            moved, fall = (self.weights - weights)[self.free], gradient - self._gradient
            reach = max(_REACH, 2 * float(np.abs(moved).max()))
            if (bend := float(moved @ fall)) > 1e-10 * float(moved @ gradient):
                self._secants.append(_Secant(moved, fall, bend))

    def _advance(self, step: Floats) -> bool:
        """Take the step, shortened until it gains a share of what the gradient promises."""
        for _ in range(_MOST_RETREATS):
            trial = self.weights.copy()
            trial[self.free] += step
            if self.attempt(trial, _SUFFICIENT_GAIN * float(self._gradient @ step)):
                return True
            step = step / 3
        return False

    def covariance(self) -> Floats:
        """The inverse curvature that the last search ended with, over all weights."""
        covariance = np.zeros((len(self.weights), len(self.weights)))
        own = _corrected(np.eye(len(self.free)), self._inverse, self._secants)
        covariance[np.ix_(self.free, self.free)] = own
        return covariance


def maximise(
    slope_at: Callable[[Floats], Slope],
    prior: Prior,
    start: Floats | None = None,
    most_iterations: int = 100,
    guess: Floats | None = None,
    tolerance: float = TOLERANCE,
) -> Fit:
    """Given a `guess` at the likelihood's curvature, L-BFGS refines it and none is computed.

    The weights are the same to the tolerance, but the covariance is then only rough.
    """
    ascent = Ascent(slope_at, prior, start)
    if guess is None:
        converged = ascent.newton(most_iterations, tolerance)
    else:
        inverse = ascent.inverse(guess)
        converged = ascent.lbfgs(lambda: inverse, most_iterations, tolerance)
    return Fit(ascent.weights, ascent.covariance(), ascent.objective, converged, ascent.steps)


def _times(rows: Floats, inverse: Floats) -> Floats:
    return rows @ inverse if inverse.ndim == 2 else rows * inverse


def _corrected(rows: Floats, inverse: Floats, secants: Sequence[_Secant]) -> Floats:
    """Rows times the inverse curvature that agrees with the secants: the two-loop recursion."""
    factors = []
    for moved, fall, bend in reversed(secants):
        factors.append(rows @ moved / bend)
        rows = rows - factors[-1][..., None] * fall
    rows = _times(rows, inverse)
    if secants:
        _, fall, bend = secants[-1]
        rows *= bend / (fall @ _times(fall, inverse))
    for (moved, fall, bend), factor in zip(secants, reversed(factors), strict=True):
        rows += (factor - rows @ fall / bend)[..., None] * moved
    return rows


def uphill_inverse(curvature: Floats) -> Floats:
    """Missing labels can make the surface a saddle; taking sizes alone keeps the step uphill."""
    scale = np.sqrt(np.maximum(np.abs(np.diag(curvature)), 1e-12))
    sizes, axes = np.linalg.eigh(curvature / np.outer(scale, scale))
    axes = axes / scale[:, None]
    return np.asarray((axes / np.maximum(np.abs(sizes), 1e-12)) @ axes.T)

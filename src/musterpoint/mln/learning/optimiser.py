"""Finds the most probable weights: by Newton's method where curvature is cheap, else by L-BFGS."""

import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, Protocol

import numpy as np

from musterpoint.common.progress import Progress, silent
from musterpoint.mln.arrays import Bools, Floats, Ints
from musterpoint.mln.learning.newton import Fit, Prior, Slope, maximise, uphill_inverse

# Estimated seconds for one matrix of second derivatives: to have one a step, or one at all.
_CHEAP, _AFFORDABLE = 0.1, 5.0
_MOST_DENSE, _MOST_GUIDED = 1500, 300
_NEWTON_STEPS = 40
_STEPS_AN_ITERATION = 50
_MEMORY = 30
_TOLERANCE = 1e-10


class Point(NamedTuple):
    """A log likelihood and its gradient.

    `diagonal` roughly gives the sizes of the second derivatives, and `curvature` exactly gives
    minus those among the chosen weights.
    """

    value: float
    gradient: Floats
    diagonal: Callable[[], Floats]
    curvature: Callable[[Ints], Floats]


class Objective(Protocol):
    @property
    def used(self) -> Bools:
        """The weights on which it can depend."""

    def at(self, weights: Floats) -> Point: ...

    def curvature_seconds(self, parameters: int) -> float:
        """An estimate from sizes alone, so that the method never depends on the machine."""


class Stops(NamedTuple):
    """The most iterations, and the last moment on the `time.monotonic` clock."""

    iterations: int
    deadline: float = math.inf

    def reason(self, iterations: int) -> str | None:
        if time.monotonic() > self.deadline:
            return "the time ran out"
        return "the iterations ran out" if iterations >= self.iterations else None


class Optimum(NamedTuple):
    """`unfinished` says why the search stopped short, if it did."""

    weights: Floats
    errors: Floats | None
    objective: float | None
    iterations: int
    unfinished: str | None


class OutOfTime(Exception):
    pass


class _Posterior:
    """The objective over the free weights alone. Keeps the best weights that it has seen."""

    def __init__(
        self, objective: Objective, prior: Prior, start: Floats, stops: Stops, progress: Progress
    ) -> None:
        self.free = np.flatnonzero(objective.used & (prior.deviation > 0))
        self.prior = Prior(prior.mean[self.free], prior.deviation[self.free])
        self.precision = self.prior.deviation**-2.0
        self.best, self.value = start[self.free], -math.inf
        self.iterations = 0
        self._objective, self._means = objective, prior.mean
        self._deadline, self._progress = stops.deadline, progress

    def whole(self, weights: Floats) -> Floats:
        whole = self._means.copy()
        whole[self.free] = weights
        return whole

    def at(self, weights: Floats) -> tuple[float, Floats, Point]:
        if time.monotonic() > self._deadline and self.value > -math.inf:
            raise OutOfTime
        point = self._objective.at(self.whole(weights))
        pull = self.precision * (weights - self.prior.mean)
        value = point.value - 0.5 * float(pull @ (weights - self.prior.mean))
        if value >= self.value:
            self.best, self.value = weights, value
            self._progress(f"Fitting; the objective is {value:.8g}", None)
        return value, point.gradient[self.free] - pull, point

    def slope(self, weights: Floats) -> Slope:
        point = self.at(weights)[2]

        def curvature() -> Floats:
            self._progress("Finding the curvature", None)
            return point.curvature(self.free)

        return Slope(point.value, point.gradient[self.free], curvature)


def optimise(
    objective: Objective,
    prior: Prior,
    start: Floats,
    stops: Stops,
    progress: Progress,
    with_errors: bool,
    likeness: Callable[[], Objective] | None = None,
) -> Optimum:
    """A cheap `likeness` of a costly objective gives L-BFGS its start and its preconditioner."""
    posterior = _Posterior(objective, prior, start, stops, progress)
    size = len(posterior.free)
    seconds = objective.curvature_seconds(size) + 1e-9 * size**3
    converged, fit = False, None
    with suppress(OutOfTime):
        if seconds <= _CHEAP:
            fit = _newton(posterior, stops.iterations)
            converged = fit.converged
        if not converged and posterior.iterations < stops.iterations:
            fit, guide = None, None
            if likeness and seconds > _CHEAP and size <= _MOST_GUIDED:
                guide = likeness()
            if guide is not None and guide.curvature_seconds(size) < _AFFORDABLE / 10:
                rough = optimise(guide, prior, start, stops._replace(iterations=10), silent, False)
                for weights in (start, rough.weights):
                    posterior.at(weights[posterior.free])
            else:
                guide = None
            converged = _quasi_newton(posterior, guide, stops.iterations)
            if seconds <= _AFFORDABLE and size <= _MOST_DENSE and (with_errors or not converged):
                fit = _newton(posterior, stops.iterations)
                converged = fit.converged
    errors = None
    if fit is not None and with_errors:
        errors = prior.deviation.copy()
        errors[posterior.free] = fit.errors
    iterations = posterior.iterations
    reason = None if converged else stops.reason(iterations) or "no step made progress"
    return Optimum(posterior.whole(posterior.best), errors, posterior.value, iterations, reason)


def _newton(posterior: _Posterior, most: int) -> Fit:
    most = min(_NEWTON_STEPS, most - posterior.iterations)
    fit = maximise(posterior.slope, posterior.prior, posterior.best, most)
    posterior.iterations += fit.iterations
    return fit


def _quasi_newton(posterior: _Posterior, guide: Objective | None, most: int) -> bool:
    """L-BFGS around the guide's curvature or else the diagonal, as counts differ vastly in size.

    SciPy's takes no such preconditioner. Returns whether it converged.
    """
    weights = posterior.best
    value, gradient, point = posterior.at(weights)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    reach, before = 1.0, posterior.iterations
    for steps in range(1, (most - before) * _STEPS_AN_ITERATION + 1):
        posterior.iterations = before + math.ceil(steps / _STEPS_AN_ITERATION)
        if guide is None:
            spread = 1 / (point.diagonal()[posterior.free] + posterior.precision + 1e-12)
        elif steps % 4 == 1:
            curvature = guide.at(posterior.whole(weights)).curvature(posterior.free)
            spread = uphill_inverse(curvature + np.diag(posterior.precision + 1e-12))
        step = _direction(gradient, spread, history)
        gain = float(gradient @ step)
        if max(gain, float(gradient @ _times(spread, gradient))) <= _TOLERANCE + 1e-14 * abs(value):
            return True
        longest = float(np.abs(step).max())
        length = min(1.0, reach / longest)
        for _ in range(40):
            trial = weights + length * step
            found, slope, there = posterior.at(trial)
            if found > value + 1e-4 * length * gain:
                break
            length /= 3
        else:
            if not history:
                # Rounding hides any further gain.
                return gain <= 1e-8 * (1 + abs(value))
            history.clear()
            continue
        reach = max(1.0, 2 * length * longest)
        moved, turned = trial - weights, gradient - slope
        if (bend := float(moved @ turned)) > 1e-10 * length * gain:
            history.append((moved, turned, bend))
        weights, value, gradient, point = trial, found, slope, there
    return False


def _times(spread: Floats, vector: Floats) -> Floats:
    return spread @ vector if spread.ndim == 2 else spread * vector


def _direction(
    gradient: Floats, spread: Floats, history: deque[tuple[Floats, Floats, float]]
) -> Floats:
    step, factors = gradient.copy(), []
    for moved, turned, bend in reversed(history):
        factors.append(moved @ step / bend)
        step -= factors[-1] * turned
    step = _times(spread, step)
    if history:
        _, turned, bend = history[-1]
        step *= bend / (turned @ _times(spread, turned))
    for (moved, turned, bend), factor in zip(history, reversed(factors), strict=True):
        step += (factor - turned @ step / bend) * moved
    return step

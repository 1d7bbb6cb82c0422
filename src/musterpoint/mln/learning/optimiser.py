"""Finds the most probable weights: by Newton's method where curvature is cheap, else by L-BFGS."""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from musterpoint.mln.arrays import Bools, Floats, Ints
from musterpoint.mln.learning.newton import Prior, Slope, maximise
from musterpoint.mln.progress import Progress

# Estimated seconds for one matrix of second derivatives: to have one a step, or one at all.
_CHEAP, _AFFORDABLE = 0.1, 5.0
_MOST_DENSE = 1500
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
        return Slope(point.value, point.gradient[self.free], lambda: point.curvature(self.free))


def optimise(
    objective: Objective,
    prior: Prior,
    start: Floats,
    stops: Stops,
    progress: Progress,
    with_errors: bool,
) -> Optimum:
    posterior = _Posterior(objective, prior, start, stops, progress)
    size = len(posterior.free)
    seconds = objective.curvature_seconds(size) + 1e-9 * size**3
    iterations, converged, fit = 0, False, None
    try:
        if seconds <= _CHEAP:
            most = min(_NEWTON_STEPS, stops.iterations)
            fit = maximise(posterior.slope, posterior.prior, posterior.best, most)
            iterations, converged = fit.iterations, fit.converged
        if not converged and iterations < stops.iterations:
            fit = None
            steps, converged = _quasi_newton(posterior, stops.iterations - iterations)
            iterations += steps
            if seconds <= _AFFORDABLE and size <= _MOST_DENSE:
                most = min(_NEWTON_STEPS, stops.iterations - iterations)
                fit = maximise(posterior.slope, posterior.prior, posterior.best, most)
                iterations, converged = iterations + fit.iterations, fit.converged
    except OutOfTime:
        converged = False
    errors = None
    if fit is not None and with_errors:
        errors = prior.deviation.copy()
        errors[posterior.free] = fit.errors
    reason = None if converged else stops.reason(iterations) or "no step made progress"
    return Optimum(posterior.whole(posterior.best), errors, posterior.value, iterations, reason)


def _quasi_newton(posterior: _Posterior, most: int) -> tuple[int, bool]:
    """L-BFGS around the current diagonal, since counts differ by orders of magnitude.

    SciPy's takes no such preconditioner. Returns the iterations used, and whether it converged.
    """
    weights = posterior.best
    value, gradient, point = posterior.at(weights)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    reach = 1.0
    for steps in range(1, most * _STEPS_AN_ITERATION + 1):
        iterations = math.ceil(steps / _STEPS_AN_ITERATION)
        spread = 1 / (point.diagonal()[posterior.free] + posterior.precision + 1e-12)
        step = _direction(gradient, spread, history)
        gain = float(gradient @ step)
        if max(gain, float(gradient**2 @ spread)) <= _TOLERANCE + 1e-14 * abs(value):
            return iterations, True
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
                return iterations, gain <= 1e-8 * (1 + abs(value))
            history.clear()
            continue
        reach = max(1.0, 2 * length * longest)
        moved, turned = trial - weights, gradient - slope
        if (bend := float(moved @ turned)) > 1e-10 * length * gain:
            history.append((moved, turned, bend))
        weights, value, gradient, point = trial, found, slope, there
    return most, False


def _direction(
    gradient: Floats, spread: Floats, history: deque[tuple[Floats, Floats, float]]
) -> Floats:
    step, factors = gradient.copy(), []
    for moved, turned, bend in reversed(history):
        factors.append(moved @ step / bend)
        step -= factors[-1] * turned
    step *= spread
    if history:
        _, turned, bend = history[-1]
        step *= bend / (turned**2 @ spread)
    for (moved, turned, bend), factor in zip(history, reversed(factors), strict=True):
        step += (factor - turned @ step / bend) * moved
    return step

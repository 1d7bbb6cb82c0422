"""Chooses how to climb an objective, by what its curvature costs, and when to stop."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, Protocol

import numpy as np

from musterpoint.common.progress import Progress, silent
from musterpoint.mln.arrays import Bools, Floats, Ints
from musterpoint.mln.learning.newton import TOLERANCE, Ascent, Prior, Slope

# Estimated seconds for one matrix of second derivatives: to have one a step, or one at all.
_CHEAP, _AFFORDABLE = 0.1, 5.0
_SECONDS_A_CUBE = 1e-9
_MOST_DENSE, _MOST_GUIDED = 1500, 300
_NEWTON_STEPS, _ROUGH_STEPS = 40, 10
_STEPS_AN_ITERATION = 50
_STEPS_A_GUESS = 4
# This close to the optimum, the curvature has all but stopped changing.
_NEAR = 1e-5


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


class OutOfTime(Exception):
    pass


class Stops(NamedTuple):
    """The most iterations, and the last moment on the `time.monotonic` clock."""

    iterations: int
    deadline: float = math.inf

    def check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise OutOfTime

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


def filled(whole: Floats, free: Ints, values: Floats) -> Floats:
    """A copy of `whole` with these values at the `free` places."""
    whole = whole.copy()
    whole[free] = values
    return whole


class Search:
    """Climbs over the weights that the objective depends on and the prior lets move."""

    def __init__(
        self,
        objective: Objective,
        prior: Prior,
        start: Floats,
        stops: Stops,
        progress: Progress = silent,
    ) -> None:
        self._objective, self._prior = objective, prior
        self._stops, self._progress = stops, progress
        self._free = free = np.flatnonzero(objective.used & (prior.deviation > 0))
        self._newton_steps = 0
        self._point: Point | None = None
        own = Prior(prior.mean[free], prior.deviation[free])
        self._ascent = Ascent(self._slope, own, start[free])

    def run(self, with_errors: bool, likeness: Callable[[], Objective] | None = None) -> Optimum:
        """A cheap `likeness` of a costly objective gives L-BFGS its start and its guess."""
        converged, covariance = False, None
        with suppress(OutOfTime):
            converged, covariance = self._climb(with_errors, likeness)
        errors = None
        if with_errors and covariance is not None:
            errors = filled(self._prior.deviation, self._free, np.sqrt(np.diag(covariance)))
        reason = self._stops.reason(self._iterations) or "no step made progress"
        unfinished = None if converged else reason
        return Optimum(self._weights, errors, self._ascent.objective, self._iterations, unfinished)

    def _climb(
        self, with_errors: bool, likeness: Callable[[], Objective] | None
    ) -> tuple[bool, Floats | None]:
        """Whether the optimum was reached, and the covariance there if it was worked out."""
        ascent, size = self._ascent, len(self._free)
        seconds = self._objective.curvature_seconds(size) + _SECONDS_A_CUBE * size**3
        guess = self._diagonal_guess
        if seconds <= _CHEAP:
            converged = self._newton()
            if converged or self._stops.reason(self._iterations):
                return converged, ascent.covariance()
        elif likeness and size <= _MOST_GUIDED:
            guide = likeness()
            if guide.curvature_seconds(size) < _AFFORDABLE / 10:
                guess = self._follow(guide)
        affordable = seconds <= _AFFORDABLE and size <= _MOST_DENSE
        if not (affordable and with_errors):
            return self._lbfgs(guess) or (affordable and self._newton()), None
        # The curvature that gives the errors also takes the last steps.
        self._lbfgs(guess, _NEAR)
        covariance = ascent.inverse()
        return self._lbfgs(lambda: covariance), covariance

    @property
    def _weights(self) -> Floats:
        return filled(self._prior.mean, self._free, self._ascent.weights)

    @property
    def _iterations(self) -> int:
        lbfgs_steps = self._ascent.steps - self._newton_steps
        return self._newton_steps + math.ceil(lbfgs_steps / _STEPS_AN_ITERATION)

    def _newton(self) -> bool:
        before = self._ascent.steps
        try:
            left = self._stops.iterations - self._iterations
            return self._ascent.newton(min(_NEWTON_STEPS, left))
        finally:
            self._newton_steps += self._ascent.steps - before

    def _lbfgs(self, guess: Callable[[], Floats], tolerance: float = TOLERANCE) -> bool:
        allowed = (self._stops.iterations - self._newton_steps) * _STEPS_AN_ITERATION
        taken = self._ascent.steps - self._newton_steps
        return self._ascent.lbfgs(guess, allowed - taken, tolerance)

    def _slope(self, weights: Floats) -> Slope:
        if self._point is not None:
            self._stops.check_time()
            self._progress(f"Fitting; the objective is {self._ascent.objective:.8g}", None)
        point = self._point = self._objective.at(filled(self._prior.mean, self._free, weights))

        def curvature() -> Floats:
            self._progress("Finding the curvature", None)
            return point.curvature(self._free)

        return Slope(point.value, point.gradient[self._free], curvature)

    def _diagonal_guess(self) -> Floats:
        assert self._point is not None
        return np.asarray(1 / (self._point.diagonal()[self._free] + self._ascent.precision + 1e-12))

    def _follow(self, guide: Objective) -> Callable[[], Floats]:
        """Move to the guide's optimum if that is better, and guess by the guide's curvature."""
        ascent = self._ascent
        ascent.attempt(rough_optimum(guide, self._prior, self._weights, self._stops)[self._free])
        inverse, due = np.zeros(0), 0

        def guess() -> Floats:
            nonlocal inverse, due
            if ascent.steps >= due:
                inverse = ascent.inverse(guide.at(self._weights).curvature(self._free))
                due = ascent.steps + _STEPS_A_GUESS
            return inverse

        return guess


def rough_optimum(objective: Objective, prior: Prior, start: Floats, stops: Stops) -> Floats:
    """Weights that are good enough to start a costlier search from."""
    search = Search(objective, prior, start, stops._replace(iterations=_ROUGH_STEPS))
    return search.run(with_errors=False).weights

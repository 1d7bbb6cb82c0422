"""Newton's method on sampled gradients, within a trust region.

The chains are independent, so their disagreement measures the gradient's noise. Sampling grows as
the gradient sinks into that noise, and the search has converged once two estimates put both below
a small share of a standard error.
"""

from contextlib import suppress

import numpy as np

from musterpoint.common.errors import warn
from musterpoint.common.progress import Progress
from musterpoint.mln.arrays import Floats
from musterpoint.mln.learning.discriminative.estimate import Estimate, best_step
from musterpoint.mln.learning.discriminative.exact import ExactLikelihood
from musterpoint.mln.learning.discriminative.surface import Surface
from musterpoint.mln.learning.newton import Prior
from musterpoint.mln.learning.optimiser import Optimum, OutOfTime, Stops
from musterpoint.mln.learning.settings import Learning

# An iteration's work, in visits to literals, and the range of its steps a chain.
_USUAL_WORK, _USUAL_STEPS = 1e8, (12, 1 << 11)
_MOST_WORK, _MOST_STEPS = 5e9, (256, 1 << 15)
# These are enough while the optimum is more than a standard error away.
_ROUGH_STEPS = 48
_MOST_STALLS, _MOST_RETREATS = 6, 3
_FIRST_RADIUS = 1.0
_GOOD_STRAIN, _MOST_STRAIN = 0.5, 1.5
_NOTABLE_SHARE, _HARMLESS_SIZE = 0.01, 0.25


def fit_by_sampling(
    exact: ExactLikelihood,
    prior: Prior,
    start: Floats,
    how: Learning,
    stops: Stops,
    progress: Progress,
) -> Optimum:
    progress("Starting the chains", None)
    surface = Surface(exact, prior, how)
    pace = _Pace(surface.work, how)
    radius = _FIRST_RADIUS * len(exact.rests[0].labels) ** 0.5
    weights, iterations = start[surface.free], 0
    region: _TrustRegion | None = None

    def tick(done: float) -> None:
        stops.check_time()
        away = f", {pace.distance**0.5:.2g} standard errors away" if region else ""
        progress(f"Sampling, iteration {iterations + 1}{away}", done)

    with suppress(OutOfTime):
        while not (pace.converged or pace.exhausted or stops.reason(iterations)):
            found = surface.at(weights, pace.steps, tick)
            iterations += 1
            if region is None:
                region = _TrustRegion(found, radius)
            else:
                region.update(found)
            if region.base is found:
                pace.update(found, region.overruled)
            surface.resume(region.base, region.step, found)
            # With no more samples to be had, ever shorter steps average the noise out.
            weights = region.base.weights + region.step.change / (1 + pace.stalls)

    reason = None if pace.converged else stops.reason(iterations) or "the chains mix too slowly"
    if region is None:
        return Optimum(surface.whole(weights), None, None, iterations, reason)
    base, step = region.base, region.step
    if step.shares.max() < 1 - _NOTABLE_SHARE:
        warn(
            "at the learnt weights the network has several modes that chains do not cross between; "
            "their shares were estimated, and inference by sampling may stay in one of them"
        )
    # The last step is unchecked, so it is taken only if it is too short to do harm.
    if step.size > _HARMLESS_SIZE:
        weights = base.weights
    errors = surface.errors(base, step.shares)
    return Optimum(surface.whole(weights), errors, None, iterations, reason)


class _Pace:
    """The `steps` that each chain takes next, and whether more of them can help."""

    def __init__(self, work: int, how: Learning) -> None:
        self._usual = max(int(np.clip(_USUAL_WORK / work, *_USUAL_STEPS)), how.min_steps)
        self._most = max(int(np.clip(_MOST_WORK / work, *_MOST_STEPS)), self._usual)
        self.steps = max(min(self._usual, _ROUGH_STEPS), how.min_steps)
        self._goal = how.precision**2
        self.distance, self.stalls, self._passes = np.inf, 0, 0

    @property
    def converged(self) -> bool:
        return self._passes >= 2

    @property
    def exhausted(self) -> bool:
        return self.stalls >= _MOST_STALLS

    def update(self, estimate: Estimate, erratic: bool) -> None:
        """`distance` becomes the mean square of the way left, in standard errors."""
        step, size = estimate.step(), len(estimate.weights)
        self.distance = max(step.size - estimate.doubt(step), 0) / size
        noise = estimate.size(estimate.scatter) / size
        close = max(self.distance, 2 * noise) <= self._goal
        self._passes += close and self.steps >= self._usual
        if erratic or self.distance < 3 * noise:
            self.stalls += self.steps == self._most and not close
            self.steps = min(2 * self.steps, self._most)
        if self.distance < 1:
            self.steps = max(self.steps, self._usual)


class _TrustRegion:
    """The last estimate that was kept, and the next `step` from it."""

    def __init__(self, base: Estimate, radius: float) -> None:
        self.base, self.step = base, base.step(radius)
        self.overruled = False
        self._failed: list[float] = []

    def update(self, found: Estimate) -> None:
        """Move to where the step led, or try a shorter one."""
        strain, length = self._strain(found), max(self.base.length(self.step), 1e-6)
        radius = length * float(np.clip(_GOOD_STRAIN / max(strain, 1e-9), 1 / 4, 3))
        # If ever shorter steps keep failing, it is the old estimate that was off.
        self.overruled = strain >= _MOST_STRAIN and len(self._failed) == _MOST_RETREATS
        if self.overruled:
            radius = self._failed[1]
        if strain < _MOST_STRAIN or self.overruled:
            self.base, self._failed = found, []
        else:
            self._failed.append(length)
        self.step = self.base.step(radius)

    def _strain(self, found: Estimate) -> float:
        """Deuflhard's test. Had the curvature held, only the damped part would be left."""
        base, step = self.base, self.step
        left = found.gradients - step.damping * base.curvature.resistance(step.change)
        surprise = best_step(found.modes[0].log_sums, left, base.curvature, step.damping)
        noise = base.size(base.scatter, step.damping) + base.size(found.scatter, step.damping)
        excused = 3 * noise + base.doubt(step) + found.doubt(surprise)
        return float(np.sqrt(max(surprise.size - excused, 0) / max(step.size, 1e-300)))

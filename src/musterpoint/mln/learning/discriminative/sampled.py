"""Newton's method on sampled gradients, within a trust region.

The chains persist from one step to the next. They are independent, so their disagreement measures
the gradient's noise. Sampling grows as the gradient sinks into that noise, and the search has
converged once two estimates put both below a small share of a standard error.
"""

import time
from typing import NamedTuple

import numpy as np

from musterpoint.common.errors import warn
from musterpoint.common.progress import Progress
from musterpoint.mln.approximate.chains import Sampler
from musterpoint.mln.arrays import Floats
from musterpoint.mln.learning.discriminative.exact import ExactLikelihood
from musterpoint.mln.learning.discriminative.surface import Estimate, Surface
from musterpoint.mln.learning.newton import Prior
from musterpoint.mln.learning.optimiser import Optimum, OutOfTime, Stops

# An iteration's work, in visits to literals, and its steps a chain: at first and at most.
_FIRST_WORK, _FIRST_STEPS = 1e8, (16, 1 << 11)
_MOST_WORK, _MOST_STEPS = 5e9, (256, 1 << 15)
_MOST_STALLS = 6
_FIRST_RADIUS, _MOST_RETREATS = 0.1, 3


class Sampling(NamedTuple):
    """`steps` is each chain's least in an iteration; `precision` is in standard errors."""

    sampler: Sampler
    chains: int
    steps: int
    precision: float
    seed: int


def fit_by_sampling(
    exact: ExactLikelihood,
    prior: Prior,
    start: Floats,
    how: Sampling,
    stops: Stops,
    progress: Progress,
) -> Optimum:
    progress("Starting the chains", None)
    surface = Surface(exact, prior, how.sampler, how.chains, how.seed)
    work = sum(source.work for source in surface.sources)
    steps = max(int(np.clip(_FIRST_WORK / work, *_FIRST_STEPS)), how.steps)
    most_steps = max(int(np.clip(_MOST_WORK / work, *_MOST_STEPS)), steps)
    weights = start[surface.free]
    base: Estimate | None = None
    radius, damping = _FIRST_RADIUS * len(exact.rests[0][1].labels) ** 0.5, 0.0
    iterations = passes = stalls = retreats = 0

    def tick(done: float) -> None:
        if time.monotonic() > stops.deadline:
            raise OutOfTime
        away = f", {base.distance**0.5:.2g} standard errors away" if base else ""
        progress(f"Sampling, iteration {iterations + 1}{away}", done)

    while passes < 2 and stalls < _MOST_STALLS and not stops.reason(iterations):
        try:
            found = surface.at(weights, steps, tick)
        except OutOfTime:
            break
        iterations += 1
        kept = True
        if base is not None:
            kept, radius = _judged(base, found, damping)
            # If ever shorter steps keep failing, it is the old estimate that was off.
            retreats = 0 if kept or retreats == _MOST_RETREATS else retreats + 1
            kept = not retreats
        for source in surface.sources:
            source.settle(kept)
        if kept or base is None:
            base = found
            close = max(found.distance, 2 * found.noise) <= how.precision**2
            passes += close
            if close or found.distance < 3 * found.noise:
                stalls += steps == most_steps and not close
                steps = min(2 * steps, most_steps)
        step, damping = base.step(radius)
        # With no more samples to be had, ever shorter steps average the noise out.
        weights = base.weights + step / (1 + stalls)

    reason = None if passes == 2 else stops.reason(iterations) or "the chains mix too slowly"
    if base is None:
        return Optimum(surface.whole(weights), None, None, iterations, reason)
    if base.apart:
        warn(
            "the chains settled in different modes and do not cross between them, so the weights "
            "that set those modes apart are less sure than the rest; compare another seed"
        )
    # The last step is unchecked, so it is taken only if it is too short to do harm.
    weights = weights if base.distance * len(weights) < 0.25 else base.weights
    return Optimum(surface.whole(weights), surface.errors(base), None, iterations, reason)


def _judged(base: Estimate, found: Estimate, damping: float) -> tuple[bool, float]:
    """Whether to keep the step that led from `base` to `found`, and the next radius."""
    # Deuflhard's test. Had the curvature held, only what the damping resisted would be left.
    step = base.solve(base.gradient, damping)
    noise = 3 * (base.size(base.scatter, damping) + base.size(found.scatter, damping))
    before = base.size(base.gradient, damping)
    surprise = base.size(found.gradient - damping * base.resistance(step), damping)
    strain = (max(surprise - noise, 0) / max(before, 1e-300)) ** 0.5
    taken = max(base.length(step), 1e-6)
    return strain < 1.5, taken * float(np.clip(0.5 / max(strain, 1e-9), 1 / 4, 2))

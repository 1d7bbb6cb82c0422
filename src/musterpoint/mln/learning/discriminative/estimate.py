"""A model of the posterior around some weights: quadratic within each mode, and blended."""

from typing import NamedTuple

import numpy as np

from musterpoint.mln.arrays import Floats
from musterpoint.mln.learning.discriminative.curvature import Curvature
from musterpoint.mln.learning.discriminative.modes import Modes
from musterpoint.mln.learning.newton import Prior, Slope, maximise

# The range in which a damping is sought, as powers of ten, and the bisections that takes.
_DAMPINGS, _BISECTIONS = (-12.0, 12.0), 10


class Step(NamedTuple):
    """A change of the weights, the modes' shares after it, and twice the gain expected of it."""

    change: Floats
    shares: Floats
    size: float
    damping: float


class Estimate(NamedTuple):
    """`gradients` has a row for each mode of the first of `modes`, as if it were the only one.

    The Gram matrix of `scatter` is the covariance of the gradient's error. `information` is the
    matrix of second derivatives within the modes, if there is one.
    """

    weights: Floats
    modes: list[Modes]
    gradients: Floats
    scatter: Floats
    curvature: Curvature
    information: Floats | None

    def size(self, gradients: Floats, damping: float = 0) -> float:
        """The squared length, in standard errors, of the steps that these gradients call for."""
        return float(np.sum(gradients * self.curvature.solve(gradients, damping)))

    def doubt(self, step: Step) -> float:
        """How much of a step's size can come from errors in the modes' log sums."""
        return 2 * (1 + 2 * self.modes[0].error) * float(1 - step.shares @ step.shares)

    def length(self, step: Step) -> float:
        return float(np.sqrt(step.change @ self.curvature.resistance(step.change)))

    def step(self, radius: float = np.inf) -> Step:
        """Newton's step, damped until it is no longer than `radius`."""

        def damped(damping: float) -> Step:
            return best_step(self.modes[0].log_sums, self.gradients, self.curvature, damping)

        if self.length(step := damped(0)) <= radius:
            return step
        low, high = _DAMPINGS
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            low, high = (
                (middle, high) if self.length(damped(10**middle)) > radius else (low, middle)
            )
        return damped(10**high)


def shares_of(log_sums: Floats) -> Floats:
    return np.asarray(np.exp(log_sums - np.logaddexp.reduce(log_sums)))


def best_step(log_sums: Floats, gradients: Floats, curvature: Curvature, damping: float) -> Step:
    """The top of the model. A step moves each mode's log sum against that mode's gradient."""
    steps = curvature.solve(gradients, damping)
    if len(steps) == 1:
        return Step(steps[0], np.ones(1), float(gradients[0] @ steps[0]), damping)
    # The best step blends the modes' own. In these coordinates the curvature is a round prior.
    sizes, axes = np.linalg.eigh(gradients @ steps.T)
    kept = sizes > 1e-13 * sizes[-1]
    scale = np.sqrt(sizes[-1])
    blends = axes[:, kept] / np.sqrt(sizes[kept]) * scale
    falls = blends * sizes[kept]
    log_sums = log_sums - np.logaddexp.reduce(log_sums)

    def slope(position: Floats) -> Slope:
        moved = log_sums - falls @ position
        shares = shares_of(moved)
        away = falls - shares @ falls
        return Slope(-np.logaddexp.reduce(moved), shares @ falls, lambda: away.T * shares @ away)

    top = maximise(slope, Prior(np.zeros(kept.sum()), np.array(1 / scale)))
    shares = shares_of(log_sums - falls @ top.weights)
    return Step(blends @ top.weights @ steps, shares, 2 * max(top.objective, 0.0), damping)

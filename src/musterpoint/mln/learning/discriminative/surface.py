"""Estimates the posterior's slope and curvature, from chains and from the exact part."""

import numpy as np

from musterpoint.mln.arrays import Floats, Ints, add_up
from musterpoint.mln.learning.discriminative.curvature import (
    MOST_ROWS,
    Curvature,
    Dense,
    LowRank,
    leverage,
)
from musterpoint.mln.learning.discriminative.draws import Tick
from musterpoint.mln.learning.discriminative.estimate import Estimate, Step, shares_of
from musterpoint.mln.learning.discriminative.exact import ExactLikelihood
from musterpoint.mln.learning.discriminative.modes import Explorer
from musterpoint.mln.learning.newton import Prior, uphill_inverse
from musterpoint.mln.learning.optimiser import filled
from musterpoint.mln.learning.settings import Learning

_MOST_DENSE = 500
_DENSE_SECONDS = 1.0
_LEAST_STIFFNESS = 1e-3


class Surface:
    """Works on the `free` weights alone.

    The first explorer has all predicted atoms unknown. A second has only the missing labels.
    """

    def __init__(self, exact: ExactLikelihood, prior: Prior, how: Learning) -> None:
        self.free: Ints = np.flatnonzero(exact.used & (prior.deviation > 0))
        self._exact, self._prior = exact, prior
        self._precision = prior.deviation[self.free] ** -2.0 + 1e-9
        size = len(self.free)
        self._dense = size <= _MOST_DENSE and exact.curvature_seconds(size) <= _DENSE_SECONDS
        links = leverage(exact.rests[0], self.free)
        self._stiffness: Floats = 1 + add_up(links.columns, links.values**2, size)
        if self._dense:
            self._stiffness = links.gram() + np.eye(size)
        sampler = how.fallback if how.method in (None, "exact") else how.method
        self._explorers = [
            Explorer(part, self.free, sampler, how.chains, how.seed % 2**64 + 2 * number)
            for number, part in enumerate(exact.rests)
        ]
        self.work = sum(explorer.work for explorer in self._explorers)

    def whole(self, weights: Floats) -> Floats:
        return filled(self._prior.mean, self.free, weights)

    def errors(self, estimate: Estimate, shares: Floats) -> Floats | None:
        if estimate.information is None:
            return None
        away = estimate.gradients - shares @ estimate.gradients
        covariance = uphill_inverse(estimate.information + away.T * shares @ away)
        return filled(self._prior.deviation, self.free, np.sqrt(np.diag(covariance)))

    def resume(self, base: Estimate, step: Step, latest: Estimate) -> None:
        """Put the chains where they stood for `base`, in the modes that `step` favours."""
        for number, (explorer, modes) in enumerate(zip(self._explorers, base.modes, strict=True)):
            shares = shares_of(modes.log_sums) if number else step.shares
            explorer.resume(modes, shares, latest.modes[number])

    def at(self, weights: Floats, steps: int, tick: Tick) -> Estimate:
        whole, free = self.whole(weights), self.free
        point = self._exact.at(whole)
        found = [explorer.explore(whole, steps, tick) for explorer in self._explorers]
        shares = [shares_of(modes.log_sums) for modes in found]
        spread, *missing = (modes.spread(own) for modes, own in zip(found, shares, strict=True))
        scatter = [modes.scatter(own) for modes, own in zip(found, shares, strict=True)]

        pull = self._precision * (weights - self._prior.mean[free])
        gradients = point.gradient[free] - pull + found[0].means
        if missing:
            gradients -= shares[1] @ found[1].means
        # Fewer samples than weights leave directions whose variance was never seen.
        rows = len(spread) if len(free) <= _MOST_DENSE else min(len(spread), MOST_ROWS)
        unseen = np.square(spread).sum(axis=0) * np.clip(len(free) / rows - 0.25, 0, 1)

        information = None
        curvature: Curvature
        if self._dense:
            hidden = sum(own.T @ own for own in missing)
            information = point.curvature(free) + np.diag(self._precision) + spread.T @ spread
            # With missing labels the surface can be a saddle. EM's curvature, which leaves out
            # their covariance, is safe far from the optimum but slow near it.
            safe, gradient = information + np.diag(unseen), shares[0] @ gradients
            far = np.clip(gradient @ uphill_inverse(safe) @ gradient / len(free), 0.1, 1)
            curvature = Dense(safe - (1 - far) * hidden, self._stiffness)
            information -= hidden
        else:
            diagonal = self._precision + unseen + point.diagonal()[free]
            curvature = LowRank(spread, diagonal + _LEAST_STIFFNESS * self._stiffness)
        return Estimate(weights, found, gradients, np.concatenate(scatter), curvature, information)

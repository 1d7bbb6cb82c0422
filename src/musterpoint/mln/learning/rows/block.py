"""Fits the weights that some terms share."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from musterpoint.mln.arrays import Floats, Ints
from musterpoint.mln.learning.newton import Fit, Prior, Slope, maximise
from musterpoint.mln.learning.rows.term import Term

_MOST_STEPS = 500
_TRUSTED_MOVE, _MOST_REDRAWS = 1.0, 40


class Block:
    """Its weights and priors cover only its `parameters`, out of `size`. Rows have `counts`."""

    def __init__(self, terms: Sequence[Term], parameters: Ints, size: int, counts: Floats) -> None:
        self.parameters = parameters
        self._terms, self._size, self._counts = terms, size, counts
        self._costly = any(term.costly for term in terms)

    def own(self, prior: Prior) -> Prior:
        return Prior(prior.mean[self.parameters], prior.deviation[self.parameters])

    def slope(self, weights: Floats) -> Slope:
        spread = self._spread(weights)
        found = [(own, term.at(spread, tally)[1]) for term, own, tally in self._parts]
        gradient = np.zeros(len(weights))
        for own, slope in found:
            gradient[own] += slope.gradient

        def curvature() -> Floats:
            total = np.zeros((len(weights), len(weights)))
            for own, slope in found:
                total[np.ix_(own, own)] += slope.curvature()
            return total

        return Slope(sum(slope.value for _, slope in found), gradient, curvature)

    def fit(self, prior: Prior, start: Floats, tolerance: float) -> Fit:
        if not self._costly:
            return self._search(prior, start, tolerance, None)
        # Come close without curvature, so that it is worked out only once.
        near = self._search(prior, self.approach(prior, start, tolerance), tolerance, None, steps=0)
        return replace(self.refit(prior, near, tolerance), covariance=near.covariance)

    def approach(self, prior: Prior, start: Floats, tolerance: float) -> Floats:
        guess = np.eye(len(start)) * len(self._counts) / 100 if self._costly else None
        return self._search(prior, start, tolerance, guess).weights

    def refit(self, prior: Prior, near: Fit, tolerance: float) -> Fit:
        guess = None
        if self._costly:
            guess = np.linalg.pinv(near.covariance, hermitian=True).astype(float)
            guess -= np.diag(np.where(prior.deviation > 0, prior.deviation, np.inf) ** -2.0)
        return self._search(prior, near.weights, tolerance, guess)

    @cached_property
    def _parts(self) -> list[tuple[Term, Ints, Floats]]:
        """Each term, where its weights stand, and how often each of its cases counts."""
        parts: list[tuple[Term, Ints, Floats]] = []
        for term in self._terms:
            cases = term.cases
            tally = np.bincount(cases.case, self._counts[cases.rows], len(cases)).astype(float)
            parts.append((term, np.searchsorted(self.parameters, cases.parameters), tally))
        return parts

    def _spread(self, weights: Floats) -> Floats:
        spread = np.zeros(self._size)
        spread[self.parameters] = weights
        return spread

    def _holds_at(self, weights: Floats) -> bool:
        return all(term.holds_at(self._spread(weights)) for term in self._terms)

    def _search(
        self,
        prior: Prior,
        start: Floats,
        tolerance: float,
        guess: Floats | None,
        steps: int = _MOST_STEPS,
    ) -> Fit:
        """Where draws hold only near the weights they were made at, go in short, redrawn legs."""
        start = np.where(prior.deviation > 0, start, prior.mean)
        if self._holds_at(start):
            fit = maximise(self.slope, prior, start, steps, guess, tolerance)
            if self._holds_at(fit.weights):
                return fit
        damping, last_move = 0.0, np.zeros(len(start))
        for _ in range(_MOST_REDRAWS):
            terms = [term.redrawn(self._spread(start)) for term in self._terms]
            fresh = Block(terms, self.parameters, self._size, self._counts)
            fenced = partial(_fenced, fresh.slope, start, len(self._counts), damping)
            fit = maximise(fenced, prior, start, steps, guess, tolerance)
            move = fit.weights - start
            if np.abs(move).max() < _TRUSTED_MOVE:
                return fit
            if move @ last_move < 0:
                # The last leg overshot, so the draws understate the curvature.
                damping = 2 * damping + 1
            start, last_move = fit.weights, move
        return replace(fit, converged=False)


def _fenced(
    slope_at: Callable[[Floats], Slope],
    centre: Floats,
    stiffness: float,
    damping: float,
    weights: Floats,
) -> Slope:
    """The slope, less a mild penalty on leaving the centre and a steep one past a trusted move."""
    value, gradient, curvature = slope_at(weights)
    move = weights - centre
    past = move - move.clip(-_TRUSTED_MOVE, _TRUSTED_MOVE)
    return Slope(
        value - float(stiffness * past @ past + damping * move @ move) / 2,
        gradient - stiffness * past - damping * move,
        lambda: curvature() + np.diag(stiffness * (past != 0) + damping),
    )

"""The conditional likelihood of labelled rows under a compiled model.

Unobserved inputs are averaged at their base rates and missing labels are summed out. Each piece
of the network is averaged on its own, so where pieces share an unobserved input this is a
composite likelihood: still consistent, and exact otherwise.
"""

from copy import copy
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from musterpoint.mln.arrays import UNOBSERVED, Bools, Floats, Ints
from musterpoint.mln.batch.structure import Structure, checked_vector
from musterpoint.mln.learning.newton import TOLERANCE, Fit, Prior, Slope, maximise
from musterpoint.mln.learning.term import Term

_MOST_SECANT_STEPS = 500
# Leaves the weights within a thirtieth of a standard error, which is less than thinning moves them.
_THINNED_TOLERANCE = 1e-3


class Likelihood:
    """Prepared once, so that folds and ablations only reweight rows and pin weights.

    `impossible` marks rows with labels that break a hard rule; those labels are left out.
    """

    def __init__(self, structure: Structure, rows: Ints, labels: Ints, rates: Floats) -> None:
        self._size = structure.shares.shape[1]
        settled = (structure.output_slots < 0) & (labels != UNOBSERVED)
        self.impossible: Bools = (settled & (labels != structure.constant)).any(axis=1)
        self._terms: list[Term] = []
        for pattern, own, columns in structure.patterns(rows):
            for piece in structure.pieces(pattern):
                marks = labels[own[:, None], piece.outputs]
                used = (marks != UNOBSERVED).any(axis=1)
                if used.any():
                    term = Term(structure, piece, own[used], columns[:, used], marks[used], rates)
                    self.impossible[term.impossible] = True
                    self._terms += [term] * bool(len(term.rows))
        self._structure, self._tolerance = structure, TOLERANCE

    def thinned(self, weights: ArrayLike) -> "Likelihood":
        """A quick stand-in that is close near `weights`, or itself if it is quick already.

        Where rows have many unobserved inputs, a few draws of those stand for all their values.
        """
        if not any(term.crowded for term in self._terms):
            return self
        weights, thin = checked_vector(weights, self._size, "weights"), copy(self)
        thin._terms = [term.thinned(weights) for term in self._terms]
        thin._tolerance = _THINNED_TOLERANCE
        return thin

    def at_rates(self, rates: ArrayLike) -> "Likelihood":
        """With other base rates, up to a constant in each row's log likelihood."""
        rates, moved = self._structure.checked_rates(rates), copy(self)
        moved._terms = [term.at_rates(rates) for term in self._terms]
        return moved

    def slope(self, weights: ArrayLike, counts: ArrayLike | None = None) -> Slope:
        """The log likelihood and its derivatives, with each row counted `counts` times."""
        return self._slope(checked_vector(weights, self._size, "weights"), self._tallies(counts))

    def curvature(self, weights: ArrayLike, counts: ArrayLike | None = None) -> Floats:
        """The observed information."""
        return self.slope(weights, counts).curvature()

    def log_likelihoods(self, weights: ArrayLike) -> Floats:
        """Each row's log likelihood."""
        weights = checked_vector(weights, self._size, "weights")
        values = np.zeros(len(self.impossible))
        for term in self._terms:
            values[term.rows] += term.at(weights, np.zeros(term.cases))[0][term.case]
        return values

    def fit(
        self, prior: Prior, *, counts: ArrayLike | None = None, start: Floats | None = None
    ) -> Fit:
        """The most probable weights. A count of zero holds a row out."""
        mean = checked_vector(prior.mean, self._size, "the prior's means")
        prior, start = Prior(mean, prior.deviation), mean if start is None else start
        if (thin := self.thinned(start)) is not self:
            start = thin.best_weights(prior, counts=counts, start=start)
            near = self.thinned(start).fit(prior, counts=counts, start=start)
            return replace(self.refit(prior, near, counts=counts), covariance=near.covariance)
        if self._costly:
            # Come close without curvature, so that Newton's method has only to confirm it.
            start = self.best_weights(prior, counts=counts, start=start)
        return self._maximise(prior, counts, start)

    def best_weights(
        self, prior: Prior, *, counts: ArrayLike | None = None, start: Floats | None = None
    ) -> Floats:
        """The weights of `fit` without their errors, which can take far longer to work out."""
        guess = np.eye(self._size) * len(self.impossible) / 100 if self._costly else None
        return self._maximise(prior, counts, start, guess).weights

    def refit(self, prior: Prior, near: Fit, *, counts: ArrayLike | None = None) -> Fit:
        """As `fit`, from a fit to a similar problem, and faster; the covariance may be rough."""
        if not self._costly:
            return self._maximise(prior, counts, near.weights)
        deviation = np.broadcast_to(prior.deviation, self._size)
        guess = np.linalg.pinv(near.covariance, hermitian=True).astype(float)
        guess -= np.diag(np.where(deviation > 0, deviation, np.inf) ** -2.0)
        return self._maximise(prior, counts, near.weights, guess)

    @property
    def _costly(self) -> bool:
        return any(term.costly or term.crowded for term in self._terms)

    def _maximise(
        self,
        prior: Prior,
        counts: ArrayLike | None,
        start: Floats | None,
        guess: Floats | None = None,
    ) -> Fit:
        tallies, steps = self._tallies(counts), 100 if guess is None else _MOST_SECANT_STEPS
        return maximise(
            lambda w: self._slope(w, tallies), prior, start, steps, guess, self._tolerance
        )

    def sampling_noise(self, weights: ArrayLike) -> Floats:
        """For each row, 1 over the number of draws that in effect stand for its unobserved inputs.

        It is 0 where they are spelt out. Near 1, a single draw is all that fits the labels, and
        the likelihood is biased.
        """
        weights = checked_vector(weights, self._size, "weights")
        noise = np.zeros(len(self.impossible))
        for term in self._terms:
            if term.sampled.any():
                noise[term.rows] = np.maximum(noise[term.rows], term.noise(weights)[term.case])
        return noise

    def _tallies(self, counts: ArrayLike | None) -> list[Floats]:
        own = checked_vector(1 if counts is None else counts, len(self.impossible), "counts")
        return [np.bincount(t.case, own[t.rows], t.cases).astype(float) for t in self._terms]

    def _slope(self, weights: Floats, tallies: list[Floats]) -> Slope:
        slopes = [t.at(weights, tally)[1] for t, tally in zip(self._terms, tallies, strict=True)]
        gradient = np.zeros(self._size)
        for term, slope in zip(self._terms, slopes, strict=True):
            gradient[term.parameters] += slope.gradient

        def curvature() -> Floats:
            total = np.zeros((self._size, self._size))
            for term, slope in zip(self._terms, slopes, strict=True):
                total[term.parameters[:, None], term.parameters] += slope.curvature()
            return total

        return Slope(sum(slope.value for slope in slopes), gradient, curvature)

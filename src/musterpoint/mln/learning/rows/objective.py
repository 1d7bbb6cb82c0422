"""A sum of terms, and the weights that make it largest."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
from numpy.typing import ArrayLike

from musterpoint.mln.arrays import Floats, Ints, connected, groups
from musterpoint.mln.batch.structure import checked_vector
from musterpoint.mln.learning.newton import Fit, Prior, Slope, maximise
from musterpoint.mln.learning.rows.term import Term

_MOST_STEPS = 500
_TRUSTED_MOVE, _MOST_REDRAWS = 1.0, 40


class Objective:
    """A log likelihood of `rows` rows. Folds and ablations only reweight rows and pin weights."""

    def __init__(self, terms: Sequence[Term], rows: int, size: int, tolerance: float) -> None:
        self._terms, self._rows, self._size, self._tolerance = terms, rows, size, tolerance
        # Weights that share no term are fitted apart.
        own = [term.cases.parameters for term in terms]
        firsts = [np.repeat(parameters[:1], len(parameters)) for parameters in own]
        none = np.zeros(0, np.int64)
        self._block = connected(size, np.concatenate([none, *firsts]), np.concatenate([none, *own]))
        self._values = lru_cache(2 * len(terms))(self._term_values)

    def at_rates(self, rates: Floats) -> "Objective":
        """With other base rates, up to a constant in each row's log likelihood."""
        terms = [term.at_rates(rates) for term in self._terms]
        return Objective(terms, self._rows, self._size, self._tolerance)

    def slope(self, weights: Floats, counts: ArrayLike | None = None) -> Slope:
        """The log likelihood and its derivatives, with each row counted `counts` times."""
        return _slope(self._terms, self._tallies(self._terms, counts), weights)

    def log_likelihoods(self, weights: Floats) -> Floats:
        """Each row's log likelihood."""
        values = np.zeros(self._rows)
        for index, term in enumerate(self._terms):
            own = self._values(index, weights[term.cases.parameters].tobytes())
            values[term.cases.rows] += own[term.cases.case]
        return values

    def _term_values(self, index: int, own_weights: bytes) -> Floats:
        term, weights = self._terms[index], np.zeros(self._size)
        weights[term.cases.parameters] = np.frombuffer(own_weights)
        term = term if term.holds_at(weights) else term.redrawn(weights)
        return term.at(weights, np.zeros(len(term.cases)))[0]

    def fit(self, prior: Prior, start: Floats, counts: ArrayLike | None = None) -> Fit:
        """The most probable weights, with their covariance. A count of zero holds a row out."""
        if not any(term.costly for term in self._terms):
            return self._maximise(prior, start, counts, None)
        # Come close without curvature, so that it is worked out only once.
        near = self._maximise(prior, self.approach(prior, start, counts), counts, None, steps=0)
        return replace(self.refit(prior, near, counts), covariance=near.covariance)

    def approach(self, prior: Prior, start: Floats, counts: ArrayLike | None = None) -> Floats:
        """The weights of `fit` without their errors, which can take far longer to work out."""
        return self._maximise(prior, start, counts, np.eye(self._size) * self._rows / 100).weights

    def refit(
        self, prior: Prior, near: Fit, counts: ArrayLike | None = None, changed: int | None = None
    ) -> Fit:
        """As `fit`, from a fit to a similar problem, and faster; the covariance may be rough.

        If `near` differs only in one weight's prior, name it: what it cannot move is then skipped.
        """
        guess = np.linalg.pinv(near.covariance, hermitian=True).astype(float)
        guess -= np.diag(np.where(prior.deviation > 0, prior.deviation, np.inf) ** -2.0)
        if changed is not None:
            same = self._block != self._block[changed]
            prior = Prior(np.where(same, near.weights, prior.mean), ~same * prior.deviation)
        return self._maximise(prior, near.weights, counts, guess)

    def _maximise(
        self,
        prior: Prior,
        start: Floats,
        counts: ArrayLike | None,
        guess: Floats | None,
        steps: int = _MOST_STEPS,
    ) -> Fit:
        """The objective of the result leaves out blocks whose weights are all pinned."""
        weights, covariance = prior.mean.copy(), np.zeros((self._size, self._size))
        fits = []
        for block in groups(self._block):
            if prior.deviation[block].any():
                fits.append(fit := self._maximise_block(block, prior, start, counts, guess, steps))
                weights[block] = fit.weights[block]
                covariance += fit.covariance
        objective, taken = sum(fit.objective for fit in fits), sum(fit.iterations for fit in fits)
        return Fit(weights, covariance, objective, all(fit.converged for fit in fits), taken)

    def _maximise_block(
        self,
        block: Ints,
        prior: Prior,
        start: Floats,
        counts: ArrayLike | None,
        guess: Floats | None,
        steps: int,
    ) -> Fit:
        members = set(block.tolist())
        terms = [t for t in self._terms if members.intersection(t.cases.parameters[:1].tolist())]
        deviation = np.zeros(self._size)
        deviation[block] = prior.deviation[block]
        guess = guess if any(term.costly for term in terms) else None
        prior, tallies = Prior(prior.mean, deviation), self._tallies(terms, counts)
        search = partial(
            maximise, prior=prior, most_iterations=steps, guess=guess, tolerance=self._tolerance
        )
        start = np.where(deviation > 0, start, prior.mean)
        if all(term.holds_at(start) for term in terms):
            fit = search(partial(_slope, terms, tallies), start=start)
            if all(term.holds_at(fit.weights) for term in terms):
                return fit
        for _ in range(_MOST_REDRAWS):
            slope_at = partial(_slope, [term.redrawn(start) for term in terms], tallies)
            fit = search(partial(_fenced, slope_at, start, self._rows), start=start)
            if np.abs(fit.weights - start).max() < _TRUSTED_MOVE:
                return fit
            start = fit.weights
        return replace(fit, converged=False)

    def _tallies(self, terms: Sequence[Term], counts: ArrayLike | None) -> list[Floats]:
        own = checked_vector(1 if counts is None else counts, self._rows, "counts")
        cases = [term.cases for term in terms]
        return [np.bincount(c.case, own[c.rows], len(c)).astype(float) for c in cases]


def _fenced(
    slope_at: Callable[[Floats], Slope], centre: Floats, stiffness: float, weights: Floats
) -> Slope:
    """The slope, less a steep penalty on any weight past a trusted move from the centre."""
    value, gradient, curvature = slope_at(weights)
    past = weights - weights.clip(centre - _TRUSTED_MOVE, centre + _TRUSTED_MOVE)
    return Slope(
        value - stiffness * float(past @ past) / 2,
        gradient - stiffness * past,
        lambda: curvature() + np.diag(stiffness * (past != 0)),
    )


def _slope(terms: Sequence[Term], tallies: Sequence[Floats], weights: Floats) -> Slope:
    slopes = [term.at(weights, tally)[1] for term, tally in zip(terms, tallies, strict=True)]
    gradient = np.zeros(len(weights))
    for term, slope in zip(terms, slopes, strict=True):
        gradient[term.cases.parameters] += slope.gradient

    def curvature() -> Floats:
        total = np.zeros((len(weights), len(weights)))
        for term, slope in zip(terms, slopes, strict=True):
            total[np.ix_(term.cases.parameters, term.cases.parameters)] += slope.curvature()
        return total

    return Slope(sum(slope.value for slope in slopes), gradient, curvature)

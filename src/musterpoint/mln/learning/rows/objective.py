"""A sum of terms, and the weights that make it largest."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
from numpy.typing import ArrayLike

from musterpoint.mln.arrays import Floats, connected, groups
from musterpoint.mln.batch.structure import checked_vector
from musterpoint.mln.learning.newton import Fit, Prior, Slope
from musterpoint.mln.learning.rows.block import Block
from musterpoint.mln.learning.rows.term import Term


class Objective:
    """A log likelihood of `rows` rows. Folds and ablations only reweight rows and pin weights."""

    def __init__(self, terms: Sequence[Term], rows: int, size: int, tolerance: float) -> None:
        self._terms, self._rows, self._size, self._tolerance = terms, rows, size, tolerance
        self._values = lru_cache(2 * len(terms))(partial(_values, terms, size))
        # Weights that share no term are fitted apart.
        weighted = [term for term in terms if len(term.cases.parameters)]
        pairs = [(t.cases.parameters[0], other) for t in weighted for other in t.cases.parameters]
        block = connected(size, *np.array(pairs, np.int64).reshape(-1, 2).T)
        firsts = np.array([term.cases.parameters[0] for term in weighted], np.int64)
        self._blocks = [[weighted[index] for index in own] for own in groups(block[firsts])]

    def at_rates(self, rates: Floats) -> "Objective":
        """With other base rates, up to a constant in each row's log likelihood."""
        terms = [term.at_rates(rates) for term in self._terms]
        return Objective(terms, self._rows, self._size, self._tolerance)

    def slope(self, weights: Floats, counts: ArrayLike | None = None) -> Slope:
        """The log likelihood and its derivatives, with each row counted `counts` times."""
        every = np.arange(self._size)
        return Block(self._terms, every, self._size, self._counts(counts)).slope(weights)

    def log_likelihoods(self, weights: Floats) -> Floats:
        """Each row's log likelihood."""
        values = np.zeros(self._rows)
        for index, term in enumerate(self._terms):
            own = self._values(index, weights[term.cases.parameters].tobytes())
            values[term.cases.rows] += own[term.cases.case]
        return values

    def fit(self, prior: Prior, start: Floats, counts: ArrayLike | None = None) -> Fit:
        """The most probable weights, with their covariance. A count of zero holds a row out."""
        fits = [
            (b, b.fit(b.own(prior), start[b.parameters], self._tolerance))
            for b in self._each(counts)
        ]
        return _joined(prior, fits)

    def approach(self, prior: Prior, start: Floats, counts: ArrayLike | None = None) -> Floats:
        """The weights of `fit` without their errors."""
        weights = prior.mean.copy()
        for block in self._each(counts):
            own = block.parameters
            weights[own] = block.approach(block.own(prior), start[own], self._tolerance)
        return weights

    def refit(
        self, prior: Prior, near: Fit, counts: ArrayLike | None = None, changed: int | None = None
    ) -> Fit:
        """As `fit`, from a fit to a similar problem, and faster; the covariance may be rough.

        If `near` differs only in one weight's prior, name it. What that cannot move is then kept,
        and left out of the objective.
        """
        fits = []
        for block in self._each(counts):
            own = block.parameters
            fit = Fit(near.weights[own], near.covariance[np.ix_(own, own)], 0.0, True, 0)
            if changed is None or changed in own:
                fit = block.refit(block.own(prior), fit, self._tolerance)
            fits.append((block, fit))
        return _joined(prior, fits)

    def _each(self, counts: ArrayLike | None) -> list[Block]:
        counts, blocks = self._counts(counts), []
        for terms in self._blocks:
            parameters = np.unique(np.concatenate([term.cases.parameters for term in terms]))
            blocks.append(Block(terms, parameters, self._size, counts))
        return blocks

    def _counts(self, counts: ArrayLike | None) -> Floats:
        return checked_vector(1 if counts is None else counts, self._rows, "counts")


def _values(terms: Sequence[Term], size: int, index: int, own_weights: bytes) -> Floats:
    """The log likelihood of each of one term's cases."""
    term, weights = terms[index], np.zeros(size)
    weights[term.cases.parameters] = np.frombuffer(own_weights)
    term = term if term.holds_at(weights) else term.redrawn(weights)
    return term.at(weights, np.zeros(len(term.cases)))[0]


def _joined(prior: Prior, fits: Sequence[tuple[Block, Fit]]) -> Fit:
    """A weight that is in no block keeps its prior."""
    whole = Fit(prior.mean.copy(), np.diag(prior.deviation**2), 0.0, True, 0)
    for block, fit in fits:
        whole.weights[block.parameters] = fit.weights
        whole.covariance[np.ix_(block.parameters, block.parameters)] = fit.covariance
        whole = replace(
            whole,
            objective=whole.objective + fit.objective,
            converged=whole.converged and fit.converged,
            iterations=max(whole.iterations, fit.iterations),
        )
    return whole

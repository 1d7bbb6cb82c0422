"""The conditional likelihood of labelled rows under a compiled model.

Unobserved inputs are averaged at their base rates and missing labels are summed out. Each piece
of the network is averaged on its own, so where pieces share an unobserved input this is a
composite likelihood: still consistent, and exact otherwise.
"""

import numpy as np
from numpy.typing import ArrayLike

from musterpoint.common import limits
from musterpoint.common.errors import LimitError
from musterpoint.mln.arrays import (
    FALSE,
    TRUE,
    UNOBSERVED,
    Bools,
    Floats,
    Ints,
    is_first,
    number,
    number_rows,
    sort_order,
)
from musterpoint.mln.batch.completions import cases_of, chances_of, completions
from musterpoint.mln.batch.pieces import Piece
from musterpoint.mln.batch.structure import Structure, checked_vector
from musterpoint.mln.learning.moments import moments_of
from musterpoint.mln.learning.newton import Fit, Prior, Slope, maximise

# Roughly what one completion costs, and what each clause adds to a distinct one.
_PAIR_BYTES, _CLAUSE_BYTES = 100, 24
_MOST_SECANT_STEPS = 500


class Likelihood:
    """Prepared once, so that folds and ablations only reweight rows and pin weights.

    `impossible` marks rows with labels that break a hard rule; those labels are left out.
    """

    def __init__(self, structure: Structure, rows: Ints, labels: Ints, rates: Floats) -> None:
        self._size = structure.shares.shape[1]
        settled = (structure.output_slots < 0) & (labels != UNOBSERVED)
        self.impossible: Bools = (settled & (labels != structure.constant)).any(axis=1)
        self._terms: list[_Term] = []
        for pattern, own, columns in structure.patterns(rows):
            for piece in structure.pieces(pattern):
                marks = labels[own[:, None], piece.outputs]
                used = (marks != UNOBSERVED).any(axis=1)
                if used.any():
                    term = _Term(structure, piece, own[used], columns[:, used], marks[used], rates)
                    self.impossible[term.impossible] = True
                    self._terms += [term] * bool(len(term.rows))
        self._costly = any(term.costly for term in self._terms)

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
        tallies = self._tallies(counts)
        mean = checked_vector(prior.mean, self._size, "the prior's means")
        prior, slope_at = Prior(mean, prior.deviation), lambda w: self._slope(w, tallies)
        if self._costly:
            # Come close without curvature, so that Newton's method has only to confirm it.
            guess = np.eye(self._size) * max(tally.sum() for tally in tallies) / 100
            start = maximise(slope_at, prior, start, _MOST_SECANT_STEPS, guess).weights
        return maximise(slope_at, prior, start)

    def refit(self, prior: Prior, near: Fit, *, counts: ArrayLike | None = None) -> Fit:
        """As `fit`, from a fit to a similar problem, and faster; the covariance may be rough."""
        if not self._costly:
            return self.fit(prior, counts=counts, start=near.weights)
        tallies, deviation = self._tallies(counts), np.broadcast_to(prior.deviation, self._size)
        guess = np.linalg.pinv(near.covariance, hermitian=True).astype(float)
        guess -= np.diag(np.where(deviation > 0, deviation, np.inf) ** -2.0)
        return maximise(
            lambda w: self._slope(w, tallies), prior, near.weights, _MOST_SECANT_STEPS, guess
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


class _Term:
    """One piece's share of the likelihood.

    A *case* is a distinct row. It mixes *pairs* of signals and labels, one for each value of its
    unobserved inputs. A pair's likelihood is its labelled sum over the free sum of its signals.
    """

    def __init__(
        self,
        structure: Structure,
        piece: Piece,
        rows: Ints,
        columns: Ints,
        labels: Ints,
        rates: Floats,
    ) -> None:
        case, examples = cases_of(piece, columns, list(labels.T))
        owner, signal, chance, signals, sampled = _mixtures(
            piece, chances_of(piece, columns[:, examples], rates)
        )
        active = piece.active(signals)
        unweighted = np.where(piece.network.hard, np.inf, 0.0)
        chance = chance * np.isfinite(piece.solve(active, unweighted).log_sums)[signal]
        totals = np.bincount(owner, chance)
        for row in examples[totals == 0][:1].tolist():
            raise structure.conflict(piece, columns[:, row], int(rows[row]))

        label = number_rows(labels[examples].T, len(examples))[0]
        pair, firsts = number_rows([signal, label[owner]], len(owner))
        allowed = _allowed(piece, labels[examples[owner[firsts]]])
        possible = np.isfinite(piece.solve(active[signal[firsts]], unweighted, allowed).log_sums)
        kept = np.flatnonzero(possible[pair] & (chance > 0))
        kept = kept[sort_order(owner[kept])]
        fine = np.bincount(owner[kept], minlength=len(examples)) > 0
        self.impossible, self.rows = rows[~fine[case]], rows[fine[case]]
        self.case, self.cases = (np.cumsum(fine) - 1)[case[fine[case]]], int(fine.sum())

        self.sampled = np.isin(np.flatnonzero(fine), sampled)
        self._owner = number(owner[kept])[0]
        self._starts = np.flatnonzero(is_first(self._owner))
        self._log_chance = np.log(chance[kept] / totals[owner[kept]])
        self._pair, pairs = number(pair[kept])
        pairs = kept[pairs]
        self._free, frees = number(signal[pairs])
        shares = structure.shares[piece.clauses]
        self.parameters = np.flatnonzero(shares.any(axis=0))
        settings = active[np.append(signal[pairs], signal[pairs[frees]])]
        within = np.vstack([allowed[pair[pairs]], np.ones((len(frees), allowed.shape[1]), bool)])
        self._moments, self.costly = moments_of(piece, shares[:, self.parameters], settings, within)

    def _mix(self, log_sums: Floats) -> tuple[Floats, Floats]:
        """Each case's log likelihood, and each completion's share of it."""
        pairs = len(self._free)
        logs = (log_sums[:pairs] - log_sums[pairs:][self._free])[self._pair] + self._log_chance
        top = np.maximum.reduceat(logs, self._starts)
        shares = np.exp(logs - top[self._owner])
        totals = np.add.reduceat(shares, self._starts)
        shares /= totals[self._owner]
        return top + np.log(totals), shares

    def noise(self, weights: Floats) -> Floats:
        shares = self._mix(self._moments(weights[self.parameters]).log_sums)[1]
        return np.asarray(np.add.reduceat(shares**2, self._starts) * self.sampled)

    def at(self, weights: Floats, tally: Floats) -> tuple[Floats, Slope]:
        """Each case's log likelihood, and the slope of their sum with these counts."""
        log_sums, means, covariance = self._moments(weights[self.parameters])
        pairs = len(self._free)
        values, shares = self._mix(log_sums)
        mass = np.bincount(self._pair, shares * tally[self._owner], pairs)
        factors = np.append(mass, -np.bincount(self._free, mass)).astype(float)

        def curvature() -> Floats:
            total = -covariance(factors).reshape(len(self.parameters), len(self.parameters))
            if len(self._pair) > self.cases:
                from scipy.sparse import csr_array

                gradients = means[:pairs] - means[pairs:][self._free]
                ends = np.append(self._starts, len(shares))
                mixed = csr_array((shares, self._pair, ends), (self.cases, pairs)) @ gradients
                total += (mixed.T * tally) @ mixed - (gradients.T * mass) @ gradients
            return total

        return values, Slope(float(tally @ values), factors @ means, curvature)


def _mixtures(piece: Piece, chances: Floats) -> tuple[Ints, Ints, Floats, Bools, Ints]:
    """For every completion of every case: the case, its row of `signals` and its probability.

    Last come the cases whose completions were sampled.
    """
    parts, size = [], 0
    for part in completions(piece, chances):
        parts.append(part)
        size += _PAIR_BYTES * part.rows.size + _CLAUSE_BYTES * len(part.signals) * len(
            piece.clauses
        )
        if size > limits.LIKELIHOOD_BYTES:
            raise LimitError(
                "learning from these rows would pass the limit of "
                f"{limits.LIKELIHOOD_BYTES / 2**30:g} GiB, as each is averaged over its unobserved "
                "inputs; fill in or leave out some of those, or use fewer rows"
            )
    signals = np.concatenate([part.signals for part in parts])
    renamed, examples = number_rows(np.packbits(signals, axis=1).T, len(signals))
    before = np.cumsum([0, *(len(part.signals) for part in parts)])
    owner = np.concatenate([np.repeat(part.cases, part.rows.shape[1]) for part in parts])
    index = np.concatenate([p.rows.reshape(-1) + n for p, n in zip(parts, before, strict=False)])
    chance = np.concatenate([part.chance.reshape(-1) for part in parts])
    sampled = np.concatenate([part.cases[: len(part.cases) * part.sampled] for part in parts])
    return owner, renamed[index], chance, signals[examples], sampled


def _allowed(piece: Piece, labels: Ints) -> Bools:
    """The slots that each row of labels leaves possible."""
    owner = piece.network.slot_variable
    allowed = np.ones((len(labels), len(owner)), bool)
    for slot, label in zip(piece.slots.tolist(), labels.T, strict=True):
        rivals = owner == owner[slot]
        rivals[slot] = False
        allowed[:, slot] &= label != FALSE
        allowed[:, rivals] &= (label != TRUE)[:, None]
    return allowed

"""One piece's share of the likelihood of labelled rows."""

from copy import copy

import numpy as np

from musterpoint.common import limits
from musterpoint.common.errors import LimitError
from musterpoint.mln.arrays import (
    FALSE,
    TRUE,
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
from musterpoint.mln.batch.structure import Structure
from musterpoint.mln.learning.moments import moments_of
from musterpoint.mln.learning.newton import Slope

# Roughly what one completion costs, and what each clause adds to a distinct one.
_PAIR_BYTES, _CLAUSE_BYTES = 100, 24
# Thinning keeps this many completions a row. Some are drawn without regard to the labels, so that
# they still stand for the rest at other weights.
_KEPT, _BLIND_SHARE, _WORTH_THINNING = 16, 0.2, 4096
_LEAST_CHANCE = 1e-12


class Term:
    """A *case* is a distinct row. It mixes *completions*, one for each value of its unobserved
    inputs. Each is a *pair* of signals and labels, whose likelihood is its labelled sum over the
    free sum of its signals.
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
        chances = chances_of(piece, columns[:, examples], rates)
        owner, signal, chance, signals, sampled = _mixtures(piece, chances)
        chance = chance * piece.possible(signals)[signal]
        totals = np.bincount(owner, chance)
        for row in examples[totals == 0][:1].tolist():
            raise structure.conflict(piece, columns[:, row], int(rows[row]))

        label = number_rows(labels[examples].T, len(examples))[0]
        pair, firsts = number_rows([signal, label[owner]], len(owner))
        allowed = _allowed(piece, labels[examples[owner[firsts]]])
        possible = piece.possible(signals[signal[firsts]], allowed)
        kept = np.flatnonzero(possible[pair] & (chance > 0))
        kept = kept[sort_order(owner[kept])]
        fine = np.bincount(owner[kept], minlength=len(examples)) > 0
        self.impossible, self.rows = rows[~fine[case]], rows[fine[case]]
        self.case, self.cases = (np.cumsum(fine) - 1)[case[fine[case]]], int(fine.sum())

        self.sampled = np.isin(np.flatnonzero(fine), sampled)
        self._piece, self._columns, self._chances = piece, columns[:, examples[fine]], chances[fine]
        shares = structure.shares[piece.clauses]
        self.parameters = np.flatnonzero(shares.any(axis=0))
        self._shares = shares[:, self.parameters]
        self._owner, self._pair = number(owner[kept])[0], pair[kept]
        self._log_chance = np.log(chance[kept] / totals[owner[kept]])
        self._signals, self._free, self._allowed = signals, signal[firsts], allowed
        self._prepare()

    def _prepare(self, rough: bool = False) -> None:
        """Drop the pairs and signals that no completion uses, and set up the sums of the rest."""
        self._starts = np.flatnonzero(is_first(self._owner))
        pair, firsts = number(self._pair)
        used = self._pair[firsts]
        self._pair, self._allowed, signal = pair, self._allowed[used], self._free[used]
        self._free, firsts = number(signal)
        self._signals = self._signals[signal[firsts]]
        active = self._piece.active(self._signals)
        within = np.vstack([self._allowed, np.ones((len(active), self._allowed.shape[1]), bool)])
        settings = np.vstack([active[self._free], active])
        self._moments, self.costly = moments_of(self._piece, self._shares, settings, within, rough)
        self._latest = b"", np.zeros(0)

    @property
    def crowded(self) -> bool:
        """Whether it has so many completions that `thinned` would pay."""
        return len(self._owner) > max(_WORTH_THINNING, 2 * _KEPT * len(self.rows))

    def thinned(self, weights: Floats) -> "Term":
        """A few completions a row, drawn by how well they fit at `weights`, stand for them all."""
        if not self.crowded:
            return self
        random, owner = np.random.default_rng(0), self._owner
        draws = _KEPT * np.bincount(self.case)
        blind = np.exp(self._log_chance)
        blind /= np.add.reduceat(blind, self._starts)[owner]
        expected = draws[owner] * (
            (1 - _BLIND_SHARE) * self._posterior(weights) + _BLIND_SHARE * blind
        )
        expected[(np.bincount(owner) <= draws)[owner]] = 1
        # Systematic resampling, in a random order within each case.
        order = random.permutation(len(owner))
        order = order[sort_order(owner[order])]
        hits = np.diff(np.floor(np.cumsum(expected[order]) + 0.5), prepend=0)
        kept = order[hits > 0]
        thin = copy(self)
        thin._owner, thin._pair = owner[kept], self._pair[kept]
        thin._log_chance = self._log_chance[kept] + np.log(hits[hits > 0] / expected[kept])
        thin._prepare(rough=True)
        return thin

    def at_rates(self, rates: Floats) -> "Term":
        """The same completions, reweighted. Each case's likelihood is off by a constant factor."""
        if len(self._owner) == self.cases:
            return self
        moved, signal = copy(self), self._free[self._pair]
        moved._chances = chances_of(self._piece, self._columns, rates)
        old, new = (np.clip(t._chances, _LEAST_CHANCE, 1 - _LEAST_CHANCE) for t in (self, moved))
        shifts = np.log(new / (1 - new)) - np.log(old / (1 - old))
        moved._log_chance = self._log_chance.copy()
        for shift, on in zip(shifts.T, self._signals.T, strict=True):
            moved._log_chance += shift[self._owner] * on[signal]
        return moved

    def _mix(self, log_sums: Floats) -> tuple[Floats, Floats]:
        """Each case's log likelihood, and each completion's share of it."""
        pairs = len(self._free)
        logs = (log_sums[:pairs] - log_sums[pairs:][self._free])[self._pair] + self._log_chance
        top = np.maximum.reduceat(logs, self._starts)
        shares = np.exp(logs - top[self._owner])
        totals = np.add.reduceat(shares, self._starts)
        shares /= totals[self._owner]
        return top + np.log(totals), shares

    def _posterior(self, weights: Floats) -> Floats:
        key, log_sums = self._latest
        if key != weights.tobytes():
            log_sums = self._moments(weights[self.parameters]).log_sums
            self._latest = weights.tobytes(), log_sums
        return self._mix(log_sums)[1]

    def noise(self, weights: Floats) -> Floats:
        squares = np.add.reduceat(self._posterior(weights) ** 2, self._starts)
        return np.asarray(squares * self.sampled)

    def at(self, weights: Floats, tally: Floats) -> tuple[Floats, Slope]:
        """Each case's log likelihood, and the slope of their sum with these counts."""
        log_sums, means, covariance = self._moments(weights[self.parameters])
        self._latest = weights.tobytes(), log_sums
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

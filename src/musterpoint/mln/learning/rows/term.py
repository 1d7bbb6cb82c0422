"""One piece's share of the likelihood of labelled rows, with every completion spelt out."""

from copy import copy
from typing import NamedTuple, Protocol, Self

import numpy as np

from musterpoint.mln.arrays import Bools, Floats, Ints, is_first, number, number_rows, sort_order
from musterpoint.mln.batch.completions import cases_of, chances_of, completions, ways_of
from musterpoint.mln.batch.pieces import Piece
from musterpoint.mln.batch.structure import RowConflict, Structure
from musterpoint.mln.learning.newton import Slope
from musterpoint.mln.learning.rows.moments import moments_of

# Roughly what one completion costs, and what each clause adds to a distinct one.
_COMPLETION_BYTES, _CLAUSE_BYTES = 100, 24
_LEAST_CHANCE = 1e-12
_ALL = 1 << 62


class Cases:
    """The distinct rows and labels that a piece meets. Row `rows[n]` is the case `case[n]`."""

    def __init__(
        self,
        structure: Structure,
        piece: Piece,
        rows: Ints,
        columns: Ints,
        labels: Ints,
        rates: Floats,
    ) -> None:
        self.structure, self.piece, self.rows = structure, piece, rows
        self.case, self.examples = cases_of(piece, columns, list(labels.T))
        self.columns, self.labels = columns[:, self.examples], labels[self.examples]
        self.chances = chances_of(piece, self.columns, rates)
        self.parameters = np.flatnonzero(structure.shares[piece.clauses].any(axis=0))

    def __len__(self) -> int:
        return len(self.examples)

    def chances_at(self, rates: Floats) -> Floats:
        """The signals' chances at other rates, leaving the same ones uncertain."""
        moved = chances_of(self.piece, self.columns, rates).clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
        return np.where((self.chances > 0) & (self.chances < 1), moved, self.chances)


class Term(Protocol):
    """`impossible` marks the cases whose labels break a hard rule. They count for nothing."""

    cases: Cases
    impossible: Bools
    costly: bool  # whether its curvature takes many times as long as its gradient

    def at(self, weights: Floats, tally: Floats) -> tuple[Floats, Slope]:
        """Each case's log likelihood, and the slope of their sum with these counts."""

    def holds_at(self, weights: Floats) -> bool:
        """Whether it can be trusted at these weights, wherever it was drawn."""

    def redrawn(self, weights: Floats) -> "Term":
        """The term with any draws made anew, at these weights."""

    def at_rates(self, rates: Floats) -> Self:
        """With other base rates, up to a constant in each case's log likelihood."""


def spelt_out_size(cases: Cases) -> tuple[float, float]:
    """How many completions a `SpeltOut` would have, and roughly how many bytes."""
    piece = cases.piece
    count = float(ways_of(piece, cases.chances).sum())
    with np.errstate(over="ignore"):
        distinct = min(count, float(np.prod(np.bincount(piece.kinds) + 1.0)))
    return count, _COMPLETION_BYTES * count + _CLAUSE_BYTES * distinct * len(piece.clauses)


class SpeltOut:
    """A case mixes its completions. Each is a *pair* of signals and labels, whose likelihood is
    its labelled sum over the free sum of its signals."""

    def __init__(self, cases: Cases) -> None:
        self.cases, piece = cases, cases.piece
        owner, signal, chance, signals = _mixtures(piece, cases.chances)
        chance = chance * piece.possible(signals)[signal]
        totals = np.bincount(owner, chance)
        if not totals.all():
            raise RowConflict.unlikely(int(cases.rows[cases.examples[totals.argmin()]]))

        label = number_rows(cases.labels.T, len(cases))[0]
        pair, firsts = number_rows([signal, label[owner]], len(owner))
        allowed = piece.allowed(cases.labels[owner[firsts]])
        possible = piece.possible(signals[signal[firsts]], allowed)
        kept = np.flatnonzero(possible[pair] & (chance > 0))
        self._kept = kept = kept[sort_order(owner[kept])]
        self.impossible: Bools = np.bincount(owner[kept], minlength=len(cases)) == 0
        self._owner = number(owner[kept])[0]
        self._starts = np.flatnonzero(is_first(self._owner))
        self._log_chance = np.log(chance[kept] / totals[owner[kept]])

        # Only the pairs and signals that some kept completion uses are summed.
        self._pair, examples = number(pair[kept])
        used = pair[kept[examples]]
        self._free, examples = number(signal[firsts[used]])
        active = piece.active(signals[signal[firsts[used[examples]]]])
        within = np.vstack([allowed[used], np.ones((len(active), allowed.shape[1]), bool)])
        shares = cases.structure.shares[piece.clauses][:, cases.parameters]
        settings = np.vstack([active[self._free], active])
        self._moments, self.costly = moments_of(piece, shares, settings, within)

    def holds_at(self, weights: Floats) -> bool:
        return True

    def redrawn(self, weights: Floats) -> Self:
        return self

    def at_rates(self, rates: Floats) -> Self:
        moved = copy(self)
        if len(self._owner) > len(self._starts):
            every = completions(self.cases.piece, self.cases.chances_at(rates), _ALL)
            chance = np.concatenate([p.chance.reshape(-1) for _, parts in every for p in parts])
            moved._log_chance = np.log(np.maximum(chance[self._kept], np.finfo(float).tiny))
        return moved

    def at(self, weights: Floats, tally: Floats) -> tuple[Floats, Slope]:
        log_sums, means, covariance = self._moments(weights[self.cases.parameters])
        pairs, tally = len(self._free), tally[~self.impossible]
        logs = (log_sums[:pairs] - log_sums[pairs:][self._free])[self._pair] + self._log_chance
        top = np.maximum.reduceat(logs, self._starts)
        shares = np.exp(logs - top[self._owner])
        totals = np.add.reduceat(shares, self._starts)
        shares /= totals[self._owner]
        mass = np.bincount(self._pair, shares * tally[self._owner], pairs)
        factors = np.append(mass, -np.bincount(self._free, mass)).astype(float)

        def curvature() -> Floats:
            total = -covariance(factors).reshape(means.shape[1], means.shape[1])
            if len(self._pair) > len(tally):
                from scipy.sparse import csr_array

                gradients = means[:pairs] - means[pairs:][self._free]
                ends = np.append(self._starts, len(shares))
                mixed = csr_array((shares, self._pair, ends), (len(tally), pairs)) @ gradients
                total += (mixed.T * tally) @ mixed - (gradients.T * mass) @ gradients
            return total

        values = np.zeros(len(self.cases))
        values[~self.impossible] = found = top + np.log(totals)
        return values, Slope(float(tally @ found), factors @ means, curvature)


class _Mixtures(NamedTuple):
    """For every completion of every case: the case, its row of `signals` and its probability."""

    owner: Ints
    signal: Ints
    chance: Floats
    signals: Bools


def _mixtures(piece: Piece, chances: Floats) -> _Mixtures:
    owner, index, chance = [], [], []
    tables: list[Bools] = []
    for signals, parts in completions(piece, chances, _ALL):
        before = sum(map(len, tables))
        tables.append(signals)
        for part in parts:
            owner.append(np.repeat(part.cases, part.rows.shape[1]))
            index.append(part.rows.reshape(-1) + before)
            chance.append(part.chance.reshape(-1))
    signals = np.concatenate(tables)
    renamed, examples = number_rows(np.packbits(signals, axis=1).T, len(signals))
    return _Mixtures(
        np.concatenate(owner),
        renamed[np.concatenate(index)],
        np.concatenate(chance),
        signals[examples],
    )

"""Solves one piece at a time, at given weights and rates, for inputs with a column a row."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from musterpoint.mln.arrays import Array, Bools, Floats, Ints
from musterpoint.mln.batch.averaging import Estimate, NoWay, average
from musterpoint.mln.batch.chain import WORTH_A_CHAIN
from musterpoint.mln.batch.completions import cases_of, chances_of
from musterpoint.mln.batch.pieces import Piece
from musterpoint.mln.batch.staged import Staged
from musterpoint.mln.batch.structure import RowConflict, Structure

_CACHED_PIECES = 4096


class Weighted:
    """Results come as each row's case and an estimate for each case. `rows` are for errors."""

    def __init__(self, structure: Structure, weights: Floats, rates: Floats) -> None:
        self.structure, self.rates = structure, rates
        self.clause_weights = structure.clause_weights(weights)
        self.staged = lru_cache(_CACHED_PIECES)(self._staged)

    def marginals(self, piece: Piece, rows: Ints, columns: Ints) -> tuple[Ints, Estimate]:
        def measure(signals: Bools) -> tuple[Bools, Array]:
            solution = piece.solve(piece.active(signals), self.clause_weights[piece.clauses])
            return np.isfinite(solution.log_sums), solution.slots[:, piece.slots]

        def whole(chances: Floats) -> Estimate:
            return average(piece, chances, measure, len(piece.slots))

        staged = self.staged(piece)
        return self._by_case(piece, rows, columns, staged.marginals if staged else whole)

    def counts(self, piece: Piece, rows: Ints, columns: Ints) -> tuple[Ints, Estimate]:
        weights, shares = self.clause_weights[piece.clauses], self.structure.shares[piece.clauses]

        def measure(signals: Bools) -> tuple[Bools, Array]:
            active = piece.active(signals)
            solution = piece.solve(active, weights, clauses=True)
            # A conjunction is true when its negated clause is violated.
            true = active @ np.maximum(shares, 0) - solution.violations @ shares
            return np.isfinite(solution.log_sums), true

        return self._by_case(
            piece, rows, columns, lambda chances: average(piece, chances, measure, shares.shape[1])
        )

    def _staged(self, piece: Piece) -> Staged | None:
        chain = self.structure.chain(piece) if piece.state_count > WORTH_A_CHAIN else None
        if chain and len(chain.stages) > 1 and chain.is_safe(self.clause_weights):
            return Staged(piece, chain, self.clause_weights)
        return None

    def _by_case(
        self, piece: Piece, rows: Ints, columns: Ints, estimate: Callable[[Floats], Estimate]
    ) -> tuple[Ints, Estimate]:
        case, examples = cases_of(piece, columns)
        try:
            return case, estimate(chances_of(piece, columns[:, examples], self.rates))
        except NoWay as error:
            raise RowConflict.unlikely(int(rows[examples[error.args[0]]])) from None

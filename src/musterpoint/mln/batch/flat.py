"""A model as a few matrices, for the least delay on a few rows.

These work in plain probabilities, not logs. Where those would underflow they give None, and the
caller takes the general path.
"""

from collections.abc import Sequence

import numpy as np

from musterpoint.mln.arrays import Floats, Ints
from musterpoint.mln.batch.cliques import Large
from musterpoint.mln.batch.pieces import FEW_STATES, MOST_LISTED_STATES, Piece
from musterpoint.mln.batch.tables import LEAST_TOTAL, Table, holding

_MOST_CELLS = 1 << 21


class Flat:
    """Marginals for rows without unobserved inputs.

    The states of all `listed` pieces are scored together. The `others` are solved one by one.
    """

    @classmethod
    def of(
        cls, pieces: Sequence[Piece], weights: Floats, inputs: int, constant: Floats
    ) -> "Flat | None":
        """None if the matrices would be too large to pay."""
        for most in (MOST_LISTED_STATES, FEW_STATES, 2):
            listed = [piece for piece in pieces if piece.state_count <= most]
            others = [piece for piece in pieces if piece.state_count > most]
            rows = sum(len(piece.clauses) + len(piece.outputs) for piece in listed)
            cells = rows * sum(piece.state_count for piece in listed)
            if listed and cells + inputs * sum(len(p.clauses) for p in others) <= _MOST_CELLS:
                return cls(listed, others, weights, inputs, constant)
        return None

    def __init__(
        self,
        listed: Sequence[Piece],
        others: Sequence[Piece],
        weights: Floats,
        inputs: int,
        constant: Floats,
    ) -> None:
        self._table = Table(listed, weights, inputs)
        starts = self._table.starts
        self._sums = np.zeros((starts[-1], len(constant)))
        # A constant output is one that holds in every state of the first piece, or in none.
        self._sums[: starts[1]] = constant
        self._firsts, self._divisor = starts[:-1], np.zeros(len(constant), np.intp)
        for number, piece in enumerate(listed):
            self._sums[starts[number] : starts[number + 1], piece.outputs] = holding(piece)
            self._divisor[piece.outputs] = number
        self._others = [Large(piece, weights, inputs) for piece in others]
        gates = inputs * sum(len(piece.clauses) for piece in others)
        self.cells = self._table.cells + gates + 40 * int(starts[-1])

    def marginals(self, rows: Ints) -> Floats | None:
        """For one row or several. None also if some row leaves the hard rules no way to hold."""
        states = self._table.weigh(rows)
        totals = np.add.reduceat(states, self._firsts, axis=-1)
        if totals.item(totals.argmin()) < LEAST_TOTAL:
            return None
        result: Floats = states.dot(self._sums) / totals.take(self._divisor, axis=-1)
        for other in self._others:
            if (own := other.marginals(rows)) is None:
                return None
            result[..., other.piece.outputs] = own
        return np.minimum(result, 1.0, out=result)

"""All pieces of a small model as three matrices, for the least delay on a few rows."""

from collections.abc import Sequence

import numpy as np

from musterpoint.mln.arrays import Floats, Ints, owners, starts_of
from musterpoint.mln.batch.pieces import FORBIDDEN, MOST_LISTED_STATES, Piece

_MOST_CELLS = 1 << 21


class Flat:
    """Marginals for rows without unobserved inputs, from the listed states of every piece."""

    @staticmethod
    def fits(pieces: Sequence[Piece]) -> bool:
        states = [piece.state_count for piece in pieces]
        clauses = sum(len(piece.clauses) + len(piece.outputs) for piece in pieces)
        return (
            0 < max(states, default=0) <= MOST_LISTED_STATES
            and sum(states) * clauses <= _MOST_CELLS
        )

    def __init__(
        self, pieces: Sequence[Piece], weights: Floats, inputs: int, constant: Floats
    ) -> None:
        sizes = np.array([piece.state_count for piece in pieces])
        starts = starts_of(sizes)
        self._starts, self._piece = starts[:-1], owners(sizes)
        # The first half of the rows add up each output's states, and the second half its piece's.
        self._sums = np.zeros((2, len(constant), starts[-1]))
        self._sums[0], self._sums[1] = constant[:, None], 1
        scores: dict[bytes, Floats] = {bytes(inputs): np.zeros(starts[-1])}
        for piece, start, end in zip(pieces, starts, starts[1:], strict=False):
            self._sums[:, piece.outputs] = 0
            self._sums[0, piece.outputs, start:end] = piece.listing.slots[:, piece.slots].T
            self._sums[1, piece.outputs, start:end] = 1
            reads = np.zeros((len(piece.signals), inputs))
            for read, (names, values) in zip(reads, piece.signals, strict=True):
                read[names] = 2 * np.array(values) - 1
            costs = piece.listing.violated * np.minimum(weights[piece.clauses], FORBIDDEN)
            for gate, cost in zip((piece.gates.T @ reads).astype(np.int8), costs.T, strict=True):
                scores.setdefault(gate.tobytes(), np.zeros(starts[-1]))[start:end] -= cost
        self._gates = np.array([np.frombuffer(gate, np.int8) for gate in scores], float)
        self._needed = (self._gates > 0).sum(axis=1)
        self._scores = np.array(list(scores.values()))
        self._sums = self._sums.reshape(-1, starts[-1]).T.copy()
        self._gates = self._gates.T.copy()
        self._outputs = len(constant)
        self._hard = any(piece.network.hard.any() for piece in pieces)
        self.cells = self._scores.size + self._gates.size + 40 * int(starts[-1])

    def marginals(self, rows: Ints) -> Floats | None:
        """For one row or several. None if some row leaves the hard rules no way to hold."""
        scores = np.dot(np.dot(rows, self._gates) >= self._needed, self._scores)
        top = np.maximum.reduceat(scores, self._starts, axis=-1)
        if self._hard and top.min() < -FORBIDDEN / 2:
            return None
        scores -= top.take(self._piece, axis=-1)
        sums = np.dot(np.exp(scores, out=scores), self._sums)
        result: Floats = sums[..., : self._outputs] / sums[..., self._outputs :]
        return np.minimum(result, 1.0, out=result)

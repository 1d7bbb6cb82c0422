"""The weights of listed states, straight from a row of inputs and not in log space."""

from collections.abc import Sequence

import numpy as np

from musterpoint.mln.arrays import Bools, Floats, Ints, starts_of
from musterpoint.mln.batch.pieces import FORBIDDEN, Piece

# No state weighs over 1, so beside a total this large, whatever has underflowed is negligible.
LEAST_TOTAL = 1e-200


class Gates:
    """Each column of `reads` has 1 or -1 for the inputs that must be true or false."""

    def __init__(self, reads: Floats) -> None:
        self._reads = reads.astype(np.float32, order="C")
        self._needed = (reads > 0).sum(axis=0, dtype=np.float32)

    def open(self, rows: Ints) -> Bools:
        passed: Bools = rows.dot(self._reads) >= self._needed
        return passed


class Table:
    """Every state of some pieces, side by side. Clauses behind one gate share a row of scores."""

    def __init__(self, pieces: Sequence[Piece], weights: Floats, inputs: int) -> None:
        self.starts = starts = starts_of(np.array([piece.state_count for piece in pieces]))
        scores: dict[bytes, Floats] = {bytes(inputs): np.zeros(starts[-1])}
        for piece, start, end in zip(pieces, starts, starts[1:], strict=False):
            costs = piece.listing.violated * np.minimum(weights[piece.clauses], FORBIDDEN)
            costs -= costs.min(axis=0)
            for gate, cost in zip(reads_of(piece, inputs).astype(np.int8), costs.T, strict=True):
                scores.setdefault(gate.tobytes(), np.zeros(starts[-1]))[start:end] -= cost
        self._gates = Gates(np.array([np.frombuffer(gate, np.int8) for gate in scores]).T)
        self._scores = np.array(list(scores.values()))
        self.cells = self._scores.size + inputs * len(scores)

    def weigh(self, rows: Ints) -> Floats:
        """The weight of each state, from 0 to 1."""
        scores: Floats = self._gates.open(rows).dot(self._scores)
        return np.exp(scores, out=scores)


def holding(piece: Piece) -> Floats:
    """For each state and output, whether it holds."""
    return piece.listing.slots[:, piece.slots]


def reads_of(piece: Piece, inputs: int) -> Floats:
    """For each clause and input: 1 or -1 if the clause counts only with it true or false."""
    reads = np.zeros((len(piece.signals), inputs))
    for read, (names, values) in zip(reads, piece.signals, strict=True):
        read[names] = 2 * np.array(values) - 1
    return piece.gates.T @ reads

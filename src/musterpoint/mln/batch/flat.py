"""A model as a few matrices, for the least delay on a few rows."""

from collections.abc import Sequence

import numpy as np

from musterpoint.mln.arrays import Floats, Ints, owners, starts_of
from musterpoint.mln.batch.pieces import FEW_STATES, FORBIDDEN, MOST_LISTED_STATES, Piece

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
        sizes = np.array([piece.state_count for piece in listed])
        starts = starts_of(sizes)
        self._starts, self._piece = starts[:-1], owners(sizes)
        self._sums = np.zeros((starts[-1], len(constant)))
        # A constant output is one that holds in every state of the first piece, or in none.
        self._sums[: starts[1]] = constant
        self._divisor = np.zeros(len(constant), np.intp)
        scores: dict[bytes, Floats] = {bytes(inputs): np.zeros(starts[-1])}
        for number, (piece, start, end) in enumerate(zip(listed, starts, starts[1:], strict=False)):
            self._sums[start:end, piece.outputs] = piece.listing.slots[:, piece.slots]
            self._divisor[piece.outputs] = number
            costs = piece.listing.violated * np.minimum(weights[piece.clauses], FORBIDDEN)
            for gate, cost in zip(_gates(piece, inputs).astype(np.int8), costs.T, strict=True):
                scores.setdefault(gate.tobytes(), np.zeros(starts[-1]))[start:end] -= cost
        gates = [np.array([np.frombuffer(gate, np.int8) for gate in scores], float)]
        gates += [_gates(piece, inputs) for piece in others]
        self._gates = np.vstack(gates).T.astype(np.float32, order="C")
        self._needed = (self._gates > 0).sum(axis=0, dtype=np.float32)
        self._scores = np.array(list(scores.values()))
        ends = np.cumsum([len(own) for own in gates]).tolist()
        self._others = [
            (piece, slice(start, end), weights[piece.clauses])
            for piece, start, end in zip(others, ends, ends[1:], strict=False)
        ]
        self._hard = any(piece.network.hard.any() for piece in listed)
        self.cells = self._scores.size + self._gates.size + 40 * int(starts[-1])

    def marginals(self, rows: Ints) -> Floats | None:
        """For one row or several. None if some row leaves the hard rules no way to hold."""
        active = np.dot(rows, self._gates) >= self._needed
        scores = np.dot(active[..., : len(self._scores)], self._scores)
        top = np.maximum.reduceat(scores, self._starts, axis=-1)
        if self._hard and top.min() < -FORBIDDEN / 2:
            return None
        scores -= top.take(self._piece, axis=-1)
        totals = np.add.reduceat(np.exp(scores, out=scores), self._starts, axis=-1)
        result: Floats = np.dot(scores, self._sums) / totals.take(self._divisor, axis=-1)
        for piece, clauses, weights in self._others:
            solution = piece.solve(np.atleast_2d(active[..., clauses]), weights)
            if not np.isfinite(solution.log_sums).all():
                return None
            result[..., piece.outputs] = solution.slots[:, piece.slots]
        return np.minimum(result, 1.0, out=result)


def _gates(piece: Piece, inputs: int) -> Floats:
    """For each clause and input: 1 or -1 if the clause counts only with it true or false."""
    reads = np.zeros((len(piece.signals), inputs))
    for read, (names, values) in zip(reads, piece.signals, strict=True):
        read[names] = 2 * np.array(values) - 1
    return piece.gates.T @ reads

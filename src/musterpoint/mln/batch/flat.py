"""A model as a few matrices, for the least delay on a few rows.

These work in plain probabilities, not logs. Where those would underflow they give None, and the
caller takes the general path.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from musterpoint.mln.arrays import Bools, Floats, Ints, starts_of
from musterpoint.mln.batch.pieces import FEW_STATES, FORBIDDEN, MOST_LISTED_STATES, Piece
from musterpoint.mln.exact.elimination import eliminate
from musterpoint.mln.network import Network

_MOST_CELLS, _MOST_TREE_CELLS = 1 << 21, 1 << 18
# No state weighs over 1, so beside a total this large, whatever has underflowed is negligible.
_LEAST_TOTAL, _MOST_TREE_STATES = 1e-200, 1e50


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
        self._table = _Table(listed, weights, inputs)
        starts = self._table.starts
        self._sums = np.zeros((starts[-1], len(constant)))
        # A constant output is one that holds in every state of the first piece, or in none.
        self._sums[: starts[1]] = constant
        self._firsts, self._divisor = starts[:-1], np.zeros(len(constant), np.intp)
        for number, piece in enumerate(listed):
            self._sums[starts[number] : starts[number + 1], piece.outputs] = _holding(piece)
            self._divisor[piece.outputs] = number
        self._others = [_Large(piece, weights, inputs) for piece in others]
        gates = inputs * sum(len(piece.clauses) for piece in others)
        self.cells = self._table.cells + gates + 40 * int(starts[-1])

    def marginals(self, rows: Ints) -> Floats | None:
        """For one row or several. None also if some row leaves the hard rules no way to hold."""
        states = self._table.weigh(rows)
        totals = np.add.reduceat(states, self._firsts, axis=-1)
        if totals.item(totals.argmin()) < _LEAST_TOTAL:
            return None
        result: Floats = states.dot(self._sums) / totals.take(self._divisor, axis=-1)
        for other in self._others:
            if (own := other.marginals(rows)) is None:
                return None
            result[..., other.piece.outputs] = own
        return np.minimum(result, 1.0, out=result)


class _Gates:
    """Each column of `reads` has 1 or -1 for the inputs that must be true or false."""

    def __init__(self, reads: Floats) -> None:
        self._reads = reads.astype(np.float32, order="C")
        self._needed = (reads > 0).sum(axis=0, dtype=np.float32)

    def open(self, rows: Ints) -> Bools:
        passed: Bools = rows.dot(self._reads) >= self._needed
        return passed


class _Table:
    """Every state of some pieces, side by side. Clauses behind one gate share a row of scores."""

    def __init__(self, pieces: Sequence[Piece], weights: Floats, inputs: int) -> None:
        self.starts = starts = starts_of(np.array([piece.state_count for piece in pieces]))
        scores: dict[bytes, Floats] = {bytes(inputs): np.zeros(starts[-1])}
        for piece, start, end in zip(pieces, starts, starts[1:], strict=False):
            costs = piece.listing.violated * np.minimum(weights[piece.clauses], FORBIDDEN)
            costs -= costs.min(axis=0)
            for gate, cost in zip(_reads(piece, inputs).astype(np.int8), costs.T, strict=True):
                scores.setdefault(gate.tobytes(), np.zeros(starts[-1]))[start:end] -= cost
        self._gates = _Gates(np.array([np.frombuffer(gate, np.int8) for gate in scores]).T)
        self._scores = np.array(list(scores.values()))
        self.cells = self._scores.size + inputs * len(scores)

    def weigh(self, rows: Ints) -> Floats:
        """The weight of each state, from 0 to 1."""
        scores: Floats = self._gates.open(rows).dot(self._scores)
        return np.exp(scores, out=scores)


class _Clique(NamedTuple):
    """`here` and `above` number its states and its parent's by the variables that they share."""

    table: _Table
    parent: int
    here: Ints
    above: Ints
    outputs: Ints
    holding: Floats


class _Large:
    """A piece with too many states to list. For one row, its junction tree's cliques are listed."""

    def __init__(self, piece: Piece, weights: Floats, inputs: int) -> None:
        self.piece, self._weights, self._inputs = piece, weights, inputs
        self._gates = _Gates(_reads(piece, inputs).T)

    def marginals(self, rows: Ints) -> Floats | None:
        if rows.ndim == 1 and self._cliques:
            return self._pass_messages(rows)
        active = np.atleast_2d(self._gates.open(rows))
        solution = self.piece.solve(active, self._weights[self.piece.clauses])
        return solution.slots[:, self.piece.slots] if np.isfinite(solution.log_sums).all() else None

    def _pass_messages(self, row: Ints) -> Floats | None:
        cliques = self._cliques
        states = [clique.table.weigh(row) for clique in cliques]
        sent = {}
        for number in range(len(cliques) - 1, 0, -1):
            clique = cliques[number]
            sent[number] = np.bincount(clique.here, states[number])
            states[clique.parent] *= sent[number].take(clique.above)
        if (total := states[0].sum()) < _LEAST_TOTAL:
            return None
        result = np.empty(len(self.piece.outputs))
        for number, clique in enumerate(cliques):
            if number:
                shared = np.bincount(clique.above, states[clique.parent])
                states[number] *= (shared / (sent[number] + math.ulp(0))).take(clique.here)
            result[clique.outputs] = states[number].dot(clique.holding)
        return np.asarray(result / total)

    @cached_property
    def _cliques(self) -> list[_Clique]:
        """Parents first; none if they would be too large."""
        piece, network = self.piece, self.piece.network
        if piece.state_count > _MOST_TREE_STATES or not (tree := _junction_tree(network)):
            return []
        scopes, parents, home = tree
        # Of a clause's variables, the first to be summed out has the clique that holds them all.
        clause_home = np.maximum.reduceat(home[network.literal_variable], network.starts[:-1])
        output_home = home[network.slot_variable[piece.slots]]
        cliques: list[_Clique] = []
        values: list[Ints] = []
        for number, (scope, parent) in enumerate(zip(scopes, parents, strict=True)):
            outputs = np.flatnonzero(output_home == number)
            part = _part(piece, scope, np.flatnonzero(clause_home == number), outputs)
            values.append(part.listing.states)
            shared = np.flatnonzero(scope & scopes[parent])
            strides = np.zeros(len(scope), np.intp)
            strides[shared] = np.cumprod(network.sizes[shared]) // network.sizes[shared]
            here, above = values[number] @ strides[scope], values[parent] @ strides[scopes[parent]]
            table = _Table([part], self._weights, self._inputs)
            cliques.append(_Clique(table, parent, here, above, outputs, _holding(part)))
        return cliques


def _junction_tree(network: Network) -> tuple[list[Bools], list[int], Ints] | None:
    """A mask of each clique's variables, its parent, and the clique that sums out each variable."""
    count = len(network.sizes)
    order = eliminate(network, np.full(network.component.max() + 1, float(_MOST_TREE_CELLS)))
    if order.cells.sum() > _MOST_TREE_CELLS:
        return None
    scopes, parents, home = [np.zeros(count, bool)], [0], np.zeros(count, np.intp)
    for variable in np.argsort(order.level)[::-1]:
        neighbours = order.neighbour[order.variable == variable]
        number = int(home[neighbours].max(initial=0))
        scope = scopes[number]
        small = network.sizes[scope].prod() * network.sizes[variable] <= FEW_STATES
        # A variable joins its neighbours' clique if that wastes nothing, or is small anyway.
        if len(neighbours) < scope.sum() and not small:
            scopes.append(np.isin(np.arange(count), neighbours))
            parents.append(number)
            number = len(scopes) - 1
        scopes[number][variable], home[variable] = True, number
    return scopes, parents, home


def _part(piece: Piece, scope: Bools, clauses: Ints, outputs: Ints) -> Piece:
    part = piece.network.select(clauses).part(scope)
    slots = np.searchsorted(part.slots, piece.slots[outputs])
    return replace(
        piece,
        network=part.network,
        clauses=piece.clauses[clauses],
        gates=piece.gates[:, clauses],
        outputs=outputs,
        slots=slots,
    )


def _holding(piece: Piece) -> Floats:
    """For each state and output, whether it holds."""
    return piece.listing.slots[:, piece.slots]


def _reads(piece: Piece, inputs: int) -> Floats:
    """For each clause and input: 1 or -1 if the clause counts only with it true or false."""
    reads = np.zeros((len(piece.signals), inputs))
    for read, (names, values) in zip(reads, piece.signals, strict=True):
        read[names] = 2 * np.array(values) - 1
    return piece.gates.T @ reads

"""Solves a piece that is too large to list, with the least delay on one row."""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from musterpoint.mln.arrays import Bools, Floats, Ints
from musterpoint.mln.batch.pieces import FEW_STATES, Piece
from musterpoint.mln.batch.tables import LEAST_TOTAL, Gates, Table, holding, reads_of
from musterpoint.mln.exact.elimination import eliminate
from musterpoint.mln.network import Network

_MOST_TREE_CELLS, _MOST_TREE_STATES = 1 << 18, 1e50


class _Clique(NamedTuple):
    """`here` and `above` number its states and its parent's by the variables that they share."""

    table: Table
    parent: int
    here: Ints
    above: Ints
    outputs: Ints
    holding: Floats


class Large:
    """A piece with too many states to list. For one row, its junction tree's cliques are listed."""

    def __init__(self, piece: Piece, weights: Floats, inputs: int) -> None:
        self.piece, self._weights, self._inputs = piece, weights, inputs
        self._gates = Gates(reads_of(piece, inputs).T)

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
        if (total := states[0].sum()) < LEAST_TOTAL:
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
            table = Table([part], self._weights, self._inputs)
            cliques.append(_Clique(table, parent, here, above, outputs, holding(part)))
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

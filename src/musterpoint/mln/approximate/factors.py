"""Belief propagation's tables: clauses over the same few variables, taken as one factor.

Apart, the two clauses of an equivalence would form a loop, and count its evidence twice.
"""

import math
from typing import NamedTuple

import numpy as np

from musterpoint.mln.approximate.kernel import inlined, kernel
from musterpoint.mln.arrays import Array, Floats, Ints, number_ragged, owners, spans, starts_of
from musterpoint.mln.exact.cells import false_cells
from musterpoint.mln.network import Network

DAMPING = 0.5
_MOST_CELLS, _CELLS_A_CLAUSE = 1 << 16, 64


class Tables(NamedTuple):
    """A table has a run of axes and a run of cells. An axis has a run of `messages`."""

    axis_starts: Array
    first_slot: Array
    message_starts: Array
    cell_starts: Array
    costs: Array
    messages: Array
    fresh: Array
    beliefs: Array


class Factors:
    """The tables of a network with finite weights, and which `clauses` they stand for."""

    def __init__(self, network: Network) -> None:
        starts = network.part_starts
        variables, lengths = network.literal_variable[network.new_part], np.diff(starts)
        scope, examples = number_ragged(starts, variables)
        bits = np.bincount(owners(lengths), np.log2(network.sizes[variables]), len(lengths))
        cells, sharing = np.exp2(np.minimum(bits[examples], 40)).round(), np.bincount(scope)
        chosen = (sharing > 1) & (lengths[examples] > 1)
        chosen &= cells <= np.minimum(_CELLS_A_CLAUSE * sharing, _MOST_CELLS)
        self.clauses = np.flatnonzero(chosen[scope])

        examples = examples[chosen]
        axes = variables[spans(starts[examples], lengths[examples])]
        cell_starts = starts_of(cells[chosen].astype(np.int64))
        message_starts = starts_of(network.sizes[axes])
        self._clause, cell, _ = false_cells(network.select(self.clauses))
        table: Ints = (np.cumsum(chosen) - 1)[scope[self.clauses]]
        self._cell = cell_starts[table[self._clause]] + cell
        weights = network.weights[self.clauses[self._clause]]
        self.tables = Tables(
            starts_of(lengths[examples]),
            network.offsets[axes],
            message_starts,
            cell_starts,
            np.bincount(self._cell, weights, cell_starts[-1]).astype(float),
            *(np.zeros(size) for size in (message_starts[-1], message_starts[-1], cell_starts[-1])),
        )

    def violations(self) -> Floats:
        """The probability that each of `clauses` is false."""
        chances = np.exp(self.tables.beliefs[self._cell])
        return np.bincount(self._clause, chances, len(self.clauses)).astype(float)


@inlined
def log_add(left: float, right: float) -> float:
    top = max(left, right)
    return top if min(left, right) < top - 40 else top + math.log1p(math.exp(-abs(left - right)))


@kernel
def update_tables(tables: Tables, logs: Array, first: int, end: int) -> float:
    """Send these tables' messages, which add to `logs`. Returns the largest change."""
    largest, starts, beliefs = 0.0, tables.message_starts, tables.beliefs
    for table in range(first, end):
        low, high = tables.axis_starts[table], tables.axis_starts[table + 1]
        base, total = tables.cell_starts[table], -np.inf
        for at in range(starts[low], starts[high]):
            tables.fresh[at] = -np.inf
        for cell in range(base, tables.cell_starts[table + 1]):
            belief, rest = -tables.costs[cell], cell - base
            for axis in range(high - 1, low - 1, -1):
                rest, value = divmod(rest, starts[axis + 1] - starts[axis])
                slot = tables.first_slot[axis] + value
                belief += logs[slot] - tables.messages[starts[axis] + value]
            beliefs[cell], total, rest = belief, log_add(total, belief), cell - base
            for axis in range(high - 1, low - 1, -1):
                rest, value = divmod(rest, starts[axis + 1] - starts[axis])
                at = starts[axis] + value
                tables.fresh[at] = log_add(tables.fresh[at], belief)
        for cell in range(base, tables.cell_starts[table + 1]):
            beliefs[cell] -= total
        for axis in range(low, high):
            shift, top = tables.first_slot[axis] - starts[axis], -np.inf
            for at in range(starts[axis], starts[axis + 1]):
                tables.fresh[at] -= logs[at + shift] - tables.messages[at]
                top = max(top, tables.fresh[at])
            for at in range(starts[axis], starts[axis + 1]):
                change = DAMPING * (tables.fresh[at] - top - tables.messages[at])
                tables.messages[at] += change
                logs[at + shift] += change
                largest = max(largest, abs(change) / max(abs(tables.messages[at]), 1.0))
    return largest

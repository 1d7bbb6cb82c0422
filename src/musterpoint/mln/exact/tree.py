"""Message passing on a laid-out junction tree, in log space, for a batch of weightings.

Weights may be complex: the imaginary part of a result is then its exact directional derivative
(the complex step), which is how learning gets curvature.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from musterpoint.mln.arrays import Array, Ints, add_up, number
from musterpoint.mln.exact.layout import BACK, FRONT, WHOLE, WIDE, Group, Link, lay_out, middle
from musterpoint.mln.network import Network

# Any size does whose square vanishes in rounding.
COMPLEX_STEP = 1e-30


class Solution(NamedTuple):
    """With one column a weighting: the log partition sum of each component, the probability of
    each slot and, if asked for, the probability that each clause is violated."""

    log_sums: Array
    slots: Array
    violations: Array


class Tree:
    """`examples` has the first variable of each component, in the order of the log sums."""

    def __init__(
        self, network: Network, level: Ints, variable: Ints, neighbour: Ints, component: Ints
    ) -> None:
        self.clauses, self.slots = len(network.weights), int(network.offsets[-1])
        self._component, self.examples = number(component)
        np.minimum.at(self.examples, self._component, np.arange(len(component)))
        self._offsets = network.offsets
        self._count = len(network.sizes)
        self._layout = lay_out(network, level, variable, neighbour)
        self._cliques = list(enumerate(self._layout.groups))[self._layout.leaves :]

    def _slots(self, group: Group) -> Ints:
        return self._offsets[group.variables[:, 0]] + np.arange(group.shape[0])[:, None]

    def _collect(self, weights: Array, bias: Array | None, best: bool) -> tuple[list[Array], Array]:
        """Each clique's distribution of its variable given the rest, or with `best` its best value.

        Also returns the log sum (or maximum) of each component.
        """
        batch = weights.shape[1]
        messages = self._leaf_tables(weights)
        tables = []
        totals = np.zeros((len(self.examples), batch), weights.dtype)
        for _, group in self._cliques:
            table = _gather(group, messages, batch, weights.dtype)
            if bias is not None:
                table += bias[self._slots(group)][:, None]
            message = table.real.max(axis=0)
            if best:
                table = table.argmax(axis=0)
            else:
                possible = message > -np.inf
                table -= np.where(possible, message, 0)
                np.exp(table, out=table)
                total = np.where(possible, table.sum(axis=0), 1)
                table /= total
                message = message + np.log(total)
            tables.append(table)
            messages.append(message)
            if len(group.shape) == 1:
                totals[self._component[group.variables[:, 0]]] = message[0]
        return tables, totals

    def marginals(self, weights: Array, bias: Array | None, clauses: bool) -> Solution:
        groups, leaves = self._layout[:2]
        tables, totals = self._collect(weights, bias, best=False)
        batch = weights.shape[1]
        slots = np.empty((self._offsets[-1], batch), totals.dtype)
        shared: dict[int, Array] = {}
        for position, group in reversed(self._cliques):
            belief = tables.pop()
            if len(group.shape) > 1:
                belief *= shared.pop(position)
            links = [link for link in group.links if clauses or link.source >= leaves]
            halves = _halves(group, belief, {link.half for link in links})
            first_axis = halves.get(FRONT, belief)
            slots[self._slots(group)] = first_axis.sum(axis=1)
            for link in links:
                part = _summed_to(link, halves[link.half], batch)
                if link.source not in shared:
                    rows = len(groups[link.source].variables)
                    shared[link.source] = np.empty((len(part), rows, batch), totals.dtype)
                shared[link.source][:, link.rows] = part.take(link.parent_of, axis=1)
        if not (clauses and leaves):
            return Solution(totals, slots, np.zeros_like(weights))
        return Solution(totals, slots, self._violations(shared, len(weights)))

    def _leaf_tables(self, weights: Array) -> list[Array]:
        groups, leaves, (cell_clause, cell, cell_sign) = self._layout
        shapes = [(*g.padded, len(g.variables), weights.shape[1]) for g in groups[:leaves]]
        ends = np.cumsum([0, *(math.prod(shape[:-1]) for shape in shapes)])
        costs = weights[cell_clause]
        costs[cell_sign < 0] *= -1
        flat = -add_up(cell, costs, int(ends[-1]))
        tables = []
        for group, shape, start, end in zip(groups, shapes, ends, ends[1:], strict=False):
            table = flat[start:end].reshape(shape)
            for axis, size in enumerate(group.shape):
                if size >= WIDE:
                    table = np.add(*np.split(table, [size], axis))
            tables.append(table.reshape(group.cells, *shape[-2:]))
        return tables

    def _violations(self, leaf_beliefs: dict[int, Array], clauses: int) -> Array:
        groups, leaves, (cell_clause, cell, cell_sign) = self._layout
        tables = []
        for position, group in enumerate(groups[:leaves]):
            table = leaf_beliefs[position].reshape(*group.shape, len(group.variables), -1)
            for axis, size in enumerate(group.shape):
                if size >= WIDE:
                    table = np.concatenate([table, table.sum(axis, keepdims=True)], axis)
            tables.append(table.reshape(-1, table.shape[-1]))
        return add_up(cell_clause, np.concatenate(tables)[cell] * cell_sign[:, None], clauses)

    def states(
        self, weights: Array, bias: Array | None, random: np.random.Generator | None
    ) -> tuple[Ints, Array]:
        """A sample for each weighting or, without `random`, the best state; and the totals."""
        tables, totals = self._collect(weights, bias, best=random is None)
        state = np.zeros((self._count, weights.shape[1]), np.int64)
        columns = np.arange(weights.shape[1])
        for _, group in reversed(self._cliques):
            cell = np.zeros((len(group.variables), len(columns)), np.int64)
            for size, others in zip(group.shape[1:], group.variables.T[1:], strict=True):
                cell = cell * size + state[others]
            picked = tables.pop()[..., cell, np.arange(len(cell))[:, None], columns]
            state[group.variables[:, 0]] = picked if random is None else draw(picked, random)
        return state, totals


def _gather(group: Group, messages: list[Array], batch: int, dtype: np.dtype[Any]) -> Array:
    """The sum of the messages into these cliques: (first axis, other axes, cliques, weightings)."""
    first, rows = group.shape[0], len(group.variables)
    front, back = (
        math.prod(group.shape[1 : middle(group.shape)]),
        math.prod(group.shape[middle(group.shape) :]),
    )
    cells = {WHOLE: (front, back), FRONT: (front, 1), BACK: (1, back)}
    halves = {link.half for link in group.links} | {WHOLE}
    tables = {half: np.zeros((first, *cells[half], rows, batch), dtype) for half in halves}
    for link in group.links:
        message = messages[link.source].take(link.rows, axis=1)
        if len(link.firsts) < len(link.rows):
            message = np.add.reduceat(message, link.firsts, axis=1)
        folded = tables[link.half].reshape(*link.shape, rows, batch)
        folded[..., link.parents, :] += message.reshape(*link.spread, -1, batch)
    table = tables.pop(WHOLE)
    for half in sorted(tables):
        table += tables[half]
    return table.reshape(first, front * back, rows, batch)


def _halves(group: Group, belief: Array, wanted: set[int]) -> dict[int, Array]:
    """A belief, and its sums over the other half for each half that is wanted."""
    split = belief.reshape(
        len(belief), math.prod(group.shape[1 : middle(group.shape)]), -1, *belief.shape[2:]
    )
    axes = {FRONT: 2, BACK: 1}
    return {half: split.sum(axis=axes[half]) for half in wanted - {WHOLE}} | {WHOLE: belief}


def _summed_to(link: Link, belief: Array, batch: int) -> Array:
    """The belief of the link's parents over the variables that it shares with them."""
    part = belief.reshape(*link.shape, -1, batch)[..., link.parents, :]
    # One axis at a time, outermost first, keeps NumPy's inner loops long.
    for axis, size in enumerate(link.spread):
        if size < link.shape[axis]:
            part = part.sum(axis=axis, keepdims=True)
    return part.reshape(-1, len(link.firsts), batch)


def draw(chances: Array, random: np.random.Generator) -> Ints:
    """An index along the first axis, drawn by these chances."""
    running = np.cumsum(chances, axis=0)
    return np.asarray((running[:-1] <= random.random(running.shape[1:]) * running[-1]).sum(axis=0))

"""Decides which components of a network can be solved exactly, and solves them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from musterpoint.common.progress import Progress, silent
from musterpoint.mln.arrays import Array, Bools, Floats, Ints, groups
from musterpoint.mln.exact.elimination import Elimination, eliminate, too_dense
from musterpoint.mln.exact.shortening import shortened, too_tangled
from musterpoint.mln.exact.stacks import Stacks
from musterpoint.mln.exact.tree import Solution, Tree
from musterpoint.mln.network import Network, Part

_MOST_CELLS = 1 << 27
# Components are solved in batches, which bounds the memory that their tables take.
_CELLS_AT_ONCE, _LAYOUT_CELLS_A_VARIABLE = 1 << 23, 16


class Budget(NamedTuple):
    """Table cells for one component and for all. Each variable adds an allowance."""

    component: float = 1 << 25
    total: float = 1 << 27
    # Sampling a variable takes longer than this many cells.
    variable: float = 4096
    # Whether costly components get a second, slower search for an order.
    retry: bool = True

    def of(self, variables: Ints) -> Floats:
        """The most cells for components of these sizes."""
        most = max(self.component, _MOST_CELLS)
        return np.asarray(np.minimum(self.component + self.variable * variables, most), float)


# As much as fits in the default memory budget.
ALL_MEMORY = Budget(1 << 28, np.inf)


class _Batch(NamedTuple):
    """A tree, and where its variables, slots and clauses stand in the whole network.

    These have a column for each layer of a stack, and no rows for the helpers of `shortened`.
    """

    tree: Tree
    variables: Ints
    slots: Ints
    clauses: Ints

    def inputs(self, weights: Array, bias: Array | None) -> tuple[Array, Array | None]:
        """The tree's weights and bias, with a column for each layer and weighting."""
        own = _gathered(weights, self.clauses, self.tree.clauses, np.inf)
        return own, None if bias is None else _gathered(bias, self.slots, self.tree.slots, 0)


def _gathered(values: Array, at: Ints, rows: int, fill: float) -> Array:
    own = values[at].reshape(len(at), at.shape[1] * values.shape[1])
    return (
        own if len(at) == rows else np.vstack([own, np.full((rows - len(at), own.shape[1]), fill)])
    )


def _scatter(target: Array, at: Ints, values: Array) -> None:
    target[at] = values[: len(at)].reshape(*at.shape, target.shape[1])


class ExactPlan:
    """Junction trees for the affordable components; `solved` marks their variables.

    Weights have a row a clause and a column a weighting. A bias, added to the log probability,
    has a row a slot. Results are zero outside the solved components.
    """

    def __init__(self, network: Network, budget: Budget | None = None) -> None:
        budget = budget or Budget()
        self.network = network
        stacks = Stacks(network)
        lowest = network.part(stacks.heights[network.component] > 0)
        dense = too_dense(lowest.network, budget.of(np.bincount(lowest.network.component)))
        hopeful = lowest.narrowed(~(dense | too_tangled(lowest.network))[lowest.network.component])
        short = shortened(hopeful.network)
        counts = np.bincount(short.component)
        order = eliminate(short, budget.of(counts), budget.retry)

        heights = np.zeros_like(counts)
        real = short.component[: len(hopeful.variables)]
        heights[real] = stacks.heights[network.component[hopeful.variables]]
        chosen = _affordable(order.cells, counts, heights, budget)
        self.cells = float((order.cells * heights)[chosen].sum())
        self._batches: list[_Batch] = []
        self.solved: Bools = np.zeros(len(network.sizes), bool)
        room = order.cells + _LAYOUT_CELLS_A_VARIABLE * counts
        for members, layers in _batched(chosen, room, heights):
            tree, own = _tree(short, order, members, hopeful)
            places = stacks.layers(own, heights[members[0]])
            self.solved[places[0]] = True
            for first in range(0, heights[members[0]], layers):
                self._batches.append(_Batch(tree, *(p[:, first : first + layers] for p in places)))

    def _each(self, progress: Progress) -> Iterator[_Batch]:
        for done, batch in enumerate(self._batches):
            progress("Solving exactly", done / len(self._batches))
            yield batch

    def marginals(
        self,
        weights: Array | None = None,
        bias: Array | None = None,
        clauses: bool = False,
        progress: Progress = silent,
    ) -> Solution:
        """A component whose hard clauses cannot hold has a log sum of minus infinity."""
        network = self.network
        weights = network.weights[:, None] if weights is None else weights
        rows = (network.component.max(initial=-1) + 1, network.offsets[-1], len(weights))
        log_sums, slots, violations = (np.zeros((n, weights.shape[1]), weights.dtype) for n in rows)
        for batch in self._each(progress):
            solution = batch.tree.marginals(*batch.inputs(weights, bias), clauses)
            _scatter(log_sums, network.component[batch.variables[batch.tree.examples]], solution[0])
            _scatter(slots, batch.slots, solution.slots)
            if clauses:
                _scatter(violations, batch.clauses, solution.violations)
        return Solution(log_sums, slots, violations)

    def states(
        self,
        weights: Array | None = None,
        bias: Array | None = None,
        random: np.random.Generator | None = None,
        progress: Progress = silent,
    ) -> tuple[Ints, Bools]:
        """Samples or, without `random`, best states; and whether each meets the hard clauses."""
        weights = self.network.weights[:, None] if weights is None else weights
        states = np.zeros((len(self.network.sizes), weights.shape[1]), np.int64)
        possible = np.ones(weights.shape[1], bool)
        for batch in self._each(progress):
            own, totals = batch.tree.states(*batch.inputs(weights, bias), random)
            possible &= np.isfinite(totals).reshape(-1, len(possible)).all(axis=0)
            _scatter(states, batch.variables, own)
        return states, possible


def _affordable(cells: Floats, variables: Ints, heights: Ints, budget: Budget) -> Ints:
    """The components that fit into the budget together, cheapest first."""
    order = np.argsort(cells, kind="stable")
    spent = np.cumsum((heights * np.maximum(cells - budget.variable * variables, 0))[order])
    return order[np.isfinite(spent) & (spent <= budget.total)]


def _batched(chosen: Ints, room: Floats, heights: Ints) -> Iterator[tuple[Ints, int]]:
    """Components of one height that share a tree, and how many layers it can solve at once."""
    for alike in groups(heights[chosen]):
        own = chosen[alike]
        for batch in groups((np.cumsum(room[own] * heights[own]) // _CELLS_AT_ONCE).astype(int)):
            yield own[batch], max(int(2 * _CELLS_AT_ONCE // room[own[batch]].sum()), 1)


def _tree(
    short: Network, order: Elimination, members: Ints, whole: Part
) -> tuple[Tree, list[Ints]]:
    """The tree of these components, and its variables, slots and clauses that are no helpers."""
    chosen = np.isin(short.component, members)
    part, own, renamed = short.part(chosen), chosen[order.variable], np.cumsum(chosen) - 1
    edges = renamed[order.variable[own]], renamed[order.neighbour[own]]
    pairs = zip(whole[1:], part[1:], strict=True)
    real = [outer[inner[inner < len(outer)]] for outer, inner in pairs]
    return Tree(part.network, order.level[chosen], *edges, short.component[chosen]), real

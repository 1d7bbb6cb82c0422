"""Decides which components of a network can be solved exactly, and solves them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from musterpoint.common.progress import Progress, silent
from musterpoint.mln.arrays import Array, Bools, Floats, Ints, add_up, owners, spans, starts_of
from musterpoint.mln.exact.elimination import eliminate, too_dense
from musterpoint.mln.exact.tree import Solution, Tree
from musterpoint.mln.network import Network, Part

_MOST_CELLS = 1 << 27
_CELLS_AT_ONCE, _LAYOUT_CELLS_A_VARIABLE = 1 << 23, 16
_LONG_CLAUSE, _SMALL_COMPONENT, _FAN = 10, 20, 3
_LONG_LITERALS_A_VARIABLE = 8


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


class ExactPlan:
    """Junction trees for the affordable components; `solved` marks their variables.

    Weights have a row a clause and a column a weighting. A bias, added to the log probability,
    has a row a slot. Results are zero outside the solved components.
    """

    def __init__(self, network: Network, budget: Budget | None = None) -> None:
        budget = budget or Budget()
        self.network = network
        variables = np.bincount(network.component)
        long = (network.lengths > _LONG_CLAUSE) & (variables > _SMALL_COMPONENT)[
            network.clause_component
        ]
        long_literals = np.bincount(
            network.clause_component, long * network.lengths, len(variables)
        )
        hopeless = long_literals > _LONG_LITERALS_A_VARIABLE * variables + 500
        hopeless |= too_dense(network, budget.of(variables))
        outer = network.part(~hopeless[network.component])
        self._outer = outer
        self._short = short = _shortened(outer.network, long[outer.clauses])

        counts = np.bincount(short.component)
        level, variable, neighbour, cells = eliminate(short, budget.of(counts), budget.retry)
        order = np.argsort(cells, kind="stable")
        spent = np.cumsum(np.maximum(cells - budget.variable * counts, 0)[order])
        order = order[np.isfinite(spent) & (spent <= budget.total)]
        # Components are solved in batches, which bounds the memory that their tables take.
        batch_of, room = np.full(len(cells), -1), cells + _LAYOUT_CELLS_A_VARIABLE * counts
        batch_of[order] = np.cumsum(room[order]) // _CELLS_AT_ONCE
        self.cells = float(cells[order].sum())
        self._trees: list[tuple[Part, Tree]] = []
        for batch in dict.fromkeys(batch_of[order].tolist()):
            chosen = batch_of[short.component] == batch
            part, own, renamed = short.part(chosen), chosen[variable], np.cumsum(chosen) - 1
            tree = Tree(
                part.network, level[chosen], renamed[variable[own]], renamed[neighbour[own]]
            )
            self._trees.append((part, tree))
        self.solved: Bools = np.zeros(len(network.sizes), bool)
        self.solved[outer.variables] = (batch_of[short.component] >= 0)[: len(outer.variables)]
        self._component = np.zeros(len(cells), np.int64)
        self._component[short.component[: len(outer.variables)]] = network.component[
            outer.variables
        ]
        self._components = len(variables)

    def _each(
        self, weights: Array, bias: Array | None, progress: Progress
    ) -> Iterator[tuple[Part, Tree, Array, Array | None]]:
        outer, short = self._outer, self._short
        weights = _padded(weights[outer.clauses], len(short.weights), np.inf)
        bias = None if bias is None else _padded(bias[outer.slots], int(short.offsets[-1]), 0)
        for done, (part, tree) in enumerate(self._trees):
            progress("Solving exactly", done / len(self._trees))
            yield part, tree, weights[part.clauses], None if bias is None else bias[part.slots]

    def _totals(self, part: Part, totals: Array) -> Array:
        component = self._component[self._short.component[part.variables]]
        return add_up(component, totals, self._components)

    def marginals(
        self,
        weights: Array | None = None,
        bias: Array | None = None,
        clauses: bool = False,
        progress: Progress = silent,
    ) -> Solution:
        """A component whose hard clauses cannot hold has a log sum of minus infinity."""
        weights = self.network.weights[:, None] if weights is None else weights
        rows = (self._components, self.network.offsets[-1], len(weights))
        log_sums, slots, violations = (np.zeros((n, weights.shape[1]), weights.dtype) for n in rows)
        for part, tree, own_weights, own_bias in self._each(weights, bias, progress):
            solution = tree.marginals(own_weights, own_bias, clauses)
            log_sums += self._totals(part, solution.log_sums)
            _put(slots, self._outer.slots, part.slots, solution.slots)
            _put(violations, self._outer.clauses, part.clauses, solution.violations)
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
        for part, tree, own_weights, own_bias in self._each(weights, bias, progress):
            own, totals = tree.states(own_weights, own_bias, random)
            possible &= np.isfinite(totals).all(axis=0)
            _put(states, self._outer.variables, part.variables, own)
        return states, possible


def _padded(values: Array, rows: int, fill: float) -> Array:
    if len(values) == rows:
        return values
    return np.concatenate([values, np.full((rows - len(values), values.shape[1]), fill)])


def _put(target: Array, outer: Ints, inner: Ints, values: Array) -> None:
    """Write back the rows that are not helpers of `_shortened`; those come last."""
    real = np.searchsorted(inner, len(outer))
    target[outer[inner[:real]]] = values[:real]


def _shortened(network: Network, long: Bools) -> Network:
    """Replace runs of literals in long clauses by helper variables that equal their disjunction.

    The distribution stays the same, and one clause over n variables no longer costs 2^n cells.
    """
    while long.any():
        runs = np.where(long, network.lengths // _FAN, 0)
        taken = spans(network.starts[:-1], runs * _FAN)
        members = network.literals[taken].reshape(-1, _FAN)
        # "Is not false" and "is not true", for each helper.
        holds = 2 * (network.offsets[-1] + 2 * np.arange(len(members)))
        fails = holds + 2
        stay = np.ones(len(network.literals), bool)
        stay[taken] = False
        clause = np.append(network.literal_clause[stay], owners(runs))
        literals = np.append(network.literals[stay], holds)[np.argsort(clause, kind="stable")]
        sizes = np.append(network.sizes, np.full(len(members), 2))
        lengths = network.lengths - runs * (_FAN - 1)
        network = Network(sizes, starts_of(lengths), literals.astype(np.int32), network.weights)
        some = np.column_stack([members, fails]).reshape(-1)
        network = network.extended(np.full(len(members), _FAN + 1), some, np.inf)
        each = np.column_stack([members.reshape(-1) ^ 1, np.repeat(holds, _FAN)]).reshape(-1)
        network = network.extended(np.full(members.size, 2), each, np.inf)
        long = np.append(long, np.zeros(len(network.weights) - len(long), bool))
        long &= network.lengths > _FAN
    return network

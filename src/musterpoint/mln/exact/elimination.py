"""Chooses the order in which variables are summed out, for all components at once.

Each round removes many cheap variables that are not neighbours, so that even a long chain takes
few rounds. Components that come out costly get a second try, one variable at a time.
"""

from typing import NamedTuple

import numpy as np

from musterpoint.mln.arrays import (
    Bools,
    Floats,
    Ints,
    by_length,
    distinct,
    groups,
    starts_of,
)
from musterpoint.mln.exact import greedy
from musterpoint.mln.exact.stacks import Members
from musterpoint.mln.network import Network

# Tables are measured in bits, the logarithm of their cells; the 0.01 covers rounding. A round
# takes those that are cheap, link only two variables, or are at most twice the smallest.
_CHEAP_BITS, _CHEAP_LINK_BITS, _TWICE = 5.01, 10.01, 1.01
# A large component that loses a smaller share of its variables in a round gets a higher bar.
_SLOW_SHARE, _SLOW_FROM, _HOPELESS_BITS = 0.05, 64, 8
_RETRY_CELLS = 1 << 19
_RETRY_EDGES = 150_000
# A variable on a level of its own takes as long in Python as this many cells do in NumPy.
_LEVEL_CELLS = 1 << 13


class Elimination(NamedTuple):
    """`variable` had `neighbour` when it was summed out, and each neighbour has a higher level.

    `cells` is the total size of each component's tables, or infinite if it was given up.
    """

    level: Ints
    variable: Ints
    neighbour: Ints
    cells: Floats


def eliminate(network: Network, budget: Floats, retry: bool = True) -> Elimination:
    """Order each component's variables, giving up where its tables would pass its `budget`."""
    count, component = len(network.sizes), network.component
    edges = _pairs(network.starts, network.literal_variable, count)
    left, right = np.divmod(distinct(edges), max(count, 1))
    bits = np.log2(np.maximum(network.sizes, 2))
    found = _in_rounds(component, bits, left, right, budget)
    return _retried(found, network, left, right, budget) if retry else found


def _retried(
    found: Elimination, network: Network, left: Ints, right: Ints, budget: Floats
) -> Elimination:
    """Try careful orders on the costly components, smallest first."""
    component, (level, variable, neighbour, cells) = network.component, found
    to_beat = cells - _LEVEL_CELLS * np.maximum(np.bincount(component) - _SLOW_FROM, 0)
    hopeful = _least_cells(component, left, len(budget)) <= budget
    costly = np.flatnonzero(hopeful & (to_beat > _RETRY_CELLS))
    edge_counts = np.bincount(component[left], minlength=len(budget))
    costly = costly[np.argsort(edge_counts[costly], kind="stable")]
    costly = costly[np.cumsum(edge_counts[costly]) <= _RETRY_EDGES]
    retried = np.flatnonzero(np.isin(component[left], costly))
    improved, pairs = [], []
    for own in groups(component[left[retried]]):
        number = component[left[retried[own[0]]]]
        graph = zip(left[retried[own]].tolist(), right[retried[own]].tolist(), strict=True)
        if better := greedy.best_order(graph, network.sizes, min(to_beat[number], budget[number])):
            improved.append(number)
            cells[number] = better.cells
            level[list(better.level)] = list(better.level.values())
            pairs += better.pairs
    if not improved:
        return found
    kept, more = ~np.isin(component[variable], improved), np.array(pairs).T
    return Elimination(
        level, np.append(variable[kept], more[0]), np.append(neighbour[kept], more[1]), cells
    )


def too_dense(network: Network, budget: Floats) -> Bools:
    """Components that cannot meet their budget, judged quickly from one edge a clause."""
    count = len(network.sizes)
    first = network.literal_variable[network.starts[:-1]]
    last = network.literal_variable[network.starts[1:] - 1]
    edges = distinct((first * count + last)[first != last]) // max(count, 1)
    return _least_cells(network.component, np.repeat(edges, 2), len(budget)) > budget


def _pairs(starts: Ints, members: Ints, count: int) -> Ints:
    """Both directions of an edge between any two members of a row, as `left * count + right`."""
    keys: list[Ints] = [np.zeros(0, np.int64)]
    for _, rows in by_length(starts, members):
        first, second = np.triu_indices(rows.shape[1], 1)
        left, right = rows[:, first].reshape(-1), rows[:, second].reshape(-1)
        one_way = (np.minimum(left, right) * count + np.maximum(left, right))[left != right]
        left, right = np.divmod(distinct(one_way), count)
        keys += [left * count + right, right * count + left]
    return np.concatenate(keys)


def _least_cells(component: Ints, left: Ints, components: int) -> Floats:
    """A bound for any order: every edge lies in the table of one of its ends."""
    variables = np.bincount(component, minlength=components)
    edges = np.bincount(component[left], minlength=components) / 2
    return np.asarray(variables * np.exp2(np.minimum(1 + edges / np.maximum(variables, 1), 99)))


def _tie_breakers(component: Ints) -> Ints:
    """32 bits from each variable's place in its component, so that like ones get like trees."""
    place = Members.of(component).rank
    return np.asarray((place * 2654435761 ^ place * place * 40503) % (1 << 32))


def _apart(cheap: Bools, width: Floats, tie: Ints, left: Ints, right: Ints) -> Bools:
    """The cheap variables that are narrower than all their cheap neighbours."""
    rank = (np.minimum(width * 16, 1 << 20).astype(np.int64) << 32) | tie
    rank[~cheap] = np.iinfo(np.int64).max
    contest = np.flatnonzero(cheap[left])
    ours, theirs = rank[left[contest]], rank[right[contest]]
    beaten = (ours > theirs) | ((ours == theirs) & (left[contest] > right[contest]))
    chosen = cheap.copy()
    chosen[left[contest[beaten]]] = False
    return chosen


def _in_rounds(
    component: Ints, bits: Floats, left: Ints, right: Ints, budget: Floats
) -> Elimination:
    components = len(budget)
    level = np.zeros(len(component), np.int64)
    names: Ints = np.arange(len(component))
    cells, bar = np.zeros(components), np.full(components, _CHEAP_BITS)
    ceiling = np.log2(budget)
    tie = _tie_breakers(component)
    variables: list[Ints] = [names[:0]]
    neighbours: list[Ints] = [names[:0]]
    while count := len(names):
        degree = np.bincount(left, minlength=count)
        width = bits + np.bincount(left, bits[right], count)
        least = np.full(components, np.inf)
        np.minimum.at(least, component, width)
        remaining = np.bincount(component, minlength=components)
        lost = (cells + _least_cells(component, left, components) > budget) | (
            bar > ceiling + _HOPELESS_BITS
        )
        lost = (lost | (least > ceiling)) & (remaining > 0)
        cells[lost] = np.inf

        reach = np.minimum(np.maximum(bar, least + _TWICE), ceiling)[component]
        cheap = (width <= reach) | ((degree <= 2) & (width <= _CHEAP_LINK_BITS))
        chosen = _apart(cheap & ~lost[component], width, tie, left, right)
        cells += np.bincount(component[chosen], np.exp2(width[chosen]), components)
        taken = np.bincount(component[chosen], minlength=components)
        slow = (remaining > _SLOW_FROM) & (taken < _SLOW_SHARE * remaining)
        bar[slow] = np.maximum(bar, least + _TWICE)[slow] + 1

        level[names[chosen]] = len(variables)
        leaving = chosen[left]
        variables.append(names[left[leaving]])
        neighbours.append(names[right[leaving]])
        alive = ~chosen & ~lost[component]
        renamed = np.cumsum(alive) - 1
        fill = _pairs(starts_of(degree[chosen]), renamed[right[leaving]], count)
        kept = alive[left] & alive[right]
        edges = distinct(np.append(renamed[left[kept]] * count + renamed[right[kept]], fill))
        left, right = np.divmod(edges, count)
        names, component, bits, tie = names[alive], component[alive], bits[alive], tie[alive]
    cells[cells > budget] = np.inf
    return Elimination(level, np.concatenate(variables), np.concatenate(neighbours), cells)

"""The best state by a minimum cut, where rules only pull pairs of atoms towards agreement.

That covers smoothing on grids and friendship networks, which are too wide for junction trees.
"""

from dataclasses import replace

import numpy as np

from musterpoint.mln.arrays import Bools, Floats, Ints
from musterpoint.mln.network import Network

# SciPy's capacities are 32-bit integers.
_MOST_SOFT, _HARD = 1 << 26, 1 << 29
# Its search cannot be interrupted, so past this size it runs in a process that Ctrl-C can end.
QUICK_CLAUSES = 200_000


def cuttable(network: Network) -> Bools:
    """The variables of the components that a cut can solve."""
    fits = (network.lengths == 1) | (network.weights == 0)
    pairs = np.flatnonzero((network.lengths == 2) & ~fits)
    # A clause on plain atoms is false at one value of each.
    value = np.arange(network.offsets[-1]) - network.offsets[network.slot_variable]
    first, last = (value[network.literals[network.starts[pairs] + at] >> 1] for at in (0, 1))
    fits[pairs] = (first != last) == (network.weights[pairs] > 0)
    spoilt = np.zeros(len(network.sizes), bool)
    spoilt[network.clause_component[~fits]] = spoilt[network.component[network.sizes != 2]] = True
    return ~spoilt[network.component]


def best_cut(network: Network) -> tuple[Ints, float]:
    """The best state of a cuttable network, and the most that rounding may have added to its cost.

    Hard clauses are merely very heavy here, so the state has to be checked against them.
    """
    if len(network.weights) <= QUICK_CLAUSES:
        return _cut(network)
    from musterpoint.common.workers import executor, run_all

    with executor() as pool:
        return next(run_all(pool, _cut, [replace(network)]))


def _cut(network: Network) -> tuple[Ints, float]:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import breadth_first_order, maximum_flow

    true, false = len(network.sizes), len(network.sizes) + 1
    graph = csr_array(_edges(network, true, false), (false + 1, false + 1))
    soft = np.isfinite(graph.data)
    # A power of ten leaves weights with few decimals exact.
    scale = 10 ** np.floor(np.log10(_MOST_SOFT / graph.data[soft].max(initial=1e-9)))
    scaled = graph.data * scale
    graph.data = np.where(soft, scaled.round(), _HARD).astype(np.int32)
    slack = np.abs(scaled - graph.data)[soft].sum() / scale
    room = graph - maximum_flow(graph, true, false).flow
    state = np.zeros(false + 1, np.int64)
    room.eliminate_zeros()
    state[breadth_first_order(room, true, return_predecessors=False)] = 1
    return state[:true], float(slack)


def _edges(network: Network, true: int, false: int) -> tuple[Floats, tuple[Ints, Ints]]:
    """What it costs to make a tail true and its head false. Two more nodes have fixed values."""
    left, left_value = np.divmod(network.literals[network.starts[:-1]] >> 1, 2)
    right, right_value = np.divmod(network.literals[network.starts[1:] - 1] >> 1, 2)
    unit, hard = network.lengths == 1, network.hard
    right = np.where(unit, np.where(left_value, false, true), right)
    linking = hard | ~unit
    tails = np.where(left_value, left, right)[linking]
    heads = np.where(left_value, right, left)[linking]
    # A reward for two equal values is a reward for the left one, less a cost if it is alone.
    own = np.where((left_value == right_value) & ~hard, network.weights, 0)
    if_true = np.bincount(left, np.where(left_value, own, -own), true)
    tails = np.append(tails, np.where(if_true > 0, np.arange(true), true))
    heads = np.append(heads, np.where(if_true > 0, false, np.arange(true)))
    return np.abs(np.append(network.weights[linking], if_true)), (tails, heads)

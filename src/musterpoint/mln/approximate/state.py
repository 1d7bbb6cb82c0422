"""A chain's state, with running totals that price any change of one variable at once.

A clause *hinges* on a variable when all its literals on other variables are false. `costs` holds
for each slot the weight of the hinging clauses that it would violate, and `bars` the number of
hard ones, each up to a constant a variable. Only a real change touches any clause.

Light clauses that merely forbid a pair of values, the bulk of many networks, need no count: taking
one value adds their weight to the other.
"""

from typing import NamedTuple

import numpy as np

from musterpoint.mln.approximate.kernel import helper, inlined, int64
from musterpoint.mln.arrays import Array, Bools, Floats, Ints, sort_order, sorted_by, starts_of
from musterpoint.mln.network import Network

MOST_IN_BLOCK = 24
# A rise in cost past this is never accepted, to within rounding.
CERTAIN = 40.0
# The accounts of `Chain.work`: all of it, then the part of each kind of move but sweeps.
TOTAL, JOINT, SLICED, OBJECTS = range(4)


class Graph(NamedTuple):
    """A network's structure, with each literal's counted clauses and each slot's pairs."""

    offsets: Array
    owner: Array
    starts: Array
    literals: Array
    use_starts: Array
    uses: Array
    counted: Array
    pair_starts: Array
    pair_slots: Array
    pair_weights: Array


class Chain(NamedTuple):
    """`trues` has for each clause the number of its true literals, and their exclusive or."""

    taken: Array
    weights: Array
    trues: Array
    costs: Array
    bars: Array
    seed: Array
    # Roughly nanoseconds, but the same on every machine.
    work: Array
    # Scratch space for moves of several variables.
    moved: Array
    trail: Array
    broken: Array
    energies: Array


def graph_of(network: Network, weights: Floats, paired: Bools) -> Graph:
    """The `paired` clauses must be soft, and have two literals that deny a value."""
    slots = int(network.offsets[-1])
    literals, clauses = network.literals, network.literal_clause
    if paired.any():
        counted = np.repeat(~paired, network.lengths)
        literals, clauses = literals[counted], clauses[counted]
    pairs = network.literals[network.starts[:-1][paired, None] + np.arange(2)] >> 1
    order = sort_order(pairs.reshape(-1))
    indices = (
        network.offsets,
        network.slot_variable,
        network.starts,
        network.literals,
        starts_of(np.bincount(literals, minlength=2 * slots)),
        sorted_by(literals, clauses),
        np.flatnonzero(~paired),
        starts_of(np.bincount(pairs.reshape(-1), minlength=slots)),
        pairs.reshape(-1)[order ^ 1],
    )
    # Unsigned indices spare Numba the test for negative ones.
    return Graph._make([*(part.astype(np.uint32) for part in indices), weights[paired][order >> 1]])


def chain_of(network: Network, state: Ints, seed: int) -> Chain:
    weights = network.weights
    variables, slots = len(network.sizes), int(network.offsets[-1])
    return Chain(
        (network.offsets[:-1] + state).astype(np.uint32),
        weights,
        np.zeros((len(weights), 2), np.uint32),
        np.zeros(slots),
        np.zeros(slots, np.int32),
        # Padded, so that chains on different cores never share a cache line.
        np.full(32, seed, np.uint64),
        np.zeros(32, np.int64),
        np.zeros(variables, np.bool_),
        np.zeros((4, max(variables, MOST_IN_BLOCK) + 1), np.uint32),
        np.zeros(min(len(weights), 4 * variables) + 64, np.uint32),
        np.zeros(max(int(network.sizes.max(initial=0)), MOST_IN_BLOCK) + 16),
    )


@inlined
def scramble(value: np.uint64) -> np.uint64:
    """The SplitMix64 finaliser."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@inlined
def bits(chain: Chain) -> np.uint64:
    chain.seed[0] += np.uint64(0x9E3779B97F4A7C15)
    return scramble(chain.seed[0])


@inlined
def uniform(chain: Chain) -> float:
    """Strictly between 0 and 1."""
    return (float(int64(bits(chain) >> np.uint64(12))) + 0.5) * 2.0**-52


@inlined
def below(chain: Chain, bound: int) -> int:
    return int(uniform(chain) * bound)


@inlined
def _price(chain: Chain, literal: int, weight: float, sign: int) -> None:
    slot = np.uint32(literal >> 1)
    signed = -sign if literal & 1 else sign
    if weight == np.inf:
        chain.bars[slot] += signed
    else:
        chain.costs[slot] += signed * weight


@inlined
def _hinge_others(graph: Graph, chain: Chain, clause: int, variable: int, sign: int) -> None:
    weight = chain.weights[clause]
    for at in range(graph.starts[clause], graph.starts[clause + 1]):
        literal = graph.literals[at]
        if graph.owner[np.uint32(literal >> 1)] != variable:
            _price(chain, literal, weight, sign)


@inlined
def _hinge_true(graph: Graph, chain: Chain, clause: int, true: int, sign: int) -> None:
    """Hinge or free the variable of the clause's only true literal."""
    weight = chain.weights[clause]
    if not true & 1:
        _price(chain, true, weight, sign)
        return
    for at in range(graph.starts[clause], graph.starts[clause + 1]):
        if graph.owner[graph.literals[at] >> 1] == graph.owner[true >> 1]:
            _price(chain, graph.literals[at], weight, sign)


@inlined
def price_pairs(graph: Graph, chain: Chain, slot: int, sign: float) -> None:
    """Take (1) or leave (-1) a slot, as far as its pairs are concerned."""
    first, end = graph.pair_starts[slot], graph.pair_starts[slot + 1]
    chain.work[TOTAL] += end - first
    for at in range(first, end):
        chain.costs[graph.pair_slots[np.uint32(at)]] += sign * graph.pair_weights[np.uint32(at)]


@inlined
def is_true(graph: Graph, chain: Chain, literal: int) -> bool:
    slot = np.uint32(literal >> 1)
    return bool((chain.taken[graph.owner[slot]] == slot) == (literal & 1))


@helper
def reprice(graph: Graph, chain: Chain) -> None:
    """Work out `costs` and `bars` afresh, after the weights have changed."""
    for slot in range(len(chain.costs)):
        chain.costs[slot], chain.bars[slot] = 0.0, 0
    for slot in chain.taken:
        price_pairs(graph, chain, slot, 1.0)
    chain.work[TOTAL] += 15 * len(graph.counted)
    for clause in graph.counted:
        count = chain.trues[clause, 0]
        if count == 0:
            _hinge_others(graph, chain, clause, len(chain.taken), 1)
        elif count == 1:
            _hinge_true(graph, chain, clause, chain.trues[clause, 1], 1)


@helper
def recount(graph: Graph, chain: Chain) -> None:
    for clause in graph.counted:
        count = mark = 0
        for at in range(graph.starts[clause], graph.starts[clause + 1]):
            literal = graph.literals[at]
            true = is_true(graph, chain, literal)
            count += true
            mark ^= literal * true
        chain.trues[clause, 0], chain.trues[clause, 1] = count, mark


@helper
def assign(graph: Graph, chain: Chain, slot: int, strong: float, listed: int) -> int:
    """Give a slot's variable that value.

    Clauses of at least the weight `strong` that may have broken are appended to the `listed`
    ones in `chain.broken`, as far as there is room. Returns their new number.
    """
    variable = graph.owner[slot]
    old = chain.taken[variable]
    chain.taken[variable] = slot
    price_pairs(graph, chain, old, -1.0)
    price_pairs(graph, chain, slot, 1.0)
    chain.work[TOTAL] += 60
    # In this order, a clause never has two true literals on the variable.
    for turn in range(4):
        literal = (2 * old + 1, 2 * old, 2 * slot + 1, 2 * slot)[turn]
        chain.work[TOTAL] += 8 * (graph.use_starts[literal + 1] - graph.use_starts[literal])
        for at in range(graph.use_starts[literal], graph.use_starts[literal + 1]):
            clause = graph.uses[at]
            others, mark = chain.trues[clause, 0], chain.trues[clause, 1]
            chain.trues[clause, 1] = mark ^ literal
            if turn == 1 or turn == 2:
                chain.trues[clause, 0] = others + 1
                sign = -1
            else:
                others, mark, sign = np.uint32(others - 1), np.uint32(mark ^ literal), 1
                chain.trues[clause, 0] = others
            if others == 1:
                _hinge_true(graph, chain, clause, mark, sign)
            elif others == 0:
                _hinge_others(graph, chain, clause, variable, sign)
                if sign > 0 and chain.weights[clause] >= strong and listed < len(chain.broken):
                    chain.broken[listed] = clause
                    listed += 1
    return listed


@inlined
def put(graph: Graph, chain: Chain, slot: int) -> None:
    """`assign`, without listing broken clauses."""
    assign(graph, chain, int64(slot), np.nan, int64(0))

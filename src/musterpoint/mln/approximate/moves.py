"""Moves that leave a chain's distribution, at inverse temperature `beta`, invariant.

No move ever breaks a hard clause.
"""

import math

import numpy as np

from musterpoint.mln.approximate.kernel import helper, inlined, int64
from musterpoint.mln.approximate.state import (
    CERTAIN,
    MOST_IN_BLOCK,
    TOTAL,
    Chain,
    Graph,
    assign,
    below,
    bits,
    put,
    scramble,
    uniform,
)
from musterpoint.mln.arrays import Array

# Single flips cross a clause of this weight too rarely.
STRONG = 2.5
# A cluster move's random bits, its salt, also choose among its variants.
_FROM_LAST, _GREEDY, _HARD_ONLY = np.uint64(0b1), np.uint64(0b110), np.uint64(0b11000)
# The rows of the trail in which the way there, and the way back, note old and new slots.
_THERE, _BACK = 0, 2
# Sizes are drawn as one of these over a uniform number. Any size is then tried now and then, at
# a mean cost that is logarithmic in the largest.
_LEAST_CLUSTER, _LEAST_BLOCK_TRIES = 4.0, 12.0
_MOST_BLOCK_TRIES = 8192.0
_LIGHT_LINK_SHARE = 0.2


@helper
def sweep(graph: Graph, chain: Chain, beta: float, sums: Array) -> None:
    """Redraw each variable given the rest, adding its conditional distribution to `sums`."""
    chain.work[TOTAL] += 7 * len(sums)
    for variable in range(len(chain.taken)):
        first, end = int64(graph.offsets[variable]), int64(graph.offsets[variable + 1])
        old = new = int64(chain.taken[variable])
        if end - first == 2:
            other = 2 * first + 1 - old
            rise = beta * (chain.costs[other] - chain.costs[old])
            if chain.bars[other] != chain.bars[old] or rise > CERTAIN:
                sums[old] += 1.0
                continue
            chance = 1.0 / (1.0 + math.exp(rise))
            sums[other] += chance
            sums[old] += 1.0 - chance
            if uniform(chain) < chance:
                new = other
        else:
            least, total = np.inf, 0.0
            for slot in range(first, end):
                if chain.bars[slot] == chain.bars[old]:
                    least = min(least, chain.costs[slot])
            for slot in range(first, end):
                allowed = chain.bars[slot] == chain.bars[old]
                odds = math.exp(beta * (least - chain.costs[slot])) if allowed else 0.0
                chain.energies[slot - first] = odds
                total += odds
            left = uniform(chain)
            for slot in range(first, end):
                chance = chain.energies[slot - first] / total
                sums[slot] += chance
                if left > 0.0 and chance > 0.0:
                    new, left = slot, left - chance
        if new != old:
            put(graph, chain, new)


@inlined
def _lot(key: np.uint64) -> float:
    """A fraction of 20 bits that looks random but depends on the key alone."""
    return float(scramble(key) >> np.uint64(44)) * 2.0**-20


@helper
def _mender(graph: Graph, chain: Chain, clause: int, salt: np.uint64) -> int:
    """The slot that an unmoved variable should take to mend a clause, or -1.

    The choice depends only on the state and the salt, so that it can be retraced.
    """
    best, least = -1, np.inf
    for at in range(graph.starts[clause], graph.starts[clause + 1]):
        named = int64(graph.literals[at] >> 1)
        variable = graph.owner[named]
        if chain.moved[variable]:
            continue
        old = chain.taken[variable]
        first, end = int64(graph.offsets[variable]), int64(graph.offsets[variable + 1])
        if graph.literals[at] & 1:
            first, end = named, named + 1
        lot = _lot(salt + np.uint64(variable)) / 2
        for slot in range(first, end):
            score = lot + _lot(salt - np.uint64(slot + 1)) * 2.0**-21
            if salt & _GREEDY:
                score += chain.bars[slot] - chain.bars[old]
            if slot != old and score < least:
                best, least = slot, score
    return best


@helper
def _spread(
    graph: Graph, chain: Chain, slot: int, salt: np.uint64, strong: float, most: int, row: int
) -> tuple[int, float]:
    """Take a slot, then mend the strong clauses that break, moving no variable twice.

    Old and new slots go to rows `row` and `row + 1` of the trail. Returns how many variables
    moved and the rise in cost, which is infinite if the attempt failed.
    """
    count, rise, bars, listed = 0, 0.0, 0, int64(0)
    while slot >= 0:
        if count == most:
            bars = 1
            break
        variable = graph.owner[slot]
        old = chain.taken[variable]
        rise += chain.costs[slot] - chain.costs[old]
        bars += chain.bars[slot] - chain.bars[old]
        chain.trail[row, count], chain.trail[row + 1, count] = old, slot
        chain.moved[variable] = True
        count += 1
        listed = assign(graph, chain, slot, strong, listed)
        slot = -1
        while listed and slot < 0:
            listed -= 1
            clause = chain.broken[listed]
            if chain.trues[clause, 0] == 0:
                slot = _mender(graph, chain, clause, salt)
                if slot < 0 and chain.weights[clause] == np.inf:
                    listed = int64(0)
    for n in range(count):
        chain.moved[graph.owner[chain.trail[row, n]]] = False
    return count, np.inf if bars else rise


@inlined
def _replay(graph: Graph, chain: Chain, row: int, count: int) -> None:
    for n in range(count):
        put(graph, chain, chain.trail[row, n])


@helper
def cluster_move(graph: Graph, chain: Chain, variable: int, beta: float) -> None:
    """Change a variable together with whatever strong clauses then force.

    The move stands only if the same procedure, from the new state, leads exactly back: started
    at the same variable (equivalences) or at the last one moved (implications, exchanges). That
    makes it its own inverse, so the usual acceptance rule applies.
    """
    first = int64(graph.offsets[variable])
    size = graph.offsets[variable + 1] - first
    if size < 2:
        return
    slot = first + below(chain, size - 1)
    slot += slot >= chain.taken[variable]
    salt = bits(chain)
    strong = np.inf if salt & _HARD_ONLY == _HARD_ONLY else STRONG
    most = int(min(_LEAST_CLUSTER / uniform(chain), 2.0**31))
    there, back = int64(_THERE), int64(_BACK)
    count, rise = _spread(graph, chain, slot, salt, strong, most, there)
    from_last = salt & _FROM_LAST
    origin = int64(chain.trail[there, count - 1 if from_last else 0])
    pivot = graph.owner[origin]
    odds = (
        math.exp(-beta * rise) * (size - 1) / (graph.offsets[pivot + 1] - graph.offsets[pivot] - 1)
    )
    if rise < np.inf and uniform(chain) < 1.0 - 1.0 / (1.0 + odds):
        returned, fall = _spread(graph, chain, origin, salt, strong, count, back)
        retraced = returned == count and fall < np.inf
        if from_last and graph.owner[chain.trail[back, returned - 1]] != variable:
            retraced = False
        for n in range(count):
            retraced &= chain.taken[graph.owner[chain.trail[there, n]]] == chain.trail[there, n]
        _replay(graph, chain, back, returned)
        if retraced:
            return
    _replay(graph, chain, there, count)


@helper
def _grow(graph: Graph, chain: Chain, variable: int, wanted: int) -> int:
    """Put neighbouring variables in the trail's first row, whatever their values."""
    block = chain.trail[0]
    block[0], count = variable, 1
    chain.moved[variable] = True
    for _ in range(8 * wanted):
        member = block[below(chain, count)]
        first = int64(graph.use_starts[2 * graph.offsets[member]])
        uses = graph.use_starts[2 * graph.offsets[member + 1]] - first
        if count == wanted or uses == 0:
            break
        clause = graph.uses[first + below(chain, uses)]
        first = int64(graph.starts[clause])
        other = graph.owner[
            graph.literals[first + below(chain, graph.starts[clause + 1] - first)] >> 1
        ]
        if not chain.moved[other] and (
            abs(chain.weights[clause]) >= STRONG or uniform(chain) < _LIGHT_LINK_SHARE
        ):
            block[count], chain.moved[other] = other, True
            count += 1
    for n in range(count):
        chain.moved[block[n]] = False
    return count


@inlined
def _shift(graph: Graph, chain: Chain, slot: int, change: int) -> float:
    """Place (-1) or lift (1) a value, leaving prices alone; return the weight that it violates."""
    variable = graph.owner[slot]
    weight = 0.0
    chain.work[TOTAL] += 20
    if change < 0:
        first, end = graph.pair_starts[slot], graph.pair_starts[slot + 1]
        chain.work[TOTAL] += 2 * (end - first)
        for at in range(first, end):
            other = graph.pair_slots[at]
            weight += graph.pair_weights[at] * (chain.taken[graph.owner[other]] == other)
    chain.taken[variable] = slot if change < 0 else graph.offsets[-1]
    for other in range(graph.offsets[variable], graph.offsets[variable + 1]):
        literal = 2 * other + (other != slot)
        chain.work[TOTAL] += 3 * (graph.use_starts[literal + 1] - graph.use_starts[literal])
        for at in range(graph.use_starts[literal], graph.use_starts[literal + 1]):
            clause = graph.uses[at]
            chain.trues[clause, 0] += change
            if chain.trues[clause, 0] == 0:
                weight += chain.weights[clause]
    return weight


@helper
def block_move(graph: Graph, chain: Chain, variable: int, beta: float) -> None:
    """Redraw a few neighbouring variables jointly, by a search that hard clauses prune.

    The search does not see the block's current values, so giving up on it is harmless.
    """
    allowance = int(min(_LEAST_BLOCK_TRIES / uniform(chain), _MOST_BLOCK_TRIES))
    # Hard clauses prune the search, so some blocks are larger than a full one could afford.
    wanted = int(math.log2(allowance)) - 1 + max(below(chain, 12) - 6, 0)
    count = _grow(graph, chain, variable, min(wanted, MOST_IN_BLOCK))
    block, trying, drawn, energies = chain.trail[0], chain.trail[1], chain.trail[2], chain.energies
    held = chain.trail[3]
    lift, place = int64(1), int64(-1)
    for n in range(count):
        held[n] = chain.taken[block[n]]
        _shift(graph, chain, int64(held[n]), lift)
    depth, least, total = 0, np.inf, 0.0
    trying[0], energies[0] = graph.offsets[block[0]], 0.0
    while depth >= 0:
        if allowance < 0 or trying[depth] == graph.offsets[block[depth] + 1]:
            depth -= 1
        else:
            allowance -= 1
            energy = energies[depth] + _shift(graph, chain, int64(trying[depth]), place)
            if energy < np.inf and depth + 1 < count:
                depth += 1
                trying[depth], energies[depth] = graph.offsets[block[depth]], energy
                continue
            if energy < np.inf:
                if energy < least:
                    total, least = total * math.exp(beta * (energy - least)), energy
                odds = math.exp(beta * (least - energy))
                total += odds
                if uniform(chain) * total < odds:
                    for n in range(count):
                        drawn[n] = trying[n]
        if depth >= 0:
            _shift(graph, chain, int64(trying[depth]), lift)
            trying[depth] += 1
    for n in range(count):
        _shift(graph, chain, int64(held[n]), place)
    if allowance < 0:
        return
    for n in range(count):
        if drawn[n] != chain.taken[block[n]]:
            put(graph, chain, drawn[n])

"""Moves of whole objects in a transitive relation, which changes of single atoms cannot make.

An object takes the place of another: it joins that one's cluster, or its rank in an order. Each
move is tried on the sketch first and then corrected by the real network (delayed acceptance), so
a poor sketch costs time but never biases the chain.
"""

import math

import numpy as np

from musterpoint.mln.approximate.kernel import helper, inlined, int64, pasted
from musterpoint.mln.approximate.sketch import (
    COLUMNS,
    ROWS,
    Relations,
    Sketch,
    copy,
    flip,
    flip_cost,
    has_moved,
    holds,
    ones,
    set_to,
    sketch_of,
)
from musterpoint.mln.approximate.state import (
    CERTAIN,
    OBJECTS,
    TOTAL,
    Chain,
    Graph,
    below,
    put,
    uniform,
)
from musterpoint.mln.arrays import Array

_ALONE_SHARE = 0.125
_REVERSAL_SHARE = 0.125
_WORK_AN_OBJECT = 120


@pasted
def move_objects(graph: Graph, chain: Chain, relations: Relations, beta: float) -> None:
    before = chain.work[TOTAL]
    for number, size in enumerate(relations.sizes):
        sketch = sketch_of(relations, number, chain, graph.owner)
        chain.work[TOTAL] += _WORK_AN_OBJECT * (size + 4) * (relations.moves[number] + 1)
        for _ in range(relations.moves[number]):
            rise = _relocate(sketch, chain, beta)
            relations.changes[number] += _settle(graph, chain, sketch, rise, beta)
        if uniform(chain) < _REVERSAL_SHARE:
            _settle(graph, chain, sketch, _reverse(sketch, chain, beta), beta)
    chain.work[OBJECTS] += chain.work[TOTAL] - before


@pasted
def _relocate(sketch: Sketch, chain: Chain, beta: float) -> float:
    """Make a random object like a random model, then redraw its atoms one by one.

    The way back starts from a model that the object resembles now. Returns the rise in the
    sketch's cost, which is infinite if the sketch rejects the move or it changes nothing.
    """
    size = len(sketch.chances)
    mover = below(chain, size)
    total = _resemblances(sketch, mover)
    old_model = _pick(sketch.chances, uniform(chain) * total)
    odds = _prior(size, mover, old_model) * total / sketch.chances[old_model]

    model = mover if uniform(chain) < _ALONE_SHARE else (mover + 1 + below(chain, size - 1)) % size
    rise = _imitate(sketch, mover, model)
    more, chance = _redraw(sketch, chain, mover, beta, np.False_)
    if not has_moved(sketch, mover):
        return np.inf
    rise += more
    total = _resemblances(sketch, mover)
    odds *= sketch.chances[model] / (total * _prior(size, mover, model))

    # The way back must be at least this likely. Mostly that is past 1, and needs no working out.
    needed = math.log(uniform(chain) * chance / odds) + beta * rise
    if needed > 0:
        return np.inf
    copy(sketch.trial, sketch.spare)
    _imitate(sketch, mover, old_model)
    chance = _redraw(sketch, chain, mover, beta, np.True_)[1]
    copy(sketch.spare, sketch.trial)
    return rise if chance > math.exp(needed) else np.inf


@inlined
def _pick(weights: Array, point: float) -> int:
    """The weight on which a point falls when they lie end to end."""
    for at in range(len(weights) - 1):
        point -= weights[at]
        if point < 0:
            return at
    return len(weights) - 1


@inlined
def _prior(size: int, mover: int, model: int) -> float:
    """The chance of picking a model. The mover itself stands for being related to nothing."""
    return _ALONE_SHARE if model == mover else (1 - _ALONE_SHARE) / (size - 1)


@helper
def _resemblances(sketch: Sketch, mover: int) -> float:
    """Fill `chances` with weights that favour the models nearest the mover; return their sum."""
    matrix, size, total = sketch.trial, len(sketch.chances), 0.0
    for model in range(size):
        mask = np.uint64(0) if model == mover else ~np.uint64(0)
        # The mover's diagonal is no difference.
        apart = (
            -2 if model == mover else holds(matrix, model, mover) + holds(matrix, mover, model) - 2
        )
        for word in range(matrix.shape[2]):
            apart += ones(matrix[ROWS, mover, word] ^ (matrix[ROWS, model, word] & mask))
            apart += ones(matrix[COLUMNS, mover, word] ^ (matrix[COLUMNS, model, word] & mask))
        sketch.chances[model] = _prior(size, mover, model) / (1.0 + apart) ** 4
        total += sketch.chances[model]
    return total


@helper
def _imitate(sketch: Sketch, mover: int, model: int) -> float:
    rise, related = 0.0, int64(model != mover)
    for other in range(len(sketch.chances)):
        rise += set_to(sketch, mover, other, related & holds(sketch.trial, model, other))
        rise += set_to(sketch, other, mover, related & holds(sketch.trial, other, model))
    return rise


@helper
def _redraw(
    sketch: Sketch, chain: Chain, mover: int, beta: float, back: np.bool_
) -> tuple[float, float]:
    """A Gibbs scan of the mover's atoms; going `back`, it is steered to the current state.

    Returns the rise in cost and the chance of this outcome.
    """
    rise, chance = 0.0, 1.0
    for at in range(2 * len(sketch.chances)):
        left, right = (mover, at >> 1) if at & 1 else (at >> 1, mover)
        if sketch.slots[left, right] < 0:
            continue
        cost = flip_cost(sketch, left, right)
        flipping = 0.0 if beta * cost > CERTAIN else 1.0 / (1.0 + math.exp(beta * cost))
        if back:
            flipped = holds(sketch.trial, left, right) != holds(sketch.current, left, right)
        else:
            flipped = flipping > 0.0 and uniform(chain) < flipping
        chance *= flipping if flipped else 1.0 - flipping
        if flipped:
            flip(sketch.trial, left, right)
            rise += cost
    return rise, chance


@helper
def _reverse(sketch: Sketch, chain: Chain, beta: float) -> float:
    """Turn the whole relation round. Evidence of likeness supports both directions equally."""
    rise = 0.0
    for left in range(len(sketch.chances)):
        for right in range(len(sketch.chances)):
            if sketch.slots[right, left] >= 0:
                rise += set_to(sketch, left, right, holds(sketch.current, right, left))
    return rise if uniform(chain) < math.exp(-beta * rise) else np.inf


@helper
def _settle(graph: Graph, chain: Chain, sketch: Sketch, sketched: float, beta: float) -> bool:
    """Take the trial into the chain, if the network agrees well enough with the sketch."""
    if sketched == np.inf:
        copy(sketch.current, sketch.trial)
        return False
    rise, bars, count, undo = 0.0, 0, 0, chain.trail[0]
    for left in range(len(sketch.chances)):
        for word in range(sketch.trial.shape[2]):
            changed = sketch.trial[ROWS, left, word] ^ sketch.current[ROWS, left, word]
            while changed:
                lower = changed - np.uint64(1)
                right = 64 * word + ones(lower & ~changed)
                changed &= lower
                slot = sketch.slots[left, right] - holds(sketch.current, left, right)
                undo[count] = old = chain.taken[graph.owner[slot]]
                rise += chain.costs[slot] - chain.costs[old]
                bars += chain.bars[slot] - chain.bars[old]
                put(graph, chain, slot)
                count += 1
    if bars == 0 and uniform(chain) < math.exp(beta * (sketched - rise)):
        copy(sketch.trial, sketch.current)
        return True
    for at in range(count):
        put(graph, chain, undo[at])
    copy(sketch.current, sketch.trial)
    return False

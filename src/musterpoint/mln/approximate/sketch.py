"""A transitive relation as bit matrices, in which a change is priced in a few instructions.

The sketch knows only transitivity, symmetry and each atom's own weight. It guides the moves in
`objects`, and the real network has the last word on each of them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from musterpoint.mln.approximate.kernel import helper, inlined, int64
from musterpoint.mln.approximate.state import Chain
from musterpoint.mln.arrays import Array, starts_of
from musterpoint.mln.network import Relation

ROWS, COLUMNS = 0, 1
# Stands in for a hard rule, so that broken groundings can be counted and mended.
_HARD = 1e6
_OBJECTS_A_MOVE, _OBJECTS_AN_IDLE_MOVE = 2, 32


class Relations(NamedTuple):
    """The matrices of several `Relation`s, end to end, and one chain's scratch space."""

    sizes: Array
    starts: Array
    transitivity: Array
    symmetry: Array
    slots: Array
    known: Array
    gains: Array
    # How many moves a step makes, and how many have changed anything lately.
    moves: Array
    changes: Array
    words: Array
    chances: Array


class Sketch(NamedTuple):
    """One relation. Each bit matrix has its `ROWS` and its `COLUMNS`, and a true diagonal."""

    transitivity: float
    symmetry: float
    slots: Array
    gains: Array
    trial: Array
    current: Array
    spare: Array
    chances: Array


def packed(relations: Sequence[Relation]) -> Relations:
    sizes = np.array([len(relation.slots) for relation in relations])
    most = int(sizes.max())
    return Relations(
        sizes,
        starts_of(sizes * sizes),
        np.array([min(relation.transitivity, _HARD) for relation in relations]),
        np.array([min(relation.symmetry, _HARD) for relation in relations]),
        np.concatenate([relation.slots.reshape(-1) for relation in relations]),
        np.concatenate([relation.known.reshape(-1) for relation in relations]),
        np.concatenate([relation.gains.reshape(-1) for relation in relations]),
        sizes // _OBJECTS_A_MOVE,
        np.zeros_like(sizes),
        np.zeros(3 * 2 * most * (most // 64 + 1), np.uint64),
        np.zeros(most),
    )


def rest_idle(relations: Relations) -> None:
    """Spend little on the relations that no move has changed since the last call."""
    objects = np.where(relations.changes, _OBJECTS_A_MOVE, _OBJECTS_AN_IDLE_MOVE)
    relations.moves[:] = relations.sizes // objects + 1
    relations.changes[:] = 0


@helper
def sketch_of(relations: Relations, number: int, chain: Chain, owner: Array) -> Sketch:
    """One of the relations as it stands in a chain."""
    size, first, end = (
        relations.sizes[number],
        relations.starts[number],
        relations.starts[number + 1],
    )
    width = size // 64 + 1
    words = relations.words[: 3 * 2 * size * width]
    for at in range(len(words)):
        words[at] = 0
    matrices = words.reshape(3, 2, size, width)
    sketch = Sketch(
        relations.transitivity[number],
        relations.symmetry[number],
        relations.slots[first:end].reshape(size, size),
        relations.gains[first:end].reshape(size, size),
        matrices[0],
        matrices[1],
        matrices[2],
        relations.chances[:size],
    )
    for left in range(size):
        for right in range(size):
            slot = sketch.slots[left, right]
            known = left == right or relations.known[first + left * size + right]
            if known or (slot >= 0 and chain.taken[owner[slot]] == slot):
                flip(sketch.current, left, right)
    copy(sketch.current, sketch.trial)
    return sketch


@inlined
def ones(word: np.uint64) -> int:
    """The number of set bits. LLVM knows this spelling, and makes it one instruction."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))


@inlined
def holds(matrix: Array, left: int, right: int) -> int:
    return int64(matrix[ROWS, left, right >> 6] >> np.uint64(right & 63)) & 1


@inlined
def flip(matrix: Array, left: int, right: int) -> None:
    matrix[ROWS, left, right >> 6] ^= np.uint64(1) << np.uint64(right & 63)
    matrix[COLUMNS, right, left >> 6] ^= np.uint64(1) << np.uint64(left & 63)


@inlined
def copy(source: Array, target: Array) -> None:
    for at in range(source.size):
        target.flat[at] = source.flat[at]


@inlined
def has_moved(sketch: Sketch, mover: int) -> bool:
    """Whether any of an object's atoms differs between the trial and the current state."""
    changed = np.uint64(0)
    for side in (ROWS, COLUMNS):
        for word in range(sketch.trial.shape[2]):
            changed |= sketch.trial[side, mover, word] ^ sketch.current[side, mover, word]
    return bool(changed)


@inlined
def flip_cost(sketch: Sketch, left: int, right: int) -> float:
    """The rise in cost if this atom of the trial were flipped."""
    matrix = sketch.trial
    value = holds(matrix, left, right)
    # The counts below include the diagonal, which this takes out again.
    broken = 4 * value - 2
    for word in range(matrix.shape[2]):
        from_left, into_right = matrix[ROWS, left, word], matrix[COLUMNS, right, word]
        broken += ones(matrix[ROWS, right, word] & ~from_left)
        broken += ones(matrix[COLUMNS, left, word] & ~into_right)
        broken -= ones(from_left & into_right)
    lopsided = 1 - 2 * holds(matrix, right, left)
    if_true = sketch.transitivity * broken + sketch.symmetry * lopsided - sketch.gains[left, right]
    return float(-if_true if value else if_true)


@inlined
def set_to(sketch: Sketch, left: int, right: int, value: int) -> float:
    """Give an atom of the trial a value, unless it is known. Returns the rise in cost."""
    if holds(sketch.trial, left, right) == value or sketch.slots[left, right] < 0:
        return 0.0
    cost = flip_cost(sketch, left, right)
    flip(sketch.trial, left, right)
    return cost

"""Grouping and ragged-array steps that the whole engine shares."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from musterpoint.common.hashing import mix

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Array = NDArray[Any]

# What is known of an atom. UNOBSERVED applies only to the inputs of a compiled model.
FALSE, TRUE, UNKNOWN, UNOBSERVED = 0, 1, 2, 3

_WIDE_ROW = 12


def starts_of(lengths: Ints | Bools, dtype: type[np.integer[Any]] = np.int64) -> Ints:
    """Where each run of these lengths starts, followed by where the last one ends."""
    starts = np.zeros(len(lengths) + 1, dtype)
    # Casting first is faster than casting on the way.
    starts[1:] = lengths
    return np.cumsum(starts, dtype=dtype, out=starts)


def owners(lengths: Ints) -> Ints:
    """For runs of these lengths, the run that each element belongs to."""
    return np.repeat(np.arange(len(lengths)), lengths)


def spans(starts: Ints, lengths: Ints) -> Ints:
    """The ranges `start:start + length`, joined."""
    ends = starts_of(lengths)
    return np.repeat(starts - ends[:-1], lengths) + np.arange(ends[-1])


def slices(count: int, step: int) -> list[slice]:
    """Cover `count` positions, `step` at a time but never fewer than one."""
    step = max(step, 1)
    return [slice(start, start + step) for start in range(0, count, step)]


def is_first(ordered: Array) -> Bools:
    """Which elements differ from the one before."""
    first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return first


def distinct(keys: Ints) -> Ints:
    """The distinct keys, sorted. Faster than `np.unique`, which hashes and then sorts."""
    ordered = np.sort(keys)
    return ordered[is_first(ordered)]


def sorted_by(keys: Ints, values: Ints) -> Ints:
    """Ascending values, put in a stable order of their keys. Neither may be negative."""
    shift = int(values[-1]).bit_length() if len(values) else 0
    if int(keys.max(initial=0)).bit_length() + shift > 63:
        return values[np.argsort(keys, kind="stable")]
    # NumPy sorts values several times faster than it sorts indices.
    packed = np.left_shift(keys, shift, dtype=np.int64)
    packed |= values
    packed.sort()
    packed &= (1 << shift) - 1
    return packed


def sort_order(keys: Ints) -> Ints:
    """A stable order of non-negative keys."""
    places = np.arange(len(keys))
    return places if (keys[1:] >= keys[:-1]).all() else sorted_by(keys, places)


def number(keys: Ints) -> tuple[Ints, Ints]:
    """Number non-negative keys in sorted order. Returns each one's number, and a row of each."""
    top = int(keys.max(initial=0)) + 1
    if top <= 4 * len(keys) + 1024:
        example = np.full(top, -1)
        example[keys] = np.arange(len(keys))
        present = example >= 0
        return (np.cumsum(present) - 1)[keys], example[present]
    order = sort_order(keys)
    first = is_first(keys[order])
    numbers = np.empty(len(keys), np.int64)
    numbers[order] = np.cumsum(first) - 1
    return numbers, order[first]


def row_keys(columns: Sequence[Ints] | Ints, rows: int) -> Ints:
    """One key a row, equal only for equal rows, from columns of non-negative integers."""
    keys: Ints = np.zeros(rows, np.int64)
    bound = 1
    room = 1 << (63 - rows.bit_length())
    for column in columns:
        size = int(column.max(initial=0)) + 1
        if size > max(rows, 1 << 31):
            column, size = number(column)[0], rows
        if bound * size > room and bound > rows:
            keys, examples = number(keys)
            bound = len(examples)
        keys = keys * size + column
        bound *= size
    return keys


def number_rows(columns: Sequence[Ints] | Ints, rows: int) -> tuple[Ints, Ints]:
    return number(row_keys(columns, rows))


def groups(keys: Ints) -> list[Ints]:
    """The positions of each distinct key, in order of key."""
    if not len(keys):
        return []
    order = sort_order(keys)
    return np.split(order, np.flatnonzero(is_first(keys[order]))[1:])


def by_length(starts: Ints, values: Array) -> Iterator[tuple[Ints, Array]]:
    """For each length, the ragged rows that have it and their values as a matrix."""
    lengths = np.diff(starts)
    for rows in groups(lengths):
        yield rows, values[starts[rows, None] + np.arange(lengths[rows[0]])]


def _number_matrix(matrix: Ints) -> tuple[Ints, Ints]:
    if matrix.shape[1] > _WIDE_ROW:
        # Going column by column would be slow. Rows are told apart by a hash, which is checked.
        hashes = matrix.astype(np.uint64) @ mix(np.arange(1, matrix.shape[1] + 1, dtype=np.uint64))
        numbers, examples = number((hashes >> 1).astype(np.int64))
        if np.array_equal(matrix, matrix[examples[numbers]]):
            return numbers, examples
    return number_rows(matrix.T, len(matrix))


def number_ragged(starts: Ints, values: Ints) -> tuple[Ints, Ints]:
    """As `number`, for ragged rows, but in no stated order."""
    numbers = np.empty(len(starts) - 1, np.int64)
    examples: list[Ints] = [np.zeros(0, np.int64)]
    count = 0
    for rows, matrix in by_length(starts, values):
        own, example = _number_matrix(matrix)
        numbers[rows] = own + count
        examples.append(rows[example])
        count += len(example)
    return numbers, np.concatenate(examples)


def find(ordered: Ints, keys: Ints) -> Ints:
    """The position of each key in a sorted array, or -1."""
    if not len(ordered):
        return np.full(keys.shape, -1)
    if ordered[0] >= 0 and ordered[-1] < 4 * keys.size:
        table = np.full(ordered[-1] + 2, -1)
        table[ordered] = np.arange(len(ordered))
        return table[np.clip(keys, -1, ordered[-1] + 1)]
    at = np.minimum(np.searchsorted(ordered, keys), len(ordered) - 1)
    return np.where(ordered[at] == keys, at, -1)


def add_up(index: Ints, values: Array, size: int) -> Array:
    """Sum the rows of `values` into `size` rows."""
    if values.size == len(index) and values.dtype.kind != "c":
        sums = np.bincount(index, values.reshape(-1), size).astype(float, copy=False)
        return sums.reshape(size, *values.shape[1:])
    total = np.zeros((size, *values.shape[1:]), values.dtype)
    if values[:1].size >= 256:
        # reduceat walks down columns, which is slow when rows are long.
        for row, value in zip(index.tolist(), values, strict=True):
            total[row] += value
    elif len(index):
        order = sort_order(index)
        first = np.flatnonzero(is_first(index[order]))
        total[index[order[first]]] = np.add.reduceat(values[order], first)
    return total


def connected(count: int, left: Ints, right: Ints) -> Ints:
    """Number the connected components of a graph given by its edges."""
    # SciPy has this too, but importing it takes longer than most whole runs.
    root = np.arange(count)
    while (apart := left != right).any():
        left, right = left[apart], right[apart]
        np.minimum.at(root, np.maximum(left, right), np.minimum(left, right))
        while not np.array_equal(higher := root[root], root):
            root = higher
        left, right = root[left], root[right]
    return number(root)[0]

"""Sparse matrices and hashing. SciPy's would cost a small run a third of its time to import."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from musterpoint.common.hashing import mix
from musterpoint.mln.arrays import Array, Floats, Ints, add_up, number, sort_order, spans, starts_of

_CELLS_AT_ONCE = 1 << 21


class Sparse(NamedTuple):
    """Entries in any order. Those at one place add up."""

    rows: Ints
    columns: Ints
    values: Floats
    shape: tuple[int, int]

    def times(self, vector: Floats) -> Floats:
        return add_up(self.rows, self.values * vector[self.columns], self.shape[0])

    @property
    def transposed(self) -> "Sparse":
        return Sparse(self.columns, self.rows, self.values, (self.shape[1], self.shape[0]))

    def merged(self) -> "Sparse":
        """One entry a place, sorted by row, and no zeros."""
        place, examples = number(self.rows.astype(np.int64) * self.shape[1] + self.columns)
        values = add_up(place, self.values, len(examples))
        kept = examples[values != 0]
        return Sparse(self.rows[kept], self.columns[kept], values[values != 0], self.shape)

    def take(self, rows: Ints) -> "Sparse":
        """These distinct rows, in this order."""
        renamed = np.full(self.shape[0], -1)
        renamed[rows] = np.arange(len(rows))
        kept = np.flatnonzero(renamed[self.rows] >= 0)
        shape = (len(rows), self.shape[1])
        return Sparse(renamed[self.rows[kept]], self.columns[kept], self.values[kept], shape)

    def product(self, other: "Sparse") -> "Sparse":
        lengths = np.bincount(other.rows, minlength=other.shape[0])
        repeats = lengths[self.columns]
        at = sort_order(other.rows)[spans(starts_of(lengths)[self.columns], repeats)]
        values = np.repeat(self.values, repeats) * other.values[at]
        shape = (self.shape[0], other.shape[1])
        return Sparse(np.repeat(self.rows, repeats), other.columns[at], values, shape)

    def gram(self) -> Floats:
        """The transpose times the matrix, whose entries must be sorted by row."""
        count, size = self.shape
        total, step = np.zeros((size, size)), _CELLS_AT_ONCE // (size + 1) + 1
        for low in range(0, count, step):
            own = slice(*np.searchsorted(self.rows, [low, low + step]))
            shape = (min(step, count - low), size)
            block = Sparse(self.rows[own] - low, self.columns[own], self.values[own], shape).dense()
            total += block.T @ block
        return total

    def dense(self) -> Floats:
        cells = self.rows.astype(np.int64) * self.shape[1] + self.columns
        return add_up(cells, self.values, self.shape[0] * self.shape[1]).reshape(self.shape)


def stacked(parts: Iterable[Sparse], columns: int) -> Sparse:
    """Matrices one below the other."""
    own = [Sparse(np.zeros(0, int), np.zeros(0, int), np.zeros(0), (0, columns)), *parts]
    starts = starts_of(np.array([part.shape[0] for part in own]))
    return Sparse(
        np.concatenate([part.rows + start for part, start in zip(own, starts, strict=False)]),
        np.concatenate([part.columns for part in own]),
        np.concatenate([part.values for part in own]),
        (int(starts[-1]), columns),
    )


def scrambled(*columns: Array) -> Array:
    """A 64-bit hash of each row. Sums of these identify multisets."""
    mixed = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        mixed += column.view(np.uint64) if column.dtype == float else column.astype(np.uint64)
        mixed = mix(mixed + 0x9E3779B97F4A7C15)
    return mixed


def hash_sums(owner: Ints, hashes: Array, size: int) -> Array:
    sums = np.zeros(size, np.uint64)
    np.add.at(sums, owner, hashes)
    return sums

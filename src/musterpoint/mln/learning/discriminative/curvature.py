"""Solves for steps with a sampled curvature, damped so that they stay where it holds."""

from typing import Protocol

import numpy as np

from musterpoint.mln.arrays import Floats, Ints
from musterpoint.mln.learning.discriminative.networks import Weighted
from musterpoint.mln.learning.sparse import Sparse

MOST_ROWS = 1000


class Curvature(Protocol):
    def solve(self, gradients: Floats, damping: float) -> Floats:
        """Rows times the inverse of the curvature plus `damping` times the stiffness."""

    def resistance(self, step: Floats) -> Floats:
        """The stiffness times a step."""


class Dense:
    def __init__(self, curvature: Floats, stiffness: Floats) -> None:
        whitening = np.linalg.inv(np.linalg.cholesky(stiffness))
        sizes, axes = np.linalg.eigh(whitening @ curvature @ whitening.T)
        self._sizes = np.maximum(np.abs(sizes), 1e-14 * np.abs(sizes).max())
        self._axes, self._stiffness = whitening.T @ axes, stiffness

    def solve(self, gradients: Floats, damping: float) -> Floats:
        return np.asarray(gradients @ self._axes / (self._sizes + damping) @ self._axes.T)

    def resistance(self, step: Floats) -> Floats:
        return self._stiffness @ step


class LowRank:
    """The curvature `rows.T @ rows` plus a diagonal, which is also the stiffness."""

    def __init__(self, rows: Floats, diagonal: Floats) -> None:
        every = -(-len(rows) // MOST_ROWS)
        rows = rows[::every] * np.sqrt(every)
        if len(rows) > len(diagonal):
            rows = np.asarray(np.linalg.qr(rows, mode="r"))
        self._diagonal, self._scale = diagonal, diagonal**-0.5
        rows *= self._scale
        # Through eigenvectors, since counts are so uneven that a plain inverse loses its sign.
        sizes, axes = np.linalg.eigh(rows @ rows.T)
        kept = sizes > 1e-3 + 1e-10 * sizes[-1]
        self._sizes, self._axes = sizes[kept], axes[:, kept].T @ rows / np.sqrt(sizes[kept, None])

    def solve(self, gradients: Floats, damping: float) -> Floats:
        scaled, axes = gradients * self._scale, self._axes
        along = scaled @ axes.T
        across = scaled - along @ axes
        # Once more, for what rounding left.
        across -= across @ axes.T @ axes
        solved = across / (1 + damping) + along / (1 + damping + self._sizes) @ axes
        return np.asarray(solved * self._scale)

    def resistance(self, step: Floats) -> Floats:
        return self._diagonal * step


def leverage(part: Weighted, free: Ints) -> Sparse:
    """How far each weight moves each ground clause. Its Gram matrix is the stiffness.

    Unlike the curvature, it does not vanish when the chains freeze. Clauses that link crowded
    variables count for more, since small changes to many such links can tip the whole network.
    """
    network = part.network
    joint = (network.lengths > 1)[network.literal_clause]
    degree = np.bincount(network.literal_variable, joint)[network.literal_variable]
    crowding = np.bincount(network.literal_clause, joint * degree) / network.lengths
    links = part.links.transposed.take(free).transposed.merged()
    return links._replace(values=links.values * np.sqrt(np.maximum(crowding, 1))[links.rows])

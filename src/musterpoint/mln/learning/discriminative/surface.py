"""The posterior's slope and curvature as the chains estimate them, with the noise of that."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from musterpoint.mln.approximate.chains import Sampler
from musterpoint.mln.arrays import Floats, Ints, add_up
from musterpoint.mln.learning.discriminative.draws import Source
from musterpoint.mln.learning.discriminative.exact import ExactLikelihood
from musterpoint.mln.learning.discriminative.networks import Weighted
from musterpoint.mln.learning.newton import Prior, uphill_inverse
from musterpoint.mln.learning.sparse import Sparse

_MOST_DENSE, _MOST_ROWS = 500, 1000
_DENSE_SECONDS = 1.0
_FLOOR = 1e-3


# Multiplies rows by the inverse of the curvature, which is first stiffened by a damping.
_Solver = Callable[[Floats, float], Floats]


class Estimate(NamedTuple):
    """The gradient at `weights`, and a solver for the curvature plus damping times `stiffness`.

    The `stiffness` is a matrix or only its diagonal.

    `scatter` has a row a chain; its Gram matrix is the covariance of the gradient's error.
    """

    weights: Floats
    gradient: Floats
    scatter: Floats
    solve: _Solver
    stiffness: Floats
    information: Floats | None

    def size(self, gradients: Floats, damping: float = 0) -> float:
        """The mean square, in standard errors, of the step that a gradient calls for."""
        return float(np.sum(gradients * self.solve(gradients, damping))) / len(self.gradient)

    @property
    def distance(self) -> float:
        return self.size(self.gradient)

    @property
    def noise(self) -> float:
        return self.size(self.scatter)

    @property
    def apart(self) -> bool:
        """Whether some blend of the counts differs more between the chains than within them."""
        between = np.linalg.eigvalsh(self.scatter @ self.solve(self.scatter, 0).T)
        return bool(between[-1] > max(0.5 / (len(between) - 1), 4 * float(np.median(between))))

    def resistance(self, step: Floats) -> Floats:
        return self.stiffness @ step if self.stiffness.ndim == 2 else self.stiffness * step

    def length(self, step: Floats) -> float:
        return float(np.sqrt(step @ self.resistance(step)))

    def step(self, radius: float) -> tuple[Floats, float]:
        """Newton's step, damped until it is no longer than `radius`; and that damping."""
        if self.length(step := self.solve(self.gradient, 0)) <= radius:
            return step, 0.0
        low, high = -12.0, 12.0
        for _ in range(10):
            middle = (low + high) / 2
            too_long = self.length(self.solve(self.gradient, 10**middle)) > radius
            low, high = (middle, high) if too_long else (low, middle)
        return self.solve(self.gradient, 10**high), 10**high


class Surface:
    """Works on the `free` weights alone."""

    def __init__(
        self, exact: ExactLikelihood, prior: Prior, sampler: Sampler, chains: int, seed: int
    ) -> None:
        self.free: Ints = np.flatnonzero(exact.used & (prior.deviation > 0))
        self._exact, self._prior = exact, prior
        self._precision = prior.deviation[self.free] ** -2.0 + 1e-9
        size = len(self.free)
        self._dense = size <= _MOST_DENSE and exact.curvature_seconds(size) <= _DENSE_SECONDS
        links = _leverage(exact.rests[0][1], self.free)
        self._stiffness: Floats = 1 + add_up(links.columns, links.values**2, size)
        if self._dense:
            self._stiffness = links.gram() + np.eye(size)
        self._signs = [sign for sign, _ in exact.rests]
        self.sources = [
            Source(part, self.free, sampler, chains, seed + number)
            for number, (_, part) in enumerate(exact.rests)
        ]

    def whole(self, weights: Floats) -> Floats:
        whole = self._prior.mean.copy()
        whole[self.free] = weights
        return whole

    def errors(self, estimate: Estimate) -> Floats | None:
        if estimate.information is None:
            return None
        errors = self._prior.deviation.copy()
        errors[self.free] = np.sqrt(np.diag(uphill_inverse(estimate.information)))
        return errors

    def at(self, weights: Floats, steps: int, tick: Callable[[float], None]) -> Estimate:
        whole, free = self.whole(weights), self.free
        point = self._exact.at(whole)
        draws = [source.draw(whole, steps, tick) for source in self.sources]
        gradients = point.gradient[free] - self._precision * (weights - self._prior.mean[free])
        for sign, own in zip(self._signs, draws, strict=True):
            gradients = gradients - sign * own.means
        gradient, spread = gradients.mean(axis=0), draws[0].spread
        sampled, exact = np.einsum("ij,ij->j", spread, spread), point.diagonal()[free]
        # Fewer samples than weights leave directions whose variance was never seen.
        unseen = sampled * _shrinkage(*spread.shape)
        information, stiffness = None, self._stiffness
        if self._dense:
            covariances = [own.spread.T @ own.spread for own in draws]
            information = point.curvature(free) + np.diag(self._precision)
            for sign, covariance in zip(self._signs, covariances, strict=True):
                information -= sign * covariance
            # With missing labels the surface can be a saddle. EM's curvature, which leaves out
            # their covariance, is safe far from the optimum but slow near it.
            missing, curvature = sum(covariances[1:]), information + np.diag(unseen)
            far = gradient @ uphill_inverse(curvature + missing) @ gradient / len(free)
            solve = _dense_solver(curvature + np.clip(far, 0.1, 1) * missing, stiffness)
        else:
            stiffness = self._precision + unseen + exact + _FLOOR * stiffness
            solve = _low_rank_solver(spread, stiffness)
        scatter = (gradients - gradient) / np.sqrt(len(gradients) * (len(gradients) - 1))
        return Estimate(weights, gradient, scatter, solve, stiffness, information)


def _leverage(part: Weighted, free: Ints) -> Sparse:
    """How far each weight moves each ground clause; steps are measured by this.

    Unlike the curvature, it does not vanish when the chains freeze. Clauses that link crowded
    variables count for more, since small changes to many such links can tip the whole network.
    """
    network = part.network
    joint = (network.lengths > 1)[network.literal_clause]
    degree = np.bincount(network.literal_variable, joint)[network.literal_variable]
    crowding = np.bincount(network.literal_clause, joint * degree) / network.lengths
    links = part.links.transposed.take(free).transposed.merged()
    return links._replace(values=links.values * np.sqrt(np.maximum(crowding, 1))[links.rows])


def _shrinkage(rows: int, size: int) -> float:
    return min(max(size / min(rows, _MOST_ROWS if size > _MOST_DENSE else rows) - 0.25, 0), 1)


def _dense_solver(curvature: Floats, stiffness: Floats) -> _Solver:
    whitening = np.linalg.inv(np.linalg.cholesky(stiffness))
    sizes, axes = np.linalg.eigh(whitening @ curvature @ whitening.T)
    sizes, axes = np.maximum(np.abs(sizes), 1e-14 * np.abs(sizes).max()), whitening.T @ axes
    return lambda targets, damping: targets @ axes / (sizes + damping) @ axes.T


def _low_rank_solver(rows: Floats, diagonal: Floats) -> _Solver:
    """For the curvature `rows.T @ rows` plus the diagonal, which the damping multiplies."""
    every = -(-len(rows) // _MOST_ROWS)
    rows = rows[::every] * np.sqrt(every)
    if len(rows) > len(diagonal):
        rows = np.asarray(np.linalg.qr(rows, mode="r"))
    scale = diagonal**-0.5
    rows *= scale
    # Through eigenvectors, since counts are so uneven that a plain inverse loses its sign.
    sizes, axes = np.linalg.eigh(rows @ rows.T)
    kept = sizes > 1e-3 + 1e-10 * sizes[-1]
    sizes, axes = sizes[kept], axes[:, kept].T @ rows / np.sqrt(sizes[kept, None])

    def solve(targets: Floats, damping: float) -> Floats:
        along = (targets * scale) @ axes.T
        across = targets * scale - along @ axes
        across -= across @ axes.T @ axes
        return np.asarray((across / (1 + damping) + along / (1 + damping + sizes) @ axes) * scale)

    return solve

"""Log partition sums of one piece under many settings, with their first two derivatives."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from musterpoint.mln.arrays import Array, Bools, Floats, starts_of
from musterpoint.mln.batch.pieces import FEW_STATES, Piece, violated_by
from musterpoint.mln.exact.tree import COMPLEX_STEP

_FEW_CELLS = 1 << 18


class Moments(NamedTuple):
    """A row a setting. `covariance` sums the settings' covariances with the given factors."""

    log_sums: Floats
    means: Floats
    covariance: Callable[[Floats], Floats]


def moments_of(
    piece: Piece, shares: Floats, active: Bools, allowed: Bools
) -> tuple[Callable[[Floats], Moments], bool]:
    """Prepare settings (active clauses, allowed slots), each of which must be satisfiable.

    Also says whether the covariance costs many times what the means do.
    """
    if piece.state_count <= FEW_STATES and len(active) * piece.state_count <= 16 * _FEW_CELLS:
        broken = (active & piece.network.hard) @ piece.listing.violated.T
        possible = broken + ~allowed @ piece.listing.slots.T == 0
        # A list holds every parameter's count in every state, which pays only for small pieces.
        if possible.sum() * max(shares.shape[1], len(shares) // 4) <= _FEW_CELLS:
            return _listed(piece, shares, active, possible), False
    return _solved(piece, shares, active, allowed), True


def _listed(
    piece: Piece, shares: Floats, active: Bools, possible: Bools
) -> Callable[[Floats], Moments]:
    setting, state = np.nonzero(possible)
    starts = starts_of(possible.sum(axis=1))[:-1]
    counts = -shares.T @ (active[setting] & (piece.listing.violated > 0)[state]).T

    def at(weights: Floats) -> Moments:
        scores = weights @ counts
        top = np.maximum.reduceat(scores, starts)
        chances = np.exp(scores - top[setting])
        total = np.add.reduceat(chances, starts)
        weighted = counts * (chances / total[setting])
        means = np.add.reduceat(weighted, starts, axis=1)

        def covariance(factors: Floats) -> Floats:
            return np.asarray(
                (weighted * factors[setting]) @ counts.T - (means * factors) @ means.T
            )

        return Moments(top + np.log(total), means.T, covariance)

    return at


def _solved(
    piece: Piece, shares: Floats, active: Bools, allowed: Bools
) -> Callable[[Floats], Moments]:
    # A fully labelled setting has one state, so its log sum is linear in the weights.
    network = piece.network
    settled = allowed.sum(axis=1) == len(network.sizes)
    violated = violated_by(network, allowed[settled])
    counts = np.zeros((len(active), shares.shape[1]))
    counts[settled] = (violated & active[settled]) @ -shares
    rest = np.flatnonzero(~settled)
    active, within = active[rest], None if allowed[rest].all() else allowed[rest]

    def solve(weights: Array) -> tuple[Array, Array]:
        own = np.where(network.hard, np.inf, shares @ weights)
        solution = piece.solve(active, own, within, clauses=True)
        return solution.log_sums, solution.violations @ -shares

    def at(weights: Floats) -> Moments:
        def covariance(factors: Floats) -> Floats:
            if piece.state_count <= FEW_STATES:
                joint = piece.joint_violations(active, shares @ weights, within, factors[rest])
                own = means[rest]
                return np.asarray(shares.T @ joint @ shares - (own.T * factors[rest]) @ own)
            steps = 1j * COMPLEX_STEP * np.eye(len(weights))
            changes = [factors[rest] @ solve(weights + step)[1].imag for step in steps]
            return np.asarray(np.array(changes) / COMPLEX_STEP)

        log_sums, means = counts @ weights, counts.copy()
        log_sums[rest], means[rest] = solve(weights)
        return Moments(log_sums, means, covariance)

    return at

"""Persistent chains on the parts of the likelihood that are too large to sum exactly."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from musterpoint.mln.approximate.chains import Chains, Sampler, counter_of
from musterpoint.mln.arrays import Floats, Ints
from musterpoint.mln.learning.discriminative.networks import Weighted

_KEPT_CELLS = 1 << 22
_MOST_SWEEPS = 8
_MOST_KEPT, _FEWEST_KEPT = 1 << 14, 256


class Draws(NamedTuple):
    """Each chain's mean violations, and rows whose Gram matrix is their covariance."""

    means: Floats
    spread: Floats


class Source:
    """Samples what one network violates, counted for each of the `free` parameters."""

    def __init__(self, part: Weighted, free: Ints, sampler: Sampler, count: int, seed: int) -> None:
        self._part = part._replace(links=part.links.merged())
        own = self._part.links.transposed.take(free)
        self._counter = counter_of(own.columns, own.rows, own.values)
        self._chains = Chains(part.network, sampler, count, seed)
        self._shape = (count, len(free))
        self.work = count * (
            len(part.network.literals) + len(own.rows) + 40 * len(part.labels) + 2000
        )
        # In a dense network a count costs many sweeps, so several of them precede each.
        self._sweeps = min(len(part.network.literals) // (64 * len(part.labels)), _MOST_SWEEPS)
        self._settled = self._chains.states

    def settle(self, keep: bool) -> None:
        """Keep the states, or return to the last kept: weights that went too far can trap them."""
        if keep:
            self._settled = self._chains.states
        else:
            self._chains.place(self._settled)

    def draw(self, parameters: Floats, steps: int, tick: Callable[[float], None]) -> Draws:
        chains, (count, size) = self._chains, self._shape
        chains.reweight(self._part.weights(parameters))
        for _ in chains.steps(np.ones((steps // 4 + 2) * (1 + self._sweeps))):
            tick(0.0)
        most = min(max(_KEPT_CELLS // size, _FEWEST_KEPT), _MOST_KEPT)
        every = -(-steps * count // most)
        batch = max(_KEPT_CELLS // (count * size * every), 1) * every
        sums, kept = np.zeros((count, size)), []
        for first in range(0, steps, batch):
            counts = np.zeros((count, min(batch, steps - first), size))
            for done in self._count(counts):
                tick((first + done) / steps)
            sums += counts.sum(axis=1)
            kept.append(counts[:, ::every].reshape(-1, size).copy())
        rows = np.concatenate(kept)
        return Draws(sums / steps, (rows - rows.mean(axis=0)) / np.sqrt(len(rows)))

    def _count(self, counts: Floats) -> Iterator[int]:
        """Fill `counts` step by step, yielding how many are done."""
        if not self._sweeps:
            yield from self._chains.steps(np.ones(counts.shape[1]), self._counter, counts)
            return
        for step in range(counts.shape[1]):
            self._chains.run(self._sweeps)
            counts[:, step] = self._chains.run(1, self._counter, counts.shape[2])[:, 0]
            yield step + 1

"""Chains that count what a network violates, for each parameter."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from musterpoint.mln.approximate.chains import Chains, Sampler, counter_of
from musterpoint.mln.arrays import Floats, Ints
from musterpoint.mln.learning.discriminative.networks import Weighted

_KEPT_CELLS = 1 << 22
_MOST_KEPT, _FEWEST_KEPT = 1 << 14, 256
_MOST_SWEEPS, _LITERALS_A_SWEEP = 8, 64
_GLIMPSE_STEPS = 8

# Called now and then with the share of a run that is done.
Tick = Callable[[float], None]


class Run(NamedTuple):
    """One chain's mean counts, the counts of some of its steps, and its last state."""

    mean: Floats
    counts: Floats
    state: Ints


class Runner:
    def __init__(self, part: Weighted, free: Ints, sampler: Sampler, count: int, seed: int) -> None:
        own = part.links.transposed.take(free)
        self._counter = counter_of(own.columns, own.rows, own.values)
        self._chains = Chains(part.network, sampler, count, seed)
        self._size = len(free)
        # In a dense network a count costs many sweeps, so several of them precede each.
        density = len(part.network.literals) // len(part.labels)
        self._sweeps = min(density // _LITERALS_A_SWEEP, _MOST_SWEEPS)

    def run(self, weights: Floats, starts: Ints, steps: int, tick: Tick) -> list[Run]:
        """Warm up from the `starts`, a row a chain, and then take these many steps."""
        chains, count, size = self._chains, len(starts), self._size
        chains.reweight(weights)
        chains.place(starts)
        for _ in chains.steps(np.ones((steps // 4 + 2) * (1 + self._sweeps))):
            tick(0.0)
        most = int(np.clip(_KEPT_CELLS // size, _FEWEST_KEPT, _MOST_KEPT))
        every = max(min(-(-steps * count // most), steps // 4), 1)
        batch = max(_KEPT_CELLS // (count * size * every), 1) * every
        sums, kept = np.zeros((count, size)), []
        for first in range(0, steps, batch):
            counts = np.zeros((count, min(batch, steps - first), size))
            for done in self._count(counts):
                tick((first + done) / steps)
            sums += counts.sum(axis=1)
            kept.append(counts[:, ::every].copy())
        return list(map(Run, sums / steps, np.hstack(kept), chains.states))

    def log_sums(self, weights: Floats, glimpses: int) -> Floats:
        """Estimates of the log partition sum around each chain, a row each: score plus entropy.

        The variables' own entropies overstate the whole, and their entropies given all others
        understate it by as much, to second order in the correlations. The first kind is taken
        over a few steps only, or the slow drift of a whole region would count for each member.
        """
        chains = self._chains
        soft = np.flatnonzero(np.isfinite(weights))
        cost = counter_of(soft, np.zeros_like(soft), weights[soft])
        estimates = []
        for _ in range(glimpses):
            chains.take_sums()
            chains.run(_GLIMPSE_STEPS - 1)
            earlier = chains.take_sums()
            scores = -chains.run(1, cost, 1).reshape(-1)
            given_others, taken = chains.take_sums(), chains.network.offsets[:-1] + chains.states
            both = given_others * (earlier + given_others) / _GLIMPSE_STEPS
            estimates.append(scores - np.log(np.take_along_axis(both, taken, 1)).sum(axis=1) / 2)
        return np.transpose(estimates)

    def _count(self, counts: Floats) -> Iterator[int]:
        """Fill `counts` step by step, yielding how many are done."""
        if not self._sweeps:
            yield from self._chains.steps(np.ones(counts.shape[1]), self._counter, counts)
            return
        for step in range(counts.shape[1]):
            self._chains.run(self._sweeps)
            counts[:, step] = self._chains.run(1, self._counter, self._size)[:, 0]
            yield step + 1

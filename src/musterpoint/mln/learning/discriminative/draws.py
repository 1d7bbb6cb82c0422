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
    """One chain's mean counts, and the counts of some of its steps.

    It ends with glimpses, a row each: the slots' frequencies over a few steps, and the state then.
    """

    mean: Floats
    counts: Floats
    frequencies: Floats
    states: Ints


class Runner:
    def __init__(self, part: Weighted, free: Ints, sampler: Sampler, count: int, seed: int) -> None:
        own = part.links.transposed.take(free)
        self._counter = counter_of(own.columns, own.rows, own.values)
        self._chains = Chains(part.network, sampler, count, seed)
        self._size = len(free)
        # In a dense network a count costs many sweeps, so several of them precede each.
        density = len(part.network.literals) // len(part.labels)
        self._sweeps = min(density // _LITERALS_A_SWEEP, _MOST_SWEEPS)

    def run(
        self, weights: Floats, starts: Ints, steps: int, glimpses: int, tick: Tick
    ) -> list[Run]:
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
        return list(map(Run, sums / steps, np.hstack(kept), *self._glimpses(glimpses)))

    def _glimpses(self, count: int) -> tuple[Floats, Ints]:
        frequencies, states = [], []
        for _ in range(count):
            self._chains.take_sums()
            self._chains.run(_GLIMPSE_STEPS)
            frequencies.append(self._chains.take_sums() / _GLIMPSE_STEPS)
            states.append(self._chains.states)
        return np.stack(frequencies, axis=1), np.stack(states, axis=1)

    def _count(self, counts: Floats) -> Iterator[int]:
        """Fill `counts` step by step, yielding how many are done."""
        if not self._sweeps:
            yield from self._chains.steps(np.ones(counts.shape[1]), self._counter, counts)
            return
        for step in range(counts.shape[1]):
            self._chains.run(self._sweeps)
            counts[:, step] = self._chains.run(1, self._counter, self._size)[:, 0]
            yield step + 1

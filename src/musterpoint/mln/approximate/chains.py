"""Several persistent Markov chains on one network, run on all cores."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np

from musterpoint.common.workers import core_count
from musterpoint.mln.approximate.moves import STRONG
from musterpoint.mln.approximate.state import chain_of, graph_of
from musterpoint.mln.approximate.steps import Counter, Recipe, advance
from musterpoint.mln.arrays import Floats, Ints, distinct, is_first, sort_order
from musterpoint.mln.hard import Solver
from musterpoint.mln.network import Network

Sampler = Literal["gibbs", "mcsat"]

# Python gets control back this often, to show progress and to answer Ctrl-C.
_SECONDS_A_CALL = 0.1
_USES_A_MOVE = 24


def counter_of(clauses: Ints, features: Ints, amounts: Floats) -> Counter:
    """Count `amounts[i]` towards `features[i]` whenever `clauses[i]` is violated."""
    order = sort_order(clauses)
    first = np.flatnonzero(is_first(clauses[order]))
    parts = clauses[order[first]], np.append(first, len(order)), features[order]
    return Counter(*(part.astype(np.uint32) for part in parts), amounts[order].astype(float))


NO_COUNTER = counter_of(np.zeros(0, int), np.zeros(0, int), np.zeros(0))


class Chains:
    """Chains start at random states that meet the hard clauses, or raise `Unsatisfiable`.

    What they do depends on the seed alone, not on the cores or on how steps are batched.
    """

    def __init__(self, network: Network, sampler: Sampler, count: int, seed: int) -> None:
        self.network, self.sampler = network, sampler
        self._graph = graph_of(network)
        random = np.random.default_rng(seed)
        states: list[Ints] = [random.integers(network.sizes) for _ in range(count)]
        if network.hard.any():
            with Solver(network) as solver:
                states = [solver.nearest(state) for state in states]
        seeds = random.integers(1 << 63, size=count).tolist()
        self._chains = [
            chain_of(network, state, network.weights, own)
            for state, own in zip(states, seeds, strict=True)
        ]
        ends = (
            network.literal_variable[network.starts[:-1]],
            network.literal_variable[network.starts[1:] - 1],
        )
        self._joint = ends[0] != ends[1]
        self._sums = np.zeros((count, 2, network.offsets[-1] + 16))
        self._steps_a_call = 1
        self.reweight(network.weights)

    def reweight(self, weights: Floats) -> None:
        """Carry on from the current states with other weights. Hard clauses must stay hard."""
        network, weights = self.network, np.array(weights, float)
        linking = self._joint & (np.abs(weights) >= STRONG)
        keep = np.zeros(0)
        if self.sampler == "mcsat":
            # Clauses on one variable and negative ones would only freeze it; they stay soft.
            sliced = self._joint & (weights > 0)
            keep = np.where(sliced, -np.expm1(-np.abs(weights)), -1.0)
            linking |= sliced
        sticky = distinct(network.literal_variable[np.repeat(linking, network.lengths)])
        uses = np.bincount(network.literal_variable, minlength=len(network.sizes))[sticky]
        # Joint moves get about as much time as the rest of a step.
        effort = 600 + 8 * len(network.sizes) + len(network.literals) * (1 if len(keep) else 0.02)
        moves = min(
            len(sticky), int(np.ceil(effort * len(sticky) / (_USES_A_MOVE * uses.sum() + 1)))
        )
        self._recipe = Recipe(weights, keep, sticky.astype(np.uint32), moves)
        self._chains = [
            c._replace(weights=weights.copy() if len(keep) else weights) for c in self._chains
        ]
        self._done = 0

    @property
    def states(self) -> Ints:
        """Each variable's value, a row a chain."""
        return np.array([chain.taken - self.network.offsets[:-1] for chain in self._chains])

    def take_sums(self) -> Floats:
        """Each chain's slot probabilities, summed over its steps since the last call."""
        sums = self._sums[:, 0, : self.network.offsets[-1]].copy()
        self._sums[:] = 0
        return sums

    def steps(
        self, betas: Floats, counter: Counter = NO_COUNTER, counts: Floats | None = None
    ) -> Iterator[int]:
        """Step at each inverse temperature (1 samples the network), yielding the steps done.

        `counts` receives the counter's features. Its shape is (chains, steps, features) for
        every step apart, or (chains, 1, features) for their sum.
        """
        into = np.zeros((len(self._chains), 1, 0)) if counts is None else counts
        done = 0

        def runner(own: slice) -> Callable[[int], None]:
            rows = own if into.shape[1] > 1 else slice(None)
            return lambda n: advance(
                self._graph,
                self._chains[n],
                self._recipe,
                self._done,
                np.array(betas[own], float),
                self._sums[n],
                counter,
                into[n, rows],
            )

        # The first call may compile, which only the main thread can be interrupted in.
        runner(slice(0, 0))(0)
        with ThreadPoolExecutor(min(core_count(), len(self._chains))) as pool:
            while done < len(betas):
                size = min(self._steps_a_call, len(betas) - done)
                began = time.perf_counter()
                list(pool.map(runner(slice(done, done + size)), range(len(self._chains))))
                pace = size * _SECONDS_A_CALL / (time.perf_counter() - began)
                self._steps_a_call = max(1, int(min(pace, 8 * self._steps_a_call)))
                self._done += size
                done += size
                yield done

    def run(self, steps: int, counter: Counter = NO_COUNTER, features: int = 0) -> Floats:
        """Take steps, and return each one's features: (chains, steps, features)."""
        counts = np.zeros((len(self._chains), steps, features))
        for _ in self.steps(np.ones(steps), counter, counts):
            pass
        return counts

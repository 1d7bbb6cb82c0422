"""Several persistent Markov chains on one network, run on all cores."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Literal

import numpy as np

from musterpoint.common.workers import core_count
from musterpoint.mln.approximate.recipes import recipes_for
from musterpoint.mln.approximate.sketch import packed, rest_idle
from musterpoint.mln.approximate.state import TOTAL, chain_of
from musterpoint.mln.approximate.steps import Counter, Recipe, advance
from musterpoint.mln.arrays import Floats, Ints, is_first, sort_order
from musterpoint.mln.hard import Solver
from musterpoint.mln.network import Network, Relation

Sampler = Literal["gibbs", "mcsat"]

# Python gets control back this often, to show progress and to answer Ctrl-C.
_SECONDS_A_CALL, _MOST_CALL_GROWTH = 0.1, 8
_BALANCINGS, _LEAST_MOVE_WORK, _MOST_MOVE_GROWTH = 10, 3000, 4
# Keeps the sums of chains on different cores off each other's cache lines.
_PADDING = 16


def counter_of(clauses: Ints, features: Ints, amounts: Floats) -> Counter:
    """Count `amounts[i]` towards `features[i]` whenever `clauses[i]` is violated."""
    order = sort_order(clauses)
    first = np.flatnonzero(is_first(clauses[order]))
    parts = clauses[order[first]], np.append(first, len(order)), features[order]
    return Counter._make([*(p.astype(np.uint32) for p in parts), amounts[order].astype(float)])


_NO_COUNTER = counter_of(np.zeros(0, int), np.zeros(0, int), np.zeros(0))


class Chains:
    """Chains start at random states that meet the hard clauses, or raise `Unsatisfiable`.

    What they do depends on the seed alone, not on the cores or on how steps are batched.
    """

    def __init__(
        self,
        network: Network,
        sampler: Sampler,
        count: int,
        seed: int,
        relations: Sequence[Relation] = (),
    ) -> None:
        self.network, self.sampler, self.moves_objects = network, sampler, bool(relations)
        random = np.random.default_rng(seed)
        states: list[Ints] = [random.integers(network.sizes) for _ in range(count)]
        if network.hard.any():
            with Solver(network) as solver:
                states = [solver.nearest(state) for state in states]
        seeds = random.integers(1 << 63, size=count).tolist()
        self._chains = list(map(partial(chain_of, network), states, seeds))
        self._relations = [packed(relations) if relations else None for _ in range(count)]
        self._sums = np.zeros((count, 2, network.offsets[-1] + _PADDING))
        self._steps_a_call = 1
        self.reweight(network.weights)
        # This call may compile, which must be on no clock, and where Ctrl-C reaches it.
        self._advance(np.zeros(0), _NO_COUNTER, np.zeros((count, 1, 0)), 0)

    def reweight(self, weights: Floats) -> None:
        """Carry on from the current states with other weights. Hard clauses must stay hard."""
        weights = np.array(weights, float)
        self._recipe, self._slicing = recipes_for(self.network, weights, self.sampler == "mcsat")
        # MC-SAT's pass writes to a chain's weights.
        self._chains = [
            chain._replace(weights=weights.copy() if self._slicing.period else weights)
            for chain in self._chains
        ]
        self._done = 0

    def place(self, states: Ints) -> None:
        """Move the chains to these states, a row each, which must meet the hard clauses."""
        for chain, state in zip(self._chains, states, strict=True):
            chain.taken[:] = self.network.offsets[:-1] + state
        self._done = 0

    @property
    def states(self) -> Ints:
        """Each variable's value, a row a chain."""
        return np.array([chain.taken - self.network.offsets[:-1] for chain in self._chains])

    @property
    def work(self) -> float:
        """The work done so far, in nominal seconds of one core."""
        return 1e-9 * float(self._accounts()[TOTAL]) * len(self._chains)

    def _accounts(self) -> Floats:
        return np.asarray(np.mean([chain.work for chain in self._chains], axis=0))

    def take_sums(self) -> Floats:
        """Each chain's slot probabilities, summed over its steps since the last call."""
        sums = self._sums[:, 0, :-_PADDING].copy()
        self._sums[:] = 0
        return sums

    def steps(
        self, betas: Floats, counter: Counter = _NO_COUNTER, counts: Floats | None = None
    ) -> Iterator[int]:
        """Step at each inverse temperature (1 samples the network), yielding the steps done.

        `counts` receives the counter's features. Its shape is (chains, steps, features) for
        every step apart, or (chains, 1, features) for their sum.
        """
        counts = np.zeros((len(self._chains), 1, 0)) if counts is None else counts
        done = 0
        with ThreadPoolExecutor(min(core_count(), len(self._chains))) as pool:
            while done < len(betas):
                size = min(self._steps_a_call, len(betas) - done)
                rows = counts[:, done : done + size] if counts.shape[1] > 1 else counts
                job = partial(self._advance, np.array(betas[done : done + size]), counter, rows)
                began = time.perf_counter()
                list(pool.map(job, range(len(self._chains))))
                pace = size * _SECONDS_A_CALL / (time.perf_counter() - began)
                self._steps_a_call = max(1, int(min(pace, _MOST_CALL_GROWTH * self._steps_a_call)))
                self._done += size
                done += size
                yield done

    def _advance(self, betas: Floats, counter: Counter, counts: Floats, number: int) -> None:
        own = self._relations[number], self._chains[number], self._sums[number], counts[number]
        advance(self._recipe, self._slicing, counter, self._done, betas, *own)

    def run(self, steps: int, counter: Counter = _NO_COUNTER, features: int = 0) -> Floats:
        """Take steps, and return each one's features: (chains, steps, features)."""
        counts = np.zeros((len(self._chains), steps, features))
        for _ in self.steps(np.ones(steps), counter, counts):
            pass
        return counts

    def warm(self, betas: Floats) -> Iterator[int]:
        """As `steps`, but tuning the moves, which biases the chains: for burn-in and search."""
        done = 0
        for stretch in filter(len, np.array_split(betas, _BALANCINGS)):
            before = self._accounts()
            yield from (done + more for more in self.steps(stretch))
            done += len(stretch)
            self._balance((self._accounts() - before) / len(stretch))
            for relations in filter(None, self._relations):
                rest_idle(relations)

    def _balance(self, work: Floats) -> None:
        """Give joint moves as much work as the sweeps, going by the `work` of a recent step."""
        sweeping = work[TOTAL] - work[TOTAL + 1 :].sum()
        fair = max(sweeping, _LEAST_MOVE_WORK) / (2 if self._slicing.period else 1)

        def scaled(recipe: Recipe) -> Recipe:
            if not work[recipe.account]:
                return recipe
            moves = np.ceil(recipe.moves * min(fair / work[recipe.account], _MOST_MOVE_GROWTH))
            return recipe._replace(moves=min(int(moves), len(recipe.sticky)))

        self._recipe = scaled(self._recipe)
        self._slicing = self._slicing._replace(recipe=scaled(self._slicing.recipe))

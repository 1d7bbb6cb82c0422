"""Several persistent Markov chains on one network, run on all cores."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np

from musterpoint.common.workers import core_count
from musterpoint.mln.approximate.moves import STRONG
from musterpoint.mln.approximate.state import chain_of, graph_of
from musterpoint.mln.approximate.steps import Counter, Recipe, Slicing, advance
from musterpoint.mln.arrays import Bools, Floats, Ints, is_first, sort_order
from musterpoint.mln.hard import Solver
from musterpoint.mln.network import Network

Sampler = Literal["gibbs", "mcsat"]

# Python gets control back this often, to show progress and to answer Ctrl-C.
_SECONDS_A_CALL = 0.1
_USES_A_MOVE = 50
_LEAST_MOVE_WORK, _BALANCINGS = 3000, 10
_LITERALS_A_SWEEP = 6


def counter_of(clauses: Ints, features: Ints, amounts: Floats) -> Counter:
    """Count `amounts[i]` towards `features[i]` whenever `clauses[i]` is violated."""
    order = sort_order(clauses)
    first = np.flatnonzero(is_first(clauses[order]))
    parts = clauses[order[first]], np.append(first, len(order)), features[order]
    return Counter._make([*(p.astype(np.uint32) for p in parts), amounts[order].astype(float)])


NO_COUNTER = counter_of(np.zeros(0, int), np.zeros(0, int), np.zeros(0))


class Chains:
    """Chains start at random states that meet the hard clauses, or raise `Unsatisfiable`.

    What they do depends on the seed alone, not on the cores or on how steps are batched.
    """

    def __init__(self, network: Network, sampler: Sampler, count: int, seed: int) -> None:
        self.network, self.sampler = network, sampler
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
        first, last = network.starts[:-1], network.starts[1:] - 1
        self._joint = network.literal_variable[first] != network.literal_variable[last]
        denials = (network.literals[first] | network.literals[last]) & 1 == 0
        self._pairs = (network.lengths == 2) & denials
        self._uses = np.bincount(network.literal_variable, minlength=len(network.sizes))
        self._sums = np.zeros((count, 2, network.offsets[-1] + 16))
        self._steps_a_call = 1
        self.reweight(network.weights)

    def reweight(self, weights: Floats) -> None:
        """Carry on from the current states with other weights. Hard clauses must stay hard."""
        weights = np.array(weights, float)
        light = np.abs(weights) < STRONG
        self._recipe = self._recipe_for(weights, self._pairs & light, self._joint & ~light, 1)
        self._slicing = Slicing(self._recipe, 0, weights[:0], weights)
        # Choosing clauses on one variable, or negative ones, would only freeze the state.
        sliced = self._joint & (weights > 0) & (weights < np.inf)
        if self.sampler == "mcsat" and sliced.any():
            recipe = self._recipe_for(
                weights, np.zeros_like(sliced), sliced | (self._joint & ~light), 2
            )
            # Choosing visits every clause, so a dense network gets several sweeps in between.
            period = 1 + len(self.network.literals) // (_LITERALS_A_SWEEP * len(self._uses) + 1000)
            keep = np.where(sliced, -np.expm1(-np.abs(weights)), -1.0)
            self._slicing = Slicing(recipe, period, keep, weights)
        self._chains = [
            chain._replace(weights=weights.copy() if self._slicing.period else weights)
            for chain in self._chains
        ]
        self._done = self._balanced = 0
        self._booked = self._accounts()

    def _accounts(self) -> Floats:
        return np.asarray(np.mean([chain.work[:3] for chain in self._chains], axis=0))

    def _recipe_for(self, weights: Floats, paired: Bools, linking: Bools, account: int) -> Recipe:
        network = self.network
        linked = np.zeros(len(network.sizes), bool)
        linked[network.literal_variable[np.repeat(linking, network.lengths)]] = True
        sticky = np.flatnonzero(linked).astype(np.uint32)
        # A first guess, until `warm` has measured what the moves cost.
        effort = 1000 + 8 * len(network.sizes) + 0.02 * len(network.literals)
        moves = np.ceil(effort * len(sticky) / (_USES_A_MOVE * self._uses[sticky].sum() + 1))
        return Recipe(
            graph_of(network, weights, paired), sticky, min(len(sticky), int(moves)), account
        )

    def _balance(self) -> None:
        """Give joint moves as much work as the rest, going by the steps since the last call.

        That depends on where the chains have been, so it is for burn-in and search only.
        """
        total, *moving = self._accounts() - self._booked
        fair = max(total - sum(moving), _LEAST_MOVE_WORK * (self._done - self._balanced))
        self._booked, self._balanced = self._accounts(), self._done

        def scaled(recipe: Recipe) -> Recipe:
            if not recipe.moves or not (used := moving[recipe.account - 1]):
                return recipe
            share = min(fair / used / (1 + bool(self._slicing.period)), 4)
            return recipe._replace(
                moves=min(int(np.ceil(recipe.moves * share)), len(recipe.sticky))
            )

        self._recipe = scaled(self._recipe)
        self._slicing = self._slicing._replace(recipe=scaled(self._slicing.recipe))

    def warm(self, betas: Floats) -> Iterator[int]:
        """As `steps`, balancing the moves on the way."""
        done = 0
        for stretch in np.array_split(betas, _BALANCINGS):
            yield from (done + more for more in self.steps(stretch))
            done += len(stretch)
            self._balance()

    def place(self, states: Ints) -> None:
        """Move the chains to these states, a row each, which must meet the hard clauses."""
        for chain, state in zip(self._chains, states, strict=True):
            chain.taken[:] = self.network.offsets[:-1] + state
        self._done = self._balanced = 0
        self._booked = self._accounts()

    @property
    def work(self) -> float:
        """The work done so far, in nominal seconds of one core."""
        return 1e-9 * sum(int(chain.work[0]) for chain in self._chains)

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
                self._recipe,
                self._slicing,
                self._chains[n],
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

"""A network's modes: regions of states that chains do not cross between.

Strong weights give a network several, such as "nearly all true" and "nearly all false", and the
likelihood often peaks just where one takes over from another. Persistent chains start at the
data, and brief scouts look for other modes. Each mode then counts by its estimated partition sum,
and not by how many chains happen to be in it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from musterpoint.mln.approximate.chains import Sampler
from musterpoint.mln.arrays import Floats, Ints
from musterpoint.mln.hard import Solver
from musterpoint.mln.learning.discriminative.draws import Run, Runner, Tick
from musterpoint.mln.learning.discriminative.networks import Weighted

_SCOUT_STEPS = 64
# In standard deviations within a chain.
_APART = 4.0
_GLIMPSES = 4
# A step's work beyond its literals, in visits to literals.
_WORK_A_VARIABLE, _WORK_A_STEP = 40, 2000


class Modes(NamedTuple):
    """Each mode's runs, its log partition sum up to a common constant, and the error of those."""

    runs: list[list[Run]]
    log_sums: Floats
    error: float

    @property
    def means(self) -> Floats:
        return np.array([np.mean([run.mean for run in own], axis=0) for own in self.runs])

    def spread(self, shares: Floats) -> Floats:
        """Rows whose Gram matrix is the covariance within modes that have these shares."""
        rows = [np.concatenate([run.counts for run in own]) for own in self.runs]
        return np.concatenate(
            [
                (own - own.mean(axis=0)) * np.sqrt(share / len(own))
                for own, share in zip(rows, shares, strict=True)
                if share > 1e-3
            ]
        )

    def scatter(self, shares: Floats) -> Floats:
        """Rows whose Gram matrix is the covariance of the error in the modes' blended mean."""
        rows = []
        for own, share in zip(self.runs, shares, strict=True):
            means = np.array([run.mean for run in own])
            if len(own) == 1:
                means = np.array([part.mean(axis=0) for part in np.array_split(own[0].counts, 2)])
            rows.append(
                share * (means - means.mean(axis=0)) / np.sqrt(len(means) ** 2 - len(means))
            )
        return np.concatenate(rows)


class Explorer:
    """Finds and samples the modes of one network."""

    def __init__(self, part: Weighted, free: Ints, sampler: Sampler, count: int, seed: int) -> None:
        self._part = part = part._replace(links=part.links.merged())
        network = part.network
        outposts = [part.labels, np.zeros_like(part.labels), network.sizes - 1]
        if network.hard.any():
            with Solver(network) as solver:
                outposts = [solver.nearest(state) for state in outposts]
        self._outposts, self._starts = np.array(outposts), np.tile(outposts[0], (count, 1))
        self._chains = Runner(part, free, sampler, count, seed)
        self._scouts = Runner(part, free, sampler, len(outposts), seed + 1)
        visits = len(network.literals) + len(part.links.rows)
        self.work = count * (visits + _WORK_A_VARIABLE * len(part.labels) + _WORK_A_STEP)

    def explore(self, parameters: Floats, steps: int, tick: Tick) -> Modes:
        weights = self._part.weights(parameters)
        modes: list[list[Run]] = []
        for run in self._chains.run(weights, self._starts, steps, 1, tick):
            home = next((own for own in modes if not _are_apart(own[0], run)), None)
            if home is None:
                modes.append([run])
            else:
                home.append(run)
        for run in self._scouts.run(
            weights, self._outposts, min(steps, _SCOUT_STEPS), _GLIMPSES, tick
        ):
            if all(_are_apart(own[0], run) for own in modes):
                modes.append([run])
        if len(modes) == 1:
            return Modes(modes, np.zeros(1), 0.0)
        estimates = [self._log_sums(own, parameters) for own in modes]
        error = max(np.std(own) / np.sqrt(len(own)) for own in estimates)
        return Modes(modes, np.array([np.mean(own) for own in estimates]), float(error))

    def resume(self, modes: Modes, shares: Floats) -> None:
        """Start the next chains in these modes, in proportion to their shares."""
        count = len(self._starts)
        homes = np.searchsorted(np.cumsum(shares), (np.arange(count) + 0.5) / count)
        for chain, home in enumerate(homes):
            own = modes.runs[home]
            self._starts[chain] = own[chain % len(own)].states[-1]

    def _log_sums(self, runs: Sequence[Run], parameters: Floats) -> list[float]:
        """The mode's mean score plus its entropy.

        The variables' own entropies overstate that, and their entropies given all others
        understate it by as much, to second order in the correlations.
        """
        network, weights = self._part.network, self._part.links.times(parameters)
        glimpses = [pair for run in runs for pair in zip(run.frequencies, run.states, strict=True)]
        estimates = []
        for frequencies, state in glimpses[:_GLIMPSES]:
            alone = np.log(frequencies[network.taken(state)]).sum()
            given_others = self._part._replace(labels=state).pseudo_likelihood().at(parameters)
            score = -weights[network.violated(state)].sum()
            estimates.append(score - (alone + given_others.value) / 2)
        return estimates


def _are_apart(one: Run, other: Run) -> bool:
    """The first halves choose a direction and the second halves test it, so noise cannot pass."""
    (one_early, one_late), (other_early, other_late) = (
        np.array_split(run.counts, 2) for run in (one, other)
    )
    variances = one_early.var(axis=0) + other_early.var(axis=0) + 1
    direction = (one_early.mean(axis=0) - other_early.mean(axis=0)) / variances
    ours, theirs = one.counts @ direction, other.counts @ direction
    gap = (one_late.mean(axis=0) - other_late.mean(axis=0)) @ direction
    return bool(gap > _APART * np.sqrt((ours.var() + theirs.var() + direction @ direction) / 2))

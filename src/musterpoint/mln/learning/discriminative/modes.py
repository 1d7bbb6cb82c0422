"""A network's modes: regions of states that chains do not cross between.

Strong weights give a network several, such as "nearly all true" and "nearly all false", and the
likelihood often peaks just where one takes over from another. Persistent chains start at the
data, and brief scouts look for other modes. Each mode then counts by its estimated partition sum,
and not by how many chains happen to be in it.
"""

from typing import NamedTuple

import numpy as np

from musterpoint.mln.approximate.chains import Sampler
from musterpoint.mln.arrays import Floats, Ints, is_first
from musterpoint.mln.hard import Solver
from musterpoint.mln.learning.discriminative.draws import Run, Runner, Tick
from musterpoint.mln.learning.discriminative.networks import Weighted

_SCOUT_STEPS = 64
# In standard deviations within a chain.
_APART = 4.0
# A mode this far behind the best in its log sum could take over within a step.
_RIVALRY = 30.0
_LEAST_SHARE = 1e-3
_GLIMPSES, _STEPS_A_GLIMPSE = (2, 32), 12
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
                if share > _LEAST_SHARE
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
        runs = self._chains.run(weights, self._starts, steps, tick)
        runs += self._scouts.run(weights, self._outposts, min(steps // 2, _SCOUT_STEPS), tick)
        modes: list[list[int]] = []
        for number, run in enumerate(runs):
            home = next((own for own in modes if not _are_apart(runs[own[0]], run)), None)
            if home is None:
                modes.append([number])
            elif number < len(self._starts):
                # A scout may not have settled yet, so it counts only where it is alone.
                home.append(number)
        members = [[runs[number] for number in own] for own in modes]
        if len(modes) == 1:
            return Modes(members, np.zeros(1), 0.0)
        glimpses = int(np.clip(steps // _STEPS_A_GLIMPSE, *_GLIMPSES))
        each = np.vstack([own.log_sums(weights, glimpses) for own in (self._chains, self._scouts)])
        error = max(each[own].std(ddof=1) / np.sqrt(each[own].size) for own in modes)
        return Modes(members, np.array([each[own].mean() for own in modes]), float(error))

    def resume(self, modes: Modes, shares: Floats, latest: Modes) -> None:
        """Start the next chains in these modes, in proportion to their shares.

        A mode that could take over keeps a chain even so, as no scout need find it again. So does
        the best of the `latest` modes, if those made a step fail.
        """
        count = len(self._starts)
        homes = np.searchsorted(np.cumsum(shares), (np.arange(count) + 0.5) / count)
        for chain, home in enumerate(homes):
            own = modes.runs[home]
            self._starts[chain] = own[chain % len(own)].state
        rivals = [] if latest is modes else [latest.runs[latest.log_sums.argmax()]]
        near = (modes.log_sums > modes.log_sums.max() - _RIVALRY) | (shares > _LEAST_SHARE)
        rivals += [modes.runs[n] for n in np.argsort(-shares) if near[n] and n not in homes]
        spare = np.flatnonzero(~is_first(homes))[: count // 2]
        for chain, own in zip(spare, rivals, strict=False):
            self._starts[chain] = own[0].state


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

"""Runs chains until their estimates are precise enough, and measures their error."""

import math
import time
from typing import NamedTuple

import numpy as np

from musterpoint.common.progress import Progress
from musterpoint.mln.approximate.chains import Chains, counter_of
from musterpoint.mln.arrays import Bools, Floats, Ints
from musterpoint.mln.settings import Settings

_BATCHES = 4
_WARMEST_BETA = 0.2
# Chains disagree if their means are this far apart, and vary this much more than their batches.
_APART, _APART_RATIO = 0.1, 6.0


class Sampled(NamedTuple):
    """Estimates for the violation of the chosen clauses, then for the chosen slots."""

    values: Floats
    errors: Floats
    disagree: Bools
    steps: int
    stop: str


def sample(
    chains: Chains,
    clauses: Ints,
    slots: Ints,
    settings: Settings,
    seconds: float,
    progress: Progress,
) -> Sampled:
    began = time.monotonic()

    def spent() -> float:
        return (time.monotonic() - began) / seconds

    # Cooling into the distribution finds its main modes more often than a sudden start.
    cooling = np.geomspace(_WARMEST_BETA, 1, settings.burn_in // 2)
    for done in chains.warm(np.append(cooling, np.ones(settings.burn_in - len(cooling)))):
        progress("Burning in", done / settings.burn_in)
        if spent() > 0.5:
            break
    chains.take_sums()

    counter = counter_of(clauses, np.arange(len(clauses)), np.ones(len(clauses)))
    most = settings.max_steps or np.inf
    length = max(math.ceil((settings.max_steps or settings.min_steps) / _BATCHES), 1)
    sums: list[Floats] = []
    sizes: list[int] = []
    share = 0.0
    while True:
        counts = np.zeros((settings.chains, 1, len(clauses)))
        wanted = int(min(length, most - sum(sizes)))
        for done in chains.steps(np.broadcast_to(1.0, wanted), counter, counts):
            furthest = max(share, spent(), chains.work / settings.work, (sum(sizes) + done) / most)
            progress("Sampling", min(furthest, 1))
            if spent() >= 1:
                break
        sums.append(np.hstack([counts[:, 0], chains.take_sums()[:, slots]]))
        sizes.append(done)
        if len(sizes) == 2 * _BATCHES:
            sums = [a + b for a, b in zip(sums[::2], sums[1::2], strict=True)]
            sizes = [a + b for a, b in zip(sizes[::2], sizes[1::2], strict=True)]
            length *= 2
        result = _summary(np.array(sums), np.array(sizes))
        share = 0.0 if settings.max_steps else (settings.precision / _precision(result.errors)) ** 2
        if result.steps >= most:
            return result._replace(stop="steps")
        if share >= 1 and result.steps >= settings.min_steps:
            return result._replace(stop="precision")
        if spent() >= 1 or (chains.work > settings.work and result.steps >= settings.min_steps):
            return result._replace(stop="time")


def _precision(errors: Floats) -> float:
    """What 99% of the errors are within, and all are within three times of."""
    errors = np.append(errors, 1e-12)
    return max(float(np.quantile(errors, 0.99, method="higher")), errors.max() / 3)


def _summary(sums: Floats, sizes: Ints) -> Sampled:
    """From sums by batch, chain and estimate. Batches stand in for independent samples."""
    batches, chains, _ = sums.shape
    steps = int(sizes.sum())
    means = sums.sum(axis=0) / steps
    value = means.mean(axis=0)
    between = steps * ((means - value) ** 2).sum(axis=0)
    within = np.zeros_like(value)
    for batch, size in zip(sums, sizes, strict=True):
        within += size * ((batch / size - means) ** 2).sum(axis=0)
    pooled = (between + within) / max(batches * chains - 1, 1)
    between /= max(chains - 1, 1)
    within /= max(chains * (batches - 1), 1)
    # Chains that have not mixed differ by more than their batches do.
    disagree = (np.ptp(means, axis=0) > _APART) & (between > _APART_RATIO * within)
    # A single batch says nothing of its spread, so it counts as a single draw.
    alone = batches * chains == 1
    variance = np.full_like(value, steps / 4) if alone else np.maximum(pooled, between)
    # No run can rule out an event rarer than one in its length.
    errors = np.maximum(np.sqrt(variance / (steps * chains)), 0.5 / (steps * chains))
    return Sampled(value, errors, disagree, steps, "")

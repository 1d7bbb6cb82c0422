"""Local search for the most probable state: annealing with the samplers' own moves."""

import time

import numpy as np

from musterpoint.common import limits
from musterpoint.mln.approximate.chains import Chains
from musterpoint.mln.arrays import Floats, Ints
from musterpoint.mln.network import Network
from musterpoint.mln.progress import Progress
from musterpoint.mln.settings import Settings

_LEAST_STEPS, _MOST_STEPS, _WORK = 200, 5_000, 1e8
_FROZEN_BETA, _FROZEN_STEPS = 1e12, 10


def search(network: Network, settings: Settings, seconds: float, progress: Progress) -> Ints:
    """The best state found. It meets the hard clauses; each component is its chains' best."""
    chains = Chains(network, "gibbs", settings.chains, settings.seed)
    chains.run(0)
    deadline = time.monotonic() + seconds
    work = len(network.literals) + 20 * len(network.sizes)
    steps = int(np.clip(_WORK / work, _LEAST_STEPS, _MOST_STEPS))
    if settings.search_visits:
        steps = min(settings.search_visits // len(network.sizes) + 1, limits.WARM_UP_STEPS)
    best, least = chains.states[0], np.full(network.component.max() + 1, np.inf)
    soft = np.where(network.hard, 0, network.weights)

    def keep_best() -> bool:
        for state in chains.states:
            wrong = network.violated(state) == (soft > 0)
            costs = np.bincount(network.clause_component, np.abs(soft) * wrong, len(least))
            better = (costs < least)[network.component]
            best[better] = state[better]
            np.minimum(least, costs, out=least)
        return bool(least.sum() <= settings.target_cost)

    for done in chains.steps(_schedule(soft, steps)):
        progress("Searching", done / steps)
        if time.monotonic() > deadline or (settings.target_cost > 0 and keep_best()):
            break
    for _ in chains.steps(np.full(_FROZEN_STEPS, _FROZEN_BETA)):
        progress("Searching", 1.0)
    keep_best()
    return best


def _schedule(weights: Floats, steps: int) -> Floats:
    """Cool from where the heavy clauses give way to where the light ones hold."""
    sizes = np.abs(weights[weights != 0])
    light, heavy = np.quantile(sizes, [0.1, 0.9]) if len(sizes) else (1.0, 1.0)
    return np.geomspace(0.3 / heavy, 10 / max(light, 1e-6 * heavy), steps)

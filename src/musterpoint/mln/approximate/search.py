"""Local search for the most probable state: annealing with the samplers' own moves."""

import time

import numpy as np

from musterpoint.common import limits
from musterpoint.common.progress import Progress
from musterpoint.mln.approximate.chains import Chains, counter_of
from musterpoint.mln.arrays import Floats, Ints
from musterpoint.mln.network import Network
from musterpoint.mln.settings import Settings

_LEAST_STEPS, _MOST_STEPS, _WORK = 200, 2_000, 1e8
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
    soft = np.where(network.hard, 0, network.weights)
    for done in chains.warm(_schedule(soft, steps)):
        progress("Searching", done / steps)
        if settings.target_cost > 0:
            for state in chains.states:
                if network.cost(state) <= settings.target_cost:
                    return np.asarray(state)
        if time.monotonic() > deadline:
            break
    for _ in chains.steps(np.full(_FROZEN_STEPS, _FROZEN_BETA)):
        progress("Searching", 1.0)
    costs = np.zeros((settings.chains, 1, network.component.max() + 1))
    counter = counter_of(np.arange(len(soft)), network.clause_component, soft)
    list(chains.steps(np.full(1, _FROZEN_BETA), counter, costs))
    winner = costs[:, 0].argmin(axis=0)[network.component]
    return np.take_along_axis(chains.states, winner[None], axis=0).reshape(-1)


def _schedule(weights: Floats, steps: int) -> Floats:
    """Cool from where the heavy clauses give way to where the light ones hold."""
    sizes = np.abs(weights[weights != 0])
    light, heavy = np.quantile(sizes, [0.1, 0.9]) if len(sizes) else (1.0, 1.0)
    return np.geomspace(0.3 / heavy, 10 / max(light, 1e-6 * heavy), steps)

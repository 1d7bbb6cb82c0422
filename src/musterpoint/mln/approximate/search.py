"""Local search for the most probable state: annealing, then the best mix of the chains' states."""

import time

import numpy as np

from musterpoint.common import limits
from musterpoint.common.progress import Progress
from musterpoint.mln.approximate.chains import Chains
from musterpoint.mln.arrays import Floats, Ints
from musterpoint.mln.exact.plan import Budget, ExactPlan
from musterpoint.mln.network import Network
from musterpoint.mln.settings import Settings

# By default a chain gets about this much work, counted in literals; a variable counts as several.
_WORK, _LITERALS_A_VARIABLE = 1e8, 20
_LEAST_STEPS, _MOST_STEPS = 200, 2_000
# A step that moves whole objects costs more, and does far more.
_LEAST_OBJECT_STEPS = 40
_FROZEN_BETA, _FROZEN_STEPS = 1e12, 10
_SAME_COST = 1e-9
_MIXING_BUDGET = Budget(component=1 << 16, total=1 << 20, variable=64, retry=False)


def search(chains: Chains, settings: Settings, progress: Progress) -> Ints:
    """The best state found, which meets the hard clauses."""
    network = chains.network
    deadline = time.monotonic() + settings.seconds
    work = len(network.literals) + _LITERALS_A_VARIABLE * len(network.sizes)
    least = _LEAST_OBJECT_STEPS if chains.moves_objects else _LEAST_STEPS
    steps = int(np.clip(_WORK / work, least, _MOST_STEPS))
    if settings.search_visits:
        steps = min(settings.search_visits // len(network.sizes) + 1, limits.WARM_UP_STEPS)
    for done in chains.warm(_schedule(network.weights[~network.hard], steps)):
        progress("Searching", done / steps)
        if settings.target_cost > 0:
            for state in chains.states:
                if network.cost(state) <= settings.target_cost:
                    return np.asarray(state)
        if time.monotonic() > deadline:
            break
    for _ in chains.steps(np.full(_FROZEN_STEPS, _FROZEN_BETA)):
        progress("Searching", 1.0)
    progress("Mixing the chains' states", None)
    return _mixed(network, chains.states)


def _schedule(weights: Floats, steps: int) -> Floats:
    """Cool from where the heavy clauses give way to where the light ones hold."""
    sizes = np.abs(weights[weights != 0])
    light, heavy = np.quantile(sizes, [0.1, 0.9]) if len(sizes) else (1.0, 1.0)
    return np.geomspace(0.3 / heavy, 10 / max(light, 1e-6 * heavy), steps)


def _mixed(network: Network, states: Ints) -> Ints:
    """A state no worse than any of these. Each chain tends to be right in other regions.

    With the variables on which they agree held fixed, the rest falls apart into islands, which
    are mostly small enough to solve exactly. Two states leave smaller islands than many do.
    """
    disputed, best = (states != states[0]).any(axis=0), states[0].copy()
    if not disputed.any():
        return np.asarray(best)
    narrowed = network.restrict(np.any([network.taken(state) for state in states], axis=0)).network
    islands, states = narrowed.part(disputed).network, states[:, disputed]
    costs = [
        np.bincount(
            islands.clause_component,
            np.where(islands.violated(state), islands.weights, 0),
            len(state),
        )
        for state in states
    ]
    winners = np.argmin(costs, axis=0)[islands.component]
    plan = ExactPlan(islands, _MIXING_BUDGET)
    found = np.where(plan.solved, plan.states()[0][:, 0], states[winners, np.arange(len(winners))])
    if len(states) > 2 and (large := ~plan.solved).any():
        rest = islands.part(large).network
        # Chains that all end at one cost have very likely found the least.
        if np.ptp([rest.cost(state) for state in states[:, large]]) > _SAME_COST:
            for other in states[:, large]:
                found[large] = _mixed(rest, np.stack([found[large], other]))
    best[disputed] = found
    return np.asarray(best)

"""Run a drill once or many times, on as many cores as pay."""

from concurrent.futures import Executor
from contextlib import nullcontext
from functools import partial

from musterpoint.awareness.site import SiteLike
from musterpoint.common import limits, workers
from musterpoint.common.errors import InputError, LimitError
from musterpoint.common.progress import Progress, silent
from musterpoint.drill.scenario import ScenarioLike, load_scenario
from musterpoint.drill.simulation.batch import Plan, run_batch
from musterpoint.drill.simulation.results import Simulation
from musterpoint.drill.simulation.roster import Mix, share_out

BATCH_PEOPLE = 15_000
# Below this many people, starting local workers costs more than it saves.
_WORTH_WORKERS = 60_000


def simulate(
    scenario: ScenarioLike = None,
    *,
    crew: int,
    profile: Mix = None,
    seed: int = 0,
    runs: int = 1,
    alarms_of: SiteLike = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> Simulation:
    """Simulate `runs` drills, each with a new crew of `crew` people.

    `profile` may be a mix, such as "trained=3,novice=1" or {"trained": 3, "novice": 1}. With
    `alarms_of`, everybody learned the sounds of alarms on that other site. Large jobs use all
    cores, or the Dask cluster at `scheduler`, or your own `executor`: the result is the same.
    """
    plan = make_plan(scenario, crew, profile, seed, runs, alarms_of)
    size = max(1, BATCH_PEOPLE // crew)
    parts = [range(first, min(first + size, runs)) for first in range(0, runs, size)]
    spread = crew * runs >= _WORTH_WORKERS and min(len(parts), workers.core_count()) > 1
    own_pool = executor is None and (scheduler is not None or spread)
    batches = []
    progress("Simulating", None)
    with workers.executor(scheduler) if own_pool else nullcontext(executor) as pool:
        done = workers.run_all(pool, partial(run_batch, plan), parts)
        for part, batch in zip(parts, done, strict=True):
            batches.append(batch)
            progress("Simulating", part.stop / runs)
    return Simulation(plan, runs, batches)


def make_plan(
    scenario: ScenarioLike, crew: int, profile: Mix, seed: int, runs: int, alarms_of: SiteLike
) -> Plan:
    if crew < 1 or runs < 1:
        raise InputError("a drill needs a crew of at least 1, and at least 1 run")
    if crew > limits.DRILL_CREW:
        raise LimitError(f"a crew may have up to {limits.DRILL_CREW:,} people")
    if crew * runs > limits.DRILL_PEOPLE:
        raise LimitError(
            f"one job may simulate up to {limits.DRILL_PEOPLE:,} people in all its runs"
        )
    script, profiles = load_scenario(scenario), share_out(profile, crew)
    if alarms_of is not None:
        profiles = [(one.with_alarms_of(alarms_of), count) for one, count in profiles]
    return Plan(script, profiles, int(seed))

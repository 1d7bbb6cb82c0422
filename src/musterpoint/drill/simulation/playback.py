"""One simulated drill, sampled through time so that it can be played back."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from musterpoint.awareness.site import SiteLike
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError
from musterpoint.drill.logs.events import Kind
from musterpoint.drill.logs.log import Log
from musterpoint.drill.scenario import Scenario, ScenarioLike
from musterpoint.drill.simulation.batch import run_batch
from musterpoint.drill.simulation.results import Simulation
from musterpoint.drill.simulation.roster import Mix
from musterpoint.drill.simulation.running import make_plan
from musterpoint.drill.simulation.terrain import Floats, Indices
from musterpoint.drill.simulation.walkers import Walkers

# People keep a little to one side of the line that they walk, so that they can be told apart.
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_SPREAD = 0.8
_DOOR_METRES = 0.3
_AFTERMATH_SECONDS = 5.0


@dataclass(frozen=True, eq=False)
class Trace:
    """Arrays are [time, person], and end soon after the last thing that happens.

    `level` indexes the deck's levels, `station` the `stations`, `emergency` the `emergencies`
    (-1 for none) and `reason` the `reasons`. `density` is [time, hazard of the scenario].
    """

    scenario: Scenario
    simulation: Simulation
    log: Log
    people: tuple[str, ...]
    profiles: tuple[str, ...]
    times: Floats
    x: NDArray[np.float32]
    y: NDArray[np.float32]
    level: Indices
    queries: tuple[str, ...]
    beliefs: NDArray[np.float32]  # [time, person, query]
    stations: tuple[str, ...]
    station: Indices
    emergencies: tuple[str, ...]
    emergency: Indices
    reasons: tuple[str, ...]
    reason: Indices
    mustered: NDArray[np.bool_]
    density: NDArray[np.float32]


class _Recorder:
    def __init__(self, crew: int) -> None:
        self.queries: tuple[str, ...] = ()
        self.reasons: dict[str, int] = {}
        self.thoughts: list[list[tuple[float, ...]]] = [[] for _ in range(crew)]
        self.legs: list[list[tuple[float, ...]]] = [[] for _ in range(crew)]

    def thought(self, walkers: Walkers, who: Indices) -> None:
        crew = walkers.crew
        self.queries = crew.belief_names
        station, emergency, _ = crew.decisions(who)
        for row, (person, state) in enumerate(zip(who.tolist(), crew.states(who), strict=True)):
            reason = self.reasons.setdefault(state.reason, len(self.reasons))
            beliefs = (state.beliefs.get(name, 0.0) for name in self.queries)
            time = walkers.clock[person]
            self.thoughts[person].append((time, station[row], emergency[row], reason, *beliefs))

    def moved(self, walkers: Walkers, who: Indices) -> None:
        mustered = ~np.isnan(walkers.mustered_at[who])
        columns = (walkers.clock[who], walkers.area[who], walkers.door(who), mustered)
        for person, *leg in zip(who.tolist(), *(c.tolist() for c in columns), strict=True):
            self.legs[person].append(tuple(leg))


def trace(
    scenario: ScenarioLike = None,
    *,
    crew: int,
    profile: Mix = None,
    seed: int = 0,
    every: float = 1.0,
    alarms_of: SiteLike = None,
) -> Trace:
    """The first run of `simulate` with the same arguments, sampled `every` so many seconds."""
    plan = make_plan(scenario, crew, profile, seed, 1, alarms_of)
    script, deck = plan.scenario, plan.scenario.deck
    if not 0 < every < math.inf:
        raise InputError(f"every must be a positive number of seconds, not {every}")
    if script.end / every * crew > limits.TRACE_SAMPLES:
        raise LimitError(f"a trace may hold up to {limits.TRACE_SAMPLES:,} positions")
    recorder = _Recorder(crew)
    batch = run_batch(plan, range(1), recorder)
    drills = Simulation(plan, 1, [batch])
    latest = max(batch.time.max(), script.timeline[-1].at, *(t[-1][0] for t in recorder.thoughts))
    times = np.arange(0, min(latest + _AFTERMATH_SECONDS + every, script.end + 1e-9), every)

    levels = [level.name for level in deck.levels]
    level_of = np.array([levels.index(area.level) for area in deck.areas])
    centres = np.array([area.at for area in deck.areas])
    room = np.array([abs(np.array(area.shape) - area.at).min(axis=0) for area in deck.areas])
    doors = np.array([*(way.door for way in deck.ways), (0, 0)])
    bounds = np.searchsorted(batch.person, np.arange(crew + 1))
    minds = np.empty((len(times), crew, 3 + len(recorder.queries)), np.float32)
    places = np.empty((len(times), crew, 4), np.float32)
    for person in range(crew):
        thoughts, legs = np.array(recorder.thoughts[person]), np.array(recorder.legs[person])
        minds[:, person] = thoughts[np.searchsorted(thoughts[:, 0], times, "right") - 1, 1:]
        area, door = legs[:, 1].astype(np.intp), legs[:, 2].astype(np.intp)
        angle, radius = person * _GOLDEN_ANGLE, _SPREAD * math.sqrt((person * 0.754878 + 0.5) % 1)
        aside = radius * np.array([math.cos(angle), math.sin(angle)])
        in_room = centres[area] + aside * room[area]
        points = np.where(door[:, None] < 0, in_room, doors[door] + aside * _DOOR_METRES)
        own = slice(bounds[person], bounds[person + 1])
        marks = batch.time[own][np.isin(batch.kind[own], (Kind.PAUSE, Kind.RESUME))]
        now, then = (_walking_time(t, marks, script.end) for t in (times, legs[:, 0]))
        leg = np.searchsorted(legs[:, 0], times, "right") - 1
        x, y = (np.interp(now, then, column) for column in points.T)
        places[:, person] = np.column_stack([x, y, level_of[area[leg]], legs[leg, 3]])
    density = [hazard.density_at(times) for hazard in script.hazards]
    return Trace(
        script,
        drills,
        drills.log,
        drills.log.people,
        tuple(drills.outcomes["profile"]),
        times,
        places[..., 0],
        places[..., 1],
        places[..., 2].astype(np.intp),
        recorder.queries,
        minds[..., 3:],
        tuple(script.site.stations),
        minds[..., 0].astype(np.intp),
        tuple(script.site.emergencies),
        minds[..., 1].astype(np.intp),
        tuple(recorder.reasons),
        minds[..., 2].astype(np.intp),
        places[..., 3] > 0,
        np.array(density, np.float32).reshape(-1, len(times)).T,
    )


def _walking_time(times: Floats, marks: Floats, end: float) -> Floats:
    """Times on a clock that stops during pauses. `marks` alternate between pause and resume."""
    edges = np.concatenate([[0], marks, [end]])
    running = np.diff(edges) * (np.arange(len(edges) - 1) % 2 == 0)
    return np.asarray(np.interp(times, edges, np.append(0, np.cumsum(running))))

"""One simulated drill, sampled through time so that it can be played back."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from musterpoint.awareness.site import SiteLike
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError
from musterpoint.drill.logs.events import Kind
from musterpoint.drill.logs.log import Log
from musterpoint.drill.scenario import Scenario, ScenarioLike
from musterpoint.drill.simulation.batch import Batch, run_batch
from musterpoint.drill.simulation.results import Simulation
from musterpoint.drill.simulation.roster import Mix
from musterpoint.drill.simulation.running import make_plan
from musterpoint.drill.simulation.terrain import Floats, Indices
from musterpoint.drill.simulation.walkers import Walkers

# People keep a little to one side of the line that they walk, so that they can be told apart.
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_RADIUS_STEP = 0.754878  # irrational, and unrelated to the angle
_SPREAD = 0.8
_DOOR_METRES = 0.3
_AFTERMATH_SECONDS = 5.0


@dataclass(frozen=True, eq=False)
class Trace:
    """Arrays are [time, person], and end soon after the last thing that happens.

    `level` indexes the deck's levels, `station` the `stations`, `emergency` the `emergencies`
    (-1 for none) and `reason` the `reasons`. `density` is [time, hazard of the scenario].
    """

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
    script = plan.scenario
    if not 0 < every < math.inf:
        raise InputError(f"every must be a positive number of seconds, not {every}")
    if script.end / every * crew > limits.TRACE_SAMPLES:
        raise LimitError(f"a trace may hold up to {limits.TRACE_SAMPLES:,} positions")
    recorder = _Recorder(crew)
    batch = run_batch(plan, range(1), recorder)
    last_thoughts = (thoughts[-1][0] for thoughts in recorder.thoughts)
    latest = max(batch.time.max(), script.timeline[-1].at, *last_thoughts)
    times = np.arange(0, min(latest + _AFTERMATH_SECONDS + every, script.end + 1e-9), every)
    minds = np.stack([_sampled(thoughts, times) for thoughts in recorder.thoughts], axis=1)
    station, emergency, reason = minds[..., :3].astype(np.intp).transpose(2, 0, 1)
    legs = np.stack([_sampled(own, times) for own in recorder.legs], axis=1)
    area, _, mustered = legs.astype(np.intp).transpose(2, 0, 1)
    x, y = np.stack(list(_positions(script, batch, recorder, times)), axis=2).astype(np.float32)
    levels = [level.name for level in script.deck.levels]
    density = [hazard.density_at(times) for hazard in script.hazards]
    simulation = Simulation(plan, 1, [batch])
    return Trace(
        simulation=simulation,
        log=simulation.log,
        people=simulation.log.people,
        profiles=tuple(simulation.outcomes["profile"]),
        times=times,
        x=x,
        y=y,
        level=np.array([levels.index(one.level) for one in script.deck.areas])[area],
        queries=recorder.queries,
        beliefs=minds[..., 3:],
        stations=tuple(script.site.stations),
        station=station,
        emergencies=tuple(script.site.emergencies),
        emergency=emergency,
        reasons=tuple(recorder.reasons),
        reason=reason,
        mustered=mustered > 0,
        density=np.array(density, np.float32).reshape(-1, len(times)).T,
    )


def _sampled(notes: list[tuple[float, ...]], times: Floats) -> NDArray[np.float32]:
    """For each of `times`, the rest of the latest note. A note starts with its own time."""
    table = np.array(notes)
    return table[np.searchsorted(table[:, 0], times, "right") - 1, 1:].astype(np.float32)


def _positions(
    script: Scenario, batch: Batch, recorder: _Recorder, times: Floats
) -> Iterator[Floats]:
    """Each person's [x or y, time]."""
    centres = np.array([area.at for area in script.deck.areas])
    room = np.array([abs(np.array(area.shape) - area.at).min(axis=0) for area in script.deck.areas])
    doors = np.array([*(way.door for way in script.deck.ways), (0, 0)])
    stops = np.flatnonzero(np.isin(batch.kind, (Kind.PAUSE, Kind.RESUME)))
    cuts = np.searchsorted(batch.person[stops], np.arange(1, len(recorder.legs)))
    for person, marks in enumerate(np.split(batch.time[stops], cuts)):
        began, area, door, _ = np.array(recorder.legs[person]).T
        area, door = area.astype(np.intp), door.astype(np.intp)
        angle = person * _GOLDEN_ANGLE
        radius = _SPREAD * math.sqrt((person * _RADIUS_STEP + 0.5) % 1)
        aside = radius * np.array([math.cos(angle), math.sin(angle)])
        in_room = centres[area] + aside * room[area]
        points = np.where(door[:, None] < 0, in_room, doors[door] + aside * _DOOR_METRES)
        now, then = (_walking_time(one, marks, script.end) for one in (times, began))
        yield np.array([np.interp(now, then, column) for column in points.T])


def _walking_time(times: Floats, marks: Floats, end: float) -> Floats:
    """Times on a clock that stops during pauses. `marks` alternate between pause and resume."""
    edges = np.concatenate([[0], marks, [end]])
    running = np.diff(edges)
    running[1::2] = 0
    return np.asarray(np.interp(times, edges, np.append(0, np.cumsum(running))))

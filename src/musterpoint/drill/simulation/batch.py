"""Some runs of a drill, simulated together. This is the piece of work that a worker gets."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from musterpoint.awareness.agents.crew import Crew
from musterpoint.awareness.atoms import phase_name
from musterpoint.awareness.profile import Profile, ProfileLike
from musterpoint.awareness.vocabulary import BST, FPA, HFO, L, R
from musterpoint.drill.logs.events import Kind
from musterpoint.drill.scenario import Scenario, Signal
from musterpoint.drill.simulation.roster import draw_traits
from musterpoint.drill.simulation.terrain import Floats, Terrain
from musterpoint.drill.simulation.walkers import Walkers, Watcher
from musterpoint.mln import Atom

# Being at another station counts as wrong only this long after an alarm has started.
GRACE_SECONDS = 30.0


class Plan(NamedTuple):
    scenario: Scenario
    profiles: list[tuple[Profile, int]]
    seed: int

    @property
    def crew(self) -> int:
        return sum(count for _, count in self.profiles)


class Batch(NamedTuple):
    """People are numbered through all runs. The first four arrays have an entry for each event."""

    time: Floats
    person: NDArray[np.int32]
    kind: NDArray[np.int8]
    subject: NDArray[np.int32]
    station: NDArray[np.intp]  # where each person was mustered at the end; -1 for nowhere
    mustered_at: Floats
    wrong_station: NDArray[np.bool_]
    exposure: Floats
    observations: dict[Atom, NDArray[np.bool_]]


def run_batch(plan: Plan, runs: range, watch: Watcher | None = None) -> Batch:
    scenario, terrain, phases = plan.scenario, Terrain(plan.scenario), len(plan.scenario.openings)
    crew = Crew(scenario.site, plan.seed, history=phases)
    profiles: list[ProfileLike] = [one for one, count in plan.profiles for _ in range(count)]
    crew.add([f"{run}/{seat}" for run in runs for seat in range(plan.crew)], profiles * len(runs))
    walkers = Walkers(terrain, crew, draw_traits(plan.seed, runs, plan.crew), watch)
    offered = _play(scenario, walkers)

    time, person, kind, subject = map(np.concatenate, zip(*walkers.events, strict=True))
    # Each person's events were noted in order of time.
    order = np.argsort(person, kind="stable")
    time, person, kind, subject = time[order], person[order], kind[order], subject[order]
    stays = np.flatnonzero(kind == Kind.ENTER)
    last = np.append(np.diff(person[stays]) != 0, True)
    left = np.where(last, scenario.end, np.roll(time[stays], -1))
    exposure = terrain.exposure(subject[stays].astype(np.intp), time[stays], left)
    return Batch(
        time=np.round(time, 2),
        person=(person + runs.start * plan.crew).astype(np.int32),
        kind=kind,
        subject=subject,
        station=np.where(np.isnan(walkers.mustered_at), -1, terrain.station_in[walkers.area]),
        mustered_at=np.round(walkers.mustered_at, 2),
        wrong_station=walkers.wrong_station,
        exposure=np.round(np.bincount(person[stays], exposure), 2),
        observations={
            atom: column
            for atom, column in crew.observations(phases).items()
            if atom.predicate not in (L, BST, R, HFO, FPA) or atom.args in offered
        },
    )


def _play(scenario: Scenario, walkers: Walkers) -> set[tuple[str, str]]:
    """Run the timeline. Return each alarm and announcement that was made, with its phase."""
    site, openings = scenario.site, scenario.openings
    signals: dict[float, list[Signal]] = defaultdict(list)
    for signal in scenario.timeline:
        signals[signal.at].append(signal)
    spans = (time for hazard in scenario.hazards for time in hazard.span)
    moments = {0.0, *signals, *spans, *(signal.at + GRACE_SECONDS for signal in openings)}
    times = sorted(time for time in moments if time < scenario.end)
    offered, phase = set(), 0
    for now, until in pairwise([*times, scenario.end]):
        for signal in signals[now]:
            if new_phase := signal in openings[phase + 1 : phase + 2]:
                phase += 1
            if name := signal.alarm or signal.announcement:
                walkers.signal("alarm" if signal.alarm else "announcement", name, new_phase)
                offered.add((name, phase_name(phase)))
        walkers.called = -1
        if now >= openings[phase].at + GRACE_SECONDS:
            station = site.alarms[openings[phase].alarm or ""].station
            walkers.called = list(site.stations).index(station)
        walkers.run_until(until)
    return offered

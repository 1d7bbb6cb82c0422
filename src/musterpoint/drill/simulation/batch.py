"""Some runs of a drill, simulated together. This is the piece of work that a worker gets."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from musterpoint.awareness.agents.crew import Crew
from musterpoint.awareness.atoms import phase_name
from musterpoint.awareness.profile import Profile
from musterpoint.awareness.vocabulary import BST, FPA, HFO, L, R
from musterpoint.drill.logs.events import Kind
from musterpoint.drill.scenario import Scenario, Signal
from musterpoint.drill.simulation.roster import Traits, draw_traits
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
    scenario, terrain = plan.scenario, Terrain(plan.scenario)
    openings = scenario.openings
    crew = Crew(scenario.site, plan.seed, history=len(openings))
    # A crew takes one profile at a time, so its order is not that of the runs.
    seats, first = [], 0
    for profile, count in plan.profiles:
        members = range(first, first := first + count)
        crew.add([f"{run}/{member}" for run in runs for member in members], profile)
        seats.append(np.add.outer(np.arange(len(runs)) * plan.crew, members).ravel())
    seat = np.concatenate(seats)
    traits = Traits(*(values[seat] for values in draw_traits(plan.seed, runs, plan.crew)))
    walkers = Walkers(terrain, crew, traits, watch)
    offered = _play(scenario, walkers)

    times, whos, kinds, subjects = zip(*walkers.events, strict=True)
    kind = np.repeat(np.array(kinds, np.int8), [len(who) for who in whos])
    person = seat[np.concatenate(whos)]
    # Each person's events were noted in order of time.
    order = np.argsort(person, kind="stable")
    time, person, kind = np.concatenate(times)[order], person[order], kind[order]
    subject = np.concatenate(subjects)[order]
    stays = np.flatnonzero(kind == Kind.ENTER)
    last = np.append(np.diff(person[stays]) != 0, True)
    left = np.where(last, scenario.end, np.roll(time[stays], -1))
    exposure = terrain.exposure(subject[stays].astype(np.intp), time[stays], left)
    back = np.argsort(seat)
    return Batch(
        np.round(time, 2),
        (person + runs.start * plan.crew).astype(np.int32),
        kind,
        subject,
        np.where(np.isnan(walkers.mustered_at), -1, terrain.station_in[walkers.area])[back],
        np.round(walkers.mustered_at[back], 2),
        walkers.wrong_station[back],
        np.round(np.bincount(person[stays], exposure), 2),
        {
            atom: column[back]
            for atom, column in crew.observations(len(openings)).items()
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
    offered, phase = set(), -1
    for now, until in zip(times, [*times[1:], scenario.end], strict=True):
        for signal in signals[now]:
            opens = phase + 1 < len(openings) and signal is openings[phase + 1]
            phase += opens
            if name := signal.alarm or signal.announcement:
                kind = "alarm" if signal.alarm else "announcement"
                walkers.signal(kind, name, new_phase=opens and phase > 0)
                offered.add((name, phase_name(max(phase, 0))))
        walkers.called = -1
        if phase >= 0 and now >= openings[phase].at + GRACE_SECONDS:
            station = site.alarms[openings[phase].alarm or ""].station
            walkers.called = list(site.stations).index(station) if station else -1
        walkers.run_until(until)
    return offered

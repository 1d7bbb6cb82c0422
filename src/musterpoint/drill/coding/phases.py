"""Each run's phases and announcements, from the events that concern everybody."""

import math
from collections.abc import Iterable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from musterpoint.awareness.atoms import phase_name
from musterpoint.common import limits
from musterpoint.common.errors import LimitError
from musterpoint.drill.coding.tracks import Mask, People, Times
from musterpoint.drill.logs.events import PERSONAL, Kind
from musterpoint.drill.logs.log import Log

# How long an announcement is taken to last when the log does not give its end.
ANNOUNCEMENT_SECONDS = 15.0

_Signal = tuple[float, int, int]  # its time, kind and subject


class Phase(NamedTuple):
    """A stretch of a run under one alarm, with what was really so. Times are in seconds.

    The first phase starts with the person's record, which may be before its alarm `sounded`.
    """

    name: str
    start: float
    end: float
    alarm: str | None
    emergency: str | None
    station: str | None
    sounded: float


class Offer(NamedTuple):
    """One making of an announcement."""

    announcement: str
    phase: int
    start: float
    end: float


class Schedule(NamedTuple):
    """A run's signals. `ended` is whether the log says when its last phase ends."""

    phases: tuple[Phase, ...]
    offers: tuple[Offer, ...]
    ended: bool


class Timetable:
    """Each run's schedule, and when each person's record starts and stops.

    Those times come from the run's signals and the person's own events, never anybody else's.
    """

    def __init__(self, log: Log, now: float | None) -> None:
        self._run_of, signal = log.run_of, log.kind < PERSONAL[0]
        self.schedules = _schedules(log, signal if now is None else signal & (log.time <= now))
        self.ended = now is not None or all(one.ended for one in self.schedules)
        own_first, own_last = _extremes(log.time[~signal], log.person[~signal], len(log.names))
        first, last = _extremes(log.time[signal], log.run[signal], len(log.runs))
        self.starts = np.minimum(own_first, first[log.run_of])
        unstated = np.maximum(own_last, last[log.run_of])
        if now is not None:
            self.starts, unstated = np.minimum(self.starts, now), np.full(len(unstated), now)
        stated = np.array([one.phases[-1].end for one in self.schedules])[log.run_of]
        self.stops = np.where(np.isfinite(stated), stated, unstated)

    def of(self, person: int) -> Schedule:
        """The schedule of the person's run, within their own start and stop."""
        schedule = self.schedules[int(self._run_of[person])]
        start, stop = float(self.starts[person]), float(self.stops[person])
        phases = list(schedule.phases)
        phases[0] = phases[0]._replace(start=start, sounded=max(phases[0].sounded, start))
        phases[-1] = phases[-1]._replace(end=stop)
        return schedule._replace(phases=tuple(phases))


def _extremes(time: Times, owner: People, owners: int) -> tuple[Times, Times]:
    first, last = np.full(owners, np.inf), np.full(owners, -np.inf)
    np.minimum.at(first, owner, time)
    np.maximum.at(last, owner, time)
    return first, last


def _schedules(log: Log, signal: Mask) -> list[Schedule]:
    """One for each run. A start or an end that no signal gives is infinite."""
    columns = (log.run, log.time, log.kind, log.subject)
    by_run: list[list[_Signal]] = [[] for _ in log.runs]
    for run, time, kind, subject in zip(*(one[signal].tolist() for one in columns), strict=True):
        by_run[run].append((time, kind, subject))
    # Monte Carlo runs share one timeline.
    schedule = cache(partial(_schedule, log))
    return [schedule(tuple(sorted(signals))) for signals in by_run]


def _schedule(log: Log, signals: Iterable[_Signal]) -> Schedule:
    site, names = log.site, [log.subjects(kind) for kind in Kind]
    phases = [Phase(phase_name(0), -math.inf, math.inf, None, None, None, -math.inf)]
    offers: list[Offer] = []
    unended: dict[str, int] = {}
    stated = over = False
    for time, kind, subject in signals:
        phase, name = phases[-1], names[kind][subject] if subject >= 0 else ""
        if kind == Kind.ALARM and (over or name != phase.alarm):
            if phase.alarm:
                if len(phases) == limits.PHASES:
                    raise LimitError(f"a run may have up to {limits.PHASES} phases", log.source)
                phases[-1] = phase._replace(end=min(phase.end, time))
                phases.append(phase._replace(name=phase_name(len(phases)), start=time))
                stated = False
            alarm, over = site.alarms[name], False
            phases[-1] = phases[-1]._replace(end=math.inf, alarm=name, sounded=time)
            if not stated:
                phases[-1] = phases[-1]._replace(emergency=alarm.emergency, station=alarm.station)
        elif over:
            continue
        elif kind == Kind.EMERGENCY:
            stated = True
            if name != phase.emergency:
                phases[-1] = phase._replace(emergency=name, station=site.emergencies[name].station)
        elif kind == Kind.ANNOUNCEMENT:
            # An end that names no announcement is that of the latest.
            unended[name] = unended[""] = len(offers)
            offers.append(Offer(name, len(phases) - 1, time, time + ANNOUNCEMENT_SECONDS))
        elif kind == Kind.ANNOUNCEMENT_END and name in unended:
            made = unended.pop(name)
            offers[made] = offers[made]._replace(end=time)
        elif kind in (Kind.ALL_CLEAR, Kind.END):
            phases[-1], over = phase._replace(end=time), True
    return Schedule(tuple(phases), tuple(offers), over)

"""Each run's phases and announcements, from the events that concern everybody."""

from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from musterpoint.awareness.atoms import phase_name
from musterpoint.common import limits
from musterpoint.common.errors import LimitError
from musterpoint.drill.logs.events import PERSONAL, Kind
from musterpoint.drill.logs.log import Log

# How long an announcement is taken to last when the log does not give its end.
ANNOUNCEMENT_SECONDS = 15.0


class Phase(NamedTuple):
    """A stretch of a run under one alarm, with what was really so. Times are in seconds.

    The first phase starts with the run, which may be before its alarm `sounded`.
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
    phases: tuple[Phase, ...]
    offers: tuple[Offer, ...]


def schedules(log: Log, now: float | None) -> list[Schedule]:
    """One for each run. A run goes on until its last event, or until `now`."""
    first, last = np.full(len(log.runs), np.inf), np.full(len(log.runs), -np.inf)
    np.minimum.at(first, log.run, log.time)
    np.maximum.at(last, log.run, log.time)
    last = np.where(np.isfinite(last), last, 0) if now is None else np.full(len(last), now)
    first = np.minimum(first, last)
    rows = np.flatnonzero((log.kind < PERSONAL[0]) & (log.time <= last[log.run]))
    columns = (log.run[rows], log.time[rows], log.kind[rows], log.subject[rows])
    signals = sorted(zip(*(column.tolist() for column in columns), strict=True))
    by_run = {run: tuple(row[1:] for row in rows) for run, rows in groupby(signals, itemgetter(0))}
    # Monte Carlo runs share one timeline.
    known: dict[object, Schedule] = {}
    found = []
    for run, span in enumerate(zip(first.tolist(), last.tolist(), strict=True)):
        key = by_run.get(run, ()), *span
        found.append(known.get(key) or known.setdefault(key, _schedule(log, *key)))
    return found


def _schedule(
    log: Log, signals: Iterable[tuple[float, int, int]], first: float, last: float
) -> Schedule:
    site = log.site
    phases = [Phase(phase_name(0), first, last, None, None, None, first)]
    offers: list[Offer] = []
    unended: dict[str, int] = {}
    names = {kind: log.subjects(kind) for kind in Kind}
    stated, over = None, False
    for time, kind, subject in signals:
        phase, name = phases[-1], names[Kind(kind)][subject] if subject >= 0 else ""
        if kind == Kind.ALARM and (over or name != phase.alarm):
            if phase.alarm:
                if len(phases) == limits.PHASES:
                    raise LimitError(f"a run may have up to {limits.PHASES} phases", log.source)
                phases[-1] = phase._replace(end=min(phase.end, time))
                phases.append(phase._replace(name=phase_name(len(phases)), start=time))
                stated = None
            alarm, over = site.alarms[name], False
            phases[-1] = phases[-1]._replace(end=last, alarm=name, sounded=time)
            if not stated:
                phases[-1] = phases[-1]._replace(emergency=alarm.emergency, station=alarm.station)
        elif over:
            continue
        elif kind == Kind.EMERGENCY:
            stated = name
            if name != phase.emergency:
                phases[-1] = phase._replace(emergency=name, station=site.emergencies[name].station)
        elif kind == Kind.ANNOUNCEMENT:
            unended[name] = unended[""] = len(offers)
            offers.append(Offer(name, len(phases) - 1, time, time + ANNOUNCEMENT_SECONDS))
        elif kind == Kind.ANNOUNCEMENT_END and name in unended:
            made = unended.pop(name)
            offers[made] = offers[made]._replace(end=time)
        elif kind in (Kind.ALL_CLEAR, Kind.END):
            phases[-1], over = phase._replace(end=time), True
    return Schedule(tuple(phases), tuple(offers))

"""Apply each definition to everybody who was offered the cue, phase by phase."""

from collections import defaultdict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from musterpoint.awareness.atoms import phase_name
from musterpoint.awareness.vocabulary import BST, FPA, HFO, HITR, ST, L
from musterpoint.common import limits
from musterpoint.common.errors import LimitError
from musterpoint.drill.coding import cues
from musterpoint.drill.coding.conduct import Conduct
from musterpoint.drill.coding.cues import Cue, Span
from musterpoint.drill.coding.phases import Schedule
from musterpoint.drill.coding.tracks import SECOND, People, Times, Track
from musterpoint.drill.logs.foreign import members
from musterpoint.drill.logs.log import Log
from musterpoint.mln import FALSE, TRUE, UNOBSERVED, Atom


class Coder:
    """`values` and `times` have a column for each cue on offer in any run; times are seconds."""

    def __init__(self, log: Log, schedules: list[Schedule], now: float | None) -> None:
        self.log, self._schedules = log, schedules
        self._origin = min(one.phases[0].start for one in schedules)
        self._stations = {name: number for number, name in enumerate(log.site.stations)}
        self.values: dict[Atom, NDArray[np.int8]] = {}
        self.times: dict[Atom, Times] = {}
        past = log.time if now is None else np.where(log.time <= now, log.time, np.nan)
        self.conduct = Conduct(log, self._ticks(past))
        self.phases = max(len(one.phases) for one in schedules)
        self._check_size(self.phases * (len(self._stations) + len(log.site.threats)))
        offers: dict[int, list[tuple[int, str, float, float]]] = defaultdict(list)
        for run, one in enumerate(schedules):
            for name, phase, start, end in one.offers:
                offers[phase].append((run, name, start, end))
        for phase in range(self.phases):
            self._code(phase, offers[phase])

    def seconds(self, ticks: Times) -> Times:
        return np.round(ticks / SECOND + self._origin, 3)

    def _ticks(self, seconds: ArrayLike) -> Times:
        """Whole milliseconds, so that no comparison turns on how a time was rounded."""
        return np.round((np.asarray(seconds, np.float64) - self._origin) * SECOND)

    def _code(self, phase: int, offers: list[tuple[int, str, float, float]]) -> None:
        log, site, conduct = self.log, self.log.site, self.conduct
        reached = [s.phases[phase] if phase < len(s.phases) else None for s in self._schedules]
        times = self._ticks([(p.start, p.sounded, p.end) if p else (0, 0, 0) for p in reached])
        # A phase runs up to the next, but the last takes in its final instant.
        times[:, 2] += [len(one.phases) == phase + 1 for one in self._schedules]

        def span(person: People) -> Span:
            start, sounded, end = times[log.run_of[person]].T
            return Span(person, start, sounded, end, phase == 0)

        everybody = span(members(log, np.flatnonzero([p is not None for p in reached]))[1])
        unsure = np.full(len(log.names), "threat" not in log.records)
        for number, name in enumerate(site.threats):
            sight = cues.sees_threat(conduct, everybody, number)
            self._enter(ST, name, phase, everybody.person, sight)
            unsure[everybody.person] |= np.isinf(sight.shown) & ~sight.denied
        for name, number in self._stations.items():
            intent = cues.has_intent(conduct, everybody, number)
            self._enter(HITR, name, phase, everybody.person, intent)

        runs = np.array([offer[0] for offer in offers], np.intp)
        starts, ends = (self._ticks([offer[column] for offer in offers]) for column in (2, 3))
        announced = Track(runs, starts)
        for name in sorted({p.alarm for p in reached if p and p.alarm}):
            sounding = np.flatnonzero([p is not None and p.alarm == name for p in reached])
            hearers = span(members(log, sounding)[1])
            person, station = (
                hearers.person,
                self._stations.get(site.alarms[name].station or "", -1),
            )
            first = announced.next(log.run_of[person], hearers.start)
            self._enter(L, name, phase, person, cues.listens(conduct, hearers, station, first))
            if station >= 0:
                intent = cues.has_intent(conduct, hearers, station)
                early = cues.before_threat(conduct, hearers, station, intent, unsure[person])
                self._enter(BST, name, phase, person, early)
        for name in sorted({offer[1] for offer in offers}):
            made = np.flatnonzero([offer[1] == name for offer in offers])
            entry, person = members(log, runs[made])
            called = site.emergencies[site.announcements[name].emergency].station
            station, rows = self._stations.get(called or "", -1), made[entry]
            focus, follows = cues.attends(conduct, span(person), station, starts[rows], ends[rows])
            self._enter(HFO, name, phase, person, focus)
            self._enter(FPA, name, phase, person, follows)

    def _enter(self, predicate: str, name: str, phase: int, person: People, cue: Cue) -> None:
        """A cue offered more than once is true if it ever shows, and false if always denied."""
        self._check_size(len(self.values) + 1)
        shown = np.full(len(self.log.names), np.inf)
        np.minimum.at(shown, person, cue.shown)
        values = np.full(len(shown), FALSE, np.int8)
        values[person[~cue.denied]] = UNOBSERVED
        values[np.isfinite(shown)] = TRUE
        atom = Atom(predicate, (name, phase_name(phase)))
        self.values[atom] = values
        self.times[atom] = np.where(np.isfinite(shown), self.seconds(shown), np.nan)

    def _check_size(self, columns: int) -> None:
        if columns * len(self.log.names) > limits.LOG_CUES:
            message = f"people times cues come to over {limits.LOG_CUES:,}; split the log by run"
            raise LimitError(message, self.log.source)

"""Apply each definition to everybody who was offered the cue, phase by phase."""

import math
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
from musterpoint.drill.coding.phases import Offer, Phase, Timetable
from musterpoint.drill.coding.tracks import SECOND, Mask, People, Times, Track
from musterpoint.drill.logs.log import Log
from musterpoint.mln import FALSE, TRUE, UNOBSERVED, Atom


class Coder:
    """`values` and `times` have a column for each cue on offer in any run; times are seconds."""

    def __init__(self, log: Log, timetable: Timetable, past: Mask) -> None:
        self.log, self._timetable = log, timetable
        self._origin: float = math.floor(timetable.starts.min()) if log.names else 0
        self._stations = {name: number for number, name in enumerate(log.site.stations)}
        self.values: dict[Atom, NDArray[np.int8]] = {}
        self.times: dict[Atom, Times] = {}
        schedules = timetable.schedules
        self.reached = np.array([len(one.phases) for one in schedules], np.intp)[log.run_of]
        self.phases = int(self.reached.max(initial=1))
        # Every phase has these columns, and two for its alarm.
        self._check_size(self.phases * (len(self._stations) + len(log.site.threats) + 2))
        self.conduct = Conduct(log, self._ticks(log.time), past)
        offers: dict[int, list[tuple[int, Offer]]] = defaultdict(list)
        for run, schedule in enumerate(schedules):
            for offer in schedule.offers:
                offers[offer.phase].append((run, offer))
        for phase in range(self.phases):
            by_run = [one.phases[phase] if phase < len(one.phases) else None for one in schedules]
            span = self._span(phase, by_run)
            self._code_surroundings(phase, span)
            self._code_alarms(phase, span, by_run, offers[phase])
            self._code_announcements(phase, span, offers[phase])

    def seconds(self, ticks: Times) -> Times:
        return np.round(ticks / SECOND + self._origin, 3)

    def _ticks(self, seconds: ArrayLike) -> Times:
        """Whole milliseconds, so that no comparison turns on how a time was rounded."""
        return np.round((np.asarray(seconds, np.float64) - self._origin) * SECOND)

    def _span(self, phase: int, by_run: list[Phase | None]) -> Span:
        """The times of a phase for everybody who reached it."""
        person = np.flatnonzero(self.reached > phase)
        times = np.array(
            [(one.start, one.sounded, one.end) if one else (0, 0, 0) for one in by_run]
        )
        start, sounded, end = self._ticks(times[self.log.run_of[person]].T)
        earliest = self._ticks(self._timetable.starts[person])
        # A phase runs up to the next, but the last takes in its final instant.
        stop = self._ticks(self._timetable.stops[person]) + 1
        end = np.where(self.reached[person] == phase + 1, stop, end)
        start, sounded = np.maximum(start, earliest), np.maximum(sounded, earliest)
        return Span(person, start, sounded, end, phase == 0)

    def _code_surroundings(self, phase: int, span: Span) -> None:
        for number, name in enumerate(self.log.site.threats):
            self._enter(ST, name, phase, span.person, cues.sees_threat(self.conduct, span, number))
        for name, number in self._stations.items():
            self._enter(HITR, name, phase, span.person, cues.has_intent(self.conduct, span, number))

    def _code_alarms(
        self, phase: int, span: Span, by_run: list[Phase | None], offers: list[tuple[int, Offer]]
    ) -> None:
        log, conduct = self.log, self.conduct
        runs = np.array([run for run, _ in offers], np.intp)
        announcements = Track(runs, self._ticks([offer.start for _, offer in offers]))
        unsure = ~conduct.recorded.threat
        for name in log.site.threats:
            unsure |= self.values[Atom(ST, (name, phase_name(phase)))] == UNOBSERVED
        for name in sorted({one.alarm for one in by_run if one and one.alarm}):
            sounding = np.flatnonzero([one is not None and one.alarm == name for one in by_run])
            hearers = span.of(log.members(sounding)[1])
            person = hearers.person
            station = self._stations[log.site.alarms[name].station]
            announced = announcements.next(log.run_of[person], hearers.start)
            self._enter(L, name, phase, person, cues.listens(conduct, hearers, station, announced))
            intent = cues.has_intent(conduct, hearers, station)
            early = cues.before_threat(conduct, hearers, station, intent, unsure[person])
            self._enter(BST, name, phase, person, early)

    def _code_announcements(self, phase: int, span: Span, offers: list[tuple[int, Offer]]) -> None:
        site = self.log.site
        for name in sorted({offer.announcement for _, offer in offers}):
            made = [(run, offer) for run, offer in offers if offer.announcement == name]
            entry, person = self.log.members(np.array([run for run, _ in made]))
            start, end = self._ticks([(offer.start, offer.end) for _, offer in made])[entry].T
            called = site.emergencies[site.announcements[name].emergency].station
            station = self._stations.get(called or "", -1)
            focus, follows = cues.attends(self.conduct, span.of(person), station, start, end)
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

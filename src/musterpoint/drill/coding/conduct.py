"""What a log shows people doing: where their steps point, and when they react."""

from typing import NamedTuple

import numpy as np

from musterpoint.drill.coding.coverage import coverage
from musterpoint.drill.coding.steps import read_steps
from musterpoint.drill.coding.tracks import SECOND, Mask, People, Times, Track
from musterpoint.drill.logs.events import Kind
from musterpoint.drill.logs.log import Log

# A pause, or a change of course, this soon after a threat comes into view is put down to it.
STARTLE = 5 * SECOND
RECOIL = 30 * SECOND
# A decision shows only at the next door.
LAG = 10 * SECOND


class Conduct:
    """Tracks of everybody in a log. `time` is each event's, in milliseconds."""

    def __init__(self, log: Log, time: Times, past: Mask) -> None:
        def track(kind: Kind) -> Track:
            rows = np.flatnonzero((log.kind == kind) & past)
            return Track(log.person[rows], time[rows], log.subject[rows])

        self.recorded = coverage(log, past)
        self.visits, self.musters = track(Kind.ENTER), track(Kind.MUSTER)
        self.threats, self.pauses = track(Kind.THREAT), track(Kind.PAUSE)
        self.visits = self.visits.where(self.visits.value != self.visits.earlier(self.visits.value))
        visits = self.visits
        steps = read_steps(log, visits, self.threats)
        self.fits = steps.fits
        self.moves = Track(visits.person, visits.time, steps.row).where(steps.moved)
        self.resumptions = track(Kind.RESUME) + self.moves
        turn_backs = visits.where(visits.value == visits.earlier(visits.value, by=2))

        signal = np.isin(log.kind, (Kind.ALARM, Kind.ANNOUNCEMENT)) & past
        pointing = Track(visits.person, visits.time, steps.station).where(steps.station >= 0)
        # The value of a heading is the one station that the step points to.
        self.headings = _without_passing(
            pointing + self.musters,
            turn_backs + self.threats + self.musters,
            Track(log.run[signal], time[signal]),
            log.run_of,
        )
        headings = self.headings
        self.turns = headings.where(headings.value != headings.earlier(headings.value))
        self.free_pauses = self._unprovoked(self.pauses, STARTLE)
        self.free_turns = self._unprovoked(self.turns, RECOIL)
        self.set_offs = self._unprovoked(
            self.moves.where(self.moves.earlier(self.moves.time) < 0), RECOIL
        )
        self.turn_backs = self._unprovoked(turn_backs, RECOIL)
        self.reactions = self.free_pauses + self.free_turns + self.set_offs + self.turn_backs
        goal = headings.next_value(self.moves.person, self.moves.time)
        self._astray = (self.moves.value == 0) | (goal >= 0) & ~self.fits[self.moves.value, goal]
        self._bound: dict[int, Bound] = {}

    def bound(self, station: int) -> "Bound":
        """The headings and unprovoked turns, split by whether they are for `station`."""
        if station not in self._bound:
            there = self.headings.value == station
            fitting = self.fits[self.moves.value, station]
            self._bound[station] = Bound(
                self.headings.where(there),
                self.headings.where(~there),
                self.free_turns.where(self.free_turns.value == station),
                self.moves.where(fitting),
                self.moves.where(fitting & self._astray),
            )
        return self._bound[station]

    def waiting_at(self, person: People, time: Times) -> People:
        """The station at which each person has mustered and stayed, or -1."""
        mustered, station = self.musters.last(person, time)
        return np.where(mustered >= self.moves.last(person, time)[0], station, -1)

    def paused_within(self, person: People, start: Times, end: Times) -> Mask:
        began = self.pauses.last(person, start)[0]
        ongoing = np.isfinite(began) & ~self.resumptions.any(person, began + 1, start + 1)
        return ongoing | self.pauses.any(person, start, end)

    def _unprovoked(self, track: Track, within: float) -> Track:
        return track.where(self.threats.last(track.person, track.time)[0] < track.time - within)


class Bound(NamedTuple):
    there: Track
    elsewhere: Track
    turns: Track
    fitting: Track  # every step that could lead there
    abandoned: Track  # those of them not known to lead where the person went in the end


def _without_passing(headings: Track, breaks: Track, signals: Track, run_of: People) -> Track:
    """Drop steps that only pass a station by: they run on to another, with no cause to switch."""
    opens = headings.value != headings.earlier(headings.value)
    leg = np.cumsum(opens) - 1
    closes = np.flatnonzero(headings.value != headings.earlier(headings.value, by=-1))
    person, left = headings.person[closes], headings.time[closes]
    switched = headings.earlier(headings.time, np.inf, by=-1)[closes]
    broken = breaks.any(person, left - LAG, switched + 1)
    broken |= signals.any(run_of[person], left - RECOIL, switched + 1)
    return headings.where((broken | np.isinf(switched))[leg])

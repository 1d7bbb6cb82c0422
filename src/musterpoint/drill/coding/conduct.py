"""What a log shows people doing: where their steps point, and when they react."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from musterpoint.drill.coding.tracks import SECOND, Mask, People, Times, Track
from musterpoint.drill.logs.events import Kind, fold
from musterpoint.drill.logs.log import Log

# A step fits a station if it adds no more than this to the shortest walk there.
DETOUR_METRES = 3.0
# A pause, or a change of course, this soon after a threat comes into view is put down to it.
STARTLE = 5 * SECOND
RECOIL = 30 * SECOND
# A decision shows only at the next door.
LAG = 10 * SECOND


class Conduct:
    """Tracks of everybody in a log. `time` is each event's, in milliseconds; nan hides it."""

    def __init__(self, log: Log, time: Times) -> None:
        def track(kind: Kind) -> Track:
            rows = np.flatnonzero((log.kind == kind) & ~np.isnan(time))
            return Track(log.person[rows], time[rows], log.subject[rows])

        self.records = log.records
        self.visits, self.musters = track(Kind.ENTER), track(Kind.MUSTER)
        self.threats, self.pauses = track(Kind.THREAT), track(Kind.PAUSE)
        self.visits = self.visits.where(self.visits.value != self.visits.earlier(self.visits.value))
        visits = self.visits
        steps = _steps(log, visits, self.threats)
        self.fits = steps.fits
        self.moves = Track(visits.person, visits.time, steps.row).where(steps.moved)
        self.resumptions = track(Kind.RESUME) + self.moves
        turn_backs = visits.where(visits.value == visits.earlier(visits.value, by=2))

        signal = np.isin(log.kind, (Kind.ALARM, Kind.ANNOUNCEMENT)) & ~np.isnan(time)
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


class _Steps(NamedTuple):
    """For each visit: whether it is a move, its row of `fits`, and the station it points to."""

    moved: Mask
    row: NDArray[np.intp]
    station: NDArray[np.intp]
    fits: Mask  # [row, station]; row 0 is a step that the deck does not explain


def _steps(log: Log, visits: Track, threats: Track) -> _Steps:
    stations = list(log.site.stations)
    origin = visits.earlier(visits.value)
    row = np.zeros(len(origin), np.intp)
    fits = np.ones((1, len(stations)), np.bool_)
    by_name = {fold(name): number for number, name in enumerate(stations)}
    station_in = np.array([by_name.get(fold(area), -1) for area in log.areas], np.intp)
    if (deck := log.deck) and deck.ways:
        from musterpoint.drill.routes import paths_to, steps_of

        steps = steps_of(deck)

        def fitting(station: str, avoid: tuple[str, ...] = ()) -> Mask:
            paths = paths_to(deck, station, avoid)
            if not (paths.cost == 0).any():
                # The deck does not say where this station is, so any step may lead to it.
                return np.ones(len(steps.origin), np.bool_)
            onward = paths.step_cost + paths.cost[steps.target]
            return np.isfinite(onward) & (onward <= paths.cost[steps.origin] + DETOUR_METRES)

        # Whoever has seen a threat to a route may be going round it.
        warnings = [set(t.endangers) & set(log.site.routes) for t in log.site.threats.values()]
        feared = {tuple(sorted(routes)) for routes in warnings if routes}
        direct = np.array([fitting(name) for name in stations]).T
        wary = direct.copy()
        for routes in feared:
            wary |= np.array([fitting(name, routes) for name in stations]).T
        fits = np.vstack([fits, direct, wary])
        keys = steps.origin * len(log.areas) + steps.target
        order, wanted = np.argsort(keys), origin * len(log.areas) + visits.value
        step = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
        warned = threats.where(np.array([bool(w) for w in warnings], np.bool_)[threats.value])
        is_wary = warned.last(visits.person, visits.time - 1)[1] >= 0
        # A coarse clock can hide the order of two visits, and so the direction of the step.
        tied = (visits.time == visits.earlier(visits.time)) | (
            visits.time == visits.earlier(visits.time, by=-1)
        )
        known = (keys[step] == wanted) & ~tied & ~visits.earlier(tied, False)
        row = np.where(known, 1 + step + len(keys) * is_wary, 0)
    for number, area in enumerate(log.deck.areas if log.deck else ()):
        station_in[number] = stations.index(area.station) if area.station in stations else -1
    only = np.where(fits.sum(axis=1) == 1, fits.argmax(axis=1), -1)
    station = np.where(row > 0, only[row], station_in[visits.value])
    return _Steps(origin >= 0, row, np.where(origin >= 0, station, -1), fits)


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

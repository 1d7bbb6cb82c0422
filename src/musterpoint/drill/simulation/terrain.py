"""A scenario's deck and hazards as tables that many walkers can look up at once."""

import math

import numpy as np
from numpy.typing import NDArray

from musterpoint.drill.routes import paths_to, reverse, steps_of
from musterpoint.drill.scenario import Scenario

Indices = NDArray[np.intp]
Floats = NDArray[np.float64]

LEVEL, DOWN, UP = range(3)
# Frantzich and Nilsson: speed in m/s falls with the extinction coefficient of smoke.
_SMOKE_SPEED, _SMOKE_SLOPE = 0.706, 0.057
_THIN_SMOKE, _CRAWL = 0.1, 0.2


class Terrain:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario, deck, site = scenario, scenario.deck, scenario.site
        self.origin, self.target, length = steps_of(deck)
        self.stations, threats = list(site.stations), list(site.threats)
        self.station_in = np.array(
            [self.stations.index(a.station) if a.station else -1 for a in deck.areas], np.intp
        )
        self.starts = np.array([deck.index[name] for name in scenario.start], np.intp)
        elevations = {level.name: level.elevation for level in deck.levels}
        height = np.array([elevations[area.level] for area in deck.areas])
        rise = height[self.target] - height[self.origin]
        self.slope = np.select([rise < 0, rise > 0], [DOWN, UP], LEVEL)
        # The part of each step that comes before the door.
        reach = np.array(
            [
                math.dist(deck.areas[area].at, deck.ways[step // 2].door) + 1e-6
                for step, area in enumerate(self.origin.tolist())
            ]
        )
        self.to_door = length * reach / (reach + reach[reverse(np.arange(len(reach)))])
        self.threat_of = [threats.index(hazard.threat) for hazard in scenario.hazards]
        self.fills = np.zeros((len(scenario.hazards), len(deck.areas)), np.bool_)
        self.shows = self.fills.copy()
        for number, hazard in enumerate(scenario.hazards):
            self.fills[number, [deck.index[name] for name in hazard.areas]] = True
            self.shows[number, [deck.index[n] for n in (*hazard.areas, *hazard.seen_from)]] = True
        self._plans: dict[tuple[int, ...], int] = {}
        # Row 0 is the plan of someone with nowhere to go.
        self.next_step = np.full((1, len(deck.areas)), -1, np.intp)

    def plans(self, station: Indices, avoid: NDArray[np.bool_]) -> Indices:
        """The row of `next_step` for each pair of a station and the routes to avoid."""
        code = station + 1
        for column in avoid.T:
            code = np.unique(2 * code + column, return_inverse=True)[1]
        _, firsts, inverse = np.unique(code, return_index=True, return_inverse=True)
        rows = [self._plan(int(station[n]), avoid[n].tolist()) for n in firsts]
        return np.array(rows, np.intp)[inverse]

    def _plan(self, station: int, avoid: list[bool]) -> int:
        if station < 0:
            return 0
        if (key := (station, *avoid)) not in self._plans:
            routes = [
                name for name, lost in zip(self.scenario.site.routes, avoid, strict=True) if lost
            ]
            paths = paths_to(self.scenario.deck, self.stations[station], routes)
            self._plans[key] = len(self.next_step)
            self.next_step = np.vstack([self.next_step, paths.step])
        return self._plans[key]

    def in_view(self, area: Indices, time: Floats) -> NDArray[np.bool_]:
        """[person, threat]: what can be seen from each area at each time."""
        view = np.zeros((len(area), len(self.scenario.site.threats)), np.bool_)
        for number in self._hazards_of(self.shows, area):
            start, end = self.scenario.hazards[number].span
            present = (time >= start) & (time < end)
            view[:, self.threat_of[number]] |= self.shows[number, area] & present
        return view

    def slowed(self, speed: Floats, area: Indices, time: Floats) -> Floats:
        smoke = np.zeros(len(area))
        for number in self._hazards_of(self.fills, area):
            hazard, inside = self.scenario.hazards[number], self.fills[number, area]
            if hazard.smoke:
                smoke[inside] += hazard.density_at(time[inside])
        groping = np.maximum(_SMOKE_SPEED - _SMOKE_SLOPE * smoke, _CRAWL)
        return np.where(smoke > _THIN_SMOKE, np.minimum(speed, groping), speed)

    def _hazards_of(self, reach: NDArray[np.bool_], area: Indices) -> list[int]:
        """The hazards that reach any of these areas."""
        occupied = np.flatnonzero(np.bincount(area))
        return np.flatnonzero(reach[:, occupied].any(axis=1)).tolist()

    def exposure(self, area: Indices, start: Floats, end: Floats) -> Floats:
        """The seconds of each stay that were spent inside a hazard; overlaps count once."""
        seconds, counted = np.zeros(len(area)), start.copy()
        for number in sorted(range(len(self.fills)), key=lambda n: self.scenario.hazards[n].span):
            appears, clears = self.scenario.hazards[number].span
            inside = np.flatnonzero(self.fills[number, area])
            until = np.minimum(end[inside], clears)
            seconds[inside] += np.maximum(until - np.maximum(counted[inside], appears), 0)
            counted[inside] = np.maximum(counted[inside], until)
        return seconds

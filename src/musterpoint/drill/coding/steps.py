"""Which stations each step through the deck could be leading to."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from musterpoint.drill.coding.tracks import Mask, Track
from musterpoint.drill.deck import Deck
from musterpoint.drill.logs.events import fold
from musterpoint.drill.logs.log import Log
from musterpoint.drill.routes import paths_to, steps_of

# A step fits a station if it adds no more than this to the shortest walk there.
DETOUR_METRES = 3.0


class Moves(NamedTuple):
    """For each visit: whether it is a move, its row of `fits`, and the station it points to."""

    moved: Mask
    row: NDArray[np.intp]
    station: NDArray[np.intp]
    fits: Mask  # [row, station]; row 0 is a step that the deck does not explain


def read_steps(log: Log, visits: Track, threats: Track) -> Moves:
    origin = visits.earlier(visits.value)
    row = np.zeros(len(origin), np.intp)
    fits = np.ones((1, len(log.site.stations)), np.bool_)
    if (deck := log.deck) and deck.ways:
        # Whoever has seen a threat to a route may be going round it.
        feared = [log.site.routes.keys() & one.endangers for one in log.site.threats.values()]
        direct = _fits(log, deck, frozenset())
        wary = direct.copy()
        for routes in set(map(frozenset, filter(None, feared))):
            wary |= _fits(log, deck, routes)
        fits = np.vstack([fits, direct, wary])
        warnings = threats.where(np.array(list(map(bool, feared)), np.bool_)[threats.value])
        warned = warnings.last(visits.person, visits.time - 1)[1] >= 0
        step = _steps_taken(log, deck, visits, origin)
        row = np.where(step < 0, 0, 1 + step + np.where(warned, len(direct), 0))
    only = np.where(fits.sum(axis=1) == 1, fits.argmax(axis=1), -1)
    station = np.where(row > 0, only[row], _stations_in(log)[visits.value])
    return Moves(origin >= 0, row, np.where(origin >= 0, station, -1), fits)


def _fits(log: Log, deck: Deck, avoid: frozenset[str]) -> Mask:
    """[step, station]. Any step may lead to a station that the deck does not place."""
    steps = steps_of(deck)
    fits = np.ones((len(steps.origin), len(log.site.stations)), np.bool_)
    for number, station in enumerate(log.site.stations):
        paths = paths_to(deck, station, avoid)
        if (paths.cost == 0).any():
            onward = paths.step_cost + paths.cost[steps.target]
            allowed = paths.cost[steps.origin] + DETOUR_METRES
            fits[:, number] = np.isfinite(onward) & (onward <= allowed)
    return fits


def _steps_taken(log: Log, deck: Deck, visits: Track, origin: NDArray[np.intp]) -> NDArray[np.intp]:
    """The step of the deck that leads to each visit, or -1 if that is not known."""
    steps = steps_of(deck)
    keys = steps.origin * len(log.areas) + steps.target
    wanted = origin.astype(np.intp) * len(log.areas) + visits.value
    order = np.argsort(keys)
    step = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
    # A coarse clock can hide the order of two visits, and so the direction of the step.
    tied = visits.time == visits.earlier(visits.time)
    tied |= visits.time == visits.earlier(visits.time, by=-1)
    return np.where((keys[step] == wanted) & ~tied & ~visits.earlier(tied, False), step, -1)


def _stations_in(log: Log) -> NDArray[np.intp]:
    """The station of each area, or -1. Off the deck, it is the one that the area is named after."""
    numbers = {fold(name): number for number, name in enumerate(log.site.stations)}
    placed = [area.station or "" for area in log.deck.areas] if log.deck else []
    names = [*placed, *log.areas[len(placed) :]]
    return np.array([numbers.get(fold(name), -1) for name in names], np.intp)

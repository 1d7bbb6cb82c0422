"""A drill's script: its site, deck, timeline and hazards, and how people move."""

from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from musterpoint.awareness.site import SITES, Site, load_site
from musterpoint.common import limits
from musterpoint.common.errors import LimitError, listing
from musterpoint.common.files import PathLike
from musterpoint.common.settings import Table, find_file, read_toml
from musterpoint.drill.deck import Deck, deck_from
from musterpoint.drill.routes import paths_to

FORMAT = 1
SCENARIOS = ("galley-fire", "gas-leak")
_FOLDER = Path(__file__).with_name("data")
_DENSITY = "expected [seconds, density] pairs: [[20, 0.5], [90, 2]]"


class Signal(NamedTuple):
    """One entry of the timeline: an alarm, an announcement or the all clear."""

    at: float
    alarm: str | None = None
    announcement: str | None = None
    all_clear: bool = False
    lasts: float = 0.0  # of an announcement; an alarm sounds until the next


class Hazard(NamedTuple):
    """A threat that fills `areas` and is also in view from `seen_from`.

    `density` is pairs of seconds and density, joined by straight lines. It is nil before the
    first pair and holds after the last. For smoke it is the extinction coefficient, per metre.
    """

    threat: str
    areas: tuple[str, ...]
    seen_from: tuple[str, ...]
    density: tuple[tuple[float, float], ...]
    smoke: bool = True

    def density_at(self, time: ArrayLike) -> NDArray[np.float64]:
        times, values = zip(*self.density, strict=True)
        return np.asarray(np.interp(np.asarray(time, np.float64), times, values, left=0.0))

    @property
    def span(self) -> tuple[float, float]:
        """From when it appears until it has cleared, which may be never."""
        last, value = self.density[-1]
        return self.density[0][0], np.inf if value else last


@dataclass(frozen=True)
class Scenario:
    """`start` names the areas that people are spread over. `files` are those it was read from."""

    title: str
    site: Site
    deck: Deck
    duration: float
    timeline: tuple[Signal, ...]
    hazards: tuple[Hazard, ...]
    start: tuple[str, ...]
    response: float = 1.0  # scales the delay between deciding to go and setting off
    files: tuple[Path, ...] = ()

    @property
    def end(self) -> float:
        """When the drill stops: at the all clear, or else after `duration`."""
        return next((signal.at for signal in self.timeline if signal.all_clear), self.duration)

    @property
    def openings(self) -> tuple[Signal, ...]:
        """The alarm that opens each phase. Sounding the same alarm again opens none."""
        alarms = (signal for signal in self.timeline if signal.alarm)
        return tuple(next(repeats) for _, repeats in groupby(alarms, lambda signal: signal.alarm))

    @property
    def last_station(self) -> str:
        """The station that the last alarm calls for."""
        return self.site.alarms[self.openings[-1].alarm or ""].station


ScenarioLike = Scenario | PathLike | None


def load_scenario(scenario: ScenarioLike = None) -> Scenario:
    """A built-in scenario by name, or a scenario file. The default is the article's drill."""
    if isinstance(scenario, Scenario):
        return scenario
    path, file = _open(SCENARIOS[0] if scenario is None else scenario)
    for key in ("timeline", "hazards"):
        if len(file.tables(key)) > limits.SCENARIO_ENTRIES:
            message = f"a scenario may have up to {limits.SCENARIO_ENTRIES:,} entries of {key}"
            raise LimitError(message, file.source)
    # A borrowed deck brings its site and its starting areas, unless this file names its own.
    lender_path, lender = path, file
    if isinstance(file.raw("deck"), str):
        lender_path, lender = _open(_beside(path, file.text("deck"), SCENARIOS))
    if "site" in file:
        site_name = _beside(path, file.text("site"), SITES)
    else:
        site_name = _beside(lender_path, lender.text("site", SITES[0]), SITES)
    site = load_site(site_name)
    deck = deck_from(lender.table("deck"), site)
    cabins = tuple(area.name for area in deck.areas if area.kind == "cabin")
    start = file.choices("start", deck.index) or lender.choices("start", deck.index) or cabins
    if not start:
        raise file.error("name the areas where people start, since the deck has no cabin", "start")
    duration = file.number("duration", 600.0, 1, limits.SCENARIO_SECONDS)
    hazards = tuple(_hazard(entry, site, deck) for entry in file.tables("hazards"))
    scenario = Scenario(
        title=file.text("title", path.stem),
        site=site,
        deck=replace(deck, threats=_threatened_areas(site, hazards)),
        duration=duration,
        timeline=_timeline(file, site, duration),
        hazards=hazards,
        start=start,
        response=file.number("response", 1.0, 0, 100),
        files=tuple(one for one in (path, lender_path, site_name) if isinstance(one, Path)),
    )
    _check_reach(scenario, file)
    return scenario


def _open(name: PathLike) -> tuple[Path, Table]:
    path = find_file(name, _FOLDER, "scenario")
    file = read_toml(path)
    file.format(FORMAT)
    file.only(
        "format", "title", "site", "duration", "start", "response", "timeline", "hazards", "deck"
    )
    return path, file


def _beside(path: Path, name: str, built_in: tuple[str, ...]) -> str | Path:
    """A built-in name, or else a file in the same folder as `path`."""
    return name.strip().lower() if name.strip().lower() in built_in else path.parent / name


def _threatened_areas(site: Site, hazards: tuple[Hazard, ...]) -> dict[str, tuple[str, ...]]:
    filled: dict[str, list[str]] = {threat: [] for threat in site.threats}
    for hazard in hazards:
        filled[hazard.threat] += hazard.areas
    return {threat: tuple(dict.fromkeys(areas)) for threat, areas in filled.items() if areas}


def _check_reach(scenario: Scenario, file: Table) -> None:
    """Refuse a drill that nobody could get right."""
    deck = scenario.deck
    for signal in scenario.openings:
        station = scenario.site.alarms[signal.alarm or ""].station
        cost = paths_to(deck, station).cost
        if not (cost == 0).any():
            message = f'{signal.alarm} calls for {station}, but no area has station = "{station}"'
            raise file.error(message, "deck")
        if cut_off := [name for name in scenario.start if np.isinf(cost[deck.index[name]])]:
            raise file.error(f"no way leads to {station} from {listing(cut_off)}", "deck")


def _timeline(file: Table, site: Site, duration: float) -> tuple[Signal, ...]:
    entries = [(_signal(entry, site, duration), entry) for entry in file.tables("timeline")]
    # An announcement made as an alarm starts belongs to that alarm's phase.
    entries.sort(key=lambda pair: (pair[0].at, pair[0].all_clear, not pair[0].alarm))
    sounding: Signal | None = None
    phases = 0
    for (signal, entry), following in zip(entries, [*entries[1:], None], strict=False):
        if signal.all_clear and following:
            raise entry.error("the all clear ends the drill, so it must come last")
        if not signal.announcement and sounding and signal.at - sounding.at < 1:
            raise entry.error("this must come at least a second after the last alarm", "at")
        if signal.alarm:
            if not sounding or sounding.alarm != signal.alarm:
                phases += 1
            sounding = signal
    if not phases:
        raise file.error('a drill needs an alarm, as in { at = 0, alarm = "NAME" }', "timeline")
    if phases > limits.PHASES:
        raise LimitError(f"a drill may have up to {limits.PHASES} phases", file.source)
    return tuple(signal for signal, _ in entries)


def _signal(table: Table, site: Site, duration: float) -> Signal:
    table.only(*Signal._fields)
    alarm = table.choice("alarm", site.alarms, None)
    announcement = table.choice("announcement", site.announcements, None)
    all_clear = table.flag("all_clear", False)
    if bool(alarm) + bool(announcement) + all_clear != 1:
        raise table.error("give exactly one of alarm, announcement and all_clear = true")
    if "lasts" in table and not announcement:
        raise table.error("only an announcement has a length; an alarm sounds on", "lasts")
    if (at := table.number("at", low=0)) >= duration:
        raise table.error(f"this is not within the drill's duration of {duration:g} s", "at")
    lasts = table.number("lasts", 12.0, 1, limits.SCENARIO_SECONDS) if announcement else 0.0
    return Signal(at, alarm, announcement, all_clear, lasts)


def _hazard(table: Table, site: Site, deck: Deck) -> Hazard:
    table.only(*Hazard._fields)
    pairs = table.raw("density")
    if not isinstance(pairs, list) or not pairs:
        raise table.error(_DENSITY, "density")
    density = []
    for pair in pairs:
        numbers = Table({"density": pair}, table.source, table.path).numbers("density")
        if len(numbers) != 2 or min(numbers) < 0 or max(numbers) > limits.SCENARIO_SECONDS:
            raise table.error(_DENSITY, "density")
        density.append((numbers[0], numbers[1]))
    if any(early[0] >= late[0] for early, late in pairwise(density)):
        raise table.error("the times must increase", "density")
    if not all(value for _, value in density[1:-1]) or not any(value for _, value in density):
        raise table.error("only an end may be 0; add a second hazard if it returns", "density")
    areas, seen_from = table.choices("areas", deck.index), table.choices("seen_from", deck.index)
    if not areas and not seen_from:
        raise table.error("name the areas that it fills, or those that it is seen_from")
    threat = table.choice("threat", site.threats)
    return Hazard(threat, areas, seen_from, tuple(density), table.flag("smoke", True))

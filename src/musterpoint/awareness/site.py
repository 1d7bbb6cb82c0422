"""An installation's emergencies, alarms, announcements, threats, stations and routes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from musterpoint.common import limits
from musterpoint.common.errors import LimitError
from musterpoint.common.files import PathLike
from musterpoint.common.settings import Table, find_file, parse_toml, read_toml

FORMAT = 1
DATA = Path(__file__).with_name("data")
SITES = ("platform", "gas-platform")

# Each section of a site file supplies the constants of one type in the rules.
_SECTIONS = {
    "emergency": "emergencies",
    "alarm": "alarms",
    "announcement": "announcements",
    "threat": "threats",
    "station": "stations",
    "route": "routes",
}


class Emergency(NamedTuple):
    wording: str
    station: str | None
    excludes: tuple[str, ...]
    escalates_to: tuple[str, ...]


class Alarm(NamedTuple):
    wording: str
    emergency: str
    station: str | None
    sound: str


class Announcement(NamedTuple):
    wording: str
    emergency: str


class Threat(NamedTuple):
    wording: str
    emergency: str
    endangers: tuple[str, ...]


class Station(NamedTuple):
    wording: str
    fallback: str | None


class Route(NamedTuple):
    wording: str


@dataclass(frozen=True)
class Site:
    """What is true of one installation. Each mapping is keyed by constant, in file order."""

    name: str
    emergencies: Mapping[str, Emergency]
    alarms: Mapping[str, Alarm]
    announcements: Mapping[str, Announcement]
    threats: Mapping[str, Threat]
    stations: Mapping[str, Station]
    routes: Mapping[str, Route]

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def constants(self) -> dict[str, tuple[str, ...]]:
        """The constants of each type in the rules."""
        return {kind: tuple(getattr(self, section)) for kind, section in _SECTIONS.items()}

    def wording(self, constant: str) -> str:
        """A constant in plain words, such as "the general alarm"."""
        return self._wordings.get(constant, constant)

    @cached_property
    def _wordings(self) -> dict[str, str]:
        sections = (getattr(self, section) for section in _SECTIONS.values())
        return {name: entry.wording for section in sections for name, entry in section.items()}

    @property
    def built_in(self) -> bool:
        """Whether its name alone finds it again. A site of one's own may share such a name."""
        return self.name in SITES and self == load_site(self.name)

    def to_data(self) -> dict[str, Any]:
        data: dict[str, Any] = {"format": FORMAT, "name": self.name}
        for section in _SECTIONS.values():
            data[section] = {
                name: {
                    key: list(value) if isinstance(value, tuple) else value
                    for key, value in entry._asdict().items()
                    if value
                }
                for name, entry in getattr(self, section).items()
            }
        return data

    def to_toml(self) -> str:
        import tomli_w

        return tomli_w.dumps(self.to_data())


SiteLike = Site | PathLike | None


def load_site(site: SiteLike = None) -> Site:
    """A built-in site by name, or a site file. The default is the article's platform."""
    if isinstance(site, Site):
        return site
    if site is None or site in SITES:
        return _built_in(site or SITES[0])
    return site_from(read_toml(find_file(site, DATA / "sites", "site")))


@cache
def _built_in(name: str) -> Site:
    return site_from(read_toml(DATA / "sites" / f"{name}.toml"))


def parse_site(text: str, source: str = "site") -> Site:
    return site_from(parse_toml(text, source))


def site_from(file: Table) -> Site:
    file.format(FORMAT)
    file.only("format", "name", *_SECTIONS.values())
    tables = _declarations(file)
    kinds, stations = list(tables["emergencies"]), list(tables["stations"])
    places = [*stations, *tables["routes"]]

    def entries(section: str, keys: tuple[str, ...]) -> list[tuple[str, Table, str]]:
        for table in tables[section].values():
            table.only(*keys)
        return [(n, t, t.text("wording", "").strip() or n) for n, t in tables[section].items()]

    emergencies = {}
    for name, table, wording in entries("emergencies", Emergency._fields):
        others = [kind for kind in kinds if kind != name]
        emergencies[name] = Emergency(
            wording,
            table.choice("station", stations, None),
            table.choices("excludes", others),
            table.choices("escalates_to", others),
        )
    alarms = {}
    for name, table, wording in entries("alarms", Alarm._fields):
        emergency = table.choice("emergency", kinds)
        station = table.choice("station", stations, emergencies[emergency].station)
        alarms[name] = Alarm(wording, emergency, station, sound_key(table.text("sound", name)))
    return Site(
        file.text("name", Path(file.source).stem),
        emergencies,
        alarms,
        {
            name: Announcement(wording, table.choice("emergency", kinds))
            for name, table, wording in entries("announcements", Announcement._fields)
        },
        {
            name: Threat(
                wording, table.choice("emergency", kinds), table.choices("endangers", places)
            )
            for name, table, wording in entries("threats", Threat._fields)
        },
        {
            name: Station(
                wording, table.choice("fallback", [s for s in stations if s != name], None)
            )
            for name, table, wording in entries("stations", Station._fields)
        },
        {name: Route(wording) for name, _, wording in entries("routes", Route._fields)},
    )


def sound_key(sound: str) -> str:
    """Sounds are compared across sites, whatever their letter case and spacing."""
    return " ".join(sound.casefold().split())


def _declarations(file: Table) -> dict[str, dict[str, Table]]:
    """Each section's tables under upper-case names, which are checked to be usable constants."""
    tables: dict[str, dict[str, Table]] = {section: {} for section in _SECTIONS.values()}
    homes: dict[str, str] = {}
    for section, entries in tables.items():
        for written, table in file.named(section).items():
            name = written.strip().upper()
            if not re.fullmatch(r"[A-Z][A-Z0-9_]{0,63}", name):
                raise table.error("a name is a letter, then up to 63 letters, digits or _")
            if re.fullmatch(r"T\d+", name):
                raise table.error("names such as T0 and T1 are kept for phases")
            if name in homes:
                raise table.error(f"this name is already used under {homes[name]}")
            homes[name], entries[name] = section, table
        if not entries and section in ("emergencies", "alarms", "stations"):
            raise file.error(f"a site needs at least one, written as [{section}.NAME]", section)
    if len(homes) > limits.SITE_CONSTANTS:
        raise LimitError(f"a site may declare up to {limits.SITE_CONSTANTS} names", file.source)
    return tables

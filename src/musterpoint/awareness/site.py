"""An installation's emergencies, alarms, announcements, threats, stations and routes."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from musterpoint.common import limits
from musterpoint.common.errors import LimitError
from musterpoint.common.files import PathLike, write_text
from musterpoint.common.settings import Table, find_file, parse_toml, read_toml

FORMAT = 1
DATA = Path(__file__).with_name("data")
SITES = ("platform", "gas-platform")
T = TypeVar("T")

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
    station: str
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

    def save(self, path: PathLike) -> None:
        write_text(path, self.to_toml())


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
    emergencies, stations = list(tables["emergencies"]), list(tables["stations"])
    places = [*stations, *tables["routes"]]

    def emergency(name: str, table: Table) -> Emergency:
        others = [other for other in emergencies if other != name]
        return Emergency(
            _wording(name, table),
            table.choice("station", stations, None),
            table.choices("excludes", others),
            table.choices("escalates_to", others),
        )

    def alarm(name: str, table: Table) -> Alarm:
        meaning = table.choice("emergency", emergencies)
        usual = tables["emergencies"][meaning].choice("station", stations, None)
        if (station := table.choice("station", stations, usual)) is None:
            # Otherwise nobody could ever be found to have recognised it.
            why = "recognising an alarm shows in making for its station"
            raise table.error(f"name a station here or under emergencies.{meaning}: {why}")
        return Alarm(_wording(name, table), meaning, station, sound_key(table.text("sound", name)))

    def announcement(name: str, table: Table) -> Announcement:
        return Announcement(_wording(name, table), table.choice("emergency", emergencies))

    def threat(name: str, table: Table) -> Threat:
        meaning = table.choice("emergency", emergencies)
        return Threat(_wording(name, table), meaning, table.choices("endangers", places))

    def station(name: str, table: Table) -> Station:
        others = [other for other in stations if other != name]
        return Station(_wording(name, table), table.choice("fallback", others, None))

    def read(section: str, keys: tuple[str, ...], entry: Callable[[str, Table], T]) -> dict[str, T]:
        for table in tables[section].values():
            table.only(*keys)
        return {name: entry(name, table) for name, table in tables[section].items()}

    return Site(
        file.text("name", Path(file.source).stem),
        read("emergencies", Emergency._fields, emergency),
        read("alarms", Alarm._fields, alarm),
        read("announcements", Announcement._fields, announcement),
        read("threats", Threat._fields, threat),
        read("stations", Station._fields, station),
        read("routes", Route._fields, lambda name, table: Route(_wording(name, table))),
    )


def _wording(name: str, table: Table) -> str:
    """On one line, since it goes into sentences."""
    return " ".join(table.text("wording", "").split()) or name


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
    if len(tables["emergencies"]) > limits.SITE_EMERGENCIES:
        most = limits.SITE_EMERGENCIES
        raise LimitError(f"a site may declare up to {most} emergencies", file.source)
    return tables

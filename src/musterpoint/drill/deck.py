"""The plan of an installation: levels, areas and the ways between them, in metres."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from musterpoint.awareness.site import Site
from musterpoint.common import limits
from musterpoint.common.errors import LimitError
from musterpoint.common.settings import Table

Point = tuple[float, float]
AREA_KINDS = ("cabin", "corridor", "stairs", "room", "outside", "station")
DECK_KEYS = ("levels", "areas", "ways")

# Metres walked, landings included, for each metre climbed.
_STAIR_RUN = 2.0
_SHORTEST_WAY = 0.1


class Level(NamedTuple):
    name: str
    label: str
    elevation: float
    outline: tuple[Point, ...]


class Area(NamedTuple):
    """`at` is where people walk to. `station` and `route` are names from the site."""

    name: str
    label: str
    level: str
    kind: str
    shape: tuple[Point, ...]
    at: Point
    station: str | None = None
    route: str | None = None


class Way(NamedTuple):
    """People walk from one area's `at` through `door` to the other's, in either direction."""

    between: tuple[str, str]
    door: Point
    length: float


@dataclass(frozen=True)
class Deck:
    """x runs to the right and y down. `threats` gives the areas in which each threat lies."""

    levels: tuple[Level, ...]
    areas: tuple[Area, ...]
    ways: tuple[Way, ...]
    threats: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)

    @cached_property
    def index(self) -> dict[str, int]:
        """Each area's position in `areas`."""
        return {area.name: position for position, area in enumerate(self.areas)}

    def area(self, name: str) -> Area | None:
        return self.areas[self.index[name]] if name in self.index else None

    def door(self, one: str, other: str) -> Point:
        """Where people cross between two areas: midway, if no way joins them."""
        if door := self._doors.get(frozenset((one, other))):
            return door
        return _middle([self.areas[self.index[name]].at for name in (one, other)])

    @cached_property
    def _doors(self) -> dict[frozenset[str], Point]:
        return {frozenset(way.between): way.door for way in self.ways}

    def to_data(self) -> dict[str, Any]:
        """The deck as plain data for JSON, which `deck_from` reads back."""
        data: dict[str, Any] = {
            key: [
                {name: _plain(value) for name, value in part._asdict().items() if value is not None}
                for part in getattr(self, key)
            ]
            for key in DECK_KEYS
        }
        return data | {"threats": {name: list(areas) for name, areas in self.threats.items()}}


def _plain(value: Any) -> Any:
    return [_plain(item) for item in value] if isinstance(value, tuple) else value


def deck_from(table: Table, site: Site) -> Deck:
    """Read a deck. Its parts are sorted, so that their order in the file changes nothing."""
    table.only(*DECK_KEYS, "threats")
    entries = {key: table.tables(key) for key in DECK_KEYS}
    most = {"levels": limits.DECK_AREAS, "areas": limits.DECK_AREAS, "ways": limits.DECK_WAYS}
    for key in DECK_KEYS:
        if len(entries[key]) > most[key]:
            raise LimitError(f"a deck may have up to {most[key]:,} {key}", table.source)
    if not entries["areas"]:
        raise table.error("a deck needs at least one area", "areas")
    levels = _by_name(entries["levels"] or [Table({"name": "Deck"}, table.source)])
    areas = {
        name: _area(name, entry, levels, site) for name, entry in _by_name(entries["areas"]).items()
    }
    built = {name: _level(name, entry, areas) for name, entry in levels.items()}
    ways: dict[tuple[str, str], Way] = {}
    for entry in entries["ways"]:
        way = _way(entry, areas, built)
        if ways.setdefault(way.between, way) is not way:
            raise entry.error("another way already joins these areas", "between")
    threats = table.table("threats")
    threats.only(*site.threats)
    return Deck(
        tuple(sorted(built.values(), key=lambda level: (-level.elevation, level.name))),
        tuple(areas[name] for name in sorted(areas)),
        tuple(sorted(ways.values())),
        {name: threats.choices(name, areas) for name in site.threats if name in threats},
    )


def _by_name(entries: list[Table]) -> dict[str, Table]:
    named: dict[str, tuple[str, Table]] = {}
    for entry in entries:
        if not (name := entry.text("name").strip()):
            raise entry.error("a name cannot be empty", "name")
        if name.casefold() in named:
            raise entry.error(f"the name {name} is already used", "name")
        named[name.casefold()] = name, entry
    return dict(named.values())


def _level(name: str, table: Table, areas: Mapping[str, Area]) -> Level:
    table.only(*Level._fields)
    if "outline" in table:
        outline = _polygon(table, "outline")
    elif corners := [p for area in areas.values() if area.level == name for p in area.shape]:
        outline = _rectangle(*bounds(corners))
    else:
        raise table.error("no area is on this level")
    elevation = table.number("elevation", 0.0, -limits.DECK_METRES, limits.DECK_METRES)
    return Level(name, table.text("label", name), elevation, outline)


def _area(name: str, table: Table, levels: Mapping[str, Table], site: Site) -> Area:
    table.only(*Area._fields, "box")
    if "shape" in table and "box" in table:
        raise table.error("give a box or a shape, not both")
    if "shape" in table:
        shape = _polygon(table, "shape")
    elif "box" in table:
        shape = _rectangle(*_metres(table, "box", 4, "[left, top, right, bottom]"))
    elif "at" in table:
        x, y = _point(table, "at")
        shape = _rectangle(x - 1, y - 1, x + 1, y + 1)
    else:
        raise table.error("an area needs a box, a shape or a point, as in at = [3, 4]")
    station = table.choice("station", site.stations, None)
    on_any = len(levels) == 1 and "level" not in table
    return Area(
        name,
        table.text("label", name),
        next(iter(levels)) if on_any else table.choice("level", levels),
        table.choice("kind", AREA_KINDS, "station" if station else "room"),
        shape,
        _point(table, "at") if "at" in table else _middle(shape),
        station,
        table.choice("route", site.routes, None),
    )


def _way(table: Table, areas: Mapping[str, Area], levels: Mapping[str, Level]) -> Way:
    table.only(*Way._fields)
    names = sorted(table.choices("between", areas))
    if len(names) != 2:
        raise table.error("expected two different areas", "between")
    one, other = areas[names[0]], areas[names[1]]
    door = _point(table, "door") if "door" in table else _shared_wall(one, other)
    rise = abs(levels[one.level].elevation - levels[other.level].elevation)
    flat = sum(math.dist(*ends) for ends in pairwise((one.at, door, other.at)))
    length = round(min(max(flat, rise * _STAIR_RUN, _SHORTEST_WAY), limits.DECK_METRES), 2)
    length = table.number("length", length, _SHORTEST_WAY, limits.DECK_METRES)
    return Way((one.name, other.name), door, length)


def _shared_wall(one: Area, other: Area) -> Point:
    """The middle of the wall that two areas share, or of the gap between them."""
    lefts, tops, rights, bottoms = zip(bounds(one.shape), bounds(other.shape), strict=True)
    return _middle([(max(lefts), max(tops)), (min(rights), min(bottoms))])


def _metres(table: Table, key: str, count: int, form: str) -> tuple[float, ...]:
    values = table.numbers(key)
    if len(values) != count or max(map(abs, values)) > limits.DECK_METRES:
        raise table.error(f"expected {form} in metres, up to {limits.DECK_METRES:,}", key)
    return values


def _point(table: Table, key: str) -> Point:
    x, y = _metres(table, key, 2, "[x, y]")
    return x, y


def _polygon(table: Table, key: str) -> tuple[Point, ...]:
    corners = table.raw(key)
    if not isinstance(corners, list) or len(corners) < 3:
        raise table.error("expected three or more corners, as in [[0, 0], [4, 0], [4, 3]]", key)
    return tuple(_point(Table({key: corner}, table.source, table.path), key) for corner in corners)


def _rectangle(*sides: float) -> tuple[Point, ...]:
    left, top, right, bottom = sides
    return (left, top), (right, top), (right, bottom), (left, bottom)


def bounds(points: Iterable[Point]) -> tuple[float, float, float, float]:
    """Left, top, right and bottom."""
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def _middle(points: Iterable[Point]) -> Point:
    left, top, right, bottom = bounds(points)
    return (left + right) / 2, (top + bottom) / 2

"""A deck plan as SVG, for the debrief and the live view."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from markupsafe import Markup

from musterpoint.drill.deck import Area, Deck, Point, bounds
from musterpoint.report.pages import render

WIDTH = 1000.0
_MARGIN, _GAP, _HEADING, _PADDING = 6.0, 28.0, 24.0, 3.0
_TALLEST_LEVEL = 520.0
_DOOR = 1.4  # metres
_FONT_SIZES = (13, 11, 9, 7)
_LETTER, _LINE = 0.56, 1.1  # of the font size


class Label(NamedTuple):
    x: float
    y: float
    size: int
    lines: list[str]


class DeckPlan:
    """The levels of a deck laid out in rows, in a drawing `width` by `height` units.

    A point (x, y) on level i, in metres, is drawn at `offsets[i] + scale * (x, y)`.
    """

    def __init__(self, deck: Deck) -> None:
        self.deck = deck
        self._levels = {level.name: number for number, level in enumerate(deck.levels)}
        corners = [list(level.outline) for level in deck.levels]
        for area in deck.areas:
            corners[self._levels[area.level]] += (*area.shape, area.at)
        left, top, right, bottom = bounds(point for level in corners for point in level)
        wide, tall = max(right - left, 1.0), max(bottom - top, 1.0)
        across = 1 if wide > 3 * tall else min(len(deck.levels), 2 if wide > tall else 3)
        room = (WIDTH - 2 * _MARGIN - (across - 1) * _GAP) / across
        self.scale = min(room / wide, _TALLEST_LEVEL / tall)
        inset = (room - wide * self.scale) / 2
        pitch = _HEADING + tall * self.scale + _MARGIN
        self.offsets: tuple[Point, ...] = tuple(
            (
                _MARGIN + number % across * (room + _GAP) + inset - left * self.scale,
                _HEADING + number // across * pitch - top * self.scale,
            )
            for number in range(len(deck.levels))
        )
        self.width, self.height = WIDTH, round(math.ceil(len(deck.levels) / across) * pitch, 1)
        self._corner = left, top
        self._doors: dict[str, list[Point]] = {}
        for way in deck.ways:
            if len({deck.areas[deck.index[name]].level for name in way.between}) == 1:
                for name in way.between:
                    self._doors.setdefault(name, []).append(way.door)

    def point(self, level: str, at: Point) -> Point:
        x, y = self.offsets[self._levels[level]]
        return round(x + self.scale * at[0], 1), round(y + self.scale * at[1], 1)

    def centre(self, area: Area) -> Point:
        """Where people in this area are drawn."""
        return self.point(area.level, area.at)

    def strokes(self, route: Sequence[str]) -> list[list[Point]]:
        """A walk through areas, as one line for each stretch on one level of the plan."""
        strokes: list[list[Point]] = []
        for last, area in pairwise([None, *map(self.deck.area, route)]):
            if area and last and last.level == area.level:
                door = self.point(area.level, self.deck.door(last.name, area.name))
                strokes[-1] += (door, self.centre(area))
            elif area:
                strokes.append([self.centre(area)])
        return strokes

    def svg(self, name: str = "deck") -> Markup:
        """SVG elements, to go inside an `<svg viewBox="0 0 width height">`.

        The group `#name` is the plan. `#name-threat-N`, with a `data-threat` attribute, hatches
        the areas of the deck's Nth threat; it is only defined, and a `<use>` shows it.
        `#name-labels` lets the labels be drawn again, over whatever crosses them.
        """
        return Markup(render("deck-plan.svg", plan=self, deck=self.deck, name=name))

    def polygon(self, level: str, shape: Iterable[Point]) -> str:
        return points(self.point(level, corner) for corner in shape)

    def heading(self, level: str) -> Point:
        x, y = self.point(level, self._corner)
        return x, y - 8

    def gaps(self) -> Iterator[str]:
        """A short stretch of wall to rub out at each door."""
        for name, doors in self._doors.items():
            area = self.deck.areas[self.deck.index[name]]
            walls = list(pairwise([*area.shape, area.shape[0]]))
            for door in doors:
                if wall := next((wall for wall in walls if _lies_on(door, *wall)), None):
                    half = _DOOR / 2 / math.dist(*wall)
                    dx, dy = ((end - start) * half for start, end in zip(*wall, strict=True))
                    x, y = door
                    yield self.polygon(area.level, [(x - dx, y - dy), (x + dx, y + dy)])

    def label(self, area: Area) -> Label | None:
        """The area's label at the largest size that fits, clear of where people walk if it can."""
        left, top, right, bottom = bounds(self.point(area.level, corner) for corner in area.shape)
        x, y = self.centre(area)
        for size in _FONT_SIZES:
            letters = int((right - left - _PADDING) / (size * _LETTER))
            lines = textwrap.wrap(area.label, max(letters, 1), break_long_words=False)
            height = len(lines) * size * _LINE
            if not lines or max(map(len, lines)) > letters or height > bottom - top:
                continue
            doors = [self.point(area.level, door)[1] for door in self._doors.get(area.name, ())]
            if y - top < height + 2 * _PADDING or len(area.shape) > 4:
                start = y - height / 2
            elif top in doors and bottom not in doors:
                start = bottom - height - _PADDING
            else:
                start = top + 1
            return Label(x, round(start + size, 1), size, lines)
        return None


def _lies_on(point: Point, start: Point, end: Point) -> bool:
    by_way_of_it = math.dist(start, point) + math.dist(point, end)
    return start != end and math.isclose(by_way_of_it, math.dist(start, end), abs_tol=0.01)


def points(line: Iterable[Point]) -> str:
    """The `points` attribute of a polygon or polyline."""
    return " ".join(f"{x:g},{y:g}" for x, y in line)

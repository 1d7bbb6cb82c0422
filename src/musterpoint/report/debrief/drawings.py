"""The geometry of a person's timeline and route, and of a trend."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from musterpoint.awareness.site import Site
from musterpoint.drill.deck import Point
from musterpoint.report.debrief.findings import Person, Reading
from musterpoint.report.deck_plan import DeckPlan, points

_MOST_PHASES_TOGETHER, _PHASES_A_STRETCH = 3, 2
_TICK_SECONDS = (5, 10, 15, 30, 60, 120, 300, 600, 1800)
_MOST_TICKS, _END_MARGIN, _AFTER_LAST_ALARM = 8, 0.06, 30.0
# In the units of the deck plan.
_LANE, _ARROW, _ARROW_EVERY, _MARKER = 4.0, 5.0, 70.0, 21.0


def stretches(person: Person) -> Iterator[Person]:
    """The person's drill, cut into parts that are short enough to draw."""
    if len(person.phases) <= _MOST_PHASES_TOGETHER:
        yield person
        return
    times = [visit.time for visit in person.route]
    for first in range(0, len(person.phases), _PHASES_A_STRETCH):
        phases = person.phases[first : first + _PHASES_A_STRETCH]
        start, end = phases[0].start or 0.0, phases[-1].end or 0.0
        # The route starts from wherever they were at the time.
        walked = person.route[max(bisect_right(times, start) - 1, 0) : bisect_right(times, end)]
        route = tuple(visit._replace(time=max(visit.time, start)) for visit in walked)
        part = person._replace(phases=phases, route=route)
        mustered = person.mustered_at is not None and start <= person.mustered_at <= end
        yield part if mustered else part._replace(station=None, mustered_at=None)


class Timeline:
    """Positions in percent, from the first alarm or threat until the person's last event.

    `ticks` are seconds from `origin`.
    """

    def __init__(self, person: Person, origin: float) -> None:
        moments = [person.alarmed_at, person.mustered_at]
        moments.append((person.phases[-1].sounded or 0.0) + _AFTER_LAST_ALARM)
        for signal in (signal for reading in person.phases for signal in reading.signals):
            moments += signal.offered_at, signal.noticed_at, signal.acted_at
        times = [time for time in moments if time is not None]
        self.start, last = min(times), max(times)
        self.span = (last - self.start) * (1 + _END_MARGIN)
        fewest_seconds = self.span / _MOST_TICKS
        hours = math.ceil(fewest_seconds / 3600)
        step = next((step for step in _TICK_SECONDS if step >= fewest_seconds), hours * 3600)
        first = math.ceil((self.start - origin) / step) * step
        self.ticks = range(first, int(last - origin) + 1, step)

    def __call__(self, time: float) -> float:
        return round(min(max((time - self.start) / self.span, 0), 1) * 100, 1)

    def curve(self, reading: Reading, field: str) -> str:
        """The `d` of a stepped line through one field of the samples, in a box of 100 by 100."""
        path, level = "", None
        for sample in reading.samples:
            value = getattr(sample, field)
            value = min(value, sample.value) if field == "shown" else value
            if not math.isnan(value) and (y := round(100 - 100 * value)) != level:
                path += f"H{self(sample.time):g}V{y}" if path else f"M{self(sample.time):g} {y}"
                level = y
        return path and f"{path}H{self(reading.end or 0.0):g}"


class Stop(NamedTuple):
    """A numbered point of a route. `at` is None in an area that the plan lacks."""

    time: float
    text: str
    place: str
    threat: bool
    at: Point | None


class Route:
    """A person's walk on a deck plan, or just its stops where there is none."""

    def __init__(self, person: Person, site: Site, plan: DeckPlan | None) -> None:
        areas = [visit.area for visit in person.route]
        strokes = [_keep_right(one) for one in plan.strokes(areas)] if plan else []
        self.lines = [points(stroke) for stroke in strokes]
        self.arrows = "".join(arrow for stroke in strokes for arrow in _arrows(stroke))
        seen = {s.subject for one in person.phases for s in one.signals if s.kind == "threat"}
        self.threats = [n for n, t in enumerate(plan.deck.threats) if t in seen] if plan else []
        times = [visit.time for visit in person.route]
        events: dict[tuple[int, str], tuple[float, bool]] = {}
        for time, text, threat in sorted(_events(person, site), key=lambda event: event[0]):
            # A threat that stays in view into the next phase is one stop.
            events.setdefault((max(bisect_right(times, time) - 1, 0), text), (time, threat))
        crowd, placed = Counter(areas[visit] for visit, _ in events), Counter[str]()
        self.stops: list[Stop] = []
        for (visit, text), (time, threat) in events.items():
            place, at = areas[visit], None
            if plan and (area := plan.deck.area(place)):
                x, y = plan.centre(area)
                at = round(x + _MARKER * (placed[place] - (crowd[place] - 1) / 2), 1), y
                placed[place] += 1
                place = area.label or area.kind
            self.stops.append(Stop(time, text, place, threat, at))


def _events(person: Person, site: Site) -> Iterator[tuple[float, str, bool]]:
    yield person.route[0].time, "started", False
    for reading in person.phases:
        if reading.alarm and (reading.sounded or 0.0) > person.route[0].time:
            yield reading.sounded or 0.0, f"{site.wording(reading.alarm)} sounded", False
        for signal in reading.signals:
            if signal.kind == "threat" and signal.noticed_at is not None:
                yield signal.noticed_at, f"saw {signal.wording}", True
    if person.mustered_at is not None:
        yield person.mustered_at, "mustered", False
    elif len(person.route) > 1:
        yield person.route[-1].time, "last seen", False


def _keep_right(line: Sequence[Point]) -> list[Point]:
    """Shift a line to the right of its direction, so that turning back shows as a second line."""
    shifted = []
    for (x, y), (u, v) in pairwise(line):
        if length := math.hypot(u - x, v - y):
            dx, dy = (y - v) / length * _LANE, (u - x) / length * _LANE
            shifted += [(round(a + dx, 1), round(b + dy, 1)) for a, b in ((x, y), (u, v))]
    return [point for point, after in pairwise([*shifted, None]) if point and point != after]


def _arrows(line: Sequence[Point]) -> Iterator[str]:
    walked = _ARROW_EVERY / 2
    for (x, y), (u, v) in pairwise(line):
        walked += (length := math.hypot(u - x, v - y))
        if walked >= _ARROW_EVERY and length > 3 * _ARROW:
            walked, dx, dy = 0.0, (u - x) / length * _ARROW, (v - y) / length * _ARROW
            corners = (dx, dy), (-dx - dy, dx - dy), (dy - dx, -dx - dy)
            middle = (x + u) / 2, (y + v) / 2
            yield f"M{points((round(middle[0] + a), round(middle[1] + b)) for a, b in corners)}z"


def trend_line(values: Sequence[float | None], width: float, height: float) -> list[Point]:
    """A point for each drill that has a value, in a box with 1 at its top."""
    step = width / max(len(values) - 1, 1)
    return [
        (round(number * step, 1), round((1 - value) * height, 1))
        for number, value in enumerate(values)
        if value is not None
    ]

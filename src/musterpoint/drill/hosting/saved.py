"""A hosted drill as plain data."""

from typing import Any, NamedTuple

from musterpoint.awareness.agents.crew import Crew
from musterpoint.awareness.agents.stored import saved_file
from musterpoint.common import limits
from musterpoint.common.errors import InputError
from musterpoint.common.settings import Table
from musterpoint.drill.deck import Deck, deck_from
from musterpoint.drill.hosting.checks import Cast, check_clock, errors_at
from musterpoint.drill.logs.events import RECORDS, Event

FORMAT = 1
_KIND = "hosted drill"


class Saved(NamedTuple):
    title: str
    time: float
    records: tuple[str, ...] | None
    deck: Deck | None
    trainees: tuple[str, ...]
    crew: Crew
    events: list[Event]

    def to_data(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "kind": _KIND,
            "title": self.title,
            "time": self.time,
            "records": None if self.records is None else list(self.records),
            "deck": self.deck and self.deck.to_data(),
            "trainees": list(self.trainees),
            "crew": self.crew.to_data(),
            "events": [[e.time, e.event, e.participant, e.subject] for e in self.events],
        }


def saved_table(data: object, source: str) -> Table:
    """A saved drill whose version and outline have been checked."""
    file = saved_file(data, source, _KIND, FORMAT)
    file.only("format", "kind", *Saved._fields)
    return file


def saved_from(file: Table) -> Saved:
    """Checked as strictly as the calls that built the drill were."""
    crew = Crew.from_data(file.raw("crew"), f"{file.source}: crew")
    deck = None if file.raw("deck") is None else deck_from(file.table("deck"), crew.site)
    records = None if file.raw("records") is None else file.choices("records", RECORDS)
    time, trainees = file.number("time", low=0, high=limits.LOG_SECONDS), file.texts("trainees")
    rows, cast = file.raw("events"), Cast(crew.site, deck)
    with errors_at(file.source):
        cast.check_new([*crew.names, *trainees])
        cast.add(crew.names, trainees)
        crew.step(time)
        events = _events(rows, cast)
        check_clock(time, events[-1].time if events else 0)
    return Saved(file.text("title"), time, records, deck, trainees, crew, events)


def _events(rows: object, cast: Cast) -> list[Event]:
    if not isinstance(rows, list):
        raise InputError("the events are a list")
    events: list[Event] = []
    for row in rows:
        match row:
            case [float() | int() as time, str(event), str(participant), str(subject)]:
                check_clock(time, events[-1].time if events else 0)
                cast.check_event(event, participant, subject)
                events.append(Event(float(time), event, participant, subject))
            case _:
                raise InputError("each event is [time, event, participant, subject]")
    return events

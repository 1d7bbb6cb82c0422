"""A crew, the human trainees beside it, and the log of both."""

import json
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

from musterpoint.awareness.agents.crew import Crew
from musterpoint.awareness.agents.perception import GLANCE_SECONDS
from musterpoint.awareness.agents.stimuli import (
    ALARM,
    ALARM_STOP,
    ALL_CLEAR,
    ANNOUNCEMENT,
    THREAT,
    Signals,
    Stimulus,
    check_level,
    check_name,
    check_time,
    recipients,
)
from musterpoint.awareness.agents.thought import State
from musterpoint.awareness.profile import ProfileLike, load_profile
from musterpoint.awareness.site import SiteLike
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError, listing, suggestion
from musterpoint.common.files import PathLike
from musterpoint.common.settings import Table
from musterpoint.drill.deck import Deck, deck_from
from musterpoint.drill.hosting.journal import Journal
from musterpoint.drill.logs.events import EVENTS, PERSONAL, RECORDS, Event, Kind
from musterpoint.drill.logs.log import Log
from musterpoint.drill.logs.reading import read_log
from musterpoint.drill.logs.setup import setup_rows

FORMAT = 1
_KIND = "hosted drill"
_LOGGED_AS = {kind: kind for kind in (ALARM, ANNOUNCEMENT, THREAT, ALL_CLEAR)}
_LOGGED_AS[ALARM_STOP] = "alarm_end"
_OFFERED_AS = {event: kind for kind, event in _LOGGED_AS.items()}
_PERSONAL = {EVENTS[kind] for kind in PERSONAL}
_PHASING = (ALARM, ALARM_STOP, ALL_CLEAR)


class Observation(NamedTuple):
    """An event of the log, at the time of its step. Without a participant it is everybody's."""

    event: str
    participant: str = ""
    subject: str = ""


class Condition(NamedTuple):
    """How stressed and how busy agents are, from 0 to 1, until changed. `to` None is all."""

    stress: float = 0.0
    busy: float = 0.0
    to: Sequence[str] | None = None


class HostedDrill:
    """Agents behave exactly as in a `Crew` of the same site and seed.

    The log follows every trainee, and each agent from the first event reported of it. It is
    written to `log`, a new file, before each step takes effect. `records` is as for `Log`.
    Anything invalid raises InputError and changes nothing.
    """

    def __init__(
        self,
        site: SiteLike = None,
        seed: int = 0,
        *,
        deck: Deck | None = None,
        title: str = "",
        records: Iterable[str] | None = None,
        log: PathLike | None = None,
    ) -> None:
        self._describe(Crew(site, seed), deck, title, records)
        self._journal = self._start(log)

    def _describe(
        self, crew: Crew, deck: Deck | None, title: str, records: Iterable[str] | None
    ) -> None:
        self.crew, self.site, self.deck, self.title = crew, crew.site, deck, title
        self.records = None if records is None else tuple(records)
        self.time, self.closed = 0.0, False
        self._empty = Log.of([], self.site, deck=deck, title=title, records=self.records)
        self._signals = Signals(self.site)
        self._subjects = {EVENTS[kind]: self._empty.subjects(kind) for kind in Kind}
        self._agents, self._folded = set(crew.names), set(map(_fold, crew.names))
        self._trainees: dict[str, None] = {}
        self._followed: dict[str, None] = {}
        # What the log already has of this glance and signal, so that repeats cost no space.
        self._moment: tuple[float, tuple[str, str]] = (0.0, ("", ""))
        self._offered: set[tuple[str, str, str]] = set()

    def _start(self, log: PathLike | None) -> Journal:
        rows = setup_rows(self._empty)
        stated = self.records is not None
        return Journal(log, [row for row in rows if stated or "records" not in json.loads(row)])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return len(self._folded)

    @property
    def trainees(self) -> list[str]:
        return list(self._trainees)

    @property
    def logged(self) -> int:
        """How many events the log holds."""
        return self._journal.events

    def add(
        self,
        agents: Mapping[str, ProfileLike] | Iterable[tuple[str, ProfileLike]] = (),
        trainees: Iterable[str] = (),
    ) -> None:
        """Add agents, each with its profile, and human trainees, at any time."""
        self._check_open()
        pairs = list(agents.items() if isinstance(agents, Mapping) else agents)
        trainees = [trainees] if isinstance(trainees, str) else list(trainees)
        folded = self._new_names([*(name for name, _ in pairs), *trainees])
        named: dict[ProfileLike, list[str]] = {}
        for name, profile in pairs:
            named.setdefault(profile, []).append(name)
        groups = [(names, load_profile(profile)) for profile, names in named.items()]
        for _, profile in groups:
            self.crew.add([], profile)  # refuses a profile that does not fit the site
        for names, profile in groups:
            self.crew.add(names, profile)
            self._agents.update(names)
        self._folded |= folded
        self._trainees |= dict.fromkeys(trainees)
        self._followed |= dict.fromkeys(trainees)

    def step(
        self,
        time: float,
        stimuli: Iterable[Stimulus] = (),
        events: Iterable[Observation] = (),
        conditions: Iterable[Condition] = (),
    ) -> list[State]:
        """Move on to `time`, and return the state of each agent that changed.

        Stimuli reach agents and trainees alike. An event that is also a stimulus, such as an
        alarm or a threat, is taken as one, so a log can be replayed as it is.
        """
        self._check_open()
        with _at("time"):
            self._check_time(time, self.time)
        time, offers, observed = float(time), [], []
        for number, stimulus in enumerate(stimuli):
            with _at(f"stimuli[{number}]"):
                self._signals.number(stimulus.kind, stimulus.name)
                self._check_people(to := recipients(stimulus))
                offers.append(Stimulus(stimulus.kind, stimulus.name, to))
        for number, (event, who, subject) in enumerate(events):
            with _at(f"events[{number}]"):
                self._check_event(event, who, subject)
            if event in _OFFERED_AS:
                offers.append(Stimulus(_OFFERED_AS[event], subject, [who] if who else None))
            else:
                observed.append(Event(time, event, who, subject))
        levels = []
        for number, (stress, busy, to) in enumerate(conditions):
            with _at(f"conditions[{number}]"):
                check_level(stress, "stress")
                check_level(busy, "busy")
                levels.append((stress, busy, None if to is None else self.crew.index(to)))
        self._record(time, offers, observed)

        self.time = time
        for stress, busy, rows in levels:
            self.crew.set_condition(stress, busy, None if rows is None else sorted(set(rows)))
        if self._trainees:
            agents = self._agents.intersection
            offers = [s if s.to is None else s._replace(to=list(agents(s.to))) for s in offers]
        return self.crew.states(self.crew.step(time, offers))

    def log(self) -> Log:
        """The log so far. `code_log(drill.log(), drill.time)` gives the cues as they stand."""
        self._check_open()
        return read_log("log.jsonl", self._journal.read())

    def close(self) -> None:
        """End the log. It stays readable even if its last line cannot be written."""
        if not self.closed:
            self.closed = True
            try:
                self._journal.append([Event(self.time, "end")])
            except InputError:
                pass
            finally:
                self._journal.close()

    def to_data(self) -> dict[str, Any]:
        """The whole drill, with its log, as data fit for JSON."""
        self._check_open()
        return {
            "format": FORMAT,
            "kind": _KIND,
            "title": self.title,
            "time": self.time,
            "records": None if self.records is None else list(self.records),
            "deck": self.deck and self.deck.to_data(),
            "trainees": self.trainees,
            "crew": self.crew.to_data(),
            "events": [list(event[:4]) for event in self._journal.replay()],
        }

    @classmethod
    def from_data(
        cls, data: object, log: PathLike | None = None, source: str = "saved drill"
    ) -> Self:
        """A drill that goes on from where `to_data` left it, with a new log that has the past."""
        file = saved_table(data, source)
        crew = Crew.from_data(file.raw("crew"), f"{source}: crew")
        deck = None if file.raw("deck") is None else deck_from(file.table("deck"), crew.site)
        records = None if file.raw("records") is None else file.choices("records", RECORDS)
        drill = cls.__new__(cls)
        drill._describe(Crew(crew.site), deck, file.text("title"), records)
        with _at(source):
            drill._folded = drill._new_names(crew.names)
            drill.crew, drill._agents = crew, set(crew.names)
            drill.add(trainees=file.texts("trainees"))
            drill.time = file.number("time", low=0, high=limits.LOG_SECONDS)
            crew.check(drill.time)
            events = drill._past(file.raw("events"))
        drill._followed |= dict.fromkeys(e.participant for e in events if e.participant)
        drill._journal = drill._start(log)
        try:
            drill._journal.append(events)
        except InputError:
            drill._journal.close()
            raise
        return drill

    def _past(self, rows: object) -> list[Event]:
        events: list[Event] = []
        for row in rows if isinstance(rows, list) else [None]:
            match row:
                case [float() | int() as time, str(event), str(who), str(subject)]:
                    self._check_time(self.time, time)
                    self._check_time(time, events[-1].time if events else 0)
                    self._check_event(event, who, subject)
                    events.append(Event(float(time), event, who, subject))
                case _:
                    raise InputError("each event is [time, event, participant, subject]")
        return events

    def _record(self, time: float, offers: list[Stimulus], observed: list[Event]) -> None:
        """Log a step, and only then note that it is logged."""
        newcomers = {e.participant: None for e in observed if e.participant not in self._followed}
        newcomers.pop("", None)
        followed = self._followed | newcomers if newcomers else self._followed
        moment, known = self._moment, self._offered
        fresh: set[tuple[str, str, str]] = set()
        events = []
        for kind, name, to in offers:
            now = (time // GLANCE_SECONDS, (kind, name) if kind in _PHASING else moment[1])
            if now != moment:
                moment, known, fresh = now, set(), set()
            if to is None:
                people = list(followed) if kind == THREAT else [""]
            else:
                people = [person for person in to if person in followed]
            for person in people:
                if (key := (kind, name, person)) not in known and key not in fresh:
                    fresh.add(key)
                    events.append(Event(time, _LOGGED_AS[kind], person, name))
        self._journal.append([*events, *observed])
        known |= fresh
        self._followed, self._moment, self._offered = followed, moment, known

    def _new_names(self, names: list[str]) -> set[str]:
        folded: set[str] = set()
        for name in names:
            check_name(name)
            _check_text(name, "a name")
            if (key := _fold(name)) in self._folded or key in folded:
                raise InputError(f"there is already someone named {name!r}, whatever the case")
            folded.add(key)
        return folded

    def _check_open(self) -> None:
        if self.closed:
            raise InputError("this drill is closed")

    def _check_time(self, time: float, latest: float) -> None:
        check_time(time, latest)
        if time > limits.LOG_SECONDS:
            raise LimitError(f"count seconds from the drill's start, up to {limits.LOG_SECONDS:,}")

    def _check_people(self, names: Iterable[str] | None) -> None:
        for name in names or ():
            if name not in self._agents and name not in self._trainees:
                hint = suggestion(str(name), [*self._trainees, *self.crew.names][:500])
                raise InputError(f"there is no agent or trainee named {name!r:.100}{hint}")

    def _check_event(self, event: str, who: str, subject: str) -> None:
        if event not in self._subjects:
            raise InputError(f"{event!r:.100} is no event; use one of {listing(EVENTS, 20)}")
        if who:
            self._check_people([who])
        elif event in _PERSONAL:
            raise InputError(f"{event} needs a participant")
        known = self._subjects[event]
        if event == "enter" and not self.deck:
            _check_text(subject, "an area")
        elif not known and subject:
            raise InputError(f"{event} takes no subject, but was given {subject!r:.100}")
        elif known and subject not in known:
            hint = suggestion(subject, known) or f"; there are {listing(known)}"
            raise InputError(f"{subject!r:.100} is no subject for {event} here{hint}")
        elif event in _OFFERED_AS:
            self._signals.number(_OFFERED_AS[event], subject)


def saved_table(data: object, source: str) -> Table:
    """A saved drill whose version and outline have been checked."""
    file = Table(data, source)
    file.format(FORMAT)
    if file.raw("kind", None) != _KIND:
        raise file.error("this is not a saved drill")
    file.only("format", "kind", "title", "time", "records", "deck", "trainees", "crew", "events")
    return file


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(str(error), place) from None


def _check_text(text: str, what: str) -> None:
    """Only what a log gives back unchanged."""
    most = limits.AGENT_NAME_LENGTH
    if not (0 < len(text) <= most and text.isprintable() and text == text.strip()):
        raise InputError(
            f"{what} has 1 to {most} printable characters and no space at either end, "
            f"unlike {text!r:.100}"
        )


def _fold(name: str) -> str:
    """A log takes names that differ only in case or spacing for one person."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())

"""A crew, the human trainees beside it, and the log of both."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from typing import Any, NamedTuple, Self

from musterpoint.awareness.agents.crew import Crew
from musterpoint.awareness.agents.stimuli import KINDS, Signals, Stimulus, check_level, recipients
from musterpoint.awareness.agents.thought import State
from musterpoint.awareness.profile import ProfileLike
from musterpoint.awareness.site import SiteLike
from musterpoint.common.errors import InputError
from musterpoint.common.files import PathLike
from musterpoint.drill.deck import Deck
from musterpoint.drill.hosting.checks import Cast, check_clock, errors_at
from musterpoint.drill.hosting.journal import Journal
from musterpoint.drill.hosting.recorder import Recorder
from musterpoint.drill.hosting.saved import Saved, saved_from, saved_table
from musterpoint.drill.logs.events import Event
from musterpoint.drill.logs.log import Log
from musterpoint.drill.logs.reading import read_log
from musterpoint.drill.logs.setup import setup_rows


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
        self.crew = Crew(site, seed)
        self.site, self.deck, self.title = self.crew.site, deck, title
        self.time, self._closed = 0.0, False
        self._records = None if records is None else tuple(records)
        self._signals, self._cast = Signals(self.site), Cast(self.site, deck)
        setup = setup_rows(Log.of([], self.site, deck=deck, title=title, records=self._records))
        self._journal = Journal(log, setup)
        self._recorder = Recorder(self._journal)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def trainees(self) -> list[str]:
        return list(self._cast.trainees)

    @property
    def logged(self) -> int:
        """How many events the log holds."""
        return self._journal.events

    def add(
        self,
        agents: Mapping[str, ProfileLike] | Iterable[tuple[str, ProfileLike]] = (),
        trainees: Iterable[str] = (),
    ) -> list[State]:
        """Add agents, each with its profile, and human trainees. Returns the new agents' states."""
        self._check_open()
        pairs = list(agents.items() if isinstance(agents, Mapping) else agents)
        names = [name for name, _ in pairs]
        trainees = [trainees] if isinstance(trainees, str) else list(trainees)
        self._cast.check_new([*names, *trainees])
        added = self.crew.add(names, [profile for _, profile in pairs])
        self._cast.add(names, trainees)
        self._recorder.follow(trainees)
        return self.crew.states(added)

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
        with errors_at("time"):
            check_clock(time, self.time)
        time, observed = float(time), []
        offered = [self._stimulus(number, one) for number, one in enumerate(stimuli)]
        for number, (event, participant, subject) in enumerate(events):
            with errors_at(f"events[{number}]"):
                self._cast.check_event(event, participant, subject)
            if event in KINDS:
                offered.append(Stimulus(event, subject, [participant] if participant else None))
            else:
                observed.append(Event(time, event, participant, subject))
        levels = [self._condition(number, one) for number, one in enumerate(conditions)]
        self._recorder.record(time, offered, observed)

        self.time = time
        for stress, busy, to in levels:
            self.crew.set_condition(stress, busy, to)
        return self.crew.states(self.crew.step(time, map(self._for_agents, offered)))

    def log(self) -> Log:
        """The log so far. `code_log(drill.log(), drill.time)` gives the cues as they stand."""
        self._check_open()
        return read_log("log.jsonl", self._journal.read())

    def close(self) -> None:
        """End the log. It stays readable even if its last line cannot be written."""
        if not self._closed:
            self._closed = True
            with closing(self._journal), suppress(InputError):
                self._journal.append([Event(self.time, "end")])

    def to_data(self) -> dict[str, Any]:
        """The whole drill, with its log, as data fit for JSON."""
        self._check_open()
        trainees, events = tuple(self._cast.trainees), self._journal.replay()
        saved = Saved(self.title, self.time, self._records, self.deck, trainees, self.crew, events)
        return saved.to_data()

    @classmethod
    def from_data(
        cls, data: object, log: PathLike | None = None, source: str = "saved drill"
    ) -> Self:
        """A drill that goes on from where `to_data` left it, with a new log that has the past."""
        title, time, records, deck, trainees, crew, events = saved_from(saved_table(data, source))
        drill = cls(crew.site, deck=deck, title=title, records=records, log=log)
        drill.crew, drill.time = crew, time
        drill._cast.add(crew.names, trainees)
        drill._recorder.follow(trainees)
        try:
            drill._recorder.write(events)
        except InputError:
            drill._journal.close()
            raise
        return drill

    def _check_open(self) -> None:
        if self._closed:
            raise InputError("this drill is closed")

    def _stimulus(self, number: int, stimulus: Stimulus) -> Stimulus:
        to = recipients(stimulus.to)
        with errors_at(f"stimuli[{number}]"):
            self._signals.number(stimulus.kind, stimulus.name)
            self._cast.check_people(to or ())
        return Stimulus(stimulus.kind, stimulus.name, to)

    def _condition(
        self, number: int, condition: Condition
    ) -> tuple[float, float, list[int] | None]:
        stress, busy, to = condition
        with errors_at(f"conditions[{number}]"):
            check_level(stress, "stress")
            check_level(busy, "busy")
            return stress, busy, None if to is None else sorted(set(self.crew.index(to).tolist()))

    def _for_agents(self, stimulus: Stimulus) -> Stimulus:
        kind, name, to = stimulus
        return Stimulus(kind, name, to and [one for one in to if one in self._cast.agents])

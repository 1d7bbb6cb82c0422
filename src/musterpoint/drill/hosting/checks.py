"""Who is in a hosted drill, and what its log can take and give back unchanged."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice

from musterpoint.awareness.agents.stimuli import check_name, check_time
from musterpoint.awareness.site import Site
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError, listing, suggestion
from musterpoint.drill.deck import Deck
from musterpoint.drill.logs.events import EVENTS, PERSONAL, SUBJECTS, Kind

_PERSONAL = {EVENTS[kind] for kind in PERSONAL}
_ENTER = EVENTS[Kind.ENTER]
_MOST_SUGGESTED_FROM = 500


class Cast:
    """The agents and trainees, each in the order added, and the names of their site and deck."""

    def __init__(self, site: Site, deck: Deck | None) -> None:
        self.agents: dict[str, None] = {}
        self.trainees: dict[str, None] = {}
        self._folded: set[str] = set()
        self._areas = deck.index if deck else None
        self._subjects = {EVENTS[kind]: site.constants[of] for kind, of in SUBJECTS.items()}

    def add(self, agents: Sequence[str], trainees: Sequence[str]) -> None:
        self.agents |= dict.fromkeys(agents)
        self.trainees |= dict.fromkeys(trainees)
        self._folded.update(map(_fold, chain(agents, trainees)))

    def check_new(self, names: Iterable[str]) -> None:
        seen = set()
        for name in names:
            check_name(name)
            _check_text(name, "a name")
            if (key := _fold(name)) in self._folded or key in seen:
                raise InputError(f"there is already someone named {name!r}, whatever the case")
            seen.add(key)

    def check_people(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.agents and name not in self.trainees:
                known = islice(chain(self.trainees, self.agents), _MOST_SUGGESTED_FROM)
                hint = suggestion(str(name), known)
                raise InputError(f"there is no agent or trainee named {name!r:.100}{hint}")

    def check_event(self, event: str, participant: str, subject: str) -> None:
        if event not in EVENTS:
            raise InputError(f"{event!r:.100} is no event; use one of {listing(EVENTS, 20)}")
        if participant:
            self.check_people([participant])
        elif event in _PERSONAL:
            raise InputError(f"{event} needs a participant")
        known = self._areas if event == _ENTER else self._subjects.get(event)
        if known is not None:
            if subject not in known:
                hint = suggestion(subject, known) or f"; there are {listing(known) or 'none'}"
                raise InputError(f"{subject!r:.100} is no subject for {event} here{hint}")
        elif event == _ENTER:
            _check_text(subject, "an area")
        elif subject:
            raise InputError(f"{event} takes no subject, but was given {subject!r:.100}")


def check_clock(time: float, latest: float) -> None:
    check_time(time, latest)
    if time > limits.LOG_SECONDS:
        raise LimitError(f"count seconds from the drill's start, up to {limits.LOG_SECONDS:,}")


@contextmanager
def errors_at(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(str(error), place) from None


def _check_text(text: str, what: str) -> None:
    most = limits.AGENT_NAME_LENGTH
    if not (0 < len(text) <= most and text.isprintable() and text == text.strip()):
        raise InputError(
            f"{what} has 1 to {most} printable characters and no space at either end, "
            f"unlike {text!r:.100}"
        )


def _fold(name: str) -> str:
    """A log takes names that differ only in case or spacing for one person."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())

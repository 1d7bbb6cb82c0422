"""What of each step goes into the log."""

from collections.abc import Sequence

from musterpoint.awareness.agents.perception import GLANCE_SECONDS
from musterpoint.awareness.agents.stimuli import ALARM, ANNOUNCEMENT, THREAT, Stimulus
from musterpoint.drill.hosting.journal import Journal
from musterpoint.drill.logs.events import Event


class Recorder:
    """Logs the people that it follows. Hosts repeat stimuli on every frame, and it does not."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._followed: dict[str, None] = {}
        self._unnamed: dict[str, None] = {}
        # What the log has had since this glance began, or since an alarm last changed.
        self._logged: set[tuple[str, str, str]] = set()
        self._glance, self._alarm = 0.0, ("", "")

    def follow(self, people: Sequence[str]) -> None:
        self._followed |= dict.fromkeys(people)
        self._unnamed |= dict.fromkeys(people)

    def record(self, time: float, stimuli: Sequence[Stimulus], events: Sequence[Event]) -> None:
        """Anybody that an event is about is followed from now on. A failure changes nothing."""
        followed, named = self._followed, _people(events)
        glance, alarm = time // GLANCE_SECONDS, self._alarm
        logged = self._logged if glance == self._glance else set()
        fresh: set[tuple[str, str, str]] = set()
        offered = []
        for kind, name, to in stimuli:
            if kind not in (ANNOUNCEMENT, THREAT) and (kind, name) != alarm:
                alarm, logged, fresh = (kind, name), set(), set()
            if to is None:
                people = list(followed | named) if kind == THREAT else [""]
            else:
                people = [person for person in to if person in followed or person in named]
            for person in people:
                if (key := (kind, name, person)) not in logged and key not in fresh:
                    fresh.add(key)
                    offered.append(Event(time, kind, person, name))
        self.write([*offered, *self._roll_call(offered, events), *events])
        logged |= fresh
        self._logged, self._glance, self._alarm = logged, glance, alarm

    def _roll_call(self, offered: Sequence[Event], events: Sequence[Event]) -> list[Event]:
        """A trainee who never stirs would be missing from the log, so an alarm names them."""
        alarms = [one for one in offered if one.event == ALARM and not one.participant]
        if not alarms:
            return []
        named = _people([*offered, *events])
        return [alarms[0]._replace(participant=one) for one in self._unnamed if one not in named]

    def write(self, events: Sequence[Event]) -> None:
        self._journal.append(events)
        for person in _people(events):
            self._followed[person] = None
            self._unnamed.pop(person, None)


def _people(events: Sequence[Event]) -> dict[str, None]:
    return {event.participant: None for event in events if event.participant}

"""What of each step goes into the log."""

from collections.abc import Iterable, Sequence

from musterpoint.awareness.agents.perception import GLANCE_SECONDS
from musterpoint.awareness.agents.stimuli import ANNOUNCEMENT, THREAT, Stimulus
from musterpoint.drill.hosting.journal import Journal
from musterpoint.drill.logs.events import Event


class Recorder:
    """Logs the people that it follows. Hosts repeat stimuli on every frame, and it does not."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._followed: dict[str, None] = {}
        # What the log has had since this glance began, or since an alarm last changed.
        self._logged: set[tuple[str, str, str]] = set()
        self._glance, self._alarm = 0.0, ("", "")

    def follow(self, people: Iterable[str]) -> None:
        self._followed |= dict.fromkeys(filter(None, people))

    def record(self, time: float, stimuli: Sequence[Stimulus], events: Sequence[Event]) -> None:
        """Anybody that an event is about is followed from now on. A failure changes nothing."""
        followed = self._followed
        newcomers = [e.participant for e in events if e.participant not in followed]
        if any(newcomers):
            followed = followed | dict.fromkeys(filter(None, newcomers))
        glance, alarm = time // GLANCE_SECONDS, self._alarm
        logged = self._logged if glance == self._glance else set()
        fresh: set[tuple[str, str, str]] = set()
        offered = []
        for kind, name, to in stimuli:
            if kind not in (ANNOUNCEMENT, THREAT) and (kind, name) != alarm:
                alarm, logged, fresh = (kind, name), set(), set()
            if to is None:
                people = list(followed) if kind == THREAT else [""]
            else:
                people = [person for person in to if person in followed]
            for person in people:
                if (key := (kind, name, person)) not in logged and key not in fresh:
                    fresh.add(key)
                    offered.append(Event(time, kind, person, name))
        self._journal.append([*offered, *events])
        logged |= fresh
        self._followed, self._logged, self._glance, self._alarm = followed, logged, glance, alarm

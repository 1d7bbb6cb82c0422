"""One agent, stepped by its host."""

import math
import operator
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any

from musterpoint.awareness.agents.mind import mind_of
from musterpoint.awareness.agents.perception import (
    GLANCE_SECONDS,
    agent_key,
    name_key,
    perceive,
)
from musterpoint.awareness.agents.snapshot import Snapshot, pack, unpack, write_json
from musterpoint.awareness.agents.stimuli import (
    ALARM,
    ALARM_STOP,
    ALL_CLEAR,
    Stimulus,
    check_level,
    check_name,
    check_time,
    recipients,
)
from musterpoint.awareness.agents.thought import NONE, State, Thought
from musterpoint.awareness.profile import Profile, ProfileLike
from musterpoint.awareness.repertoire import Recollection, Repertoire, Situation, repertoire_from
from musterpoint.awareness.site import SiteLike, load_site
from musterpoint.common.errors import InputError
from musterpoint.common.files import PathLike
from musterpoint.common.hashing import MASK
from musterpoint.common.settings import Table, read_json

HISTORY = 8


class Agent:
    """A simulated person. The host owns time and movement; the agent says where it would go.

    It behaves exactly as a member of a `Crew` with the same name, profile and seed does.
    """

    def __init__(
        self, name: str, profile: ProfileLike = None, site: SiteLike = None, seed: int = 0
    ) -> None:
        check_name(name)
        self.name, self.site = name, load_site(site)
        self.repertoire = Repertoire(self.site, profile)
        self._seed = operator.index(seed) & MASK
        self._key = agent_key(name_key(name), self._seed)
        self._thought = mind_of(self.site, self.repertoire.start).at_rest
        self._layout = self._thought.mind.layout
        self._time = self._stress = self._busy = 0.0
        self._alarm, self._phase, self._opened, self._over = NONE, 0, 0, False
        self._pending: dict[int, tuple[float, bool]] = {}
        self._past: deque[Thought] = deque(maxlen=HISTORY)

    @property
    def profile(self) -> Profile:
        """The profile that it thinks with now, including what it has learned."""
        return self._thought.mind.profile

    @property
    def state(self) -> State:
        return self._thought.state(self.name, self._time, 0 if self._over else self._phase)

    @property
    def next_due(self) -> float:
        """When it will next notice something that it has been sent; infinite if never."""
        return min((due for due, _ in self._pending.values()), default=math.inf)

    def step(
        self,
        time: float,
        stimuli: Iterable[Stimulus] = (),
        stress: float | None = None,
        busy: float | None = None,
    ) -> State:
        """Move on to `time` and offer the stimuli. `stress` and `busy` last until changed.

        Anything invalid raises InputError and changes nothing.
        """
        check_time(time, self._time)
        signals = []
        for stimulus in stimuli:
            signal = self._layout.signals.number(stimulus.kind, stimulus.name)
            if stimulus.to is None or self.name in (recipients(stimulus) or ()):
                signals.append((stimulus.kind, signal))
        if stress is not None or busy is not None:
            stress = self._stress if stress is None else stress
            busy = self._busy if busy is None else busy
            check_level(stress, "stress")
            check_level(busy, "busy")
            self._stress, self._busy = float(stress), float(busy)

        self._time = float(time)
        self._settle()
        for kind, signal in signals:
            self._offer(kind, signal)
        self._settle()
        return self.state

    def recall(self, count: int = 1) -> list[Recollection]:
        """The remembered situations that are closest to what it has noticed in this phase."""
        return self.repertoire.recall(self._layout.names(self._thought.cues), count)

    def debrief(self, truth: Sequence[str | None]) -> None:
        """End the emergency, tell the agent what each phase really was, and let it learn.

        `truth` names an emergency for each phase, or None for a false alarm.
        """
        truth = [truth] if isinstance(truth, str) else list(truth)
        if self._over and not self._past:
            raise InputError(f"{self.name} has already been debriefed on this emergency")
        if len(truth) != self._phase + 1:
            raise InputError(
                f"the emergency had {self._phase + 1} phase(s), and the truth names {len(truth)}"
            )
        kept = [*self._past, *[self._thought] * (not self._over)][-len(truth) :]
        self.repertoire.remember(
            Situation(self._layout.names(t.cues), t.beliefs.copy(), t.emergency, t.station, really)
            for t, really in zip(kept, truth[-len(kept) :], strict=True)
        )
        self._offer(ALL_CLEAR, NONE)
        self._past.clear()
        self._thought = mind_of(self.site, self.repertoire.learn()).at_rest

    def to_data(self) -> dict[str, Any]:
        """The whole agent, with its site, profile and repertoire, as data fit for JSON."""
        own = (getattr(self, f"_{field}") for field in Snapshot._fields[1:])
        data = pack("agent", self.site, [Snapshot(self.name, *own)])
        return {**data, "repertoire": self.repertoire.to_data()}

    @classmethod
    def from_data(cls, data: object, source: str = "agent") -> "Agent":
        file = Table(data, source)
        _, snapshots = unpack("agent", file, "repertoire")
        if len(snapshots) != 1:
            raise file.error("expected one agent", "agents")
        agent = cls.from_snapshot(snapshots[0])
        agent.repertoire = repertoire_from(file.table("repertoire"))
        if agent.repertoire.site != agent.site:
            raise file.error("it belongs to another site", "repertoire")
        return agent

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> "Agent":
        mind = snapshot.thought.mind
        agent = cls(snapshot.name, mind.profile, mind.layout.site, snapshot.seed)
        for field in Snapshot._fields[2:]:
            setattr(agent, f"_{field}", getattr(snapshot, field))
        agent._past = deque(snapshot.past, HISTORY)
        return agent

    def save(self, path: PathLike) -> None:
        write_json(path, self.to_data())

    @classmethod
    def load(cls, path: PathLike) -> "Agent":
        file = read_json(path)
        return cls.from_data(file.data, file.source)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_data, (self.to_data(),)

    def _offer(self, kind: str, signal: int) -> None:
        mind, glance = self._thought.mind, int(self._time // GLANCE_SECONDS)
        if kind == ALARM_STOP:
            self._pending.pop(signal, None)
            return
        if kind == ALL_CLEAR:
            if not self._over:
                self._past.append(self._thought)
            self._thought, self._alarm, self._over, self._pending = mind.at_rest, NONE, True, {}
            return
        if self._over:
            self._phase, self._opened, self._over = 0, glance, False
            self._past.clear()
        if kind == ALARM and signal != self._alarm:
            if self._alarm != NONE:
                self._pending.pop(self._alarm, None)
                self._past.append(self._thought)
                self._thought = mind.after(self._thought, self._layout.new_phase)
                self._phase += 1
            self._alarm, self._opened = signal, glance
        noticed, followed, delay = perceive(
            mind.figures[self._layout.signals.channels[signal]],
            self._key,
            self._layout.signal_keys[signal],
            glance,
            self._opened,
            self._phase > 0,
            self._stress,
            self._busy,
        )
        if noticed:
            self._pending.setdefault(signal, (self._time + delay, followed))

    def _settle(self) -> None:
        """Take in what has fallen due, earliest first."""
        if self._pending:
            for due, signal, followed in sorted((d, s, f) for s, (d, f) in self._pending.items()):
                if due <= self._time:
                    del self._pending[signal]
                    self._thought = self._thought.mind.after(self._thought, 2 * signal + followed)

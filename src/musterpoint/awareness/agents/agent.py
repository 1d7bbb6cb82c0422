"""One agent, stepped by its host."""

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any, Self

from musterpoint.awareness.agents.layout import NONE
from musterpoint.awareness.agents.mind import mind_of
from musterpoint.awareness.agents.perception import (
    GLANCE_SECONDS,
    agent_key,
    name_key,
    perceive,
)
from musterpoint.awareness.agents.snapshot import FORMAT, Snapshot, pack, unpack
from musterpoint.awareness.agents.stimuli import (
    ALARM,
    ALARM_END,
    ALL_CLEAR,
    Stimulus,
    check_level,
    check_name,
    check_time,
    recipients,
)
from musterpoint.awareness.agents.stored import Stored, saved_file
from musterpoint.awareness.agents.thought import State
from musterpoint.awareness.profile import Profile, ProfileLike
from musterpoint.awareness.repertoire import Recollection, Repertoire, Situation
from musterpoint.awareness.site import SiteLike, load_site
from musterpoint.common.errors import InputError
from musterpoint.common.hashing import MASK

# How many finished phases are kept for a debrief, or for a crew's observations.
HISTORY = 8


class Agent(Stored):
    """A simulated person. The host owns time and movement; the agent says where it would go.

    It behaves exactly as a member of a `Crew` with the same name, profile and seed does.
    """

    def __init__(
        self, name: str, profile: ProfileLike = None, site: SiteLike = None, seed: int = 0
    ) -> None:
        check_name(name)
        self.name, self.site = name, load_site(site)
        self.repertoire = Repertoire(self.site, profile)
        at_rest = mind_of(self.site, self.repertoire.start).at_rest
        self._own = Snapshot(name, operator.index(seed) & MASK, at_rest)
        self._key = agent_key(name_key(name), self._own.seed)
        self._layout = at_rest.mind.layout

    @property
    def profile(self) -> Profile:
        """The profile that it thinks with now, including what it has learned."""
        return self._own.thought.mind.profile

    @property
    def state(self) -> State:
        own = self._own
        return own.thought.state(self.name, own.time, 0 if own.over else own.phase)

    @property
    def next_due(self) -> float:
        """When it will next notice something that it has been sent; infinite if never."""
        return min((due for due, _ in self._own.pending.values()), default=math.inf)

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
        own = self._own
        check_time(time, own.time)
        signals = []
        for stimulus in stimuli:
            signal = self._layout.signals.number(stimulus.kind, stimulus.name)
            if stimulus.to is None or self.name in (recipients(stimulus.to) or ()):
                signals.append((stimulus.kind, signal))
        if stress is not None or busy is not None:
            stress = own.stress if stress is None else stress
            busy = own.busy if busy is None else busy
            check_level(stress, "stress")
            check_level(busy, "busy")
            own.stress, own.busy = float(stress), float(busy)

        own.time = float(time)
        self._settle()
        for kind, signal in signals:
            self._offer(kind, signal)
        self._settle()
        return self.state

    def recall(self, count: int = 1) -> list[Recollection]:
        """The remembered situations that are closest to what it has noticed in this phase."""
        return self.repertoire.recall(self._layout.names(self._own.thought.cues), count)

    def debrief(self, truth: Sequence[str | None]) -> None:
        """End the emergency, tell the agent what each phase really was, and let it learn.

        `truth` names an emergency for each phase, or None for a false alarm.
        """
        own = self._own
        truth = [truth] if isinstance(truth, str) else list(truth)
        if own.over and not own.past:
            raise InputError(f"{self.name} has already been debriefed on this emergency")
        if len(truth) != own.phase + 1:
            raise InputError(
                f"the emergency had {own.phase + 1} phase(s), and the truth names {len(truth)}"
            )
        lived = own.past if own.over else [*own.past, own.thought]
        kept, names = min(len(lived), len(truth)), self._layout.names
        self.repertoire.remember(
            Situation(names(one.cues), one.beliefs.copy(), one.emergency, one.station, really)
            for one, really in zip(lived[-kept:], truth[-kept:], strict=True)
        )
        self._offer(ALL_CLEAR, NONE)
        own.past.clear()
        own.thought = mind_of(self.site, self.repertoire.learn()).at_rest

    def to_data(self) -> dict[str, Any]:
        """The whole agent, with its site, profile and repertoire, as data fit for JSON."""
        data = pack("agent", self.site, [self._own])
        return {**data, "repertoire": self.repertoire.to_data()}

    @classmethod
    def from_data(cls, data: object, source: str = "agent") -> Self:
        file = saved_file(data, source, "agent", FORMAT)
        _, snapshots = unpack(file, "repertoire")
        if len(snapshots) != 1:
            raise file.error("expected one agent", "agents")
        agent = cls.from_snapshot(snapshots[0])
        agent.repertoire = Repertoire.from_data(file.raw("repertoire"), f"{source}: repertoire")
        if agent.repertoire.site != agent.site:
            raise file.error("it belongs to another site", "repertoire")
        return agent

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> Self:
        mind = snapshot.thought.mind
        agent = cls(snapshot.name, mind.profile, mind.layout.site, snapshot.seed)
        agent._own = snapshot
        return agent

    def _offer(self, kind: str, signal: int) -> None:
        own = self._own
        mind, glance = own.thought.mind, int(own.time // GLANCE_SECONDS)
        if kind == ALARM_END:
            own.pending.pop(signal, None)
            return
        if kind == ALL_CLEAR:
            if not own.over:
                own.past = [*own.past, own.thought][-HISTORY:]
            own.thought, own.alarm, own.over, own.pending = mind.at_rest, NONE, True, {}
            return
        if own.over:
            own.phase, own.opened, own.over = 0, glance, False
            own.past.clear()
        if kind == ALARM and signal != own.alarm:
            if own.alarm != NONE:
                own.pending.pop(own.alarm, None)
                own.past = [*own.past, own.thought][-HISTORY:]
                own.thought = mind.after(own.thought, self._layout.new_phase)
                own.phase += 1
            own.alarm, own.opened = signal, glance
        noticed, followed, delay = perceive(
            mind.figures[self._layout.signals.channels[signal]],
            self._key,
            self._layout.signal_keys[signal],
            glance,
            own.opened,
            own.phase > 0,
            own.stress,
            own.busy,
        )
        if noticed:
            own.pending.setdefault(signal, (own.time + delay, followed))

    def _settle(self) -> None:
        """Take in what has fallen due, earliest first."""
        own = self._own
        if own.pending:
            for signal, (due, followed) in sorted(own.pending.items(), key=_in_turn):
                if due <= own.time:
                    del own.pending[signal]
                    own.thought = own.thought.mind.after(own.thought, 2 * signal + followed)


def _in_turn(pending: tuple[int, tuple[float, bool]]) -> tuple[float, int]:
    signal, (due, _) = pending
    return due, signal

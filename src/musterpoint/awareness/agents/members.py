"""A crew's members as arrays, and what stimuli and time do to them. Nothing here checks input."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from musterpoint.awareness.agents.catalogue import Catalogue, Indices
from musterpoint.awareness.agents.layout import NONE, Layout
from musterpoint.awareness.agents.mind import Mind
from musterpoint.awareness.agents.perception import GLANCE_SECONDS, agent_key, name_key, perceive
from musterpoint.awareness.agents.snapshot import Snapshot
from musterpoint.awareness.agents.stimuli import ALARM, ALARM_END, ALL_CLEAR


class Members:
    """Each array has a row for each agent. `past` is a ring of the thoughts that ended phases."""

    def __init__(self, layout: Layout, history: int) -> None:
        self.layout, self.history, self.thoughts = layout, history, Catalogue(layout)
        self.names: list[str] = []
        self.minds: dict[Mind, int] = {}
        self._figures = np.empty((0, 0, 0))
        signals = len(layout.signals.names)
        self._channels = np.array(layout.signals.channels, np.intp)
        self._signal_keys = np.array(layout.signal_keys, np.uint64)
        self.mind, self.thought, self.alarm, self.phase = (np.empty(0, np.intp) for _ in range(4))
        self.seed, self.key, self.opened = (np.empty(0, np.uint64) for _ in range(3))
        self.time, self.stress, self.busy, self.next_due = (np.empty(0) for _ in range(4))
        self.over, self.changed = np.empty(0, np.bool_), np.empty(0, np.bool_)
        self.due, self.followed = np.empty((0, signals)), np.empty((0, signals), np.bool_)
        self.past = np.empty((0, history), np.intp)
        self._room: dict[str, NDArray[Any]] = {}

    def append(self, names: list[str], minds: list[Mind], seeds: NDArray[np.uint64]) -> None:
        at_rest = {mind: self.thoughts.number(mind.at_rest) for mind in dict.fromkeys(minds)}
        for mind in at_rest:
            self.minds.setdefault(mind, len(self.minds))
        self._figures = np.array([mind.figures for mind in self.minds])
        thoughts = np.array([at_rest[mind] for mind in minds], np.intp)
        starts: dict[str, ArrayLike] = {
            "mind": [self.minds[mind] for mind in minds],
            "seed": seeds,
            "key": agent_key(np.array(list(map(name_key, names)), np.uint64), seeds),
            "thought": thoughts,
            "past": thoughts[:, None],
            "alarm": NONE,
            **dict.fromkeys(("due", "next_due"), np.inf),
            **dict.fromkeys(("phase", "opened", "time", "stress", "busy"), 0),
            **dict.fromkeys(("over", "changed", "followed"), False),
        }
        for field, start in starts.items():
            self._extend(field, start, len(names))
        self.names += names

    def offer(self, kind: str, signal: int | Indices, who: Indices) -> None:
        """Give these agents, each at its own time, the chance to notice a signal."""
        if kind == ALARM_END:
            self._cancel(who, signal)
            return
        if kind == ALL_CLEAR:
            self._end_emergency(who[~self.over[who]])
            return
        time = self.time[who]
        glance = (time // GLANCE_SECONDS).astype(np.uint64)
        if (over := self.over[who]).any():
            fresh = who[over]
            self.phase[fresh], self.opened[fresh], self.over[fresh] = 0, glance[over], False
        if kind == ALARM:
            new = self.alarm[who] != signal
            self._open_phase(who[new & (self.alarm[who] != NONE)])
            self.alarm[who], self.opened[who[new]] = signal, glance[new]
        mind = self.mind[who] if len(self.minds) > 1 else 0
        noticed, followed, delay = perceive(
            self._figures[mind, self._channels[signal]].T,
            self.key[who],
            self._signal_keys[signal],
            glance,
            self.opened[who],
            self.phase[who] > 0,
            self.stress[who],
            self.busy[who],
        )
        noticed &= self.due[who, signal] == np.inf
        who, due = who[noticed], (time + delay)[noticed]
        signal = signal if isinstance(signal, int) else signal[noticed]
        self.due[who, signal], self.followed[who, signal] = due, followed[noticed]
        np.minimum.at(self.next_due, who, due)

    def settle(self) -> None:
        """Let every agent take in what has fallen due by its own time, earliest first."""
        who = np.flatnonzero(self.next_due <= self.time)
        while len(who):
            signals = self.due[who].argmin(axis=1)
            self._react(who, 2 * signals + self.followed[who, signals])
            self._cancel(who, signals)
            who = who[self.next_due[who] <= self.time[who]]
        self.thoughts.forget_all_but(self.thought, self.past)

    def take_changed(self) -> Indices:
        changed = np.flatnonzero(self.changed)
        self.changed[changed] = False
        return changed

    def phase_ends(self, phases: int) -> tuple[Indices, NDArray[np.bool_]]:
        """The last thought of each of the phases kept, and whether the agent reached that phase."""
        number = np.maximum(self.phase + 1 - self.history, 0)[:, None] + np.arange(phases)
        ends = np.take_along_axis(self.past, number % self.history, axis=1)
        running = (number == self.phase[:, None]) & ~self.over[:, None]
        return np.where(running, self.thought[:, None], ends), number <= self.phase[:, None]

    def snapshot(self, agent: int) -> Snapshot:
        listed, due = self.thoughts.listed, self.due[agent].tolist()
        followed = self.followed[agent].tolist()
        return Snapshot(
            self.names[agent],
            **{field: getattr(self, field)[agent].item() for field in _PLAIN},
            pending={n: (due[n], followed[n]) for n in range(len(due)) if due[n] < np.inf},
            thought=listed[self.thought[agent]],
            past=[listed[self.past[agent, n]] for n in self._ring(agent)],
        )

    def restore(self, agent: int, snapshot: Snapshot) -> None:
        for field in _PLAIN:
            getattr(self, field)[agent] = getattr(snapshot, field)
        for signal, (due, followed) in snapshot.pending.items():
            self.due[agent, signal], self.followed[agent, signal] = due, followed
        self.next_due[agent] = self.due[agent].min()
        self.thought[agent] = self.thoughts.number(snapshot.thought)
        for place, thought in zip(self._ring(agent)[::-1], snapshot.past[::-1], strict=False):
            self.past[agent, place] = self.thoughts.number(thought)

    def _extend(self, field: str, start: ArrayLike, count: int) -> None:
        """Each array is the front of a larger one, so that adding agents one by one is cheap."""
        old = getattr(self, field)
        size = len(old) + count
        if len(self._room.get(field, ())) < size:
            self._room[field] = np.empty((size + len(old), *old.shape[1:]), old.dtype)
            self._room[field][: len(old)] = old
        self._room[field][len(old) : size] = start
        setattr(self, field, self._room[field][:size])

    def _ring(self, agent: int) -> list[int]:
        """The places in `past` of an agent's finished phases, oldest first."""
        finished = int(self.phase[agent]) + bool(self.over[agent])
        return [n % self.history for n in range(max(finished - self.history, 0), finished)]

    def _react(self, who: Indices, percepts: Indices | int) -> None:
        before = self.thought[who]
        self.thought[who] = after = self.thoughts.after(before, percepts)
        self.changed[who[after != before]] = True

    def _cancel(self, who: Indices, signals: Indices | int) -> None:
        self.due[who, signals] = np.inf
        self.next_due[who] = self.due[who].min(axis=1)

    def _open_phase(self, who: Indices) -> None:
        if len(who):
            self._cancel(who, self.alarm[who])
            self.past[who, self.phase[who] % self.history] = self.thought[who]
            self._react(who, self.layout.new_phase)
            self.phase[who] += 1
            self.changed[who] = True

    def _end_emergency(self, who: Indices) -> None:
        self.past[who, self.phase[who] % self.history] = self.thought[who]
        at_rest = np.array([self.thoughts.number(mind.at_rest) for mind in self.minds], np.intp)
        self.thought[who] = at_rest[self.mind[who]]
        self.alarm[who], self.over[who], self.changed[who] = NONE, True, True
        self.due[who] = self.next_due[who] = np.inf


# The fields of a snapshot that are held in an array of the same name.
_PLAIN = ("seed", "time", "stress", "busy", "alarm", "phase", "opened", "over")

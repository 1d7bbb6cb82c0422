"""What an agent has in mind at one moment."""

from collections.abc import Sequence
from itertools import chain, repeat
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from musterpoint.awareness.agents.layout import NONE

if TYPE_CHECKING:
    from musterpoint.awareness.agents.mind import Mind


class Memory(NamedTuple):
    """All that an agent keeps. The first four are bit sets of cues; older phases are let go."""

    earlier: int = NONE  # the phase before, if there was one
    now: int = 0  # of the intentions, only those with a ground: a guess is no evidence
    prompt: int = 0  # grounded intentions that came before any threat
    tried: int = 0  # every intention acted on in this phase
    called: int = NONE  # the station that it recalls this alarm to call for
    station: int = NONE
    emergency: int = NONE
    set_off_early: bool = False  # it took up `station` in this phase, before any threat
    behind: bool = False  # a new phase has opened, and it has noticed nothing of it yet


class State(NamedTuple):
    """What an agent believes and intends. `emergency` is None also when it cannot tell which."""

    name: str
    time: float
    phase: int
    beliefs: dict[str, float]
    emergency: str | None
    station: str | None
    avoid: tuple[str, ...]
    reason: str
    noticed: tuple[str, ...]


class Thought:
    """A memory with what follows from it. Its reason is put in words only when asked for."""

    def __init__(self, mind: "Mind", memory: Memory, beliefs: dict[str, float]) -> None:
        self.mind, self.memory, self.beliefs = mind, memory, beliefs
        layout = mind.layout
        self.emergency = None if memory.emergency == NONE else layout.emergencies[memory.emergency]
        self.station = None if memory.station == NONE else layout.stations[memory.station]
        self.cues = 0 if memory.behind else memory.now
        self._described: tuple[tuple[str, ...], str] | None = None

    def left_behind(self) -> "Thought":
        """The same thought, once a new phase has opened unnoticed."""
        behind = Thought(self.mind, self.memory._replace(behind=True), self.beliefs)
        behind._described = self._described
        return behind

    def state(self, name: str, time: float, phase: int) -> State:
        if self._described is None:
            avoid = self.mind.avoided(self.beliefs)
            self._described = avoid, self.mind.reasons.of(self, avoid)
        beliefs, noticed = self.beliefs.copy(), self.mind.layout.names(self.cues)
        return State(
            name, time, phase, beliefs, self.emergency, self.station, *self._described, noticed
        )


def belief_rows(beliefs: Sequence[dict[str, float]], names: Sequence[str]) -> NDArray[np.float64]:
    """A column for each name. A belief that a profile's own rules lack is 0."""
    values = chain.from_iterable([map(one.get, names, repeat(0.0)) for one in beliefs])
    return np.fromiter(values, np.float64).reshape(len(beliefs), len(names))

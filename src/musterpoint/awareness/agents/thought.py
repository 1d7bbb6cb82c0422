"""What an agent has in mind at one moment."""

from typing import TYPE_CHECKING, NamedTuple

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

    __slots__ = ("_reason", "avoid", "beliefs", "cues", "emergency", "memory", "mind", "station")

    def __init__(
        self, mind: "Mind", memory: Memory, beliefs: dict[str, float], reason: str = ""
    ) -> None:
        self.mind, self.memory, self.beliefs, self._reason = mind, memory, beliefs, reason
        layout = mind.layout
        self.emergency = None if memory.emergency == NONE else layout.emergencies[memory.emergency]
        self.station = None if memory.station == NONE else layout.stations[memory.station]
        self.avoid = mind.avoided(beliefs)
        self.cues = 0 if memory.behind else memory.now

    def left_behind(self) -> "Thought":
        """The same thought, once a new phase has opened unnoticed."""
        if self.memory.behind:
            return self
        return Thought(self.mind, Memory(*self.memory[:-1], True), self.beliefs, self._reason)

    def state(self, name: str, time: float, phase: int) -> State:
        self._reason = reason = self._reason or self.mind.reasons.of(self)
        beliefs, noticed = self.beliefs.copy(), self.mind.layout.names(self.cues)
        return State(
            name, time, phase, beliefs, self.emergency, self.station, self.avoid, reason, noticed
        )

"""What an agent has in mind at one moment, and how it would put it."""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from musterpoint.awareness.agents.layout import positions
from musterpoint.awareness.vocabulary import BST, EE, ERL, HES, HSES, R

if TYPE_CHECKING:
    from musterpoint.awareness.agents.mind import Mind

NONE = -1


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
    """A memory with what follows from it."""

    def __init__(self, mind: "Mind", memory: Memory, beliefs: dict[str, float]) -> None:
        self.mind, self.memory, self.beliefs = mind, memory, beliefs
        layout = mind.layout
        self.emergency = None if memory.emergency == NONE else layout.emergencies[memory.emergency]
        self.station = None if memory.station == NONE else layout.stations[memory.station]
        self.avoid = tuple(route for route in layout.site.routes if mind.holds(beliefs, ERL, route))
        self.cues = 0 if memory.behind else memory.now

    def state(self, name: str, time: float, phase: int) -> State:
        return State(name, time, phase, self.beliefs.copy(), *self._described)

    @cached_property
    def record(self) -> int:
        """The phase as a coder who knew the agent's mind would enter it in a sheet."""
        mind, memory, layout = self.mind, self.memory, self.mind.layout
        bits = self.cues & ~sum(layout.intending)
        if self.station:
            bits |= layout.intending[memory.station] | (0 if memory.behind else memory.tried)
        for alarm in positions(bits & layout.any_alarm):
            name = layout.signals.names[alarm]
            if memory.set_off_early:
                bits |= layout.bit[BST, (name,)]
            # Taking an alarm for another is not recognising it, however sure one is.
            right = self.emergency == layout.site.alarms[name].emergency
            if right and mind.holds(self.beliefs, R, name):
                bits |= layout.bit[R, (name,)]
        if self.emergency:
            bits |= layout.bit[HES, (self.emergency,)]
        if self.emergency or self.station:
            bits |= layout.bit[HSES, ()]
        return bits

    @cached_property
    def _described(self) -> tuple[str | None, str | None, tuple[str, ...], str, tuple[str, ...]]:
        noticed = self.mind.layout.names(self.cues)
        return self.emergency, self.station, self.avoid, self._reason(), noticed

    def _reason(self) -> str:
        mind, memory = self.mind, self.memory
        if not memory.now:
            return "Has noticed nothing."
        words, layout = mind.layout.site.wording, mind.layout
        noticed = positions(memory.now & ((1 << len(mind.noticing)) - 1))
        *first, last = [mind.noticing[n][bool(memory.now & mind.following[n])] for n in noticed]
        parts = [f"{', '.join(first)} and {last}" if first else last]
        if self.emergency:
            parts.append(f"takes it for {words(self.emergency)}")
        elif self.station:
            parts.append("senses an emergency but cannot tell which")
        for name in layout.emergencies:
            if self.emergency not in (None, name) and mind.holds(self.beliefs, EE, name):
                parts[-1] += f" that may become {words(name)}"
                break
        wanted = mind.wanted(memory, self.beliefs)
        if not self.station:
            parts.append("sees no cause to move")
        elif wanted not in (NONE, memory.station):
            lost = words(layout.stations[wanted])
            parts.append(f"expects to lose {lost}, so makes for {words(self.station)}")
        elif self.emergency:
            parts.append(f"makes for {words(self.station)}")
        elif not memory.tried:
            parts.append(f"keeps to {words(self.station)}")
        else:
            why = "as that alarm asks" if memory.called != NONE else "for want of better"
            parts.append(f"makes for {words(self.station)} {why}")
        if self.avoid:
            parts[-1] += f", avoiding {' and '.join(map(words, self.avoid))}"
        sentence = "; ".join(parts)
        return f"{sentence[0].upper()}{sentence[1:]}."

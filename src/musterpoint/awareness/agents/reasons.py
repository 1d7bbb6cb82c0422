"""A thought as one line: what was noticed; what it is taken for; where the agent goes."""

from functools import lru_cache

from musterpoint.awareness.agents.layout import NONE, Layout, positions
from musterpoint.awareness.agents.thought import Thought
from musterpoint.awareness.vocabulary import FPA, Vocabulary
from musterpoint.mln import Atom

_CACHED_PHRASES = 1024


class Reasons:
    def __init__(self, layout: Layout) -> None:
        self._layout, self._words = layout, layout.site.wording
        says = Vocabulary(layout.site).says
        self._noticing = [says(cue) for cue in layout.noticing]
        self._following = [says(Atom(FPA, cue.args)) for cue in layout.noticing]
        self._perceived = layout.any_signal | sum(layout.following)
        self._perception = lru_cache(_CACHED_PHRASES)(self._list_perception)

    def of(self, thought: Thought, avoid: tuple[str, ...]) -> str:
        if not (cues := thought.memory.now & self._perceived):
            return "Has noticed nothing."
        parts = (self._perception(cues), self._belief(thought), self._intention(thought))
        line = "; ".join(filter(None, parts))
        if avoid:
            line += f", avoiding {' and '.join(map(self._words, avoid))}"
        return f"{line[0].upper()}{line[1:]}."

    def _list_perception(self, cues: int) -> str:
        *first, last = (
            self._following[n] if cues & self._layout.following[n] else self._noticing[n]
            for n in positions(cues & self._layout.any_signal)
        )
        return f"{', '.join(first)} and {last}" if first else last

    def _belief(self, thought: Thought) -> str:
        if not thought.emergency:
            return "senses an emergency but cannot tell which" if thought.station else ""
        belief = f"takes it for {self._words(thought.emergency)}"
        for name, expecting in zip(self._layout.emergencies, self._layout.expecting, strict=True):
            if name != thought.emergency and thought.mind.holds(thought.beliefs, expecting):
                return f"{belief} that may become {self._words(name)}"
        return belief

    def _intention(self, thought: Thought) -> str:
        if not thought.station:
            return "sees no cause to move"
        memory, station = thought.memory, self._words(thought.station)
        wanted = thought.mind.wanted(memory, thought.beliefs)
        if wanted not in (NONE, memory.station):
            lost = self._words(self._layout.stations[wanted])
            return f"expects to lose {lost}, so makes for {station}"
        if thought.emergency:
            return f"makes for {station}"
        if not memory.tried:
            return f"keeps to {station}"
        why = "for want of better" if memory.called == NONE else "as that alarm asks"
        return f"makes for {station} {why}"

"""Comprehension, projection and choice: from what an agent has noticed to what it will do.

A thought depends on nothing but the agent's memory, and memory changes only with a percept. So an
agent cannot dither, and agents of one profile share each thought instead of working it out again.
"""

from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from musterpoint.awareness.agents.layout import layout_of, positions
from musterpoint.awareness.agents.perception import figures
from musterpoint.awareness.atoms import label, phase_name, phase_of, timeless
from musterpoint.awareness.knowledge import KMLA
from musterpoint.awareness.model import AwarenessModel
from musterpoint.awareness.profile import Profile
from musterpoint.awareness.site import Site
from musterpoint.awareness.vocabulary import BST, EE, ERL, ESL, FPA, HES, HSES, R, Vocabulary
from musterpoint.mln import Atom

NONE = -1
_CACHED = 1 << 13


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
        self.avoid = tuple(r for r, key in mind.routes if beliefs.get(key, 0) > mind.conviction)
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
        for name, key in mind.escalations:
            if name != self.emergency and self.beliefs.get(key, 0) > mind.conviction:
                parts[-1] += f" that may become {words(name)}" if self.emergency else ""
                break
        wanted = mind.wanted(memory, self.beliefs)
        if not self.station:
            parts.append("sees no cause to move")
        elif wanted not in (NONE, memory.station):
            lost = words(layout.stations[wanted])
            parts.append(f"expects to lose {lost}, so makes for {words(self.station)}")
        elif self.emergency:
            parts.append(f"makes for {words(self.station)}")
        else:
            why = "as that alarm asks" if memory.called != NONE else "for want of better"
            parts.append(f"makes for {words(self.station)} {why}")
        if self.avoid:
            parts[-1] += f", avoiding {' and '.join(map(words, self.avoid))}"
        sentence = "; ".join(parts)
        return f"{sentence[0].upper()}{sentence[1:]}."


class Mind:
    """How agents of one profile think on one site."""

    def __init__(self, site: Site, profile: Profile) -> None:
        self.profile, self.layout = profile, (layout := layout_of(site))
        self.figures, self.conviction = figures(profile.attention), profile.attention.conviction

        # Two phases: the first of an emergency is T0, and any later one is T1 with its forerunner.
        terms = profile.rulebook.terms
        self._inputs = {
            position + phase * len(layout.cues): Atom(cue.predicate, (*cue.args, phase_name(phase)))
            for phase in (0, 1)
            for position, cue in enumerate(layout.cues)
            if cue.predicate in terms
        }
        model = AwarenessModel(site, profile, 2, self._inputs.values(), projection=True)
        self._evaluate = model.evaluator.one
        self._columns = {position: column for column, position in enumerate(self._inputs)}
        self._outputs = []
        for phase in (0, 1):
            columns = [n for n, q in enumerate(model.queries) if phase_of(q) in (phase, None)]
            names = [label(timeless(model.queries[n])) for n in columns]
            self._outputs.append((names, np.array(columns, dtype=np.intp)))

        self.routes = tuple((name, f"{ERL}({name})") for name in site.routes)
        self.escalations = tuple((name, f"{EE}({name})") for name in site.emergencies)
        self._emergencies = tuple(f"{HES}({name})" for name in site.emergencies)
        number = {name: n for n, name in enumerate(layout.stations)}
        self._station_for = [number.get(e.station or "", NONE) for e in site.emergencies.values()]
        self._fallback = [number.get(s.fallback or "", NONE) for s in site.stations.values()]
        self._read_alarms(site)
        self._read_wording(Vocabulary(site))

        self.after = lru_cache(2 * _CACHED)(self._after)
        self.thought = lru_cache(_CACHED)(self._thought)
        self.beliefs = lru_cache(_CACHED)(self._infer)
        self.at_rest = self.thought(Memory())

    def holds(self, beliefs: dict[str, float], predicate: str, name: str) -> bool:
        return beliefs.get(f"{predicate}({name})", 0) > self.conviction

    def wanted(self, memory: Memory, beliefs: dict[str, float]) -> int:
        """The station that the agent would choose if none were in danger."""
        if memory.emergency != NONE:
            alarm = (memory.now & self.layout.any_alarm).bit_length() - 1
            # An alarm may call for another station than its emergency usually does.
            if memory.called != NONE and self._own_station.get(alarm) == memory.emergency:
                return memory.called
            if (station := self._station_for[memory.emergency]) != NONE:
                return station
        if memory.called != NONE:
            return memory.called
        if memory.station != NONE:
            return memory.station
        # With nothing to go on, people make for the primary station, which a site lists first.
        sensed = memory.emergency != NONE or beliefs.get(HSES, 0) > self.conviction
        return 0 if sensed else NONE

    def _after(self, thought: Thought, percept: int) -> Thought:
        layout, memory = self.layout, thought.memory
        if percept == layout.new_phase:
            return self.thought(memory._replace(behind=True))
        if memory.behind:
            memory = Memory(memory.now, station=memory.station, emergency=memory.emergency)
        signal, followed = divmod(percept, 2)
        now = memory.now | 1 << signal | followed * self.following[signal]
        called = self._calls.get(signal, NONE) if followed else NONE
        if now == memory.now and called in (NONE, memory.called):
            return thought
        called = memory.called if called == NONE else called
        return self.thought(self._decide(memory, now, called))

    def _decide(self, memory: Memory, now: int, called: int) -> Memory:
        """Intentions are cues to the rules too, so go round until no new one is formed."""
        layout, earlier, prompt = self.layout, memory.earlier, memory.prompt
        early = not now & layout.any_threat
        grounded = 0 if called == NONE else layout.intending[called]
        while True:
            now |= grounded
            prompt |= grounded * early
            for alarm in positions(now & layout.any_alarm):
                stations, acted_promptly = self._acting[alarm]
                now |= acted_promptly if prompt & stations else 0
            beliefs = self.beliefs(earlier, now)
            emergency = self._emergency(beliefs, memory.emergency)
            draft = Memory(earlier, now, prompt, memory.tried, called, memory.station, emergency)
            station = self._safe(self.wanted(draft, beliefs), beliefs)
            grounded = 0 if NONE in (emergency, station) else layout.intending[station]
            if not grounded & ~(prompt if early else now):
                break
        if station == memory.station:
            set_off_early, tried = memory.set_off_early, memory.tried | grounded
        else:
            set_off_early, tried = early, memory.tried | layout.intending[station]
        return Memory(earlier, now, prompt, tried, called, station, emergency, set_off_early)

    def _emergency(self, beliefs: dict[str, float], held: int) -> int:
        strengths = [beliefs.get(key, 0.0) for key in self._emergencies]
        best = max(strengths)
        if best <= self.conviction:
            return NONE
        return held if held != NONE and strengths[held] > best - 1e-9 else strengths.index(best)

    def _safe(self, wanted: int, beliefs: dict[str, float]) -> int:
        """The first station, along the site's fallbacks, that it does not expect to lose."""
        station = wanted
        for _ in self._fallback:
            if station == NONE:
                break
            if not self.holds(beliefs, ESL, self.layout.stations[station]):
                return station
            station = self._fallback[station]
        return wanted

    def _thought(self, memory: Memory) -> Thought:
        return Thought(self, memory, self.beliefs(memory.earlier, memory.now))

    def _infer(self, earlier: int, now: int) -> dict[str, float]:
        bits = now if earlier == NONE else earlier | now << len(self.layout.cues)
        row = bytearray(len(self._columns))
        for position in positions(bits):
            if position in self._columns:
                row[self._columns[position]] = 1
        names, columns = self._outputs[earlier != NONE]
        values = self._evaluate(np.frombuffer(row, np.int8))
        return dict(zip(names, values[columns].tolist(), strict=True))

    def _read_alarms(self, site: Site) -> None:
        """Note the station that this profile takes each alarm to call for."""
        layout = self.layout
        self._calls: dict[int, int] = {}
        self._own_station: dict[int, int] = {}
        self._acting: list[tuple[int, int]] = []
        for alarm, (name, entry) in enumerate(site.alarms.items()):
            atoms = tuple(Atom(KMLA, (name, station)) for station in layout.stations)
            known = list(self.profile.knowledge.values(site, atoms).values())
            if True in known:
                self._calls[alarm] = known.index(True)
                if layout.stations[self._calls[alarm]] == entry.station:
                    self._own_station[alarm] = layout.emergencies.index(entry.emergency)
            possible = sum(layout.intending[n] for n, v in enumerate(known) if v is not False)
            self._acting.append((possible, layout.bit[BST, (name,)]))

    def _read_wording(self, words: Vocabulary) -> None:
        """For each signal: the cue for following it, and the words for noticing and following."""
        layout = self.layout
        self.following: list[int] = []
        self.noticing: list[tuple[str, str]] = []
        for cue in layout.cues[: len(layout.signals.names)]:
            followed = Atom(FPA, cue.args)
            self.following.append(layout.bit.get(followed, 0))
            self.noticing.append((words.says(cue), words.says(followed)))


@lru_cache(maxsize=64)
def mind_of(site: Site, profile: Profile) -> Mind:
    return Mind(site, profile)

"""Comprehension, projection and choice: from what an agent has noticed to what it will do.

A thought depends on nothing but the agent's memory, and memory changes only with a percept. So an
agent cannot dither, and agents of one profile share each thought instead of working it out again.
"""

from functools import lru_cache

import numpy as np

from musterpoint.awareness.agents.layout import layout_of, positions
from musterpoint.awareness.agents.perception import figures
from musterpoint.awareness.agents.thought import NONE, Memory, Thought
from musterpoint.awareness.atoms import label, phase_name, phase_of, timeless
from musterpoint.awareness.knowledge import KMLA
from musterpoint.awareness.model import AwarenessModel
from musterpoint.awareness.profile import Profile
from musterpoint.awareness.site import Site
from musterpoint.awareness.vocabulary import BST, ESL, FPA, HES, HSES, Vocabulary
from musterpoint.mln import Atom

# More than the thoughts of a large drill, yet few enough that a long one soon stops growing.
_CACHED = 1 << 10


class Mind:
    """How agents of one profile think on one site."""

    def __init__(self, site: Site, profile: Profile) -> None:
        self.profile, self.layout = profile, (layout := layout_of(site))
        self.figures, self.conviction = figures(profile.attention), profile.attention.conviction

        # Two phases: the first of an emergency is T0, and any later one is T1 with its forerunner.
        terms = profile.rulebook.terms
        inputs = {
            position + phase * len(layout.cues): Atom(cue.predicate, (*cue.args, phase_name(phase)))
            for phase in (0, 1)
            for position, cue in enumerate(layout.cues)
            if cue.predicate in terms
        }
        model = AwarenessModel(site, profile, 2, inputs.values(), projection=True)
        self._evaluate = model.evaluator.one
        self._positions = np.array(list(inputs), np.intp)
        self._outputs = []
        for phase in (0, 1):
            columns = [n for n, q in enumerate(model.queries) if phase_of(q) in (phase, None)]
            names = [label(timeless(model.queries[n])) for n in columns]
            self._outputs.append((names, np.array(columns, dtype=np.intp)))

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
        packed = np.frombuffer(bits.to_bytes(len(self.layout.cues) // 4 + 1, "little"), np.uint8)
        row = np.unpackbits(packed, bitorder="little").take(self._positions).view(np.int8)
        names, columns = self._outputs[earlier != NONE]
        values = self._evaluate(row)
        return dict(zip(names, values.take(columns).tolist(), strict=True))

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

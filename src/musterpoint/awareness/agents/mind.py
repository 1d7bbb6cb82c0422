"""Choice: from what an agent has noticed, through its beliefs, to where it will go.

A thought depends on nothing but the agent's memory, and memory changes only with a percept. So an
agent cannot dither, and agents of one profile share each thought instead of working it out again.
"""

from functools import lru_cache
from typing import NamedTuple

from musterpoint.awareness.agents.comprehension import Comprehension
from musterpoint.awareness.agents.layout import NONE, Layout, layout_of, positions
from musterpoint.awareness.agents.perception import figures
from musterpoint.awareness.agents.reasons import Reasons
from musterpoint.awareness.agents.thought import Memory, Thought
from musterpoint.awareness.knowledge import KMLA
from musterpoint.awareness.profile import Profile
from musterpoint.awareness.site import Site
from musterpoint.awareness.vocabulary import HSES
from musterpoint.mln import Atom

# More than the thoughts of a large drill, yet few enough that a long one soon stops growing.
_CACHED = 1 << 10
# Beliefs this close are equally strong, and the one already held stays.
_TIE = 1e-9


class _Recall(NamedTuple):
    """What a profile makes of one alarm."""

    station: int  # the one that it is known to call for
    possible: int  # the bits of intending any station that it may call for
    emergency: int  # what the alarm means, if `station` is the right one


class Mind:
    """How agents of one profile think on one site."""

    def __init__(self, site: Site, profile: Profile) -> None:
        self.profile, self.layout = profile, (layout := layout_of(site))
        self.figures, self.reasons = figures(profile.attention), Reasons(layout)
        self._conviction = profile.attention.conviction
        number: dict[str | None, int] = {name: n for n, name in enumerate(layout.stations)}
        self._station_for = [number.get(one.station, NONE) for one in site.emergencies.values()]
        self._fallback = [number.get(one.fallback, NONE) for one in site.stations.values()]
        self._routes = list(zip(site.routes, layout.losing_route, strict=True))
        self._alarms = [_recall(layout, profile, name) for name in site.alarms]

        self.after = lru_cache(2 * _CACHED)(self._after)
        self.thought = lru_cache(_CACHED)(self._thought)
        self.beliefs = lru_cache(_CACHED)(Comprehension(layout, profile).beliefs)
        self.at_rest = self.thought(Memory())

    def holds(self, beliefs: dict[str, float], name: str) -> bool:
        return beliefs.get(name, 0.0) > self._conviction

    def avoided(self, beliefs: dict[str, float]) -> tuple[str, ...]:
        return tuple([route for route, losing in self._routes if self.holds(beliefs, losing)])

    def wanted(self, memory: Memory, beliefs: dict[str, float]) -> int:
        """The station that the agent would choose if none were in danger."""
        if memory.emergency != NONE:
            # An alarm may call for another station than its emergency usually does.
            alarm = (memory.now & self.layout.any_alarm).bit_length() - 1
            if memory.called != NONE and self._alarms[alarm].emergency == memory.emergency:
                return memory.called
            if (station := self._station_for[memory.emergency]) != NONE:
                return station
        if memory.called != NONE:
            return memory.called
        if memory.station != NONE:
            return memory.station
        # With nothing to go on, people make for the primary station, which a site lists first.
        return 0 if memory.emergency != NONE or self.holds(beliefs, HSES) else NONE

    def _thought(self, memory: Memory) -> Thought:
        return Thought(self, memory, self.beliefs(memory.earlier, memory.now))

    def _after(self, thought: Thought, percept: int) -> Thought:
        if percept == self.layout.new_phase:
            return thought if thought.memory.behind else thought.left_behind()
        memory = thought.memory
        if memory.behind:
            memory = Memory(memory.now, station=memory.station, emergency=memory.emergency)
        signal, followed = divmod(percept, 2)
        now, called = memory.now | 1 << signal, NONE
        if followed:
            now |= self.layout.following[signal]
            called = self._alarms[signal].station if signal < len(self._alarms) else NONE
        if now == memory.now and called in (NONE, memory.called):
            return thought
        return self.thought(self._decide(memory, now, memory.called if called == NONE else called))

    def _decide(self, memory: Memory, now: int, called: int) -> Memory:
        """Intentions are cues to the rules too, so go round until no new one is formed."""
        layout, earlier, prompt = self.layout, memory.earlier, memory.prompt
        early = not now & layout.any_threat
        grounded = 0 if called == NONE else layout.intending[called]
        while True:
            now |= grounded
            if early:
                prompt |= grounded
            for alarm in positions(now & layout.any_alarm):
                if prompt & self._alarms[alarm].possible:
                    now |= layout.acting_promptly[alarm]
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
        strengths = [beliefs.get(name, 0.0) for name in self.layout.understanding]
        best = max(strengths)
        if best <= self._conviction:
            return NONE
        if held != NONE and strengths[held] > best - _TIE:
            return held
        # Rounding, which differs between machines, must not choose between equals.
        return next(n for n, strength in enumerate(strengths) if strength > best - _TIE)

    def _safe(self, wanted: int, beliefs: dict[str, float]) -> int:
        """The first station, along the site's fallbacks, that it does not expect to lose."""
        station = wanted
        for _ in self._fallback:
            if station == NONE:
                break
            if not self.holds(beliefs, self.layout.losing_station[station]):
                return station
            station = self._fallback[station]
        return wanted


def _recall(layout: Layout, profile: Profile, name: str) -> _Recall:
    atoms = tuple(Atom(KMLA, (name, station)) for station in layout.stations)
    known = list(profile.knowledge.values(layout.site, atoms).values())
    possible = sum(layout.intending[n] for n, value in enumerate(known) if value is not False)
    if True not in known:
        return _Recall(NONE, possible, NONE)
    station, alarm = known.index(True), layout.site.alarms[name]
    right = layout.stations[station] == alarm.station
    return _Recall(station, possible, layout.emergencies.index(alarm.emergency) if right else NONE)


@lru_cache(maxsize=64)
def mind_of(site: Site, profile: Profile) -> Mind:
    return Mind(site, profile)

"""A site as agents hold it: its names as numbers, and a phase's cues as the bits of one integer."""

from collections.abc import Iterator
from functools import lru_cache

from musterpoint.awareness.agents.perception import name_key
from musterpoint.awareness.agents.stimuli import Signals
from musterpoint.awareness.atoms import label
from musterpoint.awareness.site import Site
from musterpoint.awareness.vocabulary import BST, EE, ERL, ESL, FPA, HES, HFO, HITR, HSES, ST, L, R
from musterpoint.mln import Atom

NONE = -1
_CACHED_NAMES = 1024


class Layout:
    """The atoms here have no phase."""

    def __init__(self, site: Site) -> None:
        def atoms(predicate: str, kind: str) -> tuple[Atom, ...]:
            return tuple(Atom(predicate, (name,)) for name in site.constants[kind])

        def labels(*listed: Atom) -> tuple[str, ...]:
            return tuple(map(label, listed))

        self.site, self.signals = site, Signals(site)
        self.signal_keys = tuple(map(name_key, self.signals.names))
        self.stations, self.emergencies = tuple(site.stations), tuple(site.emergencies)

        # What is noticed comes first and in the order of the signals, so signal n is bit n.
        self.noticing = atoms(L, "alarm") + atoms(HFO, "announcement") + atoms(ST, "threat")
        acting = atoms(FPA, "announcement") + atoms(HITR, "station") + atoms(BST, "alarm")
        self.cues = self.noticing + acting
        self.cue_names = labels(*self.cues)
        self.conclusions = (*atoms(R, "alarm"), *atoms(HES, "emergency"), Atom(HSES, ()))
        self.bit: dict[tuple[str, tuple[str, ...]], int] = {
            atom: 1 << position for position, atom in enumerate(self.cues + self.conclusions)
        }
        self.following = tuple(self.bit.get((FPA, cue.args), 0) for cue in self.noticing)
        self.intending = tuple(self.bit[cue] for cue in atoms(HITR, "station"))
        self.acting_promptly = tuple(self.bit[cue] for cue in atoms(BST, "alarm"))
        self.any_alarm = (1 << len(site.alarms)) - 1
        self.any_threat = sum(self.bit[cue] for cue in atoms(ST, "threat"))
        self.any_signal = (1 << len(self.noticing)) - 1

        # The names of beliefs, each in the site's order.
        self.understanding = labels(*atoms(HES, "emergency"))
        self.expecting = labels(*atoms(EE, "emergency"))
        self.losing_station = labels(*atoms(ESL, "station"))
        self.losing_route = labels(*atoms(ERL, "route"))
        projections = self.expecting + self.losing_station + self.losing_route
        self.belief_names = labels(*self.conclusions) + projections

        # Percept 2n is noticing signal n, 2n + 1 is also following it, and this is the last.
        self.new_phase = 2 * len(self.noticing)
        self.names = lru_cache(_CACHED_NAMES)(self._names)

    def _names(self, bits: int) -> tuple[str, ...]:
        return tuple(self.cue_names[position] for position in positions(bits))


@lru_cache(maxsize=32)
def layout_of(site: Site) -> Layout:
    return Layout(site)


def positions(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest

"""Where each of a site's cues sits in the bit set that an agent keeps for a phase."""

from collections.abc import Iterator
from functools import lru_cache

from musterpoint.awareness.agents.perception import name_key
from musterpoint.awareness.agents.stimuli import Signals
from musterpoint.awareness.atoms import label
from musterpoint.awareness.site import Site
from musterpoint.awareness.vocabulary import BST, EE, ERL, ESL, FPA, HES, HFO, HITR, HSES, ST, L, R
from musterpoint.mln import Atom


class Layout:
    """The atoms here have no phase. The record of a phase holds its cues, then its conclusions."""

    def __init__(self, site: Site) -> None:
        def atoms(*groups: tuple[str, str]) -> tuple[Atom, ...]:
            return tuple(Atom(p, (name,)) for p, kind in groups for name in site.constants[kind])

        self.site, self.signals = site, Signals(site)
        self.signal_keys = tuple(map(name_key, self.signals.names))
        self.stations, self.emergencies = tuple(site.stations), tuple(site.emergencies)
        # What is noticed comes first and in the order of the signals, so signal n is bit n.
        self.cues = atoms(
            (L, "alarm"),
            (HFO, "announcement"),
            (ST, "threat"),
            (FPA, "announcement"),
            (HITR, "station"),
            (BST, "alarm"),
        )
        conclusions = (*atoms((R, "alarm"), (HES, "emergency")), Atom(HSES, ()))
        projections = atoms((EE, "emergency"), (ESL, "station"), (ERL, "route"))
        self.record = self.cues + conclusions
        self.cue_names = tuple(map(label, self.cues))
        self.belief_names = tuple(map(label, conclusions + projections))
        self.bit: dict[tuple[str, tuple[str, ...]], int] = {
            atom: 1 << position for position, atom in enumerate(self.record)
        }
        self.intending = tuple(self.bit[HITR, (name,)] for name in self.stations)
        self.any_alarm = (1 << len(site.alarms)) - 1
        self.any_threat = sum(self.bit[ST, (name,)] for name in site.threats)
        # Percept 2n is noticing signal n, 2n + 1 is also following it, and this is the last.
        self.new_phase = 2 * len(self.signals.names)

    def names(self, bits: int) -> tuple[str, ...]:
        return tuple(self.cue_names[position] for position in positions(bits))


@lru_cache(maxsize=32)
def layout_of(site: Site) -> Layout:
    return Layout(site)


def positions(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest

"""What a person knows of a site, as facts for the engine."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from musterpoint.awareness.atoms import label, phase_name
from musterpoint.awareness.site import Site
from musterpoint.mln import Atom

KETA, KETT, KETPA, KMLA, KTS, KTR = "KETA", "KETT", "KETPA", "KMLA", "KTS", "KTR"
_LINKED = (KETA, KETT, KETPA, KMLA, KTS, KTR)


@dataclass(frozen=True)
class Knowledge:
    """How a person's knowledge departs from what the site says. None stands for unknown.

    `facts` is keyed by an atom, or by a predicate for all of the pairs that the site links.
    The other pairs are false, except those of the predicates in `open`, which are unknown.
    `sounds` gives the emergency that each alarm sound meant where the person learned them.
    """

    facts: Mapping[str, bool | None] = field(default_factory=dict)
    open: tuple[str, ...] = ()
    sounds: Mapping[str, str] = field(default_factory=dict)

    def values(self, site: Site, atoms: tuple[Atom, ...]) -> dict[Atom, bool | None]:
        facts = {key.casefold(): value for key, value in self.facts.items()}
        linked = _links(site, self.sounds)

        def value(atom: Atom) -> bool | None:
            unlinked = None if atom.predicate in self.open else False
            if atom in linked:
                usual = facts.get(atom.predicate.casefold(), True)
            elif atom.predicate in _LINKED:
                usual = unlinked
            else:
                usual = facts.get(atom.predicate.casefold(), unlinked)
            return facts.get(label(atom).casefold(), usual)

        return {atom: value(atom) for atom in atoms}


def _links(site: Site, sounds: Mapping[str, str]) -> set[Atom]:
    """The knowledge atoms that are true of a site, or seem so to one who learned these sounds."""
    atoms = {Atom(KETPA, (name, one.emergency)) for name, one in site.announcements.items()}
    for name, threat in site.threats.items():
        atoms.add(Atom(KETT, (name, threat.emergency)))
        atoms |= {Atom(KTS if p in site.stations else KTR, (name, p)) for p in threat.endangers}
    for name, alarm in site.alarms.items():
        meaning = sounds.get(alarm.sound, "") if sounds else alarm.emergency
        if meaning in site.emergencies:
            atoms.add(Atom(KETA, (meaning, name)))
            right = meaning == alarm.emergency
            station = alarm.station if right else site.emergencies[meaning].station
            if station:
                atoms.add(Atom(KMLA, (name, station)))
    return atoms


def site_facts(site: Site, phases: int) -> list[Atom]:
    """What holds for everybody. Each phase follows only the one before, so phases form a chain."""
    atoms = [Atom("Gt", (t, s)) for s, t in pairwise(map(phase_name, range(phases)))]
    for name, emergency in site.emergencies.items():
        # Rules 6 and 7 cover both directions, so a pair that is declared twice counts once.
        others = [other for other in emergency.excludes if Atom("Excl", (other, name)) not in atoms]
        atoms += [Atom("Excl", (name, other)) for other in others]
        atoms += [Atom("Esc", (name, other)) for other in emergency.escalates_to]
    return atoms

"""The atoms of a profile's rules on a site: listing them, reading them and putting them in words.

These atoms are about one person, so they leave out the agent argument: `L(GPA,T0)`, `HSES`.
"""

import re
from itertools import product

from musterpoint.awareness.atoms import label, phase_name, phase_of, split_atom
from musterpoint.awareness.profile import ProfileLike, load_profile
from musterpoint.awareness.rulebook import TIME, Term
from musterpoint.awareness.site import SiteLike, load_site
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError, listing, suggestion
from musterpoint.mln import Atom

__all__ = ["BST", "FPA", "HES", "HFO", "HITR", "HSES", "ST", "L", "R", "Term", "Vocabulary"]
__all__ += ["label", "phase_name", "phase_of"]

L, HITR, BST, ST, HFO, FPA = "L", "HITR", "BST", "ST", "HFO", "FPA"
R, HES, HSES = "R", "HES", "HSES"
EE, ESL, ERL = "EE", "ESL", "ERL"


def _key(name: str) -> str:
    return re.sub(r"[\s_\"-]+", "", name).casefold()


class Vocabulary:
    """The predicates of a profile's rules, and the constants that a site gives them."""

    def __init__(self, site: SiteLike = None, profile: ProfileLike = None) -> None:
        self.site = load_site(site)
        book = load_profile(profile).rulebook
        self.terms = dict(book.terms)
        self.constants = {**book.model.constants, **self.site.constants}
        self._by_name = {_key(term.long_name): term for term in self.terms.values()}
        self._by_name |= {_key(term.name): term for term in self.terms.values()}

    def atoms(self, role: str, phases: int) -> tuple[Atom, ...]:
        """Every atom of a role, phase by phase, and then those that have no phase."""
        terms = [term for term in self.terms.values() if term.role == role]
        timed = [term for term in terms if term.types[-1:] == (TIME,)]
        names = [phase_name(phase) for phase in range(phases)]

        def ground(term: Term, last: str | None) -> list[Atom]:
            domains = [
                names if kind == TIME else self.constants.get(kind, ()) for kind in term.types
            ]
            if last:
                domains[-1] = (last,)
            return [Atom(term.name, args) for args in product(*domains)]

        return (
            *(atom for phase in names for term in timed for atom in ground(term, phase)),
            *(atom for term in terms if term not in timed for atom in ground(term, None)),
        )

    def term(self, name: str) -> Term | None:
        """The predicate with this short or long name, in any letter case and spacing."""
        return self.terms.get(name) or self._by_name.get(_key(name))

    def role(self, atom: Atom) -> str:
        return self.terms[atom.predicate].role

    def parse(self, text: str) -> Atom:
        """Read an atom as people type it, such as "listens (gpa, t0)"."""
        name, args = split_atom(text)
        term = self.term(name)
        if term is None:
            known = [word for term in self.terms.values() for word in (term.name, term.long_name)]
            raise InputError(f"there is no predicate {name[:100]}{suggestion(name, known)}")
        if len(args) != len(term.types):
            expected = label(Atom(term.name, term.types))
            raise InputError(f"{text.strip()[:100]} should have the form {expected}")
        return Atom(term.name, tuple(map(self._constant, args, term.types)))

    def says(self, atom: Atom, value: bool = True, phase: bool = False) -> str:
        """An atom as a statement: "recognised the general alarm", or its negative."""
        return self._phrase(atom, 0 if value else 1, phase)

    def noun(self, atom: Atom, phase: bool = False) -> str:
        """An atom as a thing that can be missed or listed: "hearing the general alarm"."""
        return self._phrase(atom, 2, phase)

    def _constant(self, written: str, kind: str) -> str:
        if kind == TIME:
            if not (number := re.fullmatch(r"t([0-9]{1,9})", _key(written))):
                raise InputError(f"{written[:100]} is not a phase; phases are T0, T1 and so on")
            if int(number[1]) >= limits.PHASES:
                raise LimitError(f"{written} is past the limit of {limits.PHASES} phases")
            return phase_name(int(number[1]))
        known = self.constants.get(kind, ())
        same = [name for name in known if name.casefold() == written.casefold()]
        same = same or [name for name in known if _key(name) == _key(written)]
        if len(same) != 1:
            advice = suggestion(written, known) or f"; it has {listing(known) or 'none'}"
            raise InputError(f"the site {self.site.name} has no {kind} {written[:100]}{advice}")
        return same[0]

    def _phrase(self, atom: Atom, form: int, with_phase: bool) -> str:
        term, phase = self.terms[atom.predicate], phase_of(atom)
        words = [self.site.wording(arg) for arg in atom.args]
        if term.phrases:
            template = term.phrases[form if form < len(term.phrases) else 0]
            places = {str(number): word for number, word in enumerate(words, 1)}
            phrase = re.sub(r"\{(\d+)\}", lambda mark: places.get(mark[1], mark[0]), template)
        else:
            about = ", ".join(words if phase is None else words[:-1])
            phrase = f"{term.long_name} ({about})" if about else term.long_name
            phrase = phrase if form == 2 else f"showed {phrase}"
        if form == 1 and len(term.phrases) < 2:
            phrase = f"never {phrase}"
        return f"{phrase} in phase {phase + 1}" if with_phase and phase is not None else phrase

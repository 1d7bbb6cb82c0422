"""The situations that an agent has met, and what it learns from them."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from musterpoint.awareness.agents.layout import layout_of
from musterpoint.awareness.agents.stored import Stored, saved_file
from musterpoint.awareness.atoms import label, phase_name, split_atom, timeless
from musterpoint.awareness.model import AwarenessModel
from musterpoint.awareness.profile import Profile, ProfileLike, load_profile, profile_from
from musterpoint.awareness.rulebook import packaged_rules
from musterpoint.awareness.site import DATA, SiteLike, load_site, site_from
from musterpoint.awareness.vocabulary import HES, HFO, ST, L, Vocabulary
from musterpoint.common import limits
from musterpoint.common.errors import InputError, listing, suggestion
from musterpoint.common.files import read_text
from musterpoint.mln import UNOBSERVED, Atom

FORMAT = 1
# The deviation of the prior on each weight. At this, a signal is learned from about two mistakes.
_OPENNESS = 2.5


class Situation(NamedTuple):
    """One phase as it was lived. `truth` is what it really was; None for a false alarm."""

    cues: tuple[str, ...]
    beliefs: Mapping[str, float]
    emergency: str | None
    station: str | None
    truth: str | None


class Recollection(NamedTuple):
    """`similarity` is the share of the given cues on which the situation agrees."""

    situation: Situation
    similarity: float


class Repertoire(Stored):
    """Situations met on one site by someone who began as `start`. When full, the oldest go."""

    def __init__(self, site: SiteLike = None, start: ProfileLike = None) -> None:
        self.site, self.start = load_site(site), load_profile(start)
        self._situations: deque[Situation] = deque(maxlen=limits.REPERTOIRE_SITUATIONS)

    def __len__(self) -> int:
        return len(self._situations)

    @property
    def situations(self) -> tuple[Situation, ...]:
        """From the oldest to the latest."""
        return tuple(self._situations)

    def remember(self, situations: Iterable[Situation]) -> None:
        checked = []
        for situation in situations:
            for name, known in (
                (situation.emergency, self.site.emergencies),
                (situation.truth, self.site.emergencies),
                (situation.station, self.site.stations),
            ):
                if name is not None and name not in known:
                    advice = suggestion(str(name), known) or f"; expected one of {listing(known)}"
                    raise InputError(f"the site {self.site.name} has no {name!r}{advice}")
            checked.append(situation._replace(cues=tuple(map(self._cue, situation.cues))))
        self._situations.extend(checked)

    def recall(
        self, cues: Iterable[str] | Mapping[str, bool], count: int = 1
    ) -> list[Recollection]:
        """The situations closest to some cues, such as ["L(GPA)"] or {"ST(SMK_VENT)": False}.

        Cues that are left out do not count. Of equal matches, the latest comes first. A
        situation that agrees on nothing is not recalled.
        """
        cues = [cues] if isinstance(cues, str) else cues
        values = cues if isinstance(cues, Mapping) else dict.fromkeys(cues, True)
        given = {self._cue(cue): bool(value) for cue, value in values.items()}
        matches = [
            Recollection(situation, agreed / len(given))
            for situation in reversed(self._situations)
            if (agreed := sum((cue in situation.cues) == value for cue, value in given.items()))
        ]
        return sorted(matches, key=lambda match: -match.similarity)[:count]

    def learn(self) -> Profile:
        """The starting profile, with its weights fitted to what each situation turned out to be."""
        from musterpoint.mln import Prior

        if not self._situations:
            return self.start
        profile = _open_to_experience(self.start)
        # Only the cues that were met can teach anything, and leaving out the rest keeps it quick.
        met = {cue for one in self._situations for cue in one.cues}
        every_cue = Vocabulary(self.site, profile).atoms("cue", 1)
        cues = {label(timeless(cue)): cue for cue in every_cue if label(timeless(cue)) in met}
        model = AwarenessModel(self.site, profile, 1, cues.values())
        rows = np.array([[cue in one.cues for cue in cues] for one in self._situations], np.int8)
        labels = np.full((len(rows), len(model.queries)), UNOBSERVED, np.int8)
        for emergency in self.site.emergencies:
            column = model.queries.index(Atom(HES, (emergency, phase_name(0))))
            labels[:, column] = [one.truth == emergency for one in self._situations]
        # Only emergencies are debriefed. Free prior terms would learn that there always is one.
        deviation = np.array([0.0 if w.prior or w.fixed else _OPENNESS for w in model.parameters])
        likelihood = model.compiled.likelihood(rows, labels)
        return model.to_profile(likelihood.best_weights(Prior(model.weights, deviation)))

    def to_data(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "kind": "repertoire",
            "site": self.site.to_data(),
            "start": self.start.to_data(),
            "situations": [
                {**one._asdict(), "cues": list(one.cues), "beliefs": dict(one.beliefs)}
                for one in self._situations
            ],
        }

    @classmethod
    def from_data(cls, data: object, source: str = "repertoire") -> Self:
        file = saved_file(data, source, "repertoire", FORMAT)
        file.only("format", "kind", "site", "start", "situations")
        site = site_from(file.table("site"))
        repertoire = cls(site, profile_from(file.table("start")))
        for table in file.tables("situations"):
            table.only(*Situation._fields)
            beliefs = table.table("beliefs")
            situation = Situation(
                table.choices("cues", layout_of(site).cue_names),
                {name: beliefs.number(name, low=0, high=1) for name in beliefs},
                table.choice("emergency", site.emergencies, None),
                table.choice("station", site.stations, None),
                table.choice("truth", site.emergencies, None),
            )
            repertoire.remember([situation])
        return repertoire

    def _cue(self, text: str) -> str:
        """A cue's label, without a phase, however it was typed."""
        known = layout_of(self.site).cue_names
        if text in known:
            return text
        name, args = split_atom(text)
        typed = label(Atom(name, (*args[:1], phase_name(0))))
        cue = label(timeless(Vocabulary(self.site).parse(typed)))
        if cue not in known:
            raise InputError(f"{text} is not a cue")
        return cue


def _open_to_experience(profile: Profile) -> Profile:
    """The profile with rules that can tie any signal to any emergency."""
    book = profile.rulebook
    if HES not in book.terms:
        raise InputError(f"its rules have no {HES} to learn about", profile.name)
    has_them = any(named.name.startswith("experience-") for named in book.rules)
    if has_them or not {L, HFO, ST} <= book.terms.keys():
        return profile
    rules = packaged_rules() if profile.rules is None else profile.rules
    return replace(profile, rules=f"{rules}\n{read_text(DATA / 'experience.mln')}")

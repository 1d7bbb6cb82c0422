"""Comprehension and projection, Endsley's second and third levels: from cues to beliefs."""

import numpy as np

from musterpoint.awareness.agents.layout import NONE, Layout
from musterpoint.awareness.atoms import label, phase_name, phase_of, timeless
from musterpoint.awareness.model import AwarenessModel
from musterpoint.awareness.profile import Profile
from musterpoint.mln import Atom


class Comprehension:
    """An emergency's first phase is T0. Any later one is T1, with its forerunner as T0."""

    def __init__(self, layout: Layout, profile: Profile) -> None:
        self._width = len(layout.cues)
        both = [Atom(name, (*args, phase_name(n))) for n in (0, 1) for name, args in layout.cues]
        used = [n for n, cue in enumerate(both) if cue.predicate in profile.rulebook.terms]
        model = AwarenessModel(layout.site, profile, 2, [both[n] for n in used], projection=True)
        self._evaluator, self._used = model.evaluator, np.array(used, np.intp)
        self._queries = []
        for phase in (0, 1):
            own = [n for n, query in enumerate(model.queries) if phase_of(query) in (phase, None)]
            names = [label(timeless(model.queries[n])) for n in own]
            self._queries.append((names, np.array(own, np.intp)))

    def beliefs(self, earlier: int, now: int) -> dict[str, float]:
        """The probability of each query now, given the bit sets of two phases' cues."""
        bits = now if earlier == NONE else earlier | now << self._width
        packed = np.frombuffer(bits.to_bytes(2 * self._width // 8 + 1, "little"), np.uint8)
        row = np.unpackbits(packed, bitorder="little").take(self._used).view(np.int8)
        names, columns = self._queries[earlier != NONE]
        return dict(zip(names, self._evaluator.one(row).take(columns).tolist(), strict=True))

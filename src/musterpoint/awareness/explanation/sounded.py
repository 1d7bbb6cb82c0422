"""Which alarm sounded in each phase, and so which beliefs are the right ones."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from musterpoint.awareness.atoms import phase_name, phase_of
from musterpoint.awareness.sheets import Sheet
from musterpoint.awareness.site import Site
from musterpoint.awareness.vocabulary import HES, L, R
from musterpoint.mln import TRUE, Atom


def sounded_alarms(sheet: Sheet, site: Site) -> NDArray[np.int64]:
    """Each phase's alarm: the only one with a column, or that the person heard, or most did.

    It is an index among the site's alarms, or -1, with a row a person.
    """
    sounded = np.full((len(sheet), sheet.phases), -1)
    for phase in range(sheet.phases):
        hearings = {n: Atom(L, (name, phase_name(phase))) for n, name in enumerate(site.alarms)}
        columns = {n: sheet.cues.index(cue) for n, cue in hearings.items() if cue in sheet.cues}
        if not columns:
            continue
        alarms = np.array(list(columns))
        heard = sheet.values[:, list(columns.values())] == TRUE
        commonest = alarms[heard.sum(0).argmax()] if len(alarms) == 1 or heard.any() else -1
        sounded[:, phase] = np.where(heard.sum(1) == 1, alarms[heard.argmax(1)], commonest)
    return sounded


def is_right(query: Atom, site: Site, sounded: Sequence[str | None]) -> bool:
    """Whether the belief matches the alarm of its phase. One about nothing in particular does."""
    if not query.args:
        return True
    phase = phase_of(query)
    if phase is None or (alarm := sounded[phase]) is None:
        return False
    return query.args[0] == {R: alarm, HES: site.alarms[alarm].emergency}.get(query.predicate)

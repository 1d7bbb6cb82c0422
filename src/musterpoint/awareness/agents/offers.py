"""A step's stimuli, merged into as few operations on a crew's arrays as their order allows."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from musterpoint.awareness.agents.catalogue import Indices
from musterpoint.awareness.agents.stimuli import ANNOUNCEMENT, THREAT


class Addressed(NamedTuple):
    """A stimulus in numbers. `to` None is everyone."""

    kind: str
    signal: int
    to: list[int] | None


class Offer(NamedTuple):
    """With a signal for each entry of `who`, an agent may be there many times."""

    kind: str
    signal: int | Indices
    who: Indices


def merged(stimuli: Iterable[Addressed], agents: int) -> Iterator[Offer]:
    for _, run in groupby(stimuli, _run):
        broadcast: set[int] = set()
        aimed: dict[int, set[int]] = {}
        for kind, signal, to in run:
            if to is not None:
                aimed.setdefault(signal, set()).update(to)
            elif signal not in broadcast:
                broadcast.add(signal)
                yield Offer(kind, signal, np.arange(agents))
        aimed = {signal: who for signal, who in aimed.items() if who and signal not in broadcast}
        if aimed:
            signals = np.repeat(list(aimed), [len(who) for who in aimed.values()])
            who = np.fromiter(chain(*aimed.values()), np.intp, len(signals))
            yield Offer(kind, int(signals[0]) if len(aimed) == 1 else signals, who)


def _run(stimulus: Addressed) -> tuple[str, int] | None:
    """Announcements and threats can be offered in any order; the others change the phase."""
    return None if stimulus.kind in (ANNOUNCEMENT, THREAT) else stimulus[:2]

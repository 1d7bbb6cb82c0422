"""What a log would show of each person had it happened, and what it leaves unsaid."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from musterpoint.common.errors import listing
from musterpoint.drill.coding.tracks import Mask
from musterpoint.drill.logs.events import RECORDS, Kind
from musterpoint.drill.logs.log import Log


class Coverage(NamedTuple):
    """For each person, whether the lack of each kind of event means that it did not happen."""

    enter: Mask
    pause: Mask
    threat: Mask
    muster: Mask

    def gaps(self) -> pl.Series:
        """For each person, the kinds that are not recorded, as in "pause, threat"."""
        recorded = pl.DataFrame(self._asdict())
        missing = [pl.when(~pl.col(name)).then(pl.lit(name)) for name in self._fields]
        joined = pl.concat_str(missing, separator=", ", ignore_nulls=True)
        return recorded.select(joined.replace("", None)).to_series()


def coverage(log: Log, past: Mask) -> Coverage:
    """What the log declares, or else what each person's own `past` events show to be recorded.

    Other people's events count for nothing: whoever typed one person's pauses, or noted who saw
    the smoke, may not have been watching the rest.
    """

    def recorded(kind: Kind, fewest: int = 1) -> Mask:
        if log.records is not None:
            return np.full(len(log.names), kind.name.lower() in log.records)
        own = log.person[past & (log.kind == kind)]
        return np.bincount(own, minlength=len(log.names)) >= fewest

    return Coverage(
        enter=recorded(Kind.ENTER, fewest=2),  # the first only says where they start
        pause=recorded(Kind.PAUSE),
        threat=recorded(Kind.THREAT) | (not log.site.threats),
        muster=recorded(Kind.MUSTER),
    )


def caveats(log: Log, ended: bool) -> Iterator[str]:
    """What had to be assumed in coding a log, and how its writer can settle it."""
    if log.records is None:
        yield (
            "The log does not say what it records. Moves, pauses, threats in view and musters "
            "each count as recorded for people who have such a row, and as not observed for the "
            "rest. Name those that are logged for everybody in a setup row, such as "
            f'"records: {" ".join(RECORDS)}".'
        )
        signals = (Kind.ALARM, Kind.ANNOUNCEMENT)
        if absent := [kind.name.lower() for kind in signals if kind not in log.kind]:
            yield f"The log has no {' or '.join(absent)}, so it is taken that there was none."
    if not ended:
        yield (
            "The log does not say when the drill ended, so each person's record stops at their "
            "own last event or the last signal. Add an all_clear or end row."
        )
    if log.areas and not log.deck:
        yield "There is no deck plan, so an intention shows only on arrival. Give a scenario."
    if log.deck and (strange := log.areas[len(log.deck.areas) :]):
        yield f"Routes are not followed through {listing(strange)}: not on the deck plan."

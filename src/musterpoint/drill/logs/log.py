"""A checked event log, held as arrays."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from musterpoint.awareness.site import Site, SiteLike
from musterpoint.common import limits
from musterpoint.common.errors import LimitError
from musterpoint.drill.deck import Deck
from musterpoint.drill.logs.events import SUBJECTS, Event, Kind


@dataclass(frozen=True, eq=False)
class Log:
    """The events of one or more runs of a drill, in no particular order.

    `people` are unique. `names` are as the log writes them, so they repeat when someone takes
    part in several runs. `records` says which of enter, pause, threat and muster are logged for
    everybody, so that the lack of one means that it did not happen. None means not declared.
    """

    site: Site
    deck: Deck | None
    runs: tuple[str, ...]
    names: tuple[str, ...]
    run_of: NDArray[np.int32]  # for each person
    areas: tuple[str, ...]  # the deck's, in its order, then any others
    # One entry for each event:
    time: NDArray[np.float64]
    run: NDArray[np.int32]
    person: NDArray[np.int32]  # -1 for everybody
    kind: NDArray[np.int8]
    subject: NDArray[np.int32]  # into `subjects(kind)`; -1 for none
    records: frozenset[str] | None = None
    title: str = ""
    simulated: bool = False
    source: str = "the log"

    @staticmethod
    def of(
        events: Iterable[Event],
        site: SiteLike = None,
        *,
        deck: Deck | None = None,
        title: str = "",
        records: Iterable[str] | None = None,
    ) -> "Log":
        """Check events that are in memory, just as if they had been read from a file."""
        from musterpoint.drill.logs.reading import log_of_events

        return log_of_events(events, site, deck, title, records)

    def __len__(self) -> int:
        return len(self.time)

    def subjects(self, kind: Kind) -> tuple[str, ...]:
        """The names that events of this kind are about."""
        if kind == Kind.ENTER:
            return self.areas
        return self.site.constants[SUBJECTS[kind]] if kind in SUBJECTS else ()

    @cached_property
    def people(self) -> tuple[str, ...]:
        if len(set(self.names)) == len(self.names):
            return self.names
        runs = (self.runs[run] for run in self.run_of.tolist())
        return tuple(f"{name} (run {run})" for name, run in zip(self.names, runs, strict=True))

    def members(self, runs: NDArray[np.integer]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Pair each entry of `runs` with each person of that run, as (entry, person)."""
        first = np.searchsorted(self.run_of, runs)
        counts = np.searchsorted(self.run_of, runs, "right") - first
        if counts.sum() > limits.LOG_EVENTS:
            raise LimitError(f"over {limits.LOG_EVENTS:,} signals reach people in all", self.source)
        entry = np.repeat(np.arange(len(runs)), counts)
        within_run = np.arange(len(entry)) - (np.cumsum(counts) - counts)[entry]
        return entry, first[entry] + within_run

"""A checked event log, held as arrays."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from musterpoint.awareness.site import Site, SiteLike
from musterpoint.common.errors import InputError, suggestion
from musterpoint.drill.deck import Deck
from musterpoint.drill.logs.events import RECORDS, SECTIONS, Event, Kind


@dataclass(frozen=True, eq=False)
class Log:
    """The events of one or more runs of a drill, in no particular order.

    `people` are unique. `names` are as the log writes them, so they repeat when someone takes
    part in several runs. `records` says which of enter, pause, threat and muster the host logs
    at all: only for those does the lack of an event mean that it did not happen.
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
    records: frozenset[str] = frozenset(RECORDS)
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

    def subjects(self, kind: int) -> tuple[str, ...]:
        """The names that events of this kind are about."""
        if kind == Kind.ENTER:
            return self.areas
        return tuple(getattr(self.site, SECTIONS[Kind(kind)])) if kind in SECTIONS else ()

    @cached_property
    def people(self) -> tuple[str, ...]:
        if len(set(self.names)) == len(self.names):
            return self.names
        runs = self.run_of.tolist()
        return tuple(f"{n} (run {self.runs[r]})" for n, r in zip(self.names, runs, strict=True))

    def index(self, person: int | str) -> int:
        """A person's position in `people`."""
        if not isinstance(person, str):
            return range(len(self.names))[person]
        if person not in self._positions:
            hint = suggestion(person, self.people[:10_000])
            raise InputError(f"there is no participant {person}{hint}", self.source)
        return self._positions[person]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.people)}

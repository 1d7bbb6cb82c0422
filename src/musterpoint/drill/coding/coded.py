"""A coded log: the sheet of cues, and each person's story behind it."""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from musterpoint.awareness.profile import ProfileLike
from musterpoint.awareness.sheets import Blanks, Sheet
from musterpoint.awareness.sheets.sheet import PHASES
from musterpoint.awareness.vocabulary import BST, FPA, HFO, HITR, ST, L, Vocabulary
from musterpoint.common.errors import InputError
from musterpoint.drill.coding.coder import Coder
from musterpoint.drill.coding.coverage import caveats
from musterpoint.drill.coding.phases import Offer, Phase, Timetable
from musterpoint.drill.coding.tracks import Track
from musterpoint.drill.logs.events import Kind
from musterpoint.drill.logs.log import Log
from musterpoint.mln import TRUE, UNOBSERVED

NOT_RECORDED = "not recorded"
_DERIVED = (L, HITR, BST, ST, HFO, FPA)


class Visit(NamedTuple):
    time: float
    area: str


def code_log(
    log: Log, now: float | None = None, *, profile: ProfileLike = None, blanks: Blanks = None
) -> "Coding":
    """Derive phases and cues from a log. With `now`, take the drill as it stood at that time.

    What the log cannot settle is not observed, unless `blanks` is "false". So is any cue that
    the rules of `profile` add to the article's.
    """
    if now is not None and not math.isfinite(now):
        raise InputError(f"now must be a number of seconds, not {now}")
    return Coding(log, now, Vocabulary(log.site, profile), blanks)


class Coding:
    """A `log`, the `sheet` of its cues, and `caveats`: sentences on what had to be assumed.

    A person is given by name, or by their row of the sheet.
    """

    def __init__(self, log: Log, now: float | None, vocabulary: Vocabulary, blanks: Blanks) -> None:
        self.log, self._timetable = log, Timetable(log, now)
        self._coder = Coder(log, self._timetable, log.time <= (math.inf if now is None else now))
        self.sheet = _sheet(self._coder, vocabulary, blanks)
        self.caveats = tuple(caveats(log, self._timetable.ended))
        if blanks == "false":
            self.caveats += ("As asked, whatever the log does not show counts as false.",)

    @cached_property
    def times(self) -> NDArray[np.float64]:
        """[person, cue of the sheet]: when each true cue showed, and else nan."""
        times = np.full(self.sheet.values.shape, np.nan)
        for column, cue in enumerate(self.sheet.cues):
            times[:, column] = self._coder.times.get(cue, np.nan)
        return times

    def phases(self, person: int | str) -> tuple[Phase, ...]:
        """The phases of the person's run, each with what was really so."""
        return self._timetable.of(self._row(person)).phases

    def announcements(self, person: int | str) -> tuple[Offer, ...]:
        """Each announcement made in the person's run, in order of time."""
        return self._timetable.of(self._row(person)).offers

    def route(self, person: int | str) -> tuple[Visit, ...]:
        return self._listed(self._coder.conduct.visits, person, Kind.ENTER)

    def mustered(self, person: int | str) -> Visit | None:
        """When and at which station the person mustered, if they were still there at the end."""
        end = self.phases(person)[-1].end
        musters = self._listed(self._coder.conduct.musters, person, Kind.MUSTER)
        last = next((muster for muster in reversed(musters) if muster.time <= end), None)
        moves = self.route(person)[1:]
        return last if last and not any(last.time < move.time <= end for move in moves) else None

    def records_musters(self, person: int | str) -> bool:
        """Whether the log would show it if the person had mustered."""
        return bool(self._coder.conduct.recorded.muster[self._row(person)])

    def _row(self, person: int | str) -> int:
        return self.sheet.index(person) if isinstance(person, str) else person

    def _listed(self, track: Track, person: int | str, kind: Kind) -> tuple[Visit, ...]:
        times, values = track.of(self._row(person))
        names = self.log.subjects(kind)
        pairs = zip(self._coder.seconds(times).tolist(), values.tolist(), strict=True)
        return tuple(Visit(time, names[value]) for time, value in pairs)


def _sheet(coder: Coder, vocabulary: Vocabulary, blanks: Blanks) -> Sheet:
    log = coder.log
    unsettled = np.full(len(log.names), UNOBSERVED, np.int8)
    columns = {
        atom: coder.values.get(atom, unsettled)
        for atom in vocabulary.atoms("cue", coder.phases)
        if atom in coder.values or atom.predicate not in _DERIVED
    }
    if blanks == "false":
        columns = {atom: (cells == TRUE).astype(np.int8) for atom, cells in columns.items()}
    extras, uneven = {}, (coder.reached < coder.phases).any()
    if len(set(log.runs)) > 1:
        extras["run"] = pl.Series(log.runs).gather(log.run_of)
    if uneven:
        extras[PHASES] = pl.Series(coder.reached).cast(pl.String)
    if not np.all(coder.conduct.recorded):
        extras[NOT_RECORDED] = coder.conduct.recorded.gaps()
    sheet = Sheet.of(
        log.people,
        columns,
        vocabulary,
        extras=pl.DataFrame(extras),
        phases=coder.phases,
        source=log.source,
    )
    return replace(sheet, reached=coder.reached) if uneven else sheet

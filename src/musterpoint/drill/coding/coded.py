"""A coded log: the sheet of cues, and each person's story behind it."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from musterpoint.awareness.atoms import phase_of
from musterpoint.awareness.profile import ProfileLike
from musterpoint.awareness.sheets import Blanks, Sheet
from musterpoint.awareness.vocabulary import BST, FPA, HFO, HITR, ST, L, Vocabulary
from musterpoint.common.errors import InputError
from musterpoint.drill.coding.coder import Coder
from musterpoint.drill.coding.phases import Phase, Schedule, schedules
from musterpoint.drill.coding.tracks import Track
from musterpoint.drill.logs.events import Kind
from musterpoint.drill.logs.log import Log
from musterpoint.mln import FALSE, TRUE, UNOBSERVED, Atom

_DERIVED = (L, HITR, BST, ST, HFO, FPA)
_NOTICED = {L: "alarm", HFO: "announcement", ST: "threat"}
_ACTED = {HITR: "route", BST: "alarm", FPA: "announcement"}
_KINDS = ("offered", "noticed", "acted")


class Visit(NamedTuple):
    time: float
    area: str


class Moment(NamedTuple):
    """A point on a person's timeline. `atom` is the cue that it offers or shows, if any."""

    time: float
    kind: Literal["offered", "noticed", "acted"]
    event: str
    subject: str
    phase: int
    atom: Atom | None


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
    """`values[person, cue]` is the sheet's. `times` is when each true cue showed, and else nan.

    A person is given by name or by position in `log.people`.
    """

    def __init__(self, log: Log, now: float | None, vocabulary: Vocabulary, blanks: Blanks) -> None:
        self.log, self._schedules = log, schedules(log, now)
        coder = Coder(log, self._schedules, now)
        unsettled = np.full(len(log.names), UNOBSERVED, np.int8)
        columns = {
            atom: coder.values.get(atom, unsettled)
            for atom in vocabulary.atoms("cue", coder.phases)
            if atom in coder.values or atom.predicate not in _DERIVED
        }
        if blanks == "false":
            columns = {atom: (cells == TRUE).astype(np.int8) for atom, cells in columns.items()}
        extras = None
        if len(set(log.runs)) > 1:
            extras = pl.DataFrame({"run": pl.Series(log.runs).gather(log.run_of)})
        self.sheet = Sheet.of(
            log.people, columns, vocabulary, extras=extras, phases=coder.phases, source=log.source
        )
        reached = np.array([len(one.phases) for one in self._schedules], np.intp)[log.run_of]
        if (reached < coder.phases).any():
            extras = pl.DataFrame(
                [*self.sheet.extras, pl.Series("phases", reached).cast(pl.String)]
            )
            self.sheet = replace(self.sheet, extras=extras, reached=reached)
        self.atoms, self.values = self.sheet.cues, self.sheet.values
        self._conduct, self._seconds, self._times = coder.conduct, coder.seconds, coder.times

    @cached_property
    def times(self) -> NDArray[np.float64]:
        times = np.full(self.values.shape, np.nan)
        for column, atom in enumerate(self.atoms):
            times[:, column] = self._times.pop(atom, np.nan)
        return times

    def phases(self, person: int | str) -> tuple[Phase, ...]:
        """The phases of the person's run, each with what was really so."""
        return self._schedule(person).phases

    def route(self, person: int | str) -> tuple[Visit, ...]:
        return self._listed(self._conduct.visits, person, Kind.ENTER)

    def mustered(self, person: int | str) -> Visit | None:
        """When and at which station the person mustered, if they were still there at the end."""
        end = self.phases(person)[-1].end
        musters = self._listed(self._conduct.musters, person, Kind.MUSTER)
        last = next((muster for muster in reversed(musters) if muster.time <= end), None)
        moves = self.route(person)[1:]
        return last if last and not any(last.time < move.time <= end for move in moves) else None

    def timeline(self, person: int | str) -> tuple[Moment, ...]:
        """The cues that the person was offered, noticed and acted on, in order of time."""
        row, (phases, offers) = self.log.index(person), self._schedule(person)
        moments = []

        def offered(time: float, predicate: str, name: str, phase: int) -> None:
            atom = Atom(predicate, (name, phases[phase].name))
            moments.append(Moment(time, "offered", _NOTICED[predicate], name, phase, atom))

        def within(track: Track, kind: Kind) -> list[tuple[float, str, int]]:
            return [
                (time, name, phase)
                for time, name in self._listed(track, row, kind)
                if time <= phases[phase := sum(p.start <= time for p in phases[1:])].end
            ]

        for number, one in enumerate(phases):
            if one.alarm:
                offered(one.sounded, L, one.alarm, number)
        for offer in offers:
            offered(offer.start, HFO, offer.announcement, offer.phase)
        for time, name, number in within(self._conduct.threats, Kind.THREAT):
            offered(time, ST, name, number)
        for track, kind in (self._conduct.pauses, Kind.PAUSE), (self._conduct.musters, Kind.MUSTER):
            event = kind.name.lower()
            moments += [Moment(t, "acted", event, n, p, None) for t, n, p in within(track, kind)]
        for column in np.flatnonzero(self.values[row] == TRUE).tolist():
            atom, time = self.atoms[column], float(self.times[row, column])
            stage: Literal["noticed", "acted"] = "acted" if atom.predicate in _ACTED else "noticed"
            event = (_NOTICED | _ACTED)[atom.predicate]
            moments.append(Moment(time, stage, event, atom.args[0], phase_of(atom) or 0, atom))
        return tuple(sorted(moments, key=lambda moment: (moment.time, _KINDS.index(moment.kind))))

    def history(self, person: int | str) -> tuple[NDArray[np.float64], NDArray[np.int8]]:
        """Times, and the person's cues as they stood from each. The last row is the sheet's.

        A cue is false until it shows or, if the log cannot settle it, until it is on offer.
        """
        row, (phases, offers) = self.log.index(person), self._schedule(person)
        final, since = self.values[row], self.times[row].copy()
        made = {(o.announcement, o.phase): o.start for o in reversed(offers)}
        for column in np.flatnonzero(final == UNOBSERVED).tolist():
            atom = self.atoms[column]
            phase = min(phase_of(atom) or 0, len(phases) - 1)
            since[column] = made.get(
                (atom.args[0] if atom.args else "", phase), phases[phase].sounded
            )
        times = np.unique(np.append(since[final != FALSE], phases[0].start))
        return times, np.where(since <= times[:, None], final, FALSE).astype(np.int8)

    def _schedule(self, person: int | str) -> Schedule:
        return self._schedules[int(self.log.run_of[self.log.index(person)])]

    def _listed(self, track: Track, person: int | str, kind: Kind) -> tuple[Visit, ...]:
        row = self.log.index(person)
        rows = slice(*np.searchsorted(track.person, np.array([row, row + 1], track.person.dtype)))
        names = (*self.log.subjects(kind), "")
        times, values = self._seconds(track.time[rows]).tolist(), track.value[rows].tolist()
        return tuple(Visit(time, names[value]) for time, value in zip(times, values, strict=True))

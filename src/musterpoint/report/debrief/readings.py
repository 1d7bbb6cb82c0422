"""How each person read each phase: their responses, the estimates, and how those moved."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from musterpoint.awareness.vocabulary import (
    BST,
    FPA,
    HES,
    HFO,
    HITR,
    ST,
    L,
    R,
    phase_name,
    phase_of,
)
from musterpoint.mln import Atom
from musterpoint.report.debrief.estimates import Estimates, Response
from musterpoint.report.debrief.findings import EVEN, Reading, Sample, Signal, Truth
from musterpoint.report.debrief.records import Record

if TYPE_CHECKING:
    from musterpoint.drill import Coding

_BATCH_PEOPLE = 200


class History(NamedTuple):
    """One person's beliefs, [time, query], after each change in their cues."""

    times: list[float]
    values: NDArray[np.float64]
    shown: NDArray[np.float64]
    expert: NDArray[np.float64]


def histories(coding: "Coding", estimates: Estimates) -> Iterator[History]:
    """A history for each person, evaluated in batches."""
    people = range(len(coding.sheet))
    for start in people[::_BATCH_PEOPLE]:
        times, cues = zip(*map(coding.history, people[start : start + _BATCH_PEOPLE]), strict=True)
        rows, cuts = np.concatenate(cues), np.cumsum([len(one) for one in times])[:-1]
        ways = (estimates.model.beliefs, estimates.shown_beliefs, estimates.expert_beliefs)
        for when, *beliefs in zip(times, *(np.split(way(rows), cuts) for way in ways), strict=True):
            yield History(when.tolist(), *beliefs)


class Reader:
    """Turns a person's record into a reading of each phase."""

    def __init__(self, estimates: Estimates) -> None:
        self.estimates, self.site = estimates, estimates.words.site
        self._cues: dict[int, list[Atom]] = {}
        for cue in estimates.cues:
            self._cues.setdefault(phase_of(cue) or 0, []).append(cue)

    def readings(self, row: int, record: Record, history: History | None) -> Iterator[Reading]:
        estimates, before = self.estimates, None
        beliefs = estimates.influences.explanation(row).beliefs
        for phase, truth in enumerate(record.truths):
            name = phase_name(phase)
            real = Atom(HES, (truth.emergency or "", name))
            others = [Atom(HES, (e, name)) for e in self.site.emergencies if e != truth.emergency]
            rivals = {q: found for q in others if (found := estimates.estimate(row, q))}
            rival = max(rivals, key=lambda query: round(rivals[query].value, 6), default=None)
            signals = list(self._signals(row, phase, truth, record))
            responses = [response for _, response in signals if response]
            reading = Reading(
                phase,
                *truth,
                escalation=None not in (before, truth.emergency) and before != truth.emergency,
                recognised=estimates.estimate(row, Atom(R, (truth.alarm or "", name))),
                understood=estimates.estimate(row, real),
                rival=rivals[rival] if rival else None,
                seconds=None,
                signals=tuple(signal for signal, _ in signals),
                factors=(),
                what_ifs=(),
                samples=(),
            )
            if reading.understood:
                column = estimates.queries[real]
                other = estimates.queries[rival] if rival else None
                samples = _samples(history, truth, column, other) if history else ()
                reading = reading._replace(
                    factors=tuple(estimates.factors(row, beliefs[column], responses)),
                    what_ifs=tuple(estimates.what_ifs(row, real, responses)),
                    samples=samples,
                    seconds=_seconds(samples, truth),
                )
            before = truth.emergency or before
            yield reading

    def _signals(
        self, row: int, phase: int, truth: Truth, record: Record
    ) -> Iterator[tuple[Signal, Response]]:
        """Each signal, and the cues of a full response to it that the sheet has columns for."""
        estimates, name = self.estimates, phase_name(phase)

        def signal(
            kind: Literal["alarm", "announcement", "threat", "station", "other"],
            subject: str,
            notice: Atom | None,
            act: Atom | None = None,
        ) -> Signal:
            none = Atom("", ())
            notice, act = notice or none, act or none
            return Signal(
                kind,
                subject,
                estimates.words.noun(notice) if kind == "other" else self.site.wording(subject),
                estimates.cue(row, notice),
                estimates.cue(row, act),
                record.offered.get(notice),
                record.shown.get(notice),
                record.shown.get(act),
            )

        def response(*cues: Atom) -> Response:
            return tuple(cue for cue in cues if cue in estimates.cues)

        if truth.alarm:
            hear, act = Atom(L, (truth.alarm, name)), Atom(BST, (truth.alarm, name))
            go = Atom(HITR, (self.site.alarms[truth.alarm].station or "", name))
            yield signal("alarm", truth.alarm, hear, act), response(hear, act, go)
        found: list[tuple[Signal, Response]] = []
        for cue in self._cues.get(phase, ()):
            subject, state = cue.args[0] if cue.args else "", estimates.cue(row, cue)
            if cue.predicate == HFO and cue in record.offered:
                follow = Atom(FPA, cue.args)
                found.append((signal("announcement", subject, cue, follow), response(cue, follow)))
            elif cue.predicate == ST and state:
                found.append((signal("threat", subject, cue), (cue,)))
            elif cue.predicate == HITR and (state or subject == truth.station):
                found.append((signal("station", subject, None, cue), ()))
            elif cue.predicate not in (L, BST, HFO, FPA, ST, HITR):
                found.append((signal("other", cue.predicate, cue), (cue,)))
        yield from sorted(found, key=lambda pair: _order(pair[0]))


def _order(signal: Signal) -> tuple[bool, float]:
    time = signal.acted_at if signal.kind == "station" else signal.offered_at
    return signal.kind == "station", float("inf") if time is None else time


def _samples(history: History, truth: Truth, real: int, rival: int | None) -> tuple[Sample, ...]:
    start, end = truth.start or 0.0, truth.end or 0.0
    first = max(bisect_right(history.times, start) - 1, 0)
    rows = slice(first, max(bisect_right(history.times, end), first + 1))
    times = [start, *history.times[rows][1:]]
    columns = [beliefs[rows, real].tolist() for beliefs in history[1:]]  # type: ignore[call-overload]
    rivals = [0.0] * len(times) if rival is None else history.values[rows, rival].tolist()
    return tuple(map(Sample, times, *columns, rivals))


def _seconds(samples: Sequence[Sample], truth: Truth) -> float | None:
    """From the alarm until the cues in the log put the estimate above even odds, to stay."""
    since = None
    for sample in reversed(samples):
        # Some profiles start at even odds, which is not yet understanding.
        if min(sample.value, sample.shown) <= EVEN + 0.01:
            break
        since = sample.time
    return None if since is None else round(max(since - (truth.sounded or 0.0), 0.0), 3)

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
    """One person's beliefs, [time, query], through one phase."""

    times: list[float]
    values: NDArray[np.float64]
    shown: NDArray[np.float64]
    expert: NDArray[np.float64]


def histories(coding: "Coding", by_phase: Sequence[Estimates]) -> Iterator[list[History]]:
    """For each person, a history of each of their phases. They are evaluated in batches."""
    everyone = range(len(coding.sheet))
    for first in everyone[::_BATCH_PEOPLE]:
        people = everyone[first : first + _BATCH_PEOPLE]
        stretches = [list(_stretches(coding, person)) for person in people]
        found: list[list[History]] = [[] for _ in people]
        for phase, estimates in enumerate(by_phase):
            if not (present := [n for n, own in enumerate(stretches) if phase < len(own)]):
                break
            times, cues = zip(*(stretches[n][phase] for n in present), strict=True)
            rows = np.ascontiguousarray(np.concatenate(cues)[:, estimates.columns])
            cuts = np.cumsum([len(one) for one in times])[:-1]
            ways = estimates.model.beliefs, estimates.shown_beliefs, estimates.expert_beliefs
            beliefs = (np.split(way(rows), cuts) for way in ways)
            for n, *parts in zip(present, times, *beliefs, strict=True):
                found[n].append(History(*parts))
        yield from found


def _stretches(coding: "Coding", person: int) -> Iterator[tuple[list[float], NDArray[np.int8]]]:
    """The cues as they stood when each phase began, and after each change in it."""
    changes, rows = coding.history(person)
    times = changes.tolist()
    for phase in coding.phases(person):
        first = max(bisect_right(times, phase.start) - 1, 0)
        last = max(bisect_right(times, phase.end), first + 1)
        yield [phase.start, *times[first + 1 : last]], rows[first:last]


class Reader:
    """Reads one phase of each person's record."""

    def __init__(self, estimates: Estimates, phase: int) -> None:
        self.estimates, self.phase, self.site = estimates, phase, estimates.words.site
        self._cues = [cue for cue in estimates.cues if (phase_of(cue) or 0) == phase]

    def read(self, row: int, record: Record, history: History | None) -> Reading:
        estimates, name, truth = self.estimates, phase_name(self.phase), record.truths[self.phase]
        earlier = [one.emergency for one in record.truths[: self.phase] if one.emergency]
        real = Atom(HES, (truth.emergency or "", name))
        others = [Atom(HES, (e, name)) for e in self.site.emergencies if e != truth.emergency]
        rivals = {query: found for query in others if (found := estimates.estimate(row, query))}
        rival = max(rivals, key=lambda query: round(rivals[query].value, 6), default=None)
        signals = list(self._signals(row, truth, record))
        responses = [response for _, response in signals if response]
        understood = estimates.estimate(row, real)
        samples: tuple[Sample, ...] = ()
        if understood and history:
            other = estimates.queries[rival] if rival else None
            samples = _samples(history, estimates.queries[real], other)
        return Reading(
            self.phase,
            *truth,
            escalation=bool(earlier and truth.emergency) and earlier[-1] != truth.emergency,
            recognised=estimates.estimate(row, Atom(R, (truth.alarm or "", name))),
            understood=understood,
            rival=rivals[rival] if rival else None,
            seconds=_seconds(samples, truth),
            signals=tuple(signal for signal, _ in signals),
            factors=tuple(estimates.factors(row, real, responses)) if understood else (),
            what_ifs=tuple(estimates.what_ifs(row, real, responses)) if understood else (),
            samples=samples,
        )

    def _signals(self, row: int, truth: Truth, record: Record) -> Iterator[tuple[Signal, Response]]:
        """Each signal, and the cues of a full response to it that the sheet has columns for."""
        estimates, name = self.estimates, phase_name(self.phase)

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
        for cue in self._cues:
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


def _samples(history: History, real: int, rival: int | None) -> tuple[Sample, ...]:
    times, *beliefs = history
    rivals = [0.0] * len(times) if rival is None else history.values[:, rival].tolist()
    return tuple(map(Sample, times, *(one[:, real].tolist() for one in beliefs), rivals))


def _seconds(samples: Sequence[Sample], truth: Truth) -> float | None:
    """From the alarm until the cues in the log put the estimate above even odds, to stay."""
    since = None
    for sample in reversed(samples):
        # Some profiles start at even odds, which is not yet understanding.
        if min(sample.value, sample.shown) <= EVEN + 0.01:
            break
        since = sample.time
    return None if since is None else round(max(since - (truth.sounded or 0.0), 0.0), 3)

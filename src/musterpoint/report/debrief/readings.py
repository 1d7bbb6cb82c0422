"""How each person read one phase: their responses, the estimates, and how those moved."""

import math
from collections.abc import Iterator, Sequence

from musterpoint.awareness.atoms import phase_name, phase_of
from musterpoint.awareness.vocabulary import BST, FPA, HES, HFO, HITR, ST, L, R
from musterpoint.mln import Atom
from musterpoint.report.debrief.estimates import Estimates, Response
from musterpoint.report.debrief.findings import (
    ABOVE_EVEN,
    Reading,
    Sample,
    Signal,
    SignalKind,
    Truth,
)
from musterpoint.report.debrief.histories import Histories
from musterpoint.report.debrief.records import Record


class Reader:
    """Reads one phase of each person's record. A sheet has no `histories`."""

    def __init__(self, estimates: Estimates, histories: Histories | None, brief: bool) -> None:
        self._brief = brief
        self._estimates, self._histories, self._site = estimates, histories, estimates.words.site
        self._phase, self._name = estimates.phase, phase_name(estimates.phase)
        # A cue that has no phase is listed with the first.
        self._cues = [cue for cue in estimates.cues if (phase_of(cue) or 0) == self._phase]
        self._emergencies = [query for query in estimates.queries if query.predicate == HES]

    def read(self, row: int, record: Record) -> Reading:
        estimates, truth = self._estimates, record.truths[self._phase]
        earlier = (one.emergency for one in reversed(record.truths[: self._phase]))
        previous = next(filter(None, earlier), None)
        real = Atom(HES, (truth.emergency or "", self._name))
        others = [query for query in self._emergencies if query != real]
        rival = max(others, key=lambda query: round(estimates.value(row, query), 6), default=None)
        signals = sorted(self._signals(row, truth, record), key=lambda pair: _order(pair[0]))
        responses = [response for _, response in signals if response]
        understood = estimates.estimate(row, real)
        samples = (
            self._histories.samples(row, real, rival) if understood and self._histories else ()
        )
        explained = understood is not None and not self._brief
        return Reading(
            self._phase,
            *truth,
            escalation=bool(previous and truth.emergency) and previous != truth.emergency,
            recognised=estimates.estimate(row, Atom(R, (truth.alarm or "", self._name))),
            understood=understood,
            rival=estimates.estimate(row, rival) if rival else None,
            seconds=_seconds(samples, truth),
            signals=tuple(signal for signal, _ in signals),
            factors=tuple(estimates.factors(row, real, responses)) if explained else (),
            what_ifs=tuple(estimates.what_ifs(row, real, responses)) if explained else (),
            samples=samples,
        )

    def _signals(self, row: int, truth: Truth, record: Record) -> Iterator[tuple[Signal, Response]]:
        """Each signal, and the cues of a full response to it that the sheet has columns for."""
        estimates = self._estimates

        def signal(kind: SignalKind, subject: str, notice: Atom | None, act: Atom | None) -> Signal:
            wording = self._site.wording(subject)
            if notice and kind == "other":
                wording = estimates.words.noun(notice)
            return Signal(
                kind,
                subject,
                wording,
                noticed=estimates.cue(row, notice),
                acted=estimates.cue(row, act),
                offered_at=record.offered.get(notice) if notice else None,
                noticed_at=record.shown.get(notice) if notice else None,
                acted_at=record.shown.get(act) if act else None,
            )

        def response(*cues: Atom) -> Response:
            return tuple(cue for cue in cues if cue in estimates.cues)

        if alarm := truth.alarm:
            hear, act = Atom(L, (alarm, self._name)), Atom(BST, (alarm, self._name))
            go = Atom(HITR, (self._site.alarms[alarm].station, self._name))
            yield signal("alarm", alarm, hear, act), response(hear, act, go)
        for cue in self._cues:
            subject, state = cue.args[0] if cue.args else "", estimates.cue(row, cue)
            if cue.predicate == HFO and cue in record.offered:
                follow = Atom(FPA, cue.args)
                yield signal("announcement", subject, cue, follow), response(cue, follow)
            elif cue.predicate == ST and state:
                yield signal("threat", subject, cue, None), (cue,)
            elif cue.predicate == HITR and (state or subject == truth.station):
                yield signal("station", subject, None, cue), ()
            elif cue.predicate not in (L, BST, HFO, FPA, ST, HITR):
                yield signal("other", cue.predicate, cue, None), (cue,)


def _order(signal: Signal) -> tuple[bool, bool, float]:
    """The alarm comes first and stations last; otherwise, signals go by time."""
    time = signal.acted_at if signal.kind == "station" else signal.offered_at
    return signal.kind != "alarm", signal.kind == "station", math.inf if time is None else time


def _seconds(samples: Sequence[Sample], truth: Truth) -> float | None:
    """From the alarm until the cues in the log put the estimate above even odds, to stay."""
    since = None
    for sample in reversed(samples):
        if min(sample.value, sample.shown) <= ABOVE_EVEN:
            break
        since = sample.time
    return None if since is None else round(max(since - (truth.sounded or 0.0), 0.0), 3)

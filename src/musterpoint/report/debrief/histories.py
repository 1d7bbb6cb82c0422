"""How each person's estimates moved through a phase, as the log showed one cue after another."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from musterpoint.awareness.vocabulary import FPA, HFO
from musterpoint.mln import FALSE, TRUE, UNOBSERVED, Atom
from musterpoint.report.debrief.estimates import Estimates
from musterpoint.report.debrief.findings import Sample
from musterpoint.report.debrief.records import Record
from musterpoint.report.debrief.viewpoints import Viewpoint


class Viewpoints(NamedTuple):
    own: Viewpoint
    shown: Viewpoint  # of the true cues alone
    expert: Viewpoint


class Histories:
    """The other phases keep all their cues, so each history ends at the phase's estimate."""

    def __init__(self, estimates: Estimates, records: Sequence[Record], views: Viewpoints) -> None:
        self._queries = estimates.queries
        starts, since = _settling_times(estimates, records)
        times = np.sort(np.column_stack([starts, np.maximum(since, starts[:, None])]), axis=1)
        changes = np.isfinite(times)
        changes[:, 1:] &= times[:, 1:] > times[:, :-1]
        who = np.nonzero(changes)[0]
        self._times, self._bounds = times[changes], np.searchsorted(who, np.arange(len(times) + 1))
        cells = np.where(since[who] <= self._times[:, None], estimates.cells[who], FALSE)
        cues, queries = list(estimates.cues), list(estimates.queries)
        self._own = views.own.varied(who, cues, cells, queries)
        self._shown = views.shown.varied(who, cues, (cells == TRUE).astype(np.int8), queries)
        self._expert = views.expert.varied(who, cues, cells, queries)

    def samples(self, row: int, real: Atom, rival: Atom | None) -> tuple[Sample, ...]:
        steps, column = slice(self._bounds[row], self._bounds[row + 1]), self._queries[real]
        times = self._times[steps]
        rivals = self._own[steps, self._queries[rival]] if rival else np.zeros(len(times))
        beliefs = (one[steps, column] for one in (self._own, self._shown, self._expert))
        return tuple(map(Sample, *(one.tolist() for one in (times, *beliefs, rivals))))


def _settling_times(
    estimates: Estimates, records: Sequence[Record]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """When each person's phase starts, and from when each cue has its final value; inf for never.

    A cue is false until it shows or, if the log cannot settle it, until it is on offer.
    """
    starts, since = np.full(len(records), np.inf), np.full(estimates.cells.shape, np.inf)
    offers = [Atom(HFO, cue.args) if cue.predicate == FPA else cue for cue in estimates.cues]
    for row, (record, cells) in enumerate(zip(records, estimates.cells.tolist(), strict=True)):
        if estimates.phase >= len(record.truths):
            continue
        truth = record.truths[estimates.phase]
        starts[row] = truth.start
        for column, (cue, cell) in enumerate(zip(estimates.cues, cells, strict=True)):
            if cell == TRUE:
                since[row, column] = record.shown[cue]
            elif cell == UNOBSERVED:
                since[row, column] = record.offered.get(offers[column], truth.sounded)
    return starts, since

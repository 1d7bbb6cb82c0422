"""Each cue's effect on each of one person's beliefs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from musterpoint.awareness.assessment import Assessment
from musterpoint.awareness.explanation.findings import Belief, Effect, Missed
from musterpoint.awareness.explanation.sounded import is_right
from musterpoint.awareness.sheets.sheet import truth
from musterpoint.mln import FALSE, TRUE, UNOBSERVED

NOTICEABLE = 0.005  # a smaller change would be shown as 0.00
_ENOUGH_ALONE = 0.05


class Influence:
    """What each belief of a lone person would be with one cue set, and the others unchanged."""

    def __init__(self, assessment: Assessment, sounded: Sequence[str | None]) -> None:
        sheet, model = assessment.sheet, assessment.model
        self._cues, self._queries = sheet.cues, model.queries
        self._values, self._observed = sheet.values[0], assessment.observed[0]
        self._beliefs = assessment.probabilities[0]
        self._right = np.array([is_right(query, model.site, sounded) for query in self._queries])
        # These have a row a cue and a column a query.
        self._if_true, self._if_false = (_with_each_cue(assessment, v) for v in (TRUE, FALSE))
        # Someone who perceived nothing, and then someone who perceived each cue and no other.
        rows = np.eye(len(self._cues) + 1, len(self._cues), -1, dtype=np.int8)
        singly, possible = np.zeros((len(rows), len(self._queries))), model.evaluator.possible(rows)
        singly[possible] = model.beliefs(rows[possible])
        self._baseline, self._alone = singly[0], singly[1:]

    def beliefs(self) -> tuple[Belief, ...]:
        return tuple(map(self._belief, range(len(self._queries))))

    def best_missed(self) -> Missed | None:
        """The missed cue that would add most to the right beliefs."""
        gains = (self._if_true - self._beliefs) * self._right * (self._values == FALSE)[:, None]
        totals = gains.sum(axis=1)
        if totals.max(initial=0) < NOTICEABLE:
            return None
        cue = int(totals.round(5).argmax())
        query = int(gains[cue].argmax())
        before, after = float(self._beliefs[query]), float(self._if_true[cue, query])
        return Missed(self._cues[cue], self._queries[query], before, after)

    def _belief(self, column: int) -> Belief:
        high, low = self._if_true[:, column], self._if_false[:, column]
        sizes = np.abs(high - low)
        effects: dict[int, list[Effect]] = {TRUE: [], FALSE: [], UNOBSERVED: []}
        noticed = np.flatnonzero(sizes >= NOTICEABLE)
        for cue in noticed[np.argsort(-sizes[noticed].round(5), stable=True)].tolist():
            effect = Effect(self._cues[cue], float(high[cue]), float(low[cue]))
            effects[self._values[cue]].append(effect)
        rises_alone = self._alone[:, column] - self._baseline[column] >= _ENOUGH_ALONE
        backers = np.flatnonzero((self._values == TRUE) & (sizes < NOTICEABLE) & rises_alone)
        return Belief(
            query=self._queries[column],
            probability=float(self._beliefs[column]),
            before=None,
            observed=truth(self._observed[column]),
            right=bool(self._right[column]),
            baseline=float(self._baseline[column]),
            effects=tuple(effects[TRUE]),
            missed=tuple(effects[FALSE]),
            unobserved=tuple(effects[UNOBSERVED]),
            backers=tuple(self._cues[cue] for cue in backers),
        )


def _with_each_cue(assessment: Assessment, value: int) -> NDArray[np.float64]:
    sheet, model = assessment.sheet, assessment.model
    rows = np.tile(sheet.values, (len(sheet.cues), 1))
    np.fill_diagonal(rows, value)
    # A change that the hard rules forbid is no option, so it counts as having no effect.
    tried = (sheet.values[0] != value) & model.evaluator.possible(rows)
    beliefs = np.tile(assessment.probabilities, (len(rows), 1))
    beliefs[tried] = model.beliefs(rows[tried])
    return beliefs

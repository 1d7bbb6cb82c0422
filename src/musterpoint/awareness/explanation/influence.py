"""Each cue's effect on each belief, for everybody in a sheet at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from musterpoint.awareness.assessment import Assessment
from musterpoint.awareness.explanation.findings import Belief, Effect, Missed
from musterpoint.awareness.explanation.person import Explanation
from musterpoint.awareness.sheets import Sheet
from musterpoint.awareness.sheets.sheet import truth
from musterpoint.awareness.site import Site
from musterpoint.awareness.vocabulary import HES, L, R, phase_name, phase_of
from musterpoint.common import limits
from musterpoint.common.errors import LimitError
from musterpoint.mln import FALSE, TRUE, UNOBSERVED, Atom

NOTICEABLE = 0.005  # a smaller change would be shown as 0.00
_BATCH_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class Influences:
    """What each belief would be with one cue set, and all of that person's others unchanged."""

    assessment: Assessment
    if_true: NDArray[np.float32]  # [person, cue, query]
    if_false: NDArray[np.float32]
    alarms: NDArray[np.int64]  # [person, phase]: index into the site's alarms, or -1
    right: NDArray[np.bool_]  # [person, query]: the beliefs that match what sounded
    gains: NDArray[np.float64]  # [person, cue]: what a missed cue would add to the right beliefs
    baseline: NDArray[np.float64]  # [query]: with nothing perceived
    alone: NDArray[np.float64]  # [cue, query]: with that cue and no other

    @property
    def cues(self) -> tuple[Atom, ...]:
        return self.assessment.sheet.cues

    @property
    def queries(self) -> tuple[Atom, ...]:
        return self.assessment.queries

    def explanation(self, row: int) -> Explanation:
        """The explanation of the person in this row of the sheet."""
        sheet, model = self.assessment.sheet, self.assessment.model
        observed = dict(zip(sheet.outcomes, sheet.observed[row].tolist(), strict=True))
        beliefs = tuple(
            self.belief(row, column, truth(observed.get(query, UNOBSERVED)))
            for column, query in enumerate(self.queries)
        )
        name, best = sheet.participants[int(row)], self._best_missed(row)
        return Explanation(name, model.profile.name, model.vocabulary, beliefs, best)

    def belief(self, row: int, column: int, observed: bool | None = None) -> Belief:
        """The part of an explanation that is about one of the `queries`."""
        values = self.assessment.sheet.values[row]
        high, low = self.if_true[row, :, column], self.if_false[row, :, column]
        sizes = np.abs(high - low)
        effects: dict[int, list[Effect]] = {TRUE: [], FALSE: [], UNOBSERVED: []}
        for cue in sorted(np.flatnonzero(sizes >= NOTICEABLE), key=lambda c: -round(sizes[c], 5)):
            effects[values[cue]].append(Effect(self.cues[cue], float(high[cue]), float(low[cue])))
        rises_alone = self.alone[:, column] - self.baseline[column] >= 10 * NOTICEABLE
        backers = np.flatnonzero((values == TRUE) & (sizes < NOTICEABLE) & rises_alone)
        return Belief(
            query=self.queries[column],
            probability=float(self.assessment.probabilities[row, column]),
            before=None,
            observed=observed,
            right=bool(self.right[row, column]),
            baseline=float(self.baseline[column]),
            effects=tuple(effects[TRUE]),
            missed=tuple(effects[FALSE]),
            unobserved=tuple(effects[UNOBSERVED]),
            backers=tuple(self.cues[cue] for cue in backers),
        )

    def _best_missed(self, row: int) -> Missed | None:
        if self.gains[row].max(initial=0) < NOTICEABLE:
            return None
        cue = int(self.gains[row].round(5).argmax())
        before, after = self.assessment.probabilities[row], self.if_true[row, cue]
        query = int(np.where(self.right[row], after - before, -np.inf).argmax())
        return Missed(
            self.cues[cue], self.queries[query], float(before[query]), float(after[query])
        )


def influences(assessment: Assessment, alarms: ArrayLike | None = None) -> Influences:
    """Try every cue both ways for every person.

    `alarms[person, phase]` is the index, among the site's alarms, of the one that really sounded,
    or -1. By default it is read off the sheet.
    """
    sheet, model = assessment.sheet, assessment.model
    people, cues, queries = len(sheet), len(sheet.cues), len(model.queries)
    if people * cues * queries > limits.INFLUENCE_CELLS:
        raise LimitError(f"{people:,} people are too many to explain at once", sheet.source)
    sampled = int(assessment.errors.any(axis=1).sum())
    if sampled > 1 and sampled * cues * queries > limits.SAMPLED_INFLUENCE_CELLS:
        most = max(1, limits.SAMPLED_INFLUENCE_CELLS // (cues * queries))
        raise LimitError(
            f"{sampled:,} people have so many blank cues that only {most:,} can be explained at "
            "once; split the sheet, or delete the columns of cues that were not offered",
            sheet.source,
        )
    if_true, if_false = _with_each_cue(assessment, TRUE), _with_each_cue(assessment, FALSE)
    sounded = sounded_alarms(sheet, model.site) if alarms is None else np.asarray(alarms, np.int64)
    sounded = np.broadcast_to(sounded, (people, sheet.phases))
    right = _right_beliefs(model.queries, model.site, sounded)
    gains = np.einsum("ncq,nq->nc", if_true - if_false, right.astype(np.float32))
    gains = np.where(sheet.values == FALSE, gains, 0).astype(np.float64)
    rows, singly = np.eye(cues + 1, cues, -1, dtype=np.int8), np.zeros((cues + 1, queries))
    kept = model.evaluator.possible(rows)
    singly[kept] = model.beliefs(rows[kept])
    return Influences(assessment, if_true, if_false, sounded, right, gains, singly[0], singly[1:])


def _with_each_cue(assessment: Assessment, value: int) -> NDArray[np.float32]:
    values, reached = assessment.sheet.values, assessment.sheet.reached
    beliefs = np.repeat(assessment.probabilities.astype(np.float32)[:, None], values.shape[1], 1)
    people, cues = np.nonzero(values != value)
    step = max(1, _BATCH_CELLS // (values.shape[1] + beliefs.shape[2]))
    for start in range(0, len(people), step):
        who, which = people[start : start + step], cues[start : start + step]
        rows = values[who]
        rows[np.arange(len(rows)), which] = value
        # A change that the hard rules forbid is no option, so it counts as having no effect.
        kept = assessment.model.evaluator.possible(rows)
        own = None if reached is None else reached[who[kept]]
        beliefs[who[kept], which[kept]] = assessment.model.estimate(rows[kept], own)[0]
    return beliefs


def sounded_alarms(sheet: Sheet, site: Site) -> NDArray[np.int64]:
    """Each phase's alarm: the only one with a column, or that the person heard, or most did."""
    sounded = np.full((len(sheet), sheet.phases), -1)
    for phase in range(sheet.phases):
        hearings = {n: Atom(L, (name, phase_name(phase))) for n, name in enumerate(site.alarms)}
        columns = {n: sheet.cues.index(cue) for n, cue in hearings.items() if cue in sheet.cues}
        if not columns:
            continue
        alarms = np.array(list(columns))
        heard = sheet.values[:, list(columns.values())] == TRUE
        commonest = alarms[heard.sum(0).argmax()] if len(alarms) == 1 or heard.any() else -1
        sounded[:, phase] = np.where(heard.sum(1) == 1, alarms[heard.argmax(1)], commonest)
    return sounded


def _right_beliefs(
    queries: tuple[Atom, ...], site: Site, sounded: NDArray[np.int64]
) -> NDArray[np.bool_]:
    right = np.zeros((len(sounded), len(queries)), bool)
    for column, query in enumerate(queries):
        phase = phase_of(query)
        if not query.args:
            right[:, column] = True
        elif phase is not None and query.predicate in (R, HES):
            meant = [
                query.args[0] == (name if query.predicate == R else alarm.emergency)
                for name, alarm in site.alarms.items()
            ]
            right[:, column] = np.array([*meant, False])[sounded[:, phase]]
    return right

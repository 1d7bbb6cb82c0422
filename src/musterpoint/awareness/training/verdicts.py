"""A verdict on each rule, and whether the data or the rule lies behind each doubt."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from musterpoint.awareness.grounding import Weight
from musterpoint.awareness.model import AwarenessModel
from musterpoint.awareness.rulebook import TIME
from musterpoint.awareness.training.intervals import Interval, Z
from musterpoint.awareness.training.problem import Problem
from musterpoint.common.errors import listing
from musterpoint.mln import FALSE, TRUE, UNOBSERVED, Fit

_NO_INFORMATION = 1e-6
_INFLATION = 50  # other rules account for all but 1/50 of this one's variation
_PROBES = 400
_NEGLIGIBLE = 1e-4  # of log loss per outcome


class Flag(NamedTuple):
    kind: Literal["negative", "never exercised", "indistinguishable"]
    cause: Literal["data", "rule"]
    reason: str


class Verdict(NamedTuple):
    """One rule, or its copy for some constants."""

    weight: Weight
    start: float
    estimate: Interval
    from_data: float  # the share of the prior's variance that the data removed
    applied: int
    held: int
    extra_loss: Interval | None  # held-out log loss per outcome without it, less that with it
    flags: tuple[Flag, ...]

    @property
    def finding(self) -> str:
        """What the held-out people say: "helps", "harms", "unproven" or "untested"."""
        if self.extra_loss is None:
            return "untested"
        if abs(self.extra_loss.value) < _NEGLIGIBLE:
            return "unproven"
        if self.extra_loss.low > 0:
            return "helps"
        return "harms" if self.extra_loss.high < 0 else "unproven"


class Judge:
    """Compares the sheet with an imagined one that tries every cue and records every outcome.

    A doubt that remains on the imagined sheet is the rule's; otherwise it is the data's.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, self.weights = problem, problem.model.parameters
        # At zero weights, information reflects which cases occur, and not how sure the fit is.
        zero = np.zeros(len(self.weights))
        self.information = problem.likelihood.quick(zero).slope(zero).curvature()
        self.applied, self.held = problem.model.compiled.tally(problem.values, problem.labels)

    @property
    def testable(self) -> list[int]:
        """The weights that bear on any recorded outcome."""
        informed = np.abs(self.information.diagonal()) > _NO_INFORMATION
        return np.flatnonzero(informed | (self.applied > 0)).tolist()

    def verdicts(self, fit: Fit, extra_losses: Mapping[int, Interval]) -> tuple[Verdict, ...]:
        twins, verdicts = _twins(self.information), []
        for index, weight in enumerate(self.weights):
            value, error = float(fit.weights[index]), float(fit.errors[index])
            estimate = Interval(value, value - Z * error, value + Z * error)
            from_data = 0 if weight.fixed else max(0, 1 - (error / self.problem.deviation) ** 2)
            verdicts.append(
                Verdict(
                    weight,
                    float(self.problem.model.weights[index]),
                    estimate,
                    from_data,
                    int(self.applied[index]),
                    int(self.held[index]),
                    extra_losses.get(index),
                    tuple(self._flags(index, estimate, twins.get(index, []))),
                )
            )
        return tuple(verdicts)

    def _flags(self, index: int, estimate: Interval, twins: list[int]) -> Iterator[Flag]:
        if not self.applied[index]:
            yield self._never_exercised(index)
        # A prior term is meant to be negative: it is what keeps an unfounded belief low.
        if estimate.value <= -0.005 and not self.weights[index].prior:
            yield self._negative(index, estimate, bool(twins))
        if twins:
            yield self._indistinguishable(index, twins)

    def _never_exercised(self, index: int) -> Flag:
        if self._imagined[index, index] <= _NO_INFORMATION:
            reason = "No cues could make it apply, on this site and with this profile's knowledge."
            return Flag("never exercised", "rule", f"{reason} Revise or remove it.")
        problem = self.problem
        every_outcome = np.where(problem.labels == UNOBSERVED, FALSE, problem.labels)
        if problem.model.compiled.tally(problem.values, every_outcome)[0][index]:
            reason = "Its conditions occur, but the outcomes that it bears on are not recorded."
        else:
            reason = "Nobody with a recorded outcome met its conditions. Add cases that do."
        return Flag("never exercised", "data", reason)

    def _negative(self, index: int, estimate: Interval, twinned: bool) -> Flag:
        applied, held = int(self.applied[index]), int(self.held[index])
        start = self.problem.model.weights[index]
        if start < 0 and estimate.low < start < estimate.high and (not applied or twinned):
            reason = "The starting profile has it negative, and these data cannot correct that."
            return Flag("negative", "data", reason)
        if estimate.high >= 0:
            reason = f"Its interval includes zero, so chance may explain it ({applied:,} cases)."
            return Flag("negative", "data", reason)
        reason = (
            f"Its whole interval is below zero (it held {held:,} times in {applied:,}). Other "
            "things equal, its conditions count against its conclusion. Revise it, or check how "
            "they were coded."
        )
        return Flag("negative", "rule", reason)

    def _indistinguishable(self, index: int, twins: list[int]) -> Flag:
        if always := _twins(self._imagined).get(index):
            names = listing((self.weights[twin] for twin in always), 4)
            reason = f"It says the same as {names} whatever the data, so only their joint effect"
            return Flag("indistinguishable", "rule", f"{reason} can be learned.")
        names = listing((self.weights[twin] for twin in twins), 4)
        reason = f"In this sheet its cases go together with those of {names}. Add some that differ."
        return Flag("indistinguishable", "data", reason)

    @cached_property
    def _imagined(self) -> NDArray[np.float64]:
        problem, rng = self.problem, np.random.default_rng(0)
        # Three phases show all that a rule can do, unless it names a later one.
        named = problem.start.rulebook.model.constants.get(TIME, ())
        phases = max(problem.phases, 3) if named else 3
        model = AwarenessModel(problem.site, problem.start, phases)
        shares = rng.uniform(0.05, 1, (_PROBES, 1))
        rows = np.where(rng.random((_PROBES, len(model.cues))) < shares, TRUE, FALSE).astype(
            np.int8
        )
        zero = np.zeros(len(model.parameters))
        evaluator = model.compiled.bind(zero)
        rows = rows[evaluator.possible(rows)]
        labels = evaluator.sample(rows, rng).astype(np.int8)
        information = model.compiled.likelihood(rows, labels).quick(zero).slope(zero).curvature()
        # A weight that the imagined sheet lacks, one for a late phase, counts as distinct.
        places = {weight: place for place, weight in enumerate(model.parameters)}
        ours = [index for index, weight in enumerate(self.weights) if weight in places]
        theirs = [places[self.weights[index]] for index in ours]
        imagined = np.eye(len(self.weights))
        imagined[np.ix_(ours, ours)] = information[np.ix_(theirs, theirs)]
        return imagined


def _twins(information: NDArray[np.float64]) -> dict[int, list[int]]:
    """For each weight that others can stand in for, those others, nearest first."""
    informed = np.flatnonzero(information.diagonal() > _NO_INFORMATION)
    scale = np.sqrt(information.diagonal()[informed])
    correlation = information[np.ix_(informed, informed)] / np.outer(scale, scale)
    values, vectors = np.linalg.eigh(correlation)
    inverse = (vectors / np.maximum(values, 1e-6)) @ vectors.T
    twins = {}
    for place in np.flatnonzero(inverse.diagonal() > _INFLATION):
        # A row of the inverse holds the regression of this weight's feature on the others.
        pull = np.abs(inverse[place]).round(3)
        pull[place] = 0
        others = np.flatnonzero(pull >= 0.2 * pull.max())
        twins[int(informed[place])] = informed[
            others[np.argsort(-pull[others], kind="stable")]
        ].tolist()
    return twins

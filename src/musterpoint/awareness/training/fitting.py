"""One turn of the article's loop: learn, validate, judge."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from musterpoint.awareness.model import AwarenessModel
from musterpoint.awareness.profile import Profile, ProfileLike, load_profile
from musterpoint.awareness.rulebook import NamedRule
from musterpoint.awareness.sheets import Blanks, Sheet, SheetSource, read_sheet
from musterpoint.awareness.site import SiteLike
from musterpoint.awareness.training.folds import Validation, expected_seconds, run_folds
from musterpoint.awareness.training.intervals import Interval, share_interval
from musterpoint.awareness.training.metrics import HeldOut, QueryResult
from musterpoint.awareness.training.problem import RATE_PRIOR_PEOPLE, Problem
from musterpoint.awareness.training.verdicts import Judge, Verdict
from musterpoint.awareness.vocabulary import Vocabulary, label
from musterpoint.common.errors import InputError, listing, warn
from musterpoint.common.files import PathLike
from musterpoint.common.progress import Progress, silent
from musterpoint.mln import FALSE, TRUE, UNOBSERVED, Atom

DEVIATION = 2.0
_LONG_SECONDS = 120


class Rate(NamedTuple):
    cue: Atom
    start: float
    estimate: Interval
    shown: int
    observed: int


@dataclass(frozen=True, eq=False)
class Training:
    """A learned profile and the evidence about it. `profile.save(path)` stores it."""

    profile: Profile
    start: Profile
    vocabulary: Vocabulary
    sheet: Sheet
    people: int  # with any recorded outcome
    deviation: float
    validation: Validation
    folds: int
    results: tuple[QueryResult, ...]  # held out: all queries together, then each
    verdicts: tuple[Verdict, ...]
    hard_rules: tuple[NamedRule, ...]
    impossible: tuple[str, ...]  # people whose outcomes break a hard rule
    rates: tuple[Rate, ...]
    converged: bool

    def __repr__(self) -> str:
        return f"Training({self.profile.name}, {self.people} people)"

    def verdict(self, name: str) -> Verdict:
        """The verdict on a weight named like "3" or "5b(SMK_STAI)"."""
        by_name = {str(verdict.weight): verdict for verdict in self.verdicts}
        if name not in by_name:
            raise InputError(f"there is no weight {name}; there are {listing(by_name, 30)}")
        return by_name[name]


def train(
    source: SheetSource,
    profile: ProfileLike = None,
    site: SiteLike = None,
    *,
    rules: PathLike | None = None,
    name: str = "learned",
    deviation: float = DEVIATION,
    validation: Validation | None = None,
    blanks: Blanks = None,
    worksheet: str | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Training:
    """Learn weights and base rates from a sheet with outcome columns.

    Each weight has a normal prior, centred on the starting `profile` with this `deviation`.
    `rules` is a `.mln` file to use in place of the profile's rules. Large jobs use all cores, or
    the Dask cluster at `scheduler`.
    """
    if not 1e-3 <= deviation <= 100:
        raise InputError(f"the prior's deviation must be from 0.001 to 100, not {deviation}")
    start = starting_profile(profile, rules)
    validation = validation or Validation()
    sheet = read_sheet(source, start, site, blanks=blanks, worksheet=worksheet)
    model = AwarenessModel(sheet.site, start, sheet.phases, sheet.cues)
    cases = _cases(sheet, model)
    labels = cases.labels(model.queries)
    counts = (sheet.values == TRUE).sum(0), (sheet.values != UNOBSERVED).sum(0)
    problem = Problem(
        sheet.site, start, sheet.phases, sheet.cues, cases.values, labels, *counts, deviation
    )

    progress("Fitting", None)
    with cases.naming_people():
        impossible = tuple(cases.participants.gather(np.flatnonzero(problem.likelihood.impossible)))
    if impossible:
        message = (
            f"the outcomes of {listing(impossible)} break a hard rule and are not learned from"
        )
        warn(f"{message}; check their coding, or make the rule soft", sheet.source)
    with threadpool_limits(1):
        seconds = expected_seconds(
            problem, validation.trials(len(cases), range(len(model.parameters)))
        )
        if seconds > _LONG_SECONDS and scheduler is None:
            warn(
                f"this will take about {seconds / 60:,.0f} minutes of processor time; fewer blank "
                "cues, or --validation split or none, would be quicker"
            )
        fit, judge = problem.likelihood.fit(problem.prior()), Judge(problem)
    tried = judge.testable
    trials = validation.trials(len(cases), tried)
    folds = run_folds(problem, fit, trials, seconds, scheduler, progress)
    predictions = HeldOut(problem, folds) if folds else None
    extra_losses = dict(zip(tried, predictions.extra_losses(), strict=True)) if predictions else {}
    converged = fit.converged and all(fold.converged for fold in folds)
    if not converged:
        warn("a fit did not converge; a smaller prior deviation may help", sheet.source)

    description = f"Learned from {len(cases):,} people, starting from the {start.name} profile."
    return Training(
        profile=model.to_profile(fit.weights.round(6), problem.rates().round(6), name, description),
        start=start,
        vocabulary=model.vocabulary,
        sheet=sheet,
        people=len(cases),
        deviation=deviation,
        validation=validation,
        folds=len(folds),
        results=predictions.results() if predictions else (),
        verdicts=judge.verdicts(fit, extra_losses),
        hard_rules=tuple(named for named in start.rulebook.rules if named.rule.hard),
        impossible=impossible,
        rates=_rates(problem),
        converged=converged,
    )


def starting_profile(profile: ProfileLike, rules: PathLike | None) -> Profile:
    """The profile, on the user's own `.mln` file if there is one."""
    start = load_profile(profile)
    return start if rules is None else start.with_rules(rules)


def _cases(sheet: Sheet, model: AwarenessModel) -> Sheet:
    """The people with any outcome, by name, so that the order of rows changes nothing."""
    recorded = (sheet.observed != UNOBSERVED).any(axis=1)
    if not recorded.any():
        example = label(model.queries[0])
        raise InputError(f"training needs outcomes, in columns such as {example}", sheet.source)
    if not model.parameters:
        raise InputError("the rules are all hard, so there is no weight to learn")
    if not (sheet.observed == FALSE).any():
        message = "no outcome is marked no, and a blank outcome is missing, never false"
        warn(f"{message}; write 0 where the person did not understand", sheet.source)
    order = sheet.participants.arg_sort().to_numpy()
    return sheet.take(order[recorded[order]])


def _rates(problem: Problem) -> tuple[Rate, ...]:
    columns = problem.model.rates, problem.rates(), problem.shown, problem.observed
    rates = []
    for cue, start, rate, shown, seen in zip(
        problem.cues, *(c.tolist() for c in columns), strict=True
    ):
        people = seen + RATE_PRIOR_PEOPLE
        rates.append(Rate(cue, start, share_interval(rate * people, people), shown, seen))
    return tuple(rates)

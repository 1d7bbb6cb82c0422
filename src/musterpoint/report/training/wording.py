"""Phrases that the terminal and the page share."""

import math

from musterpoint.awareness.training.fitting import Training
from musterpoint.awareness.training.intervals import Interval
from musterpoint.awareness.training.metrics import QueryResult
from musterpoint.awareness.training.verdicts import Verdict
from musterpoint.awareness.vocabulary import label

RIVALS = {"learned": "learned", "start": "starting profile", "base_rate": "base rate"}


def number(value: float, decimals: int = 2) -> str:
    return f"{value:z.{decimals}f}"


def ends(interval: Interval, decimals: int = 2) -> str:
    if not math.isfinite(interval.high - interval.low):
        return "unbounded"
    return f"{number(interval.low, decimals)} to {number(interval.high, decimals)}"


def figure(interval: Interval | None, decimals: int = 2) -> str:
    if interval is None:
        return "-"
    return f"{number(interval.value, decimals)} ({ends(interval, decimals)})"


def query_name(result: QueryResult) -> str:
    return "all" if result.query is None else label(result.query)


def method(training: Training) -> str:
    """What was fitted, and how it was validated."""
    people = f"{training.people:,} {'person' if training.people == 1 else 'people'}"
    fitted = (
        f"Learned from {people}, with a prior centred on the {training.start.name} profile "
        f"(standard deviation {training.deviation:g})."
    )
    if skipped := len(training.sheet) - training.people:
        fitted += f" {skipped:,} more had no outcome, and count only towards base rates."
    if not training.converged:
        fitted += " A fit did not converge, so treat these figures with care."
    plan = training.validation
    if not training.folds:
        return (
            f"{fitted} Not validated{'' if plan.method == 'none' else ': that takes two people'}."
        )
    if plan.method == "split":
        how, each = "an 80/20 split", 1
    else:
        each = min(plan.folds, training.people)
        how = f"{each}-fold cross-validation"
    if training.folds > each:
        how += f", repeated {training.folds // each} times"
    return f"{fitted} Validated on whole participants by {how} (seed {plan.seed})."


def conclusions(training: Training) -> list[str]:
    """Whether learning paid off on people it had not seen."""
    if not training.results:
        return []
    overall, sentences = training.results[0], []
    rivals = {
        "the starting profile": overall.gain_on_start,
        "base rates alone": overall.gain_on_base_rate,
    }
    for rival, gain in rivals.items():
        if gain.low > 0:
            judgement = "better than"
        else:
            judgement = "worse than" if gain.high < 0 else "not clearly better or worse than"
        sentences.append(
            f"On held-out people the learned profile is {judgement} {rival}: "
            f"it saves {figure(gain, 3)} of log loss per outcome."
        )
    return sentences


def summary(verdict: Verdict) -> str:
    """The flags if there are any, and else what the held-out people say."""
    words: list[str] = [flag.kind for flag in verdict.flags] or [verdict.finding]
    return ", ".join(["fixed", *words] if verdict.weight.fixed else words)

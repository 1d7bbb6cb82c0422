"""`train` with its default validation and a report, on simulated sheets."""

from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.cohorts import cohort, saved
from benchmarks.harness import Row, Setting, ours
from musterpoint.awareness import AwarenessModel
from musterpoint.mln import UNOBSERVED, Prior


def rows(setting: Setting) -> Iterator[Row]:
    outputs = ["-o", setting.scratch / "learned.toml", "--report", setting.scratch / "report.html"]
    for blank, note in ((0, ""), (1 / 3, ", a third of the cues blank")):
        for people, target in ((36, 3), (10_000, 15)):
            sheet = saved(cohort(people, blank), setting.scratch / "sheet.csv")
            run = ours("train", sheet, *outputs)
            work = f"`train`, {people:,} people{note}"
            yield Row(work, str(run), "", f"{target} s", run.seconds <= target)
    for people, phases, site in (
        (1_000, 2, "gas-platform"),
        (100, 20, "platform"),
        (1_000, 20, "platform"),
    ):
        sheet = saved(cohort(people, 1 / 3, phases, site), setting.scratch / "sheet.csv")
        run = ours("train", sheet, "--site", site, *outputs, repeats=1)
        yield Row(f"`train`, {people:,} people, {phases} phases on {site}, a third blank", str(run))
    work = "true weights inside their 95% intervals: 20 cohorts of 300, 20 phases, a third blank"
    yield Row(work, f"{coverage(300, 20, 20):.1%}")


def coverage(people: int, phases: int, cohorts: int) -> float:
    """Each prior is off the truth by a draw from itself, so that honest intervals cover 95%."""
    model, random, covered = AwarenessModel(phases=phases), np.random.default_rng(0), []
    for _ in range(cohorts):
        cues = (random.random((people, len(model.cues))) < model.rates).astype(np.int8)
        outcomes = model.evaluator.sample(cues, random)
        cues[random.random(cues.shape) < 1 / 3] = UNOBSERVED
        prior = Prior(random.normal(model.weights, 2), 2.0)
        with threadpool_limits(1):
            fit = model.compiled.likelihood(cues, outcomes, model.rates).fit(prior)
        covered.append(np.abs(fit.weights - model.weights) < 1.96 * fit.errors)
    return float(np.mean(covered))

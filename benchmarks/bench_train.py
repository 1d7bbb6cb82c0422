"""`train` with its default validation and a report, on simulated sheets."""

from collections.abc import Iterator

from benchmarks.cohorts import cohort, saved
from benchmarks.harness import Row, Setting, ours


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

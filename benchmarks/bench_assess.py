"""`assess` and `explain`, and the compiled batch under them, on simulated sheets."""

import time
from collections.abc import Iterator

from threadpoolctl import threadpool_limits

from benchmarks.cohorts import cohort, saved
from benchmarks.harness import Row, Setting, ours
from musterpoint.awareness import AwarenessModel
from musterpoint.awareness.article import PARTICIPANTS

MILLION = 1_000_000


def rows(setting: Setting) -> Iterator[Row]:
    sheet, output = setting.scratch / "sheet.csv", setting.scratch / "out.csv"
    for blank, note in ((0, ""), (1 / 3, ", a third of the cues blank")):
        people = cohort(MILLION, blank)
        run = ours("assess", saved(people, sheet), "-o", output)
        met = run.seconds <= 5 and run.megabytes <= 1500
        yield Row(f"`assess`, 1,000,000 rows, CSV to CSV{note}", str(run), "", "5 s, 1.5 GB", met)

        model = AwarenessModel(cues=people.cues)
        with threadpool_limits(1):
            began = time.perf_counter()
            model.beliefs(people.values)
            rate = len(people) / (time.perf_counter() - began)
        work = f"compiled batch, in process, one core{note}"
        yield Row(work, f"{rate / MILLION:.1f} million a second", "", "1 million", rate >= MILLION)

    run = ours("assess", PARTICIPANTS, repeats=7)
    yield Row("`assess`, five rows", str(run), "", "0.7 s", run.seconds <= 0.7)
    for words in (["--help"], ["assess", "--help"]):
        run = ours(*words, repeats=7)
        yield Row(f"`{' '.join(words)}`", str(run), "", "0.2 s", run.seconds <= 0.2)
    yield Row("`explain`, one of five", str(ours("explain", PARTICIPANTS, "P1G1")))

    workbook = saved(cohort(20_000), setting.scratch / "sheet.xlsx")
    run = ours("assess", workbook, "-o", setting.scratch / "out.xlsx")
    yield Row("`assess`, 20,000 rows, XLSX to XLSX", str(run))
    long = saved(cohort(10_000, 0, 20, "gas-platform"), sheet)
    run = ours("assess", long, "--site", "gas-platform", "-o", output)
    yield Row("`assess`, 10,000 rows, 20 phases, four emergencies", str(run))
    for people, site in ((1_000, "platform"), (10_000, "platform"), (1_000, "gas-platform")):
        long, where = saved(cohort(people, 1 / 3, 20, site), sheet), ["--site", site]
        work = f"20 phases on {site}, a third of the cues blank"
        yield Row(
            f"`assess`, {people:,} rows, {work}", str(ours("assess", long, *where, "-o", output))
        )
        if people == 1_000:
            yield Row(f"`explain`, {work}", str(ours("explain", long, "P0000001", *where)))

"""`debrief` and `demo`, and opening the page in Chromium, on simulated drills."""

import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.cohorts import cohort, saved
from benchmarks.harness import Row, Setting, ours
from musterpoint.drill import simulate, write_log
from musterpoint.report import XapiKey


def rows(setting: Setting) -> Iterator[Row]:
    folder = setting.scratch
    page, key = folder / "debrief.html", folder / "debrief-key.toml"

    def log(crew: int, seed: int = 0) -> Path:
        path = folder / f"drill-{crew}-{seed}.csv"
        write_log(simulate(crew=crew, profile="trained=3,novice=2,expert=1", seed=seed).log, path)
        return path

    def timed(work: str, *arguments: object, repeats: int = 1) -> Row:
        run = ours("debrief", *arguments, "-o", page, repeats=repeats)
        return Row(f"`debrief`, {work}", f"{run}; a page of {page.stat().st_size / 1e6:.1f} MB")

    yield Row("`demo`", str(ours("demo", "-o", folder / "demo")))
    for crew in (20, 500, 5_000):
        yield timed(f"a log of {crew:,} people", log(crew), repeats=3 if crew <= 500 else 1)
        if crew >= 500:
            yield from _opened(page, crew)
    script = folder / "long.toml"
    alarms = (f'{{at = {150 * n}, alarm = "{("GPA", "PAPA")[n % 2]}"}}' for n in range(20))
    script.write_text(f'deck = "galley-fire"\nduration = 3000\ntimeline = [{", ".join(alarms)}]')
    write_log(simulate(script, crew=30).log, folder / "long.csv")
    yield timed("a log of 30 people, 20 phases", folder / "long.csv")
    XapiKey.create(key)
    exports = "--xapi", folder / "xapi.json", "--xapi-key", key, "--table", folder / "table.xlsx"
    logs = [log(500, seed) for seed in range(5)]
    yield timed("five logs of 500, with xAPI and XLSX", *logs, *exports)
    sheet = folder / "sheet.csv"
    yield timed("a sheet of 500, a third of the cues blank", saved(cohort(500, 1 / 3), sheet))
    long = saved(cohort(100, 0, 20, "gas-platform"), sheet)
    yield timed("a sheet of 100, 20 phases, four emergencies", long, "--site", "gas-platform")


def _opened(path: Path, crew: int) -> Iterator[Row]:
    if (program := shutil.which("chromium")) is None:
        yield Row(f"opening the debrief of {crew:,}", "not run: no `chromium` on the PATH")
        return
    from playwright.sync_api import sync_playwright

    drawn = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page()
        began = time.perf_counter()
        page.goto(path.resolve().as_uri(), timeout=120_000)
        page.evaluate(drawn)
        opened = time.perf_counter()
        page.evaluate("document.querySelector('.people a').click()")
        page.wait_for_selector(".timeline")
        page.evaluate(drawn)
        times = f"{opened - began:.2f} s, then {time.perf_counter() - opened:.2f} s"
    yield Row(f"opening the debrief of {crew:,} in Chromium, then one person", times)

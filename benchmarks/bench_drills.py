"""Monte Carlo drills, and the coding of long logs."""

import time
from collections.abc import Iterator
from datetime import datetime

import polars as pl

from benchmarks.harness import Row, Setting, ours
from musterpoint.drill import code_log, simulate
from musterpoint.drill.logs.writing import log_frame

EVENTS = 1_000_000


def rows(setting: Setting) -> Iterator[Row]:
    scratch = setting.scratch
    run = ours("simulate", "--crew", 150, "--runs", 1000, "-o", scratch / "drills")
    yield Row("`simulate`, 1,000 drills of 150 people", str(run), "", "20 s", run.seconds <= 20)
    run = ours("simulate", "--crew", 150, "-o", scratch / "one")
    yield Row("`simulate`, one drill of 150 people", str(run))

    frame = log_frame(simulate(crew=150, runs=285, profile="trained=3,novice=1").log)
    if frame.height < EVENTS:
        raise RuntimeError(f"the log has only {frame.height:,} events")
    since = pl.duration(milliseconds=(pl.col("time") * 1000).round().cast(pl.Int64))
    stamped = frame.with_columns(time=pl.lit(datetime(2031, 3, 4, 9)) + since)
    writers = {
        "CSV": ("events.csv", frame.write_csv),
        "shuffled, with timestamps": (
            "mixed.csv",
            stamped.sample(fraction=1, shuffle=True, seed=0).write_csv,
        ),
        "JSON Lines": ("events.jsonl", frame.write_ndjson),
    }
    for form, (name, write) in writers.items():
        write(scratch / name)
        run = ours("assess", scratch / name, "-o", scratch / "beliefs.csv")
        work = f"coding and assessing a log of {frame.height:,} events, {form}"
        yield Row(work, str(run), "", "5 s", run.seconds <= 5)

    log, seconds = simulate(crew=30).log, []
    for now in range(0, 300, 5):
        start = time.perf_counter()
        code_log(log, now)
        seconds.append(time.perf_counter() - start)
    yield Row(
        "coding a running drill of 30 people, in process", f"{sorted(seconds)[30] * 1e3:.1f} ms"
    )

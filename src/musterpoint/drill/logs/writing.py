"""A log as a file that carries its own site and deck."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from musterpoint.awareness.tables import check_suffix, write_table
from musterpoint.common.files import PathLike, replacing
from musterpoint.drill.logs.events import EVENTS, SETUP, Kind
from musterpoint.drill.logs.log import Log
from musterpoint.drill.logs.setup import setup_rows


def write_log(log: Log, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Write CSV, TSV, XLSX or JSON Lines, as the suffix says, and never over one of `inputs`."""
    if check_suffix(path, (".csv", ".tsv", ".xlsx", ".jsonl")) != ".jsonl":
        write_table(log_frame(log), path, inputs)
        return
    with replacing(path, inputs) as scratch, open(scratch, "wb") as file:
        log_frame(log).write_ndjson(file)


def log_frame(log: Log) -> pl.DataFrame:
    """The events in order of run and time, then the setup rows."""
    order = (
        pl.DataFrame({"run": log.run, "time": log.time, "person": log.person, "kind": log.kind})
        .select(pl.arg_sort_by("run", "time", "person", "kind", maintain_order=True))
        .to_series()
        .to_numpy()
    )
    subjects = [(None, *log.subjects(kind)) for kind in Kind]
    offsets = np.cumsum([1, *map(len, subjects)])

    def texts(names: Iterable[str | None], codes: np.ndarray) -> pl.Series:
        return pl.Series(list(names), dtype=pl.String).gather(codes[order])

    columns = {
        "run": texts(log.runs, log.run),
        "time": log.time[order],
        "participant": texts((None, *log.names), log.person + 1),
        "event": texts(EVENTS, log.kind),
        "subject": texts((n for names in subjects for n in names), offsets[log.kind] + log.subject),
    }
    if not any(log.runs):
        del columns["run"]
    setup = pl.DataFrame({"subject": list(setup_rows(log))})
    setup = setup.with_columns(time=pl.lit(0.0), event=pl.lit(SETUP))
    return pl.concat([pl.DataFrame(columns), setup], how="diagonal")

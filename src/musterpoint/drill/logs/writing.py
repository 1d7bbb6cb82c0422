"""A log as a file that carries its own site and deck."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import polars as pl

from musterpoint.awareness.tables.writing import TABLE_SUFFIXES, check_suffix, guarded, write_table
from musterpoint.common.files import PathLike, replacing
from musterpoint.drill.logs.events import EVENTS, SETUP, Kind
from musterpoint.drill.logs.log import Log
from musterpoint.drill.logs.setup import setup_rows

_BLOCK = 1_000_000


def write_log(log: Log, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Write CSV, TSV, XLSX or JSON Lines, as the suffix says, and never over one of `inputs`."""
    suffix = check_suffix(path, (*TABLE_SUFFIXES, ".jsonl"))
    if suffix in (".tsv", ".xlsx"):
        write_table(log_frame(log), path, inputs)
        return
    with replacing(path, inputs) as scratch, open(scratch, "wb") as file:
        for number, block in enumerate(_blocks(log)):
            if suffix == ".jsonl":
                block.write_ndjson(file)
            else:
                guarded(block).write_csv(file, include_header=number == 0)


def log_frame(log: Log) -> pl.DataFrame:
    """The events in order of run and time, then the setup rows."""
    return pl.concat(_blocks(log))


def _blocks(log: Log) -> Iterator[pl.DataFrame]:
    keys = pl.DataFrame({"run": log.run, "time": log.time, "person": log.person, "kind": log.kind})
    order = keys.select(pl.arg_sort_by(keys.columns, maintain_order=True)).to_series().to_numpy()
    named = [(None, *log.subjects(kind)) for kind in Kind]
    offsets = np.cumsum([1, *map(len, named)])
    runs, people, events, subjects = (
        pl.Series(list(names), dtype=pl.String)
        for names in (log.runs, (None, *log.names), EVENTS, chain(*named))
    )
    for first in range(0, max(len(order), 1), _BLOCK):
        rows = order[first : first + _BLOCK]
        block = pl.DataFrame(
            {
                "run": runs.gather(log.run[rows]),
                "time": log.time[rows],
                "participant": people.gather(log.person[rows] + 1),
                "event": events.gather(log.kind[rows]),
                "subject": subjects.gather(offsets[log.kind[rows]] + log.subject[rows]),
            }
        )
        if not any(log.runs):
            block = block.drop("run")
        yield block
    setup = pl.DataFrame({"subject": list(setup_rows(log))})
    setup = setup.with_columns(time=pl.lit(0.0), event=pl.lit(SETUP))
    yield pl.concat([block.clear(), setup], how="diagonal")

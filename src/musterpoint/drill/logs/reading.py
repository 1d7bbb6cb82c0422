"""From a file, or from events in memory, to a checked log."""

import os
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from musterpoint.awareness.site import SiteLike, load_site
from musterpoint.awareness.tables import Table, read_table
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError, listing
from musterpoint.common.files import PathLike, decode, read_bytes
from musterpoint.drill.deck import Deck
from musterpoint.drill.logs.events import (
    PERSONAL,
    RECORDS,
    Event,
    Kind,
    is_json_lines,
    is_log_header,
)
from musterpoint.drill.logs.jsonlines import read_json_lines
from musterpoint.drill.logs.log import Log
from musterpoint.drill.logs.rows import Rows
from musterpoint.drill.logs.setup import Setup, read_setup
from musterpoint.drill.logs.subjects import read_subjects
from musterpoint.drill.logs.times import check_pace, read_times
from musterpoint.drill.scenario import ScenarioLike, load_scenario


def read_log(
    source: PathLike | Table,
    data: bytes | None = None,
    *,
    site: SiteLike = None,
    scenario: ScenarioLike = None,
) -> Log:
    """Read a log in CSV, TSV, XLSX or JSON Lines. With `data`, `source` is only its name.

    `site`, and the site and deck of `scenario`, take the place of any that the log names.
    """
    table = source if isinstance(source, Table) else _read_table(os.fspath(source), data)
    if len(table) > limits.LOG_EVENTS:
        raise LimitError(f"a log may hold up to {limits.LOG_EVENTS:,} events", table.source)
    deck = None
    if scenario is not None:
        script = load_scenario(scenario)
        site, deck = site or script.site, script.deck
    rows = Rows(table)
    log = _checked(rows, read_setup(rows.setup, table.source, site, deck))
    if not log.names:
        raise InputError("no event here is about a participant", table.source)
    check_pace(log)
    return log


def log_of_events(
    events: Iterable[Event],
    site: SiteLike,
    deck: Deck | None,
    title: str,
    records: Iterable[str] | None,
) -> Log:
    recorded = None if records is None else frozenset(records)
    if recorded and (strangers := recorded.difference(RECORDS)):
        raise InputError(f"records may name {listing(RECORDS)}, not {listing(strangers)}")
    texts = [(str(time), *rest) for time, *rest in events]
    cells = pl.DataFrame(texts, dict.fromkeys(Event._fields, pl.String), orient="row")
    rows = Rows(Table("the events", Event._fields, cells, np.arange(1, cells.height + 1)))
    if rows.setup:
        raise InputError("setup rows belong in files; give the site and deck", rows.setup[0][1])
    return _checked(rows, Setup(load_site(site), deck, recorded, title))


def _read_table(name: str, data: bytes | None) -> Table:
    data = read_bytes(name) if data is None else data
    if is_json_lines(name, data):
        return read_json_lines(decode(data, name), name)
    return read_table(data, is_log_header, name=name)


def _checked(rows: Rows, setup: Setup) -> Log:
    runs, run = rows.labels("run")
    if runs:
        rows.refuse(run < 0, "run", "this event has no run, but others do")
    runs, run = runs or [""], np.maximum(run, 0)
    if len({text for text, _ in rows.setup}) < len(rows.setup):
        ends = rows.kind == Kind.END
        again = ends & (np.bincount(run[ends], minlength=len(runs))[run] > 1)
        rows.refuse(again, "event", "several logs are joined here; give each its own run")
    time = read_times(rows.text("time"), run, lambda row: rows.place(row, "time"))

    names, name = rows.labels("participant")
    named = name >= 0
    rows.refuse(
        (rows.kind >= PERSONAL[0]) & ~named, "participant", "this event needs a participant"
    )
    # A person is a name within a run.
    person = np.full(len(run), -1, np.int32)
    pairs = run[named] * np.int64(len(names)) + name[named]
    people, person[named] = np.unique(pairs, return_inverse=True)
    run_of, name_of = np.divmod(people, max(len(names), 1))

    areas, subject = read_subjects(rows, setup.site, setup.deck)
    log = Log(
        runs=tuple(runs),
        names=tuple(names[index] for index in name_of.tolist()),
        run_of=run_of.astype(np.int32),
        areas=areas,
        time=time,
        run=run,
        person=person,
        kind=rows.kind,
        subject=subject,
        source=rows.source,
        **setup._asdict(),
    )
    return _in_solo_runs(log) if (named & (rows.kind < PERSONAL[0])).any() else log


def _in_solo_runs(log: Log) -> Log:
    """Where signals name a participant, as in solo training, everyone gets a run of their own."""
    own, shared = np.flatnonzero(log.person >= 0), np.flatnonzero(log.person < 0)
    entry, hearer = log.members(log.run[shared])
    rows = np.concatenate([own, shared[entry]])
    person = np.concatenate([log.person[own], hearer]).astype(np.int32)
    return replace(
        log,
        runs=tuple(log.runs[run] for run in log.run_of.tolist()),
        run_of=np.arange(len(log.names), dtype=np.int32),
        time=log.time[rows],
        run=person,
        person=person,
        kind=log.kind[rows],
        subject=log.subject[rows],
    )

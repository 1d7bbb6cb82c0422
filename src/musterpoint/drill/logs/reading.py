"""From a table of events to a checked log."""

import os
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from musterpoint.awareness.site import Site, SiteLike, load_site
from musterpoint.awareness.tables import Table, read_table
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError, listing, suggestion, warn
from musterpoint.common.files import PathLike, decode, read_bytes
from musterpoint.drill.deck import Deck
from musterpoint.drill.logs import events
from musterpoint.drill.logs.events import SECTIONS, Event, Kind, fold
from musterpoint.drill.logs.foreign import check_pace, on_built_in_deck, split_sessions
from musterpoint.drill.logs.log import Log
from musterpoint.drill.logs.setup import Setup, read_setup
from musterpoint.drill.logs.times import read_times
from musterpoint.drill.scenario import ScenarioLike, load_scenario

Codes = NDArray[np.int32]
_SETUP = len(Kind)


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
    if not isinstance(source, Table):
        name, data = os.fspath(source), read_bytes(source) if data is None else data
        if events.is_json_lines(name, data):
            from musterpoint.drill.logs.jsonlines import read_json_lines

            source = read_json_lines(decode(data, name), name)
        else:
            source = read_table(data, events.is_log_header, name=name)
    script = None if scenario is None else load_scenario(scenario)
    given = load_site(site) if site is not None else script.site if script else None
    rows = _Rows(source)
    setup = read_setup(rows.setup, source.source, given, script.deck if script else None)
    log = split_sessions(rows.log(setup))
    if not log.names:
        raise InputError("no event here is about a participant", source.source)
    check_pace(log)
    if setup.records is None and log.site.threats and "threat" not in log.records:
        warn(
            "no threat comes into anybody's view, so whether they saw one is not observed; if "
            'yours logs threats, list "threat" under records in a setup row',
            log.source,
        )
    if log.deck and (strange := log.areas[len(log.deck.areas) :]):
        warn(f"routes are not followed through {listing(strange)}: not on the deck", log.source)
    log = log if log.deck else on_built_in_deck(log)
    if not log.deck and log.areas:
        warn(
            "with no deck, an intention shows only on arrival; give one with --scenario", log.source
        )
    return log


def log_of_events(
    given: Iterable[Event],
    site: SiteLike,
    deck: Deck | None,
    title: str,
    records: Iterable[str] | None,
) -> Log:
    columns = list(zip(*given, strict=True)) or [()] * len(Event._fields)
    cells = pl.DataFrame(
        pl.Series(name, list(map(str, values)) if name == "time" else values, pl.String)
        for name, values in zip(Event._fields, columns, strict=True)
    )
    table = Table("the events", Event._fields, cells, np.arange(1, cells.height + 1))
    recorded = None if records is None else frozenset(records)
    if unknown := (recorded or frozenset()) - set(events.RECORDS):
        raise InputError(f"records may name {listing(events.RECORDS)}, not {listing(unknown)}")
    rows = _Rows(table)
    if rows.setup:
        raise InputError("setup rows belong in files; give the site and deck", rows.setup[0][1])
    return split_sessions(rows.log(Setup(load_site(site), deck, recorded, title)))


class _Rows:
    """A table's events, apart from its setup rows."""

    def __init__(self, table: Table) -> None:
        if len(table) > limits.LOG_EVENTS:
            raise LimitError(f"a log may hold up to {limits.LOG_EVENTS:,} events", table.source)
        self.table, self.columns = table, _columns(table)
        self.rows = np.arange(len(table))
        texts, codes = self.distinct("event")
        names = [events.EVENT_NAMES.get(fold(text or "")) for text in texts]
        known = [*events.EVENTS, events.SETUP]
        kind = np.array([known.index(name) if name else -1 for name in names], np.int8)[codes]
        if (row := _first(kind < 0)) is not None:
            raise _unknown(texts[codes[row]], "event", known, self.place(row, "event"))
        setup = np.flatnonzero(kind == _SETUP).tolist()
        subjects = self.text("subject").gather(setup).to_list() if setup else []
        self.setup = [
            (text or "", self.place(row, "subject"))
            for row, text in zip(setup, subjects, strict=True)
        ]
        self.rows = np.flatnonzero(kind != _SETUP)
        self.kind = kind[self.rows]

    def text(self, name: str) -> pl.Series:
        found = [self.table.column(index).gather(self.rows) for index in self.columns[name]]
        return pl.select(pl.coalesce(found)).to_series()

    def distinct(self, name: str) -> tuple[list[str | None], Codes]:
        if not self.columns[name] or not len(self.rows):
            return [None], np.zeros(len(self.rows), np.int32)
        column = self.text(name)
        texts = column.drop_nulls().unique().sort()
        codes = column.cast(pl.Enum(texts)).to_physical().cast(pl.Int32).fill_null(len(texts))
        return [*texts, None], codes.to_numpy()

    def place(self, row: int, name: str) -> str:
        return self.table.place(int(self.rows[row]), self.columns[name][0])

    def refuse(self, wrong: NDArray[np.bool_], name: str, why: str) -> None:
        if (row := _first(wrong)) is not None:
            raise InputError(why, self.place(row, name))

    def labels(self, name: str) -> tuple[list[str], Codes]:
        """Names in natural order (P2 before P10), whatever their letter case; -1 is blank."""
        texts, codes = self.distinct(name)
        written = pl.Series(texts[:-1], dtype=pl.String)
        folded = written.str.normalize("NFC").str.to_lowercase().str.replace_all(r"\s+", " ")
        padded = folded.str.replace_all(r"(\d+)", "0" * 11 + "$1")
        frame = pl.DataFrame(
            {"key": padded.str.replace_all(r"0*(\d{12})", "$1"), "folded": folded, "text": written}
        )
        ranked = frame.with_columns(rank=pl.struct("key", "folded").rank("dense").cast(pl.Int32))
        names = ranked.unique("rank", keep="first").sort("rank")["text"].to_list()
        return names, np.append(ranked["rank"].to_numpy() - 1, -1).astype(np.int32)[codes]

    def log(self, setup: Setup) -> Log:
        runs, run = self.labels("run")
        if runs:
            self.refuse(run < 0, "run", "this event has no run, but others do")
        runs, run = runs or [""], np.maximum(run, 0)
        time = read_times(self.text("time"), run, lambda row: self.place(row, "time"))
        names, name = self.labels("participant")
        personal = self.kind >= events.PERSONAL[0]
        self.refuse(personal & (name < 0), "participant", "this event needs a participant")
        if len({text for text, _ in self.setup}) < len(self.setup):
            ends = np.bincount(run[self.kind == Kind.END], minlength=len(runs))
            joined = (self.kind == Kind.END) & (ends[run] > 1)
            self.refuse(joined, "event", "several logs are joined here; give each its own run")
        areas, subject = self.subjects(setup.site, setup.deck)
        pairs, inverse = np.unique(
            run[name >= 0] * np.int64(len(names)) + name[name >= 0], return_inverse=True
        )
        person = np.full(len(run), -1, np.int32)
        person[name >= 0] = inverse
        run_of, name_of = np.divmod(pairs, max(len(names), 1))
        present = {events.EVENTS[kind] for kind in np.flatnonzero(np.bincount(self.kind))}
        return Log(
            setup.site,
            setup.deck,
            tuple(runs),
            tuple(names[index] for index in name_of.tolist()),
            run_of.astype(np.int32),
            areas,
            time,
            run,
            person,
            self.kind,
            subject,
            frozenset(present & set(events.RECORDS) if setup.records is None else setup.records),
            setup.title,
            setup.simulated,
            self.table.source,
        )

    def subjects(self, site: Site, deck: Deck | None) -> tuple[tuple[str, ...], Codes]:
        """The areas named, and each event's subject as a position among those of its kind."""
        texts, codes = self.distinct("subject")
        subject = np.full(len(codes), -1, np.int32)
        areas = {a.name.casefold(): a.name for a in deck.areas} if deck else {}
        for kind in (Kind.ENTER, *SECTIONS):
            rows = np.flatnonzero(self.kind == kind)
            used = np.flatnonzero(np.bincount(codes[rows], minlength=len(texts))).tolist()
            if kind == Kind.ENTER:
                for text in filter(None, (texts[code] for code in used)):
                    areas.setdefault(text.casefold(), text)
                known = list(areas.values())
                positions = {name: position for position, name in enumerate(areas)}
            else:
                known = list(getattr(site, SECTIONS[kind]))
                positions = {
                    spell(n): i for spell in (fold, str.lower) for i, n in enumerate(known)
                }
            lookup = np.full(len(texts), -1, np.int32)
            for code in used:
                text = texts[code] or ""
                lookup[code] = positions.get(text.casefold(), positions.get(fold(text), -1))
                if lookup[code] < 0 and (text or kind > Kind.ANNOUNCEMENT_END):
                    place = self.place(rows[np.argmax(codes[rows] == code)], "subject")
                    what = {Kind.ENTER: "area", Kind.MUSTER: "station"}.get(kind)
                    what = what or events.EVENTS[kind].removesuffix("_end")
                    raise _unknown(text, what, known, place, f" on the site {site.name}")
            subject[rows] = lookup[codes[rows]]
        return tuple(areas.values()), subject


def _columns(table: Table) -> dict[str, list[int]]:
    """Where each column is. Its own name wins over another spelling, which is then an extra."""
    folded = [fold(header) for header in table.headers]
    columns = {}
    for name in events.COLUMNS:
        spelt = [i for i, text in enumerate(folded) if events.COLUMN_NAMES.get(text) == name]
        columns[name] = found = [i for i in spelt if folded[i] == name] or spelt
        # In JSON Lines, each line may spell a key in its own way.
        if len(found) > 1 and (np.sum([table.column(i).is_not_null() for i in found], 0) > 1).any():
            raise InputError(f"two columns give the {name}", table.place(None, found[1]))
        if not found and name != "run":
            raise InputError(
                f"a log needs the columns time, participant, event and subject; {name} is missing",
                table.source,
            )
    return columns


def _first(wrong: NDArray[np.bool_]) -> int | None:
    return int(np.argmax(wrong)) if wrong.any() else None


def _unknown(
    text: str | None, what: str, known: Sequence[str], place: str, where: str = ""
) -> InputError:
    if not text:
        return InputError(f"the {what} is missing", place)
    hint = suggestion(text, known) or f"; there are {listing(known, 13) or 'none'}"
    return InputError(f"there is no {what} {text[:60]!r}{where}{hint}", place)

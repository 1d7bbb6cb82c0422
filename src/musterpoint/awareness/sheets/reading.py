"""From a table to a sheet."""

from dataclasses import replace
from typing import Literal, TypeAlias, Union

import numpy as np
import polars as pl
from numpy.typing import NDArray

from musterpoint.awareness.profile import ProfileLike
from musterpoint.awareness.sheets.cells import ADVICE, CROSS, TICKS, cell_value, plain
from musterpoint.awareness.sheets.headers import Layout, is_sheet_header, read_layout
from musterpoint.awareness.sheets.origin import is_site_header, named_site
from musterpoint.awareness.sheets.sheet import PARTICIPANT, Sheet
from musterpoint.awareness.site import SiteLike, load_site
from musterpoint.awareness.tables import Table, TableSource, read_table
from musterpoint.awareness.tables.table import column_letters
from musterpoint.awareness.vocabulary import Vocabulary, label
from musterpoint.common.errors import InputError, listing, warn
from musterpoint.mln import FALSE, UNOBSERVED, Atom

Blanks: TypeAlias = Literal["unobserved", "false"] | None
SheetSource: TypeAlias = Union[TableSource, Table, Sheet]  # noqa: UP007

_BLANK = -1
# A comment mark, a rule of punctuation, "Source: ...", or a sentence.
_REMARK = r"^(#|//|\*)\s|^```|^[[:punct:] ]{3,}$|: |(\S+ ){5}"


def read_sheet(
    source: SheetSource,
    profile: ProfileLike = None,
    site: SiteLike = None,
    *,
    blanks: Blanks = None,
    worksheet: str | None = None,
    name: str | None = None,
) -> Sheet:
    """Read a CSV, TSV or XLSX file, its bytes, or a Polars or pandas frame.

    A blank cue is not observed, unless `blanks` is "false". Where no cell says no, `blanks` must
    be given. A blank outcome is always missing. Without `site`, it is the one that the sheet
    names, or else the default.
    """
    if blanks not in (None, "unobserved", "false"):
        raise InputError(f'blanks must be "unobserved" or "false", not {blanks!r}')
    if isinstance(source, Sheet):
        return source if site is None else replace(source, site=load_site(site))
    if not isinstance(source, Table):
        source = read_table(source, is_sheet_header, name=name, worksheet=worksheet)
    vocabulary = Vocabulary(named_site(source) if site is None else site, profile)
    layout = read_layout(source, vocabulary)
    table = _without_remarks(source, layout)
    if not len(table):
        raise InputError("there is a header, but no participant under it", table.source)
    columns = _read_cells(table, layout)
    names = _participants(table, layout.participant)
    _warn_of_empty_rows(table, names, columns)
    cues = [atom for atom in columns if vocabulary.role(atom) == "cue"]
    if blanks is None:
        _check_blanks(table, layout, columns, cues)
        _warn_of_empty_columns(table, columns, cues)
    for atom, cells in columns.items():
        cells[cells == _BLANK] = FALSE if blanks == "false" and atom in cues else UNOBSERVED
    return Sheet.of(names, columns, vocabulary, extras=_extras(table, layout), source=table.source)


def _without_remarks(table: Table, layout: Layout) -> Table:
    """Drop lines such as "# second shift" or a footnote, unless they hold observations too."""
    remark = table.column(0).str.contains(_REMARK).fill_null(False)
    if not remark.any():
        return table
    for column in layout.atoms.values():
        texts, codes = table.distinct(column)
        silent = np.array([text is None or cell_value(text) is None for text in texts])
        remark &= pl.Series(silent[codes])
    if remark.any():
        rows = listing(table.row_numbers[remark.to_numpy()])
        warn(f"skipped what looks like a remark and not a person, in row {rows}", table.source)
    return table.filter(~remark.to_numpy())


def _read_cells(table: Table, layout: Layout) -> dict[Atom, NDArray[np.int8]]:
    columns = {}
    first_cross = first_tick = None
    for atom, column in layout.atoms.items():
        texts, codes = table.distinct(column)
        values = [_BLANK if text is None else cell_value(text) for text in texts]
        for code, (text, value) in enumerate(zip(texts, values, strict=True)):
            word = plain(text or "")
            if value is not None and word != CROSS and word not in TICKS:
                continue
            cell = int(np.argmax(codes == code)), column
            if value is None:
                raise InputError(f"cannot read {str(text)[:60]!r}; {ADVICE}", table.place(*cell))
            if word == CROSS:
                first_cross = first_cross or cell
            else:
                first_tick = first_tick or cell
        columns[atom] = np.array(values, np.int8)[codes]
    if first_cross and first_tick:
        raise InputError(
            f"x usually means yes, but beside the tick in {table.cell(*first_tick)} it may mean "
            "no; write yes or no instead",
            table.place(*first_cross),
        )
    return columns


def _participants(table: Table, column: int) -> pl.Series:
    names = table.column(column)
    if names.null_count():
        row = names.is_null().arg_true()[0]
        raise InputError("this row has no participant's name", table.place(row, column))
    if names.n_unique() < len(names):
        row = (~names.is_first_distinct()).arg_true()[0]
        first = table.cell((names == names[row]).arg_true()[0], column)
        raise InputError(
            f"the participant {names[row][:100]} is repeated from {first}; "
            "give each row a name of its own",
            table.place(row, column),
        )
    return names


def _warn_of_empty_rows(
    table: Table, names: pl.Series, columns: dict[Atom, NDArray[np.int8]]
) -> None:
    empty = np.ones(len(table), bool)
    for cells in columns.values():
        empty &= cells == _BLANK
    if empty.any():
        rows = zip(names.filter(empty), table.row_numbers[empty].tolist(), strict=True)
        some = listing((f"{name[:40]} (row {number})" for name, number in rows), 5)
        warn(f"nothing is recorded for {some}", table.source)


def _warn_of_empty_columns(
    table: Table, columns: dict[Atom, NDArray[np.int8]], cues: list[Atom]
) -> None:
    if empty := [label(cue) for cue in cues if (columns[cue] == _BLANK).all()]:
        warn(
            f"nothing is recorded under {listing(empty, 4)}, so anybody may have had such a cue "
            "unseen; delete the columns of cues that the drill did not offer",
            table.source,
        )


def _check_blanks(
    table: Table, layout: Layout, columns: dict[Atom, NDArray[np.int8]], cues: list[Atom]
) -> None:
    """On a sheet where only the yeses are marked, a blank may well mean no."""
    if any((columns[cue] == FALSE).any() for cue in cues):
        return
    gap = next((cue for cue in cues if (columns[cue] == _BLANK).any()), None)
    if gap is None:
        return
    place = table.place(int(np.argmax(columns[gap] == _BLANK)), layout.atoms[gap])
    if any((cells == FALSE).any() for cells in columns.values()):
        warn("no cue is marked no; blanks are read as not observed (see --blanks false)", place)
        return
    raise InputError(
        "this blank is ambiguous, because no cell of the sheet says no. Give --blanks false if "
        "blank means no, or --blanks unobserved if it means not observed",
        place,
    )


def _extras(table: Table, layout: Layout) -> pl.DataFrame:
    """The other columns, under names that are not taken."""
    extras: dict[str, pl.Series] = {}
    for column in layout.extras:
        name, cells = table.headers[column], table.column(column)
        if (not name or is_site_header(name)) and not cells.count():
            continue
        stray = not name and column > layout.participant
        if stray and all(cell_value(text) is not None for text in cells.drop_nulls().unique()):
            row = cells.is_not_null().arg_true()[0]
            message = "this looks like an observation, but its column has no name"
            raise InputError(message, table.place(row, column))
        letters = column_letters(table.first_column + column)
        name = name or f"column {letters}"
        while name in extras or name == PARTICIPANT:
            name = f"{name} ({letters})"
        extras[name] = cells
    return pl.DataFrame(extras)

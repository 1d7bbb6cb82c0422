"""CSV and TSV, with whichever separator the header uses."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

import polars as pl

from musterpoint.awareness.tables.table import (
    Table,
    check_size,
    column_letters,
    find_header,
    make_table,
)
from musterpoint.common import limits
from musterpoint.common.errors import InputError

if TYPE_CHECKING:
    from _csv import Reader

SEPARATORS = ",;\t|"
_NO_HEADER = (
    f"found no header in the first {limits.HEADER_ROWS} rows or {limits.HEADER_CHARACTERS:,} "
    "characters; a table starts with a row of column names, such as participant"
)


def read_delimited(text: str, source: str, known: Callable[[str], bool]) -> Table:
    if "\0" in text:
        raise InputError("this is not a table of text; save it as CSV (UTF-8) or XLSX", source)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    top = text[: limits.HEADER_CHARACTERS].split("\n")[: limits.HEADER_ROWS]
    found = {mark: find_header(_top_rows(top, mark), known) for mark in SEPARATORS}
    separator = max(found, key=lambda mark: (found[mark].known, len(found[mark].cells)))
    header = found[separator]
    if not header.cells:
        blank = not text.strip(f"{SEPARATORS} \n")
        raise InputError("there is no table here: it is empty" if blank else _NO_HEADER, source)
    # A quoted cell may hold line breaks, so the header's row and its last line may differ.
    reader = _reader(top, separator)
    with suppress(csv.Error):
        list(islice(reader, header.row + 1))
    body = text[sum(len(line) + 1 for line in top[: reader.line_num]) :]
    check_size(body.count("\n"), len(header.cells), source, limits.TABLE_CELLS)
    names = [str(index) for index in range(len(header.cells))]
    cells = _read_regular(body, separator, names)
    if cells is None and not header.known:
        raise InputError(_NO_HEADER, source)
    if cells is None:
        cells = _read_irregular(body, separator, names, source, header.row + 2)
    return make_table(source, header.cells, cells, header.row + 1, guarded=True)


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> "Reader":
    ended = (line + "\n" for line in lines)
    return csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=strict)


def _top_rows(lines: list[str], separator: str) -> Iterator[list[str]]:
    with suppress(csv.Error):
        for row in _reader(lines, separator):
            yield _rejoin(row, separator) if len(row) <= limits.TABLE_COLUMNS else row


def _rejoin(cells: list[str], separator: str) -> list[str]:
    """Mend names such as L(GPA,T0) that were typed without quotes and split at the comma."""
    mended: list[str] = []
    opened = None
    for cell in cells:
        mended.append(cell)
        if cell.count("(") > cell.count(")"):
            opened = len(mended) - 1
        elif opened is not None and ("(" in cell or ")" in cell):
            if "(" not in cell:
                mended[opened:] = [separator.join(mended[opened:])]
            opened = None
    return mended


def _read_regular(body: str, separator: str, names: list[str]) -> pl.DataFrame | None:
    """Read at full speed, or give None where Polars' strict quoting does not hold."""
    mark = re.escape(separator)
    # A quotation mark inside a cell, or after a separator and a space.
    if re.search(f'"(?:(?<=[^{mark}\n"]")[^{mark}\n"]|(?<=[{mark}] "))', body):
        return None
    # One spare column, since some exports end each row with a separator.
    data = f"{separator.join([*names, 'spare'])}\n{body}".encode()
    try:
        cells = pl.read_csv(data, separator=separator, infer_schema=False)
    except pl.exceptions.PolarsError:
        return None
    return None if cells["spare"].count() else cells.drop("spare")


def _read_irregular(
    body: str, separator: str, names: list[str], source: str, first_row: int
) -> pl.DataFrame:
    """Read what was typed by hand, such as `5" pipe`, or name the row that is at fault."""
    rows: list[list[str]] = []
    width = len(names)
    # The csv module allows spaces before a quoted cell, but not after it.
    body = re.sub(f'" +(?=[{re.escape(separator)}\n]|$)', '"', body)
    try:
        for row in _reader(body.split("\n"), separator, strict=True):
            if any(cell.strip() for cell in row[width:]):
                number = first_row + len(rows)
                raise InputError(
                    f"the row has more cells than the header's {width}; "
                    f"put quotation marks around text that holds {separator!r}",
                    f"{source}, cell {column_letters(width)}{number} (row {number})",
                )
            rows.append(row[:width] + [""] * (width - len(row)))
    except csv.Error as error:
        raise InputError(
            f"a quotation mark is out of place or never closed ({error})",
            f"{source}, row {first_row + len(rows)}",
        ) from None
    return pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")

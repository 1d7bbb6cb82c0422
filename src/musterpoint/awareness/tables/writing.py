"""Tables written so that users' text stays text, and reads back the same."""

import io
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from musterpoint.awareness.tables.table import guard_formulas
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError
from musterpoint.common.files import PathLike, replacing

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
# Widths of a worksheet's columns and of its printed page, in characters.
_NARROWEST, _WIDEST, _PADDING, _PAGE_WIDTH = 9, 100, 4, 170
_ROWS_MEASURED = 1000
_RIGHT = {"align": "right", "indent": 1}


def check_suffix(path: PathLike, suffixes: Sequence[str]) -> str:
    """The path's suffix in lower case, if it is one of `suffixes`."""
    suffix = Path(path).suffix.lower()
    if suffix not in suffixes:
        raise InputError(f"the name must end in {' or '.join(suffixes)}", os.fspath(path))
    return suffix


def write_table(
    frame: pl.DataFrame,
    path: PathLike,
    inputs: Iterable[PathLike] = (),
    *,
    decimals: int | None = None,
) -> None:
    """Write CSV, TSV or XLSX, as the suffix says, and never over one of `inputs`."""
    suffix = check_suffix(path, TABLE_SUFFIXES)
    if suffix == ".xlsx":
        write_workbook({"Table": frame}, path, inputs)
        return
    separator = "," if suffix == ".csv" else "\t"
    with replacing(path, inputs) as scratch, open(scratch, "wb") as file:
        guarded(frame).write_csv(file, separator=separator, float_precision=decimals)


def guarded(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with no text, in a cell or a header, that a spreadsheet would run."""
    textual = (pl.String, pl.Categorical, pl.Enum)
    names = guard_formulas(pl.Series(frame.columns, dtype=pl.String))
    columns = [
        guard_formulas(column.cast(pl.String)) if column.dtype in textual else column
        for column in frame.iter_columns()
    ]
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


@contextmanager
def new_workbook(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Any]:
    """Yield an XlsxWriter workbook, to be filled row by row, and save it at `path`."""
    import tempfile

    import xlsxwriter

    # XlsxWriter leaves its own scratch files behind when stopped, so they get a folder.
    with replacing(path, inputs) as scratch, tempfile.TemporaryDirectory() as folder:
        packed = io.BytesIO()
        book = xlsxwriter.Workbook(packed, {"constant_memory": True, "tmpdir": folder})
        yield book
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
        scratch.write_bytes(packed.getbuffer())


def write_workbook(
    frames: Mapping[str, pl.DataFrame], path: PathLike, inputs: Iterable[PathLike] = ()
) -> None:
    """Write an XLSX workbook with a worksheet for each frame."""
    for frame in frames.values():
        if frame.height >= limits.WORKSHEET_ROWS or frame.width > limits.TABLE_COLUMNS:
            raise LimitError("the table is too large for a worksheet; write CSV", os.fspath(path))
    with new_workbook(path, inputs) as book:
        for name, frame in frames.items():
            add_worksheet(book, name, frame)


def add_worksheet(book: Any, name: str, frame: pl.DataFrame) -> None:
    """Add a frame under a frozen header. Each cell is written by type, so no text is run."""
    sheet = book.add_worksheet(name)
    look = {"bold": True, "bottom": 1, "bg_color": "#E8EEF4"}
    left, right = book.add_format(look), book.add_format(look | _RIGHT)
    whole, fraction = book.add_format(_RIGHT), book.add_format(_RIGHT | {"num_format": "0.000"})
    frame = frame.with_columns(
        column.fill_nan(None) if column.dtype.is_float() else column.cast(pl.String)
        for column in frame.iter_columns()
        if not column.dtype.is_integer()
    )
    writers, widths = [], []
    for index, column in enumerate(frame.iter_columns()):
        textual = column.dtype == pl.String
        texts = column.head(_ROWS_MEASURED).drop_nulls().to_list() if textual else []
        width = max(map(len, [column.name, *texts])) + _PADDING
        widths.append(min(max(width, _NARROWEST), _WIDEST))
        number = fraction if column.dtype.is_float() else whole
        sheet.set_column(index, index, widths[-1], None if textual else number)
        write_cell(sheet, 0, index, column.name, left if textual else right)
        writers.append(write_cell if textual else type(sheet).write_number)
    sheet.freeze_panes(1, 1)
    set_up_pages(sheet, sum(widths))
    for number, row in enumerate(frame.iter_rows(), 1):
        for index, value in enumerate(row):
            if value is not None:
                writers[index](sheet, number, index, value)


def set_up_pages(sheet: Any, width: int, header_rows: int = 1) -> None:
    """Print a worksheet `width` characters wide with its header and first column on each page."""
    sheet.set_landscape()
    sheet.set_margins(left=0.4, right=0.4)
    sheet.repeat_rows(0, header_rows - 1)
    sheet.repeat_columns(0)
    sheet.fit_to_pages(math.ceil(width / _PAGE_WIDTH), 0)


def write_cell(sheet: Any, row: int, column: int, text: str, style: Any = None) -> None:
    # XlsxWriter takes text inside <r>...</r> for XML of its own; readers trim the space.
    padded = text + " " if text.startswith("<r>") else text
    if sheet.write_string(row, column, padded, style):
        raise LimitError(f"row {row + 1} holds text too long for a worksheet's cell; write CSV")

"""Tables written so that users' text stays text, and reads back the same."""

import io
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
    suffix = check_suffix(path, (".csv", ".tsv", ".xlsx"))
    if suffix == ".xlsx":
        write_workbook({"Table": frame}, path, inputs)
        return
    separator = "," if suffix == ".csv" else "\t"
    with replacing(path, inputs) as scratch, open(scratch, "wb") as file:
        _guarded(frame).write_csv(file, separator=separator, float_precision=decimals)


def csv_text(frame: pl.DataFrame, *, decimals: int | None = None) -> str:
    return _guarded(frame).write_csv(float_precision=decimals)


def _guarded(frame: pl.DataFrame) -> pl.DataFrame:
    textual = (pl.String, pl.Categorical, pl.Enum)
    names = guard_formulas(pl.Series(frame.columns, dtype=pl.String))
    return pl.DataFrame(
        (guard_formulas(column.cast(pl.String)) if column.dtype in textual else column).alias(name)
        for name, column in zip(names, frame.iter_columns(), strict=True)
    )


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


def add_worksheet(book: Any, name: str, frame: pl.DataFrame) -> Any:
    """Add a frame under a frozen header. Each cell is written by type, so no text is run."""
    sheet = book.add_worksheet(name)
    bold = book.add_format({"bold": True, "bottom": 1, "bg_color": "#E8EEF4"})
    fraction = book.add_format({"num_format": "0.000"})
    frame = frame.with_columns(
        column.fill_nan(None) if column.dtype.is_float() else column.cast(pl.String)
        for column in frame.iter_columns()
        if not column.dtype.is_integer()
    )
    writers = []
    for index, column in enumerate(frame.iter_columns()):
        textual = column.dtype == pl.String
        longest = max(column.head(1000).str.len_chars().fill_null(0), default=0) if textual else 0
        width = min(max(len(column.name), longest, 6) + 3, 70)
        sheet.set_column(index, index, width, fraction if column.dtype.is_float() else None)
        _write_text(sheet, 0, index, column.name, bold)
        writers.append(_write_text if textual else type(sheet).write_number)
    sheet.freeze_panes(1, 1)
    for number, row in enumerate(frame.iter_rows(), 1):
        for index, value in enumerate(row):
            if value is not None:
                writers[index](sheet, number, index, value)
    return sheet


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> None:
    # XlsxWriter takes text inside <r>...</r> for XML of its own; readers trim the space.
    padded = text + " " if text.startswith("<r>") else text
    if sheet.write_string(row, column, padded, style):
        raise LimitError(f"row {row + 1} holds text too long for a worksheet's cell; write CSV")

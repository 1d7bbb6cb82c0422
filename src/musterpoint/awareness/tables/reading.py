"""One entry point for every kind of table."""

import os
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import polars as pl

from musterpoint.awareness.tables.delimited import read_delimited
from musterpoint.awareness.tables.table import Table, make_table
from musterpoint.common.errors import InputError
from musterpoint.common.files import PathLike, decode, read_bytes

if TYPE_CHECKING:
    import pandas

TableSource: TypeAlias = Union[PathLike, bytes, pl.DataFrame, "pandas.DataFrame"]

_ZIP = b"PK\x03\x04"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


def read_table(
    source: TableSource,
    known: Callable[[str], bool],
    *,
    name: str | None = None,
    worksheet: str | None = None,
) -> Table:
    """Read a CSV, TSV or XLSX file, the bytes of one, or a Polars or pandas frame.

    `known` says whether a cell's text is an expected column name. The header is the row with
    most of them, which also settles the separator and the worksheet. `name` is for messages.
    """
    if isinstance(source, str | os.PathLike):
        name, source = name or os.fspath(source), read_bytes(source)
    if not isinstance(source, bytes):
        return _read_frame(source, name or "the frame")
    name, known = name or "the table", cache(known)
    if source.startswith(_ZIP):
        from musterpoint.awareness.tables.workbook import read_workbook

        return read_workbook(source, name, known, worksheet)
    if source.startswith(_OLD_OFFICE):
        raise InputError("this is an old or password-protected workbook; save it as XLSX", name)
    if worksheet is not None:
        raise InputError("only an XLSX workbook has worksheets to choose from", name)
    return read_delimited(decode(source, name), name, known)


def _read_frame(frame: Any, name: str) -> Table:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        columns = frame.get_columns()
    elif hasattr(frame, "iloc") and hasattr(frame, "columns"):
        if any(level is not None and level not in frame.columns for level in frame.index.names):
            frame = frame.reset_index()
        columns = [_from_pandas(column) for _, column in frame.items()]
    else:
        raise TypeError(f"expected a path, bytes or a data frame, not {type(frame).__name__}")
    cells = pl.DataFrame({str(index): _plain(column) for index, column in enumerate(columns)})
    return make_table(name, [str(header).strip() for header in frame.columns], cells, None)


def _from_pandas(column: Any) -> pl.Series:
    """Polars' own conversion needs PyArrow for text, and refuses columns of mixed types."""
    values = column.to_numpy()
    if values.dtype.kind in "biuf":
        return pl.Series(values)
    missing = column.isna().tolist()
    texts = [None if gap else str(v) for v, gap in zip(column.tolist(), missing, strict=True)]
    return pl.Series(texts, dtype=pl.String)


def _plain(column: pl.Series) -> pl.Series:
    """Numbers stay as they are until their text is asked for."""
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype.is_integer():
        return column
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Duration, pl.Binary):
        return pl.Series([None if v is None else str(v) for v in column.to_list()], dtype=pl.String)
    return column.cast(pl.String)

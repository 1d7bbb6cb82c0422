"""A table of text cells, and the search for its header row."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError

# A spreadsheet runs text that starts like this. Plain numbers are harmless.
_FORMULA = r"^['\s]*[=+\-@]"
_NUMBER = r"^'*[+-]\d+(\.\d+)?([eE][+-]?\d+)?$"

# Up to this many texts in a column, comparing is several times faster than hashing.
_FEW = 4


def _is_formula(text: pl.Series) -> pl.Series:
    return text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)


def guard_formulas(text: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run. `read_table` removes it."""
    risky = _is_formula(text).fill_null(False)
    return ("'" + text).zip_with(risky, text).alias(text.name) if risky.any() else text


def _unguard_formulas(text: pl.Series) -> pl.Series:
    if not text.str.starts_with("'").any():
        return text
    return text.str.strip_prefix("'").zip_with(_is_formula(text).fill_null(False), text)


def column_letters(index: int) -> str:
    """A spreadsheet's name for a column: 0 is A and 26 is AA."""
    high, low = divmod(index, 26)
    return (column_letters(high - 1) if high else "") + chr(ord("A") + low)


def check_size(rows: int, columns: int, source: str, most: int) -> None:
    if columns > limits.TABLE_COLUMNS:
        raise LimitError(f"more than the limit of {limits.TABLE_COLUMNS:,} columns", source)
    if rows * columns > most:
        raise LimitError(
            f"{rows:,} rows of {columns:,} columns pass the limit of {most:,} cells",
            source,
        )


class Header(NamedTuple):
    known: int  # how many of its cells are names that the caller expects
    row: int
    cells: list[str]


def find_header(rows: Iterable[Sequence[str | None]], known: Callable[[str], bool]) -> Header:
    """The row with the most expected names. With one or none, the first of the fullest rows."""
    best, best_rank = Header(0, 0, []), (0, 0)
    for number, row in enumerate(rows):
        cells = [(cell or "").strip() for cell in row]
        count = sum(map(known, filter(None, cells)))
        rank = (count, 0 if count > 1 else sum(map(bool, cells)))
        if rank > best_rank:
            best, best_rank = Header(count, number, cells), rank
    return best


@dataclass(frozen=True, eq=False)
class Table:
    """The rows under a header. Rows and columns are indexed from 0."""

    source: str
    headers: tuple[str, ...]
    cells: pl.DataFrame  # untidied; read it through `column` or `distinct`
    row_numbers: NDArray[np.int64]  # as the user's program shows them
    header_row: int | None = None  # None for a frame, which has no cell names
    first_column: int = 0
    guarded: bool = False  # text files, where `guard_formulas` may have been at work

    def __len__(self) -> int:
        return len(self.row_numbers)

    def column(self, index: int) -> pl.Series:
        """A column's text, trimmed, with null for each blank."""
        return _tidy(self.cells.to_series(index), self.guarded).alias(self.headers[index])

    def distinct(self, index: int) -> tuple[list[str | None], NDArray[np.uint32]]:
        """The few texts that a column holds, and the position of each row's among them."""
        raw = self.cells.to_series(index)
        values = raw.unique(maintain_order=True)
        if len(values) > _FEW:
            positions = pl.Series(np.arange(len(values), dtype=np.uint32))
            texts = _tidy(values, self.guarded).to_list()
            return texts, raw.replace_strict(values, positions).to_numpy()
        codes = np.zeros(len(raw), np.uint32)
        for position in range(1, len(values)):
            matches = raw.eq_missing(values[position : position + 1]).to_numpy()
            codes += np.where(matches, np.uint32(position), np.uint32(0))
        return list(_tidy_few(tuple(values), raw.dtype, self.guarded)), codes

    def filter(self, keep: NDArray[np.bool_]) -> "Table":
        """The table of the marked rows, which keep their places."""
        cells = self.cells.filter(pl.Series(keep))
        return replace(self, cells=cells, row_numbers=self.row_numbers[keep])

    def cell(self, row: int | None, column: int) -> str:
        """A cell's name, such as "cell C4". The row None is the header."""
        if self.header_row is None:
            name = f"column {self.headers[column]}"
            return name if row is None else f"row {self.row_numbers[row]}, {name}"
        number = self.header_row if row is None else self.row_numbers[row]
        return f"cell {column_letters(self.first_column + column)}{number}"

    def place(self, row: int | None, column: int) -> str:
        """Where a cell is, for an error: "crew.csv, cell C4 (row 4, column group)"."""
        place = f"{self.source}, {self.cell(row, column)}"
        if self.header_row is None or row is None:
            return place
        name = self.headers[column][:60] or self.first_column + column + 1
        return f"{place} (row {self.row_numbers[row]}, column {name})"


def _tidy(raw: pl.Series, guarded: bool) -> pl.Series:
    return _unguard_formulas(_as_text(raw)) if guarded else _as_text(raw)


@lru_cache(maxsize=64)
def _tidy_few(values: tuple[object, ...], dtype: pl.DataType, guarded: bool) -> list[str | None]:
    """Hundreds of columns may hold the same few texts."""
    return _tidy(pl.Series(values, dtype=dtype), guarded).to_list()


def _as_text(raw: pl.Series) -> pl.Series:
    text = raw.cast(pl.String)
    if raw.dtype.is_float():
        text = text.str.strip_suffix(".0")  # blanks turn a pandas column of integers into floats
    text = text.str.strip_chars()
    return text.set((text == "").fill_null(False), None)


def make_table(
    source: str,
    headers: Sequence[str],
    cells: pl.DataFrame,
    header_row: int | None,
    first_column: int = 0,
    guarded: bool = False,
) -> Table:
    """Build a table from the cells under a header, without empty rows and repeats of it."""
    if not any(headers):
        raise InputError("there is no table here: it is empty", source)
    names = [*headers, *[""] * (cells.width - len(headers))]
    keep = np.ones(cells.height, bool)
    keep[_rows_equal(cells, [""] * cells.width)] = False
    keep[_rows_equal(cells, names)] = False
    if guarded:
        names = _unguard_formulas(pl.Series(names)).to_list()
    numbers = np.arange(cells.height) + (0 if header_row is None else header_row + 1)
    table = Table(source, tuple(names), cells, numbers, header_row, first_column, guarded)
    return table if keep.all() else table.filter(keep)


def _rows_equal(cells: pl.DataFrame, texts: Sequence[str]) -> NDArray[np.int64]:
    """Narrow the candidates column by column: the first usually rules out every row."""
    rows = np.arange(cells.height)
    for column, text in zip(cells.iter_columns(), texts, strict=True):
        if not len(rows):
            break
        candidates = column if len(rows) == len(column) else column.gather(rows)
        rows = rows[_as_text(candidates).eq_missing(text or None).to_numpy()]
    return rows

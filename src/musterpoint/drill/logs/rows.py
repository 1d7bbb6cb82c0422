"""A log's table, column by column, with errors that name the cell."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from musterpoint.awareness.tables import Table
from musterpoint.common.errors import InputError, listing, suggestion
from musterpoint.drill.logs.events import COLUMN_NAMES, COLUMNS, EVENT_NAMES, EVENTS, SETUP, fold

Codes = NDArray[np.int32]
# Numbers within names are padded to this many digits, so that P2 sorts before P10.
_DIGITS = 12


class Rows:
    """A table's events, each with its `kind`. `setup` has the text and place of its other rows."""

    def __init__(self, table: Table) -> None:
        self.source, self._table, self._columns = table.source, table, _find_columns(table)
        self._rows = np.arange(len(table))
        known = [*EVENTS, SETUP]
        texts, codes = self.distinct("event")
        names = [EVENT_NAMES.get(fold(text)) for text in texts]
        kind = np.array([known.index(name) if name else -1 for name in names], np.int8)[codes]
        if (kind < 0).any():
            row = int(np.argmax(kind < 0))
            raise unknown(texts[codes[row]], "event", known, self.place(row, "event"))
        is_setup = kind == known.index(SETUP)
        setup_rows = np.flatnonzero(is_setup)
        self.setup = [
            (text or "", self.place(int(row), "subject"))
            for row, text in zip(setup_rows, self._text("subject", setup_rows), strict=True)
        ]
        self._rows, self.kind = np.flatnonzero(~is_setup), kind[~is_setup]

    def text(self, column: str) -> pl.Series:
        return self._text(column, self._rows)

    def distinct(self, column: str) -> tuple[list[str], Codes]:
        """A column's texts, which end with the blank, and the position of each row's among them."""
        if not self._columns[column] or not len(self._rows):
            return [""], np.zeros(len(self._rows), np.int32)
        cells = self.text(column)
        texts = cells.drop_nulls().unique().sort()
        codes = cells.cast(pl.Enum(texts)).to_physical().cast(pl.Int32).fill_null(len(texts))
        return [*texts, ""], codes.to_numpy()

    def labels(self, column: str) -> tuple[list[str], Codes]:
        """Like `distinct`, for names: in natural order, whatever their letter case. -1 is blank."""
        texts, codes = self.distinct(column)
        written = pl.Series(texts[:-1], dtype=pl.String)
        folded = written.str.normalize("NFC").str.to_lowercase().str.replace_all(r"\s+", " ")
        padded = folded.str.replace_all(r"(\d+)", "0" * _DIGITS + "$1")
        key = padded.str.replace_all(rf"0*(\d{{{_DIGITS}}})", "$1")
        ranked = pl.DataFrame({"key": key, "folded": folded, "text": written}).with_columns(
            rank=pl.struct("key", "folded").rank("dense").cast(pl.Int32)
        )
        names = ranked.unique("rank", keep="first").sort("rank")["text"].to_list()
        return names, np.append(ranked["rank"].to_numpy() - 1, -1).astype(np.int32)[codes]

    def place(self, row: int, column: str) -> str:
        return self._table.place(int(self._rows[row]), self._columns[column][0])

    def refuse(self, wrong: NDArray[np.bool_], column: str, why: str) -> None:
        if wrong.any():
            raise InputError(why, self.place(int(np.argmax(wrong)), column))

    def _text(self, column: str, rows: NDArray[np.intp]) -> pl.Series:
        spellings = [self._table.column(index).gather(rows) for index in self._columns[column]]
        return pl.select(pl.coalesce(spellings)).to_series()


def _find_columns(table: Table) -> dict[str, list[int]]:
    """Where each column is. Its own name wins over another spelling, which is then an extra."""
    folded = [fold(header) for header in table.headers]
    columns = {}
    for name in COLUMNS:
        spelt = [index for index, text in enumerate(folded) if COLUMN_NAMES.get(text) == name]
        found = [index for index in spelt if folded[index] == name] or spelt
        if name == "participant" and not found:
            # Beside any other spelling, a name may as well be an area's or an event's.
            found = [index for index, text in enumerate(folded) if text == "name"]
        if not found and name != "run":
            raise InputError(
                f"a log needs the columns time, participant, event and subject; {name} is missing",
                table.source,
            )
        # In JSON Lines, each line may spell a key in its own way, but only in one.
        if len(found) > 1:
            filled = np.sum([table.column(index).is_not_null() for index in found], axis=0)
            if (filled > 1).any():
                raise InputError(f"two columns give the {name}", table.place(None, found[1]))
        columns[name] = found
    return columns


def unknown(text: str, what: str, known: Sequence[str], place: str, where: str = "") -> InputError:
    """The error for a cell that names none of `known`."""
    if not text:
        return InputError(f"the {what} is missing", place)
    hint = suggestion(text, known) or f"; there are {listing(known, len(EVENTS) + 1) or 'none'}"
    return InputError(f"there is no {what} {text[:60]!r}{where}{hint}", place)

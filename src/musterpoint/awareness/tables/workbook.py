"""XLSX workbooks: the worksheet that holds the table, with every cell as text."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable
from functools import reduce

import fastexcel
import polars as pl

from musterpoint.awareness.tables.table import Table, check_size, find_header, make_table
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError, listing, suggestion

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)
_ROW = re.compile(rb'row r="(\d{1,9})')
_CELL_PAST_Z = re.compile(rb'c r="([A-Z]{2,3})\d+"[^/>]*>')


def read_workbook(
    data: bytes, source: str, known: Callable[[str], bool], worksheet: str | None
) -> Table:
    try:
        book = fastexcel.read_excel(_checked(data, source))
        if worksheet is not None and worksheet not in book.sheet_names:
            hint = (
                suggestion(worksheet, book.sheet_names) or f"; it has {listing(book.sheet_names)}"
            )
            raise InputError(f"there is no worksheet {worksheet}{hint}", source)
        names = book.sheet_names if worksheet is None else [worksheet]
        found = [_read(book, name, source, known, worksheet is not None) for name in names]
    except InputError:
        raise
    except (fastexcel.FastExcelError, pl.exceptions.PanicException, *_DAMAGE) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"this is not a readable XLSX workbook ({cause})", source) from None
    tables = {name: one for name, one in zip(names, found, strict=True) if one}
    if not tables:
        raise InputError("there is no table here: it is empty", source)
    most, best = max(tables.values(), key=lambda one: one[0])
    # A codebook or a summary names a column or two; a second table names most of them.
    enough = max(1, most / 2)
    rivals = {name: one for name, (count, one) in tables.items() if len(one) and count > enough}
    if len(rivals) > 1:
        raise InputError(
            f"the worksheets {listing(rivals)} each hold a table; choose one with --worksheet",
            source,
        )
    return next(iter(rivals.values()), best)


def _read(
    book: fastexcel.ExcelReader, name: str, source: str, known: Callable[[str], bool], chosen: bool
) -> tuple[int, Table] | None:
    """A worksheet's table and how many expected names head it; None if hidden or empty."""
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    if not sheet.width or not (chosen or sheet.visible == "visible"):
        return None
    cells = sheet.to_polars()
    header = find_header(cells.head(limits.HEADER_ROWS).iter_rows(), known)
    if not header.cells:
        return None
    source = source if len(book.sheet_names) == 1 else f"{source}, worksheet {name}"
    first_column = sheet.selected_columns[0].absolute_index
    body = cells.slice(header.row + 1)
    return header.known, make_table(source, header.cells, body, header.row + 1, first_column)


def _checked(data: bytes, source: str) -> bytes:
    """Refuse a workbook too large to unpack, and keep errors like #REF! from reading as blank."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > limits.WORKBOOK_BYTES:
            most = limits.WORKBOOK_BYTES / 2**20
            raise LimitError(f"unpacks to more than {most:,.0f} MiB; save it as CSV", source)
        parts = {name: archive.read(name) for name in archive.namelist()}
    worksheets = [name for name in parts if "worksheets/" in name and name.endswith(".xml")]
    if not worksheets:
        # The reader would open ODS and XLSB too, but it loses their times of day.
        raise InputError("this is not a readable XLSX workbook; save it as XLSX or CSV", source)
    mended = {}
    for name in worksheets:
        check_size(*_extent(parts[name]), source, limits.WORKBOOK_CELLS)
        if b' t="e"' in parts[name]:
            mended[name] = re.sub(rb'(<(?:\w+:)?c [^<>]*)t="e"', rb'\1t="str"', parts[name])
    if not mended:
        return data
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, xml in (parts | mended).items():
            archive.writestr(name, xml)
    return packed.getvalue()


def _extent(xml: bytes) -> tuple[int, int]:
    """Bound the rectangle that the reader allocates: one stray cell can make it vast."""
    last_value = max(xml.rfind(b"v>"), xml.rfind(b"is>"))
    row = _ROW.match(xml, max(xml.rfind(b'row r="', 0, last_value), 0))
    columns = map(_column_number, set(_CELL_PAST_Z.findall(xml)))
    return int(row[1]) if row else 0, max(columns, default=_column_number(b"Z"))


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter - ord("A") + 1, letters, 0)

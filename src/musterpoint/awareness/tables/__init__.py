"""Tables as people keep them (CSV, TSV, XLSX, frames), read as text and written safely."""

from musterpoint.awareness.tables.reading import TableSource, read_table
from musterpoint.awareness.tables.table import Table
from musterpoint.awareness.tables.writing import check_suffix, write_table, write_workbook

__all__ = [
    "Table",
    "TableSource",
    "check_suffix",
    "read_table",
    "write_table",
    "write_workbook",
]

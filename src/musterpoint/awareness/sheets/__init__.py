"""Sheets of observations: a row for each person, a column for each cue and outcome."""

from musterpoint.awareness.sheets.headers import is_sheet_header
from musterpoint.awareness.sheets.reading import Blanks, SheetSource, read_sheet
from musterpoint.awareness.sheets.sheet import Sheet

__all__ = ["Blanks", "Sheet", "SheetSource", "is_sheet_header", "read_sheet"]

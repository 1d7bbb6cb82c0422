"""A blank XLSX sheet for coding replays, with drop-downs and a codebook."""

import math
import os
from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from musterpoint.awareness.profile import ProfileLike
from musterpoint.awareness.sheets.origin import site_header
from musterpoint.awareness.sheets.sheet import PARTICIPANT
from musterpoint.awareness.site import SiteLike
from musterpoint.awareness.tables.writing import (
    add_worksheet,
    check_suffix,
    new_workbook,
    set_up_pages,
    write_cell,
)
from musterpoint.awareness.vocabulary import L, Vocabulary, label, phase_name, phase_of
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError
from musterpoint.common.files import PathLike
from musterpoint.mln import Atom
from musterpoint.report.debrief.wording import capital

_CHOICES = ["yes", "no", "not observed"]
_ROLES = {"cue": "cue", "query": "outcome"}
_LEADING = {
    PARTICIPANT: "A name or code for the person. Each row needs its own.",
    "group": "Optional. Groups can be trained apart.",
    "notes": "Optional. Carried through to the results, like any column that you add.",
}
_GUIDE = [
    "Code one person in each row of the Observations worksheet.",
    "Write yes or no only for what you could see. Leave the rest blank, or choose not observed.",
    "Cues (blue) are what the person perceived and did. They are the evidence.",
    "Outcomes (orange) are what the person understood, as a talk afterwards shows.",
    "Outcomes are optional for assessing, needed for training, and never used as evidence.",
    "A phase starts with each new alarm: T0 is phase 1, T1 is phase 2, and so on.",
    "Delete the columns of threats and announcements that your drill did not have.",
    "A cue with no column is no for everybody. An empty column may have happened unseen.",
    "Leave the last column, which names the site, as it is.",
]
_WIDTH = 15
# This many rows are ruled, so that the sheet can be printed and filled in by hand.
_RULED_ROWS = 25
_COLOURS = {"cue": "#DCEBF7", "query": "#FCE8D5", "other": "#EEEEEE"}


def write_coding_sheet(
    path: PathLike,
    site: SiteLike = None,
    profile: ProfileLike = None,
    *,
    alarms: Sequence[str] = (),
    replace: bool = False,
    inputs: Iterable[PathLike] = (),
) -> None:
    """Write a column for each cue and outcome of a drill in which `alarms` sound in turn.

    By default, each of the site's alarms sounds once.
    """
    check_suffix(path, (".xlsx",))
    if os.path.isfile(path) and not replace:
        message = "this file exists and may hold observations; to replace it, give --force"
        raise InputError(message, os.fspath(path))
    words = Vocabulary(site, profile)
    atoms = _columns(words, alarms or list(words.site.alarms))
    if len(atoms) + len(_LEADING) >= limits.TABLE_COLUMNS:
        raise LimitError(f"{len(atoms):,} columns are more than a worksheet holds")
    codebook = [(name, "", meaning, "") for name, meaning in _LEADING.items()]
    for atom in atoms:
        yes, no = (words.says(atom, value, phase=True) for value in (True, False))
        codebook.append((label(atom), _ROLES[words.role(atom)], yes, no))
    with new_workbook(path, inputs) as book:
        _add_observations(book, words, atoms)
        headers = ["column", "kind", "yes means", "no means"]
        add_worksheet(book, "Codebook", pl.DataFrame(codebook, headers, orient="row"))
        add_worksheet(book, "Guide", pl.DataFrame({f"Site: {words.site.name}": _GUIDE}))


def _columns(words: Vocabulary, alarms: Sequence[str]) -> list[Atom]:
    """A column for an alarm that never sounded would be left blank, and so count as maybe heard."""
    if len(alarms) > limits.PHASES:
        raise LimitError(f"a sheet may have up to {limits.PHASES} phases")
    site = words.site
    sounded = [words.parse(f"{L}({alarm},{phase_name(0)})").args[0] for alarm in alarms]

    def offered(atom: Atom) -> bool:
        if (phase := phase_of(atom)) is None:
            return True
        subject, alarm = atom.args[0], sounded[phase]
        if subject in site.announcements:
            return site.announcements[subject].emergency == site.alarms[alarm].emergency
        return subject == alarm or subject not in site.alarms

    atoms = filter(offered, (*words.atoms("cue", len(alarms)), *words.atoms("query", len(alarms))))
    return sorted(atoms, key=lambda atom: math.inf if (at := phase_of(atom)) is None else at)


def _add_observations(book: Any, words: Vocabulary, atoms: list[Atom]) -> None:
    """Plain words go in a row above the header, which the reader passes over like any title."""
    sheet = book.add_worksheet("Observations")
    first, last = len(_LEADING), len(_LEADING) + len(atoms) - 1
    # As text, so that a spreadsheet leaves a code such as 007 or 1-2 alone.
    sheet.set_column(0, first - 1, _WIDTH, book.add_format({"num_format": "@"}))
    sheet.set_column(first, last + 1, _WIDTH, book.add_format({"align": "center"}))
    sheet.set_row(0, 92)
    sheet.freeze_panes(2, 1)
    sheet.hide_gridlines(0)
    set_up_pages(sheet, _WIDTH * (last + 2), header_rows=2)

    def styles(**look: object) -> dict[str, Any]:
        look |= {"align": "center", "valign": "vcenter"}
        return {role: book.add_format(look | {"bg_color": fill}) for role, fill in _COLOURS.items()}

    question, header = styles(text_wrap=True), styles(bold=True, bottom=1, shrink=True)
    for column, atom in enumerate(atoms, first):
        asked = f"{capital(words.says(atom, phase=True))}?"
        write_cell(sheet, 0, column, asked, question[words.role(atom)])
    for column, name in enumerate(_LEADING):
        write_cell(sheet, 1, column, name, header["other"])
    for column, atom in enumerate(atoms, first):
        write_cell(sheet, 1, column, label(atom), header[words.role(atom)])
    write_cell(sheet, 1, last + 1, site_header(words.site), header["other"])
    ruled = book.add_format({"num_format": "@", "bottom": 1})
    for row in range(2, 2 + _RULED_ROWS):
        sheet.set_row(row, 22)
        sheet.write_blank(row, 0, None, ruled)
    choose = {
        "validate": "list",
        "source": _CHOICES,
        "error_title": "Not a code",
        "error_message": "Choose yes, no or not observed, or leave the cell blank.",
    }
    sheet.data_validation(2, first, limits.WORKSHEET_ROWS - 1, last, choose)

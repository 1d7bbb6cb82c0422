"""A blank XLSX sheet for coding replays, with drop-downs and a codebook."""

import os
from collections.abc import Iterable
from typing import Any

import polars as pl

from musterpoint.awareness.profile import ProfileLike
from musterpoint.awareness.sheets.origin import site_header
from musterpoint.awareness.sheets.sheet import PARTICIPANT
from musterpoint.awareness.site import SiteLike
from musterpoint.awareness.tables.writing import add_worksheet, check_suffix, new_workbook
from musterpoint.awareness.vocabulary import Vocabulary, label, phase_of
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError
from musterpoint.common.files import PathLike
from musterpoint.mln import Atom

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
    "Outcomes (orange) are what the person understood, as a debriefing shows. They are optional "
    "for assessing, needed for training, and never used as evidence.",
    "A phase starts with each new alarm: T0 is phase 1, T1 is phase 2, and so on.",
    "Delete the columns of cues that your drill did not offer. A cue with no column is no for "
    "everybody, while an empty column means that it may have happened unseen.",
    "Leave the last column, which names the site, as it is.",
]


def write_coding_sheet(
    path: PathLike,
    site: SiteLike = None,
    profile: ProfileLike = None,
    *,
    phases: int = 2,
    rows: int = 200,
    replace: bool = False,
    inputs: Iterable[PathLike] = (),
) -> None:
    """Write a column for each cue and outcome of the profile's rules on this site."""
    check_suffix(path, (".xlsx",))
    if os.path.isfile(path) and not replace:
        message = "this file exists and may hold observations; to replace it, give --force"
        raise InputError(message, os.fspath(path))
    if not 1 <= phases <= limits.PHASES:
        raise LimitError(f"a sheet has from 1 to {limits.PHASES} phases")
    if not 1 <= rows <= limits.TEMPLATE_ROWS:
        raise LimitError(f"a coding sheet has from 1 to {limits.TEMPLATE_ROWS:,} rows")
    words = Vocabulary(site, profile)
    atoms = [*words.atoms("cue", phases), *words.atoms("query", phases)]
    atoms.sort(key=lambda atom: phases if (phase := phase_of(atom)) is None else phase)
    if len(atoms) + len(_LEADING) >= limits.TABLE_COLUMNS:
        raise LimitError(f"{len(atoms):,} columns are more than a worksheet holds")
    codebook = [(name, "", meaning, "") for name, meaning in _LEADING.items()] + [
        (label(a), _ROLES[words.role(a)], words.says(a, True, True), words.says(a, False, True))
        for a in atoms
    ]
    with new_workbook(path, inputs) as book:
        _add_observations(book, words, atoms, rows)
        headers = ["column", "kind", "yes means", "no means"]
        add_worksheet(book, "Codebook", pl.DataFrame(codebook, headers, orient="row"))
        guide = add_worksheet(book, "Guide", pl.DataFrame({f"Site: {words.site.name}": _GUIDE}))
        guide.set_column(0, 0, 170)


def _add_observations(book: Any, words: Vocabulary, atoms: list[Atom], rows: int) -> None:
    """Plain words go in a row above the header, which the reader passes over like any title."""
    sheet, first = book.add_worksheet("Observations"), len(_LEADING)
    # As text, so that a spreadsheet leaves a code such as 007 or 1-2 alone.
    sheet.set_column(0, first - 1, 16, book.add_format({"num_format": "@"}))
    sheet.set_column(first, first + len(atoms), 21, book.add_format({"align": "center"}))
    sheet.set_row(0, 64)
    sheet.freeze_panes(2, 1)
    colours = {"cue": "#DCEBF7", "query": "#FCE8D5", "": "#EEEEEE"}
    look = {"align": "center", "valign": "vcenter", "text_wrap": True}
    above = {role: book.add_format({**look, "bg_color": fill}) for role, fill in colours.items()}
    header = {
        role: book.add_format({"align": "center", "bold": True, "bottom": 1, "bg_color": fill})
        for role, fill in colours.items()
    }
    for column, atom in enumerate(atoms, first):
        sheet.write_string(0, column, f" {words.says(atom, phase=True)}?", above[words.role(atom)])
    for column, name in enumerate(_LEADING):
        sheet.write_string(1, column, name, header[""])
    for column, atom in enumerate(atoms, first):
        sheet.write_string(1, column, label(atom), header[words.role(atom)])
    sheet.write_string(1, first + len(atoms), site_header(words.site), header[""])
    choose = {
        "validate": "list",
        "source": _CHOICES,
        "error_title": "Not a code",
        "error_message": "Choose yes, no or not observed, or leave the cell blank.",
    }
    sheet.data_validation(2, first, rows + 1, first + len(atoms) - 1, choose)

"""Telling a sheet's columns apart: the participant, cues, outcomes and extras."""

import re
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple

from musterpoint.awareness.sheets.cells import plain
from musterpoint.awareness.sheets.sheet import PARTICIPANT
from musterpoint.awareness.tables import Table
from musterpoint.awareness.vocabulary import Vocabulary, label
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError
from musterpoint.mln import Atom

# In order of preference: a sheet may have both an id and a name.
_WHO = [PARTICIPANT, "participants", "participantid", "participantname", "id", "person", "personid"]
_WHO += ["agent", "trainee", "subject", "subjectid", "crewmember", "name"]
# The lengths of header that could be a cue, and how like one a misspelling is.
_SHORTEST, _LONGEST, _LIKENESS = 5, 200, 0.82
_PHASE = r"t ?(\d{1,9})"
_REMARK = re.compile(r"\b(notes?|comments?|remarks?)\W*$|^(notes?|comments?|remarks?)\b")


class Layout(NamedTuple):
    """Which column holds what."""

    participant: int
    atoms: dict[Atom, int]
    extras: list[int]


def is_sheet_header(text: str) -> bool:
    """Whether a cell looks like one of a sheet's column names, on any site."""
    if len(text) > _LONGEST:
        return False
    return _key(text) in _WHO or bool(re.fullmatch(rf"[\w -]+\([^()]*{_PHASE} ?\)", plain(text)))


def read_layout(table: Table, vocabulary: Vocabulary) -> Layout:
    names = _Names(vocabulary)
    atoms: dict[Atom, int] = {}
    others = []
    for column, header in enumerate(table.headers):
        try:
            atom = names.atom(header)
        except InputError as error:
            raise type(error)(str(error), table.place(None, column)) from None
        if atom is None:
            others.append(column)
        elif atoms.setdefault(atom, column) != column:
            earlier = table.cell(None, atoms[atom])
            raise InputError(f"{label(atom)} already heads {earlier}", table.place(None, column))
    if not any(vocabulary.role(atom) == "cue" for atom in atoms):
        example = label(next(iter(vocabulary.atoms("cue", 1)), Atom("Cue", ("T0",))))
        raise InputError(
            f"found no cue column in the first {limits.HEADER_ROWS} rows; a sheet has a header "
            f"with names such as {PARTICIPANT} and {example}, and then a row for each person",
            table.source,
        )
    participant = _participant_column(table, others)
    return Layout(participant, atoms, [column for column in others if column != participant])


def _participant_column(table: Table, others: list[int]) -> int:
    keys = {_key(table.headers[column]): column for column in reversed(others)}
    for name in (*_WHO, *get_close_matches(PARTICIPANT, keys, cutoff=_LIKENESS)):
        if name in keys:
            return keys[name]
    leading = [column for position, column in enumerate(others) if column == position]
    for column in leading:
        if table.headers[column] or table.column(column).count():
            return column
    raise InputError(f"found no column of names; add one headed {PARTICIPANT}", table.source)


def _key(text: str) -> str:
    return re.sub(r"[\W_]+", "", plain(text))


class _Names:
    """Reads headers. An extra column is let through, so a misspelt cue must not look like one."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.words = vocabulary
        self.constants = {_key(name) for kind in vocabulary.constants.values() for name in kind}

    def atom(self, header: str) -> Atom | None:
        """The cue or outcome that a header names, or None for an extra column."""
        text = plain(re.sub(r"[\t|]", ",", header))
        if not text or len(text) > _LONGEST:
            return None
        try:
            atom = self.words.parse(text)
        except LimitError:
            raise
        except InputError as error:
            self._refuse_if_misspelt(header, text, error)
            return None
        if (role := self.words.role(atom)) not in ("cue", "query"):
            raise InputError(f"{label(atom)} is {role}, and a sheet holds only cues and outcomes")
        return atom

    def _refuse_if_misspelt(self, header: str, text: str, error: InputError) -> None:
        if _REMARK.search(text):
            return
        name = re.split(r"[(\[{]", text)[0]
        tokens = re.findall(r"[^\W_]+", text)
        phase = re.search(rf"(?<![^\W_]){_PHASE}(?![^\W_])", text)
        # Compare within the first phase, so that the cost does not grow with their number.
        nearest = self._nearest(_key(text.replace(phase[0], "t0") if phase else text))
        # A lone letter may be anything, but a predicate's long name or its brackets are a sign.
        named = self.words.term(name) is not None and (name != text or len(name) > 1)
        placed = not self.constants.isdisjoint(map(_key, [*tokens, *re.split(r"[(),;]", text)]))
        shaped = re.search(rf"\([^()]+[,;] ?{_PHASE} ?\)", text)
        if not (nearest or shaped or named or (phase and placed)):
            return
        cause = str(error).partition("; did you mean")[0] if nearest else str(error)
        if nearest and phase and nearest.args[-1:] == ("T0",):
            nearest = Atom(nearest.predicate, (*nearest.args[:-1], f"T{int(phase[1])}"))
        advice = f"; did you mean {label(nearest)}?" if nearest else ""
        raise InputError(f"the column {header} is neither a cue nor an outcome: {cause}{advice}")

    def _nearest(self, key: str) -> Atom | None:
        # Short words, such as HSE, are too easily near a name by chance.
        if len(key) < _SHORTEST:
            return None
        close = get_close_matches(key, self._spellings, n=1, cutoff=_LIKENESS)
        return self._spellings[close[0]] if close else None

    @cached_property
    def _spellings(self) -> dict[str, Atom]:
        return {
            _key(name + "".join(atom.args)): atom
            for atom in (*self.words.atoms("cue", 1), *self.words.atoms("query", 1))
            for name in (atom.predicate, self.words.terms[atom.predicate].long_name)
        }

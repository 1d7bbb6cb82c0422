"""What was observed of each person, as arrays."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from musterpoint.awareness.site import Site
from musterpoint.awareness.vocabulary import Vocabulary, label, phase_of
from musterpoint.common.errors import InputError, listing, suggestion
from musterpoint.mln import FALSE, TRUE, UNOBSERVED, Atom, RowConflict

PARTICIPANT, PHASES = "participant", "phases"


@dataclass(frozen=True, eq=False)
class Sheet:
    """Cells are FALSE, TRUE or UNOBSERVED. A cue with no column is false for everybody."""

    participants: pl.Series
    cues: tuple[Atom, ...]
    values: NDArray[np.int8]  # [person, cue]: the evidence
    outcomes: tuple[Atom, ...]
    observed: NDArray[np.int8]  # [person, outcome]: scored against, never evidence
    extras: pl.DataFrame  # other columns, such as group or notes
    phases: int
    site: Site
    source: str = ""
    reached: NDArray[np.intp] | None = None  # [person]: their own phases, where runs differ

    @classmethod
    def of(
        cls,
        participants: Sequence[str] | pl.Series,
        columns: Mapping[Atom, ArrayLike],
        vocabulary: Vocabulary,
        *,
        extras: pl.DataFrame | None = None,
        phases: int | None = None,
        source: str = "",
    ) -> "Sheet":
        """Build a sheet from cue and outcome columns, of booleans or of the three cell values."""
        names = pl.Series(PARTICIPANT, participants, dtype=pl.String)
        if names.null_count() or names.n_unique() < len(names):
            raise InputError("each participant needs a name of their own", source)
        phases = max(phases or 1, _phases(columns))
        # One order of columns, so that a shuffled sheet gives the very same numbers.
        cues = tuple(atom for atom in vocabulary.atoms("cue", phases) if atom in columns)
        outcomes = tuple(atom for atom in vocabulary.atoms("query", phases) if atom in columns)
        if strangers := columns.keys() - {*cues, *outcomes}:
            raise InputError(f"{label(min(strangers))} is neither a cue nor an outcome", source)

        def stacked(atoms: tuple[Atom, ...]) -> NDArray[np.int8]:
            cells = np.empty((len(atoms), len(names)), np.int8)
            for row, atom in zip(cells, atoms, strict=True):
                given = np.asarray(columns[atom])
                valid = (given == FALSE) | (given == TRUE) | (given == UNOBSERVED)
                if given.shape != row.shape or not valid.all():
                    needs = f"FALSE, TRUE or UNOBSERVED for each of {len(names):,} people"
                    raise InputError(f"{label(atom)} needs {needs}", source)
                row[:] = given
            return np.ascontiguousarray(cells.T)

        extras = pl.DataFrame() if extras is None else extras
        cells = cues, stacked(cues), outcomes, stacked(outcomes)
        sheet = cls(names, *cells, extras, phases, vocabulary.site, source)
        return replace(sheet, reached=_reached(sheet))

    def __len__(self) -> int:
        return len(self.participants)

    def __repr__(self) -> str:
        return f"Sheet({len(self)} people, {len(self.cues)} cues, {len(self.outcomes)} outcomes)"

    def index(self, participant: str) -> int:
        """A person's row. Letter case matters only where it tells two people apart."""
        names, wanted = self.participants, str(participant).strip()
        rows = (names == wanted).arg_true()
        if rows.is_empty():
            rows = (names.str.to_lowercase() == wanted.lower()).arg_true()
        if len(rows) != 1:
            some = names.head(5000).to_list()
            advice = suggestion(wanted, some) or f"; the first are {listing(some[:8])}"
            raise InputError(f"there is no participant {wanted[:100]}{advice}", self.source)
        return int(rows[0])

    @contextmanager
    def naming_people(self) -> Iterator[None]:
        """Say whose cues are at fault when the engine, which knows only rows, finds a conflict."""
        try:
            yield
        except RowConflict as error:
            place = f"{self.source}, participant {self.participants[error.row]}".removeprefix(", ")
            raise InputError(error.reason, place) from None

    def take(self, rows: ArrayLike) -> "Sheet":
        """The sheet of some of the people, chosen by their rows or by a mask."""
        chosen = np.arange(len(self))[np.asarray(rows)]
        return replace(
            self,
            participants=self.participants.gather(chosen),
            values=self.values[chosen],
            observed=self.observed[chosen],
            extras=self.extras[chosen] if self.extras.width else self.extras,
            reached=None if self.reached is None else self.reached[chosen],
        )

    def changed(self, changes: Mapping[Atom, int]) -> "Sheet":
        """The sheet with some cues set for everybody, in new columns if need be."""
        cues = tuple(dict.fromkeys((*self.cues, *changes)))
        values = np.pad(self.values, ((0, 0), (0, len(cues) - len(self.cues))))
        for cue, value in changes.items():
            values[:, cues.index(cue)] = value
        phases = max(self.phases, _phases(cues))
        reached = None if self.reached is None else np.maximum(self.reached, _phases(changes))
        return replace(self, cues=cues, values=values, phases=phases, reached=reached)

    def trimmed(self) -> "Sheet":
        """The sheet without the phases that nobody in it reached."""
        if self.reached is None:
            return self
        phases = int(self.reached.max())
        cues, outcomes = (
            [column for column, atom in enumerate(atoms) if (phase_of(atom) or 0) < phases]
            for atoms in (self.cues, self.outcomes)
        )
        return replace(
            self,
            cues=tuple(self.cues[column] for column in cues),
            values=self.values[:, cues],
            outcomes=tuple(self.outcomes[column] for column in outcomes),
            observed=self.observed[:, outcomes],
            phases=phases,
            reached=None if (self.reached == phases).all() else self.reached,
        )

    def labels(self, queries: Sequence[Atom]) -> NDArray[np.int8]:
        """The observed outcome of each query: UNOBSERVED where the sheet has no column."""
        labels = np.full((len(self), len(queries)), UNOBSERVED, np.int8)
        for column, query in enumerate(queries):
            if query in self.outcomes:
                labels[:, column] = self.observed[:, self.outcomes.index(query)]
        return labels

    def frame(self) -> pl.DataFrame:
        """The sheet as a table of 1, 0 and blank, which `read_sheet` reads back the same."""
        cells = np.hstack([self.values, self.observed])
        columns = [
            pl.Series(label(atom), column).replace(UNOBSERVED, None)
            for atom, column in zip((*self.cues, *self.outcomes), cells.T, strict=True)
        ]
        if not (self.values == FALSE).any():
            # With no 0 beside them, blanks could be taken for noes.
            columns = [
                one.cast(pl.String).fill_null("?") if one.null_count() else one for one in columns
            ]
        return pl.DataFrame([self.participants, *self.extras.iter_columns(), *columns])


def _reached(sheet: Sheet) -> NDArray[np.intp] | None:
    """The numbers of a `phases` column, provided that everybody's later cues are all blank."""
    column = next((c for c in sheet.extras.iter_columns() if c.name.casefold() == PHASES), None)
    if column is None:
        return None
    counts = column.cast(pl.Float64, strict=False).to_numpy()
    if not np.isin(counts, np.arange(sheet.phases) + 1).all() or (counts == sheet.phases).all():
        return None
    later = counts[:, None] <= np.array([phase_of(cue) or 0 for cue in sheet.cues])
    return counts.astype(np.intp) if (sheet.values[later] == UNOBSERVED).all() else None


def _phases(atoms: Iterable[Atom]) -> int:
    return 1 + max((phase_of(atom) or 0 for atom in atoms), default=0)


def truth(value: int) -> bool | None:
    """A cell as True, False, or None for not observed."""
    return None if value == UNOBSERVED else bool(value == TRUE)

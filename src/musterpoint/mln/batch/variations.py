"""What some rows' outputs would be if a few of their inputs were changed."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from musterpoint.mln.arrays import UNKNOWN, Floats, Ints, find
from musterpoint.mln.batch.averaging import Estimate
from musterpoint.mln.batch.completions import cases_of, chances_of
from musterpoint.mln.batch.pieces import Piece
from musterpoint.mln.batch.staged import Context, Staged
from musterpoint.mln.batch.weighted import Weighted


class Changes(NamedTuple):
    """Change `n` gives the `inputs` of row `rows[n]` the values `cells[n]`."""

    rows: Ints
    inputs: Ints
    cells: Ints


class Variations:
    """Where changes and outputs lie in one stage, the other stages are solved only once a row."""

    def __init__(self, afresh: Callable[[Ints], Estimate], weighted: Weighted, rows: Ints) -> None:
        self._afresh, self._structure, self._rows = afresh, weighted.structure, rows
        self._groups = [_Group(weighted, *group) for group in self._structure.patterns(rows)]

    def marginals(self, changes: Changes, outputs: Ints) -> Floats:
        """The outputs' probabilities after each change, or nan if hard rules forbid it."""
        unknown = (self._rows[:, changes.inputs] == UNKNOWN).any() or (
            changes.cells == UNKNOWN
        ).any()
        if unknown or self._structure.constraints:
            return self._from_scratch(changes, outputs)
        outputs, order = np.unique(outputs, return_inverse=True)
        values = np.tile(self._structure.constant[outputs], (len(changes.rows), 1))
        column = np.full(len(self._structure.constant), -1)
        column[outputs] = np.arange(len(outputs))
        for group in self._groups:
            among = find(group.rows, changes.rows)
            mine = np.flatnonzero(among >= 0)
            own = Changes(among[mine], changes.inputs, changes.cells[mine])
            for piece in group.pieces:
                asked = np.flatnonzero(column[piece.outputs] >= 0)
                if len(asked) and len(mine):
                    found = group.marginals(piece, own, asked)
                    values[mine[:, None], column[piece.outputs[asked]]] = np.minimum(found, 1.0)
        return values[:, order]

    def _from_scratch(self, changes: Changes, outputs: Ints) -> Floats:
        """For changes that may alter the pieces, or force other inputs."""
        rows = self._rows[changes.rows]
        rows[:, changes.inputs] = changes.cells
        values, possible = (
            np.full((len(rows), len(outputs)), np.nan),
            self._structure.possible(rows),
        )
        values[possible] = self._afresh(rows[possible]).value[:, outputs]
        return values


class _Group:
    """Rows with one pattern of unknown inputs."""

    def __init__(self, weighted: Weighted, pattern: bytes, rows: Ints, columns: Ints) -> None:
        self.rows, self.pieces = rows, weighted.structure.pieces(pattern)
        self._weighted, self._columns = weighted, columns
        self._solved: dict[Piece, tuple[Ints, list[Context]]] = {}

    def marginals(self, piece: Piece, changes: Changes, asked: Ints) -> Floats:
        staged = self._weighted.staged(piece)
        number = staged.stage_holding(changes.inputs, asked) if staged else None
        if staged is None or number is None:
            rows, changed = self.rows[changes.rows], self._changed(piece, changes)
            case, found = self._weighted.marginals(piece, rows, changed)
            return found.value[:, asked][case]
        stage, (base, contexts) = staged.chain.stages[number], self._contexts(piece, staged)
        changed, base = self._changed(stage.piece, changes), base[changes.rows]
        case, examples = cases_of(stage.piece, changed, [base])
        chances = chances_of(stage.piece, changed[:, examples], self._weighted.rates)
        values = staged.varied(number, contexts, base[examples], chances)
        return values[:, np.searchsorted(stage.columns, asked)][case]

    def _contexts(self, piece: Piece, staged: Staged) -> tuple[Ints, list[Context]]:
        if piece not in self._solved:
            case, examples = cases_of(piece, self._columns)
            chances = chances_of(piece, self._columns[:, examples], self._weighted.rates)
            self._solved[piece] = case, list(staged.contexts(chances))
        return self._solved[piece]

    def _changed(self, piece: Piece, changes: Changes) -> Ints:
        """The changed rows as columns, right only in the inputs that the piece reads."""
        changed = np.zeros((len(self._columns), len(changes.rows)), np.int8)
        changed[piece.inputs] = self._columns[piece.inputs].take(changes.rows, axis=1)
        changed[changes.inputs] = changes.cells.T
        return changed

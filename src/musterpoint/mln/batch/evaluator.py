"""A compiled model with its weights and base rates set."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from musterpoint.mln.arrays import UNKNOWN, UNOBSERVED, Array, Bools, Floats, Ints, find
from musterpoint.mln.batch.averaging import Estimate, NoWay, average
from musterpoint.mln.batch.completions import (
    cases_of,
    chances_of,
    completions,
)
from musterpoint.mln.batch.flat import Flat
from musterpoint.mln.batch.pieces import Piece
from musterpoint.mln.batch.staged import Staged
from musterpoint.mln.batch.structure import Structure, checked_rows

_ROWS_AT_ONCE = 1 << 17
_FLAT_CELLS_A_PIECE = 1 << 20
_CACHED_PATTERNS, _CACHED_PIECES = 64, 4096
_MOST_REDRAWS = 1000
# Maps a row to its pattern of unknown inputs; any other byte marks a row for the general path.
_PATTERN = bytes([0, 0, 1]) + b"\xff" * 253

_WORTH_A_CHAIN = 16  # states


class Changes(NamedTuple):
    """Change `n` gives the `inputs` of row `rows[n]` the values `cells[n]`, never UNKNOWN."""

    rows: Ints
    inputs: Ints
    cells: Ints

    def made(self, piece: Piece, columns: Ints) -> Ints:
        """The changed rows as columns, right only in the inputs that the piece reads."""
        changed = np.zeros((len(columns), len(self.rows)), np.int8)
        read = [name for signal in piece.signals for name in signal.inputs]
        changed[read] = columns[read].take(self.rows, axis=1)
        changed[self.inputs] = self.cells.T
        return changed


class Evaluator:
    """Rows have a column an input, holding FALSE, TRUE, UNKNOWN or UNOBSERVED."""

    def __init__(self, structure: Structure, weights: Floats, rates: Floats) -> None:
        self.weights, self.rates = weights, rates
        self._structure = structure
        self._clause_weights = structure.clause_weights(weights)
        self._flat = lru_cache(_CACHED_PATTERNS)(self._flatten)
        self._staged = lru_cache(_CACHED_PIECES)(self._stage)

    def _flatten(self, pattern: bytes) -> Flat | None:
        if b"\xff" in pattern or len(pattern) != len(self.rates):
            return None
        pieces = self._structure.pieces(pattern)
        return Flat.of(pieces, self._clause_weights, len(pattern), self._structure.constant)

    def one(self, row: Ints) -> Floats:
        """The outputs' probabilities for one row, with the least delay."""
        if row.dtype == np.int8 and (flat := self._flat(row.tobytes().translate(_PATTERN))):
            result = flat.marginals(row)
            if result is not None:
                return result
        return np.asarray(self.marginals(row[None]).value[0])

    def marginals(self, rows: ArrayLike) -> Estimate:
        """The probability of each output, for each row."""
        rows = checked_rows(rows, len(self.rates))
        value = np.empty((len(self._structure.constant), len(rows)))
        value[:] = self._structure.constant[:, None]
        error = np.zeros(value.shape)

        for pattern, own, columns in self._patterns(rows):
            pieces = self._structure.pieces(pattern)
            where = slice(own[0], own[-1] + 1) if own[-1] - own[0] < len(own) else own
            flat = (
                self._flat(pattern)
                if len(own) <= 1024 and columns.max(initial=0) <= UNKNOWN
                else None
            )
            if flat and flat.cells * len(own) <= _FLAT_CELLS_A_PIECE * len(pieces):
                result = flat.marginals(columns.T)
                if result is not None:
                    value[:, where] = result.T
                    continue
            for piece in pieces:
                case, (mean, spread) = self._by_case(piece, own, columns, self._marginals)
                for output, means, spreads in zip(piece.outputs, mean.T, spread.T, strict=True):
                    value[output, where] = np.minimum(means, 1.0).take(case)
                    if spreads.any():
                        error[output, where] = spreads.take(case)
        return Estimate(value.T, error.T)

    def varied(self, rows: Ints, changes: Changes, outputs: Ints) -> Floats:
        """The probabilities of some outputs, with a row for each change to one of the `rows`.

        Where the changes and outputs lie in one stage, the other stages are solved once a row.
        """
        value = np.tile(self._structure.constant[outputs], (len(changes.rows), 1))
        column = np.full(len(self._structure.constant), -1)
        column[outputs] = np.arange(len(outputs))
        for pattern, own, columns in self._patterns(checked_rows(rows, len(self.rates))):
            mine = np.flatnonzero(np.isin(changes.rows, own))
            some = changes._replace(rows=find(own, changes.rows[mine]), cells=changes.cells[mine])
            for piece in self._structure.pieces(pattern) if len(mine) else ():
                if (asked := np.flatnonzero(column[piece.outputs] >= 0)).size:
                    found = self._varied(piece, own, columns, some, asked)
                    value[mine[:, None], column[piece.outputs[asked]]] = np.minimum(found, 1.0)
        return value

    def _varied(
        self, piece: Piece, rows: Ints, columns: Ints, changes: Changes, asked: Ints
    ) -> Floats:
        staged = self._staged(piece)
        stage = staged.stage_holding(changes.inputs, asked) if staged else None
        if staged is None or stage is None:
            changed = changes.made(piece, columns)
            case, found = self._by_case(piece, rows[changes.rows], changed, self._marginals)
            return found.value[:, asked][case]
        base, originals = cases_of(piece, columns)
        changed = changes.made(stage.piece, columns)
        case, examples = cases_of(stage.piece, changed, [base[changes.rows]])
        values = staged.varied(
            stage,
            chances_of(piece, columns[:, originals], self.rates),
            base[changes.rows[examples]],
            chances_of(stage.piece, changed[:, examples], self.rates),
        )
        return values[:, np.searchsorted(stage.columns, asked)][case]

    def possible(self, rows: ArrayLike) -> Bools:
        """Which rows let the hard rules hold, for some values of their unobserved inputs."""
        rows = checked_rows(rows, len(self.rates))
        possible = np.ones(len(rows), bool)
        for pattern, own, columns in self._patterns(rows):
            for piece in self._structure.pieces(pattern):
                if piece.always_possible:
                    continue
                case, examples = cases_of(piece, columns)
                fine = np.zeros(len(examples), bool)
                chances = chances_of(piece, columns[:, examples], self.rates)
                for signals, parts in completions(piece, chances):
                    met = piece.possible(signals)
                    for part in parts:
                        fine[part.cases] = met[part.rows].any(axis=1)
                possible[own] &= fine[case]
        return possible

    def expected_counts(self, rows: ArrayLike) -> Floats:
        """For each row and parameter, the expected number of true groundings.

        Only groundings that the inputs leave open count, each by its clauses' shares.
        """
        rows = checked_rows(rows, len(self.rates))
        counts = np.zeros((len(rows), len(self.weights)))

        for pattern, own, columns in self._patterns(rows):
            for piece in self._structure.pieces(pattern):
                case, found = self._by_case(piece, own, columns, self._counts)
                counts[own] += found.value[case]
        return counts

    def sample(self, rows: ArrayLike, random: np.random.Generator) -> Bools:
        """One joint draw of the outputs for each row."""
        rows = checked_rows(rows, len(self.rates))
        drawn = np.tile(self._structure.constant > 0, (len(rows), 1))
        waiting = np.arange(len(rows))
        for attempt in range(_MOST_REDRAWS):
            filled = rows[waiting]
            blank = filled == UNOBSERVED
            filled[blank] = (random.random(filled.shape) < self.rates)[blank]
            failed = np.zeros(len(waiting), bool)
            for pattern, own, columns in self._patterns(filled):
                for piece in self._structure.pieces(pattern):
                    active = piece.active(chances_of(piece, columns, self.rates) == 1)
                    states, met = piece.sample(active, self._clause_weights[piece.clauses], random)
                    variables = piece.network.slot_variable[piece.slots]
                    taken = states[:, variables] + piece.network.offsets[variables]
                    drawn[waiting[own, None], piece.outputs] = taken == piece.slots
                    failed[own] |= ~met
                    hopeless = ~met & (~blank[own].any(axis=1) | (attempt == _MOST_REDRAWS - 1))
                    if hopeless.any():
                        row = int(waiting[own[hopeless.argmax()]])
                        raise self._structure.conflict(piece, rows[row], row)
            waiting = waiting[failed]
            if not len(waiting):
                break
        return drawn

    def _patterns(self, rows: Ints) -> Iterator[tuple[bytes, Ints, Ints]]:
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            for pattern, own, columns in self._structure.patterns(
                rows[start : start + _ROWS_AT_ONCE]
            ):
                yield pattern, own + start, columns

    def _stage(self, piece: Piece) -> Staged | None:
        chain = self._structure.chain(piece) if piece.state_count > _WORTH_A_CHAIN else None
        if chain and len(chain.stages) > 1 and chain.is_safe(self._clause_weights):
            return Staged(piece, chain, self._clause_weights)
        return None

    def _marginals(self, piece: Piece, chances: Floats) -> Estimate:
        if staged := self._staged(piece):
            return staged.marginals(chances)

        def measure(signals: Bools) -> tuple[Bools, Array]:
            solution = piece.solve(piece.active(signals), self._clause_weights[piece.clauses])
            return np.isfinite(solution.log_sums), solution.slots[:, piece.slots]

        return average(piece, chances, measure, len(piece.slots))

    def _counts(self, piece: Piece, chances: Floats) -> Estimate:
        weights, shares = self._clause_weights[piece.clauses], self._structure.shares[piece.clauses]

        def measure(signals: Bools) -> tuple[Bools, Array]:
            active = piece.active(signals)
            solution = piece.solve(active, weights, clauses=True)
            # A conjunction is true when its negated clause is violated.
            true = active @ np.maximum(shares, 0) - solution.violations @ shares
            return np.isfinite(solution.log_sums), true

        return average(piece, chances, measure, len(self.weights))

    def _by_case(
        self, piece: Piece, rows: Ints, columns: Ints, estimate: Callable[[Piece, Floats], Estimate]
    ) -> tuple[Ints, Estimate]:
        """Each row's case, and the estimate for each case."""
        case, examples = cases_of(piece, columns)
        try:
            return case, estimate(piece, chances_of(piece, columns[:, examples], self.rates))
        except NoWay as error:
            row = examples[error.args[0]]
            raise self._structure.conflict(piece, columns[:, row], int(rows[row])) from None

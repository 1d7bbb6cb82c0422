"""A compiled model with its weights and base rates set."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from musterpoint.mln.arrays import UNKNOWN, UNOBSERVED, Bools, Floats, Ints, slices
from musterpoint.mln.batch.averaging import Estimate
from musterpoint.mln.batch.completions import (
    chances_of,
)
from musterpoint.mln.batch.flat import Flat
from musterpoint.mln.batch.structure import RowConflict, Structure, checked_rows
from musterpoint.mln.batch.variations import Variations
from musterpoint.mln.batch.weighted import Weighted

_INPUT_CELLS_AT_ONCE = 1 << 24
_FLAT_CELLS_A_PIECE = 1 << 20
_CACHED_PATTERNS = 64
_MOST_REDRAWS = 1000
# Maps a row to its pattern of unknown inputs; any other byte marks a row for the general path.
_PATTERN = bytes([0, 0, 1]) + b"\xff" * 253


class Evaluator:
    """Rows have a column an input, holding FALSE, TRUE, UNKNOWN or UNOBSERVED."""

    def __init__(self, structure: Structure, weights: Floats, rates: Floats) -> None:
        self.weights, self.rates = weights, rates
        self._structure = structure
        self._weighted = Weighted(structure, weights, rates)
        self._clause_weights = self._weighted.clause_weights
        self._flat = lru_cache(_CACHED_PATTERNS)(self._flatten)

    def _flatten(self, pattern: bytes) -> Flat | None:
        if b"\xff" in pattern or len(pattern) != len(self.rates):
            return None
        pieces = self._structure.pieces(pattern)
        return Flat.of(pieces, self._clause_weights, len(pattern), self._structure.constant)

    def one(self, row: Ints) -> Floats:
        """The outputs' probabilities for one row, with the least delay."""
        if row.dtype == np.int8 and (flat := self._flat(row.tobytes().translate(_PATTERN))):
            if self._structure.constraints:
                row = self._settled(row[None])[0]
            result = flat.marginals(row)
            if result is not None:
                return result
        return np.asarray(self.marginals(row[None]).value[0])

    def marginals(self, rows: ArrayLike) -> Estimate:
        """The probability of each output, for each row."""
        rows = self._settled(rows)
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
                case, (mean, spread) = self._weighted.marginals(piece, own, columns)
                for output, means, spreads in zip(piece.outputs, mean.T, spread.T, strict=True):
                    value[output, where] = np.minimum(means, 1.0).take(case)
                    if spreads.any():
                        error[output, where] = spreads.take(case)
        return Estimate(value.T, error.T)

    def variations(self, rows: ArrayLike) -> Variations:
        """Prepare a modest number of rows for many questions of what a change would do."""
        return Variations(self.marginals, self._weighted, checked_rows(rows, len(self.rates)))

    def possible(self, rows: ArrayLike) -> Bools:
        """Which rows let the hard rules hold, for some values of their unobserved inputs."""
        return self._structure.possible(checked_rows(rows, len(self.rates)))

    def expected_counts(self, rows: ArrayLike) -> Floats:
        """For each row and parameter, the expected number of true groundings.

        Only groundings that the inputs leave open count, each by its clauses' shares.
        """
        rows = self._settled(rows)
        counts = np.zeros((len(rows), len(self.weights)))
        for pattern, own, columns in self._patterns(rows):
            for piece in self._structure.pieces(pattern):
                case, found = self._weighted.counts(piece, own, columns)
                counts[own] += found.value[case]
        return counts

    def sample(self, rows: ArrayLike, random: np.random.Generator) -> Bools:
        """One joint draw of the outputs for each row."""
        rows = self._settled(rows)
        drawn = np.tile(self._structure.constant > 0, (len(rows), 1))
        waiting = np.arange(len(rows))
        for _ in range(_MOST_REDRAWS):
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
            waiting = waiting[failed]
            if not len(waiting):
                return drawn
        raise RowConflict.unlikely(int(waiting[0]))

    def _settled(self, rows: ArrayLike) -> Ints:
        return self._structure.settled(checked_rows(rows, len(self.rates)))

    def _patterns(self, rows: Ints) -> Iterator[tuple[bytes, Ints, Ints]]:
        for some in slices(len(rows), _INPUT_CELLS_AT_ONCE // max(rows.shape[1], 1)):
            for pattern, own, columns in self._structure.patterns(rows[some]):
                yield pattern, own + some.start, columns

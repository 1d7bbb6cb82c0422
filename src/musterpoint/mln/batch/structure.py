"""The weight-free part of a compiled model: its network, and its pieces for given rows."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from musterpoint.common.errors import InputError, listing
from musterpoint.mln.arrays import (
    TRUE,
    UNKNOWN,
    UNOBSERVED,
    Bools,
    Floats,
    Ints,
    groups,
    number_rows,
)
from musterpoint.mln.batch.chain import chain_of
from musterpoint.mln.batch.constraints import Constraint, constraints_of
from musterpoint.mln.batch.pieces import Piece
from musterpoint.mln.batch.splitting import split
from musterpoint.mln.grounding.merging import Grounding
from musterpoint.mln.syntax.evidence import MARKS
from musterpoint.mln.syntax.formulas import Atom

_CACHED_PATTERNS = 512


class RowConflict(InputError):
    """The inputs of one row, counted from 0, leave the hard rules no way to hold."""

    def __init__(self, reason: str, row: int = 0) -> None:
        super().__init__(reason, f"row {row + 1}")
        self.reason, self.row = reason, row

    def __reduce__(self) -> tuple[type["RowConflict"], tuple[str, int]]:
        return RowConflict, (self.reason, self.row)

    @classmethod
    def unlikely(cls, row: int) -> "RowConflict":
        """For a row that is possible, but that no completion tried at its rates has fitted."""
        return cls(
            "the hard rules leave the unobserved inputs (blank cues) only values that hardly ever "
            "occur at their base rates; fill some in",
            row,
        )


class Structure:
    """`shares[c, p]` is the weight that ground clause `c` gets from a unit of parameter `p`."""

    def __init__(
        self,
        grounding: Grounding,
        shares: Floats,
        inputs: Sequence[Atom],
        outputs: Sequence[Atom],
        stages: Ints,
    ) -> None:
        self.grounding, self.shares, self.inputs = grounding, shares, inputs
        self.network, world = grounding.network, grounding.world
        input_ids, output_ids = (
            np.array([world.atom_id(atom) for atom in atoms], np.int64)
            for atoms in (inputs, outputs)
        )
        self.input_variables = self.network.slot_variable[grounding.slots(input_ids)]
        self.output_slots = grounding.slots(output_ids)
        # The value of each output that the facts alone settle.
        self.constant = (world.states(output_ids) == TRUE).astype(float)
        self._stages = np.full(len(self.network.sizes), -1)
        unsettled = self.output_slots >= 0
        self._stages[self.network.slot_variable[self.output_slots[unsettled]]] = stages[unsettled]
        self.chain = lru_cache(_CACHED_PATTERNS)(chain_of)
        self.pieces = lru_cache(_CACHED_PATTERNS)(self._pieces)

    def _pieces(self, pattern: bytes) -> list[Piece]:
        """`pattern` has a byte an input, which is 1 where the input is unknown."""
        given = np.flatnonzero(~np.frombuffer(pattern, bool))
        input_of = np.full(len(self.network.sizes), -1)
        input_of[self.input_variables[given]] = given
        return split(self.network, self.shares, input_of, self.output_slots, self._stages)

    def clause_weights(self, weights: Floats) -> Floats:
        return np.where(self.network.hard, np.inf, self.shares @ weights)

    def patterns(self, rows: Ints) -> Iterator[tuple[bytes, Ints, Ints]]:
        """Each pattern of unknown inputs, the rows that have it, and those rows as columns."""
        columns = np.ascontiguousarray(rows.T)
        unknown = columns == UNKNOWN
        mixed = unknown[(unknown != unknown[:, :1]).any(axis=1)]
        if len(mixed):
            for own in groups(number_rows(np.packbits(mixed, axis=0), len(rows))[0]):
                yield unknown[:, own[0]].tobytes(), own, columns.take(own, axis=1)
        elif len(rows):
            yield unknown[:, 0].tobytes(), np.arange(len(rows)), columns

    def checked_rates(self, rates: ArrayLike | None) -> Floats:
        values = checked_vector(0.5 if rates is None else rates, len(self.inputs), "rates")
        if ((values < 0) | (values > 1)).any():
            raise InputError("rates must lie between 0 and 1")
        return values

    @cached_property
    def constraints(self) -> list[Constraint]:
        return constraints_of(
            self.network, self.input_variables, self.pieces(bytes(len(self.inputs)))
        )

    def possible(self, rows: Ints) -> Bools:
        """Which rows let the hard rules hold, for some values of their unobserved inputs."""
        possible = np.ones(len(rows), bool)
        scratch = rows.copy() if self.constraints else rows
        for constraint in self.constraints:
            possible &= constraint.settle(scratch)
        return possible

    def settled(self, rows: Ints) -> Ints:
        """The rows with any values that hard rules force on unobserved inputs."""
        filled = rows.copy() if self.constraints else rows
        for constraint in self.constraints:
            if not (fits := constraint.settle(filled)).all():
                raise self._conflict(constraint, rows[fits.argmin()], int(fits.argmin()))
        return filled

    def _conflict(self, constraint: Constraint, row: Ints, number: int) -> RowConflict:
        from musterpoint.mln.hard import Solver

        terms, features = self.grounding.terms, self.grounding.features
        piece, known = constraint.piece, constraint.inputs[row[constraint.inputs] <= TRUE]
        barred = 2 * (self.network.offsets[self.input_variables[known]] + 1 - row[known])
        network = self.network.select(piece.clauses).extended(
            np.ones(len(known), int), barred, np.inf
        )
        with Solver(network, selectable=True) as solver:
            core = solver.core()
        clauses, facts = piece.clauses[core[core < len(piece.clauses)]], core - len(piece.clauses)
        sources = terms.feature[np.isin(terms.clause, clauses if len(core) else piece.clauses)]
        rules = dict.fromkeys(str(features.rules[f]) for f in sources if features.clauses[f].hard)
        given = [MARKS[row[known[n]]] + str(self.inputs[known[n]]) for n in facts[facts >= 0]]
        reason = f"the hard rules cannot all hold: {listing(rules)}"
        return RowConflict(f"{reason}, given {listing(given)}" if given else reason, number)


def checked_vector(values: ArrayLike, size: int, name: str) -> Floats:
    vector = np.array(values, float)
    if vector.shape not in ((), (size,)) or not (np.abs(vector) < 1e101).all():
        raise InputError(f"{name} must be {size} finite numbers; got shape {vector.shape}")
    return np.broadcast_to(vector, size).copy()


def checked_rows(values: ArrayLike, width: int, name: str = "rows") -> Ints:
    rows = np.asarray(values)
    if rows.ndim != 2 or rows.shape[1] != width or rows.dtype.kind not in "biu":
        raise InputError(
            f"{name} must be integers of shape (n, {width}); got {rows.dtype} {rows.shape}"
        )
    if rows.size and (rows.min() < 0 or rows.max() > UNOBSERVED):
        raise InputError(f"{name} hold only FALSE (0), TRUE (1), UNKNOWN (2) and UNOBSERVED (3)")
    return rows.astype(np.int8, copy=False)

"""What the hard rules demand of the inputs, whatever the weights."""

from typing import NamedTuple

import numpy as np

from musterpoint.mln.arrays import FALSE, TRUE, UNOBSERVED, Bools, Ints, groups, number_rows
from musterpoint.mln.batch.pieces import Piece
from musterpoint.mln.network import Network


class Constraint(NamedTuple):
    """Linked hard clauses that some values of the `inputs` may break. In the piece, those are
    variables like any other, whose first `slots` stand for false."""

    piece: Piece
    inputs: Ints
    slots: Ints

    def settle(self, rows: Ints) -> Bools:
        """Fill in each unobserved input that can have only one value, and say which rows fit."""
        cells = rows[:, self.inputs]
        case, examples = number_rows(cells.T, len(cells))
        allowed = np.ones((len(examples), self.piece.network.offsets[-1]), bool)
        allowed[:, self.slots] = cells[examples] != TRUE
        allowed[:, self.slots + 1] = cells[examples] != FALSE
        every = np.ones((len(examples), len(self.piece.clauses)), bool)
        log_sums, shares, _ = self.piece.solve(every, self.piece.network.weights, allowed)
        fits = np.isfinite(log_sums)
        can_be_false, can_be_true = shares[:, self.slots] > 0, shares[:, self.slots + 1] > 0
        forced = (cells[examples] == UNOBSERVED) & (can_be_false != can_be_true) & fits[:, None]
        rows[:, self.inputs] = np.where(forced, can_be_true, cells[examples])[case]
        return fits[case]


def constraints_of(
    network: Network, input_variables: Ints, complete: list[Piece]
) -> list[Constraint]:
    """`complete` has the network's pieces when every input is given."""
    given = np.isin(network.literal_variable, input_variables)
    risky = network.count(~given) == 0
    for piece in complete:
        risky[piece.clauses] = not piece.always_possible
    clauses = np.flatnonzero(network.hard)
    if not risky[clauses].any():
        return []
    hard, constraints = network.select(clauses), []
    for members in groups(hard.clause_component):
        if risky[clauses[members]].any():
            chosen = hard.component == hard.clause_component[members[0]]
            part, inputs = hard.part(chosen), np.flatnonzero(chosen[input_variables])
            none, stages = np.zeros(0, np.int64), np.full(len(part.variables), -1)
            gates = np.zeros((0, len(members)))
            piece = Piece(part.network, clauses[part.clauses], [], none, gates, none, none, stages)
            slots = np.searchsorted(part.slots, network.offsets[input_variables[inputs]])
            constraints.append(Constraint(piece, inputs, slots))
    return constraints

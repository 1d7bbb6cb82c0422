"""Splits a network whose inputs are given into independent pieces.

Inputs switch clauses on and off. Inputs that always act together are merged into one *signal*,
so a piece depends on a row through a few bits, and most rows repeat earlier ones.
"""

import numpy as np

from musterpoint.mln.arrays import Floats, Ints, groups, starts_of
from musterpoint.mln.batch.pieces import Piece, Signal
from musterpoint.mln.network import Network

_MOST_KEPT_APART = 200


def split(
    network: Network, shares: Floats, input_of: Ints, output_slots: Ints, stages: Ints
) -> list[Piece]:
    """`input_of` names the input that sets each variable, or is -1. An output's slot may be -1."""
    given = input_of[network.literal_variable] >= 0
    needs: dict[int, list[tuple[int, int]]] = {}
    variables = network.literal_variable[given]
    values = (network.literals[given] >> 1) - network.offsets[variables]
    for clause, *need in np.stack(
        [network.literal_clause[given], input_of[variables], values], 1
    ).tolist():
        needs.setdefault(clause, []).append((need[0], need[1]))
    lengths = network.count(~given)
    clauses = np.flatnonzero(lengths)
    rest = Network(
        network.sizes,
        starts_of(lengths[clauses]),
        network.literals[~given],
        network.weights[clauses],
    )

    outputs = np.flatnonzero(output_slots >= 0)
    needed = np.zeros(len(network.sizes), bool)
    needed[rest.literal_variable] = needed[network.slot_variable[output_slots[outputs]]] = True
    # Components that no input touches are the same for every row; many of them make one piece.
    touched = np.isin(rest.component, rest.clause_component[np.isin(clauses, list(needs))])
    apart = touched | ((needed & ~touched).sum() <= _MOST_KEPT_APART)
    piece_of = np.where(apart, rest.component + 1, 0)
    pieces = []
    members = np.flatnonzero(needed)
    for own in groups(piece_of[members]):
        chosen = np.zeros(len(network.sizes), bool)
        chosen[members[own]] = True
        part = rest.part(chosen)
        mine = outputs[chosen[network.slot_variable[output_slots[outputs]]]]
        whole = clauses[part.clauses]
        signals, gates = _signals([needs.get(clause, []) for clause in whole.tolist()])
        kinds = _kinds(part.network, gates, shares[whole])
        slots = np.searchsorted(part.slots, output_slots[mine])
        pieces.append(
            Piece(part.network, whole, signals, kinds, gates, mine, slots, stages[chosen])
        )
    return pieces


def _signals(needs: list[list[tuple[int, int]]]) -> tuple[list[Signal], Floats]:
    """Signals and gates, from the input values that each clause needs in order to count."""
    uses: dict[int, list[tuple[int, int]]] = {}
    for clause, own in enumerate(needs):
        for name, value in own:
            uses.setdefault(name, []).append((clause, value))
    signals: dict[tuple[object, ...], Signal] = {}
    gates = np.zeros((len(uses), len(needs)))
    for name, own in sorted(uses.items()):
        clauses, values = zip(*own, strict=True)
        key = clauses if len(set(values)) == 1 else ("alone", name)
        if key not in signals:
            gates[len(signals), clauses] = np.where(np.equal(values, values[0]), 1, -1)
            signals[key] = Signal([], [])
        signals[key].inputs.append(name)
        signals[key].values.append(values[0])
    return list(signals.values()), gates[: len(signals)]


def _kinds(network: Network, gates: Floats, shares: Floats) -> Ints:
    """Number signals alike if each is the only switch of one clause, and those clauses match."""
    switches = np.count_nonzero(gates, axis=0)
    kinds: dict[object, int] = {}
    found = []
    for signal, gate in enumerate(gates):
        clause, *others = np.flatnonzero(gate).tolist()
        key: object = signal
        if not others and switches[clause] == 1 and not network.hard[clause]:
            literals = network.literals[network.starts[clause] : network.starts[clause + 1]]
            key = literals.tobytes(), shares[clause].tobytes()
        found.append(kinds.setdefault(key, len(kinds)))
    return np.array(found, np.int64)

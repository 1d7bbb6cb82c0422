"""Splits a network whose inputs are given into independent pieces.

Inputs switch clauses on and off. Inputs that always act together are merged into one *signal*,
so a piece depends on a row through a few bits, and most rows repeat earlier ones.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from musterpoint.common.errors import LimitError
from musterpoint.mln.arrays import Array, Bools, Floats, Ints, groups, starts_of
from musterpoint.mln.exact.plan import ExactPlan
from musterpoint.mln.exact.tree import Solution, draw
from musterpoint.mln.network import Network

# Stands for an infinite weight in products, where 0 * inf would be nan.
FORBIDDEN = 1e200
FEW_STATES, MOST_LISTED_STATES = 256, 4096
_CELLS_AT_ONCE, _LISTED_CELLS_AT_ONCE = 1 << 19, 1 << 17
_MOST_KEPT_APART = 200


class Signal(NamedTuple):
    """On when all of these inputs have these values."""

    inputs: list[int]
    values: list[int]


class Listing(NamedTuple):
    """Every state of a piece, one a row: its values, its slots and the clauses it violates."""

    states: Ints
    slots: Floats
    violated: Floats


@dataclass(frozen=True, eq=False)
class Piece:
    """`gates` has a row a signal and a column a clause: 1 or -1 where the clause counts only with
    that signal on or off. `clauses` are positions in the whole network. Output `outputs[i]` is
    the slot `slots[i]`."""

    network: Network
    clauses: Ints
    signals: list[Signal]
    gates: Floats
    outputs: Ints
    slots: Ints

    @cached_property
    def state_count(self) -> int:
        return math.prod(self.network.sizes[:64].tolist()) << max(len(self.network.sizes) - 64, 0)

    @cached_property
    def listing(self) -> Listing:
        network = self.network
        states = np.indices(network.sizes.tolist()).reshape(len(network.sizes), -1).T
        slots = np.zeros((len(states), network.offsets[-1]))
        np.put_along_axis(slots, states + network.offsets[:-1], 1, axis=1)
        true = slots[:, network.literals >> 1] == (network.literals & 1)
        violated = ~np.logical_or.reduceat(true, network.starts[:-1], axis=1)
        return Listing(states, slots, violated.astype(float))

    @cached_property
    def _plan(self) -> ExactPlan:
        plan = ExactPlan(self.network)
        if not plan.solved.all():
            raise LimitError(
                f"{len(self.network.sizes):,} unknown atoms are too tightly linked to compile for "
                "exact inference; make more of them known, or use infer"
            )
        return plan

    def active(self, signals: Bools) -> Bools:
        """Which clauses count, for each row of signals."""
        return np.asarray(
            signals @ self.gates.astype("f4") >= (self.gates > 0).sum(axis=0, dtype="f4")
        )

    def _chunks(self, rows: int) -> Iterator[tuple[slice, bool]]:
        """Slices of rows that fit the cache, and whether to list states or use the tree."""
        count = self.state_count
        listed = count <= FEW_STATES or (count <= MOST_LISTED_STATES and count * rows < 1 << 16)
        cells = (count if listed else int(self._plan.cells)) + len(self.clauses)
        room = _LISTED_CELLS_AT_ONCE if listed else _CELLS_AT_ONCE
        step = max(room // cells, 1 if cells > 1 << 15 else 256)
        return ((slice(start, start + step), listed) for start in range(0, rows or 1, step))

    def _chances(
        self, active: Bools, weights: Array, allowed: Bools | None, rough: bool = False
    ) -> tuple[Array, Array]:
        """Each listed state's probability, a row a state, and the log sums."""
        finite = np.where(self.network.hard, FORBIDDEN, weights)
        scores = (self.listing.violated * -finite) @ active.T
        if allowed is not None:
            scores -= (FORBIDDEN * self.listing.slots) @ ~allowed.T
        top = scores.real.max(axis=0)
        scores -= top
        if rough:
            # The floor keeps clear of subnormal numbers, which are slow.
            scores = np.maximum(scores, -40, out=scores).astype(np.float32)
        chances = np.exp(scores, out=scores)
        total = chances.sum(axis=0)
        chances *= 1 / total
        return chances, np.where(top > -FORBIDDEN / 2, top + np.log(total), -np.inf)

    def solve(
        self,
        active: Bools,
        weights: Array,
        allowed: Bools | None = None,
        clauses: bool = False,
        rough: bool = False,
    ) -> Solution:
        """Solve for each row of `active`, within the `allowed` slots. Results have a row each.

        With `rough`, they need be right to six places only.
        """
        parts = []
        for rows, listed in self._chunks(len(active)):
            on, within = active[rows], None if allowed is None else allowed[rows]
            if listed:
                chances, log_sums = self._chances(on, weights, within, rough)
                _, taken, violated = self.listing
                slots = taken.T.astype(chances.dtype) @ chances
                violations = violated.T.astype(chances.dtype) @ chances if clauses else on.T
            else:
                bias = None if within is None else np.where(within.T, 0, -np.inf)
                sums, slots, violations = self._plan.marginals(_gated(on, weights), bias, clauses)
                log_sums = sums.sum(axis=0)
            parts.append((log_sums, slots.T, violations.T * on if clauses else on[:, :0]))
        return Solution(*map(np.concatenate, zip(*parts, strict=True)))

    def possible(self, signals: Bools, allowed: Bools | None = None) -> Bools:
        """Whether the hard clauses can hold, for each row of signals and of allowed slots."""
        if self.network.hard.any():
            hard = np.where(self.network.hard, np.inf, 0.0)
            return np.isfinite(self.solve(self.active(signals), hard, allowed).log_sums)
        if allowed is None:
            return np.ones(len(signals), bool)
        return np.asarray(np.logical_or.reduceat(allowed, self.network.offsets[:-1], 1).all(axis=1))

    def joint_violations(
        self, active: Bools, weights: Floats, allowed: Bools | None, factors: Floats
    ) -> Floats:
        """The chance that two clauses are both violated, summed over rows with these factors.

        Only for a piece with few enough states to list.
        """
        violated, total = self.listing.violated, np.zeros((len(self.clauses),) * 2)
        for rows, _ in self._chunks(len(active)):
            chances = self._chances(
                active[rows], weights, None if allowed is None else allowed[rows]
            )
            on = active[rows].T.astype(float)
            for clause, states in enumerate(violated.T > 0):
                both = violated[states, clause:].T @ chances[0][states] * on[clause:]
                total[clause, clause:] += both @ (factors[rows] * on[clause])
        return total + np.triu(total, 1).T

    def sample(
        self, active: Bools, weights: Floats, random: np.random.Generator
    ) -> tuple[Ints, Bools]:
        """A state for each row, and whether it meets the hard clauses."""
        states, possible = [], []
        for rows, listed in self._chunks(len(active)):
            if listed:
                chances, log_sums = self._chances(active[rows], weights, None)
                states.append(self.listing.states[draw(chances, random)])
                possible.append(np.isfinite(log_sums))
            else:
                own, met = self._plan.states(_gated(active[rows], weights), None, random)
                states.append(own.T)
                possible.append(met)
        return np.concatenate(states), np.concatenate(possible)


def _gated(active: Bools, weights: Array) -> Array:
    return np.ascontiguousarray(np.where(active.T, weights[:, None], 0))


def split(network: Network, input_of: Ints, output_slots: Ints) -> list[Piece]:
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
        signals, gates = _signals([needs.get(c, []) for c in clauses[part.clauses].tolist()])
        slots = np.searchsorted(part.slots, output_slots[mine])
        pieces.append(Piece(part.network, clauses[part.clauses], signals, gates, mine, slots))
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

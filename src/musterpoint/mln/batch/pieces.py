"""An independent part of a network whose inputs are given, and its exact solution."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from musterpoint.common.errors import LimitError
from musterpoint.mln.arrays import FALSE, TRUE, Array, Bools, Floats, Ints
from musterpoint.mln.exact.plan import ExactPlan
from musterpoint.mln.exact.tree import Solution, draw
from musterpoint.mln.network import Network

# Stands for an infinite weight in products, where 0 * inf would be nan.
FORBIDDEN = 1e200
FEW_STATES, MOST_LISTED_STATES = 256, 4096
_CELLS_AT_ONCE, _LISTED_CELLS_AT_ONCE = 1 << 19, 1 << 17


class Signal(NamedTuple):
    """On when all of these inputs have these values."""

    inputs: list[int]
    values: list[int]


class Listing(NamedTuple):
    """Every state of a piece, one a row: its values, its slots and the clauses it violates."""

    states: Ints
    slots: Floats
    violated: Floats


def listed(network: Network) -> Listing:
    states = np.indices(network.sizes.tolist()).reshape(-1, math.prod(network.sizes.tolist())).T
    slots = np.zeros((len(states), network.offsets[-1]))
    np.put_along_axis(slots, states + network.offsets[:-1], 1, axis=1)
    return Listing(states, slots, violated_by(network, slots).astype(float))


def violated_by(network: Network, slots: Array) -> Bools:
    """The clauses that each state violates, given the slots that it takes as a row."""
    true = slots[:, network.literals >> 1] == (network.literals & 1)
    return np.asarray(~np.logical_or.reduceat(true, network.starts[:-1], axis=1))


@dataclass(frozen=True, eq=False)
class Piece:
    """`gates` has a row a signal and a column a clause: 1 or -1 where the clause counts only with
    that signal on or off. `clauses` are positions in the whole network. Output `outputs[i]` is
    the slot `slots[i]`. Signals of one of the `kinds` have the same effect at any weights.
    `stages` has the caller's stage of each variable, or -1."""

    network: Network
    clauses: Ints
    signals: list[Signal]
    kinds: Ints
    gates: Floats
    outputs: Ints
    slots: Ints
    stages: Ints

    @cached_property
    def state_count(self) -> int:
        return math.prod(self.network.sizes[:64].tolist()) << max(len(self.network.sizes) - 64, 0)

    @cached_property
    def inputs(self) -> list[int]:
        """Those that its signals read."""
        return [name for signal in self.signals for name in signal.inputs]

    @cached_property
    def listing(self) -> Listing:
        return listed(self.network)

    @cached_property
    def _plan(self) -> ExactPlan:
        plan = ExactPlan(self.network)
        if not plan.solved.all():
            raise LimitError(
                f"{len(self.network.sizes):,} unknown atoms are too tightly linked to compile for "
                "exact inference; make more of them known, or use infer"
            )
        return plan

    @cached_property
    def always_possible(self) -> bool:
        """Whether the hard clauses can hold even all at once, and so whatever the signals."""
        hard = self.network.hard
        return not hard.any() or bool(self._satisfiable(np.ones((1, len(hard)), bool))[0])

    def _satisfiable(self, active: Bools, allowed: Bools | None = None) -> Bools:
        hard = np.where(self.network.hard, np.inf, 0.0)
        return np.isfinite(self.solve(active, hard, allowed).log_sums)

    def active(self, signals: Bools) -> Bools:
        """Which clauses count, for each row of signals."""
        return np.asarray(
            signals @ self.gates.astype("f4") >= (self.gates > 0).sum(axis=0, dtype="f4")
        )

    def _chunks(self, rows: int) -> Iterator[tuple[slice, bool]]:
        """Slices of rows that fit the cache, and whether to list states or use the tree."""
        count = self.state_count
        by_list = count <= FEW_STATES or (count <= MOST_LISTED_STATES and count * rows < 1 << 16)
        cells = (count if by_list else int(self._plan.cells)) + len(self.clauses)
        room = _LISTED_CELLS_AT_ONCE if by_list else _CELLS_AT_ONCE
        step = max(room // cells, 1 if cells > 1 << 15 else 256)
        return ((slice(start, start + step), by_list) for start in range(0, rows or 1, step))

    def chances(
        self, active: Bools, weights: Array, allowed: Bools | None = None
    ) -> tuple[Array, Array]:
        """Each listed state's probability, a row a state, and the log sums."""
        finite = np.where(self.network.hard, FORBIDDEN, weights)
        scores = (self.listing.violated * -finite) @ active.T
        if allowed is not None:
            scores -= (FORBIDDEN * self.listing.slots) @ ~allowed.T
        top = scores.real.max(axis=0)
        scores -= top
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
    ) -> Solution:
        """Solve for each row of `active`, within the `allowed` slots. Results have a row each."""
        parts = []
        for rows, by_list in self._chunks(len(active)):
            on, within = active[rows], None if allowed is None else allowed[rows]
            if by_list:
                chances, log_sums = self.chances(on, weights, within)
                _, taken, violated = self.listing
                slots = taken.T @ chances
                violations = violated.T @ chances if clauses else on.T
            else:
                bias = None if within is None else np.where(within.T, 0, -np.inf)
                sums, slots, violations = self._plan.marginals(_gated(on, weights), bias, clauses)
                log_sums = sums.sum(axis=0)
            parts.append((log_sums, slots.T, violations.T * on if clauses else on[:, :0]))
        return Solution(*map(np.concatenate, zip(*parts, strict=True)))

    def possible(self, signals: Bools, allowed: Bools | None = None) -> Bools:
        """Whether the hard clauses can hold, for each row of signals and of allowed slots."""
        if self.network.hard.any():
            return self._satisfiable(self.active(signals), allowed)
        if allowed is None:
            return np.ones(len(signals), bool)
        return np.asarray(np.logical_or.reduceat(allowed, self.network.offsets[:-1], 1).all(axis=1))

    def allowed(self, labels: Ints) -> Bools:
        """The slots that each row of labels, one for each output, leaves possible."""
        owner = self.network.slot_variable
        allowed = np.ones((len(labels), len(owner)), bool)
        for slot, label in zip(self.slots.tolist(), labels.T, strict=True):
            rivals = owner == owner[slot]
            rivals[slot] = False
            allowed[:, slot] &= label != FALSE
            allowed[:, rivals] &= (label != TRUE)[:, None]
        return allowed

    def joint_violations(
        self, active: Bools, weights: Floats, allowed: Bools | None, factors: Floats
    ) -> Floats:
        """The chance that two clauses are both violated, summed over rows with these factors.

        Only for a piece with few enough states to list.
        """
        violated, total = self.listing.violated, np.zeros((len(self.clauses),) * 2)
        for rows, _ in self._chunks(len(active)):
            chances = self.chances(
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
        for rows, by_list in self._chunks(len(active)):
            if by_list:
                chances, log_sums = self.chances(active[rows], weights)
                states.append(self.listing.states[draw(chances, random)])
                possible.append(np.isfinite(log_sums))
            else:
                own, met = self._plan.states(_gated(active[rows], weights), None, random)
                states.append(own.T)
                possible.append(met)
        return np.concatenate(states), np.concatenate(possible)


def _gated(active: Bools, weights: Array) -> Array:
    return np.ascontiguousarray(np.where(active.T, weights[:, None], 0))

"""Finds components of one shape, so that one junction tree serves a stack of them."""

from typing import NamedTuple

import numpy as np

from musterpoint.mln.arrays import Ints, is_first, number_ragged, number_rows, sort_order, starts_of
from musterpoint.mln.network import Network

HEIGHT = 32
_LEAST_VARIABLES = 2048


class Members(NamedTuple):
    """Variables, slots or clauses, listed by component. `rank` is each one's place in its own."""

    component: Ints
    listed: Ints
    starts: Ints
    rank: Ints

    @staticmethod
    def of(component: Ints, count: int) -> "Members":
        listed, starts = sort_order(component), starts_of(np.bincount(component, minlength=count))
        rank = np.empty_like(listed)
        rank[listed] = np.arange(len(listed))
        return Members(component, listed, starts, rank - starts[component])


class Stacks:
    """The lowest component of each stack stands for it. A component in no stack stands alone.

    `heights` is HEIGHT for the lowest of a stack, 0 for the rest of it, and otherwise 1.
    """

    def __init__(self, network: Network) -> None:
        variables = np.bincount(network.component)
        count = len(variables)
        self.heights: Ints = np.ones(count, np.int64)
        if len(network.sizes) < _LEAST_VARIABLES or np.bincount(variables).max() < HEIGHT:
            return
        self._members = [
            Members.of(component, count)
            for component in (
                network.component,
                network.component[network.slot_variable],
                network.clause_component,
            )
        ]
        shapes = _shapes(network, *self._members)
        alike = Members.of(shapes, int(shapes.max()) + 1)
        stacked = alike.rank < np.diff(alike.starts)[shapes] // HEIGHT * HEIGHT
        self._stacks = alike.listed[stacked[alike.listed]].reshape(-1, HEIGHT)
        self.heights[stacked] = 0
        self.heights[self._stacks[:, 0]] = HEIGHT
        self._stack_of = np.zeros(count, np.int64)
        self._stack_of[self._stacks[:, 0]] = np.arange(len(self._stacks))

    def above(self, variables: Ints, slots: Ints, clauses: Ints) -> list[Ints]:
        """For each of these in a stack's lowest component, a row of its likes in the stack."""
        found = []
        for members, lowest in zip(self._members, (variables, slots, clauses), strict=True):
            components = self._stacks[self._stack_of[members.component[lowest]]]
            found.append(members.listed[members.starts[components] + members.rank[lowest, None]])
        return found


def _shapes(network: Network, variables: Members, slots: Members, clauses: Members) -> Ints:
    """A number for each component, equal only if nothing but soft weights tells them apart."""
    ordered = network.select(clauses.listed)
    literals = 2 * slots.rank[ordered.literals >> 1] + (ordered.literals & 1)
    marks = 2 * is_first(ordered.literal_clause) + ordered.hard[ordered.literal_clause]
    by_clauses, _ = number_ragged(ordered.starts[clauses.starts], 4 * literals + marks)
    by_sizes, _ = number_ragged(variables.starts, network.sizes[variables.listed])
    return number_rows([by_clauses, by_sizes], len(by_sizes))[0]

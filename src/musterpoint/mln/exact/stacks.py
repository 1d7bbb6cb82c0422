"""Finds components of one shape, so that one junction tree serves a stack of them."""

from typing import NamedTuple

import numpy as np

from musterpoint.mln.arrays import Ints, is_first, number_ragged, number_rows, sort_order, starts_of
from musterpoint.mln.network import Network

_HEIGHT = 32
# Each height needs a tree of its own, which pays only in a network of this many variables.
_STACKS_FROM, _LOW_STACKS_FROM = 1 << 11, 1 << 17


class Members(NamedTuple):
    """Variables, slots or clauses, listed by component. `rank` is each one's place in its own."""

    component: Ints
    listed: Ints
    starts: Ints
    rank: Ints

    @staticmethod
    def of(component: Ints, count: int = 0) -> "Members":
        listed, starts = sort_order(component), starts_of(np.bincount(component, minlength=count))
        rank = np.empty_like(listed)
        rank[listed] = np.arange(len(listed))
        return Members(component, listed, starts, rank - starts[component])


class Stacks:
    """The lowest component of each stack stands for it. A component in no stack stands alone.

    `heights` has the number of components that each stands for.
    """

    def __init__(self, network: Network) -> None:
        variables = np.bincount(network.component)
        count = len(variables)
        self.heights: Ints = np.ones(count, np.int64)
        if len(network.sizes) < _STACKS_FROM or np.bincount(variables).max() < 2:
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
        self._alike = alike = Members.of(shapes)
        # The binary digits of a shape's count are its stacks: 45 is 32 + 8 + 4 + 1.
        digit = np.log2(alike.rank ^ np.diff(alike.starts)[shapes]).astype(np.int64)
        heights = np.minimum(1 << digit, _HEIGHT)
        if len(network.sizes) < _LOW_STACKS_FROM:
            heights[heights < _HEIGHT] = 1
        self.heights = np.where(alike.rank % heights, 0, heights)

    def layers(self, lowest: list[Ints], height: int) -> list[Ints]:
        """For variables, slots and clauses of lowest components, rows of their likes above."""
        if height == 1:
            return [own[:, None] for own in lowest]
        found, alike = [], self._alike
        for members, own in zip(self._members, lowest, strict=True):
            bottom = members.component[own, None]
            places = alike.starts[alike.component[bottom]] + alike.rank[bottom] + np.arange(height)
            starts = members.starts[alike.listed[places]]
            found.append(members.listed[starts + members.rank[own, None]])
        return found


def _shapes(network: Network, variables: Members, slots: Members, clauses: Members) -> Ints:
    """A number for each component, equal only if nothing but soft weights tells them apart."""
    by_sizes, _ = number_ragged(variables.starts, network.sizes[variables.listed])
    # A component whose variables are like no other's needs no closer look.
    rivalled = np.bincount(by_sizes)[by_sizes] > 1
    ordered = network.select(clauses.listed[rivalled[clauses.component[clauses.listed]]])
    starts = ordered.starts[starts_of(np.diff(clauses.starts) * rivalled)]
    literals = 2 * slots.rank[ordered.literals >> 1] + (ordered.literals & 1)
    marks = 2 * is_first(ordered.literal_clause) + ordered.hard[ordered.literal_clause]
    by_clauses, _ = number_ragged(starts, 4 * literals + marks)
    return number_rows([by_clauses, by_sizes], len(by_sizes))[0]

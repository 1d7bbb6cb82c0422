"""Lays a junction tree out so that all cliques of one level and shape form one array.

A variable's clique is the variable and its neighbours at elimination, in order of level. It
sends its message to the clique of the first neighbour. Clauses over the same variables share a
leaf table, which goes to the clique of the first of them. Axes keep one order everywhere, so a
message enters its parent by broadcasting alone.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from musterpoint.mln.arrays import (
    Array,
    Ints,
    find,
    groups,
    is_first,
    number_ragged,
    number_rows,
    owners,
    row_keys,
    sort_order,
    spans,
    starts_of,
)
from musterpoint.mln.network import Network

WIDE = 5


class Link(NamedTuple):
    """Messages from some `rows` of table group `source` to the `parents` rows of a clique group.

    Rows with one parent stand together, from each of `firsts` on; `parent_of` indexes `parents`.
    `shape` folds the clique's axes, and `spread` is the message's shape against it.
    """

    source: int
    rows: Ints
    firsts: Ints
    parent_of: Ints
    parents: Ints | slice
    shape: tuple[int, ...]
    spread: tuple[int, ...]


class Group(NamedTuple):
    """Tables of one shape, with the variables of each on one row."""

    shape: tuple[int, ...]
    variables: Ints
    links: list[Link]

    @property
    def cells(self) -> int:
        return math.prod(self.shape)

    @property
    def padded(self) -> tuple[int, ...]:
        """The shape with one more place on each wide axis, which stands for all its values."""
        return tuple(size + (size >= WIDE) for size in self.shape)


class Layout(NamedTuple):
    """The leaf groups come first, then the cliques by level.

    The leaf tables lie end to end, in their `padded` shapes. Clause `cell_clause` is violated at
    `cell`, or with a `cell_sign` of -1 is exempt there.
    """

    groups: list[Group]
    leaves: int
    cell_clause: Ints
    cell: Ints
    cell_sign: Ints


def lay_out(network: Network, level: Ints, variable: Ints, neighbour: Ints) -> Layout:
    count, sizes, new_part = len(network.sizes), network.sizes, network.new_part
    part_clause, part_variable = (
        network.literal_clause[new_part],
        network.literal_variable[new_part],
    )
    part_order = sort_order(row_keys([part_clause, level[part_variable]], len(part_clause)))
    part_starts = starts_of(network.count(new_part))
    leaf_of, examples = number_ragged(part_starts, part_variable[part_order])
    leaf_lengths = np.diff(part_starts)[examples]
    leaf_members = part_variable[part_order[spans(part_starts[examples], leaf_lengths)]]
    leaves = len(examples)

    clique = np.append(np.arange(count), variable)
    clique_members = np.append(np.arange(count), neighbour)
    order = sort_order(row_keys([clique, level[clique_members]], len(clique)))
    members = np.append(leaf_members, clique_members[order])
    lengths = np.append(leaf_lengths, np.bincount(clique, minlength=count))
    starts = starts_of(lengths)

    levels = np.append(np.zeros(leaves, int), level + 1)
    group_of, _ = number_rows([levels, number_ragged(starts, sizes[members])[0]], len(levels))
    row_of = np.empty(len(levels), np.int64)
    tables = []
    for nodes in groups(group_of):
        row_of[nodes] = np.arange(len(nodes))
        variables = members[starts[nodes, None] + np.arange(lengths[nodes[0]])]
        tables.append(Group(tuple(sizes[variables[0]].tolist()), variables, []))
    _link(tables, members, starts, leaves, group_of, row_of)

    leaf_groups = int(group_of[:leaves].max(initial=-1)) + 1
    rows = np.array([len(group.variables) for group in tables[:leaf_groups]], int)
    bases = starts_of(
        rows * np.array([math.prod(group.padded) for group in tables[:leaf_groups]], int)
    )
    cell_clause, cell, cell_sign = _violating_cells(network, part_order, part_starts, WIDE)
    leaf = leaf_of[cell_clause]
    cell = bases[group_of[leaf]] + cell * rows[group_of[leaf]] + row_of[leaf]
    return Layout(tables, leaf_groups, cell_clause, cell, cell_sign)


def _link(
    tables: list[Group], members: Ints, starts: Ints, leaves: int, group_of: Ints, row_of: Ints
) -> None:
    count = len(starts) - 1 - leaves
    node = owners(np.diff(starts))
    axis = np.arange(len(members)) - starts[node]
    # A leaf sends all of its variables, and a clique all but its own.
    sent = np.flatnonzero((node < leaves) | (axis > 0))
    first = is_first(node[sent])
    senders, parents = node[sent[first]], leaves + members[sent[first]]
    keys = node * count + members
    order = sort_order(keys)
    wanted = parents[np.cumsum(first) - 1] * count + members[sent]
    bits = 1 << axis[order[find(keys[order], wanted)]]
    masks = np.add.reduceat(bits, np.flatnonzero(first)) if len(bits) else bits

    order = sort_order(row_of[parents])
    senders, parents, masks = senders[order], parents[order], masks[order]
    for own in groups(row_keys([group_of[senders], group_of[parents], masks], len(masks))):
        target, mask = tables[group_of[parents[own[0]]]], int(masks[own[0]])
        shape, spread = [], []
        marked = [(mask >> axis & 1, size) for axis, size in enumerate(target.shape)]
        for shared, axes in itertools.groupby(marked, lambda pair: pair[0]):
            shape.append(math.prod(size for _, size in axes))
            spread.append(shape[-1] if shared else 1)
        rows = row_of[parents[own]]
        first = is_first(rows)
        firsts = np.flatnonzero(first)
        target.links.append(
            Link(
                int(group_of[senders[own[0]]]),
                row_of[senders[own]],
                firsts,
                np.cumsum(first) - 1,
                slice(None) if len(firsts) == len(target.variables) else rows[firsts],
                tuple(shape),
                tuple(spread),
            )
        )


def false_cells(network: Network) -> tuple[Ints, Ints]:
    """Each clause with each cell at which it is false, in a table over its variables."""
    starts = starts_of(network.count(network.new_part))
    return _violating_cells(network, np.arange(starts[-1]), starts, math.inf)[:2]


def _violating_cells(
    network: Network, part_order: Ints, part_starts: Ints, wide: float
) -> tuple[Ints, Ints, Ints]:
    """Each clause with each cell of its padded leaf table at which it is false, and a sign."""
    new_part = network.new_part
    part = np.cumsum(new_part) - 1
    value = (network.literals >> 1) - network.offsets[network.literal_variable]
    size = network.sizes[network.literal_variable[new_part]]
    # A denial is false at one value, and affirmations at every value that they leave out. On a
    # wide axis that is "all but these", unless the weight is infinite and cannot be taken back.
    affirms = (network.literals & 1).astype(bool)
    exempts = affirms & ~network.hard[network.literal_clause] & (size >= wide)[part]
    lists = affirms & ~exempts
    room = np.where(lists[new_part], size, 1 + np.bincount(part[exempts], minlength=len(size)))
    room_starts = starts_of(room)
    values = spans(np.where(exempts, size[part], np.where(lists, 0, value))[new_part], room)
    signs = np.ones(len(values), np.int8)
    signs[room_starts[part[lists]] + value[lists]] = 0
    at = (room_starts[part] + 1 + np.arange(len(part)) - np.flatnonzero(new_part)[part])[exempts]
    values[at], signs[at] = value[exempts], -1
    choices = np.bincount(owners(room)[signs != 0], minlength=len(room))
    choice_starts, values, signs = starts_of(choices), values[signs != 0], signs[signs != 0]

    clause: Ints = np.arange(len(part_starts) - 1)
    cell: Array = np.zeros(len(clause), np.int64)
    sign: Array = np.ones(len(clause), np.int8)
    found = [(clause[:0], cell[:0], sign[:0])]
    parts, size = np.diff(part_starts), size + (size >= wide)
    for axis in range(parts.max(initial=0)):
        at = part_order[part_starts[clause] + axis]
        times = choices[at]
        chosen = spans(choice_starts[at], times)
        cell = np.repeat(cell * size[at], times) + values[chosen]
        clause, sign = np.repeat(clause, times), np.repeat(sign, times) * signs[chosen]
        more = parts[clause] > axis + 1
        found.append((clause[~more], cell[~more], sign[~more]))
        clause, cell, sign = clause[more], cell[more], sign[more]
    clause, cell, sign = map(np.concatenate, zip(*found, strict=True))
    return clause, cell, sign

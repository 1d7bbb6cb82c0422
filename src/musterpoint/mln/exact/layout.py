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
    Bools,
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


class Layout(NamedTuple):
    """The leaf groups come first, then the cliques by level.

    The leaf tables lie end to end; clause `cell_clause` is violated at `cell`.
    """

    groups: list[Group]
    leaves: int
    cell_clause: Ints
    cell: Ints


def lay_out(network: Network, level: Ints, variable: Ints, neighbour: Ints) -> Layout:
    count, sizes = len(network.sizes), network.sizes
    # A clause's parts are its runs of literals on one variable.
    new_part = is_first(network.literal_clause * count + network.literal_variable)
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
    bases = starts_of(rows * np.array([group.cells for group in tables[:leaf_groups]], int))
    cell_clause, cell = _violating_cells(network, new_part, part_order, part_starts)
    leaf = leaf_of[cell_clause]
    cell = bases[group_of[leaf]] + cell * rows[group_of[leaf]] + row_of[leaf]
    return Layout(tables, leaf_groups, cell_clause, cell)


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


def _violating_cells(
    network: Network, new_part: Bools, part_order: Ints, part_starts: Ints
) -> tuple[Ints, Ints]:
    """Each clause with each cell of its leaf table at which it is false."""
    part = np.cumsum(new_part) - 1
    value = (network.literals >> 1) - network.offsets[network.literal_variable]
    size = network.sizes[network.literal_variable[new_part]]
    # A denial is false at one value; affirmations are false at every value that they leave out.
    affirms = (network.literals & 1).astype(bool)
    room = np.where(affirms[new_part], size, 1)
    room_starts = starts_of(room)
    values = spans(np.where(affirms, 0, value)[new_part], room)
    false = np.ones(len(values), bool)
    false[room_starts[part[affirms]] + value[affirms]] = False
    choices = np.bincount(owners(room)[false], minlength=len(room))
    choice_starts, values = starts_of(choices), values[false]

    clause: Ints = np.arange(len(part_starts) - 1)
    cell: Array = np.zeros(len(clause), np.int64)
    clauses, cells = [clause[:0]], [cell[:0]]
    parts = np.diff(part_starts)
    for axis in range(parts.max(initial=0)):
        at = part_order[part_starts[clause] + axis]
        cell = (
            np.repeat(cell * size[at], choices[at]) + values[spans(choice_starts[at], choices[at])]
        )
        clause = np.repeat(clause, choices[at])
        more = parts[clause] > axis + 1
        clauses.append(clause[~more])
        cells.append(cell[~more])
        clause, cell = clause[more], cell[more]
    return np.concatenate(clauses), np.concatenate(cells)

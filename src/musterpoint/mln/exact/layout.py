"""Lays a junction tree out so that all cliques of one level and shape form one array.

A variable's clique is the variable and its neighbours at elimination, in order of level. It
sends its message to the clique of the first neighbour. Clauses over the same variables share a
leaf table, which goes to the clique of the first of them. Axes keep one order everywhere, so a
message enters its parent by broadcasting alone.
"""

import itertools
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from musterpoint.mln.arrays import (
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
from musterpoint.mln.exact.cells import Cells, false_cells
from musterpoint.mln.network import Network

WIDE = 5
# In a large clique, small messages first meet in one of two halves. Both have the first axis.
WHOLE, FRONT, BACK = range(3)
_LARGE_CLIQUE = 4096


class Link(NamedTuple):
    """Messages from some `rows` of table group `source` to the `parents` rows of a clique group.

    Rows with one parent stand together, from each of `firsts` on; `parent_of` indexes `parents`.
    `shape` folds the axes of the clique's `half`, and `spread` is the message's shape against it.
    """

    source: int
    rows: Ints
    firsts: Ints
    parent_of: Ints
    parents: Ints | slice
    half: int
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

    The leaf tables lie end to end, in their `padded` shapes.
    """

    groups: list[Group]
    leaves: int
    false: Cells


def lay_out(network: Network, level: Ints, variable: Ints, neighbour: Ints) -> Layout:
    count, sizes, new_part = len(network.sizes), network.sizes, network.new_part
    part_clause, part_variable = (
        network.literal_clause[new_part],
        network.literal_variable[new_part],
    )
    part_order = sort_order(row_keys([part_clause, level[part_variable]], len(part_clause)))
    part_starts = network.part_starts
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
    false = false_cells(network, part_order, WIDE)
    leaf = leaf_of[false.clause]
    cell = bases[group_of[leaf]] + false.cell * rows[group_of[leaf]] + row_of[leaf]
    return Layout(tables, leaf_groups, false._replace(cell=cell))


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

    # One link joins the senders of one group to the parents of one group over the same axes.
    link_of = row_keys([group_of[senders], group_of[parents], masks], len(masks))
    order = sort_order(row_keys([link_of, row_of[parents]], len(masks)))
    senders, parents, new_link = senders[order], parents[order], is_first(link_of[order])
    new_parent = new_link | is_first(parents)
    firsts, parent_of = np.flatnonzero(new_parent), np.cumsum(new_parent) - 1
    sender_rows, parent_rows = row_of[senders], row_of[parents[firsts]]
    heads = np.flatnonzero(new_link)
    for source, target, mask, (start, end), (low, high) in zip(
        group_of[senders[heads]].tolist(),
        group_of[parents[heads]].tolist(),
        masks[order[heads]].tolist(),
        itertools.pairwise([*heads.tolist(), len(order)]),
        itertools.pairwise([*parent_of[heads].tolist(), len(firsts)]),
        strict=True,
    ):
        clique = tables[target]
        own = slice(None) if high - low == len(clique.variables) else parent_rows[low:high]
        rows = sender_rows[start:end], firsts[low:high] - start, parent_of[start:end] - low, own
        clique.links.append(Link(source, *rows, *_folded(clique.shape, mask)))


def middle(shape: tuple[int, ...]) -> int:
    """The first axis of a clique's back half."""
    return (len(shape) + 1) // 2


@lru_cache(maxsize=4096)
def _folded(sizes: tuple[int, ...], mask: int) -> tuple[int, tuple[int, ...], tuple[int, ...]]:
    """The `half`, `shape` and `spread` of a link over the axes whose bits are set."""
    axes = [(mask >> axis & 1, size) for axis, size in enumerate(sizes)]
    half, front, back = WHOLE, axes[1 : middle(sizes)], axes[middle(sizes) :]
    if math.prod(sizes) >= _LARGE_CLIQUE and front:
        if not any(shared for shared, _ in back):
            half, axes = FRONT, axes[:1] + front
        elif not any(shared for shared, _ in front):
            half, axes = BACK, axes[:1] + back
    shape, spread = [], []
    for shared, run in itertools.groupby(axes, lambda pair: pair[0]):
        shape.append(math.prod(size for _, size in run))
        spread.append(shape[-1] if shared else 1)
    return half, tuple(shape), tuple(spread)

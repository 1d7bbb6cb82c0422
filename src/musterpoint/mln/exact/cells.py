"""The cells of a table over a clause's variables at which the clause is false."""

import math
from typing import NamedTuple

import numpy as np

from musterpoint.mln.arrays import Array, Ints, owners, spans, starts_of
from musterpoint.mln.network import Network


class Cells(NamedTuple):
    """`clause` is false at `cell`, or with a `sign` of -1 is exempt there."""

    clause: Ints
    cell: Ints
    sign: Ints


def false_cells(network: Network, axes: Ints | None = None, wide: float = math.inf) -> Cells:
    """`axes` lists each clause's parts in the order of its table's axes.

    An axis of at least `wide` values has one more place, which stands for all of them.
    """
    sizes = network.sizes[network.literal_variable[network.new_part]]
    choices, values, signs = _false_values(network, sizes, wide)
    choice_starts, part_starts = starts_of(choices), network.part_starts
    parts, places = np.diff(part_starts), sizes + (sizes >= wide)

    clause: Ints = np.arange(len(parts))
    cell: Array = np.zeros(len(clause), np.int64)
    sign: Array = np.ones(len(clause), np.int8)
    found = [(clause[:0], cell[:0], sign[:0])]
    for axis in range(parts.max(initial=0)):
        part = part_starts[clause] + axis
        part = part if axes is None else axes[part]
        times = choices[part]
        chosen = spans(choice_starts[part], times)
        cell = np.repeat(cell * places[part], times) + values[chosen]
        clause, sign = np.repeat(clause, times), np.repeat(sign, times) * signs[chosen]
        more = parts[clause] > axis + 1
        found.append((clause[~more], cell[~more], sign[~more]))
        clause, cell, sign = clause[more], cell[more], sign[more]
    return Cells(*map(np.concatenate, zip(*found, strict=True)))


def _false_values(network: Network, sizes: Ints, wide: float) -> tuple[Ints, Ints, Ints]:
    """How many places on its axis each part has, then those places and their signs.

    A denial is false at one value, and affirmations at every value that they leave out. On a
    wide axis that is "all but these", unless the weight is infinite and cannot be taken back.
    """
    value = (network.literals >> 1) - network.offsets[network.literal_variable]
    affirms = (network.literals & 1).astype(bool)
    if not affirms.any():
        return np.ones(len(value), np.int64), value, np.ones(len(value), np.int8)
    new_part = network.new_part
    part = np.cumsum(new_part) - 1
    exempts = affirms & ~network.hard[network.literal_clause] & (sizes >= wide)[part]
    lists = affirms & ~exempts
    room = np.where(lists[new_part], sizes, 1 + np.bincount(part[exempts], minlength=len(sizes)))
    room_starts = starts_of(room)
    values = spans(np.where(exempts, sizes[part], np.where(lists, 0, value))[new_part], room)
    signs = np.ones(len(values), np.int8)
    signs[room_starts[part[lists]] + value[lists]] = 0
    within = np.arange(len(part)) - np.flatnonzero(new_part)[part]
    at = (room_starts[part] + 1 + within)[exempts]
    values[at], signs[at] = value[exempts], -1
    kept = signs != 0
    return np.bincount(owners(room)[kept], minlength=len(room)), values[kept], signs[kept]

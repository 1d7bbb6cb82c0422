"""Careful elimination orders for one component: a sweep for grids, least fill for the rest."""

import heapq
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from musterpoint.mln.arrays import Ints

Graph = dict[int, set[int]]

_MOST_FILL_VARIABLES = 2_000
_MOST_FILL_DEGREE = 32


class Order(NamedTuple):
    cells: float
    level: dict[int, int]
    pairs: list[tuple[int, int]]


def best_order(edges: Iterable[tuple[int, int]], sizes: Ints, to_beat: float) -> Order | None:
    """The cheaper of both orders, if it takes fewer cells than `to_beat`."""
    graph: Graph = {}
    for left, right in edges:
        graph.setdefault(left, set()).add(right)
    size = dict(zip(graph, sizes[list(graph)].tolist(), strict=True))
    best = None
    for choose in [_sweep, _least_fill] if len(graph) <= _MOST_FILL_VARIABLES else [_sweep]:
        own = {variable: set(near) for variable, near in graph.items()}
        best = _follow(own, choose(own), size, best.cells if best else to_beat) or best
    return best


def _follow(graph: Graph, order: Iterator[int], size: dict[int, int], most: float) -> Order | None:
    level = dict.fromkeys(graph, 1)
    pairs = []
    cells = 0
    for variable in order:
        near = graph.pop(variable)
        cells += size[variable] * math.prod(size[other] for other in near)
        if cells >= most:
            return None
        for other in near:
            graph[other] |= near
            graph[other] -= {variable, other}
            level[other] = max(level[other], level[variable] + 1)
            pairs.append((variable, other))
    return Order(cells, level, pairs)


def _sweep(graph: Graph) -> Iterator[int]:
    """Breadth first, from one far end to the other."""
    order = [min(graph)]
    for _ in range(3):
        order, seen = order[-1:], {order[-1]}
        for variable in order:
            fresh = sorted(graph[variable] - seen, key=lambda other: (len(graph[other]), other))
            order += fresh
            seen.update(fresh)
    return reversed(order)


def _least_fill(graph: Graph) -> Iterator[int]:
    """Next, always, the variable whose removal adds the fewest edges. Watches `graph` change."""

    def score(variable: int) -> tuple[int, int, int]:
        near = graph[variable]
        if len(near) > _MOST_FILL_DEGREE:
            return len(near) ** 2, len(near), variable
        return sum(len(near - graph[other]) - 1 for other in near), len(near), variable

    heap = sorted(map(score, graph))
    while graph:
        entry = heapq.heappop(heap)
        if entry[2] not in graph:
            continue
        if (current := score(entry[2])) > entry:
            heapq.heappush(heap, current)
            continue
        near = graph[entry[2]]
        yield entry[2]
        for other in near:
            heapq.heappush(heap, score(other))

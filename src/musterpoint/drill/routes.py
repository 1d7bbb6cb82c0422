"""Shortest routes over a deck to each station."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from musterpoint.drill.deck import Deck

# An avoided route is still taken when there is no other.
_AVOIDED_COST = 1000.0


class Steps(NamedTuple):
    """Each way of a deck in both directions: step `2w` and step `2w + 1` are way `w`."""

    origin: NDArray[np.intp]
    target: NDArray[np.intp]
    length: NDArray[np.float64]


class Paths(NamedTuple):
    """For each area, the cost of reaching a station (inf if cut off) and the first step (or -1)."""

    cost: NDArray[np.float64]
    step: NDArray[np.intp]
    step_cost: NDArray[np.float64]


def steps_of(deck: Deck) -> Steps:
    ends = np.array([[deck.index[name] for name in way.between] for way in deck.ways], np.intp)
    ends = ends.reshape(-1, 2)
    return Steps(ends.ravel(), ends[:, ::-1].ravel(), np.repeat([w.length for w in deck.ways], 2))


def reverse(step: NDArray[np.intp]) -> NDArray[np.intp]:
    """The same ways, walked back."""
    return step ^ 1


def paths_to(deck: Deck, station: str, avoid: Collection[str] = ()) -> Paths:
    """The shortest paths to `station`, keeping off the routes in `avoid` where possible."""
    import networkx as nx

    steps = steps_of(deck)
    avoided = np.array([area.route in avoid for area in deck.areas])
    step_cost = steps.length + _AVOIDED_COST * avoided[steps.target]
    # Reversed, so that one search from the station serves every area.
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(range(len(deck.areas)))
    for step, ends in enumerate(zip(steps.target.tolist(), steps.origin.tolist(), strict=True)):
        graph.add_edge(*ends, weight=float(step_cost[step]), step=step)
    graph.add_node(-1)
    for index, area in enumerate(deck.areas):
        if area.station == station:
            graph.add_edge(-1, index, weight=0.0, step=-1)
    nearer, costs = nx.dijkstra_predecessor_and_distance(graph, -1)
    paths = Paths(np.full(len(avoided), np.inf), np.full(len(avoided), -1, np.intp), step_cost)
    for index in costs.keys() - {-1}:
        paths.cost[index], paths.step[index] = costs[index], graph[nearer[index][0]][index]["step"]
    return paths

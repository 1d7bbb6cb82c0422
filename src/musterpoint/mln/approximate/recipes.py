"""Decides, from a network's weights, which moves a step makes and where."""

import numpy as np

from musterpoint.mln.approximate.moves import STRONG
from musterpoint.mln.approximate.state import JOINT, SLICED, graph_of
from musterpoint.mln.approximate.steps import Recipe, Slicing
from musterpoint.mln.arrays import Bools, Floats
from musterpoint.mln.network import Network

# First guesses at work, until a burn-in has measured it.
_STEP_WORK, _VARIABLE_WORK, _LITERAL_WORK, _MOVE_WORK_A_USE = 1000, 8, 0.02, 50
_SLICED_LITERALS_A_VARIABLE = 6


def recipes_for(network: Network, weights: Floats, mcsat: bool) -> tuple[Recipe, Slicing]:
    """The Gibbs pass of every step, and MC-SAT's pass."""
    first, last = network.starts[:-1], network.starts[1:] - 1
    joint = network.literal_variable[first] != network.literal_variable[last]
    denials = (network.literals[first] | network.literals[last]) & 1 == 0
    light = np.abs(weights) < STRONG
    paired = (network.lengths == 2) & denials & light
    gibbs = _recipe(network, weights, paired, joint & ~light, JOINT)
    # Choosing clauses on one variable, or negative ones, would only freeze the state.
    sliced = joint & (weights > 0) & (weights < np.inf)
    if not (mcsat and sliced.any()):
        return gibbs, Slicing(gibbs, 0, weights[:0], weights)
    own = _recipe(network, weights, np.zeros_like(sliced), sliced | (joint & ~light), SLICED)
    # Choosing visits every clause, so a dense network gets several sweeps in between.
    affordable = _SLICED_LITERALS_A_VARIABLE * len(network.sizes) + _STEP_WORK
    keep = np.where(sliced, -np.expm1(-np.abs(weights)), -1.0)
    return gibbs, Slicing(own, 1 + len(network.literals) // affordable, keep, weights)


def _recipe(network: Network, weights: Floats, paired: Bools, links: Bools, account: int) -> Recipe:
    """Joint moves start at the variables of the `links`."""
    graph = graph_of(network, weights, paired)
    if not links.any():
        return Recipe(graph, np.zeros(0, np.uint32), 0, account)
    linked = np.zeros(len(network.sizes), bool)
    linked[network.literal_variable[np.repeat(links, network.lengths)]] = True
    sticky = np.flatnonzero(linked).astype(np.uint32)
    uses = np.count_nonzero(linked[network.literal_variable])
    work = _STEP_WORK + _VARIABLE_WORK * len(linked) + _LITERAL_WORK * len(network.literals)
    moves = np.ceil(work * len(sticky) / (_MOVE_WORK_A_USE * uses + 1))
    return Recipe(graph, sticky, min(len(sticky), int(moves)), account)

"""The steps of the two samplers, run many at a time outside Python."""

from typing import NamedTuple

import numpy as np

from musterpoint.mln.approximate.kernel import int64, kernel, pasted
from musterpoint.mln.approximate.moves import block_move, cluster_move, sweep
from musterpoint.mln.approximate.objects import move_objects
from musterpoint.mln.approximate.sketch import Relations
from musterpoint.mln.approximate.state import (
    TOTAL,
    Chain,
    Graph,
    below,
    is_true,
    recount,
    reprice,
    uniform,
)
from musterpoint.mln.arrays import Array

_STEPS_BETWEEN_REPRICING = 1024
_BLOCK_SHARE = 0.2


class Recipe(NamedTuple):
    """A pass starts `moves` joint moves at `sticky` variables and then sweeps."""

    graph: Graph
    sticky: Array
    moves: int
    # The chain's work counter that these moves are booked to.
    account: int


class Slicing(NamedTuple):
    """MC-SAT's own pass, taken at every `period`-th step, or never if that is 0.

    `keep` holds each clause's chance of being chosen, or -1 where the clause keeps its weight.
    """

    recipe: Recipe
    period: int
    keep: Array
    weights: Array


class Counter(NamedTuple):
    """A violation of `clauses[i]` adds `amounts` to `features`, from `starts[i]` on."""

    clauses: Array
    starts: Array
    features: Array
    amounts: Array


@pasted
def _stir(recipe: Recipe, chain: Chain, beta: float, sums: Array) -> None:
    graph = recipe.graph
    before = chain.work[TOTAL]
    for _ in range(recipe.moves):
        variable = int64(recipe.sticky[below(chain, len(recipe.sticky))])
        if uniform(chain) < _BLOCK_SHARE:
            block_move(graph, chain, variable, beta)
        else:
            cluster_move(graph, chain, variable, beta)
    chain.work[recipe.account] += chain.work[TOTAL] - before
    sweep(graph, chain, beta, sums)


@pasted
def _slice(slicing: Slicing, chain: Chain, unused: Array) -> None:
    """MC-SAT: make a random set of the satisfied clauses hard, drop the rest, and move."""
    recount(slicing.recipe.graph, chain)
    for clause in range(len(slicing.keep)):
        if slicing.keep[clause] >= 0:
            chosen = chain.trues[clause, 0] > 0 and uniform(chain) < slicing.keep[clause]
            chain.weights[clause] = np.inf if chosen else 0.0
    reprice(slicing.recipe.graph, chain)
    _stir(slicing.recipe, chain, 1.0, unused)
    for clause in range(len(slicing.keep)):
        chain.weights[clause] = slicing.weights[clause]


@pasted
def _count(graph: Graph, chain: Chain, counter: Counter, row: Array) -> None:
    for n, clause in enumerate(counter.clauses):
        true = False
        for at in range(graph.starts[clause], graph.starts[clause + 1]):
            true |= is_true(graph, chain, graph.literals[at])
        if not true:
            for at in range(counter.starts[n], counter.starts[n + 1]):
                row[counter.features[at]] += counter.amounts[at]


@kernel
def advance(
    recipe: Recipe,
    slicing: Slicing,
    counter: Counter,
    done: int,
    betas: Array,
    relations: Relations | None,
    chain: Chain,
    sums: Array,
    counts: Array,
) -> None:
    """Take a step at each of `betas`, after `done` earlier ones with these weights.

    Adds each step's estimate of the slots to `sums[0]`, and its features to its own row of
    `counts`, or to the only one.
    """
    if done == 0:
        recount(recipe.graph, chain)
    for step, beta in enumerate(betas):
        sliced = slicing.period > 0 and beta == 1.0 and (done + step) % slicing.period == 0
        if sliced:
            _slice(slicing, chain, sums[1])
        # Rounding builds up in the running costs.
        if sliced or (done + step) % _STEPS_BETWEEN_REPRICING == 0:
            reprice(recipe.graph, chain)
        # Numba leaves this branch out of the code for networks without relations.
        if relations is not None:
            move_objects(recipe.graph, chain, relations, beta)
        _stir(recipe, chain, beta, sums[0])
        _count(recipe.graph, chain, counter, counts[min(step, len(counts) - 1)])

"""The steps of the two samplers, run many at a time outside Python."""

from typing import NamedTuple

import numpy as np

from musterpoint.mln.approximate.kernel import helper, kernel
from musterpoint.mln.approximate.moves import block_move, cluster_move, sweep
from musterpoint.mln.approximate.state import Chain, Graph, below, recount, reprice, uniform
from musterpoint.mln.arrays import Array

_STEPS_BETWEEN_REPRICING = 1024
_BLOCK_SHARE = 0.2


class Recipe(NamedTuple):
    """A step starts `moves` joint moves at `sticky` variables and then sweeps.

    For MC-SAT, `keep` holds each clause's chance of being chosen, or -1 where the clause keeps
    its weight. It is empty for Gibbs.
    """

    weights: Array
    keep: Array
    sticky: Array
    moves: int


class Counter(NamedTuple):
    """A violation of `clauses[i]` adds `amounts` to `features`, from `starts[i]` on."""

    clauses: Array
    starts: Array
    features: Array
    amounts: Array


@helper
def _stir(graph: Graph, chain: Chain, recipe: Recipe, beta: float, sums: Array) -> None:
    for _ in range(recipe.moves):
        variable = np.int64(recipe.sticky[below(chain, len(recipe.sticky))])
        if uniform(chain) < _BLOCK_SHARE:
            block_move(graph, chain, variable, beta)
        else:
            cluster_move(graph, chain, variable, beta)
    sweep(graph, chain, beta, sums)


@helper
def _slice(graph: Graph, chain: Chain, recipe: Recipe, unused: Array) -> None:
    """MC-SAT: make a random set of the satisfied clauses hard, drop the rest, and move."""
    for clause in range(len(recipe.keep)):
        if recipe.keep[clause] >= 0:
            chosen = chain.trues[clause, 0] > 0 and uniform(chain) < recipe.keep[clause]
            chain.weights[clause] = np.inf if chosen else 0.0
    reprice(graph, chain)
    _stir(graph, chain, recipe, 1.0, unused)
    for clause in range(len(recipe.keep)):
        chain.weights[clause] = recipe.weights[clause]
    reprice(graph, chain)


@kernel
def advance(
    graph: Graph,
    chain: Chain,
    recipe: Recipe,
    done: int,
    betas: Array,
    sums: Array,
    counter: Counter,
    counts: Array,
) -> None:
    """Take a step at each of `betas`, after `done` earlier ones with these weights.

    Adds each step's estimate of the slots to `sums[0]`, and its features to its own row of
    `counts`, or to the only one.
    """
    if done == 0:
        recount(graph, chain)
    for step in range(len(betas)):
        # Rounding builds up in the running costs.
        if (done + step) % _STEPS_BETWEEN_REPRICING == 0:
            reprice(graph, chain)
        if len(recipe.keep) and betas[step] == 1.0:
            _slice(graph, chain, recipe, sums[1])
        _stir(graph, chain, recipe, betas[step], sums[0])
        row = counts[min(step, len(counts) - 1)]
        for n in range(len(counter.clauses)):
            if chain.trues[counter.clauses[n], 0] == 0:
                for at in range(counter.starts[n], counter.starts[n + 1]):
                    row[counter.features[at]] += counter.amounts[at]

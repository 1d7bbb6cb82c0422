"""The exact part of the conditional likelihood, with equal components solved once."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from musterpoint.common.workers import core_count
from musterpoint.mln.arrays import Bools, Floats, Ints
from musterpoint.mln.exact.plan import ALL_MEMORY, Budget, ExactPlan
from musterpoint.mln.exact.tree import COMPLEX_STEP
from musterpoint.mln.learning.discriminative.networks import Conditional, Weighted
from musterpoint.mln.learning.optimiser import Point

_CELLS_AT_ONCE, _MOST_DIRECTIONS = 1 << 20, 200
# Each thread holds tables of its own.
_MOST_THREADS = 4
_SECONDS_A_CELL = 6e-8


class _Sums:
    """The log partition sum of a network's affordable components; the others are the `rest`."""

    def __init__(self, whole: Weighted, budget: Budget) -> None:
        component = whole.network.component
        first, times = whole.copies()
        chosen = first == np.arange(len(first))
        own = whole.part(chosen[component])
        self._plan = ExactPlan(own.network, budget)
        solved = np.zeros(len(first), bool)
        solved[component[chosen[component]]] = self._plan.solved
        self.rest = whole.part(~solved[first][component])
        self.any_solved = bool(solved.any())
        if self.any_solved and len(self.rest.labels):
            # Keep the large components out of every later pass.
            chosen &= solved
            own = whole.part(chosen[component])
            self._plan = ExactPlan(own.network, ALL_MEMORY)
        self._own = own._replace(links=own.links.merged())
        self._times = times[chosen].astype(float)
        counts, repeats = self._own.links.transposed, self._times[own.network.clause_component]
        self._counts = counts._replace(values=counts.values * repeats[counts.columns])
        self.cells = self._plan.cells + len(own.network.literals) + len(self._counts.rows)

    def at(self, parameters: Floats) -> Point:
        weights, counts = self._own.weights(parameters)[:, None], self._counts
        solution = self._plan.marginals(weights, clauses=True)
        chances = solution.violations[:, 0]

        def diagonal() -> Floats:
            squares = counts._replace(values=counts.values * self._own.links.values)
            return squares.times(np.abs(chances * (1 - chances)))

        value = float(self._times @ solution.log_sums[:, 0])
        return Point(value, -counts.times(chances), diagonal, partial(self._curvature, weights))

    def _curvature(self, weights: Floats, chosen: Ints) -> Floats:
        """Differentiate the gradient by a complex step along each chosen parameter."""
        directions, counts = self._own.links.transposed, self._counts.take(chosen)

        def rows(first: int) -> list[Floats]:
            steps = directions.take(chosen[first : first + width]).transposed.dense()
            solution = self._plan.marginals(weights + 1j * COMPLEX_STEP * steps, clauses=True)
            changes = solution.violations.imag.T / COMPLEX_STEP
            return [counts.times(change) for change in np.ascontiguousarray(changes)]

        width = int(np.clip(_CELLS_AT_ONCE // self.cells, 1, _MOST_DIRECTIONS))
        firsts = range(0, len(chosen), width)
        if len(firsts) > 1:
            with ThreadPoolExecutor(min(core_count(), _MOST_THREADS)) as pool:
                batches = list(pool.map(rows, firsts))
        else:
            batches = list(map(rows, firsts))
        return np.reshape([row for batch in batches for row in batch], (len(chosen), len(chosen)))


def _divided(whole: Weighted, budget: Budget | None) -> tuple[_Sums | None, Weighted]:
    """What can be summed, and the rest."""
    if budget is None or not len(whole.labels):
        return None, whole
    sums = _Sums(whole, budget)
    return sums if sums.any_solved else None, sums.rest


class ExactLikelihood:
    """The log likelihood without the terms that have to be sampled.

    Those are the `rests`: of the free network and then, if there is one, of the clamped network.
    """

    def __init__(self, problem: Conditional, budget: Budget | None) -> None:
        """Without a `budget`, everything is left to sampling."""
        self._violations, self._constant = problem.violations, problem.constant
        free_sums, free = _divided(problem.free, budget)
        # The clamped network is a piece of the free one, and is sampled only beside it.
        clamped_sums, clamped = _divided(
            problem.clamped, budget if len(free.labels) else ALL_MEMORY
        )
        if len(clamped.labels) and not len(free.labels):
            free_sums, free = None, problem.free
        self._sums = [(sign, own) for sign, own in ((-1, free_sums), (1, clamped_sums)) if own]
        self.rests = [part for part in (free, clamped) if len(part.labels)]
        self.used: Bools = np.zeros(len(problem.violations), bool)
        self.used[problem.free.links.columns] = True

    def curvature_seconds(self, parameters: int) -> float:
        return _SECONDS_A_CELL * parameters * sum(own.cells for _, own in self._sums)

    def at(self, weights: Floats) -> Point:
        points = [(sign, own.at(weights)) for sign, own in self._sums]
        zeros = np.zeros(len(weights))
        return Point(
            sum((sign * point.value for sign, point in points), self._constant)
            - float(self._violations @ weights),
            sum((sign * point.gradient for sign, point in points), -self._violations),
            lambda: sum((point.diagonal() for sign, point in points if sign < 0), zeros),
            lambda chosen: sum(
                (sign * point.curvature(chosen) for sign, point in points),
                np.zeros((len(chosen), len(chosen))),
            ),
        )

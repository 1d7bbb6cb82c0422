"""The exact part of the conditional likelihood, with equal components solved once."""

import numpy as np

from musterpoint.mln.arrays import Bools, Floats, Ints
from musterpoint.mln.exact.plan import ALL_MEMORY, Budget, ExactPlan
from musterpoint.mln.learning.discriminative.networks import Conditional, Weighted
from musterpoint.mln.learning.moments import COMPLEX_STEP
from musterpoint.mln.learning.optimiser import Point

_CELLS_AT_ONCE = 1 << 20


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
        repeats = self._times[own.network.clause_component]
        self._counts = self._own.links.transposed
        self._counts = self._counts._replace(
            values=self._counts.values * repeats[self._counts.columns]
        )
        self.cells = self._plan.cells + len(own.network.literals) + len(self._counts.rows)

    def at(self, parameters: Floats) -> Point:
        weights, counts = self._own.weights(parameters)[:, None], self._counts
        solution = self._plan.marginals(weights, clauses=True)
        chances = solution.violations[:, 0]

        def diagonal() -> Floats:
            squares = counts._replace(values=counts.values * self._own.links.values)
            return squares.times(np.abs(chances * (1 - chances)))

        def curvature(chosen: Ints) -> Floats:
            directions, own = self._own.links.transposed, counts.take(chosen)
            batches = int(len(chosen) * (self.cells / _CELLS_AT_ONCE + 1 / 200)) + 1
            rows = []
            for batch in filter(len, np.array_split(chosen, batches)):
                steps = 1j * COMPLEX_STEP * directions.take(batch).transposed.dense()
                changes = self._plan.marginals(weights + steps, clauses=True).violations.imag
                rows += [own.times(change) / COMPLEX_STEP for change in changes.T.copy()]
            return np.array(rows).reshape(len(chosen), len(chosen))

        value = float(self._times @ solution.log_sums[:, 0])
        return Point(value, -counts.times(chances), diagonal, curvature)


class ExactLikelihood:
    """The log likelihood without the terms that have to be sampled.

    Each of those `rests` comes with the sign that its log partition sum has in the likelihood.
    """

    def __init__(self, problem: Conditional, budget: Budget | None) -> None:
        """Without a `budget`, everything is left to sampling."""
        self._violations, self._constant = problem.violations, problem.constant
        parts = ((-1, problem.free), (1, problem.clamped))
        self.rests = [(sign, part) for sign, part in parts if len(part.labels)]
        sums = []
        if budget is not None:
            sums = [(sign, _Sums(part, budget)) for sign, part in self.rests]
            self.rests = [(sign, own.rest) for sign, own in sums if len(own.rest.labels)]
        self._sums = [(sign, own) for sign, own in sums if own.any_solved]
        self.used: Bools = np.zeros(len(problem.violations), bool)
        self.used[problem.free.links.columns] = True

    def curvature_seconds(self, parameters: int) -> float:
        return 6e-8 * parameters * sum(own.cells for _, own in self._sums)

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

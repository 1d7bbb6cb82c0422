"""The log likelihood of independent choices among a few options: a multinomial logit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from musterpoint.mln.arrays import Bools, Floats, Ints, is_first, owners, starts_of
from musterpoint.mln.learning.optimiser import Point
from musterpoint.mln.learning.sparse import Sparse, stacked
from musterpoint.mln.network import Network

_CELLS_AT_ONCE = 1 << 21


def hinges(network: Network, holds: Bools) -> Sparse:
    """Which clauses each slot would violate, up to a constant a variable, if the literals that
    `holds` marks are true and no other variable changes."""
    clause = network.literal_clause
    part = np.cumsum(is_first(clause * len(network.sizes) + network.literal_variable)) - 1
    alone = network.count(holds)[clause] == np.bincount(part, holds)[part]
    literals, shape = network.literals[alone], (int(network.offsets[-1]), len(network.weights))
    return Sparse(literals >> 1, clause[alone], 1.0 - 2 * (literals & 1), shape)


@dataclass(frozen=True, eq=False)
class Choices:
    """`scores` has a row an option, sorted, and `options` says how many rows each choice has.

    One option of each choice was `taken`, and the choice counts `times` times.
    """

    scores: Sparse
    options: Ints
    taken: Bools
    times: Floats

    @staticmethod
    def of(
        violations: Sparse, hard: Bools, links: Sparse, options: Ints, taken: Bools, times: Floats
    ) -> "Choices":
        """From what each option violates. One that breaks more `hard` clauses than the taken one is
        no option."""
        choice, broken = owners(options), violations.times(hard.astype(float))
        possible = broken <= broken[taken][choice]
        scores = violations.take(np.flatnonzero(possible)).product(links).merged()
        options = np.bincount(choice[possible], minlength=len(options))
        return Choices(scores._replace(values=-scores.values), options, taken[possible], times)

    @staticmethod
    def joined(parts: Sequence["Choices"], parameters: int) -> "Choices":
        return Choices(
            stacked((part.scores for part in parts), parameters),
            np.concatenate([np.zeros(0, int), *(part.options for part in parts)]),
            np.concatenate([np.zeros(0, bool), *(part.taken for part in parts)]),
            np.concatenate([np.zeros(0), *(part.times for part in parts)]),
        )

    @cached_property
    def _starts(self) -> Ints:
        return starts_of(self.options)

    @cached_property
    def _choice(self) -> Ints:
        return owners(self.options)

    @property
    def used(self) -> Bools:
        return np.bincount(self.scores.columns, minlength=self.scores.shape[1]) > 0

    def curvature_seconds(self, parameters: int) -> float:
        return len(self.taken) * parameters * (1e-8 + 1e-10 * parameters)

    def at(self, weights: Floats) -> Point:
        choice, starts = self._choice, self._starts[:-1]
        scores = self.scores.times(weights)
        scores -= np.maximum.reduceat(scores, starts)[choice]
        chances = np.exp(scores)
        totals = np.add.reduceat(chances, starts)
        chances /= totals[choice]
        times = self.times[choice]
        flipped = self.scores.transposed

        def diagonal() -> Floats:
            squares = flipped._replace(values=flipped.values**2)
            return squares.times(times * chances * (1 - chances))

        return Point(
            float(self.times @ (scores[self.taken] - np.log(totals))),
            flipped.times(times * (self.taken - chances)),
            diagonal,
            lambda chosen: self._curvature(chances, chosen),
        )

    def _curvature(self, chances: Floats, chosen: Ints) -> Floats:
        rows, columns, values, _ = self.scores.transposed.take(chosen).transposed
        total = np.zeros((len(chosen), len(chosen)))
        step = max(_CELLS_AT_ONCE // ((len(chosen) + 1) * int(self.options.max(initial=1))), 1)
        for first in range(0, len(self.options), step):
            starts = self._starts[first : first + step + 1]
            low, high = int(starts[0]), int(starts[-1])
            own = slice(*np.searchsorted(rows, [low, high]))
            shape = (high - low, len(chosen))
            scores = Sparse(rows[own] - low, columns[own], values[own], shape).dense()
            choice, chance = self._choice[low:high], chances[low:high]
            scores -= np.add.reduceat(scores * chance[:, None], starts[:-1] - low)[choice - first]
            scores *= np.sqrt(chance * self.times[choice])[:, None]
            total += scores.T @ scores
        return total

"""The conditional likelihood of labelled rows under a compiled model.

Unobserved inputs are averaged at their base rates and missing labels are summed out. Each piece
of the network is averaged on its own, so where pieces share an unobserved input this is a
composite likelihood: still consistent, and exact otherwise.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from musterpoint.common import limits
from musterpoint.common.errors import LimitError
from musterpoint.mln.arrays import UNOBSERVED, Bools, Floats, Ints
from musterpoint.mln.batch.chain import WORTH_A_CHAIN, Chain
from musterpoint.mln.batch.completions import ways_of
from musterpoint.mln.batch.pieces import FEW_STATES
from musterpoint.mln.batch.structure import Structure, checked_vector
from musterpoint.mln.learning.newton import TOLERANCE, Fit, Prior
from musterpoint.mln.learning.rows.chained import TIGHT, Chained
from musterpoint.mln.learning.rows.objective import Objective
from musterpoint.mln.learning.rows.term import Cases, SpeltOut, Term, spelt_out_size

# Leaves the weights within a thirtieth of a standard error, which is less than drawing moves them.
_DRAWN_TOLERANCE = 1e-3
# In completions times the cells of each: what is quick, and what is affordable a few times.
_QUICK_CELLS, _AFFORDABLE_CELLS = 1 << 17, 1 << 25
_TREE_CELLS_A_STATE = 30
_ROUNDS = 2  # of drawing and fitting, before the closer fit


class _Effort(NamedTuple):
    """Completions to keep of each stage, and the fewest copies of each case. Few cases get more
    copies, until there are `least` in all stages."""

    kept: int
    copies: int
    least: int


_QUICK, _CLOSE, _CLOSE_IF_TIGHT = (
    _Effort(8, 1, 1 << 8),
    _Effort(32, 1, 1 << 12),
    _Effort(8, 12, 1 << 15),
)


@dataclass(frozen=True, eq=False)
class _Long:
    """A piece that is quicker as a chain. With `blanks`, a few completions stand for them all."""

    cases: Cases
    chain: Chain
    blanks: bool
    affordable: bool  # to spell out, a few times

    @cached_property
    def exact(self) -> SpeltOut:
        if spelt_out_size(self.cases)[1] > limits.LIKELIHOOD_BYTES:
            raise LimitError(
                "weights in the hundreds cannot be learned from so many unobserved inputs (blank "
                "cues); make such rules hard, or fill in some of the inputs"
            )
        return SpeltOut(self.cases)

    @cached_property
    def _complete(self) -> Chained:
        zero = np.zeros(self.cases.structure.shares.shape[1])
        return Chained(self.cases, self.chain, zero, kept=1, copies=1)

    def quick(self, weights: Floats, effort: _Effort = _QUICK) -> Term:
        if not self.chain.is_modest(self.cases.structure.clause_weights(weights)):
            return self.exact
        return self._drawn(weights, effort) if self.blanks else self._complete

    def close(self, weights: Floats) -> Term:
        if self.blanks and self.affordable:
            return self.exact
        tight = self.chain.coupling(self.cases.structure.clause_weights(weights)) >= TIGHT
        return self.quick(weights, _CLOSE_IF_TIGHT if tight else _CLOSE)

    def _drawn(self, weights: Floats, effort: _Effort) -> Chained:
        stages = self.chain.stages
        copies = max(effort.copies, math.ceil(effort.least / (len(self.cases) * len(stages))))
        kept = effort.kept
        if self.chain.entangled:
            # Thinning sees one stage at a time, so it could drop all that fits the others' labels.
            kept = int(
                max(ways_of(s.piece, self.cases.chances[:, s.signals]).max() for s in stages)
            )
        count = copies * len(self.cases) * kept
        tables = [min(count, 1 << len(s.signals)) * s.piece.state_count for s in stages]
        widest = max(stage.piece.state_count for stage in stages)
        _check_size(8 * (count * (2 * len(stages) + 3 * widest) + 2 * sum(tables)))
        term = Chained(self.cases, self.chain, weights, kept, copies)
        # The bias follows the mean noise, while the errors shrink with the root of the rows.
        noise = term.noise[self.cases.case]
        if noise.mean() > max(limits.BLANK_NOISE, limits.BLANK_NOISE_SCALE / math.sqrt(len(noise))):
            raise LimitError(
                "the rows have too many unobserved inputs in one stage (blank cues in one phase) "
                "to learn from without bias; fill in or leave out some of those"
            )
        return term


class Likelihood:
    """Labelled rows, prepared once for any number of fits."""

    def __init__(self, structure: Structure, rows: Ints, labels: Ints, rates: Floats) -> None:
        self._size = structure.shares.shape[1]
        settled = (structure.output_slots < 0) & (labels != UNOBSERVED)
        self._contradicted = (settled & (labels != structure.constant)).any(axis=1)
        self._terms: list[Term] = []
        self._long: list[_Long] = []
        for pattern, own, columns in structure.patterns(structure.settled(rows)):
            for piece in structure.pieces(pattern):
                marks = labels[own[:, None], piece.outputs]
                used = (marks != UNOBSERVED).any(axis=1)
                if used.any():
                    cases = Cases(structure, piece, own[used], columns[:, used], marks[used], rates)
                    self._add(cases)

    def _add(self, cases: Cases) -> None:
        count, size = spelt_out_size(cases)
        states, fits = cases.piece.state_count, size <= limits.LIKELIHOOD_BYTES
        blanks = count > len(cases)
        many = count > 2 * _QUICK.kept * len(cases) and states > 2
        chain = cases.structure.chain(cases.piece) if many or states > WORTH_A_CHAIN else None
        if chain:
            cells = count * (states if states <= FEW_STATES else _TREE_CELLS_A_STATE * chain.states)
            if cells > _QUICK_CELLS:
                self._long.append(_Long(cases, chain, blanks, fits and cells <= _AFFORDABLE_CELLS))
                return
        _check_size(size)
        self._terms.append(SpeltOut(cases))

    @cached_property
    def impossible(self) -> Bools:
        """Which rows have labels that break a hard rule. Those labels are left out."""
        impossible: Bools = self._contradicted.copy()
        for term in [*self._terms, *(one.quick(np.zeros(self._size)) for one in self._long)]:
            impossible[term.cases.rows] |= term.impossible[term.cases.case]
        return impossible

    def quick(self, weights: Floats) -> Objective:
        """Exact if that is quick. Otherwise a few draws of the unobserved inputs stand for all
        their values, and it is right only near `weights`."""
        return self._with([one.quick(weights) for one in self._long])

    def close(self, weights: Floats) -> Objective:
        """As `quick`, but exact if that is affordable, and otherwise with more draws."""
        return self._with([one.close(weights) for one in self._long])

    def fit(self, prior: Prior, counts: ArrayLike | None = None) -> Fit:
        """The most probable weights, with each row counted `counts` times."""
        prior = self._checked(prior)
        start = self.best_weights(prior, counts) if self._long else prior.mean
        return self.close(start).fit(prior, start, counts)

    def best_weights(self, prior: Prior, counts: ArrayLike | None = None) -> Floats:
        """The weights that `quick` finds, without the errors, which can take far longer."""
        prior = self._checked(prior)
        weights = prior.mean
        for _ in range(_ROUNDS if self._long else 1):
            weights = self.quick(weights).approach(prior, weights, counts)
        return weights

    def _checked(self, prior: Prior) -> Prior:
        mean = checked_vector(prior.mean, self._size, "the prior's means")
        return Prior(mean, np.broadcast_to(np.asarray(prior.deviation, float), self._size))

    def _with(self, terms: list[Term]) -> Objective:
        drawn = any(
            one.blanks and isinstance(term, Chained)
            for one, term in zip(self._long, terms, strict=True)
        )
        tolerance = _DRAWN_TOLERANCE if drawn else TOLERANCE
        return Objective([*self._terms, *terms], len(self._contradicted), self._size, tolerance)


def _check_size(size: float) -> None:
    if size > limits.LIKELIHOOD_BYTES:
        raise LimitError(
            "learning from these rows would pass the limit of "
            f"{limits.LIKELIHOOD_BYTES / 2**30:g} GiB, as each is averaged over its unobserved "
            "inputs (blank cues); fill in or leave out some of those, or use fewer rows"
        )

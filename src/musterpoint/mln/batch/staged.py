"""Marginals of a piece that is a chain, however many of its inputs are unobserved.

With few completions in all, the answer is exact. Otherwise each stage's own completions are spelt
out against draws of the others'. Those sway it only through the links, so the weaker these are,
the fewer draws it takes.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from musterpoint.mln.arrays import Array, Bools, Floats, Ints, find, slices
from musterpoint.mln.batch.averaging import Estimate, average
from musterpoint.mln.batch.chain import Chain, Stage
from musterpoint.mln.batch.completions import (
    DRAWS,
    MOST_SPELT_OUT,
    REPLICATES,
    completions,
    hypercube,
    most_spelt_out,
    ways_of,
)
from musterpoint.mln.batch.pieces import Piece

_LEAST_DRAWS = 4
_MESSAGE_CELLS, _CELLS_AT_ONCE, _TABLE_CELLS = 1 << 22, 1 << 17, 1 << 18


class Context(NamedTuple):
    """For some cases, in rising order, the weight that the other stages give each stage."""

    cases: Ints
    rests: list[Floats]  # for each stage: [case, state, draw]
    chance: Floats | None  # [case, draw] if the draws are all the completions


class Staged:
    def __init__(self, piece: Piece, chain: Chain, weights: Floats) -> None:
        self._piece, self.chain, self._weights = piece, chain, weights
        self._transitions = [stage.transition(weights) for stage in chain.stages]
        self._draws = max(math.ceil(DRAWS * chain.coupling(weights) ** 2), _LEAST_DRAWS)
        self._tables: dict[bytes, Floats] = {}

    def marginals(self, chances: Floats) -> Estimate:
        """The outputs' probabilities for each case, given the chance of each signal."""
        width = len(self._piece.slots)
        mean, error = np.zeros((2, len(chances), width))
        few = self._few(chances)
        if few.any():
            mean[few] = average(self._piece, chances[few], self._measure, width).value
        for cases, rests, _ in self._drawn(chances, np.flatnonzero(~few)):
            for stage, rest in zip(self.chain.stages, rests, strict=True):
                found = self._against(stage, chances[cases][:, stage.signals], rest, drawn=True)
                folds = found.reshape(*found.shape[:2], REPLICATES, self._draws).mean(axis=3)
                cells = cases[:, None], stage.columns
                mean[cells] = folds.mean(axis=2)
                error[cells] = folds.std(axis=2, ddof=1) / REPLICATES**0.5
        return Estimate(mean, error)

    def stage_holding(self, inputs: Ints, outputs: Ints) -> int | None:
        """The stage with all these outputs, if no other reads any of these inputs."""
        changed, asked = set(inputs.tolist()), set(outputs.tolist())
        touched = [
            number
            for number, stage in enumerate(self.chain.stages)
            if changed.intersection(stage.piece.inputs)
            or asked.intersection(stage.columns.tolist())
        ]
        return touched[0] if len(touched) == 1 else None

    def contexts(self, chances: Floats) -> Iterator[Context]:
        """Cover every case: with all its completions if they are few, and otherwise with draws."""
        few = self._few(chances)
        exact = np.flatnonzero(few)
        for signals, parts in completions(self._piece, chances[exact]):
            for cases, rows, chance, _ in parts:
                step = _MESSAGE_CELLS // (self.chain.states * rows.shape[1])
                for some in slices(len(cases), step):
                    yield Context(
                        exact[cases[some]], self._rests(signals[rows[some]]), chance[some]
                    )
        yield from self._drawn(chances, np.flatnonzero(~few))

    def varied(self, number: int, contexts: Iterable[Context], base: Ints, own: Floats) -> Floats:
        """A stage's outputs, for each case `base[n]` with `own[n]` as that stage's chances."""
        stage = self.chain.stages[number]
        values = np.empty((len(base), len(stage.columns)))
        for cases, rests, chance in contexts:
            among, rest = find(cases, base), rests[number]
            mine = np.flatnonzero(among >= 0)
            for some in slices(len(mine), _MESSAGE_CELLS // rest[0].size):
                rows = mine[some]
                found = self._against(stage, own[rows], rest[among[rows]], drawn=chance is None)
                if chance is None:
                    values[rows] = found.mean(axis=2)
                else:
                    values[rows] = np.einsum("nod,nd->no", found, chance[among[rows]])
        return values

    def _few(self, chances: Floats) -> Bools:
        return ways_of(self._piece, chances) <= most_spelt_out(self._piece)

    def _drawn(self, chances: Floats, cases: Ints) -> Iterator[Context]:
        uniform = hypercube(chances.shape[1], self._draws)
        for some in slices(len(cases), _MESSAGE_CELLS // (self.chain.states * uniform.shape[1])):
            drawn = uniform[:, None] < chances[cases[some]].T[:, :, None]
            yield Context(cases[some], self._rests(drawn.transpose(1, 2, 0)), None)

    def _measure(self, signals: Bools) -> tuple[Bools, Array]:
        stages, values = self.chain.stages, np.empty((len(self._piece.slots), len(signals)))
        for rows in slices(len(signals), max(_CELLS_AT_ONCE // self.chain.states, 1024)):
            owns = [self._own(stage, signals[rows][:, stage.signals]) for stage in stages]
            rests = self.chain.messages(self._transitions, owns).rest
            for stage, own, rest in zip(stages, owns, rests, strict=True):
                values[stage.columns, rows] = stage.outputs @ (own * rest)
        return np.ones(len(signals), bool), values.T

    def _rests(self, signals: Bools) -> list[Floats]:
        """As in a `Context`, from signals as [case, draw, signal]."""
        cases, draws, count = signals.shape
        flat = signals.reshape(cases * draws, count)
        owns = [self._own(stage, flat[:, stage.signals]) for stage in self.chain.stages]
        rests = self.chain.messages(self._transitions, owns).rest
        return [rest.reshape(-1, cases, draws).swapaxes(0, 1) for rest in rests]

    def _own(self, stage: Stage, signals: Bools) -> Floats:
        """`Stage.chances`, from a table where that is small. Stages that are alike share one."""
        piece, count = stage.piece, signals.shape[1]
        if piece.state_count << count > min(_TABLE_CELLS, 1024 * signals.size):
            return stage.chances(signals, self._weights)
        parts = piece.gates, piece.listing.violated, self._weights[piece.clauses]
        key = b"".join(part.tobytes() for part in parts)
        if key not in self._tables:
            every = np.arange(1 << count)[:, None] >> np.arange(count) & 1
            self._tables[key] = stage.chances(every > 0, self._weights)
        index = signals @ 2 ** np.arange(count, dtype=np.float32)
        return self._tables[key].take(index.astype(np.intp), axis=1)

    def _against(self, stage: Stage, chances: Floats, rest: Floats, drawn: bool) -> Floats:
        """A stage's outputs as [case, output, draw], averaged over its own completions."""
        beliefs = np.empty(rest.shape)
        for signals, parts in completions(stage.piece, chances, MOST_SPELT_OUT):
            table = np.ascontiguousarray(self._own(stage, signals).T)
            for cases, rows, chance, sampled in parts:
                # If the stage's completions are sampled too, each replicate meets its own draws.
                folds = REPLICATES if sampled and drawn else 1
                for some in slices(len(cases), _CELLS_AT_ONCE // (rows.shape[1] * rest.shape[2])):
                    own = table.take(rows[some], axis=0)
                    beliefs[cases[some]] = _mixed(own, chance[some], rest[cases[some]], folds)
        return np.asarray(stage.outputs @ beliefs)


def _mixed(own: Floats, chance: Floats, rest: Floats, folds: int) -> Floats:
    """The mean over completions of `own[case, completion] * rest[case, :, draw]`, each scaled to
    sum to one. Both completions and draws are cut into `folds`, which meet only their like."""
    cases, states, draws = rest.shape
    own = own.reshape(cases, folds, -1, states)
    others = rest.reshape(cases, states, folds, -1).swapaxes(1, 2)
    shares = own @ others
    np.divide(folds * chance.reshape(cases, folds, -1, 1), shares, out=shares)
    mixed = others * (own.swapaxes(2, 3) @ shares)
    return np.asarray(mixed.swapaxes(1, 2).reshape(cases, states, draws))

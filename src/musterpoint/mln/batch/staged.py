"""Marginals of a piece that is a chain, however many of its inputs are unobserved.

With few completions in all, the answer is exact. Otherwise each stage's own completions are spelt
out against draws of the others'. Those sway it only through the links, so the weaker these are,
the fewer draws it takes.
"""

import math
from collections.abc import Iterator

import numpy as np

from musterpoint.mln.arrays import Array, Bools, Floats, Ints, slices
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


class Staged:
    def __init__(self, piece: Piece, chain: Chain, weights: Floats) -> None:
        self._piece, self._chain, self._weights = piece, chain, weights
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
        for cases, signals in self._drawn(chances, np.flatnonzero(~few)):
            for stage, rest in zip(self._chain.stages, self._rests(signals), strict=True):
                found = self._against(stage, chances[cases][:, stage.signals], rest, True)
                folds = found.reshape(*found.shape[:2], REPLICATES, self._draws).mean(axis=3)
                cells = cases[:, None], stage.columns
                mean[cells] = folds.mean(axis=2)
                error[cells] = folds.std(axis=2, ddof=1) / REPLICATES**0.5
        return Estimate(mean, error)

    def stage_holding(self, inputs: Ints, outputs: Ints) -> Stage | None:
        """The stage with all these outputs, if no other reads any of these inputs."""
        changed = set(inputs.tolist())
        touched = [
            stage
            for stage in self._chain.stages
            if any(changed.intersection(signal.inputs) for signal in stage.piece.signals)
            or np.isin(stage.columns, outputs).any()
        ]
        return touched[0] if len(touched) == 1 else None

    def varied(self, stage: Stage, chances: Floats, base: Ints, own: Floats) -> Floats:
        """A stage's outputs, for each case `base[n]` with `own[n]` as that stage's chances."""
        number = [one is stage for one in self._chain.stages].index(True)
        values = np.empty((len(base), len(stage.columns)))
        for cases, signals, chance in self._contexts(chances, np.unique(base)):
            rest = self._rests(signals)[number]
            mine = np.flatnonzero(np.isin(base, cases))
            for some in slices(len(mine), _MESSAGE_CELLS // rest[0].size):
                among = np.searchsorted(cases, base[mine[some]])
                found = self._against(stage, own[mine[some]], rest[among], chance is None)
                values[mine[some]] = np.average(
                    found,
                    2,
                    None if chance is None else np.broadcast_to(chance[among, None], found.shape),
                )
        return values

    def _few(self, chances: Floats) -> Bools:
        return ways_of(self._piece, chances) <= most_spelt_out(self._piece)

    def _drawn(self, chances: Floats, cases: Ints) -> Iterator[tuple[Ints, Bools]]:
        """Some of these cases at a time, with their signals as [case, draw, signal]."""
        uniform = hypercube(chances.shape[1], self._draws)
        for some in slices(len(cases), _MESSAGE_CELLS // (self._chain.states * uniform.shape[1])):
            drawn = uniform[:, None] < chances[cases[some]].T[:, :, None]
            yield cases[some], drawn.transpose(1, 2, 0)

    def _contexts(
        self, chances: Floats, cases: Ints
    ) -> Iterator[tuple[Ints, Bools, Floats | None]]:
        """As `_drawn`, but with every completion, and its chance, where they are few."""
        few = self._few(chances[cases])
        for signals, parts in completions(self._piece, chances[cases[few]]):
            for own, rows, chance, _ in parts:
                for some in slices(
                    len(own), _MESSAGE_CELLS // (self._chain.states * rows.shape[1])
                ):
                    yield cases[few][own[some]], signals[rows[some]], chance[some]
        for drawn, signals in self._drawn(chances, cases[~few]):
            yield drawn, signals, None

    def _measure(self, signals: Bools) -> tuple[Bools, Array]:
        stages, values = self._chain.stages, np.empty((len(self._piece.slots), len(signals)))
        for rows in slices(len(signals), max(_CELLS_AT_ONCE // self._chain.states, 1024)):
            owns = [self._own(stage, signals[rows][:, stage.signals]) for stage in stages]
            rests = self._chain.messages(self._transitions, owns).rest
            for stage, own, rest in zip(stages, owns, rests, strict=True):
                values[stage.columns, rows] = stage.outputs @ (own * rest)
        return np.ones(len(signals), bool), values.T

    def _rests(self, signals: Bools) -> list[Floats]:
        """For each stage, the weight that the others give it, as [case, state, draw]."""
        cases, draws, count = signals.shape
        flat = signals.reshape(cases * draws, count)
        owns = [self._own(stage, flat[:, stage.signals]) for stage in self._chain.stages]
        rests = self._chain.messages(self._transitions, owns).rest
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

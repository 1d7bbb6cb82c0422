"""Chooses a few of a stage's completions to stand for them all."""

from typing import NamedTuple

import numpy as np

from musterpoint.mln.arrays import Bools, Floats, Ints, number_rows, slices
from musterpoint.mln.batch.chain import Stage
from musterpoint.mln.batch.completions import completions, ways_of

# Some are drawn without regard to the labels, so that they still stand for the rest at other
# weights.
_BLIND_SHARE = 0.2
_CELLS_AT_ONCE = 1 << 20


class Kept(NamedTuple):
    """Case `n` has the row `rows[j, n]` of the signals with the weight `chance[j, n]`."""

    signals: Bools
    rows: Ints
    chance: Floats
    noise: Floats  # [case]: 1 over the draws that count in effect, or 0 if all were weighed


def thin(
    stage: Stage,
    chances: Floats,
    allowed: Bools,
    weights: Floats,
    most: int,
    random: np.random.Generator,
) -> Kept:
    """Keep up to `most` a case, drawn by how well they fit its `allowed[state]` at `weights`."""
    width = int(min(most, ways_of(stage.piece, chances).max()))
    shape = len(chances), width
    kept, chance = np.zeros((*shape, chances.shape[1]), bool), np.zeros(shape)
    noise = np.zeros(len(chances))
    for signals, parts in completions(stage.piece, chances):
        table = np.ascontiguousarray(stage.chances(signals, weights).T)
        for part in parts:
            ways = part.rows.shape[1]
            if ways <= width:
                # The padding repeats a completion, with no weight.
                kept[part.cases] = signals[part.rows[:, np.arange(width) % ways]]
                chance[part.cases, :ways] = part.chance
                continue
            for some in slices(len(part.cases), _CELLS_AT_ONCE // (ways * table.shape[1])):
                cases, rows, prior = part.cases[some], part.rows[some], part.chance[some]
                fits = prior * (table.take(rows, axis=0) @ allowed[cases, :, None])[:, :, 0]
                fits /= np.maximum(fits.sum(axis=1, keepdims=True), np.finfo(float).tiny)
                noise[cases] = (fits**2).sum(axis=1) * part.sampled
                wanted = (1 - _BLIND_SHARE) * fits + _BLIND_SHARE * prior
                picked, odds = _resampled(wanted, width, random)
                kept[cases] = signals[np.take_along_axis(rows, picked, 1)]
                chance[cases] = np.take_along_axis(prior, picked, 1) / odds
    flat = kept.reshape(chance.size, -1)
    rows, examples = number_rows(np.packbits(flat, axis=1).T, len(flat))
    return Kept(flat[examples], rows.reshape(shape).T.copy(), chance.T.copy(), noise)


def _resampled(wanted: Floats, count: int, random: np.random.Generator) -> tuple[Ints, Floats]:
    """Up to `count` distinct columns of each row, and the chance that each had of being picked.

    That is in proportion to `wanted`, but at most 1, so the weightiest are always kept.
    """
    wanted = wanted + np.finfo(float).eps * wanted.max(axis=1, keepdims=True)
    order = np.argsort(-wanted, axis=1)
    wanted = np.take_along_axis(wanted, order, 1)
    tails = np.cumsum(wanted[:, ::-1], axis=1)[:, ::-1][:, :count]
    scale = ((count - np.arange(count)) / tails).max(axis=1, keepdims=True)
    odds = np.minimum(wanted * scale, 1)
    # Systematic resampling: evenly spaced marks along each row's running total.
    rows = np.arange(len(odds))[:, None]
    marks = rows * count + np.arange(count) + random.uniform(1e-6, 1 - 1e-6, rows.shape)
    picked = np.searchsorted((np.cumsum(odds, axis=1) + rows * count).reshape(-1), marks)
    return order.reshape(-1)[picked], odds.reshape(-1)[picked]

"""Reduces rows to distinct cases, and spells out the values that unobserved inputs may have."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from musterpoint.mln.arrays import UNOBSERVED, Bools, Floats, Ints, groups, number_rows, row_keys
from musterpoint.mln.batch.pieces import Piece

# Past this many uncertain signals, a Latin hypercube in independent replicates stands in.
_MOST_SPELT_OUT, _MOST_SPELT_OUT_IF_TINY, _TINY_STATES = 10, 14, 16
REPLICATES, _DRAWS = 8, 64
_AT_ONCE = 1 << 20
_WORD = 31


class Completions(NamedTuple):
    """Case `cases[i]` has the signals `signals[rows[i, j]]` with probability `chance[i, j]`."""

    cases: Ints
    signals: Bools
    rows: Ints
    chance: Floats
    sampled: bool


def cases_of(piece: Piece, columns: Ints, more: Sequence[Ints] = ()) -> tuple[Ints, Ints]:
    """Number the rows that differ in the piece's eyes or in `more`, and give a row of each.

    `columns` has a row an input.
    """
    rows = columns.shape[1]
    codes = list(more)
    for inputs, values in piece.signals:
        alive = columns[inputs[0]] != 1 - values[0]
        for name, value in zip(inputs[1:], values[1:], strict=True):
            alive &= columns[name] != 1 - value
        code: Ints = alive.view(np.int8)
        if blanks := [blank for name in inputs if (blank := columns[name] == UNOBSERVED).any()]:
            code = code * (1 + row_keys([blank.view(np.int8) for blank in blanks], rows))
        if (code != code[:1]).any():
            codes.append(code)
    return number_rows(codes, rows)


def chances_of(piece: Piece, columns: Ints, rates: Floats) -> Floats:
    """The probability that each signal is on, with a row a case."""
    chances = np.ones((len(piece.signals), columns.shape[1]))
    for chance, (inputs, values) in zip(chances, piece.signals, strict=True):
        for name, value in zip(inputs, values, strict=True):
            by_code = np.array([0, 1, np.nan, rates[name]])
            chance *= (by_code if value else 1 - by_code)[columns[name]]
    return chances.T


def completions(piece: Piece, chances: Floats) -> Iterator[Completions]:
    """Cover every case once. What a case gets does not depend on the other cases."""
    on = chances == 1
    uncertain = (chances > 0) & ~on
    if not uncertain.any():
        cases: Ints = np.arange(len(on))
        yield Completions(cases, on, cases[:, None], np.ones((len(on), 1)), False)
        return
    # A signal is irrelevant if others have already switched off all of its clauses.
    alive = (
        (chances == 0) @ (piece.gates > 0).astype("f4") + on @ (piece.gates < 0).astype("f4")
    ) == 0
    uncertain &= alive @ np.abs(piece.gates.T, dtype="f4") > 0
    varying = np.flatnonzero((uncertain | (on != on[0])).any(axis=0))
    word, bit = np.divmod(np.arange(len(varying)), _WORD)
    worth = np.zeros((len(varying), len(varying) // _WORD + 1))
    worth[np.arange(len(varying)), word] = 1 << bit
    tiny = piece.state_count <= _TINY_STATES
    counts = uncertain.sum(axis=1)
    for own in groups(counts):
        count = int(counts[own[0]])
        sampled = count > (_MOST_SPELT_OUT_IF_TINY if tiny else _MOST_SPELT_OUT)
        size = REPLICATES * _DRAWS * 8 if sampled else 1 << count
        step = max(_AT_ONCE // (size * worth.shape[1]), 1)
        for cases in np.split(own, np.arange(step, len(own), step)):
            which = np.nonzero(uncertain[cases][:, varying])[1].reshape(len(cases), count)
            chance = chances[cases[:, None], varying[which]]
            base = on[cases][:, varying] @ worth
            if sampled:
                drawn = _hypercube(len(piece.signals))[varying[which]] < chance[:, :, None]
                keys = (drawn.transpose(0, 2, 1) @ worth[which] + base[:, None]).astype(np.int64)
                weight = np.full(keys.shape[:2], 1 / keys.shape[1])
            else:
                keys, weight = _spell_out(base, worth[which], chance)
            flat = keys.reshape(-1, keys.shape[2])
            index, examples = number_rows(flat.T, len(flat))
            signals = np.repeat(on[:1], len(examples), axis=0)
            signals[:, varying] = flat[examples][:, word] >> bit & 1
            yield Completions(cases, signals, index.reshape(weight.shape), weight, sampled)


def _spell_out(base: Floats, worth: Floats, chance: Floats) -> tuple[Ints, Floats]:
    cases, count = chance.shape
    keys = np.empty((cases, 1 << count, base.shape[1]), np.int64)
    weight = np.empty((cases, 1 << count))
    keys[:, 0], weight[:, 0] = base, 1
    for signal in range(count):
        half = 1 << signal
        np.add(
            keys[:, :half], worth[:, signal, None].astype(np.int64), out=keys[:, half : 2 * half]
        )
        np.multiply(weight[:, :half], chance[:, signal, None], out=weight[:, half : 2 * half])
        weight[:, :half] *= 1 - chance[:, signal, None]
    return keys, weight


@lru_cache(maxsize=16)
def _hypercube(signals: int) -> Floats:
    random = np.random.default_rng(0)
    strata = random.permuted(np.tile(np.arange(_DRAWS), (signals, REPLICATES, 1)), axis=2)
    return np.asarray((strata + random.random(strata.shape)) / _DRAWS).reshape(signals, -1)

"""Reduces rows to distinct cases, and spells out the values that unobserved inputs may have."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from musterpoint.mln.arrays import (
    UNOBSERVED,
    Bools,
    Floats,
    Ints,
    groups,
    number_rows,
    row_keys,
    slices,
)
from musterpoint.mln.batch.pieces import Piece

# A Latin hypercube, in independent replicates, stands in for more completions than these.
MOST_SPELT_OUT, _MOST_SPELT_OUT_IF_TINY, _TINY_STATES = 1 << 10, 1 << 14, 16
REPLICATES, DRAWS = 8, 64
_AT_ONCE = 1 << 18
_WORD_BITS = 31


class Part(NamedTuple):
    """Case `cases[i]` has row `rows[i, j]` of the signals with probability `chance[i, j]`."""

    cases: Ints
    rows: Ints
    chance: Floats
    sampled: bool


class Completions(NamedTuple):
    """Distinct rows of signals, and the cases that they complete."""

    signals: Bools
    parts: list[Part]


class _Code:
    """Packs how many signals of each kind are on into a few integers, a field of bits a kind."""

    def __init__(self, piece: Piece) -> None:
        self.kinds = kinds = piece.kinds
        widths = np.frexp(np.bincount(kinds))[1]
        # A field may start anywhere in the bits that leave room for the widest.
        word, shift = np.divmod(np.cumsum(widths) - widths, _WORD_BITS + 1 - widths.max())
        self.words = int(word[-1]) + 1
        self.units = np.zeros((len(widths), self.words), np.int64)
        self.units[np.arange(len(widths)), word] = 1 << shift
        # For each signal: its kind's field, and its place among its kind.
        rank = np.tril(kinds[:, None] == kinds, -1).sum(axis=1)
        fields = np.array([shift[kinds], (1 << widths[kinds]) - 1, rank], np.int32)
        self._word, (self._shift, self._mask, self.rank) = word[kinds], fields[:, :, None]

    def keys(self, signals: Bools) -> Ints:
        return np.asarray(signals @ self.units[self.kinds].astype(float)).astype(np.int64)

    def signals(self, keys: Ints) -> Bools:
        """From keys with a row a word."""
        counts = keys.astype(np.int32)[self._word]
        counts >>= self._shift
        counts &= self._mask
        return np.asarray(counts > self.rank).T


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


def most_spelt_out(piece: Piece) -> int:
    """How many completions of one case are worth working out exactly."""
    return _MOST_SPELT_OUT_IF_TINY if piece.state_count <= _TINY_STATES else MOST_SPELT_OUT


def ways_of(piece: Piece, chances: Floats) -> Floats:
    """How many completions each case has."""
    return _ways(_by_kind(piece, _uncertain(piece, chances)))


def completions(piece: Piece, chances: Floats, most: int | None = None) -> Iterator[Completions]:
    """Cover every case once, by a sample if it has more than `most` completions.

    Of signals of one kind, only the number that are on matters, so the first few stand for any.
    What a case gets does not depend on the other cases.
    """
    on, uncertain = chances == 1, _uncertain(piece, chances)
    if not uncertain.any():
        cases: Ints = np.arange(len(on))
        yield Completions(on, [Part(cases, cases[:, None], np.ones((len(on), 1)), False)])
        return
    code = _Code(piece)
    waiting: list[Part] = []
    size = 0
    for part in _keyed(piece, code, chances, uncertain, most or most_spelt_out(piece)):
        if waiting and size + part.rows.size > _AT_ONCE:
            yield _numbered(waiting, code)
            waiting, size = [], 0
        waiting.append(part)
        size += part.rows.size
    yield _numbered(waiting, code)


def _keyed(
    piece: Piece, code: _Code, chances: Floats, uncertain: Bools, most: int
) -> Iterator[Part]:
    """Parts that have, in place of each row, the words of its key."""
    spread, base = _by_kind(piece, uncertain), code.keys(chances == 1)
    sampled = _ways(spread) > most
    drawn = np.flatnonzero(sampled)
    for some in slices(len(drawn), _AT_ONCE // (REPLICATES * DRAWS * len(piece.signals))):
        keys = code.keys(chances[drawn[some], None] > hypercube(len(piece.signals), DRAWS).T)
        yield Part(drawn[some], keys, np.full(keys.shape[:2], 1 / keys.shape[1]), True)
    if sampled.all():
        return
    # Cases whose kinds have the same numbers of uncertain signals are spelt out together.
    exact = np.flatnonzero(~sampled)
    spread, base = spread[exact], base[exact]
    counts = _count_chances(code, chances[exact] * uncertain[exact], max(int(spread.max()), 1))
    order = np.argsort(-spread, axis=1, stable=True)[:, : (spread > 0).sum(axis=1).max()]
    runs = np.take_along_axis(spread, order, 1)
    for own in groups(number_rows(runs.T, len(runs))[0]):
        lengths = [length for length in runs[own[0]].tolist() if length]
        for some in slices(len(own), _AT_ONCE // math.prod(length + 1 for length in lengths)):
            cases = own[some]
            kinds = order[cases, : len(lengths)].T
            each = counts.reshape(len(counts), -1).take(kinds * len(exact) + cases, axis=1)
            keys, chance = _spell_out(base[cases].T, code.units.T[:, kinds], each, lengths)
            yield Part(exact[cases], keys.T, chance.T, False)


def _numbered(parts: Sequence[Part], code: _Code) -> Completions:
    keys = np.hstack([part.rows.T.reshape(code.words, -1) for part in parts])
    index, examples = number_rows(keys, keys.shape[1])
    pieces = np.split(index, np.cumsum([part.chance.size for part in parts]))
    numbered = [
        part._replace(rows=own.reshape(-1, len(part.cases)).T)
        for part, own in zip(parts, pieces, strict=False)
    ]
    return Completions(code.signals(keys[:, examples]), numbered)


def _uncertain(piece: Piece, chances: Floats) -> Bools:
    on, off = chances == 1, chances == 0
    uncertain = ~(on | off)
    if uncertain.any():
        # A signal is irrelevant if others have already switched off all of its clauses.
        alive = off @ (piece.gates > 0).astype("f4") + on @ (piece.gates < 0).astype("f4") == 0
        uncertain &= alive @ np.abs(piece.gates.T, dtype="f4") > 0
    return np.asarray(uncertain)


def _by_kind(piece: Piece, flags: Bools) -> Ints:
    members = piece.kinds[:, None] == np.arange(piece.kinds.max(initial=-1) + 1)
    return np.asarray(flags @ members.astype("f4")).astype(np.int32)


def _ways(spread: Ints) -> Floats:
    with np.errstate(over="ignore"):
        return np.asarray(np.prod(spread + 1.0, axis=1))


def _count_chances(code: _Code, chances: Floats, most: int) -> Floats:
    """The chance that 0, 1... `most` of a kind's signals are on, as [count, kind, case]."""
    counts = np.zeros((most + 1, len(code.units), len(chances)))
    first, *others = groups(code.rank[:, 0])
    counts[1] = chances.T[first]
    np.subtract(1, counts[1], out=counts[0])
    for signals in others:
        own = np.zeros(counts.shape[1:])
        own[code.kinds[signals]] = chances.T[signals]
        moved = counts[:-1] * own
        counts *= 1 - own
        counts[1:] += moved
    return counts


def _spell_out(base: Ints, units: Ints, counts: Floats, lengths: list[int]) -> tuple[Ints, Floats]:
    """The key and chance of every combination of counts, with the cases along the last axis.

    `units` is [word, kind, case] and `counts` is [count, kind, case], for kinds of these lengths.
    """
    shape = math.prod(length + 1 for length in lengths), base.shape[1]
    keys, chance = np.empty((len(base), *shape), np.int64), np.empty(shape)
    keys[:, 0], chance[0] = base, 1
    done = 1
    for kind, length in enumerate(lengths):
        for count in range(1, length + 1):
            block = slice(count * done, (count + 1) * done)
            np.add(keys[:, :done], count * units[:, kind, None], out=keys[:, block])
            np.multiply(chance[:done], counts[count, kind], out=chance[block])
        chance[:done] *= counts[0, kind]
        done *= length + 1
    return keys, chance


@lru_cache(maxsize=16)
def hypercube(signals: int, draws: int) -> Floats:
    """Uniform numbers with a row a signal: this many draws for each replicate in turn."""
    random = np.random.default_rng(0)
    strata = random.permuted(np.tile(np.arange(draws), (signals, REPLICATES, 1)), axis=2)
    return np.asarray((strata + random.random(strata.shape)) / draws).reshape(
        signals, REPLICATES * draws
    )

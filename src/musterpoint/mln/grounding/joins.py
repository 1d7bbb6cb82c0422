"""Finds the values of variables that meet a set of conditions, and counts them.

Sparse relations drive the join. A variable is summed out as soon as nothing needs it, and rows
flow through in bounded chunks, so memory follows the result and not the product of the domains.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from musterpoint.mln.arrays import (
    Bools,
    Floats,
    Ints,
    find,
    is_first,
    number_rows,
    sort_order,
    starts_of,
)
from musterpoint.mln.syntax.formulas import Var

_CHUNK_CELLS = 1 << 22
_LEAST_CHUNK_ROWS = 1024
_SAMPLE_ROWS = 20_000
_HOPELESS_ROWS = 1e18

Columns = dict[Var, Ints]


class Table(NamedTuple):
    """Rows of variable values. Each stands for `counts` groundings."""

    columns: Columns
    counts: Floats

    @property
    def rows(self) -> int:
        return len(self.counts)

    def take(self, rows: Ints | Bools) -> "Table":
        return Table(
            {name: column[rows] for name, column in self.columns.items()}, self.counts[rows]
        )


class Condition(NamedTuple):
    """A test on some variables. Where few rows pass or few fail, those rows are listed too."""

    variables: frozenset[Var]
    test: Callable[[Table], Bools] | None
    passing: Columns | None = None
    failing: Callable[[], Columns] | None = None


class _Index:
    """A relation, sorted for look-up by the variables that it shares with a table."""

    def __init__(
        self, relation: Columns, shared: Collection[Var], sizes: Mapping[Var, int]
    ) -> None:
        self._shared = [(name, sizes[name]) for name in relation if name in shared]
        keys = self._keys(relation, _rows(relation))
        order = sort_order(keys)
        first = np.flatnonzero(is_first(keys[order]))
        self._distinct = keys[order[first]]
        self._starts = np.append(first, 0)
        self._lengths = np.append(np.diff(first, append=len(keys)), 0)
        self.others = {name: c[order] for name, c in relation.items() if name not in shared}

    def _keys(self, columns: Columns, rows: int) -> Ints:
        keys: Ints = np.zeros(rows, np.int64)
        for name, size in self._shared:
            keys = keys * size + columns[name]
        return keys

    def matches(self, table: Table) -> tuple[Ints, Ints]:
        """Where each row's matches start, and how many it has."""
        at = find(self._distinct, self._keys(table.columns, table.rows))
        return self._starts[at], self._lengths[at]


class _Step(NamedTuple):
    """Join a relation, or count all but its rows out of `out_of`; then test, then project."""

    lookup: _Index
    out_of: float | None
    tests: list[Callable[[Table], Bools]]
    needed: frozenset[Var]


class Size(NamedTuple):
    result: float
    work: float


class Join:
    """The rows over `keep` for which all conditions can be met. A row may come more than once."""

    def __init__(
        self, sizes: Mapping[Var, int], conditions: Sequence[Condition], keep: Collection[Var]
    ) -> None:
        self._sizes, self._keep = sizes, frozenset(keep)
        self._steps: list[_Step] = []
        pending = [condition for condition in conditions if condition.variables]
        unused = set(sizes) - self._keep.union(*(condition.variables for condition in pending))
        self._start = Table({}, np.array([math.prod(float(sizes[name]) for name in unused)]))
        for condition in conditions:
            if condition.test and not condition.variables:
                self._start = self._start.take(condition.test(self._start))
        if not all(sizes.values()) or any(c.passing and not _rows(c.passing) for c in pending):
            self._start = self._start.take(np.zeros(0, int))
        bound: set[Var] = set()
        while self._start.rows and (pending or self._keep - bound):
            relation, used, out_of = self._next(pending, bound)
            index = _Index(relation, bound, sizes)
            bound |= set(relation)
            pending = [condition for condition in pending if condition is not used]
            tests = [c.test for c in pending if c.test and c.variables <= bound]
            pending = [c for c in pending if not c.variables <= bound]
            needed = self._keep.union(*(condition.variables for condition in pending))
            self._steps.append(_Step(index, out_of, tests, needed))

    def _next(
        self, pending: list[Condition], bound: set[Var]
    ) -> tuple[Columns, Condition | None, float | None]:
        """Choose the step that should grow the table least."""
        uses = Counter(name for condition in pending for name in condition.variables)
        # These can be counted without being listed, once the rest of their condition is bound.
        countable = {v for c in pending if c.failing for v in c.variables if uses[v] == 1}
        countable -= self._keep
        for condition in pending:
            if condition.failing and (loose := condition.variables - bound) <= countable:
                out_of = math.prod(float(self._sizes[name]) for name in loose)
                return condition.failing(), condition, out_of

        def growth(condition: Condition) -> float:
            shared = math.prod(self._sizes[name] for name in condition.variables & bound)
            return _rows(condition.passing or {}) / shared

        relation = min((c for c in pending if c.passing), key=growth, default=None)
        listed = bound | countable
        last = {name for c in pending if len(c.variables - listed) == 1 for name in c.variables}
        free = [v for v in self._sizes if v not in listed and (v in uses or v in self._keep)]
        if relation is not None and relation.passing:
            free = [name for name in free if name in last and self._sizes[name] < growth(relation)]
            if not free:
                return relation.passing, relation, None
        # Variables that will be summed out go first, while the table is small.
        name = min(free, key=lambda v: (v not in last, v in self._keep, -uses[v], self._sizes[v]))
        return {name: np.arange(self._sizes[name])}, None, None

    def tables(self) -> Iterator[Table]:
        width = max(len(self._sizes), sum(len(step.tests) for step in self._steps), 4)
        most = max(_CHUNK_CELLS // width, _LEAST_CHUNK_ROWS)
        # Depth first, with a stack of its own: a clause may have thousands of steps.
        stack: list[Iterator[Table]] = [iter([self._start])]
        while stack:
            table = next(stack[-1], None)
            if table is None:
                stack.pop()
            elif table.rows and len(stack) > len(self._steps):
                yield table
            elif table.rows:
                stack.append(_advance(table, self._steps[len(stack) - 1], most))

    def size(self) -> Size:
        """Estimate the rows of the result and of all steps together, by following a sample."""
        table, scale, work = self._start, 1.0, 0.0
        random = np.random.default_rng(0)
        for step in self._steps:
            starts, lengths = step.lookup.matches(table)
            if step.out_of is None:
                ends = starts_of(lengths)
                picks: Ints = np.arange(min(ends[-1], _SAMPLE_ROWS))
                if ends[-1] > _SAMPLE_ROWS:
                    scale *= ends[-1] / _SAMPLE_ROWS
                    picks = np.sort(random.integers(ends[-1], size=_SAMPLE_ROWS))
                rows = np.searchsorted(ends, picks, side="right") - 1
                table = _extend(table, step, rows, picks + (starts - ends[:-1])[rows])
            else:
                table = _count_out(table, step.out_of, lengths)
            work += scale * table.rows
            table = _finish(table, step)
            # A sample cannot show how many rows a projection merges, but the domains bound it.
            room = math.prod(float(self._sizes[name]) for name in table.columns)
            scale = min(scale, room / max(table.rows, 1))
            if work > _HOPELESS_ROWS:
                break
        return Size(scale * table.rows, work)


def _rows(columns: Columns) -> int:
    return len(next(iter(columns.values())))


def _advance(table: Table, step: _Step, most: int) -> Iterator[Table]:
    starts, lengths = step.lookup.matches(table)
    if step.out_of is not None:
        yield _finish(_count_out(table, step.out_of, lengths), step)
        return
    ends = starts_of(lengths)
    shift = starts - ends[:-1]
    for low in range(0, ends[-1], most):
        high = min(low + most, ends[-1])
        first, last = np.searchsorted(ends, [low, high - 1], side="right") - 1
        own: Ints = np.diff(ends[first : last + 2].clip(low, high))
        rows = np.repeat(np.arange(first, last + 1), own)
        yield _finish(_extend(table, step, rows, np.arange(low, high) + shift[rows]), step)


def _extend(table: Table, step: _Step, rows: Ints, matches: Ints) -> Table:
    table = table.take(rows)
    table.columns.update({name: column[matches] for name, column in step.lookup.others.items()})
    return table


def _count_out(table: Table, out_of: float, failing: Ints) -> Table:
    return Table(table.columns, table.counts * (out_of - failing)).take(failing < out_of)


def _finish(table: Table, step: _Step) -> Table:
    for test in step.tests:
        passed = test(table)
        if not passed.all():
            table = table.take(np.flatnonzero(passed))
    columns = {name: column for name, column in table.columns.items() if name in step.needed}
    if len(columns) == len(table.columns):
        return table
    numbers, examples = number_rows(list(columns.values()), table.rows)
    counts = np.bincount(numbers, table.counts, len(examples)).astype(float, copy=False)
    return Table({name: column[examples] for name, column in columns.items()}, counts)

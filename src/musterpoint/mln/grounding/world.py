"""The constants of each type, and what the evidence makes of every ground atom."""

import bisect
import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError, Place, listing, suggestion, warn
from musterpoint.mln.arrays import (
    FALSE,
    TRUE,
    UNKNOWN,
    Array,
    Ints,
    distinct,
    find,
    groups,
    is_first,
    number,
    sort_order,
)
from musterpoint.mln.syntax.evidence import Evidence
from musterpoint.mln.syntax.formulas import Atom
from musterpoint.mln.syntax.model import Model, Predicate

_DENSE_ATOMS = 1 << 25
_MOST_CITED = 8


class Domain:
    """One type's constants, each once."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self.names = names
        self.index = dict(zip(names, itertools.count(), strict=False))

    def __len__(self) -> int:
        return len(self.names)

    def positions(self, names: Iterable[str]) -> Ints:
        return np.fromiter(map(self.index.get, names, itertools.repeat(-1)), np.int64)

    @cached_property
    def array(self) -> Array:
        return np.array(self.names, object)


class Truth:
    """One predicate's atoms by key: those listed have their own state, the rest `default`."""

    def __init__(self, size: int, keys: Ints, states: Ints, default: int) -> None:
        self.size, self.keys, self.states, self.default = size, keys, states, default
        self.has_unknown = default == UNKNOWN or bool((states == UNKNOWN).any())

    @cached_property
    def _table(self) -> Ints:
        table = np.full(self.size, self.default, np.int8)
        table[self.keys] = self.states
        return table

    def state(self, keys: Ints) -> Ints:
        if self.size <= min(_DENSE_ATOMS, 64 * (keys.size + len(self.keys))):
            return self._table[keys]
        return np.append(self.states, self.default)[find(self.keys, keys)]


class Stated(NamedTuple):
    """The entries that stand for one predicate, by sorted key, with their evidence rows."""

    keys: Ints
    states: Ints
    rows: Ints


def domains_of(model: Model, evidence: Evidence) -> dict[str, Domain]:
    """Each type's constants: the model's, then the evidence's in order of appearance."""
    mentions: dict[str, list[tuple[Ints, Ints]]] = {}
    for name, facts in evidence.facts.items():
        place = evidence.place(int(facts.lines[0])) if len(facts.lines) else None
        types = model.predicate(name, place).types
        if facts.args.shape[1] != len(types):
            raise InputError(f"{name} takes {len(types)} arguments", place)
        for position, kind in enumerate(types):
            when = facts.lines * limits.PREDICATE_ARGUMENTS + position
            mentions.setdefault(kind, []).append((facts.args[:, position], when))
    names = np.array(evidence.names, object)
    domains = {kind: Domain(own) for kind, own in model.constants.items() if kind not in mentions}
    for kind, columns in mentions.items():
        codes, when = map(np.concatenate, zip(*columns, strict=True))
        numbers, examples = number(codes)
        first_seen = when[examples]
        np.minimum.at(first_seen, numbers, when)
        found = names[codes[examples[sort_order(first_seen)]]].tolist()
        domains[kind] = Domain(tuple(dict.fromkeys([*model.constants.get(kind, ()), *found])))
    return domains


class World:
    """Unlisted atoms of the `open` predicates are unknown, and all other unlisted ones false.

    An atom's *key* numbers it within its predicate, last argument fastest. Its *id* adds the
    predicate's offset. A closed exactly-one block without a true member is unknown.
    """

    def __init__(self, model: Model, evidence: Evidence, open: Collection[str]) -> None:
        self.model, self.evidence = model, evidence
        self.domains = domains_of(model, evidence)
        self.constants = {kind: domain.names for kind, domain in self.domains.items()}
        self.shapes = {
            name: tuple(len(self.domains[kind]) for kind in predicate.types)
            for name, predicate in model.predicates.items()
        }
        ends = list(itertools.accumulate(map(math.prod, self.shapes.values()), initial=0))
        if ends[-1] >= 1 << 62:
            largest = max(self.shapes, key=lambda name: math.prod(self.shapes[name]))
            raise LimitError(f"{largest} has more ground atoms than can be numbered (2^62)")
        self.offsets = dict(zip(self.shapes, ends, strict=False))
        self._ends, self._names = ends[1:], list(self.shapes)
        self.stated = {name: self._stated(p) for name, p in model.predicates.items()}
        self.truths = {name: self._truth(p, name in open) for name, p in model.predicates.items()}

    def keys(self, predicate: str, args: Sequence[Ints | int], rows: int) -> Ints:
        keys: Ints = np.zeros(rows, np.int64)
        for size, arg in zip(self.shapes[predicate], args, strict=True):
            keys *= size
            keys += arg
        return keys

    def args(self, predicate: str, keys: Ints) -> list[Ints]:
        args: list[Ints] = []
        for size in reversed(self.shapes[predicate]):
            keys, arg = np.divmod(keys, size or 1)
            args.insert(0, arg)
        return args

    def check_filled(self, kind: str, place: Place) -> None:
        if not self.constants[kind]:
            raise InputError(f"the type {kind} has no constants in the model or evidence", place)

    def position(self, kind: str, name: str, place: Place | None = None) -> int:
        domain = self.domains[kind]
        if name not in domain.index:
            hint = suggestion(name, domain.names[:10_000])
            raise InputError(f"{name} is not a constant of type {kind}{hint}", place)
        return domain.index[name]

    def atom_id(self, atom: Atom, place: Place | None = None) -> int:
        types = self.model.predicate(atom.predicate, place).types
        key = 0
        for kind, name in zip(types, atom.args, strict=True):
            key = key * len(self.domains[kind]) + self.position(kind, name, place)
        return self.offsets[atom.predicate] + key

    def atom(self, atom_id: int) -> Atom:
        name = self._names[bisect.bisect_right(self._ends, atom_id)]
        args = self.args(name, np.array([atom_id - self.offsets[name]]))
        types = self.model.predicates[name].types
        return Atom(name, tuple(self.constants[k][a[0]] for k, a in zip(types, args, strict=True)))

    def atom_texts(self, predicate: str, keys: Ints) -> Array:
        texts: Array = np.full(len(keys), predicate, object)
        types = self.model.predicates[predicate].types
        for n, (kind, arg) in enumerate(zip(types, self.args(predicate, keys), strict=True)):
            before, after = "," if n else "(", ")" if n == len(types) - 1 else ""
            numbers, examples = number(arg)
            texts = texts + (before + self.domains[kind].array[arg[examples]] + after)[numbers]
        return texts

    def states(self, atom_ids: Ints) -> Ints:
        """FALSE, TRUE or UNKNOWN for each atom."""
        states = np.empty(len(atom_ids), np.int8)
        for name, own, keys in self.by_predicate(atom_ids):
            states[own] = self.truths[name].state(keys)
        return states

    def by_predicate(self, atom_ids: Ints) -> Iterator[tuple[str, Ints, Ints]]:
        """Each predicate among these atoms, with the positions and keys of its own."""
        owner = np.searchsorted(self._ends, atom_ids, side="right")
        for own in groups(owner):
            name = self._names[owner[own[0]]]
            yield name, own, atom_ids[own] - self.offsets[name]

    def cite(self, predicate: str, key: int) -> str:
        """Why a known atom has its value."""
        stated = self.stated[predicate]
        at = find(stated.keys, np.array([key]))[0]
        if at >= 0:
            return self.evidence.cite(predicate, int(stated.rows[at]))
        return f"!{self.atom(self.offsets[predicate] + key)} (not listed, so false)"

    def blocks(self, predicate: Predicate, keys: Ints, marks: Sequence[bool] = ()) -> Ints:
        """The key of the first member of each atom's exactly-one block."""
        args = self.args(predicate.name, keys)
        marked = zip(args, marks or predicate.exclusive, strict=True)
        return self.keys(predicate.name, [0 if mark else arg for arg, mark in marked], len(keys))

    def _stated(self, predicate: Predicate) -> Stated:
        facts = self.evidence.facts.get(predicate.name)
        if facts is None or not len(facts.lines):
            return Stated(*np.zeros((3, 0), np.int64))
        columns = zip(predicate.types, facts.args.T, strict=True)
        args = [self._positions(kind, codes) for kind, codes in columns]
        keys = self.keys(predicate.name, args, len(facts.lines))
        rows = self._last_of(predicate, keys, facts.states, np.arange(len(keys)))
        if predicate.is_function:
            rows = np.sort(rows[facts.states[rows] == TRUE])
            marks = [position == 0 for position in range(len(args))]
            rows = self._last_of(predicate, self.blocks(predicate, keys, marks), args[0], rows)
            rows = rows[sort_order(keys[rows])]
        return Stated(keys[rows], facts.states[rows], rows)

    def _positions(self, kind: str, codes: Ints) -> Ints:
        """Where constants, numbered as in the evidence, stand in a type."""
        numbers, examples = number(codes)
        names = map(self.evidence.names.__getitem__, codes[examples].tolist())
        return self.domains[kind].positions(names)[numbers]

    def _last_of(self, predicate: Predicate, keys: Ints, values: Ints, rows: Ints) -> Ints:
        """The last of the rows with each key. Warns where an earlier one has another value."""
        rows = rows[sort_order(keys[rows])]
        again = ~is_first(keys[rows])[1:]
        clashes = np.flatnonzero(again & (values[rows[1:]] != values[rows[:-1]]))
        for at in clashes[:_MOST_CITED].tolist():
            earlier, later = (self.evidence.cite(predicate.name, int(r)) for r in rows[at : at + 2])
            warn(f"{later} contradicts {earlier}; the later line holds")
        if len(clashes) > _MOST_CITED:
            warn(f"{len(clashes) - _MOST_CITED:,} more {predicate.name} lines contradict others")
        return rows.compress(np.append(~again, True)[: len(rows)])

    def _truth(self, predicate: Predicate, is_open: bool) -> Truth:
        size = math.prod(self.shapes[predicate.name])
        keys, states, _ = self.stated[predicate.name]
        if size and any(predicate.exclusive):
            true = keys[states == TRUE]
            keys = distinct(np.concatenate([true, self._unsettled(predicate, is_open)]))
            return Truth(size, keys, np.where(find(true, keys) >= 0, TRUE, UNKNOWN), FALSE)
        return Truth(
            size, keys, states, UNKNOWN if is_open and not predicate.is_function else FALSE
        )

    def _unsettled(self, predicate: Predicate, is_open: bool) -> Ints:
        """The members that may still be true in blocks that have no true member."""
        name, shape = predicate.name, self.shapes[predicate.name]
        keys, states, _ = self.stated[name]
        block = self.blocks(predicate, keys)
        true = np.flatnonzero(states == TRUE)
        true = true[sort_order(block[true])]
        if not (first := is_first(block[true])).all():
            at = int(first.argmin())
            both = " and ".join(self.cite(name, int(key)) for key in keys[true[at - 1 : at + 1]])
            raise InputError(f"{both} are both true, but {predicate.text} allows exactly one")

        width = math.prod(n for n, mark in zip(shape, predicate.exclusive, strict=True) if mark)
        check_atoms((math.prod(shape) // width - len(true)) * width, predicate.text)
        members = grid(shape, predicate.exclusive)
        blocks = grid(shape, [not mark for mark in predicate.exclusive])
        blocks = blocks[find(block[true], blocks) < 0]
        candidates = blocks[:, None] + members
        possible = find(keys[states == FALSE], candidates) < 0
        if len(emptied := candidates[~possible.any(axis=1)]):
            facts = listing(self.cite(name, int(key)) for key in emptied[0, :_MOST_CITED])
            raise InputError(f"{predicate.text} needs one true atom, but all are false: {facts}")
        if not is_open:
            # Atoms marked ? are the candidates of their block, as the rest are closed.
            asked = find(keys[states == UNKNOWN], candidates) >= 0
            silent = np.asarray(~asked.any(axis=1))
            possible &= asked | silent[:, None]
            if silent.any():
                example = self.atom(self.offsets[name] + int(blocks[silent][0]))
                warn(
                    f"{predicate.text} needs one true atom a block, but the evidence has none in "
                    f"{silent.sum():,} (first: the block of {example}); these are taken as unknown"
                )
        return candidates[possible]


def grid(shape: Sequence[int], varying: Sequence[bool]) -> Ints:
    """The keys of all combinations of the varying arguments, with the others at 0."""
    keys: Ints = np.zeros(1, np.int64)
    for size, varies in zip(shape, varying, strict=True):
        keys = (keys[:, None] * size + np.arange(size if varies else 1)).reshape(-1)
    return keys


def check_atoms(count: int, what: str) -> None:
    if count > limits.UNKNOWN_ATOMS:
        raise LimitError(
            f"{what} has {count:,} unknown atoms; the limit is {limits.UNKNOWN_ATOMS:,}"
        )

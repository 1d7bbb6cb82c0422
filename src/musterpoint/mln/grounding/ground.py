"""Grounds clauses in a world, and merges equal ground clauses into a network."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError, listing, warn
from musterpoint.common.progress import Progress, silent
from musterpoint.mln.arrays import (
    UNKNOWN,
    Array,
    Floats,
    Ints,
    add_up,
    distinct,
    find,
    number,
    number_ragged,
    owners,
    sort_order,
    starts_of,
)
from musterpoint.mln.clauses.features import Features
from musterpoint.mln.grounding.joins import Join, Table
from musterpoint.mln.grounding.templates import (
    MEMBER,
    Template,
    atom_keys,
    templates_of,
    variables_of,
)
from musterpoint.mln.grounding.world import World
from musterpoint.mln.network import ABSENT, Network, tidy
from musterpoint.mln.syntax.formulas import Literal

# Peak bytes while a network is merged, planned and sampled.
_CLAUSE_BYTES, _LITERAL_BYTES, _WANTED_ATOM_BYTES = 100, 60, 300
_TOO_SMALL_TO_ESTIMATE = 100_000


class Terms(NamedTuple):
    """Ground clause `clause` stands for `counts` groundings of first-order clause `feature`."""

    clause: Ints
    feature: Ints
    counts: Floats


@dataclass(frozen=True, eq=False)
class Grounding:
    """`atoms` holds the atom id of each slot, or -1 for the false value of a plain atom."""

    world: World
    features: Features
    network: Network
    atoms: Ints
    terms: Terms

    def slots(self, atom_ids: Ints) -> Ints:
        """Each atom's slot, or -1 if it is not in the network."""
        return self._find_slots(atom_ids)

    @cached_property
    def _find_slots(self) -> Callable[[Ints], Ints]:
        return _slot_finder(self.atoms)

    def weights(self, feature_weights: Floats) -> Floats:
        """The ground clauses' weights for other weights of the first-order clauses."""
        clause, feature, count = self.terms
        soft = add_up(clause, count * feature_weights[feature], len(self.network.weights))
        return np.where(self.network.hard, np.inf, soft)


def _slot_finder(atoms: Ints) -> Callable[[Ints], Ints]:
    slots = np.flatnonzero(atoms >= 0)
    slots = slots[sort_order(atoms[slots])]
    ordered, slots = atoms[slots], np.append(slots, -1)
    return lambda atom_ids: slots[find(ordered, atom_ids)]


class _Piece(NamedTuple):
    """Ground clauses, one a row: twice the atom id, plus 1 if positive; -1 for no literal."""

    rows: Ints
    features: Ints
    counts: Floats


def ground(
    world: World,
    features: Features,
    wanted: Ints | None = None,
    *,
    skip_unweighted: bool = False,
    memory: float = limits.GROUNDING_BYTES,
    progress: Progress = silent,
) -> Grounding:
    """Ground all clauses. The `wanted` unknown atoms get variables even if no clause has them."""
    weights = features.weights()
    weights[[clause.hard for clause in features.clauses]] = np.inf
    chosen = np.flatnonzero(weights) if skip_unweighted else np.arange(len(weights))
    joins = list(_joins(templates_of(features.clauses, chosen.tolist(), world), world, features))
    used = 0.0 if wanted is None else _WANTED_ATOM_BYTES * len(wanted)
    _check_size(joins, world, features, used, memory)
    pieces: list[_Piece] = []
    for done, (template, literals, join) in enumerate(joins):
        progress("Grounding", done / len(joins))
        broken = 0.0
        with _naming(template, features):
            for table in join.tables():
                rows = open_atoms(literals, table, world)
                live = (rows >= 0).any(axis=1)
                members = template.members[table.columns[MEMBER]]
                broken += table.counts[~live].sum()
                pieces.append(_Piece(rows[live], members[live], table.counts[live]))
                used += _bytes(len(pieces[-1].rows), len(literals))
                if used > memory:
                    raise LimitError(_too_large(used, memory))
        if template.hard and broken:
            _warn_broken(template, int(broken), world, features)
    progress("Merging clauses", None)
    return _merge(pieces, world, features, weights, wanted)


def open_atoms(literals: list[Literal], table: Table, world: World) -> Ints:
    """The rows of a `_Piece`."""
    rows = np.empty((len(literals), table.rows), np.int64)
    for row, literal in zip(rows, literals, strict=True):
        keys = atom_keys(literal, table, world)
        row[:] = 2 * keys + (2 * world.offsets[literal.predicate] + literal.positive)
        row[world.truths[literal.predicate].state(keys) != UNKNOWN] = -1
    return rows.T


@contextmanager
def _naming(template: Template, features: Features) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"cannot ground {features.rules[template.members[0]]}: {error}") from None


def _joins(
    templates: list[Template], world: World, features: Features
) -> Iterator[tuple[Template, list[Literal], Join]]:
    for template in templates:
        literals = template.open_literals(world)
        if literals or template.hard:
            with _naming(template, features):
                if len(template.types) - len(template.constants) > limits.CLAUSE_VARIABLES:
                    most = f"{limits.CLAUSE_VARIABLES:,} variables and function values"
                    raise LimitError(f"a clause has at most {most}")
                join = template.join(world, variables_of(literals))
            yield template, literals, join


def _bytes(clauses: float, length: int) -> float:
    return clauses * (_CLAUSE_BYTES + _LITERAL_BYTES * length)


def _too_large(needed: float, memory: float) -> str:
    return f"it needs {needed / 2**20:,.0f} MB in all; the budget is {memory / 2**20:,.0f} MB"


def _check_size(
    joins: list[tuple[Template, list[Literal], Join]],
    world: World,
    features: Features,
    for_queries: float,
    memory: float,
) -> None:
    """Refuse before any work if the network would not fit, naming the largest rule."""
    bounds = [(template.bound(world), len(literals)) for template, literals, _ in joins]
    if for_queries + sum(_bytes(*bound) for bound in bounds) <= memory:
        return
    sizes = []
    for (template, _, join), (rows, length) in zip(joins, bounds, strict=True):
        with _naming(template, features):
            rows, work = join.size() if rows > _TOO_SMALL_TO_ESTIMATE else (rows, rows)
            if work > limits.JOIN_ROWS and _bytes(rows, length) <= memory:
                raise LimitError(
                    f"{work:.2g} groundings to try pass the limit of {limits.JOIN_ROWS:.2g}"
                )
        sizes.append((_bytes(rows, length), rows, template))
    needed = for_queries + sum(size[0] for size in sizes)
    if needed > memory and for_queries > needed / 2:
        raise LimitError(f"the query has too many unknown atoms: {_too_large(needed, memory)}")
    if needed > memory:
        _, rows, template = max(sizes, key=lambda size: size[0])
        with _naming(template, features):
            raise LimitError(f"with about {rows:.2g} ground clauses, {_too_large(needed, memory)}")


def known_facts(template: Template, row: Table, world: World) -> list[str]:
    """The facts that make literals of one grounding false."""
    facts = []
    for literal in template.literals:
        if truth := world.truths.get(literal.predicate):
            keys = atom_keys(literal, row, world)
            if truth.state(keys)[0] != UNKNOWN:
                facts.append(world.cite(literal.predicate, int(keys[0])))
    return facts


def _warn_broken(template: Template, count: int, world: World, features: Features) -> None:
    literals = template.open_literals(world)
    for table in template.join(world, template.types).tables():
        for row in np.flatnonzero((open_atoms(literals, table, world) < 0).all(axis=1))[:1]:
            rule = features.rules[template.members[table.columns[MEMBER][row]]]
            facts = listing(known_facts(template, table.take(np.array([row])), world))
            where = (
                f"in {count:,} groundings, which are" if count > 1 else "in a grounding, which is"
            )
            warn(f"the evidence breaks the hard rule {rule} {where} left out: {facts}")
            return


def _variables(world: World, atoms: Ints) -> tuple[Ints, Ints]:
    """The size of each variable that holds any of these atoms, and the atom of each slot."""
    sizes: list[Ints] = [np.zeros(0, np.int64)]
    slots: list[Ints] = [np.zeros(0, np.int64)]
    for name, offset in world.offsets.items():
        truth, predicate = world.truths[name], world.model.predicates[name]
        own = atoms[slice(*np.searchsorted(atoms, [offset, offset + truth.size]))]
        if len(own) and any(predicate.exclusive):
            members = truth.keys[truth.states == UNKNOWN]
            blocks = world.blocks(predicate, members)
            needed = find(distinct(world.blocks(predicate, own - offset)), blocks) >= 0
            sizes.append(np.bincount(number(blocks[needed])[0]))
            slots.append(offset + members[needed][sort_order(blocks[needed])])
        elif len(own):
            sizes.append(np.full(len(own), 2))
            slots.append(np.stack([np.full(len(own), -1), own], axis=1).reshape(-1))
    return np.concatenate(sizes), np.concatenate(slots)


def _joined(parts: Iterable[Array], dtype: type) -> Array:
    return np.concatenate([np.zeros(0, dtype), *parts])


def _merge(
    pieces: list[_Piece], world: World, features: Features, weights: Floats, wanted: Ints | None
) -> Grounding:
    signed = _joined((piece.rows.reshape(-1) + 1 for piece in pieces), np.int64)
    numbers, examples = number(signed)
    found = signed[examples] - 1
    mentioned = [found[found >= 0] >> 1, *([] if wanted is None else [wanted])]
    sizes, atoms = _variables(world, distinct(np.concatenate(mentioned)))
    slot_variable = owners(sizes)

    slot = _slot_finder(atoms)(found[found >= 0] >> 1)
    variable, positive = slot_variable[slot], found[found >= 0] & 1
    # With two values, "is this one" is stored as "is not the other", so that equal clauses meet.
    other = 2 * starts_of(sizes)[variable] + 1 - slot
    codes = np.full(len(found), ABSENT, np.int32)
    codes[found >= 0] = np.where(positive & (sizes[variable] == 2), 2 * other, 2 * slot + positive)
    ends = np.cumsum([piece.rows.size for piece in pieces], dtype=int)
    tidied = [
        tidy(codes[own].reshape(piece.rows.shape), slot_variable)
        for piece, own in zip(pieces, np.split(numbers, ends), strict=False)
    ]
    kept = [(piece, live) for piece, (live, _, _) in zip(pieces, tidied, strict=True)]
    feature = _joined((piece.features[live] for piece, live in kept), np.int64)
    count = _joined((piece.counts[live] for piece, live in kept), float)
    starts = starts_of(_joined((lengths for _, lengths, _ in tidied), np.int64))
    literals = _joined((literals for _, _, literals in tidied), np.int32)

    clause, examples = number_ragged(starts, literals)
    merged = Network(sizes, starts, literals, count).select(examples)
    total = add_up(clause, count * weights[feature], len(examples))
    network = Network(sizes, merged.starts, merged.literals, total)
    return Grounding(world, features, network, atoms, Terms(clause, feature, count))

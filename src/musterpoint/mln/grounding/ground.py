"""Grounds clauses in a world, within a budget of memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError
from musterpoint.common.progress import Progress, silent
from musterpoint.mln.arrays import Ints
from musterpoint.mln.clauses.features import Features
from musterpoint.mln.grounding.conflicts import warn_broken
from musterpoint.mln.grounding.joins import Join
from musterpoint.mln.grounding.merging import Grounding, Piece, merge
from musterpoint.mln.grounding.templates import (
    MEMBER,
    Template,
    signed_atoms,
    templates_of,
    variables_of,
)
from musterpoint.mln.grounding.world import World
from musterpoint.mln.syntax.formulas import Literal
from musterpoint.mln.syntax.model import Rule

# Peak bytes while a network is merged, planned and sampled.
_CLAUSE_BYTES, _LITERAL_BYTES, _WANTED_ATOM_BYTES = 100, 60, 300
_TOO_SMALL_TO_ESTIMATE = 100_000


class _Job(NamedTuple):
    """A template's join over the variables of its `open` literals, which may be unknown."""

    rule: Rule
    template: Template
    open: list[Literal]
    join: Join

    def bytes(self, clauses: float) -> float:
        return clauses * (_CLAUSE_BYTES + _LITERAL_BYTES * len(self.open))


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
    wanted = np.zeros(0, np.int64) if wanted is None else wanted
    weights = features.weights()
    weights[[clause.hard for clause in features.clauses]] = np.inf
    chosen = np.flatnonzero(weights) if skip_unweighted else np.arange(len(weights))
    jobs = list(_jobs(world, features, chosen))
    if (used := float(_WANTED_ATOM_BYTES * len(wanted))) > memory:
        raise LimitError(f"the query has too many unknown atoms: {_too_large(used, memory)}")
    _check_size(jobs, world, used, memory)
    pieces: list[Piece] = []
    for done, job in enumerate(jobs):
        progress("Grounding", done / len(jobs))
        broken = 0.0
        with _naming(job.rule):
            for table in job.join.tables():
                rows = signed_atoms(job.open, table, world)
                members, counts = job.template.members[table.columns[MEMBER]], table.counts
                if not (live := (rows >= 0).any(axis=1)).all():
                    broken += counts[~live].sum()
                    rows, members, counts = rows[live], members[live], counts[live]
                pieces.append(Piece(np.ascontiguousarray(rows), members, counts))
                if (used := used + job.bytes(len(rows))) > memory:
                    raise LimitError(_too_large(used, memory))
        if job.template.hard and broken:
            warn_broken(job.template, int(broken), world, features)
    progress("Merging clauses", None)
    return merge(pieces, world, features, weights, wanted)


@contextmanager
def _naming(rule: Rule) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"cannot ground {rule}: {error}") from None


def _jobs(world: World, features: Features, chosen: Ints) -> Iterator[_Job]:
    for template in templates_of(features.clauses, chosen.tolist(), world):
        rule, literals = features.rules[template.members[0]], template.open_literals(world)
        if literals or template.hard:
            with _naming(rule):
                if len(template.types) - len(template.constants) > limits.CLAUSE_VARIABLES:
                    most = f"{limits.CLAUSE_VARIABLES:,} variables and function values"
                    raise LimitError(f"a clause has at most {most}")
                join = template.join(world, variables_of(literals))
            yield _Job(rule, template, literals, join)


def _too_large(needed: float, memory: float) -> str:
    return f"it needs {needed / 2**20:,.0f} MB in all; the budget is {memory / 2**20:,.0f} MB"


def _check_size(jobs: list[_Job], world: World, used: float, memory: float) -> None:
    """Refuse before any work if the network would not fit, naming the largest rule."""
    sizes = [job.template.bound(world) for job in jobs]
    if used + sum(map(_Job.bytes, jobs, sizes)) <= memory:
        return
    for number, job in enumerate(jobs):
        if sizes[number] > _TOO_SMALL_TO_ESTIMATE:
            with _naming(job.rule):
                sizes[number], work = job.join.size()
                if work > limits.JOIN_ROWS and job.bytes(sizes[number]) <= memory:
                    most = f"the limit of {limits.JOIN_ROWS:.2g}"
                    raise LimitError(f"{work:.2g} groundings to try pass {most}")
    costs = list(map(_Job.bytes, jobs, sizes))
    if (needed := used + sum(costs)) > memory:
        largest = int(np.argmax(costs))
        with _naming(jobs[largest].rule):
            about = f"with about {sizes[largest]:.2g} ground clauses"
            raise LimitError(f"{about}, {_too_large(needed, memory)}")

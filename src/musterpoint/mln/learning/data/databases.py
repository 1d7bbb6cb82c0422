"""Training databases as worlds: what is known in each, and what is to be predicted."""

import copy
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from musterpoint.common.errors import InputError, listing, warn
from musterpoint.common.files import PathLike
from musterpoint.mln.arrays import FALSE, UNKNOWN, Bools, Ints, distinct
from musterpoint.mln.clauses.cnf import Constants
from musterpoint.mln.grounding.merging import Grounding
from musterpoint.mln.grounding.world import Domain, Truth, World, check_atoms, domains_of
from musterpoint.mln.learning.settings import Learning
from musterpoint.mln.syntax.evidence import Evidence
from musterpoint.mln.syntax.evidence_file import read_evidence
from musterpoint.mln.syntax.model import Model
from musterpoint.mln.syntax.model_file import read_model


class Database(NamedTuple):
    """Evidence, with constants that only this database has and its evidence may not mention."""

    evidence: Evidence
    constants: Constants


class Member(NamedTuple):
    """A database with its own model's declarations, and all the constants of its types."""

    model: Model
    evidence: Evidence
    domains: dict[str, Domain]

    def world(self, open: Collection[str]) -> World:
        return World(self.model, self.evidence, open)


def read_training(
    models: Sequence[PathLike], files: Sequence[PathLike], separate: bool = False
) -> tuple[Model, list[Database]]:
    """Read a model, and `files` as one database or as a `separate` one each.

    With separate databases, the second and later model files hold their constants, in order.
    """
    if not separate:
        model = read_model(*models)
        return model, [Database(read_evidence(model, *files), {})]
    model = read_model(models[0])
    if len(models) - 1 not in (0, len(files)):
        raise InputError(
            "with separate databases, each model file after the first holds the constants of one "
            f"database, but there are {len(models) - 1} of them for {len(files)} databases"
        )
    constants: list[Constants] = []
    for path in models[1:]:
        more = read_model(models[0], path)
        if len(more.rules) > len(model.rules) or len(more.predicates) > len(model.predicates):
            raise InputError(
                "this file belongs to one database, so it may only declare constants", str(path)
            )
        constants.append(more.constants)
    own = constants or [{}] * len(files)
    return model, [Database(read_evidence(model, f), c) for f, c in zip(files, own, strict=True)]


def unknown_predicates(
    model: Model, databases: Sequence[Database], predicted: Collection[str], how: Learning
) -> set[str]:
    """The predicates whose unlisted atoms are unknown and not false."""
    listed = {name for database in databases for name in database.evidence.facts}
    if not listed:
        raise InputError("there is nothing to learn from: the training data list no atoms")
    if how.generative:
        return set()
    # As in inference, a predicate that the data never mention is summed out.
    hidden = set(model.predicates) - listed - set(how.closed) - set(predicted)
    if how.unlisted != "missing":
        if absent := [name for name in predicted if name not in listed]:
            warn(f"the training data never mention {listing(absent)}, so all its atoms are false")
        return hidden
    plain = [n for n in predicted if n in listed and not any(model.predicates[n].exclusive)]
    if one_sided := [name for name in plain if not _is_ever_false(name, databases)]:
        warn(
            f"unlisted atoms are missing, but no atom of {listing(one_sided)} is listed as "
            "false, so nothing counts against it; list false atoms with !"
        )
    return hidden | set(predicted)


def _is_ever_false(name: str, databases: Sequence[Database]) -> bool:
    each = (database.evidence.facts.get(name) for database in databases)
    return any(facts is not None and FALSE in facts.states for facts in each)


def members_of(model: Model, databases: Sequence[Database]) -> list[Member]:
    """A type that `+` ranges over has the same constants in every database."""
    marked = {rule.types[name] for rule in model.rules for name in rule.plus}
    if marked and len(databases) > 1:
        for constants in (database.constants for database in databases if database.constants):
            model = model.with_constants({kind: constants.get(kind, ()) for kind in marked})
        domains = domains_of(model, Evidence.joined(own.evidence for own in databases))
        model = model.with_constants({kind: domains[kind].names for kind in marked})
    members = []
    for evidence, constants in databases:
        own = model.with_constants(constants) if constants else model
        members.append(Member(own, evidence, domains_of(own, evidence)))
    return members


def hiding(world: World, predicates: Collection[str], listed_only: bool = False) -> World:
    """The same world with these predicates' atoms unknown: all, or those that are listed."""
    hidden = copy.copy(world)
    hidden.truths = dict(world.truths)
    for name in predicates:
        truth, predicate = world.truths[name], world.model.predicates[name]
        keys: Ints = np.zeros(0, np.int64)
        if listed_only:
            keys = distinct(np.append(world.stated[name].keys, truth.keys))
        elif any(predicate.exclusive):
            check_atoms(truth.size, predicate.text)
            keys = np.arange(truth.size)
        default = FALSE if listed_only or any(predicate.exclusive) else UNKNOWN
        hidden.truths[name] = Truth(truth.size, keys, np.full(len(keys), UNKNOWN), default)
    return hidden


def slot_atoms(grounding: Grounding) -> tuple[Ints, Bools]:
    """Each slot's atom, and whether the slot denies it. Such a slot precedes the atom's own."""
    denied = grounding.atoms < 0
    return np.where(denied, np.roll(grounding.atoms, -1), grounding.atoms), denied

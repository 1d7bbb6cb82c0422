"""Training databases as worlds: what is known in each, and what is to be predicted."""

import copy
import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from musterpoint.common.errors import InputError, InputWarning
from musterpoint.common.files import PathLike
from musterpoint.common.progress import Progress, silent
from musterpoint.mln.arrays import FALSE, UNKNOWN, Ints, distinct
from musterpoint.mln.clauses.cnf import Constants
from musterpoint.mln.clauses.features import Features
from musterpoint.mln.grounding.conflicts import conflict
from musterpoint.mln.grounding.ground import Grounding, ground
from musterpoint.mln.grounding.world import Truth, World, check_atoms, domains_of
from musterpoint.mln.hard import Solver, Unsatisfiable
from musterpoint.mln.syntax.evidence import Evidence
from musterpoint.mln.syntax.evidence_file import read_evidence
from musterpoint.mln.syntax.model import Model
from musterpoint.mln.syntax.model_file import read_model


class Database(NamedTuple):
    """Evidence, with constants that only this database has and its evidence may not mention."""

    evidence: Evidence
    constants: Constants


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


def worlds_of(model: Model, databases: Sequence[Database], open: Collection[str]) -> list[World]:
    """A type that `+` ranges over has the same constants in every world."""
    marked = {rule.types[name] for rule in model.rules for name in rule.plus}
    models = [model.with_constants(database.constants) for database in databases]
    shared: dict[str, dict[str, None]] = {kind: {} for kind in marked}
    for own, database in zip(models, databases, strict=True):
        domains = domains_of(own, database.evidence) if marked else {}
        for kind, names in shared.items():
            names.update(dict.fromkeys(domains[kind].names))
    return [
        World(
            replace(own, constants={**own.constants, **{k: tuple(shared[k]) for k in marked}}),
            database.evidence,
            open,
        )
        for own, database in zip(models, databases, strict=True)
    ]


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


def check_hard_rules(world: World, features: Features, memory: float) -> None:
    """Warn of groundings that the data break, and refuse data that no completion can fit."""
    hard = [number for number, clause in enumerate(features.clauses) if clause.hard]
    if not hard:
        return
    own = Features([], [features.clauses[n] for n in hard], [features.rules[n] for n in hard])
    grounding = ground(world, own, memory=memory)
    if len(grounding.network.weights):
        try:
            with Solver(grounding.network) as solver:
                solver.nearest(np.zeros(len(grounding.network.sizes), int))
        except Unsatisfiable:
            raise conflict(grounding) from None


def ground_quietly(
    world: World, features: Features, memory: float, progress: Progress = silent
) -> Grounding:
    """Ground without repeating the warnings of `check_hard_rules`."""
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        return ground(world, features, memory=memory, progress=progress)

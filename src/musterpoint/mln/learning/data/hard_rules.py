"""Checks training data against the hard rules."""

import warnings
from collections.abc import Sequence

from musterpoint.common.errors import InputWarning, warn
from musterpoint.common.progress import Progress, silent
from musterpoint.mln import hard
from musterpoint.mln.clauses.features import Features
from musterpoint.mln.grounding.conflicts import conflict
from musterpoint.mln.grounding.ground import ground
from musterpoint.mln.grounding.merging import Grounding
from musterpoint.mln.grounding.world import World
from musterpoint.mln.learning.data.batches import Batch

_MOST_WARNINGS = 20


def check_hard_rules(batches: Sequence[Batch], memory: float) -> None:
    """Warn of groundings that the data break, and refuse data that no completion can fit."""
    breaches: list[str] = []
    for batch in batches:
        grounding, found = _hard_grounding(batch, memory)
        satisfiable = _is_satisfiable(grounding)
        if satisfiable and (not found or len(batch.members) == 1):
            breaches += found
            continue
        # Only a database's own world can name its constants and lines.
        for single in batch.singly():
            if satisfiable and len(breaches) > _MOST_WARNINGS:
                break
            grounding, found = _hard_grounding(single, memory)
            breaches += found
            if not satisfiable and not _is_satisfiable(grounding):
                raise conflict(grounding)
    for breach in breaches[:_MOST_WARNINGS]:
        warn(breach)
    if len(breaches) > _MOST_WARNINGS:
        warn("the data break more groundings of hard rules, which are left out too")


def ground_quietly(
    world: World, features: Features, memory: float, progress: Progress = silent
) -> Grounding:
    """Ground without repeating the warnings of `check_hard_rules`."""
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        return ground(world, features, memory=memory, progress=progress)


def _hard_grounding(batch: Batch, memory: float) -> tuple[Grounding, list[str]]:
    """The hard clauses alone, and the warnings that grounding them gives."""
    chosen = [number for number, clause in enumerate(batch.linked.features.clauses) if clause.hard]
    with warnings.catch_warnings(record=True, action="always", category=InputWarning) as caught:
        grounding = ground(batch.world, batch.linked.only(chosen), memory=memory)
    return grounding, [str(warning.message) for warning in caught]


def _is_satisfiable(grounding: Grounding) -> bool:
    try:
        hard.check(grounding.network)
    except hard.Unsatisfiable:
        return False
    return True

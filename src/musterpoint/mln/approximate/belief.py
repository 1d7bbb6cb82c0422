"""Loopy belief propagation, damped, one clause or table at a time."""

import math
import time
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from musterpoint.common.progress import Progress
from musterpoint.mln.approximate.factors import DAMPING, Factors, log_add, update_tables
from musterpoint.mln.approximate.kernel import inlined, kernel
from musterpoint.mln.arrays import Array, Floats
from musterpoint.mln.hard import check
from musterpoint.mln.network import Network
from musterpoint.mln.settings import Settings

_MOST_ITERATIONS = 1000
_CLAUSES_A_CALL, _CELLS_A_CALL = 1 << 20, 1 << 20


class Beliefs(NamedTuple):
    """`change` is how far any probability moved in the last iteration."""

    slots: Floats
    violations: Floats
    iterations: int
    change: float
    converged: bool


class _Parts(NamedTuple):
    """A part is a clause's literals on one variable."""

    clause_starts: Array
    starts: Array
    variable: Array
    literals: Array
    offsets: Array
    weights: Array


@inlined
def _log_false(parts: _Parts, logs: Array, part: int, message: float) -> float:
    """The log probability that a part is false, going by all other clauses."""
    variable, at = parts.variable[part], parts.starts[part]
    named = unnamed = -np.inf
    for slot in range(parts.offsets[variable], parts.offsets[variable + 1]):
        if at < parts.starts[part + 1] and parts.literals[at] >> 1 == slot:
            named, at = log_add(named, logs[slot]), at + 1
        else:
            unnamed = log_add(unnamed, logs[slot])
    odds = named - unnamed if parts.literals[parts.starts[part]] & 1 else unnamed - named
    return -log_add(0.0, odds + message) if odds + message > -30 else -math.exp(odds + message)


@kernel
def _update(
    parts: _Parts,
    logs: Array,
    messages: Array,
    scratch: Array,
    violations: Array,
    first: int,
    end: int,
) -> float:
    """A part's message is the log factor on its false values. Returns the largest change."""
    largest = 0.0
    for clause in range(first, end):
        start = parts.clause_starts[clause]
        count = parts.clause_starts[clause + 1] - start
        before, weight = 0.0, parts.weights[clause]
        for n in range(count):
            scratch[0, n] = _log_false(parts, logs, start + n, messages[start + n])
            scratch[1, n], before = before, before + scratch[0, n]
        violations[clause] = math.exp(
            before - weight - log_add(math.log(-math.expm1(before)), before - weight)
        )
        after = 0.0
        for n in range(count - 1, -1, -1):
            part, others = start + n, scratch[1, n] + after
            after += scratch[0, n]
            change = log_add(math.log(-math.expm1(others)), others - weight) - messages[part]
            change *= 1.0 if count == 1 else DAMPING
            messages[part] += change
            largest = max(largest, abs(change) / max(abs(messages[part]), 1.0))
            for at in range(parts.starts[part], parts.starts[part + 1]):
                logs[parts.literals[at] >> 1] += -change if parts.literals[at] & 1 else change
    return largest


def _softened(network: Network) -> Network:
    """Hard clauses get a weight past all that chains of them could gather in their component."""
    soft = np.where(network.hard, 0, np.abs(network.weights))
    gathered = np.bincount(network.component, np.log(network.sizes))
    gathered += np.bincount(network.clause_component, soft, len(gathered))
    hard = 100 + gathered[network.clause_component]
    return replace(network, weights=np.minimum(network.weights, hard))


def _parts_of(network: Network) -> _Parts:
    starts = np.append(np.flatnonzero(network.new_part), len(network.literals))
    variables = network.literal_variable[network.new_part]
    indices = network.part_starts, starts, variables
    arrays = [part.astype(np.int64) for part in (*indices, network.literals, network.offsets)]
    return _Parts._make([*arrays, network.weights])


def propagate(network: Network, settings: Settings, seconds: float, progress: Progress) -> Beliefs:
    check(network)
    network = _softened(network)
    factors = Factors(network)
    apart = np.delete(np.arange(len(network.weights)), factors.clauses)
    parts, tables = _parts_of(network.select(apart)), factors.tables
    logs, messages = np.zeros(network.offsets[-1]), np.zeros(len(parts.starts))
    scratch, broken = np.zeros((2, network.lengths.max(initial=0))), np.zeros(len(apart))
    slots, owner, firsts = np.zeros_like(logs), network.slot_variable, network.offsets[:-1]
    # Short calls let Ctrl-C through. Empty ones compile before the clock starts.
    clause_cuts = [*range(0, len(apart), _CLAUSES_A_CALL), len(apart)]
    cells = [*range(0, len(tables.costs), _CELLS_A_CALL), len(tables.costs)]
    table_cuts = np.searchsorted(tables.cell_starts, cells).tolist()
    _update(parts, logs, messages, scratch, broken, 0, 0)
    update_tables(tables, logs, 0, 0)
    deadline, most = time.monotonic() + seconds, settings.max_steps or _MOST_ITERATIONS
    for iteration in range(1, most + 1):
        progress("Propagating beliefs", iteration / most)
        drift = 0.0
        for first, end in pairwise(clause_cuts):
            drift = max(drift, _update(parts, logs, messages, scratch, broken, first, end))
        for first, end in pairwise(table_cuts):
            drift = max(drift, update_tables(tables, logs, first, end))
        odds = np.exp(logs - np.maximum.reduceat(logs, firsts)[owner])
        earlier, slots = slots, odds / np.add.reduceat(odds, firsts)[owner]
        change = float(np.abs(slots - earlier).max())
        # Saturated beliefs can stand still while messages that will overturn them are growing.
        converged = change < settings.bp_tolerance and drift < max(1e-2, settings.bp_tolerance)
        if converged or time.monotonic() > deadline:
            break
    violations = np.empty(len(network.weights))
    violations[apart], violations[factors.clauses] = broken, factors.violations()
    return Beliefs(slots, violations, iteration, change, converged)

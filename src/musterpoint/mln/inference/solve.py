"""Marginals and best states of a ground network, component by component."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from musterpoint.common.errors import LimitError
from musterpoint.common.progress import Progress
from musterpoint.mln import hard
from musterpoint.mln.arrays import Array, Bools, Floats, Ints, distinct, find
from musterpoint.mln.exact.plan import ALL_MEMORY, ExactPlan
from musterpoint.mln.inference.results import Run
from musterpoint.mln.network import Network, Part
from musterpoint.mln.settings import Approximation, Settings

# MC-SAT pays for a pass over all clauses a step. That is worth it only in modest, sparse networks
# whose soft clauses are strong enough to bind clusters.
_SPARSE_LITERALS, _MODEST_LITERALS, _BINDING_WEIGHT = 16, 50_000, 1.0
_STARTING = "Starting (the first run also compiles)"
_STOPS = {
    "precision": "stopped at the precision of {precision:g}",
    "steps": "stopped at the step limit",
    "time": "stopped at the time budget of {seconds:g} s",
}


class Estimates(NamedTuple):
    """For the chosen clauses' violation, then the chosen slots."""

    values: Floats
    errors: Floats
    methods: Array
    disagree: Bools
    runs: list[Run]


def _plan(network: Network, settings: Settings, progress: Progress) -> ExactPlan:
    progress("Planning", None)
    plan = ExactPlan(network, ALL_MEMORY if settings.method == "exact" else None)
    if settings.method == "exact" and not plan.solved.all():
        size = np.bincount(network.component[~plan.solved]).max()
        raise LimitError(
            f"a component of {size:,} variables is too tightly linked for exact inference; "
            "without a forced method it is approximated"
        )
    return plan


def _run(method: str, network: Network, variables: Bools | Ints, **more: object) -> Run:
    components = network.component[variables]
    return Run(method, len(distinct(components)), len(components), **more)  # type: ignore[arg-type]


def _approximations(
    network: Network, left: Bools, settings: Settings
) -> Iterator[tuple[Approximation, Part]]:
    if chosen := settings.fallback if settings.method in (None, "exact") else settings.method:
        yield chosen, network.part(left)
        return
    variables, of_clause = np.bincount(network.component), network.clause_component
    literals = np.bincount(of_clause, network.lengths, len(variables))
    binding = (network.lengths > 1) & (network.weights >= _BINDING_WEIGHT) & ~network.hard
    bound = 2 * np.bincount(of_clause, binding, len(variables)) >= variables
    sliced = (bound & (literals <= np.minimum(_SPARSE_LITERALS * variables, _MODEST_LITERALS)))[
        network.component
    ]
    if (left & ~sliced).any():
        yield "gibbs", network.part(left & ~sliced)
    if (left & sliced).any():
        yield "mcsat", network.part(left & sliced)


def _needed(network: Network, left: Bools, clauses: Ints, slots: Ints) -> Bools:
    """Those `left` that bear on a query. The others only have to be satisfiable."""
    asked = np.append(
        network.component[network.slot_variable[slots]], network.clause_component[clauses]
    )
    idle = left & ~np.isin(network.component, asked)
    if idle.any():
        hard.check(network.part(idle).network)
    return left & ~idle


def marginals(
    whole: Network, watched: Ints, slots: Ints, settings: Settings, progress: Progress
) -> Estimates:
    """Raises `Unsatisfiable` if the hard clauses cannot hold."""
    network, kept, broken = hard.propagate(whole)
    clauses = find(kept, watched)
    values: Floats = np.append(broken[watched].astype(float), np.zeros(len(slots)))
    result = Estimates(
        values, np.zeros_like(values), np.full(len(values), "exact", object), values < 0, []
    )
    left = np.ones(len(network.sizes), bool)
    if settings.method in (None, "exact"):
        plan = _plan(network, settings, progress)
        solution = plan.marginals(clauses=bool(len(watched)), progress=progress)
        if not np.isfinite(solution.log_sums).all():
            raise hard.Unsatisfiable
        values += np.append(np.append(solution.violations, 0)[clauses], solution.slots[slots, 0])
        left = ~plan.solved
        if plan.solved.any():
            result.runs.append(_run("exact", network, plan.solved))
    if left.any():
        left = _needed(network, left, clauses[clauses >= 0], slots)
    if left.any():
        parts = list(_approximations(network, left, settings))
        deadline = time.monotonic() + settings.seconds
        for done, (method, part) in enumerate(parts):
            seconds = max((deadline - time.monotonic()) / (len(parts) - done), 1e-3)
            _approximate(method, part, clauses, slots, settings, seconds, progress, result)
    np.clip(values, 0, 1, out=values)
    return result


def _approximate(
    method: Approximation,
    part: Part,
    clauses: Ints,
    slots: Ints,
    settings: Settings,
    seconds: float,
    progress: Progress,
    result: Estimates,
) -> None:
    """Fill in the estimates that lie in one part."""
    progress(_STARTING, None)
    own_clauses, own_slots = find(part.clauses, clauses), find(part.slots, slots)
    at = np.flatnonzero(np.append(own_clauses, own_slots) >= 0)
    own_clauses, own_slots = own_clauses[own_clauses >= 0], own_slots[own_slots >= 0]
    everything = np.arange(len(part.variables))
    result.methods[at] = method
    if method == "bp":
        from musterpoint.mln.approximate.belief import propagate

        beliefs = propagate(part.network, settings, seconds, progress)
        result.values[at] = np.append(beliefs.violations[own_clauses], beliefs.slots[own_slots])
        result.errors[at] = np.nan
        stop = "converged" if beliefs.converged else "not converged"
        detail = (
            f"{stop} after {beliefs.iterations:,} iterations (last change {beliefs.change:.2g})"
        )
        run = _run(
            method, part.network, everything, steps=beliefs.iterations, stop=stop, detail=detail
        )
    else:
        from musterpoint.mln.approximate.sampling import sample

        found = sample(part.network, method, own_clauses, own_slots, settings, seconds, progress)
        result.values[at], result.errors[at], result.disagree[at] = found[:3]
        reason = _STOPS[found.stop].format(
            precision=settings.precision, seconds=min(settings.seconds, settings.work)
        )
        detail = (
            f"{settings.chains} chains of {found.steps:,} steps; {reason}; "
            f"largest standard error {found.errors.max(initial=0):.2g}"
        )
        more = {
            "steps": found.steps,
            "chains": settings.chains,
            "stop": found.stop,
            "detail": detail,
        }
        run = _run(method, part.network, everything, **more)
    result.runs.append(run)


def best_state(
    whole: Network, settings: Settings, progress: Progress
) -> tuple[Ints, bool, list[Run]]:
    """The best state found, and whether it is proved optimal. Raises `Unsatisfiable`."""
    network = hard.propagate(whole).network
    plan = _plan(network, settings, progress)
    states, possible = plan.states(progress=progress)
    if not possible[0]:
        raise hard.Unsatisfiable
    state, runs = states[:, 0], [_run("exact", network, plan.solved)] * bool(plan.solved.any())
    if plan.solved.all():
        return state, True, runs
    progress(_STARTING, None)
    from musterpoint.mln.approximate.search import search

    part = network.part(~plan.solved)
    if settings.target_cost > 0:
        # The target is for the whole cost, of which the search sees only a share.
        with hard.Solver(part.network) as solver:
            own = state[part.variables] = solver.nearest(state[part.variables])
        elsewhere = whole.cost(state) - part.network.cost(own)
        settings = replace(settings, target_cost=settings.target_cost - elsewhere)
    found = state[part.variables] = search(part.network, settings, settings.seconds, progress)
    runs.append(_run("search", network, ~plan.solved, chains=settings.chains))
    return state, part.network.cost(found) == 0, runs

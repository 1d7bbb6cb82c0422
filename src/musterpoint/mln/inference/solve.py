"""Marginals and best states of a problem, with the method that suits each component."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from musterpoint.common.errors import LimitError
from musterpoint.common.progress import Progress
from musterpoint.mln import hard
from musterpoint.mln.arrays import Bools, Ints, distinct, find
from musterpoint.mln.exact.cut import QUICK_CLAUSES, best_cut, cuttable
from musterpoint.mln.exact.plan import ALL_MEMORY, ExactPlan
from musterpoint.mln.inference.problem import Problem
from musterpoint.mln.inference.results import BestState, Marginals, Run
from musterpoint.mln.network import Network, Part
from musterpoint.mln.settings import Approximation, Settings

if TYPE_CHECKING:
    from musterpoint.mln.approximate.chains import Chains, Sampler

# MC-SAT pays for a pass over all clauses a step. That is worth it only in modest, sparse networks
# whose soft clauses are strong enough to bind clusters.
_SPARSE_LITERALS, _MODEST_LITERALS, _BINDING_WEIGHT = 16, 50_000, 1.0
# The share of its cost by which rounding may spoil a cut that is kept, or is called optimal.
_CLOSE_CUT, _EXACT_CUT = 1e-4, 1e-9
_STARTING = "Starting (the first run also compiles)"
_STOPS = {
    "precision": "the precision of {precision:g}",
    "steps": "the step limit",
    "time": "the time budget of {seconds:g} s",
}


class _Solver:
    """Starts from what the hard clauses force. Raises `Unsatisfiable` if they cannot hold."""

    def __init__(self, problem: Problem, settings: Settings, progress: Progress) -> None:
        self.problem, self.settings, self.progress = problem, settings, progress
        self.network, self.kept, self.broken = hard.propagate(problem.network)
        self.runs: list[Run] = []

    def plan(self) -> ExactPlan:
        self.progress("Planning", None)
        plan = ExactPlan(self.network, ALL_MEMORY if self.settings.method == "exact" else None)
        if plan.solved.any():
            self.runs.append(self.run("exact", plan.solved))
        return plan

    def check_forced(self, left: Bools) -> None:
        if self.settings.method == "exact" and left.any():
            size = np.bincount(self.network.component[left]).max()
            raise LimitError(
                f"a component of {size:,} variables is too tightly linked for exact inference; "
                "without a forced method it is approximated"
            )

    def run(self, method: str, variables: Bools | Ints) -> Run:
        components = self.network.component[variables]
        return Run(method, len(distinct(components)), len(components))

    def chains(self, part: Part, sampler: "Sampler") -> "Chains":
        self.progress(_STARTING, None)
        from musterpoint.mln.approximate.chains import Chains
        from musterpoint.mln.grounding.transitive import relations_in

        relations = relations_in(self.problem.grounding, self.network, part)
        return Chains(part.network, sampler, self.settings.chains, self.settings.seed, relations)


class MarginalSolver(_Solver):
    def __init__(self, problem: Problem, settings: Settings, progress: Progress) -> None:
        super().__init__(problem, settings, progress)
        self.clauses, self.slots = find(self.kept, problem.watched), problem.slots
        broken = np.append(self.broken, False)[problem.watched]
        self.values = np.append(broken, np.zeros(len(self.slots))) + problem.settled.astype(float)
        self.errors = np.zeros(len(self.values))
        self.methods = np.full(len(self.values), "exact", object)
        self.disagree = np.zeros(len(self.values), bool)

    def solve(self) -> Marginals:
        left = np.ones(len(self.network.sizes), bool)
        if self.settings.method in (None, "exact"):
            left = ~self._exactly()
        parts = self._approximations(self._needed(left)) if left.any() else []
        deadline = time.monotonic() + self.settings.seconds
        for done, (method, part) in enumerate(parts):
            seconds = max((deadline - time.monotonic()) / (len(parts) - done), 1e-3)
            self._approximate(method, part, seconds)
        names, runs, values = self.problem.names, tuple(self.runs), self.values.clip(0, 1)
        return Marginals(names, runs, values, self.errors, self.methods, self.disagree)

    def _exactly(self) -> Bools:
        plan = self.plan()
        self.check_forced(~plan.solved)
        solution = plan.marginals(clauses=bool(len(self.clauses)), progress=self.progress)
        if not np.isfinite(solution.log_sums).all():
            raise hard.Unsatisfiable
        # What is settled already has the index -1, and so gets the appended 0.
        violations = np.append(solution.violations, 0)[self.clauses]
        self.values += np.append(violations, np.append(solution.slots, 0)[self.slots])
        return plan.solved

    def _needed(self, left: Bools) -> Bools:
        """Those variables that bear on a query. The others only have to be satisfiable."""
        network = self.network
        asked = np.append(
            network.component[network.slot_variable[self.slots[self.slots >= 0]]],
            network.clause_component[self.clauses[self.clauses >= 0]],
        )
        idle = left & ~np.isin(network.component, asked)
        if idle.any():
            hard.check(network.part(idle).network)
        return left & ~idle

    def _approximations(self, left: Bools) -> list[tuple[Approximation, Part]]:
        method = self.settings.method
        shares: dict[Approximation, Bools]
        if chosen := self.settings.fallback if method in (None, "exact") else method:
            shares = {chosen: left}
        else:
            sliced = _suits_mcsat(self.network)
            shares = {"gibbs": left & ~sliced, "mcsat": left & sliced}
        return [(name, self.network.part(share)) for name, share in shares.items() if share.any()]

    def _approximate(self, method: Approximation, part: Part, seconds: float) -> None:
        settings = self.settings
        clauses, slots = find(part.clauses, self.clauses), find(part.slots, self.slots)
        at = np.flatnonzero(np.append(clauses, slots) >= 0)
        clauses, slots = clauses[clauses >= 0], slots[slots >= 0]
        self.methods[at] = method
        run = self.run(method, part.variables)
        if method == "bp":
            self.progress(_STARTING, None)
            from musterpoint.mln.approximate.belief import propagate

            beliefs = propagate(part.network, settings, seconds, self.progress)
            self.values[at] = np.append(beliefs.violations[clauses], beliefs.slots[slots])
            self.errors[at] = np.nan
            steps, stop = beliefs.iterations, "converged" if beliefs.converged else "not converged"
            detail = f"{stop} after {steps:,} iterations (last change {beliefs.change:.2g})"
        else:
            from musterpoint.mln.approximate.sampling import sample

            chains = self.chains(part, method)
            found = sample(chains, clauses, slots, settings, seconds, self.progress)
            self.values[at], self.errors[at], self.disagree[at], steps, stop = found
            budget = min(settings.seconds, settings.work)
            reason = _STOPS[stop].format(precision=settings.precision, seconds=budget)
            detail = (
                f"{settings.chains} chains of {steps:,} steps; stopped at {reason}; "
                f"largest standard error {found.errors.max(initial=0):.2g}"
            )
            run = replace(run, chains=settings.chains)
        self.runs.append(replace(run, steps=steps, stop=stop, detail=detail))


def _suits_mcsat(network: Network) -> Bools:
    variables, of_clause = np.bincount(network.component), network.clause_component
    literals = np.bincount(of_clause, network.lengths, len(variables))
    binding = (network.lengths > 1) & (network.weights >= _BINDING_WEIGHT) & ~network.hard
    bound = 2 * np.bincount(of_clause, binding, len(variables)) >= variables
    modest = literals <= np.minimum(_SPARSE_LITERALS * variables, _MODEST_LITERALS)
    return np.asarray(bound & modest)[network.component]


class StateSolver(_Solver):
    def solve(self) -> BestState:
        plan = self.plan()
        states, possible = plan.states(progress=self.progress)
        if not possible[0]:
            raise hard.Unsatisfiable
        state, left, optimal = states[:, 0], ~plan.solved, True
        # A cut has no answer until it ends, so a long one cannot keep to a time budget.
        in_time = not self.settings.max_seconds or len(self.network.weights) <= QUICK_CLAUSES
        if in_time and left.any() and (fit := left & cuttable(self.network)).any():
            optimal = self._cut(self.network.part(fit), state, left)
        self.check_forced(left)
        if left.any():
            optimal &= self._search(self.network.part(left), state)
        problem, whole = self.problem, self.problem.network
        violated = np.append(whole.violated(state), False)[problem.watched]
        taken = np.append(whole.taken(state), False)[problem.slots]
        values = problem.settled | np.append(violated, taken)
        return BestState(problem.names, tuple(self.runs), values, whole.cost(state), optimal)

    def _cut(self, part: Part, state: Ints, left: Bools) -> bool:
        """Fill in this part of the state, or leave it `left`. Returns False if only nearly best."""
        self.progress("Cutting", None)
        found, slack = best_cut(part.network)
        cost = part.network.cost(found)
        if cost == np.inf or slack > _CLOSE_CUT * (cost + 1):
            return True
        state[part.variables], left[part.variables] = found, False
        self.runs.append(self.run("cut", part.variables))
        return slack <= _EXACT_CUT * (cost + 1)

    def _search(self, part: Part, state: Ints) -> bool:
        """Fill in this part of the state. Returns whether it costs nothing, and so is optimal."""
        from musterpoint.mln.approximate.search import search

        chains, settings = self.chains(part, "gibbs"), self.settings
        if settings.target_cost > 0:
            # The target is for the whole cost, of which the search sees only a share.
            own = state[part.variables] = chains.states[0]
            elsewhere = self.problem.network.cost(state) - part.network.cost(own)
            settings = replace(settings, target_cost=settings.target_cost - elsewhere)
        found = state[part.variables] = search(chains, settings, self.progress)
        self.runs.append(replace(self.run("search", part.variables), chains=settings.chains))
        return part.network.cost(found) == 0

"""Hard clauses on their own: what they force, a state that meets them, or why none does."""

from itertools import pairwise
from typing import Any

import numpy as np

from musterpoint.common import limits
from musterpoint.common.errors import LimitError
from musterpoint.mln.arrays import Bools, Ints, connected, distinct, is_first
from musterpoint.mln.network import Network, Restriction

_MOST_ROUNDS = 20
_MOST_MINIMISED, _CONFLICTS_A_TRIAL = 300, 1000


class Unsatisfiable(Exception):
    """No state meets the hard clauses. Callers turn this into a message with `conflict`."""


def propagate(network: Network) -> Restriction:
    """Apply what hard clauses on single variables force, for a bounded number of rounds."""
    result = Restriction(network, np.arange(len(network.weights)), np.zeros_like(network.hard))
    allowed = np.ones(network.offsets[-1], bool)
    for _ in range(_MOST_ROUNDS):
        current = result.network
        units = current.literals[current.starts[:-1][current.hard & (current.lengths == 1)]]
        barred = np.zeros_like(allowed)
        barred[units[(units & 1) == 0] >> 1] = True
        forced = np.zeros_like(allowed)
        forced[units[(units & 1) == 1] >> 1] = True
        owner = network.slot_variable
        barred |= np.bincount(owner, forced)[owner] > forced
        if not (barred & allowed).any():
            break
        allowed &= ~barred
        step = current.select(np.arange(len(result.kept))).restrict(allowed)
        result.broken[result.kept[step.broken]] = True
        result = Restriction(step.network, result.kept[step.kept], result.broken)
        if (result.broken & network.hard).any() or not np.bincount(owner, allowed).all():
            raise Unsatisfiable
    return result


def check(network: Network) -> None:
    """Raise `Unsatisfiable` unless some state meets the hard clauses."""
    if network.hard.any():
        with Solver(network) as solver:
            solver.nearest(np.zeros_like(network.sizes))


class Solver:
    """A SAT solver over a network's hard clauses. Use it in a `with` block."""

    def __init__(self, network: Network, selectable: bool = False) -> None:
        from pysat.solvers import Minisat22

        self._network = network
        self._sat: Any = Minisat22()
        self.clauses = np.flatnonzero(network.hard)
        hard = network.select(self.clauses)
        self._used = np.zeros(len(network.sizes), bool)
        self._used[hard.literal_variable] = True
        # SAT variables count from 1: one for a variable of two values, otherwise one a slot.
        pairs = (network.sizes == 2)[network.slot_variable]
        first = is_first(network.slot_variable)
        self._names = np.cumsum(self._used[network.slot_variable] & (first | ~pairs))
        self._names[pairs & first] *= -1
        self._count = int(np.abs(self._names).max(initial=0))
        for variable in np.flatnonzero(self._used & (network.sizes != 2)).tolist():
            start, end = network.offsets[variable : variable + 2]
            self._exactly_one(self._names[start:end].tolist())
        signed = (self._names[hard.literals >> 1] * (2 * (hard.literals & 1) - 1)).tolist()
        clauses = (signed[first:end] for first, end in pairwise(hard.starts.tolist()))
        # Assuming its selector switches a clause on.
        self._selectors = range(self._count + 1, self._count + 1 + len(self.clauses))
        if selectable:
            clauses = ([*one, -own] for one, own in zip(clauses, self._selectors, strict=True))
        self._sat.append_formula(clauses)
        self._overcrowded: Ints = self.clauses[:0]

    def __enter__(self) -> "Solver":
        return self

    def __exit__(self, *_: object) -> None:
        self._sat.delete()

    def _exactly_one(self, members: list[int]) -> None:
        from pysat.card import CardEnc

        encoding = CardEnc.equals(members, top_id=self._count)
        self._sat.append_formula(encoding.clauses)
        self._count = max(self._count, encoding.nv)

    def _try(self, assumptions: list[int], conflicts: int) -> bool | None:
        import pysolvers

        try:
            self._sat.conf_budget(conflicts)
            answer: bool | None = self._sat.solve_limited(assumptions)
        except pysolvers.error:
            # PySAT takes Ctrl-C itself and reports it as its own error.
            raise KeyboardInterrupt from None
        return answer

    def _solve(self, assumptions: list[int]) -> bool:
        if (answer := self._try(assumptions, _CONFLICTS_A_TRIAL)) is not None:
            return answer
        self._overcrowded = _overcrowded(self._network)
        if len(self._overcrowded):
            return False
        if (answer := self._try(assumptions, limits.SAT_CONFLICTS)) is None:
            raise LimitError(
                f"no state that meets the hard rules was found within {limits.SAT_CONFLICTS:,} "
                "solver conflicts; they may well contradict each other"
            )
        return answer

    def nearest(self, wish: Ints) -> Ints:
        """A state that meets every hard clause and leans towards `wish`."""
        network = self._network
        wished: Bools = np.zeros(len(self._names), bool)
        wished[network.offsets[:-1] + wish] = True
        used = self._used[network.slot_variable]
        self._sat.set_phases(np.where(wished, self._names, -self._names)[used].tolist())
        if not self._solve([]):
            raise Unsatisfiable
        values = np.zeros(self._count + 1, bool)
        model = np.array(self._sat.get_model(), np.int64)
        values[model[model > 0]] = True
        taken = np.flatnonzero(
            np.where(used, values[np.abs(self._names)] == (self._names > 0), wished)
        )
        return np.subtract(taken, network.offsets[:-1])

    def core(self) -> Ints:
        """Hard clauses that cannot all hold. A small, easy set has none to spare."""
        if self._solve(list(self._selectors)) or len(self._overcrowded):
            return self._overcrowded
        core = sorted(self._sat.get_core() or [])
        if len(core) <= _MOST_MINIMISED:
            for selector in list(core):
                rest = [other for other in core if other != selector]
                if self._try(rest, _CONFLICTS_A_TRIAL) is False:
                    core = rest
        return np.asarray(self.clauses[np.array(core, int) - self._selectors.start])


def _overcrowded(network: Network) -> Ints:
    """Hard clauses that leave variables fewer places than they need; empty if none are found.

    A place is a set of values that all exclude each other, such as one seat. A solver needs
    exponential time to see that twelve people have no room in eleven seats.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_bipartite_matching

    owner, slots = network.slot_variable, int(network.offsets[-1])
    denials = network.count(network.literals & 1 == 0) == network.lengths
    clauses = np.flatnonzero(network.hard & denials & (network.lengths <= 2))
    left = network.literals[network.starts[clauses]] >> 1
    right = network.literals[network.starts[clauses + 1] - 1] >> 1
    group = connected(slots, left, right)
    pairs = distinct((left.astype(np.int64) * slots + right)[left != right]) // slots
    members = np.bincount(group)
    is_place = np.bincount(group[pairs], minlength=len(members)) == members * (members - 1) // 2
    place = np.where(is_place[group], group, slots + np.arange(slots))
    allowed = np.setdiff1d(np.arange(slots), left[left == right])
    choices = csr_array(
        (np.ones(len(allowed)), (owner[allowed], place[allowed])), (len(network.sizes), 2 * slots)
    )
    unseated = np.flatnonzero(maximum_bipartite_matching(choices, "column") < 0)
    rivals = connected(len(network.sizes), owner[left], owner[right])
    return np.extract(np.isin(rivals[owner[left]], rivals[unseated[:1]]), clauses)

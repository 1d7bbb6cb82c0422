"""One spelling for clauses that are equal up to variable names and literal order."""

import itertools
import math
from collections.abc import Iterable, Mapping
from functools import lru_cache

from musterpoint.mln.clauses.cnf import Disjunction
from musterpoint.mln.syntax.formulas import Call, Literal, Term, Var, variables_in

# Past this many orders of look-alike literals, equal clauses may stay apart. Their weights
# still add up in the ground network; they are only learnt as separate parameters.
_MOST_ORDERS = 720


def canonical(
    literals: Disjunction, types: Mapping[Var, str]
) -> tuple[Disjunction, tuple[str, ...]]:
    """The literals in a fixed order over variables `a1`, `a2`, ..., and those variables' types."""
    if len({literal.predicate for literal in literals}) == len(literals):
        return _renamed(tuple(sorted(literals, key=lambda one: one.predicate)), types)
    ordered = sorted(((_outline(one), n, one) for n, one in enumerate(literals)))
    ties = [[row[2] for row in tied] for _, tied in itertools.groupby(ordered, lambda row: row[0])]
    orders: Iterable[tuple[Iterable[Literal], ...]] = [tuple(ties)]
    if 1 < math.prod(math.factorial(min(len(tied), 7)) for tied in ties) <= _MOST_ORDERS:
        orders = itertools.product(*map(itertools.permutations, ties))
    spellings = [_renamed(tuple(itertools.chain(*order)), types) for order in orders]
    return min(spellings, key=repr) if len(spellings) > 1 else spellings[0]


@lru_cache(maxsize=1024)
def variable(position: int) -> Var:
    return Var(f"a{position + 1}")


def _outline(literal: Literal) -> tuple[str, bool, list[str]]:
    return literal.predicate, literal.positive, [_term_outline(arg) for arg in literal.args]


def _term_outline(term: Term) -> str:
    if isinstance(term, Call):
        # The space puts every call before every constant.
        return f" {term.function}({','.join(map(_term_outline, term.args))})"
    return term if isinstance(term, str) else ""


def _renamed(
    literals: Disjunction, types: Mapping[Var, str]
) -> tuple[Disjunction, tuple[str, ...]]:
    found = dict.fromkeys(v for literal in literals for v in variables_in(literal.args))
    if not found:
        return literals, ()
    names = {old: variable(position) for position, old in enumerate(found)}
    return tuple([one.substitute(names) for one in literals]), tuple([types[old] for old in found])

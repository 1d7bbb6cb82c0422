"""Rewrites a `[formula]` as plain clauses that together weigh what the whole formula does.

Inference divides a formula's weight among its clauses, brackets or not. Clauses of which exactly
one fails whenever the formula does can each carry the whole weight instead.
"""

from collections.abc import Iterable, Iterator

from musterpoint.common import limits
from musterpoint.common.errors import LimitError
from musterpoint.mln.clauses.canonical import canonical
from musterpoint.mln.clauses.cnf import Converter, Disjunction
from musterpoint.mln.clauses.expansion import Copy
from musterpoint.mln.clauses.features import Clause
from musterpoint.mln.syntax.formulas import BUILTIN_PREDICATES, Call, Literal, Term
from musterpoint.mln.syntax.model import Rule


def disjoint_clauses(copy: Copy) -> list[Clause]:
    """The formula must have no existential quantifier."""
    converter = Converter(copy.rule, {})
    # All are found before any is spelt, which is slow, so that a refusal comes early.
    found = list(_failures(converter.clauses(copy.formula), copy.rule))
    return [Clause.of(*canonical(clause, converter.types)) for clause in found]


def _failures(clauses: list[Disjunction], rule: Rule) -> Iterator[Disjunction]:
    """Split on one literal at a time, down to each way in which some clause fails."""
    # Predicates come first, as they give the variables their types.
    literals = sorted(
        dict.fromkeys(literal for clause in clauses for literal in clause),
        key=lambda literal: literal.predicate in BUILTIN_PREDICATES,
    )
    # A case is the literals that are false so far, and the clauses that can still fail.
    cases: list[tuple[Disjunction, list[Disjunction]]] = [((), clauses)]
    work = 0
    while cases:
        false, left = cases.pop()
        work += len(false) + sum(map(len, left))
        if work > limits.FORMULA_LITERALS:
            raise LimitError(f"{rule} is too large to keep whole; remove its brackets")
        if len(left) == 1:
            false, left = false + left[0], [()]
        if not left:
            continue
        shortest = min(left, key=len)
        pivot = shortest[0] if shortest else _unmentioned(literals, false)
        if pivot is None:
            yield false
        else:
            cases += [((*false, one), _given_false(one, left)) for one in (pivot.negated(), pivot)]


def _given_false(literal: Literal, clauses: list[Disjunction]) -> list[Disjunction]:
    undecided = (clause for clause in clauses if literal.negated() not in clause)
    return [tuple(other for other in clause if other != literal) for clause in undecided]


def _unmentioned(literals: list[Literal], clause: Disjunction) -> Literal | None:
    """A literal that the clause needs, to have the same groundings as the formula."""
    of_atoms = _terms(one.args for one in clause if one.predicate not in BUILTIN_PREDICATES)
    of_all = _terms(one.args for one in clause)
    for literal in literals:
        known = of_all if literal.predicate in BUILTIN_PREDICATES else of_atoms
        if not _terms([literal.args]) <= known:
            return literal
    return None


def _terms(arguments: Iterable[tuple[Term, ...]]) -> set[Term]:
    """The variables, and the function calls, which drop a grounding if they have no value."""
    found: set[Term] = {term for terms in arguments for term in terms if not isinstance(term, str)}
    inner = [term.args for term in found if isinstance(term, Call)]
    return found | _terms(inner) if inner else found

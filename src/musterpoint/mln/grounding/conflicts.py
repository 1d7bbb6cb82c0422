"""Names the rules and facts behind hard clauses that do not hold."""

import numpy as np

from musterpoint.common.errors import InputError, listing, warn
from musterpoint.mln.arrays import UNKNOWN, Ints
from musterpoint.mln.clauses.features import Features
from musterpoint.mln.grounding.joins import Table
from musterpoint.mln.grounding.merging import Grounding
from musterpoint.mln.grounding.templates import (
    MEMBER,
    Template,
    atom_keys,
    signed_atoms,
    templates_of,
)
from musterpoint.mln.grounding.world import World
from musterpoint.mln.hard import Solver
from musterpoint.mln.network import ABSENT, tidy

_MOST_SHOWN = 12


def warn_broken(template: Template, count: int, world: World, features: Features) -> None:
    """Warn that the evidence alone breaks `count` groundings of a hard template, and cite one."""
    literals = template.open_literals(world)
    for table in template.join(world, template.types).tables():
        broken = np.flatnonzero((signed_atoms(literals, table, world) < 0).all(axis=1))
        if len(broken):
            rule = features.rules[template.members[table.columns[MEMBER][broken[0]]]]
            facts = _known_facts(template, table.take(broken[:1]), world)
            where = f"{count:,} groundings, which are" if count > 1 else "a grounding, which is"
            warn(f"the evidence breaks the hard rule {rule} in {where} left out: {facts}")
            return


def conflict(grounding: Grounding) -> InputError:
    """The error for a grounding whose hard clauses are unsatisfiable."""
    network, features, terms = grounding.network, grounding.features, grounding.terms
    with Solver(network, selectable=True) as solver:
        core = solver.core()
    hard = np.array([clause.hard for clause in features.clauses])[terms.feature]
    source = np.zeros(len(network.weights), int)
    source[terms.clause[hard]] = terms.feature[hard]
    # Show every rule once before any is shown twice.
    _, firsts = np.unique(source[core], return_index=True)
    shown = list(dict.fromkeys([*core[firsts].tolist(), *core.tolist()]))[:_MOST_SHOWN]
    lines = [_describe(grounding, clause, int(source[clause])) for clause in shown]
    if len(core) > len(shown):
        lines.append(f"and {len(core) - len(shown):,} more groundings")
    atoms = grounding.atoms[network.select(core).literals >> 1]
    for name, _, _ in grounding.world.by_predicate(atoms[atoms >= 0]):
        if any((predicate := grounding.world.model.predicates[name]).exclusive):
            lines.append(f"{predicate.text} allows exactly one true atom a block")
    return InputError("\n  ".join(["the hard rules cannot all hold:", *lines]))


def _describe(grounding: Grounding, clause: int, feature: int) -> str:
    """The rule behind a ground clause, what it asks for there, and the facts that lead to that."""
    world, rule = grounding.world, grounding.features.rules[feature]
    (template,) = templates_of(grounding.features.clauses, [feature], world)
    literals = template.open_literals(world)
    for table in template.join(world, template.types).tables():
        rows = signed_atoms(literals, table, world)
        if (row := _row_of(grounding, clause, rows)) is not None:
            codes = dict.fromkeys(code for code in rows[row].tolist() if code >= 0)
            needs = (f"{'' if code & 1 else '!'}{world.atom(code >> 1)}" for code in codes)
            text = f"{rule} needs {listing(needs).replace(', ', ' or ')}"
            facts = _known_facts(template, table.take(np.array([row])), world)
            return f"{text}, given {facts}" if facts else text
    return str(rule)


def _row_of(grounding: Grounding, clause: int, rows: Ints) -> int | None:
    """The first row of signed atoms that gives this ground clause."""
    wanted = grounding.network.select(np.array([clause])).literals
    owner, codes = grounding.variables.owner, grounding.variables.literals(rows)
    near = np.isin(owner[np.where(codes == ABSENT, wanted[0], codes) >> 1], owner[wanted >> 1])
    for row in np.flatnonzero(near.all(axis=1)).tolist():
        if np.array_equal(tidy(codes[row : row + 1], owner)[2], wanted):
            return int(row)
    return None


def _known_facts(template: Template, row: Table, world: World) -> str:
    """The facts that make literals of one grounding false."""
    facts = []
    for literal in template.literals:
        if truth := world.truths.get(literal.predicate):
            keys = atom_keys(literal, row, world)
            if truth.state(keys)[0] != UNKNOWN:
                facts.append(world.cite(literal.predicate, int(keys[0])))
    return listing(facts)

"""Names the rules and facts behind hard clauses that cannot all hold."""

import numpy as np

from musterpoint.common.errors import InputError, listing
from musterpoint.mln.arrays import Ints, find
from musterpoint.mln.grounding.ground import Grounding, known_facts, open_atoms
from musterpoint.mln.grounding.templates import templates_of
from musterpoint.mln.hard import Solver

_MOST_SHOWN = 12


def conflict(grounding: Grounding) -> InputError:
    """The error for a grounding whose hard clauses are unsatisfiable."""
    with Solver(grounding.network, selectable=True) as solver:
        core = solver.core()
    features, terms = grounding.features, grounding.terms
    hard = np.array([clause.hard for clause in features.clauses])[terms.feature]
    source = np.zeros(len(grounding.network.weights), int)
    source[terms.clause[hard]] = terms.feature[hard]
    # Show every rule once before any is shown twice.
    _, firsts = np.unique(source[core], return_index=True)
    shown = list(dict.fromkeys([*core[firsts].tolist(), *core.tolist()]))[:_MOST_SHOWN]
    lines = [_describe(grounding, clause, int(source[clause])) for clause in shown]
    if len(core) > len(shown):
        lines.append(f"and {len(core) - len(shown):,} more groundings")
    used = grounding.network.select(core).literals >> 1
    names = {
        grounding.world.atom(atom).predicate for atom in _atoms(grounding, used)[:1000].tolist()
    }
    for predicate in grounding.world.model.predicates.values():
        if predicate.name in names and any(predicate.exclusive):
            lines.append(f"{predicate.text} allows exactly one true atom a block")
    return InputError("\n  ".join(["the hard rules cannot all hold:", *lines]))


def _atoms(grounding: Grounding, slots: Ints) -> Ints:
    """The atoms of the variables that hold these slots."""
    owner = grounding.network.slot_variable
    atoms = grounding.atoms[np.isin(owner, owner[slots])]
    return np.sort(atoms[atoms >= 0])


def _describe(grounding: Grounding, clause: int, feature: int) -> str:
    world, features = grounding.world, grounding.features
    atoms = _atoms(grounding, grounding.network.select(np.array([clause])).literals >> 1)
    (template,) = templates_of(features.clauses, [feature], world)
    literals = template.open_literals(world)
    variables = set(grounding.network.slot_variable[grounding.slots(atoms)].tolist())
    for table in template.join(world, template.types).tables():
        rows = open_atoms(literals, table, world)
        inside = ((rows < 0) | (find(atoms, rows >> 1) >= 0)).all(axis=1)
        for row in np.flatnonzero(inside):
            signed = rows[row][rows[row] >= 0]
            if (
                set(grounding.network.slot_variable[grounding.slots(signed >> 1)].tolist())
                == variables
            ):
                needs = [
                    "!" * (1 - code % 2) + str(world.atom(code >> 1)) for code in signed.tolist()
                ]
                facts = listing(known_facts(template, table.take(np.array([row])), world))
                text = f"{features.rules[feature]} needs {listing(needs).replace(', ', ' or ')}"
                return text + (f", given {facts}" if facts else "")
    return str(features.rules[feature])

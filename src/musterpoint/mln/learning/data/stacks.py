"""Small databases side by side as one, so that they are grounded and counted together.

Each predicate gets a last argument that names the database. A constant stands for those at its
position in every database, and guards in the clauses skip the positions that a database lacks.
"""

import itertools
from collections.abc import Collection, Sequence

import numpy as np

from musterpoint.mln.arrays import TRUE, Ints, owners, starts_of
from musterpoint.mln.clauses.canonical import variable
from musterpoint.mln.clauses.features import Clause
from musterpoint.mln.grounding.world import World
from musterpoint.mln.learning.data.databases import Member
from musterpoint.mln.syntax.evidence import Evidence, Facts
from musterpoint.mln.syntax.formulas import RETURNS, Call, Literal, Term
from musterpoint.mln.syntax.model import Model, Predicate

# With their spaces, these are no names that a user can write.
_DATABASE, _GUARD = " database", " has "


class Stack:
    def __init__(self, members: Sequence[Member]) -> None:
        self._members, self._predicates = members, members[0].model.predicates
        self._constants, self._sizes = {}, {}
        for kind in members[0].domains:
            each = [member.domains[kind].names for member in members]
            self._constants[kind] = max(each, key=len)
            self._sizes[kind] = np.array(list(map(len, each)))
        self._padded = [kind for kind, sizes in self._sizes.items() if np.ptp(sizes)]
        self._constants[_DATABASE] = tuple(map(str, range(len(members))))

    def world(self, open: Collection[str]) -> World:
        """Its messages about the data are of no use, as they name the stack's constants."""
        guards = [Predicate(_GUARD + kind, (kind,), (False,)) for kind in self._padded]
        predicates = {
            own.name: Predicate(own.name, (*own.types, _DATABASE), (*own.exclusive, False))
            for own in (*self._predicates.values(), *guards)
        }
        entries = self._entries()
        for kind in self._padded:
            held = np.arange(len(self._constants[kind]))[:, None] < self._sizes[kind]
            entries[_GUARD + kind] = _affirmed(np.argwhere(held))
        lengths = np.array(list(map(len, self._constants.values())))
        first_name = dict(zip(self._constants, starts_of(lengths), strict=False))
        facts = {}
        for name, rows in entries.items():
            args = rows[:, :-1] + [first_name[kind] for kind in predicates[name].types]
            facts[name] = Facts(args, rows[:, -1], np.arange(1, len(rows) + 1))
        names = tuple(itertools.chain(*self._constants.values()))
        return World(Model(predicates, self._constants, ()), Evidence(names, facts), open)

    def database_of(self, name: str, args: Sequence[Ints]) -> Ints:
        """The member that has each of these atoms of the stack, or -1 for padding."""
        *own, database = args
        real = np.ones(len(database), bool)
        for kind, arg in zip(self._predicates[name].types, own, strict=True):
            real &= arg < self._sizes[kind][database]
        return np.where(real, database, -1)

    def guarded(self, clause: Clause) -> Clause:
        database = variable(len(clause.types))

        def within(name: str, args: tuple[Term, ...]) -> tuple[Term, ...]:
            own = tuple(
                arg._replace(args=within(RETURNS + arg.function, arg.args))
                if isinstance(arg, Call)
                else arg
                for arg in args
            )
            return (*own, database) if name in self._predicates else own

        literals = [one._replace(args=within(one.predicate, one.args)) for one in clause.literals]
        literals += [
            Literal(_GUARD + kind, (name, database), positive=False)
            for name, kind in clause.variables.items()
            if kind in self._padded
        ]
        return Clause.of(literals, (*clause.types, _DATABASE), clause.hard)

    def _entries(self) -> dict[str, Ints]:
        """For each predicate, a row an entry: its arguments' positions, database and state."""
        members = self._members
        first_name = starts_of(np.array([len(member.evidence.names) for member in members]))
        positions = {
            kind: np.concatenate(
                [own.domains[kind].positions(own.evidence.names) for own in members]
            )
            for kind in self._sizes
        }
        entries = {}
        for name, predicate in self._predicates.items():
            nothing = Facts(np.zeros((0, len(predicate.types)), int), *np.zeros((2, 0), int))
            each = [member.evidence.facts.get(name, nothing) for member in members]
            database = owners(np.array([len(facts.states) for facts in each]))
            codes = np.concatenate([facts.args for facts in each]) + first_name[database, None]
            args = [
                positions[kind][own] for kind, own in zip(predicate.types, codes.T, strict=True)
            ]
            states = np.concatenate([facts.states for facts in each])
            rows = np.vstack(
                [np.column_stack([*args, database, states]), *self._fillers(predicate)]
            )
            if len(rows):
                entries[name] = rows
        return entries

    def _fillers(self, predicate: Predicate) -> list[Ints]:
        """A block that is only padding needs a true member like any other."""
        if not any(predicate.exclusive):
            return []
        sizes = [len(self._constants[kind]) for kind in predicate.types]
        marked = zip(sizes, predicate.exclusive, strict=True)
        shape = [min(size, 1) if exclusive else size for size, exclusive in marked]
        firsts = np.indices([*shape, len(self._members)]).reshape(len(shape) + 1, -1)
        return [_affirmed(firsts.T[self.database_of(predicate.name, list(firsts)) < 0])]


def _affirmed(args: Ints) -> Ints:
    return np.column_stack([args, np.full(len(args), TRUE)])

"""Evidence: ground atoms stated to be true, false or unknown, kept as arrays."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from musterpoint.common.errors import Place
from musterpoint.mln.arrays import FALSE, TRUE, UNKNOWN, Ints
from musterpoint.mln.syntax.formulas import RETURNS, Atom

MARKS = {FALSE: "!", TRUE: "", UNKNOWN: "?"}
_STATES = {False: FALSE, True: TRUE, None: UNKNOWN}


class Facts(NamedTuple):
    """One predicate's entries in order. `args` index `Evidence.names`."""

    args: Ints
    states: Ints
    lines: Ints


@dataclass(frozen=True, eq=False)
class Evidence:
    """Lines are numbered on through the `sources`: each name comes with the lines before it."""

    names: tuple[str, ...] = ()
    facts: Mapping[str, Facts] = field(default_factory=dict)
    sources: tuple[tuple[str, int], ...] = ()

    @staticmethod
    def of(values: Mapping[Atom, bool | None]) -> "Evidence":
        """Evidence from atoms and their values; None is unknown."""
        names: dict[str, int] = {}
        rows: dict[str, list[list[int]]] = {}
        for line, (atom, value) in enumerate(values.items(), 1):
            args = [names.setdefault(arg, len(names)) for arg in atom.args]
            rows.setdefault(atom.predicate, []).append([_STATES[value], line, *args])
        tables = {name: np.array(table) for name, table in rows.items()}
        facts = {name: Facts(t[:, 2:], t[:, 0], t[:, 1]) for name, t in tables.items()}
        return Evidence(tuple(names), facts)

    @staticmethod
    def joined(parts: Iterable["Evidence"]) -> "Evidence":
        """One database from several, in order."""
        names: dict[str, int] = {}
        tables: dict[str, list[Facts]] = {}
        sources: list[tuple[str, int]] = []
        before = 0
        for part in parts:
            renamed = np.array([names.setdefault(name, len(names)) for name in part.names], int)
            sources += [(source, before + lines) for source, lines in part.sources]
            for name, (args, states, lines) in part.facts.items():
                tables.setdefault(name, []).append(Facts(renamed[args], states, lines + before))
            before += max((int(facts.lines.max()) for facts in part.facts.values()), default=0)
        facts = {
            name: Facts(*map(np.concatenate, zip(*pieces, strict=True)))
            for name, pieces in tables.items()
        }
        return Evidence(tuple(names), facts, tuple(sources))

    def place(self, line: int) -> Place:
        for source, before in reversed(self.sources):
            if before < line:
                return Place(source, line - before)
        return Place("evidence", line)

    def atoms(self, predicate: str) -> list[Atom]:
        rows = self.facts[predicate].args.tolist() if predicate in self.facts else []
        return [Atom(predicate, tuple(self.names[arg] for arg in row)) for row in rows]

    def entry(self, predicate: str, row: int) -> str:
        """One entry as it is written in a `.db` file."""
        facts = self.facts[predicate]
        args = tuple(self.names[arg] for arg in facts.args[row])
        if predicate.startswith(RETURNS) and facts.states[row] == TRUE:
            return f"{args[0]} = {predicate.removeprefix(RETURNS)}({','.join(args[1:])})"
        return MARKS[facts.states[row]] + str(Atom(predicate, args))

    def cite(self, predicate: str, row: int) -> str:
        return f"{self.entry(predicate, row)} ({self.place(int(self.facts[predicate].lines[row]))})"

    def _entries(self) -> Iterator[tuple[int, str]]:
        for predicate, facts in self.facts.items():
            for row, line in enumerate(facts.lines.tolist()):
                yield line, self.entry(predicate, row)

    def text(self) -> str:
        """The evidence as a `.db` file."""
        return "".join(f"{entry}\n" for _, entry in sorted(self._entries(), key=lambda e: e[0]))

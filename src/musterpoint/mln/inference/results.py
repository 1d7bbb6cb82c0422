"""The answers to queries, and their text in Alchemy's format and as JSON."""

import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from musterpoint.common.errors import InputError, counted, listing, suggestion
from musterpoint.mln.arrays import Array, Bools, Floats

_TITLES = {
    "exact": "Exact",
    "cut": "Minimum cut",
    "mcsat": "MC-SAT",
    "gibbs": "Gibbs",
    "bp": "Belief propagation",
    "search": "Local search",
}


@dataclass(frozen=True)
class Run:
    """What one method did. `stop` is "precision", "steps" or "time" for a sampler, and
    "converged" or "not converged" for belief propagation."""

    method: str
    components: int
    variables: int
    steps: int = 0
    chains: int = 0
    stop: str = ""
    detail: str = ""

    def __str__(self) -> str:
        size = f"{counted(self.variables, 'variable')} in {counted(self.components, 'component')}"
        text = f"{_TITLES[self.method]}: {size}"
        return f"{text}; {self.detail}." if self.detail else f"{text}."


@dataclass(frozen=True, eq=False)
class _Answers:
    atoms: list[str]
    runs: tuple[Run, ...]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {atom: position for position, atom in enumerate(self.atoms)}

    def position(self, atom: object) -> int:
        """Where an atom, written as in a result file, stands in the arrays."""
        if str(atom) not in self._positions:
            hint = suggestion(str(atom), self.atoms[:10_000])
            raise InputError(f"{atom} is not queried, or is fixed by the evidence{hint}")
        return self._positions[str(atom)]

    def _json(self, columns: dict[str, Array], **more: object) -> str:
        keys = ["atom", *columns]
        rows = zip(self.atoms, *(column.tolist() for column in columns.values()), strict=True)
        results = [dict(zip(keys, row, strict=True)) for row in rows]
        runs = [vars(run) for run in self.runs]
        return json.dumps({"format": 1, **more, "runs": runs, "results": results}) + "\n"


@dataclass(frozen=True, eq=False)
class Marginals(_Answers):
    """For each of `atoms`: its probability, its standard error (0 if exact, nan from belief
    propagation), the method behind it, and whether the chains disagree on it."""

    probabilities: Floats
    errors: Floats
    methods: Array
    disagree: Bools

    def __getitem__(self, atom: object) -> float:
        return float(self.probabilities[self.position(atom)])

    def summary(self) -> str:
        lines = [str(run) for run in self.runs] or ["The evidence settles every query."]
        if self.disagree.any():
            worst = np.flatnonzero(self.disagree)[np.argsort(-self.errors[self.disagree])]
            names = listing(self.atoms[n] for n in worst)
            lines.append(f"The chains disagree, so these are unreliable: {names}.")
        return "\n".join(lines)

    def text(self) -> str:
        """Alchemy's result format."""
        # Large results repeat their values, and formatting is the slow part.
        values, which = np.unique(self.probabilities, return_inverse=True)
        endings = np.array([f" {value:.6g}\n" for value in values.tolist()], object)
        pieces = [""] * (2 * len(self.atoms))
        pieces[::2], pieces[1::2] = self.atoms, endings[which].tolist()
        return "".join(pieces)

    def json(self) -> str:
        errors = np.where(np.isnan(self.errors), np.array(None), self.errors)
        columns = {"probability": self.probabilities, "error": errors, "method": self.methods}
        return self._json(columns | {"chains_disagree": self.disagree})


@dataclass(frozen=True, eq=False)
class BestState(_Answers):
    """The value of each of `atoms` in the best state found.

    `cost` is the weight of the false positive and true negative ground clauses.
    """

    values: Bools
    cost: float
    optimal: bool

    def __getitem__(self, atom: object) -> bool:
        return bool(self.values[self.position(atom)])

    def summary(self) -> str:
        verdict = "proved optimal" if self.optimal else "not proved optimal"
        return "\n".join([*map(str, self.runs), f"Cost {self.cost:.10g}, {verdict}."])

    def text(self, only_true: bool = False) -> str:
        """Alchemy's result format: as with `-a`, or with `only_true` as with `-m`."""
        pairs = zip(self.atoms, self.values.tolist(), strict=True)
        if only_true:
            return "".join([f"{atom}\n" for atom, value in pairs if value])
        return "".join([f"{atom} {value:d}\n" for atom, value in pairs])

    def json(self) -> str:
        return self._json({"value": self.values}, cost=self.cost, optimal=self.optimal)

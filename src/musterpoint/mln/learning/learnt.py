"""Learnt weights, and the model file that holds them."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from musterpoint.common.errors import counted, printable
from musterpoint.mln.arrays import Floats
from musterpoint.mln.learning.parameters import Entry
from musterpoint.mln.syntax.model import Model
from musterpoint.mln.syntax.model_file import parse_model

Method = Literal["exact", "sampled", "pseudo-likelihood"]


@dataclass(frozen=True, eq=False)
class Learnt:
    """`weights` and their standard `errors` have an element for each of the `clauses`.

    `errors` is None for pseudo-likelihood, and where the matrix of second derivatives costs too
    much. `objective` is the log (pseudo-)likelihood less the prior's penalty; sampling cannot give
    it. `unfinished` says why the search stopped before it converged, if it did.
    """

    clauses: tuple[str, ...]
    method: Method
    weights: Floats
    errors: Floats | None
    objective: float | None
    iterations: int
    unfinished: str | None
    _source: Model = field(repr=False)
    _entries: Sequence[Entry] = field(repr=False)

    @property
    def converged(self) -> bool:
        return self.unfinished is None

    @property
    def summary(self) -> str:
        how: str = self.method
        if self.method != "pseudo-likelihood":
            how += " conditional likelihood"
        count = counted(len(self.weights), "weight")
        steps = counted(self.iterations, "iteration")
        outcome = f"converged in {steps}"
        if self.unfinished:
            outcome = f"NOT converged after {steps}, as {self.unfinished}"
        value = "" if self.objective is None else f"; objective {self.objective:.8g}"
        return f"{count} by {how}: {outcome}{value}"

    @cached_property
    def model(self) -> Model:
        """The learnt model, ready for inference."""
        return parse_model(self.text(), "learnt model")

    def text(self) -> str:
        """The learnt model as a `.mln` file, laid out as Alchemy does."""
        predicates = self._source.predicates.values()
        declarations = {
            "type": list(_type_declarations(self._source)),
            "predicate": [own.text for own in predicates if not own.is_function],
            "function": [own.text for own in predicates if own.is_function],
        }
        blocks = [[f"//learnt {self.summary}"]]
        blocks += [[f"//{kind} declarations", *own] for kind, own in declarations.items() if own]
        weights = self.weights.tolist()
        blocks += [_formula_lines(entry, weights) for entry in self._entries]
        if self.errors is not None:
            errors = zip(self.errors.tolist(), map(printable, self.clauses), strict=True)
            lines = [f"// +/- {error:<6.3g}  {clause}" for error, clause in errors]
            blocks.append(["//standard errors", *lines])
        return "\n\n".join(map("\n".join, blocks)) + "\n"


def _formula_lines(entry: Entry, weights: list[float]) -> list[str]:
    """A comment with the formula and its total weight, and then its clauses."""
    copy, lines = entry
    text = printable(f"[{copy.text}]" if copy.rule.bracketed else copy.text)
    if copy.rule.hard:
        return [f"// {text}.", f"{copy.text}."]

    def written(weight: float) -> str:
        # Adding zero turns -0 into 0.
        return f"{weight + 0.0:<6.15g}" if copy.rule.fixed else f"{round(weight, 12) + 0.0:<6.6g}"

    own = [(weights[line.parameter] * line.share, line) for line in lines]
    total = sum(weight * line.credit for weight, line in own)
    clauses = [f"{written(weight)}  {line.text}" for weight, line in own]
    return [f"// {written(total)}  {text}", *clauses]


def _type_declarations(model: Model) -> Iterator[str]:
    """Alchemy refuses a lone integer, and integers beside names, but takes repeated lines."""
    for kind, constants in model.constants.items():
        for numeric, run in itertools.groupby(constants, lambda name: name.lstrip("-").isdigit()):
            names = list(run)
            if numeric and all(int(name) == n for n, name in enumerate(names, int(names[0]))):
                names = [names[0], "...", names[-1]]
            yield f"{kind} = {{{', '.join(names)}}}"

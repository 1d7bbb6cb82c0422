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


@dataclass(frozen=True, eq=False)
class Learnt:
    """`weights` and their standard `errors` have an element for each of the `clauses`.

    `errors` is None for pseudo-likelihood, and where the matrix of second derivatives costs too
    much. `objective` is the log (pseudo-)likelihood less the prior's penalty; sampling cannot give
    it. `unfinished` says why the search stopped before it converged, if it did.
    """

    clauses: tuple[str, ...]
    weights: Floats
    errors: Floats | None
    objective: float | None
    method: Literal["exact", "sampled", "pseudo-likelihood"]
    iterations: int
    unfinished: str | None
    _source: Model = field(repr=False)
    _entries: Sequence[Entry] = field(repr=False)

    @property
    def converged(self) -> bool:
        return self.unfinished is None

    @property
    def summary(self) -> str:
        how = {
            "exact": "exact conditional likelihood",
            "sampled": "sampled conditional likelihood",
        }.get(self.method, self.method)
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
        lines = [f"//learnt {self.summary}", ""]
        if types := list(_type_declarations(self._source)):
            lines += ["//type declarations", *types, ""]
        for heading, wanted in (("predicate", False), ("function", True)):
            own = [p.text for p in self._source.predicates.values() if p.is_function == wanted]
            lines += [f"//{heading} declarations", *own, ""] * bool(own)
        weights = self.weights.tolist()
        for copy, parts in self._entries:
            text = f"[{copy.text}]" if copy.rule.bracketed else copy.text
            if copy.rule.hard:
                lines += [f"// {printable(text)}.", f"{copy.text}.", ""]
                continue
            values = [weights[part.parameter] * part.share for part in parts]
            values = values if copy.rule.fixed else [round(value, 12) for value in values]
            total = sum(part.sign * value for part, value in zip(parts, values, strict=True))
            digits = 15 if copy.rule.fixed else 6
            lines.append(f"// {total + 0.0:<6.{digits}g}  {printable(text)}")
            for part, value in zip(parts, values, strict=True):
                lines.append(f"{value + 0.0:<6.{digits}g}  {part.text}")
            lines.append("")
        if self.errors is not None:
            lines.append("//standard errors")
            for error, clause in zip(self.errors.tolist(), self.clauses, strict=True):
                lines.append(f"// +/- {error:<6.3g}  {printable(clause)}")
            lines.append("")
        return "\n".join(lines)


def _type_declarations(model: Model) -> Iterator[str]:
    """Alchemy refuses a lone integer, and integers beside names, but takes repeated lines."""
    for kind, constants in model.constants.items():
        for numeric, run in itertools.groupby(constants, lambda name: name.lstrip("-").isdigit()):
            names = list(run)
            if numeric and all(int(name) == n for n, name in enumerate(names, int(names[0]))):
                names = [names[0], "...", names[-1]]
            yield f"{kind} = {{{', '.join(names)}}}"

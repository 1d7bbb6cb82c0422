"""Compiles a model, with some atoms declared as inputs, into a reusable object."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError
from musterpoint.mln.arrays import (
    TRUE,
    UNKNOWN,
    UNOBSERVED,
    Bools,
    Floats,
    Ints,
    add_up,
    number_rows,
)
from musterpoint.mln.batch.evaluator import Evaluator
from musterpoint.mln.batch.structure import Structure, checked_rows, checked_vector
from musterpoint.mln.clauses.expansion import expand
from musterpoint.mln.clauses.features import features_of
from musterpoint.mln.grounding.ground import ground
from musterpoint.mln.grounding.world import World
from musterpoint.mln.syntax.evidence import Evidence
from musterpoint.mln.syntax.formulas import Atom
from musterpoint.mln.syntax.model import Model, Rule

if TYPE_CHECKING:
    from musterpoint.mln.learning.rows.likelihood import Likelihood


@dataclass(frozen=True)
class Parameter:
    """The weight of one copy of a soft rule. `index` is the rule's place in the model."""

    rule: Rule
    index: int
    constants: tuple[str, ...]
    text: str


class Compiled:
    """A model grounded once. `bind` it to weights to evaluate rows, or fit its `likelihood`."""

    def __init__(
        self,
        structure: Structure,
        parameters: Sequence[Parameter],
        outputs: Sequence[Atom],
    ) -> None:
        self.inputs, self.outputs = tuple(structure.inputs), tuple(outputs)
        self.parameters = tuple(parameters)
        self.weights = np.array([parameter.rule.weight or 0.0 for parameter in parameters])
        self._structure = structure

    def bind(self, weights: ArrayLike | None = None, rates: ArrayLike | None = None) -> Evaluator:
        """Set the parameters' weights (default: as written) and the inputs' rates (0.5)."""
        own = checked_vector(
            self.weights if weights is None else weights, len(self.weights), "weights"
        )
        return Evaluator(self._structure, own, self._structure.checked_rates(rates))

    def likelihood(
        self, rows: ArrayLike, labels: ArrayLike, rates: ArrayLike | None = None
    ) -> "Likelihood":
        """The likelihood of labels (a column an output: FALSE, TRUE or UNOBSERVED) given rows."""
        from musterpoint.mln.learning.rows.likelihood import Likelihood

        rates = self._structure.checked_rates(rates)
        return Likelihood(self._structure, *self._examples(rows, labels), rates)

    def tally(self, rows: ArrayLike, labels: ArrayLike) -> tuple[Floats, Floats]:
        """For each parameter, how many groundings applied, and how many of those held.

        A grounding applies if the inputs leave it to the outputs, and all of those are labelled.
        """
        structure, network = self._structure, self._structure.network
        values = np.hstack(self._examples(rows, labels))
        case, examples = number_rows(values.T, len(values))
        slots = np.append(network.offsets[structure.input_variables] + 1, structure.output_slots)
        taken = np.full((network.offsets[-1] + 1, len(examples)), UNOBSERVED, np.int8)
        taken[slots] = values[examples].T
        pairs = slots[(slots >= 0) & (network.sizes[network.slot_variable[slots]] == 2)]
        others = 2 * network.offsets[network.slot_variable[pairs]] + 1 - pairs
        taken[others] = np.where(taken[pairs] <= TRUE, 1 - taken[pairs], taken[others])
        state = taken[network.literals >> 1]
        true = state == (network.literals & 1)[:, None]
        given = np.isin(network.literal_variable, structure.input_variables)

        def some(flags: Bools) -> Bools:
            return np.asarray(np.logical_or.reduceat(flags, network.starts[:-1]))

        applies = (
            ~some((state > TRUE) | (true & given[:, None])) & (network.count(~given) > 0)[:, None]
        )
        applied, satisfied = applies @ np.bincount(case), (applies & some(true)) @ np.bincount(case)
        positive, negative = np.maximum(structure.shares, 0), np.maximum(-structure.shares, 0)
        held = satisfied @ positive + (applied - satisfied) @ negative
        return applied @ (positive + negative), held

    def _examples(self, rows: ArrayLike, labels: ArrayLike) -> tuple[Ints, Ints]:
        rows = checked_rows(rows, len(self.inputs))
        labels = checked_rows(labels, len(self.outputs), "labels")
        if len(rows) != len(labels):
            raise InputError(f"there are {len(rows)} rows but {len(labels)} rows of labels")
        return rows, np.where(labels == UNKNOWN, np.int8(UNOBSERVED), labels)


def compile_model(
    model: Model,
    facts: Evidence | None = None,
    *,
    inputs: Sequence[Atom],
    outputs: Sequence[Atom],
    closed: Iterable[str] = (),
    stages: Sequence[int] | None = None,
) -> Compiled:
    """Ground `model` once, for any values of the `inputs` and any weights.

    A predicate that has an input or a fact, or is named in `closed`, is false wherever it is
    neither an input, an output nor a fact. Other predicates are summed out.

    If the outputs form a sequence, as in time, `stages` gives each one's step, or -1 for none.
    That makes many unobserved inputs far quicker to average over.
    """
    facts = facts or Evidence()
    steps = np.full(len(outputs), -1) if stages is None else np.array(stages, np.int64)
    if steps.shape != (len(outputs),):
        raise InputError(f"stages needs a number for each of the {len(outputs)} outputs")
    for atom, times in Counter([*inputs, *set(outputs)]).items():
        if times > 1:
            raise InputError(f"{atom} is an input twice, or both an input and an output")
    for atom in inputs:
        predicate = model.predicate(atom.predicate)
        if any(predicate.exclusive) or predicate.is_function:
            raise InputError(
                f"{atom} cannot be an input: {predicate.text} allows one value a block"
            )
    shut = {*facts.facts, *(model.predicate(name).name for name in closed)}
    shut |= {atom.predicate for atom in inputs}
    stated = {
        fact for name in {a.predicate for a in [*inputs, *outputs]} for fact in facts.atoms(name)
    }
    if both := stated.intersection(inputs):
        raise InputError(f"{min(both)} is both an input and a fact")
    asked = Evidence.of({atom: None for atom in [*inputs, *outputs] if atom not in stated})
    world = World(model, Evidence.joined([facts, asked]), set(model.predicates) - shut)
    features = features_of(expand(model, world.constants), world.constants)
    ids = np.array([world.atom_id(atom) for atom in [*inputs, *outputs]], np.int64)
    grounding = ground(world, features, ids[world.states(ids) == UNKNOWN])

    soft = [number for number, copy in enumerate(features.copies) if not copy.rule.hard]
    clause, feature, count = grounding.terms
    if max(len(clause), len(features.clauses)) * len(soft) > limits.COMPILED_CELLS:
        raise LimitError(
            f"{len(clause):,} ground clauses with {len(soft):,} weights are too many to compile"
        )
    fractions = np.zeros((len(features.clauses), len(soft)))
    column = {number: position for position, number in enumerate(soft)}
    for share in features.shares:
        if share.copy in column:
            fractions[share.clause, column[share.copy]] += share.fraction
    shares = add_up(clause, count[:, None] * fractions[feature], len(grounding.network.weights))
    copies = [features.copies[number] for number in soft]
    parameters = [Parameter(c.rule, c.position, c.constants, c.text) for c in copies]
    return Compiled(Structure(grounding, shares, inputs, outputs, steps), parameters, outputs)

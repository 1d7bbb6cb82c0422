"""Ask the model, for a whole sheet at once, what the debrief needs to know."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from musterpoint.awareness.assessment import Assessment
from musterpoint.awareness.explanation import influences
from musterpoint.awareness.model import AwarenessModel
from musterpoint.awareness.profile import ProfileLike
from musterpoint.awareness.sheets.sheet import truth
from musterpoint.awareness.vocabulary import HITR, Vocabulary, label, phase_name, phase_of
from musterpoint.mln import FALSE, TRUE, UNOBSERVED, Atom
from musterpoint.report.debrief.findings import EVEN, Estimate, Factor, WhatIf

# Cues that count only together, such as attending to an announcement and following it.
Response = tuple[Atom, ...]

_WORTH_TELLING = 0.05
# Trying each cue against a whole drill takes time that grows steeply with its phases.
PHASES_TOGETHER = 2


def by_phase(assessment: Assessment, expert: ProfileLike) -> list["Estimates"]:
    """The estimates to consult for each phase."""
    phases = assessment.sheet.phases
    if phases <= PHASES_TOGETHER:
        return [Estimates(assessment, expert, None)] * phases
    return [Estimates(assessment, expert, phase) for phase in range(phases)]


def _one_phase(whole: Assessment, phase: int) -> tuple[Assessment, list[int]]:
    """One phase's cues assessed as a drill of their own, and their columns in the sheet."""
    sheet, model = whole.sheet, whole.model
    columns = [n for n, cue in enumerate(sheet.cues) if phase_of(cue) in (phase, None)]
    cues = tuple(_moved(sheet.cues[column], 0) for column in columns)
    values = np.ascontiguousarray(sheet.values[:, columns])
    sheet = replace(
        sheet, cues=cues, values=values, outcomes=(), observed=sheet.observed[:, :0], phases=1
    )
    own = AwarenessModel(model.site, model.profile, 1, cues)
    own.rates = model.rates[columns]
    return Assessment(sheet, own, *own.evaluator.marginals(values)), columns


def _moved(atom: Atom, phase: int) -> Atom:
    if phase_of(atom) is None:
        return atom
    return Atom(atom.predicate, (*atom.args[:-1], phase_name(phase)))


class Estimates:
    """An assessment, with an expert's beliefs and each cue's influence beside it.

    Given a `phase`, all but the estimates themselves come from that phase's cues alone. `cues`
    and `queries` give each atom's column here, and `columns` are those cues' in the whole sheet.
    """

    def __init__(self, whole: Assessment, expert: ProfileLike, phase: int | None) -> None:
        part, self.columns = whole, list(range(len(whole.sheet.cues)))
        if phase is not None:
            part, self.columns = _one_phase(whole, phase)
        self.sheet, self.model = sheet, model = part.sheet, part.model
        self.words = model.vocabulary
        self._real = {a: _moved(a, phase) if phase else a for a in (*sheet.cues, *model.queries)}
        self.cues = {self._real[cue]: column for column, cue in enumerate(sheet.cues)}
        self.queries = {self._real[query]: column for column, query in enumerate(model.queries)}
        # The user's own rules may have cues and beliefs that the expert's lack.
        known = set(Vocabulary(model.site, expert).atoms("cue", sheet.phases))
        self._shared = [column for column, cue in enumerate(sheet.cues) if cue in known]
        cues = [sheet.cues[column] for column in self._shared]
        self.expert = AwarenessModel(model.site, expert, sheet.phases, cues)
        # Blanks are filled in at the same rates, so that only the reading of cues differs.
        self.expert.rates = model.rates[self._shared]
        self._influences = influences(part)
        self._values = whole.probabilities[:, [whole.queries.index(q) for q in self.queries]]
        self._observed = whole.sheet.labels(list(self.queries))
        self._experts = self.expert_beliefs(sheet.values)
        self._with: dict[Response, NDArray[np.float64]] = {}
        self._alone: dict[Response, NDArray[np.float64]] = {}

    def expert_beliefs(self, rows: NDArray[np.int8]) -> NDArray[np.float64]:
        """The expert's beliefs in the columns of our queries; nan for one that it lacks."""
        beliefs = self.expert.beliefs(np.ascontiguousarray(rows[:, self._shared]))
        theirs = {query: column for column, query in enumerate(self.expert.queries)}
        padded = np.pad(beliefs, ((0, 0), (0, 1)), constant_values=np.nan)
        return padded[:, [theirs.get(query, -1) for query in self.model.queries]]

    def shown_beliefs(self, rows: NDArray[np.int8]) -> NDArray[np.float64]:
        """The beliefs that follow from the true cues alone."""
        return self.model.beliefs((rows == TRUE).astype(np.int8))

    def cue(self, row: int, cue: Atom) -> bool | None:
        return truth(self.sheet.values[row, self.cues[cue]]) if cue in self.cues else None

    def estimate(self, row: int, query: Atom) -> Estimate | None:
        if (column := self.queries.get(query)) is None:
            return None
        expert, (low, high) = float(self._experts[row, column]), self._ranges
        return Estimate(
            label(query),
            self.words.says(query),
            float(self._values[row, column]),
            None if expert != expert else expert,
            float(low[row, column]),
            float(high[row, column]),
            truth(self._observed[row, column]),
        )

    def factors(self, row: int, query: Atom, responses: Sequence[Response]) -> Iterator[Factor]:
        """The cues behind a belief, largest effect first."""
        column, phase = self.queries[query], phase_of(query)
        belief = self._influences.belief(row, column)
        owner = {cue: response for response in responses for cue in response}
        strong = [
            effect._replace(cue=self._real[effect.cue])
            for effect in belief.effects
            if abs(effect.change) >= _WORTH_TELLING
        ]
        for _, run in groupby(strong, lambda e: (round(e.change, 4), owner.get(e.cue, (e.cue,)))):
            first, *rest = run
            wording = self._phrase([first.cue, *(effect.cue for effect in rest)], phase)
            yield Factor("helped" if first.change > 0 else "misled", wording, first.if_false)
        told = {effect.cue for effect in strong}
        for response in responses:
            states = [self.cue(row, cue) for cue in response]
            # Where two responses say the same, taking one away changes nothing.
            if all(states) and told.isdisjoint(response):
                if (value := float(self._only(response)[column])) > EVEN + _WORTH_TELLING:
                    yield Factor("enough", self._phrase(response, phase), value)
            elif None in states and False not in states:
                value = float(self._given(response)[row, column])
                if abs(value - belief.probability) >= _WORTH_TELLING:
                    yield Factor("open", self._lacking(row, response, phase), value)

    def what_ifs(self, row: int, query: Atom, responses: Sequence[Response]) -> list[WhatIf]:
        """The missed responses that would have raised a belief, best first."""
        found, column = [], self.queries[query]
        for response in responses:
            if any(self.cue(row, cue) is False for cue in response):
                value = float(self._given(response)[row, column])
                if value - self._values[row, column] >= _WORTH_TELLING:
                    found.append(WhatIf(self._lacking(row, response, phase_of(query)), value))
        return sorted(found, key=lambda what_if: -round(what_if.value, 4))

    def _lacking(self, row: int, response: Response, phase: int | None) -> str:
        return self._phrase([cue for cue in response if not self.cue(row, cue)], phase)

    def _phrase(self, cues: Sequence[Atom], phase: int | None) -> str:
        """Cues as one phrase: "hearing the general alarm and acting on it before ..."."""
        nouns, last = [], ""
        for cue in sorted(cues, key=lambda cue: cue.predicate == HITR):
            noun = self.words.noun(cue, phase_of(cue) != phase)
            subject = self.words.site.wording(cue.args[0]) if cue.args else ""
            nouns.append(noun.replace(subject, "it") if subject and subject == last else noun)
            last = subject
        return " and ".join(filter(None, (", ".join(nouns[:-1]), nouns[-1])))

    @cached_property
    def _ranges(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each belief with the blanks all set against it, and all set for it."""
        values, found = self.sheet.values, self._influences
        low, high = self._values.copy(), self._values.copy()
        rows = np.flatnonzero((values == UNOBSERVED).any(1))
        given = values[rows]
        for column in range(len(self.queries) if len(rows) else 0):
            # A blank with no effect as things stand may still be half of a response.
            helps = found.if_true[rows, :, column] >= found.if_false[rows, :, column] - 1e-6
            for bound, pick, fill in ((low, np.minimum, ~helps), (high, np.maximum, helps)):
                filled = np.where(given == UNOBSERVED, np.where(fill, TRUE, FALSE), given)
                beliefs = self.model.beliefs(filled.astype(np.int8))[:, column]
                bound[rows, column] = pick(bound[rows, column], beliefs)
        return low, high

    def _given(self, response: Response) -> NDArray[np.float64]:
        """Everybody's beliefs, had they made this response."""
        if response not in self._with:
            rows = self.sheet.values.copy()
            rows[:, [self.cues[cue] for cue in response]] = TRUE
            self._with[response] = self.model.beliefs(rows)
        return self._with[response]

    def _only(self, response: Response) -> NDArray[np.float64]:
        if response not in self._alone:
            row = np.array([[cue in response for cue in self.cues]], np.int8)
            self._alone[response] = self.model.beliefs(row)[0]
        return self._alone[response]

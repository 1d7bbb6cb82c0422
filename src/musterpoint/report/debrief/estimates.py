"""Ask the model, for a whole sheet at once, what the debrief needs to know."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from musterpoint.awareness.assessment import Assessment
from musterpoint.awareness.explanation import influences
from musterpoint.awareness.explanation.findings import Belief
from musterpoint.awareness.model import AwarenessModel
from musterpoint.awareness.profile import ProfileLike
from musterpoint.awareness.sheets.sheet import truth
from musterpoint.awareness.vocabulary import HITR, ST, Vocabulary, label, phase_of
from musterpoint.mln import FALSE, TRUE, UNOBSERVED, Atom
from musterpoint.report.debrief.findings import EVEN, Estimate, Factor, WhatIf

# Cues that count only together, such as attending to an announcement and following it.
Response = tuple[Atom, ...]

_WORTH_TELLING = 0.05


class Estimates:
    """An assessment, with an expert's beliefs and each cue's influence beside it."""

    def __init__(self, assessment: Assessment, expert: ProfileLike) -> None:
        self.sheet, self.model = sheet, model = assessment.sheet, assessment.model
        self.words = model.vocabulary
        self.cues = {cue: column for column, cue in enumerate(sheet.cues)}
        self.queries = {query: column for column, query in enumerate(model.queries)}
        # The user's own rules may have cues and beliefs that the expert's lack.
        known = set(Vocabulary(model.site, expert).atoms("cue", sheet.phases))
        self._shared = [column for cue, column in self.cues.items() if cue in known]
        cues = [sheet.cues[column] for column in self._shared]
        self.expert = AwarenessModel(model.site, expert, sheet.phases, cues)
        self.influences = influences(assessment)
        self._values, self._observed = assessment.probabilities, assessment.observed
        self._experts = self.expert_beliefs(sheet.values)
        self._with: dict[tuple[Response, Atom], NDArray[np.float64]] = {}
        self._alone: dict[Response, NDArray[np.float64]] = {}

    def expert_beliefs(self, rows: NDArray[np.int8]) -> NDArray[np.float64]:
        """The expert's beliefs in the columns of our queries; nan for one that it lacks."""
        beliefs = self.expert.beliefs(np.ascontiguousarray(rows[:, self._shared]))
        theirs = {query: column for column, query in enumerate(self.expert.queries)}
        padded = np.pad(beliefs, ((0, 0), (0, 1)), constant_values=np.nan)
        return padded[:, [theirs.get(query, -1) for query in self.queries]]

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

    def factors(self, row: int, belief: Belief, responses: Sequence[Response]) -> Iterator[Factor]:
        """The cues behind a belief, largest effect first."""
        told: set[Atom] = set()
        phase = phase_of(belief.query)
        strong = [effect for effect in belief.effects if abs(effect.change) >= _WORTH_TELLING]
        for _, run in groupby(strong, lambda effect: round(effect.change, 4)):
            first, *rest = run
            cues = [first.cue, *(effect.cue for effect in rest)]
            told.update(cues)
            wording = self.phrase(cues, phase)
            yield Factor("helped" if first.change > 0 else "misled", wording, first.if_false)
        # Where two responses say the same, taking one away changes nothing.
        for response in (*responses, *((cue,) for cue in belief.backers)):
            if not told.issuperset(response) and all(self.cue(row, cue) for cue in response):
                alone = float(self._only(response)[self.queries[belief.query]])
                if alone >= EVEN:
                    told.update(response)
                    yield Factor("enough", self.phrase(response, phase), alone)
        for effect in belief.unobserved:
            if abs(effect.change) >= 4 * _WORTH_TELLING:
                yield Factor("open", self.phrase([effect.cue], phase), effect.if_true)

    def what_ifs(self, row: int, query: Atom, responses: Sequence[Response]) -> list[WhatIf]:
        """The missed responses that would have raised a belief, best first."""
        found, now = [], self._values[row, self.queries[query]]
        for response in responses:
            states = [self.cue(row, cue) for cue in response]
            # Walking into a threat is no advice to give.
            if False in states and response[0].predicate != ST:
                value = float(self._given(response, query)[row])
                if value - now >= _WORTH_TELLING:
                    missed = [cue for cue, state in zip(response, states, strict=True) if not state]
                    found.append(WhatIf(self.phrase(missed, phase_of(query)), value))
        return sorted(found, key=lambda what_if: -round(what_if.value, 4))

    def phrase(self, cues: Sequence[Atom], phase: int | None) -> str:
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
        values, found = self.sheet.values, self.influences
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

    def _given(self, response: Response, query: Atom) -> NDArray[np.float64]:
        if (response, query) not in self._with:
            rows = self.sheet.changed(dict.fromkeys(response, TRUE)).values
            self._with[response, query] = self.model.beliefs(rows)[:, self.queries[query]].copy()
        return self._with[response, query]

    def _only(self, response: Response) -> NDArray[np.float64]:
        if response not in self._alone:
            row = np.array([[cue in response for cue in self.cues]], np.int8)
            self._alone[response] = self.model.beliefs(row)[0]
        return self._alone[response]

"""One phase's estimates, with their range and the cues behind them, for a whole sheet at once."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from musterpoint.awareness.sheets.sheet import Sheet, truth
from musterpoint.awareness.vocabulary import HES, HITR, R, label, phase_of
from musterpoint.mln import FALSE, TRUE, UNOBSERVED, Atom
from musterpoint.report.debrief.findings import EVEN, Estimate, Factor, WhatIf
from musterpoint.report.debrief.viewpoints import Beliefs, Cells, Rows, Viewpoint

# Cues that count only together, such as attending to an announcement and following it.
Response = tuple[Atom, ...]

_WORTH_TELLING = 0.05
_NO_EFFECT = 0.005


class Estimates:
    """`cues` and `queries` are the phase's, each with its column. `cells` are the cues' values."""

    def __init__(self, sheet: Sheet, own: Viewpoint, expert: Viewpoint | None, phase: int) -> None:
        self.phase, self.words, self._own = phase, own.model.vocabulary, own
        columns = [n for n, cue in enumerate(sheet.cues) if phase_of(cue) in (phase, None)]
        self.cues = {sheet.cues[column]: n for n, column in enumerate(columns)}
        self.cells = sheet.values[:, columns]
        queries = [q for q in own.model.queries if q.predicate in (R, HES) and phase_of(q) == phase]
        self.queries = {query: column for column, query in enumerate(queries)}
        self._values = own.beliefs(queries)
        self._experts = expert.beliefs(queries) if expert else np.full_like(self._values, np.nan)
        self._observed = sheet.labels(queries)
        self._names = [(label(query), self.words.says(query)) for query in queries]
        self._states = [list(map(truth, row)) for row in self.cells.tolist()]
        self._without, with_blank = self._with_each_cue()
        # A blank with no effect as things stand may still be half of a response.
        self._low, self._high = self._ranges(with_blank >= self._without - _NO_EFFECT)
        self._had_they: dict[Response, Beliefs] = {}
        self._alone: dict[Response, Beliefs] = {}
        self._phrases: dict[Response, str] = {}

    def cue(self, row: int, cue: Atom | None) -> bool | None:
        return self._states[row][self.cues[cue]] if cue in self.cues else None

    def value(self, row: int, query: Atom) -> float:
        return float(self._values[row, self.queries[query]])

    def estimate(self, row: int, query: Atom) -> Estimate | None:
        if (column := self.queries.get(query)) is None:
            return None
        expert = float(self._experts[row, column])
        return Estimate(
            *self._names[column],
            value=self.value(row, query),
            expert=None if math.isnan(expert) else expert,
            low=float(self._low[row, column]),
            high=float(self._high[row, column]),
            observed=truth(int(self._observed[row, column])),
        )

    def factors(self, row: int, query: Atom, responses: Sequence[Response]) -> Iterator[Factor]:
        """The cues behind a belief, largest effect first."""
        column, value = self.queries[query], self.value(row, query)
        without = dict(zip(self.cues, self._without[row, :, column].tolist(), strict=True))
        effects = {
            cue: round(value - without[cue], 4)
            for cue, state in zip(self.cues, self._states[row], strict=True)
            if state and abs(value - without[cue]) >= _WORTH_TELLING
        }
        owner = {cue: response for response in responses for cue in response}
        strongest = sorted(effects, key=lambda cue: -abs(effects[cue]))
        for (effect, _), run in groupby(strongest, lambda cue: (effects[cue], owner.get(cue, cue))):
            cues = tuple(run)
            yield Factor("helped" if effect > 0 else "misled", self._phrase(cues), without[cues[0]])
        for response in responses:
            states = [self.cue(row, cue) for cue in response]
            # Where two responses say the same, taking one away changes nothing.
            if all(states) and effects.keys().isdisjoint(response):
                if (alone := float(self._only(response)[column])) > EVEN + _WORTH_TELLING:
                    yield Factor("enough", self._phrase(response), alone)
            elif None in states and False not in states:
                given = float(self._given(response)[row, column])
                if abs(given - value) >= _WORTH_TELLING:
                    yield Factor("open", self._lacking(row, response), given)

    def what_ifs(self, row: int, query: Atom, responses: Sequence[Response]) -> list[WhatIf]:
        """The missed responses that would have raised a belief, best first."""
        found = []
        for response in responses:
            if any(self.cue(row, cue) is False for cue in response):
                given = float(self._given(response)[row, self.queries[query]])
                if given - self.value(row, query) >= _WORTH_TELLING:
                    found.append(WhatIf(self._lacking(row, response), given))
        return sorted(found, key=lambda what_if: -round(what_if.value, 4))

    def _lacking(self, row: int, response: Response) -> str:
        return self._phrase(tuple(cue for cue in response if not self.cue(row, cue)))

    def _phrase(self, cues: Response) -> str:
        """Cues as one phrase: "hearing the general alarm and acting on it before ..."."""
        if cues not in self._phrases:
            nouns, last = [], ""
            for cue in sorted(cues, key=lambda cue: cue.predicate == HITR):
                noun = self.words.noun(cue)
                subject = self.words.site.wording(cue.args[0]) if cue.args else ""
                nouns.append(noun.replace(subject, "it") if subject and subject == last else noun)
                last = subject
            self._phrases[cues] = " and ".join(filter(None, (", ".join(nouns[:-1]), nouns[-1])))
        return self._phrases[cues]

    def _varied(self, who: Rows, cells: Cells) -> Beliefs:
        return self._own.varied(who, list(self.cues), cells, list(self.queries))

    def _with_each_cue(self) -> tuple[Beliefs, Beliefs]:
        """[person, cue, query]: the beliefs with each cue false, and with each blank one true."""
        tried = np.stack([self.cells != FALSE, self.cells == UNOBSERVED])
        way, who, which = np.nonzero(tried)
        cells = self.cells[who]
        cells[np.arange(len(who)), which] = np.array([FALSE, TRUE])[way]
        beliefs = np.empty((*tried.shape, len(self.queries)))
        beliefs[:] = self._values[:, None]
        beliefs[way, who, which] = self._varied(who, cells)
        return beliefs[0], beliefs[1]

    def _ranges(self, helps: NDArray[np.bool_]) -> tuple[Beliefs, Beliefs]:
        """Each belief with the phase's blanks all set against it, and all set for it."""
        fills = np.where(np.stack([~helps, helps]), TRUE, FALSE).transpose(0, 3, 1, 2)
        cells = np.where(self.cells == UNOBSERVED, fills, self.cells).astype(np.int8)
        ways, queries, people, cues = cells.shape
        who = np.tile(np.arange(people), ways * queries)
        beliefs = self._varied(who, cells.reshape(len(who), cues))
        # Each filling was made for one query.
        bounds = beliefs.reshape(ways, queries, people, queries).diagonal(axis1=1, axis2=3)
        return np.minimum(self._values, bounds.min(0)), np.maximum(self._values, bounds.max(0))

    def _given(self, response: Response) -> Beliefs:
        """Everybody's beliefs, had they made this response."""
        if response not in self._had_they:
            cells = self.cells.copy()
            cells[:, [self.cues[cue] for cue in response]] = TRUE
            self._had_they[response] = self._varied(np.arange(len(cells)), cells)
        return self._had_they[response]

    def _only(self, response: Response) -> Beliefs:
        """The beliefs of someone who made this response and did nothing else."""
        if response not in self._alone:
            model = self._own.model
            row = np.array([[cue in response for cue in model.cues]], np.int8)
            self._alone[response] = np.full(len(self.queries), np.nan)
            if model.evaluator.possible(row).all():
                columns = list(map(model.queries.index, self.queries))
                self._alone[response] = model.beliefs(row)[0, columns]
        return self._alone[response]

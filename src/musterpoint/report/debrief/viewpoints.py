"""The model's beliefs about a whole sheet, and what they would be had one phase gone otherwise."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from musterpoint.awareness.assessment import Assessment
from musterpoint.awareness.model import AwarenessModel
from musterpoint.awareness.profile import ProfileLike
from musterpoint.awareness.vocabulary import Vocabulary, phase_of
from musterpoint.mln import TRUE, Atom

Cells = NDArray[np.int8]
Beliefs = NDArray[np.float64]
Rows = NDArray[np.intp]


class Viewpoint:
    """One model's reading of everybody's cues. It is always asked about the whole drill."""

    def __init__(
        self,
        model: AwarenessModel,
        cells: Cells,
        reached: Rows | None,
        beliefs: Beliefs | None = None,
    ) -> None:
        self.model, self._cells, self._reached = model, cells, reached
        self._beliefs = model.estimate(cells, reached)[0] if beliefs is None else beliefs
        self._variations = model.variations(cells, reached)
        self._cues = {cue: column for column, cue in enumerate(model.cues)}
        self._queries = {query: column for column, query in enumerate(model.queries)}

    @classmethod
    def of(cls, assessment: Assessment) -> "Viewpoint":
        sheet = assessment.sheet
        return cls(assessment.model, sheet.values, sheet.reached, assessment.probabilities)

    @classmethod
    def of_true_cues(cls, assessment: Assessment) -> "Viewpoint":
        """With whatever was not observed taken as false, where the hard rules allow that."""
        sheet, model = assessment.sheet, assessment.model
        cells = (sheet.values == TRUE).astype(np.int8)
        allowed = model.evaluator.possible(cells)
        return cls(model, np.where(allowed[:, None], cells, sheet.values), sheet.reached)

    @classmethod
    def of_expert(cls, assessment: Assessment, expert: ProfileLike) -> "Viewpoint":
        """The user's own rules may have cues and beliefs that the expert's lack."""
        sheet = assessment.sheet
        known = set(Vocabulary(sheet.site, expert).atoms("cue", sheet.phases))
        shared = [column for column, cue in enumerate(sheet.cues) if cue in known]
        model = AwarenessModel(sheet.site, expert, sheet.phases, [sheet.cues[n] for n in shared])
        # Blanks are filled in at the same rates, so that only the reading of cues differs.
        model.rates = assessment.model.rates[shared]
        return cls(model, np.ascontiguousarray(sheet.values[:, shared]), sheet.reached)

    def beliefs(self, queries: Sequence[Atom]) -> Beliefs:
        """[person, query], with nan for a query that the model lacks."""
        asked, columns = _shared(queries, self._queries)
        beliefs = np.full((len(self._cells), len(queries)), np.nan)
        beliefs[:, asked] = self._beliefs[:, columns]
        return beliefs

    def varied(
        self, who: Rows, cues: Sequence[Atom], cells: Cells, queries: Sequence[Atom]
    ) -> Beliefs:
        """[variant, query]: variant n is the person `who[n]` with `cues` set to `cells[n]`.

        The cues and queries are those of one phase.
        """
        given, columns = _shared(cues, self._cues)
        asked, outputs = _shared(queries, self._queries)
        beliefs, cells = self.beliefs(queries)[who], cells[:, given]
        wanted = (cells != self._cells[:, columns][who]).any(axis=1)
        if self._reached is not None and queries:
            wanted &= self._reached[who] > (phase_of(queries[0]) or 0)
        if wanted.any():
            where = np.ix_(wanted, asked)
            found = self._variations.beliefs(who[wanted], columns, cells[wanted], outputs)
            # A change that the hard rules forbid is no option, so it counts as having no effect.
            beliefs[where] = np.where(np.isnan(found), beliefs[where], found)
        return beliefs


def _shared(atoms: Sequence[Atom], columns: Mapping[Atom, int]) -> tuple[Rows, Rows]:
    """The positions of those of `atoms` that have a column, and their columns."""
    positions = [position for position, atom in enumerate(atoms) if atom in columns]
    found = [columns[atoms[position]] for position in positions]
    return np.array(positions, np.intp), np.array(found, np.intp)

"""What each person in a sheet is estimated to have understood."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from musterpoint.awareness.model import AwarenessModel
from musterpoint.awareness.profile import ProfileLike, load_profile
from musterpoint.awareness.scores import Score, score
from musterpoint.awareness.sheets import Blanks, Sheet, SheetSource, read_sheet
from musterpoint.awareness.site import SiteLike
from musterpoint.awareness.vocabulary import label
from musterpoint.mln import TRUE, UNOBSERVED, Atom

OVERALL = "all"


@dataclass(frozen=True, eq=False)
class Assessment:
    """Arrays have a row for each of the sheet's people and a column for each query.

    A probability is nan in a phase that the person never reached.
    """

    sheet: Sheet
    model: AwarenessModel
    probabilities: NDArray[np.float64]
    errors: NDArray[np.float64]  # 0 where exact; else the standard error of averaging over blanks

    @property
    def queries(self) -> tuple[Atom, ...]:
        return self.model.queries

    @property
    def observed(self) -> NDArray[np.int8]:
        return self.sheet.labels(self.queries)

    def __repr__(self) -> str:
        return f"Assessment({len(self.sheet)} people, profile {self.model.profile.name})"

    def of(self, participant: str) -> dict[str, float]:
        """One person's beliefs, keyed like "HES(FIRE,T0)", in the phases that they reached."""
        row = self.probabilities[self.sheet.index(participant)]
        pairs = zip(self.queries, row.tolist(), strict=True)
        return {label(query): value for query, value in pairs if not math.isnan(value)}

    def frame(self) -> pl.DataFrame:
        """The participant, the sheet's extra columns, and a probability for each query."""
        beliefs = pl.from_numpy(self.probabilities, list(map(label, self.queries)), orient="row")
        sheet = self.sheet
        if sheet.reached is not None:
            beliefs = beliefs.fill_nan(None)
        return pl.DataFrame([sheet.participants, *sheet.extras.iter_columns(), *beliefs])

    def scores(self) -> dict[str, Score]:
        """The score of each query that has known outcomes, and of them "all"."""
        scores = {}
        for query, cells in zip(self.sheet.outcomes, self.sheet.observed.T, strict=True):
            estimates = self.probabilities[:, self.queries.index(query)]
            if (known := (cells != UNOBSERVED) & ~np.isnan(estimates)).any():
                scores[label(query)] = score(estimates[known], cells[known] == TRUE)
        if scores:
            counts, *means = np.array(list(scores.values())).T
            brier, log_loss = np.average(means, axis=1, weights=counts).tolist()
            scores[OVERALL] = Score(int(counts.sum()), brier, log_loss)
        return scores


def assess(
    source: SheetSource,
    profile: ProfileLike = None,
    site: SiteLike = None,
    *,
    blanks: Blanks = None,
    worksheet: str | None = None,
) -> Assessment:
    """Estimate each person's beliefs from their cues alone. `source` is as for `read_sheet`."""
    profile = load_profile(profile)
    sheet = read_sheet(source, profile, site, blanks=blanks, worksheet=worksheet)
    model = AwarenessModel(sheet.site, profile, sheet.phases, sheet.cues)
    with sheet.naming_people():
        return Assessment(sheet, model, *model.estimate(sheet.values, sheet.reached))

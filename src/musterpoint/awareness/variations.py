"""What people would believe if some of their cues were changed."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from musterpoint.mln.batch.evaluator import Evaluator
from musterpoint.mln.batch.variations import Changes

Indices = NDArray[np.intp]


class Shortened(NamedTuple):
    """The model of the first phases, and where its cues and queries stand in the whole one."""

    evaluator: Evaluator
    cues: Indices
    queries: Indices


class Variations:
    """Each group of people is answered by the model of the phases that they reached."""

    def __init__(self, rows: NDArray[np.int8], groups: Iterable[tuple[Indices, Shortened]]) -> None:
        self._groups = [
            (people, short, short.evaluator.variations(rows[people][:, short.cues]))
            for people, short in groups
        ]

    def beliefs(
        self, who: Indices, columns: Indices, cells: NDArray[np.int8], queries: Indices
    ) -> NDArray[np.float64]:
        """Some beliefs of each row `who[n]`, had its `columns` held `cells[n]`; nan if hard rules
        forbid that. The columns and queries must be of a phase that these people reached."""
        values = np.empty((len(who), len(queries)))
        for people, short, variations in self._groups:
            if (mine := np.isin(who, people)).any():
                rows, inputs = (
                    np.searchsorted(people, who[mine]),
                    np.searchsorted(short.cues, columns),
                )
                outputs = np.searchsorted(short.queries, queries)
                values[mine] = variations.marginals(Changes(rows, inputs, cells[mine]), outputs)
        return values

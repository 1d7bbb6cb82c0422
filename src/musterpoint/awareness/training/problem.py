"""What is to be fitted, as plain data that can be sent to a worker."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from musterpoint.awareness.model import AwarenessModel
from musterpoint.awareness.profile import Profile
from musterpoint.awareness.site import Site
from musterpoint.mln import Atom, Fit, Prior

if TYPE_CHECKING:
    from musterpoint.mln import Likelihood


@dataclass(frozen=True, eq=False)
class Problem:
    site: Site
    start: Profile
    phases: int
    cues: tuple[Atom, ...]
    values: NDArray[np.int8]  # [person, cue]
    labels: NDArray[np.int8]  # [person, query]
    rates: NDArray[np.float64]
    deviation: float

    def __getstate__(self) -> dict[str, Any]:
        # A worker compiles the model for itself.
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def model(self) -> AwarenessModel:
        return AwarenessModel(self.site, self.start, self.phases, self.cues)

    @cached_property
    def likelihood(self) -> "Likelihood":
        return self.model.compiled.likelihood(self.values, self.labels, self.rates)

    def fit(
        self,
        counts: NDArray[np.float64] | None = None,
        without: int | None = None,
        near: NDArray[np.float64] | None = None,
    ) -> Fit:
        """Fit the people with a count of 1, leaving out one weight if asked."""
        mean = self.model.weights.copy()
        deviation = np.where([w.fixed for w in self.model.parameters], 0.0, self.deviation)
        start = (mean if near is None else near).copy()
        if without is not None:
            mean[without] = deviation[without] = start[without] = 0
        return self.likelihood.fit(Prior(mean, deviation), counts=counts, start=start)

    def predict(self, weights: NDArray[np.float64], rows: NDArray[np.int64]) -> NDArray[np.float64]:
        return self.model.compiled.bind(weights, self.rates).marginals(self.values[rows]).value

"""What is to be fitted, as plain data that can be sent to a worker."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from musterpoint.awareness.model import AwarenessModel
from musterpoint.awareness.profile import Profile
from musterpoint.awareness.site import Site
from musterpoint.mln import Atom, Prior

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

    def prior(self, without: int | None = None) -> Prior:
        """Centred on the starting profile; a weight that is left out is held at zero."""
        mean = self.model.weights.copy()
        deviation = np.where([w.fixed for w in self.model.parameters], 0.0, self.deviation)
        if without is not None:
            mean[without] = deviation[without] = 0
        return Prior(mean, deviation)

    def predict(self, weights: NDArray[np.float64], rows: NDArray[np.int64]) -> NDArray[np.float64]:
        return self.model.compiled.bind(weights, self.rates).marginals(self.values[rows]).value

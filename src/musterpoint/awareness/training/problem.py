"""What is to be fitted, as plain data that can be sent to a worker."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache
from typing import Any
from uuid import UUID, uuid4

import numpy as np
from numpy.typing import NDArray

from musterpoint.awareness.model import AwarenessModel
from musterpoint.awareness.profile import Profile
from musterpoint.awareness.site import Site
from musterpoint.mln import TRUE, UNOBSERVED, Atom, Prior
from musterpoint.mln.learning.rows.likelihood import Likelihood
from musterpoint.mln.learning.rows.objective import Objective

RATE_PRIOR_PEOPLE = 2  # the starting profile's base rate counts as this many people


@dataclass(frozen=True, eq=False)
class Problem:
    site: Site
    start: Profile
    phases: int
    cues: tuple[Atom, ...]
    values: NDArray[np.int8]  # [person, cue]
    labels: NDArray[np.int8]  # [person, query]
    shown: NDArray[np.int64]  # [cue]: its yeses in the whole sheet
    observed: NDArray[np.int64]  # [cue]: its yeses and noes
    deviation: float
    # Copies sent to a worker are equal, so that it prepares only the first.
    token: UUID = field(default_factory=uuid4)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Problem) and self.token == other.token

    def __hash__(self) -> int:
        return hash(self.token)

    def __getstate__(self) -> dict[str, Any]:
        # A worker compiles the model for itself.
        return {one.name: getattr(self, one.name) for one in fields(self)}

    @cached_property
    def model(self) -> AwarenessModel:
        return AwarenessModel(self.site, self.start, self.phases, self.cues)

    @cached_property
    def likelihood(self) -> Likelihood:
        return self.model.compiled.likelihood(self.values, self.labels, self.rates())

    def quick(self, weights: NDArray[np.float64]) -> Objective:
        """The likelihood, from draws at these weights if there are many blanks."""
        return self._quick(weights.tobytes())

    @cached_property
    def _quick(self) -> Callable[[bytes], Objective]:
        return lru_cache(1)(lambda weights: self.likelihood.quick(np.frombuffer(weights)))

    def rates(self, without: NDArray[np.int64] | slice = slice(0)) -> NDArray[np.float64]:
        """Each cue's base rate, learned from everybody but the people in these rows."""
        held = self.values[without]
        shown = self.shown - (held == TRUE).sum(0) + RATE_PRIOR_PEOPLE * self.model.rates
        return np.asarray(shown / (self.observed - (held != UNOBSERVED).sum(0) + RATE_PRIOR_PEOPLE))

    def prior(self, without: int | None = None) -> Prior:
        """Centred on the starting profile; a weight that is left out is held at zero."""
        mean = self.model.weights.copy()
        deviation = np.where([w.fixed for w in self.model.parameters], 0.0, self.deviation)
        if without is not None:
            mean[without] = deviation[without] = 0
        return Prior(mean, deviation)

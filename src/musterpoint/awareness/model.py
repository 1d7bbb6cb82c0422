"""The rules, a site and a profile, compiled for one person."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from musterpoint.awareness.atoms import label, phase_of, timeless
from musterpoint.awareness.grounding import compile_person
from musterpoint.awareness.keys import folded, narrowest, warn_of_unused_keys
from musterpoint.awareness.profile import DEFAULT_RATE, Profile, ProfileLike, load_profile
from musterpoint.awareness.site import SiteLike, load_site
from musterpoint.awareness.variations import Indices, Shortened, Variations
from musterpoint.awareness.vocabulary import Vocabulary
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError
from musterpoint.mln import Atom
from musterpoint.mln.batch.evaluator import Evaluator
from musterpoint.mln.batch.structure import RowConflict


class AwarenessModel:
    """What one person of a profile believes, on a site, given their cues in each phase.

    Name the `cues` that the rows will hold; all others are false. With `projection`, the queries
    end with what the person expects next.
    """

    def __init__(
        self,
        site: SiteLike = None,
        profile: ProfileLike = None,
        phases: int = 2,
        cues: Iterable[Atom] | None = None,
        *,
        projection: bool = False,
    ) -> None:
        if not 1 <= phases <= limits.PHASES:
            raise LimitError(f"a model has from 1 to {limits.PHASES} phases, not {phases}")
        self.site, self.profile, self.phases = load_site(site), load_profile(profile), phases
        self.vocabulary = words = Vocabulary(self.site, self.profile)
        every_cue = words.atoms("cue", phases)
        self.cues = every_cue if cues is None else tuple(cues)
        if strangers := set(self.cues).difference(every_cue):
            raise InputError(f"{label(min(strangers))} is not a cue of these {phases} phases")
        self.queries = words.atoms("query", phases)
        if projection:
            self.queries += words.atoms("projection", phases)
        self.knowledge = self.profile.knowledge.values(self.site, words.atoms("knowledge", phases))

        self.compiled, self.parameters = compile_person(
            self.site,
            self.profile.rulebook,
            phases,
            self.cues,
            self.queries,
            tuple(self.knowledge.items()),
        )
        weights = folded(self.profile.weights)
        self.weights: NDArray[np.float64] = np.array(
            [
                written if weight.fixed else narrowest(weights, (str(weight), weight.rule), written)
                for weight, written in zip(self.parameters, self.compiled.weights, strict=True)
            ],
            dtype=np.float64,
        )
        rates = folded(self.profile.rates)
        self.rates: NDArray[np.float64] = np.array(
            [
                narrowest(rates, (label(c), label(timeless(c)), c.predicate, DEFAULT_RATE), 0.5)
                for c in self.cues
            ],
            dtype=np.float64,
        )
        self._shorter: dict[int, Shortened] = {}
        in_use = [*map(label, self.knowledge), *map(str, self.parameters)]
        warn_of_unused_keys(self.profile, words, in_use)

    @cached_property
    def evaluator(self) -> Evaluator:
        return self.compiled.bind(self.weights, self.rates)

    def beliefs(self, rows: NDArray[np.int8]) -> NDArray[np.float64]:
        """The probability of each query, for rows of FALSE, TRUE or UNOBSERVED over the cues."""
        return self.evaluator.marginals(rows).value

    def estimate(
        self, rows: NDArray[np.int8], reached: Indices | None = None
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """`beliefs` and their errors. Past the phases that a row `reached`, a belief is nan."""
        if reached is None:
            return self.evaluator.marginals(rows)
        value = np.full((len(rows), len(self.queries)), np.nan)
        error = np.zeros(value.shape)
        for who, short in self._groups(reached):
            cells = who[:, None], short.queries
            try:
                value[cells], error[cells] = short.evaluator.marginals(rows[who][:, short.cues])
            except RowConflict as conflict:
                raise RowConflict(conflict.reason, int(who[conflict.row])) from None
        return value, error

    def variations(self, rows: NDArray[np.int8], reached: Indices | None) -> Variations:
        """Prepare a few hundred rows for many questions of what a change of cues would do."""
        reached = np.full(len(rows), self.phases) if reached is None else reached
        return Variations(rows, self._groups(reached))

    def _groups(self, reached: Indices) -> Iterator[tuple[Indices, Shortened]]:
        """The rows that reached each number of phases, and the model of that many."""
        for phases in np.unique(reached).tolist():
            if phases not in self._shorter:
                self._shorter[phases] = self._cut_to(phases)
            yield np.flatnonzero(reached == phases), self._shorter[phases]

    def _cut_to(self, phases: int) -> Shortened:
        if phases >= self.phases:
            return Shortened(
                self.evaluator, np.arange(len(self.cues)), np.arange(len(self.queries))
            )
        own = np.flatnonzero([(phase_of(cue) or 0) < phases for cue in self.cues])
        model = AwarenessModel(self.site, self.profile, phases, [self.cues[n] for n in own])
        kept = set(model.queries)
        queries = np.flatnonzero([query in kept for query in self.queries])
        return Shortened(model.compiled.bind(model.weights, self.rates[own]), own, queries)

    def to_profile(
        self,
        weights: ArrayLike | None = None,
        rates: ArrayLike | None = None,
        name: str | None = None,
        description: str | None = None,
    ) -> Profile:
        """The profile with new weights or rates. It keeps its own for what this model lacks."""

        def merged(
            old: Mapping[str, float], keys: Iterable[str], values: ArrayLike | None
        ) -> dict[str, float]:
            if values is None:
                return dict(old)
            spelling = {key.casefold(): key for key in old}
            pairs = zip(keys, np.asarray(values, dtype=float).tolist(), strict=True)
            return {**old, **{spelling.get(key.casefold(), key): value for key, value in pairs}}

        return replace(
            self.profile,
            name=self.profile.name if name is None else name,
            description=self.profile.description if description is None else description,
            weights=merged(self.profile.weights, map(str, self.parameters), weights),
            rates=merged(self.profile.rates, map(label, self.cues), rates),
        )

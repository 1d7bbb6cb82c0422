"""The rules, a site and a profile, compiled for one person. The only door to the engine."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from musterpoint.awareness.atoms import label, phase_name, phase_of, split_atom, timeless
from musterpoint.awareness.knowledge import site_facts
from musterpoint.awareness.profile import DEFAULT_RATE, Profile, ProfileLike, load_profile
from musterpoint.awareness.rulebook import AGENT, TIME, NamedRule, Rulebook
from musterpoint.awareness.site import SITES, Site, SiteLike, load_site
from musterpoint.awareness.vocabulary import Vocabulary
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError, suggestion, warn
from musterpoint.mln import Atom, Compiled, Evidence, compile_model
from musterpoint.mln.batch.evaluator import Evaluator
from musterpoint.mln.batch.structure import RowConflict
from musterpoint.mln.batch.variations import Changes

Indices = NDArray[np.intp]
_PERSON = "Person"


class Weight(NamedTuple):
    """One learnable weight: a rule, or its copy for some constants. A `prior` has no condition."""

    rule: str
    constants: tuple[str, ...]
    formula: str
    wording: str
    prior: bool
    fixed: bool

    def __str__(self) -> str:
        return label(Atom(self.rule, self.constants))


class _Short(NamedTuple):
    """The model of the first phases, and where its cues and queries stand in the whole one."""

    evaluator: Evaluator
    cues: Indices
    queries: Indices


class Variations:
    """Each group of people is answered by the model of the phases that they reached."""

    def __init__(self, rows: NDArray[np.int8], groups: Iterable[tuple[Indices, _Short]]) -> None:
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

        self.compiled, self.parameters = _compile(
            self.site,
            self.profile.rulebook,
            phases,
            self.cues,
            self.queries,
            tuple(self.knowledge.items()),
        )
        weights = _folded(self.profile.weights)
        self.weights: NDArray[np.float64] = np.array(
            [
                written
                if weight.fixed
                else _narrowest(weights, (str(weight), weight.rule), written)
                for weight, written in zip(self.parameters, self.compiled.weights, strict=True)
            ],
            dtype=np.float64,
        )
        rates = _folded(self.profile.rates)
        self.rates: NDArray[np.float64] = np.array(
            [
                _narrowest(rates, (label(c), label(timeless(c)), c.predicate, DEFAULT_RATE), 0.5)
                for c in self.cues
            ],
            dtype=np.float64,
        )
        self._shorter: dict[int, _Short] = {}
        self._warn_of_unused_keys()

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

    def _groups(self, reached: Indices) -> Iterator[tuple[Indices, _Short]]:
        """The rows that reached each number of phases, and the model of that many."""
        for phases in np.unique(reached).tolist():
            if phases not in self._shorter:
                self._shorter[phases] = self._cut_to(phases)
            yield np.flatnonzero(reached == phases), self._shorter[phases]

    def _cut_to(self, phases: int) -> _Short:
        if phases >= self.phases:
            return _Short(self.evaluator, np.arange(len(self.cues)), np.arange(len(self.queries)))
        own = np.flatnonzero([(phase_of(cue) or 0) < phases for cue in self.cues])
        model = AwarenessModel(self.site, self.profile, phases, [self.cues[n] for n in own])
        kept = set(model.queries)
        queries = np.flatnonzero([query in kept for query in self.queries])
        return _Short(model.compiled.bind(model.weights, self.rates[own]), own, queries)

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

    def _warn_of_unused_keys(self) -> None:
        """A profile may speak of a built-in site's constants; any other stranger may be a typo."""
        profile = self.profile
        own = [name for names in self.vocabulary.constants.values() for name in names]
        known = {name.upper() for name in own}
        used = {label(atom).upper() for atom in self.knowledge}
        used |= {str(weight).upper() for weight in self.parameters}
        used |= {label(cue).upper() for cue in self.vocabulary.atoms("cue", 1)}
        # A key may speak of a phase that this model does not reach, if what it sets has phases.
        phased = {timeless(split_atom(key)) for key in used if key.endswith("T0)")}
        heard = {alarm.sound for alarm in self.site.alarms.values()}
        keys = (*profile.weights, *profile.rates, *profile.knowledge.facts)
        atoms = [split_atom(key.upper()) for key in keys]
        atoms += [
            Atom("sounds", (meaning,))
            for sound, meaning in profile.knowledge.sounds.items()
            if sound in heard and meaning not in self.site.emergencies
        ]
        for atom in atoms:
            if not atom.args or label(atom) in used or timeless(atom) in phased:
                continue
            strangers = [name for name in timeless(atom).args if name not in known]
            if not strangers or not _built_in_constants().issuperset(strangers):
                message = f"{label(atom)} matches nothing on the site {self.site.name}"
                warn(message + suggestion(label(atom), used), profile.name)


def _built_in_constants() -> set[str]:
    return {name for site in SITES for kind in load_site(site).constants.values() for name in kind}


def _folded(values: Mapping[str, float]) -> dict[str, float]:
    return {key.casefold(): value for key, value in values.items()}


def _narrowest(values: Mapping[str, float], keys: Iterable[str], default: float) -> float:
    return next((values[key.casefold()] for key in keys if key.casefold() in values), default)


@lru_cache(maxsize=32)
def _compile(
    site: Site,
    book: Rulebook,
    phases: int,
    cues: tuple[Atom, ...],
    queries: tuple[Atom, ...],
    knowledge: tuple[tuple[Atom, bool | None], ...],
) -> tuple[Compiled, tuple[Weight, ...]]:
    """Profiles that differ only in their weights share one grounding."""
    for kind, names in site.constants.items():
        for name in book.model.constants.get(kind, ()):
            if name not in names:
                advice = suggestion(name, names)
                raise InputError(
                    f"the rules name {name}, no {kind} of the site {site.name}{advice}"
                )
    for name in book.model.constants.get(TIME, ()):
        if not re.fullmatch("T(0|[1-9][0-9]*)", name):
            raise InputError(f"the rules name the time {name}; phases are T0, T1 and so on")
    if people := book.model.constants.get(AGENT):
        raise InputError(f"the rules name the agent {people[0]}; they must hold for anybody")
    constants = {**book.model.constants, **site.constants}
    constants |= {AGENT: (_PERSON,), TIME: tuple(map(phase_name, range(phases)))}

    # Leave out projection unless it is asked for, and whatever the site has no constants for.
    asked = {atom.predicate for atom in queries}
    predicates = {
        name: predicate
        for name, predicate in book.model.predicates.items()
        if all(constants.get(kind) for kind in predicate.types)
        and (name in asked or book.terms[name].role != "projection")
    }
    # Nor can a rule about a phase that never came apply.
    later = set(book.model.constants.get(TIME, ())).difference(constants[TIME])
    rules = [
        named
        for named in book.rules
        if named.rule.predicates <= predicates.keys()
        and later.isdisjoint(re.findall(r"[\w'-]+", named.rule.text))
    ]
    model = replace(
        book.model,
        predicates=predicates,
        constants={kind: names for kind, names in constants.items() if names},
        rules=tuple(named.rule for named in rules),
    )
    facts = dict.fromkeys(site_facts(site, phases), True) | dict(knowledge)

    def personal(atoms: tuple[Atom, ...]) -> list[Atom]:
        return [Atom(atom.predicate, (_PERSON, *atom.args)) for atom in atoms]

    compiled = compile_model(
        model,
        Evidence.of({atom: value for atom, value in facts.items() if atom.predicate in predicates}),
        inputs=personal(cues),
        outputs=personal(queries),
        stages=[-1 if (phase := phase_of(query)) is None else phase for query in queries],
        closed=[name for name in predicates if name not in asked],
    )
    return compiled, tuple(_weight(rules[p.index], p.constants) for p in compiled.parameters)


def _weight(named: NamedRule, constants: tuple[str, ...]) -> Weight:
    rule = named.rule
    alone = rule.text.count("(") == 1
    return Weight(named.name, constants, rule.text, named.wording, alone, rule.fixed)

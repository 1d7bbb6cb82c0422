"""Grounds the rules for one person on a site."""

import re
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from musterpoint.awareness.atoms import label, phase_name, phase_of
from musterpoint.awareness.knowledge import site_facts
from musterpoint.awareness.rulebook import AGENT, TIME, NamedRule, Rulebook
from musterpoint.awareness.site import Site
from musterpoint.common.errors import InputError, suggestion
from musterpoint.mln import Atom, Compiled, Evidence, compile_model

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


@lru_cache(maxsize=32)
def compile_person(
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

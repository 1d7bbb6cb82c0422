"""A rules file, with the names, roles and wording that its comments give."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import NamedTuple

from musterpoint.awareness.site import DATA
from musterpoint.common.errors import InputError
from musterpoint.common.files import read_text
from musterpoint.mln import Model, parse_model
from musterpoint.mln.syntax.model import Predicate, Rule

AGENT, TIME = "agent", "time"
_TERM = re.compile(r"\b(cue|knowledge|site|query|projection) +(\w+) *(?::([^\n]*)|$)", re.MULTILINE)
_NAME = re.compile(r"\[([\w-]{1,64})\]")


class Term(NamedTuple):
    """A predicate as people meet it. `types` leaves out the agent; `phrases` may be empty."""

    name: str
    long_name: str
    role: str
    types: tuple[str, ...]
    personal: bool
    phrases: tuple[str, ...]


class NamedRule(NamedTuple):
    name: str
    wording: str
    rule: Rule

    @property
    def formula(self) -> str:
        """The formula without its spacing, for finding the same rule in another file."""
        return "".join(self.rule.text.split())

    @property
    def purpose(self) -> tuple[str, ...]:
        """What stays the same when a rule's conditions are revised."""
        conclusion = self.formula.rpartition("=>")[2].partition("(")[0]
        return (self.name, conclusion, *(self.rule.types[v] for v in self.rule.plus))


@dataclass(frozen=True, eq=False)
class Rulebook:
    model: Model
    terms: Mapping[str, Term]
    rules: tuple[NamedRule, ...]


def packaged_rules() -> str:
    """The text of the article's rules, to copy and change."""
    return read_text(DATA / "rules.mln")


@lru_cache(maxsize=32)
def read_rules(text: str | None, source: str = "rules") -> Rulebook:
    """The user's rules, or the packaged ones for None, followed by the projection rules."""
    if text is None:
        return _packaged()
    own = _annotate(parse_model(text, source), source, _packaged())
    if not any(term.role == "query" for term in own.terms.values()):
        raise InputError("these rules conclude nothing about an agent", source)
    return _with_projection(own)


@cache
def _packaged() -> Rulebook:
    text = f"{packaged_rules()}\n{read_text(DATA / 'projection.mln')}"
    return _annotate(parse_model(text, "rules.mln"), "rules.mln", None)


def _with_projection(own: Rulebook) -> Rulebook:
    """Add the packaged projection, unless the user's rules have one of their own."""
    if any(term.role == "projection" for term in own.terms.values()):
        return own
    packaged = _packaged()
    projections = {name for name, term in packaged.terms.items() if term.role == "projection"}
    taken = {named.name.casefold() for named in own.rules}
    added = tuple(
        named
        for named in packaged.rules
        if named.rule.predicates & projections and named.name.casefold() not in taken
    )
    needed = {name for named in added for name in named.rule.predicates} - own.terms.keys()
    terms = {name: term for name, term in packaged.terms.items() if name in needed}
    predicates = {**own.model.predicates, **{n: packaged.model.predicates[n] for n in terms}}
    rules = own.rules + added
    model = replace(own.model, predicates=predicates, rules=tuple(named.rule for named in rules))
    return Rulebook(model, {**own.terms, **terms}, rules)


def _annotate(model: Model, source: str, packaged: Rulebook | None) -> Rulebook:
    terms = {
        name: _term(predicate, model, source, packaged)
        for name, predicate in model.predicates.items()
    }
    if len({name.casefold() for name in terms}) < len(terms):
        raise InputError("two predicates differ only in letter case", source)

    familiar = {named.formula: named for named in packaged.rules} if packaged else {}
    written = {name.casefold() for rule in model.rules for name in _NAME.findall(rule.comment)}
    rules: dict[str, NamedRule] = {}
    for rule in model.rules:
        named = NamedRule(f"line-{rule.place.line}", " ".join(rule.comment.split()), rule)
        if marks := list(_NAME.finditer(rule.comment)):
            wording = " ".join(rule.comment[marks[-1].end() :].split())
            named = NamedRule(marks[-1][1], wording, rule)
        elif (same := familiar.pop(named.formula, None)) and same.name.casefold() not in written:
            named = same._replace(rule=rule)
        if named.name.casefold() in rules:
            raise InputError(f"another rule is already named [{named.name}]", rule.place)
        rules[named.name.casefold()] = named
    return Rulebook(model, terms, tuple(rules.values()))


def _term(predicate: Predicate, model: Model, source: str, packaged: Rulebook | None) -> Term:
    name, personal = predicate.name, predicate.types[:1] == (AGENT,)
    types = predicate.types[personal:]
    if AGENT in types or (personal and TIME in types[:-1]):
        raise InputError(
            f"{name} may take one {AGENT}, as its first argument, and one {TIME}, as its last",
            source,
        )
    standard = packaged.terms.get(name) if packaged else None
    if packaged and standard and (standard.types, standard.personal) != (types, personal):
        expected = ", ".join(packaged.model.predicates[name].types)
        raise InputError(f"declare {name} as {name}({expected}), or give it a new name", source)
    if not (comment := _TERM.search(predicate.comment)):
        return standard or Term(name, name, _role(name, personal, model), types, personal, ())
    role, long_name, wording = comment.groups("")
    if personal != (role in ("cue", "query", "projection")):
        must = "cannot take an" if personal else "must take, as its first argument, an"
        raise InputError(f"{name} is marked as {role}, so it {must} {AGENT}", source)
    phrases = tuple(phrase.strip() for phrase in wording.split("|") if phrase.strip())
    return Term(name, long_name, role, types, personal, phrases)


def _role(name: str, personal: bool, model: Model) -> str:
    """Unmarked, what an implication concludes about a person is a query, and the rest are cues."""
    if not personal:
        return "knowledge"
    concluded = re.compile(rf"=>(?!.*=>).*(?<![\w'-]){re.escape(name)}\s*\(", re.DOTALL)
    return "query" if any(concluded.search(rule.text) for rule in model.rules) else "cue"

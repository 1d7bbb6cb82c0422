"""A kind of person: the weights of their rules, their knowledge, base rates and attention."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from musterpoint.awareness.atoms import label, split_atom
from musterpoint.awareness.attention import PERFECT, Attention, attention_from
from musterpoint.awareness.knowledge import Knowledge
from musterpoint.awareness.rulebook import Rulebook, read_rules
from musterpoint.awareness.site import DATA, SiteLike, load_site, sound_key
from musterpoint.common import limits
from musterpoint.common.errors import InputError, listing, suggestion
from musterpoint.common.files import PathLike, read_text, write_text
from musterpoint.common.settings import Table, find_file, parse_toml, read_toml
from musterpoint.mln import Atom

FORMAT = 1
PROFILES = ("trained", "expert", "novice", "paper-d1", "paper-d2")
DEFAULT_RATE = "default"
T = TypeVar("T")


@dataclass(frozen=True)
class Profile:
    """`weights` is keyed by a rule's name, or more narrowly as in `5b(SMK_STAI)`.

    `rates` is keyed by "default", `L`, `L(GPA)` or `L(GPA,T0)`. The narrowest key wins in both.
    `rules` is the text of the profile's own rules, or None for the packaged ones.
    """

    name: str
    description: str = ""
    weights: Mapping[str, float] = field(default_factory=dict)
    knowledge: Knowledge = field(default_factory=Knowledge)
    rates: Mapping[str, float] = field(default_factory=dict)
    attention: Attention = PERFECT
    rules: str | None = None

    def __hash__(self) -> int:
        return hash((self.name, sum(sorted(self.weights.values()))))

    @property
    def rulebook(self) -> Rulebook:
        return read_rules(self.rules)

    def with_rules(self, path: PathLike) -> "Profile":
        """This profile on another `.mln` file, whose text it then carries.

        A rule with no weight written keeps the one that it has here, if it has the same formula,
        or the same name and conclusion.
        """
        text = read_text(path, limits.SETTINGS_BYTES).replace("\r\n", "\n")
        return self._on(text, read_rules(text, os.fspath(path)))

    def with_alarms_of(self, site: SiteLike) -> "Profile":
        """This kind of person, having learned what alarms sound like on another site."""
        home = load_site(site)
        sounds = {alarm.sound: alarm.emergency for alarm in home.alarms.values()}
        knowledge = replace(self.knowledge, sounds=sounds)
        return replace(self, name=f"{self.name} from {home.name}", knowledge=knowledge)

    def to_data(self) -> dict[str, Any]:
        known = self.knowledge
        facts = {key: "unknown" if value is None else value for key, value in known.facts.items()}
        data = {
            "format": FORMAT,
            "name": self.name,
            "description": self.description,
            "weights": dict(self.weights),
            "knowledge": {"open": list(known.open), **facts, "sounds": dict(known.sounds)},
            "rates": dict(self.rates),
            "attention": self.attention.to_data(),
        }
        return data if self.rules is None else {**data, "rules": self.rules}

    def to_toml(self) -> str:
        import tomli_w

        return tomli_w.dumps(self.to_data(), multiline_strings=True)

    def save(self, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
        write_text(path, self.to_toml(), inputs)

    def _on(self, text: str, book: Rulebook) -> "Profile":
        """This profile on other rules, keeping whatever still has something to apply to."""
        bare = [n for n in book.rules if n.rule.weight is None and not n.rule.hard]
        by_formula, by_purpose = {n.formula: n.name for n in bare}, {n.purpose for n in bare}
        renamed = {n.name: n.name for n in self.rulebook.rules if n.purpose in by_purpose}
        for named in self.rulebook.rules:
            if named.formula in by_formula:
                renamed[named.name] = by_formula[named.formula]
        keys = {split_atom(key): weight for key, weight in self.weights.items()}

        def kept(values: Mapping[str, T]) -> dict[str, T]:
            names = {DEFAULT_RATE, *book.terms}
            return {key: v for key, v in values.items() if split_atom(key).predicate in names}

        return replace(
            self,
            rules=text,
            weights={
                label(Atom(renamed[name], constants)): weight
                for (name, constants), weight in keys.items()
                if name in renamed
            },
            rates=kept(self.rates),
            knowledge=replace(
                self.knowledge,
                facts=kept(self.knowledge.facts),
                open=tuple(name for name in self.knowledge.open if name in book.terms),
            ),
        )


ProfileLike = Profile | PathLike | None


def load_profile(profile: ProfileLike = None) -> Profile:
    """A built-in profile by name, or a profile file. The default is `trained`."""
    if isinstance(profile, Profile):
        return profile
    if profile is None or profile in PROFILES:
        return _built_in(profile or PROFILES[0])
    return profile_from(read_toml(find_file(profile, DATA / "profiles", "profile")))


@cache
def _built_in(name: str) -> Profile:
    file = read_toml(DATA / "profiles" / f"{name}.toml")
    return profile_from(file, Profile(name) if name == PROFILES[0] else None)


def parse_profile(text: str, source: str = "profile") -> Profile:
    return profile_from(parse_toml(text, source))


def profile_from(file: Table, base: Profile | None = None) -> Profile:
    file.format(FORMAT)
    sections = ("weights", "knowledge", "rates", "attention")
    file.only("format", "name", "description", "extends", "rules", *sections)
    if parent := file.choice("extends", PROFILES, None):
        base = _built_in(parent)
    base = base or Profile("", attention=load_profile().attention)
    if "rules" in file:
        text = file.text("rules")
        base = base._on(text, read_rules(text, f"{file.source}: rules"))
    book = base.rulebook

    def weight(table: Table, key: str) -> float:
        return table.number(key, low=-limits.PROFILE_WEIGHT, high=limits.PROFILE_WEIGHT)

    def rate(table: Table, key: str) -> float:
        return table.number(key, low=0, high=1)

    soft = {n.name: n.name for n in book.rules if not n.rule.hard}
    weights = _entries(file.table("weights"), soft, weight, base.weights)
    if not weights and base.rules is None:
        raise file.error('it has no weights; add some, or start with extends = "trained"')
    cues = {DEFAULT_RATE: DEFAULT_RATE, **_predicates(book, "cue")}
    return Profile(
        file.text("name", Path(file.source).stem),
        file.text("description", ""),
        weights,
        _knowledge(file.table("knowledge"), book, base.knowledge),
        _entries(file.table("rates"), cues, rate, base.rates),
        attention_from(file.table("attention"), base.attention),
        base.rules,
    )


def _predicates(book: Rulebook, role: str) -> dict[str, str]:
    terms = [term for term in book.terms.values() if term.role == role]
    return {word: term.name for term in terms for word in (term.name, term.long_name)}


def _knowledge(table: Table, book: Rulebook, base: Knowledge) -> Knowledge:
    def truth(table: Table, key: str) -> bool | None:
        if isinstance(table.raw(key), str):
            word = table.choice(key, ("true", "false", "unknown"))
            return None if word == "unknown" else word == "true"
        return table.flag(key)

    names, sounds = _predicates(book, "knowledge"), table.table("sounds")
    return Knowledge(
        _entries(table, names, truth, base.facts, skip=("open", "sounds")),
        tuple(names[n] for n in table.choices("open", names)) if "open" in table else base.open,
        {sound_key(sound): sounds.text(sound).strip().upper() for sound in sounds},
    )


def _entries(
    table: Table,
    names: Mapping[str, str],
    read: Callable[[Table, str], T],
    inherited: Mapping[str, T],
    skip: tuple[str, ...] = (),
) -> dict[str, T]:
    """Values keyed by `name` or `name(constants)`. A key replaces the inherited ones it covers."""
    folded = {word.casefold(): name for word, name in names.items()}
    own: dict[Atom, T] = {}
    for key in table:
        if key.casefold() in skip:
            continue
        try:
            name, constants = split_atom(key)
        except InputError as error:
            raise table.error(str(error), key) from None
        if name.casefold() not in folded:
            advice = suggestion(name, names) or f"; expected one of {listing(names)}"
            raise table.error(f"the rules have nothing of that name to set{advice}", key)
        atom = Atom(folded[name.casefold()], tuple(constant.upper() for constant in constants))
        if atom in own:
            raise table.error("this is set twice", key)
        own[atom] = read(table, key)

    def covered(atom: Atom) -> bool:
        wider = (Atom(atom.predicate, atom.args[:n]) for n in range(len(atom.args) + 1))
        return Atom(DEFAULT_RATE, ()) in own or any(key in own for key in wider)

    kept = {key: value for key, value in inherited.items() if not covered(split_atom(key))}
    return kept | {label(atom): value for atom, value in own.items()}

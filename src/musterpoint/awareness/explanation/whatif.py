"""Explaining one person, as recorded or with some cues changed."""

import re
from collections.abc import Iterable, Mapping, Sequence

from musterpoint.awareness.assessment import assess
from musterpoint.awareness.explanation.findings import Change
from musterpoint.awareness.explanation.influence import Influence
from musterpoint.awareness.explanation.person import Explanation
from musterpoint.awareness.explanation.sounded import sounded_alarms
from musterpoint.awareness.profile import ProfileLike, load_profile
from musterpoint.awareness.sheets import Blanks, SheetSource, read_sheet
from musterpoint.awareness.sheets.cells import ADVICE, cell_value
from musterpoint.awareness.sheets.sheet import truth
from musterpoint.awareness.site import SiteLike
from musterpoint.awareness.vocabulary import Vocabulary, label
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError
from musterpoint.mln import FALSE, UNOBSERVED, Atom

Changes = str | Iterable[str] | Mapping[str, bool | None]

_SETTING = re.compile(r"([^=]+)=(?:\s*+([^\s,;=(]++)(?!\s*\())?[\s,;]*")


def explain(
    source: SheetSource,
    participant: str,
    changes: Changes = (),
    profile: ProfileLike = None,
    site: SiteLike = None,
    *,
    blanks: Blanks = None,
    worksheet: str | None = None,
    sounded: Sequence[str | None] | None = None,
) -> Explanation:
    """Say which cues shaped a person's beliefs, after any `changes` such as "L(PAPA,T1)=1".

    `sounded` names the alarm of each of their phases. By default it is read off the sheet.
    """
    profile = load_profile(profile)
    sheet = read_sheet(source, profile, site, blanks=blanks, worksheet=worksheet)
    vocabulary = Vocabulary(sheet.site, profile)
    settings = parse_changes(changes, vocabulary)
    row = sheet.index(participant)
    person = sheet.take([row])
    supposed = person.changed(settings).trimmed()
    cues, queries = len(supposed.cues), len(vocabulary.atoms("query", supposed.phases))
    if cues * queries > limits.INFLUENCE_CELLS:
        raise LimitError(
            f"{cues:,} cues times {queries:,} beliefs are past the limit of "
            f"{limits.INFLUENCE_CELLS:,} that can be explained; leave out some phases",
            sheet.source,
        )
    # A what-if changes what the person perceived, and not which alarms sounded.
    names = [*sheet.site.alarms, None]
    if sounded is None:
        sounded = [names[alarm] for alarm in sounded_alarms(sheet, sheet.site)[row]]
    elif len(sounded) > sheet.phases or not set(sounded).issubset(names):
        raise InputError(f"sounded takes up to {sheet.phases} of the site's alarms, or None")
    alarms = [names[alarm] for alarm in sounded_alarms(supposed, sheet.site)[0]]
    own = person.trimmed().phases
    alarms[:own] = [*sounded, *[None] * own][:own]

    assessment = assess(supposed, profile)
    influence, name = Influence(assessment, alarms), person.participants[0]
    before = assess(person, profile).of(name) if settings else {}
    recorded = dict(zip(person.cues, person.values[0].tolist(), strict=True))
    return Explanation(
        name,
        profile.name,
        vocabulary,
        tuple(b._replace(before=before.get(label(b.query))) for b in influence.beliefs()),
        influence.best_missed(),
        tuple(
            Change(cue, truth(recorded.get(cue, FALSE)), truth(value))
            for cue, value in settings.items()
        ),
    )


def parse_changes(changes: Changes, vocabulary: Vocabulary) -> dict[Atom, int]:
    """Read what-ifs. One text may hold several, as in "L(PAPA,T1)=1 BST(PAPA,T1)=no"."""
    if isinstance(changes, Mapping):
        pairs = [(name, "" if value is None else str(value)) for name, value in changes.items()]
    else:
        pairs = []
        for text in [changes] if isinstance(changes, str) else changes:
            position = 0
            while setting := _SETTING.match(text, position):
                pairs.append((setting[1], setting[2] or ""))
                position = setting.end()
            if rest := text[position:].strip():
                raise InputError(f"cannot read the what-if {rest[:100]!r}; write it as CUE=1 or =0")
    settings: dict[Atom, int] = {}
    for name, text in pairs:
        place = f"what-if {name.strip()[:100]}={text[:20]}"
        try:
            cue = vocabulary.parse(name)
        except InputError as error:
            raise InputError(str(error), place) from None
        if vocabulary.role(cue) != "cue":
            raise InputError("only a cue can be set; outcomes are never used as evidence", place)
        value = cell_value(text) if text else UNOBSERVED
        if value is None:
            raise InputError(ADVICE, place)
        if settings.setdefault(cue, value) != value:
            raise InputError("this cue is also set to another value", place)
    return settings

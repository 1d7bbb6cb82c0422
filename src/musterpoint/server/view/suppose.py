"""One person's beliefs, given cues that the page switches. This runs in a worker process."""

from collections.abc import Iterable
from functools import cache
from importlib import import_module

from pydantic_core import to_json

from musterpoint.awareness.article import PARTICIPANTS
from musterpoint.awareness.atoms import label, phase_of, timeless
from musterpoint.awareness.explanation.whatif import explain, parse_changes
from musterpoint.awareness.profile import Profile, load_profile
from musterpoint.awareness.sheets import Sheet, read_sheet
from musterpoint.awareness.site import Site, load_site
from musterpoint.awareness.vocabulary import Vocabulary
from musterpoint.common.errors import InputError
from musterpoint.mln import FALSE, TRUE, UNOBSERVED, Atom


def supposed(
    site: Site, profile: Profile, phases: int, shown: list[str], unobserved: list[str]
) -> bytes:
    words = Vocabulary(site, profile)
    atoms = words.atoms("cue", phases)
    cells = parse_changes({**dict.fromkeys(unobserved), **dict.fromkeys(shown, True)}, words)
    if late := cells.keys() - set(atoms):
        raise InputError(f"{label(min(late))} is past the {phases} phase(s) asked for")
    sheet = Sheet.of(["person"], {a: [cells.get(a, FALSE)] for a in atoms}, words, phases=phases)
    explanation = explain(sheet, "person", (), profile, site)
    paragraphs = explanation.paragraphs()
    told = {paragraph.query: paragraph.sentences for paragraph in paragraphs}
    cues: dict[Atom, list[Atom]] = {}
    for atom in atoms:
        cues.setdefault(timeless(atom), []).append(atom)
    reply = {
        "cues": [
            {"name": label(cue), "wording": words.says(own[0]), "atoms": list(map(label, own))}
            for cue, own in cues.items()
        ],
        "beliefs": [
            {
                "name": label(belief.query),
                "wording": words.says(belief.query),
                "phase": -1 if (phase := phase_of(belief.query)) is None else phase,
                "probability": belief.probability,
                "sentences": told.get(belief.query, []),
            }
            for belief in explanation.beliefs
        ],
        "advice": " ".join(paragraphs[-1].sentences),
        "presets": _presets() if site == load_site() else [],
    }
    return to_json(reply)


def warm_up() -> None:
    """Pay for imports before anybody waits for them."""
    import_module("musterpoint.server.hosting.findings")
    supposed(load_site(), load_profile(), 1, [], [])


@cache
def _presets() -> list[dict[str, object]]:
    """The article's participants."""
    sheet = read_sheet(PARTICIPANTS)

    def cues(row: Iterable[int], value: int) -> list[str]:
        return [label(cue) for cue, cell in zip(sheet.cues, row, strict=True) if cell == value]

    return [
        {"name": name, "shown": cues(row, TRUE), "unobserved": cues(row, UNOBSERVED)}
        for name, row in zip(sheet.participants, sheet.values.tolist(), strict=True)
    ]

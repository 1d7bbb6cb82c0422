"""What each event is about: an area of the deck, or a name from the site."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from musterpoint.awareness.site import Site
from musterpoint.drill.deck import Deck
from musterpoint.drill.logs.events import SUBJECTS, Kind, fold
from musterpoint.drill.logs.rows import Codes, Rows, unknown

_MAY_BE_BLANK = (Kind.ALARM_END, Kind.ANNOUNCEMENT_END)


def read_subjects(rows: Rows, site: Site, deck: Deck | None) -> tuple[tuple[str, ...], Codes]:
    """The areas, and each event's subject as a position among those of its kind, or -1."""
    texts, codes = rows.distinct("subject")
    subject = np.full(len(codes), -1, np.int32)

    def used(kind: Kind) -> list[int]:
        return np.flatnonzero(np.bincount(codes[rows.kind == kind])).tolist()

    def resolve(kind: Kind, what: str, names: list[str], spellings: Mapping[str, int]) -> None:
        positions, own = np.full(len(texts), -1, np.int32), rows.kind == kind
        for code in used(kind):
            text = texts[code]
            positions[code] = spellings.get(text.casefold(), spellings.get(_loose(text), -1))
            if positions[code] < 0 and (text or kind not in _MAY_BE_BLANK):
                place = rows.place(int(np.argmax(own & (codes == code))), "subject")
                raise unknown(text, what, names, place, f" on the site {site.name}")
        subject[own] = positions[codes[own]]

    areas = [area.name for area in deck.areas] if deck else []
    spellings = _spellings({area.name: area.label for area in deck.areas} if deck else {})
    for text in filter(None, (texts[code] for code in used(Kind.ENTER))):
        if text.casefold() not in spellings and _loose(text) not in spellings:
            spellings[text.casefold()] = len(areas)
            areas.append(text)
    resolve(Kind.ENTER, "area", areas, spellings)
    for kind, what in SUBJECTS.items():
        wordings = {name: site.wording(name) for name in site.constants[what]}
        resolve(kind, what, list(wordings), _spellings(wordings))
    return tuple(areas), subject


def _spellings(wordings: Mapping[str, str]) -> dict[str, int]:
    """Each name's position, under the name and under each looser spelling that is its alone."""
    loose = [{_loose(name), _loose(wording)} - {""} for name, wording in wordings.items()]
    counts = Counter(spelling for own in loose for spelling in own)
    spellings = {
        spelling: position
        for position, own in enumerate(loose)
        for spelling in own
        if counts[spelling] == 1
    }
    return spellings | {name.casefold(): position for position, name in enumerate(wordings)}


def _loose(text: str) -> str:
    """So that "Mess hall" is MESSHALL, and "general alarm" is "the general alarm"."""
    article, _, rest = text.partition(" ")
    return fold(rest if rest and article in ("the", "The", "a", "an") else text)

"""The ways in which people write yes, no and not observed."""

import re
import unicodedata

from musterpoint.mln import FALSE, TRUE, UNOBSERVED

CROSS = "x"
TICKS = frozenset("✓✔☑√✅")

# Spreadsheets in other languages save TRUE and FALSE in their own words.
_YES = "yes y true t ja sann sand wahr waar vrai oui verdadero verdadeiro"
_NO = "no n false f nei nej nein nee usann falsk falsch onwaar faux non falso ☐"
_UNSEEN = "?|na|n/a|n.a.|#n/a|nan|null|unknown|unobserved|not observed|not reported"
_MEANINGS = {
    **dict.fromkeys([*_YES.split(), CROSS, *TICKS], TRUE),
    **dict.fromkeys(_NO.split(), FALSE),
    **dict.fromkeys(_UNSEEN.split("|"), UNOBSERVED),
}
ADVICE = "write 1, yes or x for true, 0 or no for false, and nothing or ? for not observed"


def plain(text: str) -> str:
    """Text without differences of case, width, spacing or invisible marks."""
    visible = re.sub("[\u200b-\u200f\u2060\ufe0f\ufeff]", "", text)
    return " ".join(unicodedata.normalize("NFKC", visible).casefold().split())


def cell_value(text: str) -> int | None:
    """FALSE, TRUE or UNOBSERVED, or None for text that could mean anything else."""
    word = plain(text).removeprefix("'")
    if number := re.fullmatch(r"([01])([.,]0*)?", word):
        return TRUE if number[1] == "1" else FALSE
    return _MEANINGS.get(word)

"""The article's five participants, assessed beside the figures that it gives."""

from typing import NamedTuple

import polars as pl

from musterpoint.awareness.assessment import assess
from musterpoint.awareness.explanation.whatif import parse_changes
from musterpoint.awareness.profile import ProfileLike
from musterpoint.awareness.scores import Score, score
from musterpoint.awareness.sheets import read_sheet
from musterpoint.awareness.site import DATA
from musterpoint.awareness.vocabulary import Vocabulary
from musterpoint.mln import Atom

PARTICIPANTS = DATA / "participants.csv"
PUBLISHED = DATA / "published.csv"


class Figure(NamedTuple):
    """One probability from the article's prose, beside ours."""

    participant: str
    what_if: str
    query: Atom
    observed: bool | None
    published: float
    calibrated: float  # by the paper profile of the person's group, which was fitted to these
    estimate: float


def article_figures(profile: ProfileLike = None) -> list[Figure]:
    """Every figure that the article gives, with the estimate of `profile`."""
    sheet, vocabulary = read_sheet(PARTICIPANTS), Vocabulary()
    figures = []
    for name, what_if, query, published, observed in pl.read_csv(PUBLISHED.read_bytes()).rows():
        person = sheet.take([sheet.index(name)]).changed(parse_changes(what_if or "", vocabulary))
        paper = f"paper-d{person.extras['group'][0]}"
        calibrated, estimate = (assess(person, one).of(name)[query] for one in (paper, profile))
        outcome = None if observed is None else bool(observed)
        atom = vocabulary.parse(query)
        figures.append(Figure(name, what_if or "", atom, outcome, published, calibrated, estimate))
    return figures


def figure_scores(figures: list[Figure]) -> tuple[Score, Score]:
    """The article's score and ours, on the figures whose outcome is known."""
    known = [figure for figure in figures if figure.observed is not None]
    happened = [bool(figure.observed) for figure in known]
    published, ours = [f.published for f in known], [f.estimate for f in known]
    return score(published, happened), score(ours, happened)

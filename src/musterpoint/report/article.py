"""The article's participants for the terminal: our estimates beside its figures."""

from collections.abc import Iterator, Sequence

from musterpoint.awareness.article import PARTICIPANTS, Figure, article_figures, figure_scores
from musterpoint.awareness.assessment import Assessment, assess
from musterpoint.awareness.atoms import timeless
from musterpoint.awareness.vocabulary import label
from musterpoint.mln import FALSE, TRUE, UNOBSERVED
from musterpoint.report.terminal import format_prose, format_table

_OUTCOMES = {TRUE: "yes", FALSE: "no", UNOBSERVED: ""}


def format_article() -> str:
    """Each figure of the article, and each other observed outcome, beside our estimate."""
    figures, assessment = article_figures(), assess(PARTICIPANTS)
    columns = [assessment.model.profile.name, "article", "calibrated"]
    recorded = _recorded_rows(figures, assessment)
    return "\n\n".join(
        [
            "What five real participants understood (Danial, Smith, Khan and Veitch, 2019)",
            format_table(["person", "belief", "observed", *columns], recorded, left=3),
            format_table(["person", "what if", "belief", *columns], _what_if_rows(figures), left=3),
            *map(format_prose, _notes(figures, assessment)),
        ]
    )


def _recorded_rows(figures: Sequence[Figure], assessment: Assessment) -> Iterator[list[str]]:
    published = {(one.participant, one.query): one for one in figures if not one.what_if}
    observed = assessment.observed
    for row, person in enumerate(assessment.sheet.participants):
        for column, query in enumerate(assessment.queries):
            start = [person, label(query), _OUTCOMES[observed[row, column]]]
            if figure := published.get((person, query)):
                yield [*start, *_numbers(figure)]
            elif observed[row, column] != UNOBSERVED:
                yield [*start, f"{assessment.probabilities[row, column]:.2f}", "", ""]


def _what_if_rows(figures: Sequence[Figure]) -> Iterator[list[str]]:
    for figure in figures:
        if figure.what_if:
            first, *rest = figure.what_if.split()
            yield [figure.participant, first, label(figure.query), *_numbers(figure)]
            yield from (["", change, "", "", "", ""] for change in rest)


def _numbers(figure: Figure) -> list[str]:
    return [f"{value:.2f}" for value in (figure.estimate, figure.published, figure.calibrated)]


def _notes(figures: list[Figure], assessment: Assessment) -> list[str]:
    name, words = assessment.model.profile.name, assessment.model.vocabulary
    published, ours = figure_scores(figures)
    gap = max(abs(figure.calibrated - figure.published) for figure in figures)
    asked = dict.fromkeys(timeless(figure.query) for figure in figures)
    key = "; ".join(f"{label(query)}: {words.says(query)}" for query in asked)
    return [
        f"{key}. T0 is the fire and T1 the evacuation.",
        f"Brier score on the {ours.outcomes} figures with a known outcome (lower is better): "
        f"{ours.brier:.3f} for the {name} profile and {published.brier:.3f} for the article. "
        "These cases were in view when our weights were chosen, so this is no validation.",
        "Calibrated: the paper-d1 and paper-d2 profiles, which were fitted to the article's "
        f"figures and meet all {len(figures)} within {gap:.3f}.",
    ]

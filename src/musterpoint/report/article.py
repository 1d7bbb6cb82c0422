"""The article's participants for the terminal: our estimates beside its figures."""

from musterpoint.awareness.article import PARTICIPANTS, article_figures, figure_scores
from musterpoint.awareness.assessment import assess
from musterpoint.awareness.atoms import timeless
from musterpoint.awareness.vocabulary import label
from musterpoint.mln import FALSE, TRUE, UNOBSERVED
from musterpoint.report.terminal import format_prose, format_table

_OUTCOMES = {TRUE: "yes", FALSE: "no", UNOBSERVED: ""}


def format_article() -> str:
    """Each figure of the article, and each other observed outcome, beside our estimate."""
    figures, assessment = article_figures(), assess(PARTICIPANTS)
    name, words = assessment.model.profile.name, assessment.model.vocabulary
    recorded = {(f.participant, f.query): f for f in figures if not f.what_if}
    rows = []
    for person, estimates, outcomes in zip(
        assessment.sheet.participants, assessment.probabilities, assessment.observed, strict=True
    ):
        for query, estimate, outcome in zip(assessment.queries, estimates, outcomes, strict=True):
            figure = recorded.get((person, query))
            if figure or outcome != UNOBSERVED:
                theirs = (
                    [f"{figure.published:.2f}", f"{figure.calibrated:.2f}"] if figure else [""] * 2
                )
                rows.append([person, label(query), _OUTCOMES[outcome], f"{estimate:.2f}", *theirs])
    what_ifs = []
    for f in figures:
        cells = [label(f.query), *(f"{p:.2f}" for p in (f.estimate, f.published, f.calibrated))]
        for line, change in enumerate(f.what_if.split()):
            what_ifs.append(
                [f.participant, change, *cells] if not line else ["", change, *[""] * 4]
            )
    published, ours = figure_scores(figures)
    gap = max(abs(f.calibrated - f.published) for f in figures)
    asked = dict.fromkeys(timeless(figure.query) for figure in figures)
    notes = [
        "; ".join(f"{label(query)}: {words.says(query)}" for query in asked)
        + ". T0 is the fire and T1 the evacuation.",
        f"Brier score on the {ours.outcomes} figures with a known outcome (lower is better): "
        f"{ours.brier:.3f} for the {name} profile and {published.brier:.3f} for the article. "
        "These cases were in view when our weights were chosen, so this is no validation.",
        "Calibrated: the paper-d1 and paper-d2 profiles, which were fitted to the article's "
        f"figures and meet all {len(figures)} within {gap:.3f}.",
    ]
    columns = [name, "article", "calibrated"]
    return "\n\n".join(
        [
            "What five real participants understood (Danial, Smith, Khan and Veitch, 2019)",
            format_table(["person", "belief", "observed", *columns], rows, left=3),
            format_table(["person", "what if", "belief", *columns], what_ifs, left=3),
            *map(format_prose, notes),
        ]
    )

"""The debrief as one offline HTML page."""

from collections.abc import Iterable, Sequence

from musterpoint.common.errors import InputError
from musterpoint.common.files import PathLike, write_text
from musterpoint.report.debrief import drawings, wording
from musterpoint.report.debrief.cohort import Cohort
from musterpoint.report.debrief.findings import Drill
from musterpoint.report.debrief.flags import MEANINGS
from musterpoint.report.debrief.trends import trends
from musterpoint.report.deck_plan import DeckPlan, points
from musterpoint.report.pages import render


def chosen(drills: Sequence[Drill], shown: int | None) -> Drill:
    """The drill numbered `shown`, counting from 1, or else the last."""
    if not drills:
        raise InputError("a debrief needs at least one drill")
    if shown is not None and not 1 <= shown <= len(drills):
        raise InputError(f"there is no drill {shown}; choose from 1 to {len(drills)}")
    return drills[(shown or 0) - 1]


def debrief_html(drills: Sequence[Drill], *, shown: int | None = None) -> str:
    """The page on the last of `drills`, or on number `shown`, with trends across them all."""
    drill = chosen(drills, shown)
    cohort = Cohort(drill)
    several = trends(drills) if len(drills) > 1 else {}
    return render(
        "debrief/page.html",
        drill=drill,
        drills=drills,
        number=shown or len(drills),
        site=drill.vocabulary.site,
        cohort=cohort,
        trends=several,
        rows={identity: row for row, identity in enumerate(drill.identities)},
        cohorts=[cohort if one is drill else Cohort(one) for one in drills],
        plan=DeckPlan(drill.deck) if drill.deck else None,
        meanings=MEANINGS,
        points=points,
        draw=drawings,
        words=wording,
        turn=wording.turn(drills),
    )


def write_debrief(
    drills: Sequence[Drill],
    path: PathLike,
    inputs: Iterable[PathLike] = (),
    *,
    shown: int | None = None,
) -> None:
    """Write the page on the last drill, or on number `shown`, and never over one of `inputs`."""
    write_text(path, debrief_html(drills, shown=shown), inputs)

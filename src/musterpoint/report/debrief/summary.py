"""A debrief in a few lines, for the terminal."""

from musterpoint.report.debrief import wording
from musterpoint.report.debrief.cohort import Cohort
from musterpoint.report.debrief.findings import Drill
from musterpoint.report.terminal import format_prose

_MOST = 3


def format_summary(drill: Drill) -> str:
    """How many are flagged, and whom to talk with first."""
    flagged, people = Cohort(drill).flagged, wording.people(len(drill.people))
    if drill.simulated:
        people += " (simulated)"
    head = (
        f"{drill.title or drill.source}: {people}, "
        f"{len(flagged):,} flagged on the {drill.profile} profile's estimates."
    )
    first = [(person.name, person.flags[0]) for person in flagged[:_MOST]]
    lines = [
        format_prose(f"{name}: {flag.label.lower()}. {flag.text}", "  ") for name, flag in first
    ]
    return "\n".join([format_prose(head), *lines])

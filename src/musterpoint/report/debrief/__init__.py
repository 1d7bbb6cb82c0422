"""The instructor's debrief: findings on each person, and the page and table that show them."""

from typing import TYPE_CHECKING

from musterpoint.common.lazy import exports

if TYPE_CHECKING:
    from musterpoint.report.debrief.drills import review as review
    from musterpoint.report.debrief.findings import Drill as Drill
    from musterpoint.report.debrief.findings import Person as Person
    from musterpoint.report.debrief.page import debrief_html as debrief_html
    from musterpoint.report.debrief.page import write_debrief as write_debrief
    from musterpoint.report.debrief.progress import trends as trends
    from musterpoint.report.debrief.table import findings_table as findings_table

__getattr__ = exports(
    __name__,
    {
        "drills": ["review"],
        "findings": ["Drill", "Person"],
        "page": ["debrief_html", "write_debrief"],
        "table": ["findings_table"],
        "progress": ["trends"],
    },
)

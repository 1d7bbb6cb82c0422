"""Tables, pages and statements made from results."""

from typing import TYPE_CHECKING

from musterpoint.common.lazy import exports

if TYPE_CHECKING:
    from musterpoint.report.assessment import write_assessment as write_assessment
    from musterpoint.report.coding_sheet import write_coding_sheet as write_coding_sheet
    from musterpoint.report.debrief.findings import Drill as Drill
    from musterpoint.report.debrief.findings import Person as Person
    from musterpoint.report.debrief.page import write_debrief as write_debrief
    from musterpoint.report.debrief.reviewing import review as review
    from musterpoint.report.debrief.table import write_findings as write_findings
    from musterpoint.report.training.page import write_training_report as write_training_report
    from musterpoint.report.xapi.export import write_statements as write_statements
    from musterpoint.report.xapi.key import XapiKey as XapiKey

__getattr__ = exports(
    __name__,
    {
        "assessment": ["write_assessment"],
        "coding_sheet": ["write_coding_sheet"],
        "debrief.findings": ["Drill", "Person"],
        "debrief.page": ["write_debrief"],
        "debrief.reviewing": ["review"],
        "debrief.table": ["write_findings"],
        "training.page": ["write_training_report"],
        "xapi.export": ["write_statements"],
        "xapi.key": ["XapiKey"],
    },
)

"""Assessments and debriefs as replies. These run in worker processes."""

import warnings
from pathlib import Path
from typing import Literal

import numpy as np

from musterpoint import __version__
from musterpoint.awareness.assessment import assess
from musterpoint.awareness.atoms import label
from musterpoint.awareness.profile import Profile
from musterpoint.awareness.site import Site
from musterpoint.common.errors import InputError, InputWarning
from musterpoint.common.files import read_bytes
from musterpoint.drill.coding.coded import Coding, code_log
from musterpoint.drill.hosting.journal import names_anybody, whole_lines
from musterpoint.drill.inputs import load_input
from musterpoint.drill.logs.reading import read_log
from musterpoint.drill.scenario import Scenario
from musterpoint.mln import TRUE, UNOBSERVED
from musterpoint.report.assessment import DECIMALS
from musterpoint.report.debrief.findings import Reading
from musterpoint.report.debrief.page import debrief_html
from musterpoint.report.debrief.reviewing import review
from musterpoint.server.protocol import replies


def hosted_findings(path: Path, now: float | None, profile: Profile) -> replies.Findings:
    """`now` is the drill's time if it is still open."""
    findings: replies.Findings = {
        "profile": profile.name,
        "version": __version__,
        "belief_names": [],
        "people": [],
        "warnings": [],
    }
    if coding := _coded(path, now, profile):
        (drill,) = review(coding, profile, ongoing=now is not None, brief=True)
        assessment = assess(coding.sheet, profile)
        cues = np.array(list(map(label, coding.sheet.cues)))
        rows = zip(drill.people, coding.sheet.values, assessment.probabilities, strict=True)
        findings["belief_names"] = list(map(label, assessment.queries))
        findings["warnings"] = list(drill.caveats)
        findings["people"] = [
            {
                "name": person.name,
                "station": person.station or "",
                "station_wording": coding.log.site.wording(person.station or ""),
                "mustered_at": _number(person.mustered_at),
                "phases": list(map(_reading, person.phases)),
                "flags": [
                    {"kind": one.kind, "phase": one.phase, "label": one.label, "text": one.text}
                    for one in person.flags
                ],
                "shown": cues[cells == TRUE].tolist(),
                "unobserved": cues[cells == UNOBSERVED].tolist(),
                "beliefs": np.nan_to_num(beliefs.round(DECIMALS), nan=-1).tolist(),
            }
            for person, cells, beliefs in rows
        ]
    return findings


def hosted_debrief(path: Path, now: float | None, profile: Profile) -> str:
    if (coding := _coded(path, now, profile)) is None:
        raise InputError("there is nobody to debrief: no step has had an event about a person")
    return debrief_html(review(coding, profile, ongoing=now is not None))


def file_debrief(
    name: str,
    data: bytes,
    profile: Profile,
    site: Site | None,
    scenario: Scenario | None,
    blanks: Literal["unobserved", "false"] | None,
    worksheet: str | None,
) -> replies.Debrief:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InputWarning)
        found = load_input(
            name,
            data,
            profile=profile,
            site=site,
            scenario=scenario,
            blanks=blanks,
            worksheet=worksheet,
        )
        html = debrief_html(review(found, profile))
    notes = dict.fromkeys(str(one.message) for one in caught if one.category is InputWarning)
    return {"html": html, "warnings": list(notes)}


def _coded(path: Path, now: float | None, profile: Profile) -> Coding | None:
    data = whole_lines(read_bytes(path))
    return (
        code_log(read_log(path.name, data), now, profile=profile) if names_anybody(data) else None
    )


def _reading(reading: Reading) -> replies.Reading:
    recognised, understood = reading.recognised, reading.understood
    return {
        "phase": reading.phase,
        "alarm": reading.alarm or "",
        "emergency": reading.emergency or "",
        "wording": understood.wording if understood else "",
        "recognised": _number(recognised.value if recognised else None),
        "understood": _number(understood.value if understood else None),
        "low": _number(understood.low if understood else None),
        "high": _number(understood.high if understood else None),
    }


def _number(value: float | None) -> float:
    return -1 if value is None else round(value, DECIMALS)

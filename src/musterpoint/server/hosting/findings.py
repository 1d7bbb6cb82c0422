"""Assessments and debriefs as replies. These run in worker processes."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from musterpoint import __version__
from musterpoint.awareness.assessment import assess
from musterpoint.awareness.atoms import label
from musterpoint.awareness.profile import Profile
from musterpoint.awareness.site import Site
from musterpoint.common.errors import InputError, InputWarning
from musterpoint.common.files import read_bytes
from musterpoint.drill.coding.coded import code_log
from musterpoint.drill.hosting.journal import names_anybody, whole_lines
from musterpoint.drill.inputs import Input, load_input
from musterpoint.drill.logs.log import Log
from musterpoint.drill.logs.reading import read_log
from musterpoint.drill.scenario import Scenario
from musterpoint.mln import TRUE, UNOBSERVED
from musterpoint.report import debrief
from musterpoint.report.assessment import DECIMALS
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
    with _noting(findings["warnings"]):
        found = _hosted_input(path, now, profile)
    if found is None:
        return findings
    (drill,) = debrief.review(found, profile, ongoing=now is not None)
    assessment = assess(found.sheet, profile, found.site)
    cues = list(map(label, found.sheet.cues))
    rows = zip(
        found.sheet.values.tolist(), assessment.probabilities.round(DECIMALS).tolist(), strict=True
    )
    findings["belief_names"] = list(map(label, assessment.queries))
    findings["people"] = [
        {
            "name": person.name,
            "station": person.station or "",
            "station_wording": found.site.wording(person.station or ""),
            "mustered_at": _number(person.mustered_at),
            "phases": [
                {
                    "phase": one.phase,
                    "alarm": one.alarm or "",
                    "emergency": one.emergency or "",
                    "wording": one.understood.wording if one.understood else "",
                    "recognised": one.recognised.value if one.recognised else -1,
                    "understood": one.understood.value if one.understood else -1,
                    "low": one.understood.low if one.understood else -1,
                    "high": one.understood.high if one.understood else -1,
                    "seconds": _number(one.seconds),
                }
                for one in person.phases
            ],
            "flags": [
                {"kind": flag.kind, "phase": flag.phase, "label": flag.label, "text": flag.text}
                for flag in person.flags
            ],
            "shown": [cue for cue, cell in zip(cues, cells, strict=True) if cell == TRUE],
            "unobserved": [c for c, cell in zip(cues, cells, strict=True) if cell == UNOBSERVED],
            "beliefs": beliefs,
        }
        for person, (cells, beliefs) in zip(drill.people, rows, strict=True)
    ]
    return findings


def hosted_debrief(path: Path, now: float | None, profile: Profile) -> str:
    if (found := _hosted_input(path, now, profile)) is None:
        raise InputError("there is nobody to debrief: no step has had an event about a person")
    return debrief.debrief_html(debrief.review(found, profile, ongoing=now is not None))


def file_debrief(
    name: str,
    data: bytes,
    profile: Profile,
    site: Site | None,
    scenario: Scenario | None,
    blanks: Literal["unobserved", "false"] | None,
    worksheet: str | None,
) -> replies.Debrief:
    notes: list[str] = []
    with _noting(notes):
        found = load_input(
            name,
            data,
            profile=profile,
            site=site,
            scenario=scenario,
            blanks=blanks,
            worksheet=worksheet,
        )
        html = debrief.debrief_html(debrief.review(found, profile))
    return {"html": html, "warnings": notes}


def coded(log: Log, now: float | None, profile: Profile) -> Input:
    coding = code_log(log, now, profile=profile)
    return Input(coding.sheet, log.site, coding)


def _hosted_input(path: Path, now: float | None, profile: Profile) -> Input | None:
    data = whole_lines(read_bytes(path))
    return coded(read_log(path.name, data), now, profile) if names_anybody(data) else None


@contextmanager
def _noting(notes: list[str]) -> Iterator[None]:
    """Collect warnings about the input, which a command would have printed."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InputWarning)
        yield
    notes += dict.fromkeys(str(one.message) for one in caught if one.category is InputWarning)


def _number(value: float | None) -> float:
    return -1 if value is None else value

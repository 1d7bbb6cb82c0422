"""The findings as a table, for a spreadsheet."""

from collections.abc import Mapping, Sequence

import polars as pl

from musterpoint import __version__
from musterpoint.report.debrief.findings import Drill

_COLUMNS = {
    "participant": pl.String,
    "account": pl.String,
    "drill": pl.Int64,
    "source": pl.String,
    "phase": pl.Int64,
    "alarm": pl.String,
    "emergency": pl.String,
    "estimate_recognised_alarm": pl.Float64,
    "estimate_understood_emergency": pl.Float64,
    "estimate_for_expert": pl.Float64,
    "open": pl.Boolean,
    "seconds_to_understand": pl.Float64,
    "flag": pl.String,
    "flag_reason": pl.String,
    "estimated_by": pl.String,
}


def findings_table(
    drills: Sequence[Drill], accounts: Mapping[str, str] | None = None
) -> pl.DataFrame:
    """A row for each person in each phase of each drill. `accounts` are keyed by identity."""
    rows = []
    for number, drill in enumerate(drills, 1):
        by = f"Musterpoint {__version__}, profile {drill.profile}"
        by += ", on simulated data" * drill.simulated
        for identity, person in zip(drill.identities, drill.people, strict=True):
            who = person.name, accounts[identity] if accounts else None, number, drill.source
            flags = {flag.phase: (flag.label, flag.text) for flag in person.flags}
            for one in person.phases:
                alarm, real = one.recognised, one.understood
                understood = (real.value, real.expert, real.open) if real else (None,) * 3
                estimates = alarm.value if alarm else None, *understood, one.seconds
                flag = flags.get(one.phase, (None, None))
                rows.append((*who, one.phase + 1, one.alarm, one.emergency, *estimates, *flag, by))
    frame = pl.DataFrame(rows, _COLUMNS, orient="row")
    return frame if accounts else frame.drop("account")

"""The findings as a table, for a spreadsheet."""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from musterpoint import __version__
from musterpoint.awareness.tables.writing import write_table
from musterpoint.common.files import PathLike
from musterpoint.report.debrief.findings import Drill, Person
from musterpoint.report.xapi.key import XapiKey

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
    "notes": pl.String,
    "estimated_by": pl.String,
}


def write_findings(
    drills: Sequence[Drill],
    path: PathLike,
    inputs: Iterable[PathLike] = (),
    *,
    key: XapiKey | None = None,
) -> None:
    """Write CSV, TSV or XLSX with a row for each person in each phase of each drill.

    With `key`, each person's xAPI account is listed beside their name.
    """
    rows = []
    for number, drill in enumerate(drills, 1):
        by = f"Musterpoint {__version__}, profile {drill.profile}"
        if drill.simulated:
            by += ", on simulated data"
        for identity, person in zip(drill.identities, drill.people, strict=True):
            who = person.name, key.account(identity) if key else None, number, drill.source
            notes = "; ".join(f"{name}: {text}" for name, text in person.notes)
            rows += [(*who, *phase, notes or None, by) for phase in _phases(person)]
    frame = pl.DataFrame(rows, _COLUMNS, orient="row")
    write_table(frame if key else frame.drop("account"), path, inputs, decimals=4)


def _phases(person: Person) -> Iterator[tuple[object, ...]]:
    flags = {flag.phase: (flag.label, flag.text) for flag in person.flags}
    for one in person.phases:
        recognised, real = one.recognised.value if one.recognised else None, one.understood
        understood = (real.value, real.expert, real.open) if real else (None, None, None)
        flag = flags.get(one.phase, (None, None))
        yield one.phase + 1, one.alarm, one.emergency, recognised, *understood, one.seconds, *flag

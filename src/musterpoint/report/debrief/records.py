"""What was really so, and what was on offer, from a log or from a sheet."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from musterpoint.awareness.explanation.sounded import sounded_alarms
from musterpoint.awareness.sheets import Sheet
from musterpoint.awareness.vocabulary import HFO, ST, L, phase_of
from musterpoint.drill.inputs import Input
from musterpoint.mln import TRUE, Atom
from musterpoint.report.debrief.findings import Truth

if TYPE_CHECKING:
    from musterpoint.drill.coding.coded import Coding


class Record(NamedTuple):
    """One person's drill. A sheet says what was offered, but not when."""

    truths: tuple[Truth, ...]
    offered: dict[Atom, float | None]
    shown: dict[Atom, float]


def records(found: Input) -> list[Record]:
    """A record for each row of the sheet."""
    if found.coding is None:
        return _sheet_records(found.sheet)
    return [_log_record(found.coding, row) for row in range(len(found.sheet))]


def _log_record(coding: "Coding", row: int) -> Record:
    phases, times = coding.phases(row), coding.times[row]
    columns = np.flatnonzero(~np.isnan(times)).tolist()
    shown = {coding.sheet.cues[column]: float(times[column]) for column in columns}
    offered: dict[Atom, float | None] = {cue: shown[cue] for cue in shown if cue.predicate == ST}
    offered |= {Atom(L, (one.alarm, one.name)): one.sounded for one in phases if one.alarm}
    for offer in coding.announcements(row):
        offered.setdefault(Atom(HFO, (offer.announcement, phases[offer.phase].name)), offer.start)
    truths = tuple(
        Truth(one.alarm, one.emergency, one.station, one.start, one.sounded, one.end)
        for one in phases
    )
    return Record(truths, offered, shown)


def _sheet_records(sheet: Sheet) -> list[Record]:
    site = sheet.site
    truths = [Truth(name, alarm.emergency, alarm.station) for name, alarm in site.alarms.items()]
    truths.append(Truth(None, None, None))  # for the alarm -1, which is not known
    attended = (sheet.values == TRUE).any(0)
    announcements = [
        (cue, bool(anyone))
        for cue, anyone in zip(sheet.cues, attended, strict=True)
        if cue.predicate == HFO
    ]
    kinds, kind_of = np.unique(sounded_alarms(sheet, site), axis=0, return_inverse=True)
    made = []
    for alarms in kinds.tolist():
        phases = tuple(truths[alarm] for alarm in alarms)
        # A sheet may have a column for every announcement, whether or not it was made.
        offered: dict[Atom, float | None] = {
            cue: None
            for cue, anyone in announcements
            if anyone
            or site.announcements[cue.args[0]].emergency == phases[phase_of(cue) or 0].emergency
        }
        made.append(Record(phases, offered, {}))
    return [made[kind] for kind in kind_of.ravel().tolist()]

"""What was really so, and what was on offer, from a log or from a sheet."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from musterpoint.awareness.explanation.influence import sounded_alarms
from musterpoint.awareness.vocabulary import HFO, phase_of
from musterpoint.drill.inputs import Input
from musterpoint.mln import TRUE, Atom
from musterpoint.report.debrief.findings import Truth


class Record(NamedTuple):
    """One person's drill. A sheet says what was offered, but not when."""

    truths: tuple[Truth, ...]
    offered: dict[Atom, float | None]
    shown: dict[Atom, float]


def records(found: Input) -> Iterator[Record]:
    """A record for each row of the sheet."""
    if (coding := found.coding) is None:
        yield from _sheet_records(found)
        return
    for row in range(len(found.sheet)):
        truths = tuple(
            Truth(p.alarm, p.emergency, p.station, p.start, p.sounded, p.end)
            for p in coding.phases(row)
        )
        record = Record(truths, {}, {})
        for moment in coding.timeline(row):
            if moment.atom and moment.kind == "offered":
                record.offered.setdefault(moment.atom, moment.time)
            elif moment.atom:
                record.shown[moment.atom] = moment.time
        yield record


def _sheet_records(found: Input) -> Iterator[Record]:
    sheet, site = found.sheet, found.site
    truths = [Truth(name, alarm.emergency, alarm.station) for name, alarm in site.alarms.items()]
    truths.append(Truth(None, None, None))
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
        # A blank form has a column for every announcement, whether or not it was made.
        offered: dict[Atom, float | None] = {
            cue: None
            for cue, anyone in announcements
            if anyone
            or site.announcements[cue.args[0]].emergency == phases[phase_of(cue) or 0].emergency
        }
        made.append(Record(phases, offered, {}))
    return (made[kind] for kind in kind_of.ravel().tolist())

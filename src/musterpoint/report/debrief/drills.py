"""From a sheet or a log to the findings on each drill in it."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from itertools import repeat
from pathlib import PurePath

from musterpoint.awareness.assessment import assess
from musterpoint.awareness.profile import ProfileLike
from musterpoint.awareness.vocabulary import HES, label
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError, printable
from musterpoint.common.files import PathLike
from musterpoint.drill.inputs import Input, load_input
from musterpoint.mln import FALSE
from musterpoint.report.debrief.estimates import Estimates, by_phase
from musterpoint.report.debrief.findings import Drill, Person
from musterpoint.report.debrief.flags import flags
from musterpoint.report.debrief.readings import Reader, histories
from musterpoint.report.debrief.records import records


def review(
    found: Input | PathLike,
    profile: ProfileLike = None,
    *,
    expert: ProfileLike = "expert",
    ongoing: bool = False,
) -> tuple[Drill, ...]:
    """The findings on a sheet or a log: one drill, unless people recur in a log's runs.

    While a drill is `ongoing`, nobody is flagged for where they have yet to go.
    """
    if not isinstance(found, Input):
        found = load_input(found, profile=profile)
    sheet, log = found.sheet, found.coding.log if found.coding else None
    if not len(sheet):
        raise InputError("there is nobody to debrief", sheet.source)
    if len(sheet) > limits.DEBRIEF_PEOPLE or len(sheet) * sheet.phases > limits.DEBRIEF_READINGS:
        most = f"{limits.DEBRIEF_PEOPLE:,} people, and {limits.DEBRIEF_READINGS:,} phases in all"
        raise LimitError(f"a debrief may cover up to {most}; `assess` takes more", sheet.source)
    assessment = assess(sheet, profile, found.site)
    if not any(query.predicate == HES for query in assessment.queries):
        raise InputError(f"a debrief needs rules that conclude {HES}, the emergency understood")

    estimates = by_phase(assessment, expert)
    people = list(_people(found, estimates, ongoing))
    # A folder tells one events.csv from another, but a full path is nobody else's business.
    path = PurePath(printable(sheet.source))
    source = path.name if path.is_absolute() else PurePath(*path.parts[-2:]).as_posix()
    simulated = log.simulated if log else all(("source", "simulated") in p.notes for p in people)
    parts = _repeats(log.names, log.run_of.tolist()) if log else [range(len(people))]
    return tuple(
        Drill(
            title=log.title if log else "",
            source=source if len(parts) == 1 else f"{source}, round {number}",
            people=tuple(people[row] for row in rows),
            vocabulary=assessment.model.vocabulary,
            profile=assessment.model.profile.name,
            expert=estimates[0].expert.profile.name,
            deck=log.deck if log else None,
            timed=log is not None,
            simulated=simulated,
            fingerprint=_fingerprint(found, people, rows, number),
        )
        for number, rows in enumerate(parts, 1)
    )


def _people(found: Input, estimates: Sequence[Estimates], ongoing: bool) -> Iterator[Person]:
    sheet, coding = found.sheet, found.coding
    readers = [Reader(one, phase) for phase, one in enumerate(estimates)]
    names = coding.log.names if coding else sheet.participants.to_list()
    notes = sheet.extras.iter_rows(named=True) if sheet.extras.width else repeat({})
    pasts = histories(coding, estimates) if coding else repeat(None)
    known = coding is not None and "muster" in coding.log.records and not ongoing
    everyone = zip(names, records(found), pasts, notes, strict=False)
    for row, (name, record, history, extras) in enumerate(everyone):
        phases = tuple(
            reader.read(row, record, history[reader.phase] if history else None)
            for reader in readers[: len(record.truths)]
        )
        time, station = (coding and coding.mustered(row)) or (None, None)
        # Mid-drill, waiting at the last phase's station is not yet a mistake.
        settled = station if not ongoing or station == phases[-1].station else None
        yield Person(
            name,
            phases,
            flags(phases, found.site, settled, known),
            station,
            time,
            coding.route(row) if coding else (),
            tuple((key, str(value)) for key, value in extras.items() if value is not None),
        )


def _repeats(names: Sequence[str], run_of: Sequence[int]) -> list[list[int]]:
    """Share out the rows into drills. A run joins the first drill after its people's last.

    So trainees who each go through alone make one cohort, and their second tries the next.
    """
    members: dict[int, list[int]] = {}
    for row, run in enumerate(run_of):
        members.setdefault(run, []).append(row)
    drills: dict[int, list[int]] = {}
    latest: dict[str, int] = {}
    for run in sorted(members):
        number = 1 + max(latest.get(names[row], 0) for row in members[run])
        latest.update((names[row], number) for row in members[run])
        drills.setdefault(number, []).extend(members[run])
    return list(drills.values())


def _fingerprint(found: Input, people: Sequence[Person], rows: Sequence[int], number: int) -> str:
    """The same for the same observations, whatever the file's name, format or order."""
    cues, coding = [label(cue) for cue in found.sheet.cues], found.coding
    observed = sorted(
        json.dumps(
            [
                people[row].name,
                [
                    (c, v)
                    for c, v in zip(cues, found.sheet.values[row].tolist(), strict=True)
                    if v != FALSE
                ],
                people[row].route,
                [
                    (s.noticed_at, s.acted_at)
                    for one in people[row].phases
                    for s in one.signals
                    if coding
                ],
            ]
        )
        for row in rows
    )
    return hashlib.sha256(json.dumps([number, observed]).encode()).hexdigest()

"""From a sheet or a log to the findings on each drill in it."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import PurePath

import numpy as np

from musterpoint.awareness.assessment import Assessment, assess
from musterpoint.awareness.profile import Profile, ProfileLike, load_profile
from musterpoint.awareness.sheets import Sheet
from musterpoint.awareness.vocabulary import HES, Vocabulary, label
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError, printable
from musterpoint.common.files import PathLike
from musterpoint.common.progress import Progress, silent
from musterpoint.drill.coding.coded import Coding
from musterpoint.drill.inputs import Input, load_input
from musterpoint.drill.logs.events import Kind
from musterpoint.mln import FALSE
from musterpoint.report.debrief.estimates import Estimates
from musterpoint.report.debrief.findings import Drill, FlagKind, Person, Reading
from musterpoint.report.debrief.flags import flags
from musterpoint.report.debrief.histories import Histories, Viewpoints
from musterpoint.report.debrief.readings import Reader
from musterpoint.report.debrief.records import Record, records
from musterpoint.report.debrief.viewpoints import Viewpoint

# People times phases. The engine holds its work on a whole batch from phase to phase.
_READINGS_AT_ONCE = 2_560


def review(
    source: PathLike | Input | Coding | Sheet,
    profile: ProfileLike = None,
    *,
    expert: ProfileLike = "expert",
    ongoing: bool = False,
    brief: bool = False,
    progress: Progress = silent,
) -> tuple[Drill, ...]:
    """The findings on a sheet or a log: one drill, unless people recur in a log's runs.

    While a drill is `ongoing`, nobody is flagged for where they have yet to go. A `brief`
    review is quicker: it has the estimates and flags, but no expert, timeline or what-ifs.
    """
    profile, expert = load_profile(profile), load_profile(expert)
    found = _as_input(source, profile)
    sheet, coding = found.sheet, found.coding
    if not len(sheet):
        raise InputError("there is nobody to debrief", sheet.source)
    if len(sheet) * sheet.phases > limits.DEBRIEF_READINGS:
        most = f"people times phases may come to {limits.DEBRIEF_READINGS:,} in a debrief"
        raise LimitError(f"{most}; `assess` takes more", sheet.source)
    words = Vocabulary(sheet.site, profile)
    if not any(query.predicate == HES for query in words.atoms("query", 1)):
        raise InputError(f"a debrief needs rules that conclude {HES}, the emergency understood")

    everyone, readings = records(found), []
    step = _READINGS_AT_ONCE // sheet.phases
    for first in range(0, len(sheet), step):
        progress("Weighing cues", first / len(sheet))
        some = slice(first, first + step)
        assessment = assess(sheet.take(np.arange(len(sheet))[some]), profile)
        readings += _readings(assessment, everyone[some], None if brief else expert, bool(coding))
    people = list(_logged(coding, readings, ongoing) if coding else _observed(sheet, readings))
    # A folder tells one events.csv from another, but a full path is nobody else's business.
    path = PurePath(printable(sheet.source))
    name = path.name if path.is_absolute() else PurePath(*path.parts[-2:]).as_posix()
    log = coding.log if coding else None
    simulated = log.simulated if log else all(("source", "simulated") in p.notes for p in people)
    rounds = _repeats(log.names, log.run_of.tolist()) if log else [list(range(len(people)))]
    return tuple(
        Drill(
            title=log.title if log else "",
            source=name if len(rounds) == 1 else f"{name}, round {number}",
            people=tuple(people[row] for row in rows),
            vocabulary=words,
            profile=profile.name,
            expert=expert.name,
            deck=log.deck if log else None,
            timed=log is not None,
            simulated=simulated,
            caveats=coding.caveats if coding else (),
            fingerprint=_fingerprint(sheet, people, rows, number),
        )
        for number, rows in enumerate(rounds, 1)
    )


def _as_input(source: PathLike | Input | Coding | Sheet, profile: ProfileLike) -> Input:
    if isinstance(source, Coding):
        return Input(source.sheet, source)
    if isinstance(source, Sheet):
        return Input(source)
    return source if isinstance(source, Input) else load_input(source, profile=profile)


def _readings(
    assessment: Assessment, everyone: list[Record], expert: Profile | None, timed: bool
) -> list[list[Reading]]:
    """Each person's reading of each phase that they reached. Without `expert`, it is brief."""
    own = Viewpoint.of(assessment)
    experts = Viewpoint.of_expert(assessment, expert) if expert else None
    views = (
        Viewpoints(own, Viewpoint.of_true_cues(assessment), experts) if experts and timed else None
    )
    readings: list[list[Reading]] = [[] for _ in everyone]
    for phase in range(assessment.sheet.phases):
        estimates = Estimates(assessment.sheet, own, experts, phase)
        histories = Histories(estimates, everyone, views) if views else None
        reader = Reader(estimates, histories, brief=expert is None)
        for row, record in enumerate(everyone):
            if phase < len(record.truths):
                readings[row].append(reader.read(row, record))
    return readings


def _observed(sheet: Sheet, readings: list[list[Reading]]) -> Iterator[Person]:
    for name, phases, notes in zip(sheet.participants, readings, _notes(sheet), strict=True):
        raised = flags(phases, sheet.site, None, None)
        yield Person(name, tuple(phases), raised, None, None, (), notes)


def _logged(coding: Coding, readings: list[list[Reading]], ongoing: bool) -> Iterator[Person]:
    log = coding.log
    some_musters = log.records is None and Kind.MUSTER in log.kind
    for row, (phases, notes) in enumerate(zip(readings, _notes(coding.sheet), strict=True)):
        time, station = coding.mustered(row) or (None, None)
        if_absent: FlagKind | None = None
        if not ongoing and coding.records_musters(row):
            if_absent = "no-muster"
        elif not ongoing and some_musters:
            if_absent = "muster-unknown"
        # Mid-drill, waiting at the last phase's station is not yet a mistake.
        settled = None if ongoing and station != phases[-1].station else station
        raised = flags(phases, log.site, settled, if_absent)
        yield Person(log.names[row], tuple(phases), raised, station, time, coding.route(row), notes)


def _notes(sheet: Sheet) -> list[tuple[tuple[str, str], ...]]:
    rows = sheet.extras.iter_rows(named=True) if sheet.extras.width else [{}] * len(sheet)
    return [
        tuple((key, str(value)) for key, value in row.items() if value is not None) for row in rows
    ]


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


def _fingerprint(sheet: Sheet, people: Sequence[Person], rows: Sequence[int], number: int) -> str:
    """The same for the same observations, whatever the file's name, format or order."""
    names = list(map(label, sheet.cues))

    def observed(row: int) -> str:
        person, cells = people[row], sheet.values[row]
        cues = [(names[column], int(cells[column])) for column in np.flatnonzero(cells != FALSE)]
        times = [(one.noticed_at, one.acted_at) for phase in person.phases for one in phase.signals]
        return json.dumps([person.name, cues, person.route, times])

    return hashlib.sha256(json.dumps([number, sorted(map(observed, rows))]).encode()).hexdigest()

"""A drill's people taken together."""

from collections import Counter, defaultdict
from statistics import fmean, median
from typing import NamedTuple

from musterpoint.awareness.vocabulary import BST, FPA, HFO, L, phase_name
from musterpoint.mln import Atom
from musterpoint.report.debrief.findings import Drill, Estimate, Person
from musterpoint.report.debrief.flags import urgency

_CUES = {"alarm": (L, BST), "announcement": (HFO, FPA)}


class Column(NamedTuple):
    """One right belief. `cells` has None for people whose run did not call for it."""

    phase: int
    query: str
    wording: str
    emergency: bool  # and not the alarm
    cells: list[Estimate | None]

    @property
    def mean(self) -> float:
        return fmean(cell.value for cell in self.cells if cell)

    @property
    def open(self) -> int:
        return sum(cell.open for cell in self.cells if cell)


class MissedCue(NamedTuple):
    wording: str
    phase: int
    missed: int
    unobserved: int
    offered: int


class Cohort:
    """`people` are in order of who needs attention first."""

    def __init__(self, drill: Drill) -> None:
        self.drill = drill
        self.rows = sorted(range(len(drill.people)), key=lambda row: urgency(drill.people[row]))
        self.people = [drill.people[row] for row in self.rows]
        self.flagged = [person for person in self.people if person.flags]
        self.flag_counts = Counter(k for p in self.flagged for k in {f.kind for f in p.flags})
        self.columns = _columns(self.people)
        self.missed = _missed(drill)
        escalations = [reading for person in self.people if (reading := person.escalation)]
        self.escalated = len(escalations) if drill.timed else 0
        self.delays = [one.seconds for one in escalations if one.seconds is not None]
        self.median_delay = median(self.delays) if self.delays else None


def _columns(people: list[Person]) -> list[Column]:
    columns: dict[tuple[int, bool, str], Column] = {}
    for row, person in enumerate(people):
        for reading in person.phases:
            for emergency, cell in ((False, reading.recognised), (True, reading.understood)):
                if cell:
                    key = reading.phase, emergency, cell.query
                    if key not in columns:
                        blank: list[Estimate | None] = [None] * len(people)
                        columns[key] = Column(key[0], cell.query, cell.wording, emergency, blank)
                    columns[key].cells[row] = cell
    return [columns[key] for key in sorted(columns)]


def _missed(drill: Drill) -> list[MissedCue]:
    """The cues that were on offer and that somebody is known to have missed, commonest first."""
    tallies: dict[tuple[int, str, str], Counter[bool | None]] = defaultdict(Counter)
    for person in drill.people:
        for reading in person.phases:
            for signal in reading.signals:
                states = signal.noticed, signal.acted
                for predicate, state in zip(_CUES.get(signal.kind, ()), states, strict=False):
                    tallies[reading.phase, predicate, signal.subject][state] += 1
    cues = [
        MissedCue(
            drill.vocabulary.noun(Atom(predicate, (subject, phase_name(phase)))),
            phase,
            tally[False],
            tally[None],
            tally.total(),
        )
        for (phase, predicate, subject), tally in tallies.items()
        if tally[False]
    ]
    return sorted(cues, key=lambda cue: (-cue.missed, cue.phase, cue.wording))

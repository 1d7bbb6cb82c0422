"""A drill's people taken together."""

from collections import Counter, defaultdict
from statistics import fmean, median
from typing import NamedTuple

from musterpoint.awareness.site import Site
from musterpoint.awareness.vocabulary import BST, FPA, HFO, L, phase_name
from musterpoint.mln import Atom
from musterpoint.report.debrief.findings import Drill, Estimate, Flag, Person
from musterpoint.report.debrief.flags import urgency

# With more phases, the grid would be too wide to read.
_PHASES_WITH_ALARMS = 3
_CUES = {"alarm": (L, BST), "announcement": (HFO, FPA)}


class Column(NamedTuple):
    """One right belief. `cells` has None where the truth is not known."""

    phase: int
    wording: str
    subject: str  # what was really so, in a few words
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
        self.flag_counts = Counter(
            kind for person in self.flagged for kind in {flag.kind for flag in person.flags}
        )
        # Those who share their most pressing flag can be spoken with together.
        self.groups: dict[Flag, list[int]] = {}
        for row, person in zip(self.rows, self.flagged, strict=False):
            self.groups.setdefault(person.flags[0], []).append(row)
        estimates = [one.understanding for one in self.people if one.understanding is not None]
        self.understanding = fmean(estimates) if estimates else None
        self.columns = _columns(self.people, drill.vocabulary.site)
        self.missed = _missed(drill)
        escalations = [reading for person in self.people if (reading := person.escalation)]
        self.escalated = len(escalations) if drill.timed else 0
        self.delays = [one.seconds for one in escalations if one.seconds is not None]
        self.median_delay = median(self.delays) if self.delays else None


def _columns(people: list[Person], site: Site) -> list[Column]:
    phases, columns = max(len(person.phases) for person in people), []
    for phase in range(phases):
        readings = [one.phases[phase] if phase < len(one.phases) else None for one in people]
        for emergency in (False, True) if phases <= _PHASES_WITH_ALARMS else (True,):
            cells = [one and (one.understood if emergency else one.recognised) for one in readings]
            # People in different runs may have met different emergencies.
            if wordings := {cell.wording for cell in cells if cell}:
                general = "understood the emergency" if emergency else "recognised the alarm"
                wording = wordings.pop() if len(wordings) == 1 else general
                real = {one.emergency for one in readings if one and one.emergency}
                subject = site.wording(real.pop()) if len(real) == 1 else "various"
                columns.append(Column(phase, wording, subject, emergency, cells))
    return columns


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

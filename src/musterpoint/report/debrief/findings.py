"""What a debrief finds, as plain values. Times are in seconds, and phases count from 0."""

import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from musterpoint.awareness.vocabulary import Vocabulary

if TYPE_CHECKING:
    from musterpoint.drill.coding.coded import Visit
    from musterpoint.drill.deck import Deck

EVEN = 0.5
# Some profiles start at even odds, which is neither understanding nor the lack of it.
BELOW_EVEN, ABOVE_EVEN = 0.49, 0.51
# Cues that were not observed must move an estimate this far for it to count as open.
_OPEN_RANGE = 0.3

FlagKind = Literal[
    "no-muster", "wrong-station", "muster-unknown", "wrong-reason", "misread", "unclear-reason"
]
SignalKind = Literal["alarm", "announcement", "threat", "station", "other"]


class Estimate(NamedTuple):
    """The chance that the person held one belief.

    `low` and `high` span what it becomes when the phase's unobserved cues are filled in.
    """

    query: str
    wording: str
    value: float
    expert: float | None  # an expert who noticed the same cues
    low: float
    high: float
    observed: bool | None  # what the sheet's observer recorded

    @property
    def open(self) -> bool:
        """Whether it could go either way, for want of observations."""
        return self.low < EVEN <= self.high and self.high - self.low >= _OPEN_RANGE


class Signal(NamedTuple):
    """Something on offer in a phase, and the person's response. None is not observed."""

    kind: SignalKind
    subject: str
    wording: str
    noticed: bool | None
    acted: bool | None
    offered_at: float | None
    noticed_at: float | None
    acted_at: float | None


class Factor(NamedTuple):
    """Cues that bear on the estimate, and what it would be on the terms of `effect`.

    "helped" and "misled": without them. "enough": with nothing else. "open": had they shown.
    """

    effect: Literal["helped", "misled", "enough", "open"]
    wording: str
    value: float


class WhatIf(NamedTuple):
    """Missed cues, and the estimate had the person taken them."""

    wording: str
    value: float


class Sample(NamedTuple):
    """The estimates from `time` on. `shown` counts only the cues that the log shows."""

    time: float
    value: float
    shown: float
    expert: float
    rival: float


class Truth(NamedTuple):
    """What was really so in a phase, as far as it is known."""

    alarm: str | None
    emergency: str | None
    station: str | None
    start: float | None = None
    sounded: float | None = None
    end: float | None = None


class Reading(NamedTuple):
    """How one person read one phase.

    `recognised` is about the alarm, `understood` about the real emergency, and `rival` about the
    likeliest other one. `seconds` run from the alarm until their conduct showed understanding.
    """

    phase: int
    alarm: str | None
    emergency: str | None
    station: str | None
    start: float | None
    sounded: float | None
    end: float | None
    escalation: bool
    recognised: Estimate | None
    understood: Estimate | None
    rival: Estimate | None
    seconds: float | None
    signals: tuple[Signal, ...]
    factors: tuple[Factor, ...]
    what_ifs: tuple[WhatIf, ...]
    samples: tuple[Sample, ...]


class Flag(NamedTuple):
    """A reason to talk with someone. It is never a verdict."""

    kind: FlagKind
    phase: int
    label: str
    text: str


class Person(NamedTuple):
    """`flags` come most pressing first, and `station` is where a log has them muster.

    `notes` are a sheet's other columns.
    """

    name: str
    phases: tuple[Reading, ...]
    flags: tuple[Flag, ...]
    station: str | None
    mustered_at: float | None
    route: "tuple[Visit, ...]"
    notes: tuple[tuple[str, str], ...]

    @property
    def understanding(self) -> float | None:
        """The mean, over phases, of the estimate that they understood the real emergency."""
        values = [phase.understood.value for phase in self.phases if phase.understood]
        return sum(values) / len(values) if values else None

    @property
    def alarmed_at(self) -> float:
        """When their first alarm sounded. The debrief's clock counts from then."""
        return self.phases[0].sounded or 0.0

    @property
    def muster_seconds(self) -> float | None:
        return None if self.mustered_at is None else max(self.mustered_at - self.alarmed_at, 0.0)

    @property
    def open(self) -> bool:
        return any(phase.understood and phase.understood.open for phase in self.phases)

    @property
    def escalation(self) -> Reading | None:
        """The last phase in which the emergency became another."""
        return next((phase for phase in reversed(self.phases) if phase.escalation), None)


@dataclass(frozen=True, eq=False)
class Drill:
    """The findings on everybody in one drill.

    `caveats` say what had to be assumed of a log. `fingerprint` is a digest of what was observed.
    """

    title: str
    source: str
    people: tuple[Person, ...]
    vocabulary: Vocabulary
    profile: str
    expert: str
    deck: "Deck | None"
    timed: bool
    simulated: bool
    caveats: tuple[str, ...]
    fingerprint: str

    def __repr__(self) -> str:
        return f"Drill({self.source}, {len(self.people)} people)"

    @cached_property
    def identities(self) -> tuple[str, ...]:
        """Who each person is across drills.

        Letter case and spacing count only where they tell two people of this drill apart.
        """
        names = [person.name for person in self.people]
        folded = [" ".join(unicodedata.normalize("NFKC", n).casefold().split()) for n in names]
        counts = Counter(folded)
        return tuple(f if counts[f] == 1 else f"\0{n}" for n, f in zip(names, folded, strict=True))

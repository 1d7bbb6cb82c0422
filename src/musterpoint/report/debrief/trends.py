"""Each person across several drills."""

from collections.abc import Sequence
from typing import NamedTuple

from musterpoint.common import limits
from musterpoint.common.errors import LimitError
from musterpoint.report.debrief.findings import Drill, Person


class Trend(NamedTuple):
    """`attempts` has an entry for each drill, which is None where the person was absent."""

    name: str
    attempts: tuple[Person | None, ...]

    @property
    def understanding(self) -> list[float | None]:
        return [attempt.understanding if attempt else None for attempt in self.attempts]

    @property
    def change(self) -> float | None:
        """In understanding, from their first drill to their last."""
        values = [value for value in self.understanding if value is not None]
        return values[-1] - values[0] if len(values) > 1 else None

    @property
    def open(self) -> bool:
        """Whether the change rests on cues that were not observed."""
        taken = [one for one in self.attempts if one and one.understanding is not None]
        return any(one.open for one in (*taken[:1], *taken[-1:]))


def trends(drills: Sequence[Drill]) -> dict[str, Trend]:
    """Match people by name across drills, oldest first. The keys are the drills' `identities`."""
    check_count(len(drills))
    attempts: dict[str, list[Person | None]] = {}
    names: dict[str, str] = {}
    for number, drill in enumerate(drills):
        for identity, person in zip(drill.identities, drill.people, strict=True):
            attempts.setdefault(identity, [None] * len(drills))[number] = person
            names[identity] = person.name
    return {identity: Trend(names[identity], tuple(row)) for identity, row in attempts.items()}


def check_count(drills: int) -> None:
    if drills > limits.DEBRIEF_DRILLS:
        raise LimitError(f"a debrief may compare up to {limits.DEBRIEF_DRILLS} drills")

"""Numbers and responses as an instructor reads them."""

from collections.abc import Sequence
from itertools import pairwise

from musterpoint.common.errors import capital as capital
from musterpoint.report.debrief.findings import ABOVE_EVEN, Drill, Reading, Signal

_VERBS = {
    "alarm": ("heard", "not heard", "acted on", "not acted on before a threat"),
    "announcement": ("attended to", "not attended to", "followed", "not followed"),
    "threat": ("seen", "not seen", "", ""),
    "station": ("", "", "made for it", "did not make for it"),
    "other": ("yes", "no", "", ""),
}


def percent(value: float) -> str:
    """An estimate is never shown as certain."""
    return "<1%" if value < 0.005 else ">99%" if value >= 0.995 else f"{value:.0%}"


def change(value: float) -> str:
    points = round(100 * value)
    return f"{'▲' if points > 0 else '▼'} {abs(points)}" if points else "no change"


def clock(seconds: float) -> str:
    minutes, rest = divmod(abs(round(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    text = f"{hours}:{minutes:02}:{rest:02}" if hours else f"{minutes}:{rest:02}"
    return f"-{text}" if round(seconds) < 0 else text


def people(count: int) -> str:
    return f"{count:,} {'person' if count == 1 else 'people'}"


def numbered(thing: str, first: int, last: int) -> str:
    """As in "phase 3" and "phases 3 to 4", from positions that count from 0."""
    return f"{thing} {first + 1}" if first == last else f"{thing}s {first + 1} to {last + 1}"


def turn(drills: Sequence[Drill]) -> str:
    """What to call a change of emergency: an escalation only if the site says that all were."""
    for drill in drills:
        emergencies = drill.vocabulary.site.emergencies
        for person in drill.people:
            real = [phase.emergency for phase in person.phases if phase.emergency]
            if any(new not in (old, *emergencies[old].escalates_to) for old, new in pairwise(real)):
                return "change of emergency"
    return "escalation"


def delay(reading: Reading) -> str:
    """The time that they took to understand, or why there is none."""
    if reading.seconds is not None:
        return f"{reading.seconds:.0f} s"
    understood = reading.understood
    never = understood and not understood.open and understood.value <= ABOVE_EVEN
    return "not recognised" if never else "not shown"


def response(signal: Signal, start: float | None) -> list[tuple[bool | None, str]]:
    """What they did about a signal, step by step, each with whether it was so."""
    verbs = _VERBS[signal.kind]
    steps: list[tuple[bool | None, str]] = []
    for state, time, (yes, no) in (
        (signal.noticed, signal.noticed_at, verbs[:2]),
        (signal.acted, signal.acted_at, verbs[2:]),
    ):
        if yes and state is not None:
            when = "" if time is None or start is None else f" at {clock(time - start)}"
            steps.append((state, yes + when if state else no))
            if not state:
                break
        elif yes:
            steps.append((None, f"{yes}?"))
    if all(state is None for state, _ in steps):
        return [(None, "not observed")]
    return [(state, f"{text} not observed" if state is None else text) for state, text in steps]

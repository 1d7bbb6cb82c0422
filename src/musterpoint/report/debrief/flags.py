"""Reasons to talk with someone, and whom to talk with first."""

from collections.abc import Sequence
from typing import NamedTuple

from musterpoint.awareness.site import Site
from musterpoint.report.debrief.findings import (
    BELOW_EVEN,
    EVEN,
    Flag,
    FlagKind,
    Person,
    Reading,
    Signal,
)
from musterpoint.report.debrief.wording import capital


class Meaning(NamedTuple):
    label: str
    text: str


# Most pressing first.
MEANINGS: dict[FlagKind, Meaning] = {
    "no-muster": Meaning(
        "Did not muster", "The log records musters, and they were at no station at the end."
    ),
    "wrong-station": Meaning(
        "Wrong station",
        "They mustered at another station, or made for another and never for the right one.",
    ),
    "muster-unknown": Meaning(
        "No muster in the log",
        "The log has others' musters but none of theirs, and does not say that it records "
        "everybody's. Check the head count.",
    ),
    "wrong-reason": Meaning(
        "Right station, wrong reason",
        "They went to the right place, but answered neither the alarm nor an announcement. A "
        "threat turned them, or they show little sign of having understood. A head count would "
        "miss this.",
    ),
    "misread": Meaning(
        "Likely misread",
        "They more likely than not misunderstood the emergency, or the observer recorded that "
        "they did.",
    ),
    "unclear-reason": Meaning(
        "Right station, reason unclear",
        "They went to the right place after seeing a threat, and the record cannot tell whether "
        "an alarm or announcement sent them. Ask them.",
    ),
}

_Finding = tuple[FlagKind, str] | None


def flags(
    phases: Sequence[Reading], site: Site, mustered: str | None, if_absent: FlagKind | None
) -> tuple[Flag, ...]:
    """At most one flag a phase, most pressing first.

    `mustered` is their station at the end, and `if_absent` the flag for having none.
    """
    pairs = zip(phases, [None, *phases], strict=False)
    found = [_by_conduct(reading, site, before) for reading, before in pairs]
    last = phases[-1]
    if last.station and (mustered or if_absent):
        found[-1] = _by_ending(last, site, mustered, if_absent)
    raised = [
        Flag(finding[0], phase, MEANINGS[finding[0]].label, finding[1])
        for phase, finding in enumerate(found)
        if finding
    ]
    return tuple(sorted(raised, key=lambda flag: _rank(flag, len(phases))))


def urgency(person: Person) -> tuple[tuple[int, int], int, float]:
    """A sort key: by the most pressing flag, the number of flags, then the estimate."""
    understanding = person.understanding
    return (
        _rank(person.flags[0], len(person.phases)) if person.flags else (True, len(MEANINGS)),
        -len(person.flags),
        1.0 if understanding is None else round(understanding, 6),
    )


def _rank(flag: Flag, phases: int) -> tuple[int, int]:
    """How the drill ended outranks how it began, unless the flag is only a question."""
    lesser = flag.phase < phases - 1 or flag.kind == "unclear-reason"
    return lesser, list(MEANINGS).index(flag.kind)


def _by_ending(
    reading: Reading, site: Site, mustered: str | None, if_absent: FlagKind | None
) -> _Finding:
    right = site.wording(reading.station or "")
    if mustered == reading.station:
        return _by_reason(reading, site, f"Reached {right}")
    if mustered:
        return "wrong-station", f"Mustered at {site.wording(mustered)}, not {right}."
    if if_absent == "no-muster":
        return "no-muster", f"Had not mustered by the end; the emergency called for {right}."
    return "muster-unknown", f"The log shows no muster; the emergency called for {right}."


def _by_conduct(reading: Reading, site: Site, before: Reading | None) -> _Finding:
    if reading.station:
        right, goals = site.wording(reading.station), _goals(reading)
        if goals.get(reading.station):
            return _by_reason(reading, site, f"Made for {right}")
        other = next((station for station, made_for in goals.items() if made_for), None)
        # Someone on their way when the emergency changed needs time to turn round.
        excused = reading.escalation and not _doubt(reading)
        if other and goals.get(reading.station) is False and not excused:
            went = "Kept to" if before and _goals(before).get(other) else "Made for"
            return "wrong-station", f"{went} {site.wording(other)}, not {right}."
    return _by_belief(reading)


def _by_reason(reading: Reading, site: Site, went: str) -> _Finding:
    """For someone who `went` to the right station."""
    calls, threat, doubt = _calls(reading), _threat_seen_first(reading, site), _doubt(reading)
    # With no earlier emergency to explain it, a start for another station is an answer.
    wandered = reading.phase == 0 and list(_goals(reading).values()).count(True) > 1
    if threat and (calls == {False} or (wandered and True not in calls)):
        return "wrong-reason", f"{went} only after seeing {threat}."
    if doubt and calls == {False}:
        return "wrong-reason", f"{went}, but {doubt}."
    if threat and calls == {False, None} and not doubt:
        unseen = "the record does not show that the alarm or an announcement sent them"
        return "unclear-reason", f"{went} after seeing {threat}; {unseen}."
    return _by_belief(reading)


def _by_belief(reading: Reading) -> _Finding:
    doubt = _doubt(reading)
    return ("misread", f"{capital(doubt)}.") if doubt else None


def _goals(reading: Reading) -> dict[str, bool | None]:
    return {signal.subject: signal.acted for signal in reading.signals if signal.kind == "station"}


def _doubt(reading: Reading) -> str:
    """Why to think that they misunderstood. An observer's record outranks the estimate."""
    understood, rival = reading.understood, reading.rival
    if understood is None or understood.observed:
        return ""
    if understood.observed is False:
        return f"is recorded as not having {understood.wording}"
    if understood.open or understood.value >= BELOW_EVEN:
        return ""
    if rival and rival.value > EVEN:
        return f"more likely {rival.wording} than {understood.wording}"
    return f"showed little sign of having {understood.wording}"


def _calls(reading: Reading) -> set[bool | None]:
    """Whether they answered the alarm, and each announcement. None is not observed."""
    if reading.recognised and reading.recognised.observed:
        return {True}
    return {
        False if False in (signal.noticed, signal.acted) else signal.acted
        for signal in reading.signals
        if signal.kind in ("alarm", "announcement")
    }


def _threat_seen_first(reading: Reading, site: Site) -> str:
    """The threat that may have sent them to the right station."""
    threats = [signal for signal in reading.signals if signal.kind == "threat"]
    if reading.sounded is not None:
        # Whoever meets a threat before the alarm sounds is right to act on it.
        if any((threat.noticed_at or 0.0) < reading.sounded for threat in threats):
            return ""
        for goal in reading.signals:
            if goal.kind == "station" and goal.subject == reading.station and goal.acted_at:
                threats = [one for one in threats if (one.noticed_at or 0.0) <= goal.acted_at]

    def telling(signal: Signal) -> tuple[bool, bool]:
        threat = site.threats[signal.subject]
        closes_a_station = any(name in site.stations for name in threat.endangers)
        return closes_a_station, threat.emergency == reading.emergency

    return max(threats, key=telling).wording if threats else ""

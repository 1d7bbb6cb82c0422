"""Reasons to talk with someone, and whom to talk with first."""

from collections.abc import Sequence

from musterpoint.awareness.site import Site
from musterpoint.report.debrief.findings import EVEN, Flag, FlagKind, Person, Reading, Signal

# Most pressing first.
LABELS: dict[FlagKind, str] = {
    "no-muster": "Did not muster",
    "wrong-station": "Wrong station",
    "wrong-reason": "Right station, wrong reason",
    "misread": "Likely misread",
    "unclear-reason": "Right station, reason unclear",
}


def flags(
    phases: Sequence[Reading], site: Site, station: str | None, musters_known: bool
) -> tuple[Flag, ...]:
    """At most one flag a phase, most pressing first.

    With `musters_known`, no `station` means that they never came.
    """
    raised = []
    for reading in phases:
        final = reading is phases[-1] and bool(station or musters_known)
        if found := _flag(reading, site, final, station):
            raised.append(Flag(found[0], reading.phase, LABELS[found[0]], found[1]))
    return tuple(sorted(raised, key=lambda flag: _rank(flag, len(phases))))


def urgency(person: Person) -> tuple[int, int, float]:
    """A sort key: by the most pressing flag, the number of flags, then the estimate."""
    understanding = person.understanding
    return (
        _rank(person.flags[0], len(person.phases)) if person.flags else 2 * len(LABELS),
        -len(person.flags),
        1.0 if understanding is None else round(understanding, 6),
    )


def _rank(flag: Flag, phases: int) -> int:
    """How the drill ended outranks how it began, unless the flag is only a question."""
    lesser = flag.phase < phases - 1 or flag.kind == "unclear-reason"
    return list(LABELS).index(flag.kind) + len(LABELS) * lesser


def _flag(
    reading: Reading, site: Site, final: bool, mustered: str | None
) -> tuple[FlagKind, str] | None:
    doubt = _doubt(reading)
    if reading.station:
        right = site.wording(reading.station)
        goals = {s.subject: s.acted for s in reading.signals if s.kind == "station"}
        if final and not mustered:
            return "no-muster", f"Had not mustered by the end; the emergency called for {right}."
        if final and mustered != reading.station:
            return "wrong-station", f"Mustered at {site.wording(mustered or '')}, not {right}."
        if final or goals.get(reading.station):
            went = f"{'Reached' if final else 'Made for'} {right}"
            calls, threat = _calls(reading), _threat_seen_first(reading, site)
            # With no earlier emergency to explain it, a start for another station is an answer.
            astray = not reading.phase and sum(map(bool, goals.values())) > 1 and True not in calls
            if (calls == {False} and (threat or doubt)) or (astray and threat):
                why = f" only after seeing {threat}" if threat else f", but {doubt}"
                return "wrong-reason", f"{went}{why}."
            if calls == {False, None} and threat and not doubt:
                unseen = "the record does not show that the alarm or an announcement sent them"
                return "unclear-reason", f"{went} after seeing {threat}; {unseen}."
        elif goals.get(reading.station) is False and any(goals.values()):
            other = site.wording(next(name for name, acted in goals.items() if acted))
            # Someone on their way when the emergency changed needs time to turn round.
            if doubt or not reading.escalation:
                return "wrong-station", f"Made for {other}, not {right}."
    return ("misread", f"{doubt[:1].upper()}{doubt[1:]}.") if doubt else None


def _doubt(reading: Reading) -> str:
    """Why to think that they misunderstood. An observer's record outranks the estimate."""
    understood, rival = reading.understood, reading.rival
    if understood is None or understood.observed:
        return ""
    if understood.observed is False:
        return f"is recorded as not having {understood.wording}"
    if understood.open or understood.value >= EVEN - 0.01:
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
                threats = [t for t in threats if (t.noticed_at or 0.0) <= goal.acted_at]

    def telling(signal: Signal) -> tuple[bool, bool]:
        threat = site.threats[signal.subject]
        closes_a_station = any(name in site.stations for name in threat.endangers)
        return closes_a_station, threat.emergency == reading.emergency

    return max(threats, key=telling).wording if threats else ""

"""The article's definitions of the cues, applied to many people at once.

A cue is true when the log shows it, false when the log shows the contrary, and otherwise not
observed. Times are in milliseconds, and each array has an entry for each person asked about.
"""

from typing import NamedTuple

import numpy as np

from musterpoint.drill.coding.conduct import LAG, Conduct
from musterpoint.drill.coding.tracks import SECOND, Mask, People, Times

# A reaction this soon after an alarm starts is a reaction to it.
PROMPT = 15 * SECOND
# By this time, whoever took in a signal has stopped what they were doing before.
SETTLED = 20 * SECOND
# The longest delay before setting off, in the IMO's guidelines for evacuation analysis.
LONGEST_DELAY = 300 * SECOND
# A pause for an announcement may start just after its last word.
AFTERWORD = 3 * SECOND


class Cue(NamedTuple):
    shown: Times  # inf where the log does not show it
    denied: Mask


class Span(NamedTuple):
    """Some people, each with the times of one phase."""

    person: People
    start: Times
    sounded: Times
    end: Times
    first: bool  # whether it is the first phase

    def of(self, person: People) -> "Span":
        """The span of some of these people, who may repeat."""
        rows = np.searchsorted(self.person, person)
        return Span(person, self.start[rows], self.sounded[rows], self.end[rows], self.first)


def _when(condition: Mask | bool, time: Times) -> Times:
    return np.where(condition, time, np.inf)


def sees_threat(conduct: Conduct, span: Span, threat: int) -> Cue:
    person, start, _, end, _ = span
    sightings = conduct.threats.where(conduct.threats.value == threat)
    # Not every host logs a threat again when it is still in view as the next phase opens.
    earlier = sightings.last(person, start - 1)[0]
    lingers = np.isfinite(earlier) & ~conduct.moves.any(person, earlier + 1, start + 1)
    return Cue(sightings.next(person, start, end), ~lingers & conduct.recorded.threat[person])


def has_intent(conduct: Conduct, span: Span, station: int) -> Cue:
    """Intention, from the route taken."""
    person, start, sounded, end, _ = span
    bound = conduct.bound(station)
    alerted = np.minimum(sounded, conduct.threats.next(person, start))
    shown = bound.there.next(person, alerted, end)
    away = bound.elsewhere.next(person, alerted, end)
    # For a while people go on with what they meant to do before. That is no intention of this
    # phase if they drop it at once, and it is one if they keep it through the announcement.
    headed, goal = conduct.headings.last(person, alerted - 1)
    carried = (goal == station) | (bound.fitting.last(person, alerted - 1)[0] > headed)

    def kept(after: float) -> Times:
        time = alerted + after
        waits = (conduct.waiting_at(person, time) == station) & (time < end)
        return np.minimum(bound.there.next(person, time, end), _when(waits, time))

    lingered = kept(SETTLED)
    shown = np.minimum(shown, lingered)
    # Where musters are not recorded, they may have kept it by waiting at the station.
    unwitnessed = (np.isfinite(shown) | (goal == station)) & ~conduct.recorded.muster[person]
    left = bound.elsewhere.any(person, shown, end)
    shown = _when(~carried | ~left | np.isfinite(kept(2 * SETTLED)), shown)

    latest = conduct.headings.last(person, end - 1)[0]
    undecided = bound.fitting.last(person, end - 1)[0] > latest
    undecided |= bound.abandoned.any(person, alerted, end) | unwitnessed
    waits_elsewhere = (conduct.waiting_at(person, end - 1) >= 0) & (alerted + SETTLED < end)
    elsewhere = (np.isfinite(away) | waits_elsewhere) & ~undecided & np.isinf(lingered)
    return Cue(shown, elsewhere | _ignores(conduct, span, alerted))


def before_threat(conduct: Conduct, span: Span, station: int, intent: Cue, unsure: Mask) -> Cue:
    """Order in time. `unsure` is whether a threat may have been in view that the log omits."""
    person, start, sounded, end, _ = span
    threat = conduct.threats.next(person, start, end)
    bound = conduct.bound(station)
    first = np.where(np.isfinite(intent.shown), bound.there.next(person, sounded, end), np.inf)
    first = np.minimum(first, intent.shown)
    # They may have decided before the threat, and shown it only after.
    stepped = conduct.moves.last(person, threat)[0]
    on_course = (stepped >= sounded) & (bound.fitting.last(person, threat)[0] == stepped)
    on_course &= ~bound.elsewhere.any(person, threat, first)
    just_decided = conduct.reactions.any(person, sounded, threat) & (first <= threat + 2 * LAG)
    late = (threat <= first) & np.isfinite(threat) & ~on_course & ~just_decided
    late &= conduct.recorded.enter[person] & np.isfinite(first)
    never = np.isinf(intent.shown) & intent.denied
    return Cue(_when((first < threat) & ~unsure, intent.shown), late | never)


def listens(conduct: Conduct, span: Span, station: int, announced: Times) -> Cue:
    """A reaction that is prompt, or that nothing but the alarm can explain."""
    person, start, sounded, end, _ = span
    prompt = np.minimum(sounded + PROMPT, end)
    alone = np.minimum(np.minimum(announced, conduct.threats.next(person, start)), end)
    # Where threats are not recorded, one of them may explain a later move.
    alone = np.where(conduct.recorded.threat[person], alone, prompt)
    moved = _acts(conduct, span, station, sounded)
    shown = np.minimum(
        conduct.free_pauses.next(person, sounded, prompt),
        _when(moved < np.maximum(prompt, alone), moved),
    )
    settled = sounded + SETTLED
    unmoved = _carries_on(conduct, span, station, settled) & np.isinf(moved)
    unmoved &= conduct.recorded.pause[person] & ~conduct.free_pauses.any(person, sounded, end)
    unmoved &= ~conduct.paused_within(person, sounded, settled)
    # Setting off for the wrong station may be a response too.
    unmoved &= ~conduct.reactions.any(person, sounded, end if span.first else prompt)
    return Cue(shown, unmoved | _ignores(conduct, span, sounded))


def attends(
    conduct: Conduct, span: Span, station: int, start: Times, end: Times
) -> tuple[Cue, Cue]:
    """Focus on an announcement, from a pause or a change of course; and following it."""
    person, close = span.person, np.minimum(end + AFTERWORD, span.end)
    settled = end + PROMPT
    moved = _acts(conduct, span, station, start)
    already = conduct.reactions.any(person, span.sounded, start)
    focus = np.minimum(
        conduct.free_pauses.next(person, start, close), _when((moved < end + LAG) & ~already, moved)
    )
    carries_on = _carries_on(conduct, span, station, settled)
    unmoved = carries_on & np.isinf(moved) & ~conduct.paused_within(person, start, close)
    unmoved &= conduct.recorded.pause[person]
    ignores = _ignores(conduct, span, np.minimum(span.sounded, start)) & (settled < span.end)
    unfocused = (unmoved | ignores) & np.isinf(focus)

    follows, strays = np.full(len(person), np.inf), np.zeros(len(person), np.bool_)
    if station >= 0:
        bound = conduct.bound(station)
        there = conduct.waiting_at(person, start) == station
        follows = np.where(there, focus, bound.there.next(person, focus, span.end))
        first = bound.there.next(person, start, span.end)
        strays = carries_on & (first > settled)
        on_course = conduct.headings.last(person, focus)[1] == station
        driven = conduct.threats.any(person, focus, follows) & ~on_course
        follows = _when(~strays & ~driven & np.isfinite(focus), follows)
    return Cue(focus, unfocused), Cue(follows, unfocused | strays)


def _acts(conduct: Conduct, span: Span, station: int, since: Times) -> Times:
    """The first unprovoked move that could answer a signal which calls for `station`."""
    person, end = span.person, span.end
    # Later on, setting off may be the late answer to an earlier alarm.
    set_off = conduct.set_offs.next(person, since, end)
    acted = np.minimum(conduct.turn_backs.next(person, since, end), _when(span.first, set_off))
    if station < 0:
        return acted
    return np.minimum(acted, conduct.bound(station).turns.next(person, since, end))


def _carries_on(conduct: Conduct, span: Span, station: int, since: Times) -> Mask:
    """Still making for another station, or waiting at one, after there was time to change."""
    if station < 0:
        return np.zeros(len(since), np.bool_)
    person, bound = span.person, conduct.bound(station)
    waiting = conduct.waiting_at(person, since)
    stays = (waiting >= 0) & (waiting != station) & conduct.recorded.enter[person]
    stays &= since < span.end
    return np.asarray(stays | bound.elsewhere.any(person, since, span.end))


def _ignores(conduct: Conduct, span: Span, since: Times) -> Mask:
    """No pause and no step, away from any station, for as long as a response could take."""
    person, end, recorded = span.person, span.end, conduct.recorded
    needed = np.where(recorded.pause[person], SETTLED + LAG, LONGEST_DELAY)
    still = ~conduct.moves.any(person, since, end) & ~conduct.paused_within(person, since, end)
    still &= conduct.waiting_at(person, end) < 0
    # Where musters are not recorded, whoever has moved at all may be waiting at a station.
    still &= recorded.muster[person] | (conduct.moves.last(person, since)[0] < 0)
    # Someone who reacted earlier may simply be getting ready.
    still &= (conduct.reactions.last(person, since)[0] < 0) | (end - since >= LONGEST_DELAY)
    logged = recorded.enter[person] & (conduct.visits.last(person, since + LAG)[1] >= 0)
    return np.asarray(still & logged & (end - since >= needed))

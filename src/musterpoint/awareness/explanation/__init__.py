"""Which cues shaped each belief, as data and then as sentences."""

from musterpoint.awareness.explanation.findings import Belief, Change, Effect, Missed
from musterpoint.awareness.explanation.influence import Influences, influences
from musterpoint.awareness.explanation.person import Explanation
from musterpoint.awareness.explanation.whatif import explain, parse_changes

__all__ = [
    "Belief",
    "Change",
    "Effect",
    "Explanation",
    "Influences",
    "Missed",
    "explain",
    "influences",
    "parse_changes",
]

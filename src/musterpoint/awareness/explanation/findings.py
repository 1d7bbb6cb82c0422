"""The parts of an explanation."""

from typing import NamedTuple

from musterpoint.mln import Atom


class Effect(NamedTuple):
    """A belief with one cue set each way, and every other cue as it was."""

    cue: Atom
    if_true: float
    if_false: float

    @property
    def change(self) -> float:
        return self.if_true - self.if_false


class Belief(NamedTuple):
    """One query, with the cues that move it noticeably, largest effect first."""

    query: Atom
    probability: float
    before: float | None  # without the what-if
    observed: bool | None
    right: bool  # it matches the alarm that sounded in its phase
    baseline: float  # of someone who perceived nothing
    effects: tuple[Effect, ...]  # of cues that the person showed
    missed: tuple[Effect, ...]  # of cues that they did not
    unobserved: tuple[Effect, ...]
    backers: tuple[Atom, ...]  # cues that would raise it alone, but are covered by others


class Missed(NamedTuple):
    """A missed cue, and the right belief that it would have raised most."""

    cue: Atom
    query: Atom
    before: float
    after: float


class Change(NamedTuple):
    """One what-if. None is not observed."""

    cue: Atom
    before: bool | None
    after: bool | None

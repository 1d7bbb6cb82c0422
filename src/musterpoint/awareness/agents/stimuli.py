"""What a host tells agents, and the checks on it."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import NamedTuple

from musterpoint.awareness.site import Site
from musterpoint.common import limits
from musterpoint.common.errors import InputError, listing, suggestion

ALARM, ALARM_END, ANNOUNCEMENT, THREAT, ALL_CLEAR = KINDS = (
    "alarm",
    "alarm_end",
    "announcement",
    "threat",
    "all_clear",
)


class Stimulus(NamedTuple):
    """Something there to be noticed. `name` is the site's constant; `to` None reaches everyone."""

    kind: str
    name: str = ""
    to: Sequence[str] | None = None


class Signals:
    """Numbers a site's alarms, announcements and threats, in that order."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.names = (*site.alarms, *site.announcements, *site.threats)
        groups = (site.alarms, site.announcements, site.threats)
        self.channels = tuple(channel for channel, group in enumerate(groups) for _ in group)
        self._numbers = {(ALL_CLEAR, ""): -1}
        for number, (name, channel) in enumerate(zip(self.names, self.channels, strict=True)):
            for kind in ((ALARM, ALARM_END), (ANNOUNCEMENT,), (THREAT,))[channel]:
                self._numbers[kind, name] = number

    def number(self, kind: str, name: str) -> int:
        """The number of the signal that a stimulus names; -1 for the all clear."""
        try:
            return self._numbers[kind, name]
        except (KeyError, TypeError):
            kind, name = str(kind)[:100], str(name)[:100]
        if kind not in KINDS:
            raise InputError(f"{kind!r} is no kind of stimulus; use one of {listing(KINDS)}")
        if kind == ALL_CLEAR:
            raise InputError(f"{ALL_CLEAR} takes no name, but was given {name!r}")
        known = [other for of_kind, other in self._numbers if of_kind == kind]
        advice = suggestion(name, known) or f"; it has {listing(known) or 'none'}"
        noun = kind.removesuffix("_end")
        raise InputError(f"the site {self.site.name} has no {noun} {name!r}{advice}")


def check_time(time: float, latest: float) -> None:
    if not (isinstance(time, float | Real) and 0 <= time <= limits.AGENT_SECONDS):
        raise InputError(f"time is in seconds, from 0 to {limits.AGENT_SECONDS:g}, not {time!r}")
    if time < latest:
        raise InputError(f"time cannot go back, from {latest:g} s to {time:g} s")


def check_level(level: float, name: str) -> None:
    if not (isinstance(level, float | Real) and 0 <= level <= 1):
        raise InputError(f"{name} runs from 0 to 1, not {level!r}")


def check_name(name: str) -> None:
    most = limits.AGENT_NAME_LENGTH
    if not (isinstance(name, str) and 0 < len(name) <= most):
        raise InputError(f"an agent's name is text of 1 to {most} characters, not {name!r:.60}")


def recipients(to: Iterable[str] | None) -> list[str] | None:
    """The names that a stimulus is sent to; one name may go without a list."""
    if to is None:
        return None
    return [to] if isinstance(to, str) else list(to)

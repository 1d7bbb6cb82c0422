"""What clients get back: objects holding lists, with no map, no null and no list of lists.

Where there is no value, text is "" and a number is -1.
"""

from collections.abc import Sequence

from typing_extensions import TypedDict

# Replies may gain fields within a version, and lose none.
PROTOCOL = 1


class Envelope(TypedDict):
    """`type`, `drill` and `seq` are those of the message that is answered."""

    type: str
    drill: str
    seq: int


class Fault(TypedDict):
    code: str
    message: str
    field: str


class Failure(Envelope):
    """`type` is "error". Nothing has changed."""

    error: Fault


class Term(TypedDict):
    name: str
    wording: str


class SiteTerms(TypedDict):
    name: str
    emergencies: list[Term]
    alarms: list[Term]
    announcements: list[Term]
    threats: list[Term]
    stations: list[Term]
    routes: list[Term]


class ScenarioTerms(Term):
    site: str


class Limit(TypedDict):
    name: str
    value: int


class Offered(TypedDict):
    """The names that messages may use. The first of each list is the default."""

    version: str
    protocol: int
    sites: list[SiteTerms]
    profiles: list[Term]
    scenarios: list[ScenarioTerms]
    limits: list[Limit]


class Summary(TypedDict):
    drill: str
    title: str
    site: str
    time: float
    agents: int
    trainees: int


class Drills(TypedDict):
    """The open drills, and the ids of the latest whose logs are kept."""

    open: list[Summary]
    closed: list[str]


class Opened(Envelope):
    """Each agent's `beliefs` come in the order of `belief_names`."""

    time: float
    site: SiteTerms
    belief_names: list[str]
    areas: list[str]


class Agent(TypedDict):
    """`station` is where it means to go, and `avoid` the routes that it expects to lose."""

    name: str
    phase: int
    emergency: str
    station: str
    avoid: Sequence[str]
    reason: str
    noticed: Sequence[str]
    beliefs: list[float]


class States(Envelope):
    time: float
    belief_names: Sequence[str]
    agents: list[Agent]


class Saved(Envelope):
    """`saved` is opaque text for `restore`."""

    saved: str


class Closed(Envelope):
    """`log` is the route from which the log can still be fetched."""

    time: float
    log: str


class Flag(TypedDict):
    kind: str
    phase: int
    label: str
    text: str


class Reading(TypedDict):
    """One phase: what was really so, and estimates that the person grasped it.

    `wording` says what `understood` estimates, and `low` and `high` are its range over the cues
    that were not observed.
    """

    phase: int
    alarm: str
    emergency: str
    wording: str
    recognised: float
    understood: float
    low: float
    high: float


class Person(TypedDict):
    name: str
    station: str
    station_wording: str
    mustered_at: float
    phases: list[Reading]
    flags: list[Flag]
    shown: list[str]
    unobserved: list[str]
    beliefs: list[float]


class Findings(TypedDict):
    """Estimates for everyone whom the log follows."""

    profile: str
    version: str
    belief_names: list[str]
    people: list[Person]
    warnings: list[str]


class Assessed(Envelope, Findings):
    time: float


class Debrief(TypedDict):
    html: str
    warnings: list[str]

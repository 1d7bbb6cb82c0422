"""What clients send.

Unity's JsonUtility writes every field, with "" or [] for those left unset, so these always stand
for the default.
"""

from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from musterpoint.common import limits

T = TypeVar("T")
Name = Annotated[str, Field(max_length=limits.AGENT_NAME_LENGTH)]
Entries = Annotated[list[T], Field(max_length=limits.SERVER_STEP_ENTRIES, fail_fast=True)]
Level = Annotated[float, Field(ge=0, le=1)]
# Godot's JSON has only floating-point numbers, so a whole number may come as 7.0.
Whole = Annotated[int, Field(strict=False)]
Seed = Annotated[Whole, Field(ge=-(2**63), lt=2**64)]


class Strict(BaseModel):
    model_config = ConfigDict(
        strict=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


class Message(Strict):
    type: Name = ""
    """The operation. Needed on a WebSocket; over HTTP the path says it."""
    drill: Name = ""
    """The drill's id. Needed on a WebSocket; over HTTP the path says it."""
    client: Name = ""
    """An id that the sender draws at random each time it starts."""
    seq: Annotated[Whole, Field(ge=0, lt=2**63)] = 0
    """The message's number, rising from 1. With `client`, it makes a resend harmless."""


class Create(Message):
    site: Name = ""
    """A name from the catalogue. The default is the scenario's site, or else the first."""
    scenario: Name = ""
    """A name from the catalogue, for its site and deck. Its timeline is not played."""
    seed: Seed = 0
    title: Name = ""
    records: Entries[Literal["enter", "pause", "threat", "muster"]] = Field(default=[])
    """The events that the host reports at all. Left empty, the log must show it."""


class NewAgent(Strict):
    name: Name
    profile: Name = ""
    """A name from the catalogue. The default is the first."""
    alarms_of: Name = ""
    """Another site, on which this person learned the alarms."""


class Add(Message):
    agents: Entries[NewAgent] = Field(default=[])
    trainees: Entries[Name] = Field(default=[])
    """The names of human trainees."""


class Addressed(Strict):
    to: Entries[Name] | None = None
    """Who it reaches. Left out, it reaches everyone."""
    everyone: bool = False
    """Reach everyone, for clients that cannot leave `to` out."""


class Stimulus(Addressed):
    kind: Literal["alarm", "alarm_end", "announcement", "threat", "all_clear"]
    name: Name = ""
    """One of the site's alarms, announcements or threats."""


class Event(Strict):
    event: Name
    """An event of the log, such as enter, pause, resume, threat or muster."""
    participant: Name = ""
    subject: Name = ""


class Condition(Addressed):
    stress: Level = 0
    busy: Level = 0


class Step(Message):
    time: float
    """Seconds since the drill began. It never goes back."""
    stimuli: Entries[Stimulus] = Field(default=[])
    events: Entries[Event] = Field(default=[])
    conditions: Entries[Condition] = Field(default=[])
    all: bool = False
    """Answer with every agent, and not only those that changed."""


class Restore(Message):
    saved: str
    """The text that `save` gave."""


class Assess(Message):
    profile: Name = ""
    """The profile to estimate with. The default is the catalogue's first."""


class Upload(Strict):
    name: Name = "upload"
    """The file's name, for messages only."""
    profile: Name = ""
    site: Name = ""
    scenario: Name = ""
    blanks: Literal["", "unobserved", "false"] = ""
    worksheet: Name = ""

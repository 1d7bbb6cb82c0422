"""The kinds of event, and the spellings of events and columns that a log may use."""

import re
from enum import IntEnum
from typing import NamedTuple


class Event(NamedTuple):
    """One row of a log. `time` is in seconds."""

    time: float
    event: str
    participant: str = ""
    subject: str = ""
    run: str = ""


class Kind(IntEnum):
    """Events at one instant are taken in this order, so that the order of rows never matters."""

    ALARM_END = 0
    ANNOUNCEMENT_END = 1
    ALARM = 2
    EMERGENCY = 3
    ANNOUNCEMENT = 4
    ALL_CLEAR = 5
    END = 6
    RESUME = 7
    ENTER = 8
    THREAT = 9
    PAUSE = 10
    MUSTER = 11


EVENTS = tuple(kind.name.lower() for kind in Kind)
PERSONAL = tuple(kind for kind in Kind if kind >= Kind.RESUME)
RECORDS = ("enter", "pause", "threat", "muster")
SETUP = "setup"
COLUMNS = ("run", "time", "participant", "event", "subject")

# The kind of name from the site that each event is about. An area is named by the deck.
SUBJECTS = {
    Kind.ALARM: "alarm",
    Kind.ALARM_END: "alarm",
    Kind.ANNOUNCEMENT: "announcement",
    Kind.ANNOUNCEMENT_END: "announcement",
    Kind.EMERGENCY: "emergency",
    Kind.THREAT: "threat",
    Kind.MUSTER: "station",
}

_EVENT_SPELLINGS = {
    "alarm": "alarmstart alarmon",
    "alarm_end": "alarmstop alarmoff",
    "announcement": "announcementstart pa pastart",
    "announcement_end": "announcementstop paend",
    "enter": "enters entered enterarea areaentered",
    "pause": "pauses paused pausestart",
    "resume": "resumes resumed pauseend",
    "threat": "threatinview",
    "muster": "musters mustered",
}
_COLUMN_SPELLINGS = {
    "run": "runid drill drillid session sessionid trial exercise",
    "time": "times timesec timeseconds seconds timestamp datetime",
    "participant": "participantid person personid agent agentid trainee player playerid actor who",
    "event": "eventtype",
}


def fold(text: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", text.casefold())


def _spellings(names: tuple[str, ...], others: dict[str, str]) -> dict[str, str]:
    return {word: name for name in names for word in (fold(name), *others.get(name, "").split())}


EVENT_NAMES = _spellings((*EVENTS, SETUP), _EVENT_SPELLINGS)
COLUMN_NAMES = _spellings(COLUMNS, _COLUMN_SPELLINGS)


def is_log_header(text: str) -> bool:
    return fold(text) in COLUMN_NAMES


def is_json_lines(name: str, data: bytes) -> bool:
    opening = re.match(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"', data)
    return bool(opening) or name.lower().endswith((".jsonl", ".ndjson"))

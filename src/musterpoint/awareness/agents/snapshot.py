"""Agents as plain data, for saving and restoring them mid-drill."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any

from musterpoint.awareness.agents.layout import NONE, Layout, layout_of
from musterpoint.awareness.agents.mind import Mind, mind_of
from musterpoint.awareness.agents.thought import Memory, Thought
from musterpoint.awareness.profile import profile_from
from musterpoint.awareness.site import Site, site_from
from musterpoint.common import limits
from musterpoint.common.hashing import MASK
from musterpoint.common.settings import Table

FORMAT = 1


@dataclass(slots=True)
class Snapshot:
    """Everything about one agent, as it stands."""

    name: str
    seed: int
    thought: Thought
    time: float = 0.0
    stress: float = 0.0
    busy: float = 0.0
    alarm: int = NONE  # the one that opened this phase
    phase: int = 0
    opened: int = 0  # the glance in which this phase began
    over: bool = False  # the all clear has come, and nothing since
    pending: dict[int, tuple[float, bool]] = field(default_factory=dict)  # signal: due, followed
    past: list[Thought] = field(default_factory=list)  # those that ended the latest phases


_FIELDS = tuple(one.name for one in fields(Snapshot))


def pack(kind: str, site: Site, snapshots: Iterable[Snapshot]) -> dict[str, Any]:
    """Agents share most of their thoughts, so each is stored once and referred to by number."""
    signals = layout_of(site).signals.names
    minds: dict[Mind, int] = {}
    thoughts: dict[tuple[Mind, Memory], int] = {}

    def number(thought: Thought) -> int:
        return thoughts.setdefault((thought.mind, thought.memory), len(thoughts))

    agents = [
        {
            **{name: getattr(one, name) for name in _FIELDS},
            "alarm": _name(one.alarm, signals),
            "pending": [
                {"signal": signals[signal], "due": due, "followed": followed}
                for signal, (due, followed) in sorted(one.pending.items())
            ],
            "thought": number(one.thought),
            "past": list(map(number, one.past)),
        }
        for one in snapshots
    ]
    memories = [
        {"profile": minds.setdefault(mind, len(minds)), **_memory_data(memory, mind.layout)}
        for mind, memory in thoughts
    ]
    return {
        "format": FORMAT,
        "kind": kind,
        "site": site.to_data(),
        "profiles": [mind.profile.to_data() for mind in minds],
        "thoughts": memories,
        "agents": agents,
    }


def unpack(file: Table, *own_keys: str) -> tuple[Site, list[Snapshot]]:
    file.only("format", "kind", "site", "profiles", "thoughts", "agents", *own_keys)
    site = site_from(file.table("site"))
    profiles = file.tables("profiles")
    if len(profiles) > limits.CREW_PROFILES:
        raise file.error(f"the limit is {limits.CREW_PROFILES:,}", "profiles")
    minds = [mind_of(site, profile_from(table)) for table in profiles]
    thoughts = [_thought(table, minds) for table in file.tables("thoughts")]
    return site, [_snapshot(table, layout_of(site), thoughts) for table in file.tables("agents")]


def _memory_data(memory: Memory, layout: Layout) -> dict[str, Any]:
    return {
        "earlier": None if memory.earlier == NONE else list(layout.names(memory.earlier)),
        **{key: list(layout.names(getattr(memory, key))) for key in ("now", "prompt", "tried")},
        "called": _name(memory.called, layout.stations),
        "station": _name(memory.station, layout.stations),
        "emergency": _name(memory.emergency, layout.emergencies),
        "set_off_early": memory.set_off_early,
        "behind": memory.behind,
    }


def _name(number: int, names: tuple[str, ...]) -> str | None:
    return None if number == NONE else names[number]


def _number(table: Table, key: str, names: tuple[str, ...]) -> int:
    name = table.choice(key, names, None)
    return NONE if name is None else names.index(name)


def _thought(table: Table, minds: list[Mind]) -> Thought:
    table.only("profile", *Memory._fields)
    mind = minds[table.integer("profile", low=0, high=len(minds) - 1)]
    layout = mind.layout

    def bits(key: str) -> int:
        names = layout.cue_names
        return sum(1 << names.index(name) for name in table.choices(key, names))

    return mind.thought(
        Memory(
            NONE if table.raw("earlier") is None else bits("earlier"),
            bits("now"),
            bits("prompt"),
            bits("tried"),
            _number(table, "called", layout.stations),
            _number(table, "station", layout.stations),
            _number(table, "emergency", layout.emergencies),
            table.flag("set_off_early"),
            table.flag("behind"),
        )
    )


def _snapshot(table: Table, layout: Layout, thoughts: list[Thought]) -> Snapshot:
    table.only(*_FIELDS)
    past = table.numbers("past")
    if not all(number.is_integer() and 0 <= number < len(thoughts) for number in past):
        raise table.error("there is no thought of that number", "past")
    signals, latest = layout.signals.names, limits.AGENT_SECONDS
    return Snapshot(
        table.text("name"),
        table.integer("seed", low=0, high=MASK),
        thoughts[table.integer("thought", low=0, high=len(thoughts) - 1)],
        table.number("time", low=0, high=latest),
        table.number("stress", low=0, high=1),
        table.number("busy", low=0, high=1),
        _number(table, "alarm", tuple(layout.site.alarms)),
        table.integer("phase", low=0, high=1 << 62),
        table.integer("opened", low=0, high=latest),
        table.flag("over"),
        {
            signals.index(one.choice("signal", signals)): (one.number("due"), one.flag("followed"))
            for one in table.tables("pending")
        },
        [thoughts[int(number)] for number in past],
    )

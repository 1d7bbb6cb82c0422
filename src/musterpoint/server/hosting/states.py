"""Agents' states as a reply. Most agents think alike, so each thought is encoded once."""

from array import array
from collections.abc import Sequence
from functools import lru_cache

from pydantic_core import to_json

from musterpoint.awareness.agents.thought import State, belief_rows
from musterpoint.report.assessment import DECIMALS
from musterpoint.server.protocol.replies import Agent, Envelope, States

_NAMELESS = b'{"name":""'


def states_reply(
    envelope: Envelope, time: float, names: tuple[str, ...], states: Sequence[State]
) -> bytes:
    # Longer numbers would double the time that clients take to parse a reply.
    beliefs = belief_rows([one.beliefs for one in states], names).round(DECIMALS)
    agents = b",".join(
        b'{"name":%b%b' % (to_json(one.name), _rest(one.phase, row.tobytes(), *one[4:]))
        for one, row in zip(states, beliefs, strict=True)
    )
    empty: States = {**envelope, "time": time, "belief_names": list(names), "agents": []}
    return b"%b%b]}" % (to_json(empty).removesuffix(b"]}"), agents)


@lru_cache(1024)
def _rest(
    phase: int,
    beliefs: bytes,
    emergency: str | None,
    station: str | None,
    avoid: tuple[str, ...],
    reason: str,
    noticed: tuple[str, ...],
) -> bytes:
    """All of an agent's object that follows its name."""
    agent: Agent = {
        "name": "",
        "phase": phase,
        "emergency": emergency or "",
        "station": station or "",
        "avoid": avoid,
        "reason": reason,
        "noticed": noticed,
        "beliefs": array("d", beliefs).tolist(),
    }
    return to_json(agent).removeprefix(_NAMELESS)

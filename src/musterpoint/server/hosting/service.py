"""What each message does. HTTP and WebSocket both come through `Service.answer`."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic_core import to_json

from musterpoint.awareness.agents.stimuli import THREAT, Stimulus
from musterpoint.awareness.agents.thought import State
from musterpoint.awareness.profile import Profile
from musterpoint.common import limits
from musterpoint.common.errors import LimitError
from musterpoint.common.files import PathLike
from musterpoint.drill.hosting.hosted import Condition, HostedDrill, Observation
from musterpoint.server.catalogue import Catalogue, site_terms
from musterpoint.server.hosting import findings, saves
from musterpoint.server.hosting.registry import Registry
from musterpoint.server.hosting.states import states_reply
from musterpoint.server.jobs import Lane
from musterpoint.server.protocol import messages, replies
from musterpoint.server.protocol.answers import Answers, digest
from musterpoint.server.protocol.errors import Refusal
from musterpoint.server.protocol.messages import Message

T = TypeVar("T")


class Service:
    """Each drill's messages take turns on a thread, so the event loop never waits for one."""

    def __init__(self, catalogue: Catalogue, logs: PathLike) -> None:
        self.catalogue, self.registry = catalogue, Registry(logs)
        self.quick, self.slow = Lane(), Lane()
        self._answers = Answers()
        self._threads = ThreadPoolExecutor(limits.SERVER_DRILLS + 4)

    async def answer(self, message: Message) -> bytes:
        operation = OPERATIONS[message.type]
        if not operation.changes:
            return await operation.run(self, message)
        if message.seq and not message.client:
            raise Refusal("bad_message", "a numbered message needs a client id", "client")
        if "{drill}" not in operation.path:
            message.drill = ""
        content = digest(message) if message.seq else None
        async with self.registry.turn(message.drill):
            if content and (answer := self._answers.find(message, content)):
                return answer
            answer = await operation.run(self, message)
            if content:
                self._answers.keep(message, content, answer)
            return answer

    async def create(self, message: messages.Create) -> bytes:
        """Open a drill with nobody in it."""
        scenario = self.catalogue.scenario(message.scenario) if message.scenario else None
        site = self.catalogue.site(message.site or (scenario.site.name if scenario else ""))
        if scenario and scenario.site != site:
            raise Refusal(
                "bad_message", f"this scenario is set on the site {scenario.site.name}", "site"
            )
        start = partial(
            HostedDrill,
            site,
            message.seed,
            deck=scenario.deck if scenario else None,
            title=message.title,
            records=message.records or None,
        )
        return await self._open(message, lambda log: start(log=log))

    async def restore(self, message: messages.Restore) -> bytes:
        """Open a new drill that goes on from a saved one."""
        return await self._open(message, partial(saves.restore, message.saved, self.catalogue))

    async def add(self, message: messages.Add) -> bytes:
        """Add agents and human trainees, at any time. The reply has the new agents."""
        drill = self.registry.get(message.drill)
        people = len(drill.crew) + len(drill.trainees)
        if people + len(message.agents) + len(message.trainees) > limits.SERVER_PEOPLE:
            raise LimitError(f"a drill may have up to {limits.SERVER_PEOPLE:,} people")

        def add() -> bytes:
            kinds: dict[tuple[str, str], Profile] = {}
            for number, one in enumerate(message.agents):
                if (kind := (one.profile, one.alarms_of)) not in kinds:
                    kinds[kind] = self.catalogue.profile(one.profile, f"agents[{number}].profile")
                    if one.alarms_of:
                        home = self.catalogue.site(one.alarms_of, f"agents[{number}].alarms_of")
                        kinds[kind] = kinds[kind].with_alarms_of(home)
            agents = [(one.name, kinds[one.profile, one.alarms_of]) for one in message.agents]
            return _states(message, drill, drill.add(agents, message.trainees))

        return await self.in_thread(add)

    async def step(self, message: messages.Step) -> bytes:
        """Move on in time, with stimuli and events. The reply has the agents that changed."""
        return await self.in_thread(_step, message, self.registry.get(message.drill))

    async def beliefs(self, message: Message) -> bytes:
        """Every agent's state."""
        async with self.registry.turn(message.drill):
            drill = self.registry.get(message.drill)
            return await self.in_thread(lambda: _states(message, drill, drill.crew.states()))

    async def save(self, message: Message) -> bytes:
        """The whole drill, with its log, as text for `restore`. The drill goes on."""
        async with self.registry.turn(message.drill):
            saved = await self.in_thread(saves.save, self.registry.get(message.drill))
        return to_json(replies.Saved(**_envelope(message), saved=saved))

    async def close(self, message: Message) -> bytes:
        """End a drill. Its log, assessment and debrief stay to be had."""
        drill = self.registry.get(message.drill)
        await self.in_thread(self.registry.remove(message.drill).close)
        log = f"/drills/{message.drill}/log"
        return to_json(replies.Closed(**_envelope(message), time=drill.time, log=log))

    async def assessment(self, message: messages.Assess) -> bytes:
        """What each trainee is estimated to understand, from the log so far."""
        log, now, profile = self._so_far(message)
        found = await self.quick.run(findings.hosted_findings, log, now, profile)
        time = -1 if now is None else now
        return to_json(replies.Assessed(**_envelope(message), **found, time=time))

    async def debrief(self, message: messages.Assess) -> str:
        return await self.slow.run(findings.hosted_debrief, *self._so_far(message))

    async def drills(self) -> replies.Drills:
        return {
            "open": [
                {
                    "drill": name,
                    "title": drill.title,
                    "site": drill.site.name,
                    "time": drill.time,
                    "agents": len(drill.crew),
                    "trainees": len(drill.trainees),
                }
                for name, drill in self.registry.open.items()
            ],
            "closed": await self.in_thread(self.registry.closed),
        }

    def in_thread(self, work: Callable[..., T], *arguments: object) -> Awaitable[T]:
        return asyncio.get_running_loop().run_in_executor(self._threads, work, *arguments)

    def shut_down(self) -> None:
        self._threads.shutdown()
        for name in list(self.registry.open):
            self.registry.remove(name).close()

    def _so_far(self, message: messages.Assess) -> tuple[Path, float | None, Profile]:
        drill = self.registry.open.get(message.drill)
        log, profile = self.registry.log(message.drill), self.catalogue.profile(message.profile)
        return log, None if drill is None else drill.time, profile

    async def _open(self, message: Message, start: Callable[[Path], HostedDrill]) -> bytes:
        spare = self.registry.spare()
        name, log = self.registry.new()
        # An idle drill goes only once the new one is known to be good.
        async with self.registry.turn(spare or name):
            drill = await self.in_thread(start, log)
            if spare in self.registry.open:
                await self.in_thread(self.registry.remove(spare).close)
            self.registry.put(name, drill)
        reply: replies.Opened = {
            **_envelope(message),
            "drill": name,
            "time": drill.time,
            "site": site_terms(drill.site),
            "belief_names": list(drill.crew.belief_names),
            "areas": list(drill.deck.index) if drill.deck else [],
        }
        return to_json(reply)


def _step(message: messages.Step, drill: HostedDrill) -> bytes:
    stimuli = [
        Stimulus(one.kind, one.name, _reach(one, "stimuli", number, one.kind == THREAT))
        for number, one in enumerate(message.stimuli)
    ]
    events = [Observation(one.event, one.participant, one.subject) for one in message.events]
    conditions = [
        Condition(one.stress, one.busy, _reach(one, "conditions", number, False))
        for number, one in enumerate(message.conditions)
    ]
    # Each of these costs as much as the drill has people.
    wide = [one for one in stimuli if one.to is None] + [c for c in conditions if c.to is None]
    if len(wide) + sum(not one.participant for one in events) > limits.SERVER_STEP_BROADCASTS:
        most = limits.SERVER_STEP_BROADCASTS
        raise LimitError(f"up to {most} entries of a step may be for everyone")
    changed = drill.step(message.time, stimuli, events, conditions)
    return _states(message, drill, drill.crew.states() if message.all else changed)


def _reach(
    entry: messages.Addressed, field: str, number: int, may_be_nobody: bool
) -> list[str] | None:
    """An empty list must never mean everyone: it is what "all who see the smoke" often is."""
    if entry.everyone and entry.to:
        why = "give names in `to` or set `everyone`, but not both"
    elif entry.to == [] and not entry.everyone and not may_be_nobody:
        why = "`to` is empty; name someone, or set `everyone` to true"
    else:
        return None if entry.everyone else entry.to
    raise Refusal("bad_message", f"{field}[{number}]: {why}", f"{field}[{number}].to")


def _envelope(message: Message) -> replies.Envelope:
    return {"type": message.type, "drill": message.drill, "seq": message.seq}


def _states(message: Message, drill: HostedDrill, states: Sequence[State]) -> bytes:
    return states_reply(_envelope(message), drill.time, drill.crew.belief_names, states)


class Operation(NamedTuple):
    """One that `changes` something is a POST, and is applied once; any other is a GET."""

    path: str
    message: type[Message]
    reply: type
    run: Callable[[Service, Any], Awaitable[bytes]]
    changes: bool = True


_DRILL = "/drills/{drill}"
OPERATIONS: Mapping[str, Operation] = {
    "create": Operation("/drills", messages.Create, replies.Opened, Service.create),
    "restore": Operation("/drills/restore", messages.Restore, replies.Opened, Service.restore),
    "add": Operation(f"{_DRILL}/add", messages.Add, replies.States, Service.add),
    "step": Operation(f"{_DRILL}/step", messages.Step, replies.States, Service.step),
    "beliefs": Operation(f"{_DRILL}/beliefs", Message, replies.States, Service.beliefs, False),
    "assessment": Operation(
        f"{_DRILL}/assessment", messages.Assess, replies.Assessed, Service.assessment, False
    ),
    "save": Operation(f"{_DRILL}/save", Message, replies.Saved, Service.save, False),
    "close": Operation(f"{_DRILL}/close", Message, replies.Closed, Service.close),
}

"""Sites, profiles, agents and the server. Each case runs this module with its limit's name."""

import asyncio
import base64
import sys
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path

from websockets.asyncio.client import connect
from websockets.exceptions import InvalidStatus

from benchmarks.refusals import Refusal
from benchmarks.servers import Server, running
from musterpoint.awareness import Agent, Crew, Stimulus, load_profile
from musterpoint.awareness.profile import parse_profile
from musterpoint.awareness.site import parse_site
from musterpoint.common import limits
from musterpoint.common.errors import InputError
from musterpoint.drill import HostedDrill
from musterpoint.server import serve

SMOKE = {"kind": "threat", "name": "SMK_STAI"}


def names(count: int) -> list[str]:
    return [f"P{n}" for n in range(count)]


def site(section: str, count: int) -> None:
    entries = "".join(f"[{section}.{name}]\n" for name in names(count))
    parse_site(f'[emergencies.E]\n[stations.S]\n[alarms.A]\nemergency = "E"\n{entries}')


def profiles(count: int) -> None:
    Crew().add(names(count), [replace(load_profile(), name=name) for name in names(count)])


def long_log(count: int) -> None:
    drill = HostedDrill()
    drill.add(trainees=names(10_000))
    for glance in range(count // 10_000 + 1):
        drill.step(10 * glance, [Stimulus(**SMOKE)])


def post(server: Server, path: str, **fields: object) -> str:
    """A path without a leading slash is an operation on a new drill."""
    if not path.startswith("/"):
        path = f"{new_drill(server)}/{path}"
    return server.http.post(path, json=fields).text


def new_drill(server: Server) -> str:
    return f"/drills/{server.http.post('/drills').json()['drill']}"


def packed_values(server: Server, count: int) -> str:
    return post(
        server, "/drills/restore", saved=base64.b64encode(zlib.compress(b"," * count)).decode()
    )


def long_save(server: Server, count: int) -> str:
    drill = new_drill(server)
    post(server, f"{drill}/add", trainees=names(10_000))
    for glance in range(count // 10_000 + 1):
        post(server, f"{drill}/step", time=10 * glance, stimuli=[SMOKE])
    return server.http.get(f"{drill}/save").text


def old_message(server: Server, count: int) -> str:
    step = f"{new_drill(server)}/step"
    return [post(server, step, time=0, client="c", seq=n) for n in (*range(1, count + 1), 1)][-1]


def jobs(server: Server, count: int) -> str:
    pool = ThreadPoolExecutor(count)
    asked = [pool.submit(post, server, "/view/debrief", crew=300) for _ in range(count)]
    return next(as_completed(asked)).result()


async def sockets(server: Server, count: int) -> str:
    try:
        return str([await connect(server.socket_url, proxy=None) for _ in range(count)])
    except InvalidStatus as refused:
        return refused.response.body.decode()


# For each limit: words of its refusal, and a call that is given the limit plus one.
IN_PROCESS: dict[str, tuple[str, Callable[[int], object]]] = {
    "SITE_CONSTANTS": ("up to 200 names", lambda n: site("routes", n - 3)),
    "SITE_EMERGENCIES": ("up to 16 emergencies", lambda n: site("emergencies", n - 1)),
    "PHASES": ("to 200 phases", lambda n: Crew(history=n)),
    "PROFILE_WEIGHT": ("at most", lambda n: parse_profile(f"[weights]\n2 = {n}")),
    "CREW_AGENTS": ("up to 500,000 agents", lambda n: Crew().add(names(n))),
    "CREW_PROFILES": ("up to 1,000 profiles", profiles),
    "AGENT_NAME_LENGTH": ("1 to 200 characters", lambda n: Agent("x" * n)),
    "AGENT_SECONDS": ("time is in seconds", lambda n: Agent("Ann").step(n)),
    "HOSTED_EVENTS": ("may log up to", long_log),
    "SERVER_TOKEN_LENGTH": ("16 or more", lambda n: serve(port=0, logs=".", token="x" * (n - 2))),
}
SERVED: dict[str, tuple[str, Callable[[Server, int], str]]] = {
    "SERVER_DRILLS": ("close one first", lambda s, n: [post(s, "/drills") for _ in range(n)][-1]),
    "SERVER_PEOPLE": ("up to 10,000 people", lambda s, n: post(s, "add", trainees=names(n))),
    "SERVER_MESSAGE_BYTES": ("2 MiB", lambda s, n: s.http.post("/drills", content=b" " * n).text),
    "SERVER_MESSAGE_VALUES": ("250,000 values", lambda s, n: post(s, "add", trainees=[""] * n)),
    "SERVER_UPLOAD_BYTES": ("32 MiB", lambda s, n: s.http.post("/debrief", content=b" " * n).text),
    "SERVER_SAVED_VALUES": ("2,000,000 values", packed_values),
    "SERVER_SAVED_EVENTS": ("200,000 events", long_save),
    "SERVER_STEP_ENTRIES": ("at most", lambda s, n: post(s, "step", time=0, stimuli=[SMOKE] * n)),
    "SERVER_STEP_BROADCASTS": ("up to", lambda s, n: post(s, "step", time=0, stimuli=[SMOKE] * n)),
    "SERVER_SOCKETS": ("sockets are open", lambda s, n: asyncio.run(sockets(s, n))),
    "SERVER_JOBS": ("try again shortly", jobs),
    "SERVER_ANSWERS": ("too old", old_message),
    "VIEW_CREW": ("equal to 300", lambda s, n: post(s, "/view/playback", crew=n)),
    "VIEW_PHASES": ("equal to 4", lambda s, n: post(s, "/view/suppose", phases=n)),
}


def cases(folder: Path) -> Iterator[Refusal]:
    command = ["env", f"PYTHONPATH={Path(__file__).parents[2]}", sys.executable, "-m", __name__]
    for limit, (words, _) in (IN_PROCESS | SERVED).items():
        yield Refusal(limit, [*command, limit], words)


def refusal(limit: str) -> str | None:
    past = getattr(limits, limit) + 1
    if limit in SERVED:
        with running(Path("logs")) as server:
            reply = SERVED[limit][1](server, past)
        return reply if reply.startswith('{"type":"error"') else None
    try:
        IN_PROCESS[limit][1](past)
    except InputError as error:
        return str(error)
    return None


if __name__ == "__main__":
    sys.exit(refusal(sys.argv[1]))

"""The server on loopback: the delay of a step, memory over a long drill, and every route."""

import json
import random
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from itertools import count, groupby
from pathlib import Path

import numpy as np
import psutil

from benchmarks.cohorts import cohort, saved
from benchmarks.harness import Row, Setting
from benchmarks.servers import Server, running
from musterpoint.awareness import Crew, Stimulus, load_site
from musterpoint.drill import simulate
from musterpoint.drill.logs.writing import log_frame

PROFILES = ("trained", "trained", "novice", "expert")
CYCLE = {
    0: ("alarm", "GPA"),
    30: ("announcement", "PA_GPA"),
    100: ("alarm", "PAPA"),
    130: ("announcement", "PA_PAPA"),
    199: ("all_clear", ""),
}
THREATS = ("SMK_STAI", "SMK_VENT", "SMK_MSHA")
_clients = count()


def agents(size: int) -> list[dict[str, str]]:
    return [{"name": f"A{n}", "profile": PROFILES[n % 4]} for n in range(size)]


def script(step: int, size: int = 200) -> dict:
    """An emergency every 200 steps. In each step five agents see smoke and a trainee moves."""
    stimuli = [{"kind": kind, "name": name} for kind, name in filter(None, [CYCLE.get(step % 200)])]
    seeing = [f"A{(step * 5 + n) % size}" for n in range(5)]
    if step % 200 != 199:
        stimuli.append({"kind": "threat", "name": THREATS[step % 3], "to": seeing})
    events = [{"participant": "Kim", "event": "enter", "subject": f"ROOM_{step % 7}"}]
    return {"time": step / 2, "stimuli": stimuli, "events": events}


def harsh_script(step: int) -> dict:
    """On the gas platform: an alarm every 60 steps, and in each step ten agents see any threat."""
    dice, site = random.Random(step), load_site("gas-platform")
    seeing = [f"A{n}" for n in dice.sample(range(200), 10)]
    stimuli = [{"kind": "threat", "name": dice.choice(list(site.threats)), "to": seeing}]
    if step % 300 == 299:
        stimuli = [{"kind": "all_clear"}]
    elif step % 60 == 0:
        stimuli.append({"kind": "alarm", "name": dice.choice(list(site.alarms))})
    elif step % 20 == 10:
        stimuli.append({"kind": "announcement", "name": dice.choice(list(site.announcements))})
    return {"time": step / 2, "stimuli": stimuli}


def stepping(
    server: Server,
    steps: int,
    everyone: bool = False,
    watch: Callable[[int], object] = lambda _: None,
    site: str = "platform",
    script: Callable[[int], dict] = script,
) -> np.ndarray:
    """Milliseconds from before a numbered message is encoded until its reply is decoded."""
    drill = server.http.post("/drills", json={"seed": 1, "site": site}).json()["drill"]
    server.http.post(f"/drills/{drill}/add", json={"agents": agents(200), "trainees": ["Kim"]})
    envelope = {"type": "step", "drill": drill, "client": f"bench{next(_clients)}", "all": everyone}
    delays = np.empty(steps)
    with server.socket() as socket:
        for step in range(steps):
            message = {**envelope, "seq": step + 1, **script(step)}
            began = time.perf_counter()
            socket.send(json.dumps(message))
            reply = json.loads(socket.recv())
            delays[step] = 1000 * (time.perf_counter() - began)
            if reply["type"] != "step":
                raise RuntimeError(reply)
            watch(step)
    server.http.post(f"/drills/{drill}/close")
    return delays


def spread(delays: np.ndarray) -> str:
    return "median {:.2f} ms, 99th percentile {:.2f} ms".format(*np.percentile(delays, [50, 99]))


def local_steps(steps: int) -> np.ndarray:
    crew, delays = Crew(seed=1), np.empty(steps)
    for number, profile in enumerate(PROFILES):
        crew.add([f"A{n}" for n in range(number, 200, 4)], profile)
    for step in range(steps):
        message, began = script(step), time.perf_counter()
        crew.states(crew.step(message["time"], [Stimulus(**one) for one in message["stimuli"]]))
        delays[step] = 1000 * (time.perf_counter() - began)
    return delays


def step_rows(server: Server, scratch: Path) -> Iterator[Row]:
    process, sizes = psutil.Process(server.process.pid), []

    def weigh(step: int) -> None:
        if step % 10_000 == 9_999:
            sizes.append(process.memory_info().rss / 2**20)

    work, target = "WebSocket step of 200 agents", "5 ms at the 99th percentile"
    delays = stepping(server, 100_000, False, weigh)
    local = f"in process: {spread(local_steps(5_000))}"
    yield Row(f"{work}, those that changed", spread(delays), local, target, _within(delays))
    # The agents' caches of thoughts, which are bounded, fill during the first half.
    work_done = "memory after 10,000 / 50,000 / 100,000 of those steps"
    growth = f"{sizes[0]:.1f} / {sizes[4]:.1f} / {sizes[-1]:.1f} MB"
    yield Row(
        work_done, growth, "", "flat: within 1% over the second half", sizes[-1] < sizes[4] * 1.01
    )
    delays = stepping(server, 5_000, True)
    yield Row(f"{work}, all 200 in every reply", spread(delays), "", target, _within(delays))
    delays = stepping(server, 6_000, site="gas-platform", script=harsh_script)
    harsh = "gas platform, nearly every change a new state of mind"
    yield Row(f"{work}, {harsh}", spread(delays), "", target, _within(delays))

    sheet, done = saved(cohort(5_000), scratch / "busy.csv").read_bytes(), threading.Event()

    def pester() -> None:
        while not done.is_set():
            with server.http.stream("POST", "/debrief", content=sheet) as response:
                sum(map(len, response.raise_for_status().iter_raw()))

    other = threading.Thread(target=pester)
    other.start()
    delays = stepping(server, 10_000)
    done.set()
    other.join()
    yield Row(f"{work}, while debriefs of 5,000 people are made", spread(delays))


def _within(delays: np.ndarray) -> bool:
    return bool(np.percentile(delays, 99) <= 5)


def route_times(server: Server, size: int, scratch: Path) -> dict[str, float]:
    """Seconds for each route, on a drill of `size` agents and as many trainees."""
    seconds: dict[str, list[float]] = {}

    def timed(name: str, method: str, path: str, **request: object):
        began = time.perf_counter()
        response = server.http.request(method, path, **request)
        seconds.setdefault(name, []).append(time.perf_counter() - began)
        return response.raise_for_status()

    log = simulate("gas-leak", crew=size, seed=size).log
    rows = log_frame(log).filter(log_frame(log)["event"] != "setup").fill_null("")
    opened = timed("create", "POST", "/drills", json={"scenario": "gas-leak"})
    at = f"/drills/{opened.json()['drill']}"
    timed("add", "POST", f"{at}/add", json={"agents": agents(size), "trainees": log.people})
    for second, events in groupby(rows.iter_rows(named=True), lambda row: int(row["time"])):
        listed = [{key: row[key] for key in ("participant", "event", "subject")} for row in events]
        timed("step, over HTTP", "POST", f"{at}/step", json={"time": second, "events": listed})
    sheet = saved(cohort(size, 1 / 3), scratch / "sheet.xlsx").read_bytes()
    play = {"scenario": "gas-leak", "crew": max(size // 7, 1)}
    for _ in range(3):
        for route in ("beliefs", "assessment", "debrief"):
            timed(route, "GET", f"{at}/{route}")
        text = timed("log", "GET", f"{at}/log").content
        checkpoint = timed("save", "GET", f"{at}/save").json()["saved"]
        copy = timed("restore", "POST", "/drills/restore", json={"saved": checkpoint})
        timed("close", "POST", f"/drills/{copy.json()['drill']}/close")
        timed("debrief of an uploaded log", "POST", "/debrief", content=text)
        timed("debrief of an uploaded XLSX, a third blank", "POST", "/debrief", content=sheet)
        timed("playback: 2 / 28 / 285 people", "POST", "/view/playback", json=play)
        timed("debrief of a playback: 2 / 28 / 285 people", "POST", "/view/debrief", json=play)
        cues = {"site": "gas-platform", "phases": {20: 1, 200: 2}.get(size, 4)}
        timed("switching a cue: 1 / 2 / 4 phases", "POST", "/view/suppose", json=cues)
        timed("catalogue", "GET", "/catalogue")
        timed("list of drills", "GET", "/drills")
    server.http.post(f"{at}/close")
    return {name: statistics.median(times) for name, times in seconds.items()}


def route_rows(server: Server, scratch: Path) -> Iterator[Row]:
    by_size = [route_times(server, size, scratch) for size in (20, 200, 2_000)]
    for name in by_size[0]:
        times = " / ".join(f"{1000 * one[name]:,.1f}" for one in by_size)
        sizes = "" if "/" in name else ": 20 / 200 / 2,000 people"
        yield Row(name + sizes, f"{times} ms")


def rows(setting: Setting) -> Iterator[Row]:
    began = time.perf_counter()
    with running(setting.scratch / "logs") as server:
        server.http.get("/catalogue")
        yield Row("`serve`, until the first answer", f"{time.perf_counter() - began:.2f} s")
        yield from route_rows(server, setting.scratch)
        yield from step_rows(server, setting.scratch)

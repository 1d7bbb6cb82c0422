"""However a drill ends, its log can be had."""

import os
import signal

import psutil
import pytest

from benchmarks.servers import running
from musterpoint.common import limits
from musterpoint.drill import read_log

pytestmark = pytest.mark.filterwarnings("ignore::musterpoint.common.errors.InputWarning")


def begin(http):
    at = f"/drills/{http.post('/drills').json()['drill']}"
    http.post(f"{at}/add", json={"trainees": ["Kim"]})
    enter = {"participant": "Kim", "event": "enter", "subject": "CABIN"}
    step = {"time": 3, "stimuli": [{"kind": "alarm", "name": "GPA"}], "events": [enter]}
    http.post(f"{at}/step", json=step).raise_for_status()
    return at


@pytest.mark.skipif(os.name != "posix", reason="it sends signals")
@pytest.mark.parametrize(("ending", "events"), [("SIGKILL", 2), ("SIGTERM", 3), ("SIGINT", 3)])
def test_a_log_outlives_its_server(tmp_path, inside, ending, events):
    with running(tmp_path / "logs") as first:
        at = begin(first.http)
        with first.socket():
            # A terminal's Ctrl-C reaches the workers too.
            server = psutil.Process(first.process.pid)
            for process in [*server.children() * (ending == "SIGINT"), server]:
                process.send_signal(getattr(signal, ending))
            first.process.wait(30)
        assert "Traceback" not in first.terminal()
    (path,) = first.logs.iterdir()
    assert (len(read_log(path)), read_log(path).people) == (events, ("Kim",))
    assert (first.logs.stat().st_mode & 0o777, path.stat().st_mode & 0o777) == (0o700, 0o600)

    whole = path.read_bytes()
    path.write_bytes(whole + b'{"time":4,"partic')
    assert inside.get("/drills").json() == {"open": [], "closed": [path.stem]}
    assert inside.get(f"{at}/log").content == whole
    assert inside.post(f"{at}/step", json={"time": 9}).json()["error"]["code"] == "closed"
    if ending == "SIGKILL":
        assert "Kim" in inside.get(f"{at}/debrief").raise_for_status().text


def test_only_an_idle_drill_makes_room_and_its_log_is_kept(inside, monkeypatch):
    monkeypatch.setattr(limits, "SERVER_DRILLS", 2)
    used, idle = begin(inside), begin(inside)
    inside.post(f"{used}/step", json={"time": 4})
    assert inside.post("/drills").json()["error"]["code"] == "busy"
    monkeypatch.setattr(limits, "SERVER_IDLE_SECONDS", 0)
    assert inside.post("/drills/restore", json={"saved": "bad"}).status_code == 400
    assert len(inside.get("/drills").json()["open"]) == 2
    begin(inside)
    assert inside.get(f"{used}/beliefs").is_success
    assert inside.get(f"{idle}/beliefs").json()["error"]["code"] == "closed"
    assert len(read_log("log.jsonl", inside.get(f"{idle}/log").content)) == 3

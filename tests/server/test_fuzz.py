"""Good messages, spoilt at random, get an answer or a refusal that changes nothing.

FUZZ_SECONDS=180 makes each test go on for that long, from a fresh seed.
"""

import base64
import copy
import json
import os
import random
import time
import zlib
from itertools import count, takewhile

from musterpoint.drill import read_log
from musterpoint.server.protocol.errors import STATUS

ODD = [None, True, False, 0, -1, 1, 3, -0.0, 0.5, 1e-320, 1e308, 2**63, 2**64, -(2**70), 10**400]
ODD += [float("nan"), float("inf"), 29_999_999, 1e9, [], {}, [[]], [None], [{}], {"": {}}, [""]]
ODD += [
    "",
    " ",
    "\0",
    "a\nb",
    "\ud800",
    "😀",
    "İ",
    "x" * 200,
    "x" * 5000,
    "..",
    "=1+1",
    "<b>",
    "{}",
]
ODD += ["Kim", "Ada", "kim", "GPA", "PAPA", "PA_GPA", "SMK_VENT", "LIFEBOAT", "FIRE", "A_LOBBY"]
ODD += ["alarm", "alarm_end", "alarm_end", "all_clear", "end", "threat", "enter", "muster"]
ODD += ["emergency", "announcement_end", "resume", "setup", "expert", "gas-platform", "gas-leak"]
ODD += ["HSES", "L(GPA,T9)", "L(GPA)", "R(GPA,T0)", "KETA(FIRE,GPA)", ["Kim", "Kim"], ["Ada"] * 2]
KEYS = ["type", "drill", "seq", "client", "to", "everyone", "name", "subject", "rules", "format"]

STEP = {
    "stimuli": [
        {"kind": "alarm", "name": "PAPA"},
        {"kind": "threat", "name": "SMK_STAI", "to": ["Ada", "Kim"], "everyone": False},
    ],
    "events": [
        {"participant": "Kim", "event": "enter", "subject": "A_EXIT"},
        {"participant": "", "event": "announcement", "subject": "PA_PAPA"},
        {"participant": "Ben", "event": "muster", "subject": "MESSHALL"},
        {"participant": "Kim", "event": "pause", "subject": ""},
    ],
    "conditions": [{"stress": 0.5, "busy": 0, "to": ["Ben"]}],
    "all": True,
}
ADD = {"agents": [{"name": "Cho", "profile": "novice", "alarms_of": ""}], "trainees": ["Lee"]}
CREATE = {"site": "platform", "scenario": "", "seed": 1, "title": "t", "records": ["enter"]}
PLAY = {"scenario": "", "crew": 2, "mix": [{"profile": "expert", "share": 1}], "seed": 0}
PLAY |= {"alarms_of": ""}
SUPPOSE = {"site": "", "profile": "", "phases": 1, "shown": ["L(GPA,T0)"], "unobserved": []}


def rounds(usual):
    if not (seconds := float(os.environ.get("FUZZ_SECONDS", 0))):
        return map(random.Random, range(usual))
    end, seeds = time.monotonic() + seconds, count(time.time_ns())
    return takewhile(lambda _: time.monotonic() < end, map(random.Random, seeds))


def spoilt(message, dice):
    message = copy.deepcopy(message)
    for _ in range(dice.choice([1, 1, 2])):
        parent = message
        while parent:
            key = dice.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
            if isinstance(parent[key], dict | list) and parent[key] and dice.random() < 0.85:
                parent = parent[key]
                continue
            alike = [odd for odd in ODD if type(odd) is type(parent[key])]
            value = copy.deepcopy(dice.choice(dice.choice([ODD, alike or ODD])))
            if (how := dice.random()) < 0.1:
                del parent[key]
            else:
                parent[dice.choice(KEYS) if how < 0.2 and isinstance(parent, dict) else key] = value
            break
    return message


def accepted(reply, message):
    if reply.get("type") == "error":
        assert reply["error"]["code"] in STATUS.keys() - {"internal"}, message
    return reply.get("type") != "error"


def test_steps_and_additions(server, drill):
    http, outcomes = server.http, set()
    start = http.get(f"{drill}/save").json()["saved"]
    with server.socket() as socket:
        for dice in rounds(6):
            name = http.post("/drills/restore", json={"saved": start}).json()["drill"]
            at, before = f"/drills/{name}", start
            for second in range(10, 60):
                kind, good = dice.choice([("step", STEP | {"time": second})] * 4 + [("add", ADD)])
                text = json.dumps(spoilt({"type": kind, "drill": name, **good}, dice))
                if dice.random() < 0.5:
                    reply = http.post(f"{at}/{kind}", content=text).json()
                else:
                    socket.send(text)
                    reply = json.loads(socket.recv(30))
                after = http.get(f"{at}/save").json()["saved"]
                outcomes.add(applied := accepted(reply, text))
                assert applied or after == before, text
                before = after
            # Whatever was accepted can be read back, restored and assessed.
            copied = http.post("/drills/restore", json={"saved": before}).raise_for_status().json()
            http.post(f"/drills/{copied['drill']}/close")
            assert "Kim" in read_log("log.jsonl", http.get(f"{at}/log").content).people
            reply = http.get(f"{at}/assessment").json()
            assert accepted(reply, before), reply
            http.post(f"{at}/close")
            assert http.get(f"{at}/debrief").is_success, before
    assert outcomes == {True, False}


def test_new_and_restored_drills(server, drill):
    http, outcomes = server.http, set()
    http.post(f"{drill}/step", json=STEP | {"time": 30}).raise_for_status()
    data = json.loads(zlib.decompress(base64.b64decode(http.get(f"{drill}/save").json()["saved"])))
    for dice in rounds(150):
        path, message = "/drills", spoilt(CREATE, dice)
        if dice.random() < 0.8:
            message = data | {"crew": spoilt(data["crew"], dice)}
            message = spoilt(data, dice) if dice.random() < 0.5 else message
            packed = zlib.compress(json.dumps(message).encode())
            path, message = "/drills/restore", {"saved": base64.b64encode(packed).decode()}
        reply = http.post(path, content=json.dumps(message)).json()
        outcomes.add(opened := accepted(reply, message))
        if opened:
            at = f"/drills/{reply['drill']}"
            accepted(http.post(f"{at}/step", json=STEP | {"time": 99}).json(), message)
            assert http.get(f"{at}/save").is_success, message
            http.post(f"{at}/close").raise_for_status()
    assert outcomes == {True, False}


def test_the_routes_of_the_live_view(server, drill):
    outcomes, log = set(), server.http.get(f"{drill}/log").content
    for dice in rounds(40):
        path, good = dice.choice([("playback", PLAY), ("debrief", PLAY), ("suppose", SUPPOSE)])
        text = json.dumps(spoilt(good, dice))
        outcomes.add(accepted(server.http.post(f"/view/{path}", content=text).json(), text))
        word = dice.choice([odd for odd in ODD if isinstance(odd, str) and odd != "\ud800"])
        query = {dice.choice(["name", "site", "blanks", "worksheet", "other"]): word}
        body = log[: dice.choice([None, dice.randrange(len(log))])]
        accepted(server.http.post("/debrief", params=query, content=body).json(), (query, body))
    assert outcomes == {True, False}

"""The operations, over HTTP and WebSocket."""

import base64
import json
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pydantic import TypeAdapter

from benchmarks.bench_server import agents, script
from benchmarks.cohorts import cohort, saved
from musterpoint.awareness import Crew, Stimulus, assess
from musterpoint.common import limits
from musterpoint.drill import code_log, read_log
from musterpoint.server.hosting.service import OPERATIONS
from musterpoint.server.protocol import messages
from musterpoint.server.protocol.answers import Answers, digest
from musterpoint.server.protocol.errors import Refusal

PAUSE = {"participant": "Kim", "event": "pause"}


def say(socket, kind, drill="", **fields):
    socket.send(json.dumps({"type": kind, "drill": drill.rpartition("/")[2], **fields}))
    reply = json.loads(socket.recv(60))
    if reply["type"] != "error":
        assert TypeAdapter(OPERATIONS[kind].reply).validate_python(reply, strict=True) == reply
    return reply


def everything(server, drill):
    return server.http.get(f"{drill}/save").json()["saved"], server.http.get(f"{drill}/log").text


def test_a_server_drill_agrees_with_a_local_one_through_a_restore(server):
    crew = Crew(seed=11)
    for one in agents(40):
        crew.add([one["name"]], one["profile"])
    with server.socket() as socket:
        drill = say(socket, "create", seed=11)["drill"]
        known = say(socket, "add", drill, agents=agents(40), trainees=["Kim"])["agents"]
        known = {one["name"]: one for one in known}
        for step in range(260):
            message = script(step, 40)
            crew.step(message["time"], [Stimulus(**one) for one in message["stimuli"]])
            if step % 2:
                reply = say(socket, "step", drill, **message)
            else:
                reply = server.http.post(f"/drills/{drill}/step", json=message).json()
            known |= {one["name"]: one for one in reply["agents"]}
            for local in crew.states():
                remote = known[local.name]
                assert (remote["station"], remote["reason"]) == (local.station or "", local.reason)
                assert remote["beliefs"] == np.round(list(local.beliefs.values()), 6).tolist()
            if step == 103:
                checkpoint = say(socket, "save", drill)["saved"]
                say(socket, "close", drill)
                drill = say(socket, "restore", saved=checkpoint)["drill"]
        assert say(socket, "beliefs", drill)["agents"] == list(known.values())
        say(socket, "close", drill)
    assert server.http.get(f"/drills/{drill}/log").text.count('"enter"') == 260


@pytest.mark.filterwarnings("ignore::musterpoint.common.errors.InputWarning")
def test_the_live_assessment_is_that_of_the_log_so_far(server, drill):
    walk = ["C_CORRIDOR_1", "MAIN_STAIRS_C", "MAIN_STAIRS_A", "A_LOBBY", "A_CORRIDOR", "MESSHALL"]
    with server.socket() as socket:
        before = say(socket, "assessment", drill)["people"][0]["phases"][0]["understood"]
        for number, area in enumerate(walk):
            event = {"participant": "Kim", "event": "enter", "subject": area}
            say(socket, "step", drill, time=15 + 5 * number, events=[event])
        say(socket, "step", drill, time=45, events=[event | {"event": "muster"}])
        live = say(socket, "assessment", drill, profile="expert")
    log = read_log("log.jsonl", server.http.get(f"{drill}/log").content)
    expected = assess(code_log(log, 45).sheet, "expert").of("Kim")
    (kim,) = live["people"]
    beliefs = dict(zip(live["belief_names"], kim["beliefs"], strict=True))
    assert beliefs == pytest.approx(expected, abs=1e-6)
    assert (kim["station"], kim["mustered_at"]) == ("MESSHALL", 45)
    assert kim["phases"][0]["understood"] > before
    server.http.post(f"{drill}/close")
    assert "Kim" in server.http.get(f"{drill}/debrief").raise_for_status().text
    assert server.http.get(f"{drill}/assessment").json()["people"][0]["station"] == "MESSHALL"


def test_a_drill_of_agents_alone_has_nobody_to_assess(server):
    at = f"/drills/{server.http.post('/drills').json()['drill']}"
    assert server.http.get(f"{at}/assessment").json()["people"] == []
    assert "nobody to debrief" in server.http.get(f"{at}/debrief").json()["error"]["message"]
    server.http.post(f"{at}/close")


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"time": "20"}, "time"),
        ({"time": float("nan")}, "time"),
        ({"time": 5}, "time"),
        ({"tme": 20}, "tme"),
        ({"seq": 1}, "client"),
        ({"stimuli": {"kind": "alarm"}}, "stimuli"),
        ({"stimuli": [{"kind": "siren"}]}, "stimuli[0].kind"),
        ({"stimuli": [{"kind": "all_clear"}, {"kind": "alarm", "name": "X"}]}, "stimuli[1]"),
        ({"stimuli": [{"kind": "alarm", "name": "PAPA", "to": []}]}, "stimuli[0].to"),
        ({"stimuli": [{"kind": "all_clear", "to": ["Ada"], "everyone": True}]}, "stimuli[0].to"),
        ({"events": [PAUSE, {"participant": "Lee", "event": "pause"}]}, "events[1]"),
        ({"conditions": [{"stress": 1.5}]}, "conditions[0].stress"),
    ],
)
def test_a_bad_step_is_refused_alike_on_both_transports(server, drill, change, field):
    before, step = everything(server, drill), {"time": 20, "events": [PAUSE], **change}
    response = server.http.post(f"{drill}/step", content=json.dumps(step))
    with server.socket() as socket:
        assert say(socket, "step", drill, **step) == response.json()
        assert say(socket, "beliefs", drill)["time"] == 10
    assert (response.status_code, response.json()["error"]["field"]) == (400, field)
    assert everything(server, drill) == before


@pytest.mark.parametrize("text", [b"[]", b"{", b"\xff", b"[" * 100_000, b'{"title":"\\ud800"}'])
def test_what_is_no_message_gets_an_error(server, text):
    assert server.http.post("/drills", content=text).json()["error"]["code"] == "bad_message"
    with server.socket() as socket:
        socket.send(text)
        assert json.loads(socket.recv(10))["error"]["code"] == "bad_message"


def test_whole_numbers_may_be_written_as_floats(server, drill):
    with server.socket() as socket:
        assert say(socket, "step", drill, time=11, client="godot", seq=1.0)["seq"] == 1
        assert say(socket, "step", drill, time=0, client="godot", seq=2.0)["seq"] == 2
        assert say(socket, "create", seed=7.5)["error"]["field"] == "seed"
        assert say(socket, "close", say(socket, "create", seed=7.0)["drill"])["type"] == "close"


def test_unknown_routes_and_drills_get_structured_errors(server):
    for path in ("/docs", "/drills/nope/beliefs", "/drills/..%2Fx/log", "/static/..%2Fdata.py"):
        assert server.http.get(path).json()["error"]["code"] == "not_found"
    assert server.http.delete("/drills").json()["error"]["code"] == "wrong_method"


def test_an_empty_list_of_onlookers_is_nobody(server, drill):
    smoke = {"kind": "threat", "name": "SMK_MSHA", "to": [], "everyone": False}
    for time, everyone in ((20, False), (40, True)):
        stimuli = [smoke | {"everyone": everyone}]
        server.http.post(f"{drill}/step", json={"time": time, "stimuli": stimuli})
        states = server.http.post(f"{drill}/step", json={"time": time + 9, "all": True}).json()
        assert any("ST(SMK_MSHA)" in one["noticed"] for one in states["agents"]) == everyone


def test_a_message_sent_again_is_applied_once_and_answered_alike(server):
    drill, answers = "", []
    steps = [("create", {}), ("add", {"agents": agents(2), "trainees": ["Kim"]})]
    steps += [("step", {"time": 1, "events": [PAUSE]}), ("step", {"time": 2}), ("close", {})]
    for seq, (kind, fields) in enumerate(steps, 1):
        fields |= {"client": "resender", "seq": seq}
        path = OPERATIONS[kind].path.format(drill=drill)
        with server.socket() as socket:  # hangs up before the answer
            socket.send(json.dumps({"type": kind, "drill": drill, **fields}))
        with server.socket() as socket:
            answers.append(say(socket, kind, drill, **fields))
        assert answers[-1]["type"] == kind
        assert server.http.post(path, json=fields).json() == answers[-1]
        drill = answers[-1]["drill"]
    assert server.http.post(f"/drills/{drill}/step", json=steps[2][1]).json() == answers[2]
    other = server.http.post(f"/drills/{drill}/step", json=steps[2][1] | {"time": 9})
    assert other.json()["error"]["code"] == "conflict"
    assert server.http.get(f"/drills/{drill}/log").text.count('"pause"') == 1


def test_copies_that_race_and_copies_long_after_are_applied_once(server, drill):
    def send(seq):
        step = {"time": 20, "events": [PAUSE], "client": "racer", "seq": seq}
        return server.http.post(f"{drill}/step", json=step).json()

    with ThreadPoolExecutor(8) as pool:
        assert {reply["type"] for reply in pool.map(send, [1] * 8)} == {"step"}
    for seq in range(limits.SERVER_ANSWERS):
        send(seq + 2)
    assert send(1)["error"]["code"] == "forgotten"
    assert server.http.get(f"{drill}/log").text.count('"pause"') == limits.SERVER_ANSWERS + 1


def test_answers_take_bounded_memory_and_a_busy_sender_spares_a_quiet_one(monkeypatch):
    monkeypatch.setattr(limits, "SERVER_SENDER_BYTES", 300)
    monkeypatch.setattr(limits, "SERVER_ANSWER_BYTES", 1000)
    answers, quiet = Answers(), messages.Message(client="quiet", seq=1)
    answers.keep(quiet, digest(quiet), b"kept")
    for seq in range(1, 1000):
        answers.keep(messages.Message(client="busy", seq=seq), b"", b"x" * 100)
    assert (answers.size, answers.find(quiet, digest(quiet))) == (304, b"kept")
    for client in range(100):
        answers.keep(messages.Message(client=str(client), seq=1), b"", b"x" * 100)
    assert answers.size <= 1000
    with pytest.raises(Refusal, match="forgotten"):
        answers.find(quiet, digest(quiet))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda data: data.update(format=2), "upgrade"),
        (lambda data: data["crew"]["profiles"][0].update(Rules="P(x)"), "does not offer"),
        (lambda data: data["crew"]["site"].update(name="other"), "does not offer"),
        (lambda data: data["events"].append([10, "enter", "Lee", "CABIN_01"]), "Lee"),
        (lambda data: data["events"].append([99, "pause", "Kim", ""]), "go back"),
        (lambda data: data.update(title="x" * limits.SERVER_UPLOAD_BYTES), "up to"),
    ],
)
def test_an_altered_save_is_refused(server, drill, edit, message):
    text, logs = everything(server, drill)[0], set(server.logs.iterdir())
    data = json.loads(zlib.decompress(base64.b64decode(text)))
    edit(data)
    altered = base64.b64encode(zlib.compress(json.dumps(data).encode(), 1)).decode()
    for saved_text, why in ((altered, message), (text[:-8], "not the whole text")):
        reply = server.http.post("/drills/restore", json={"saved": saved_text}).json()
        assert why in reply["error"]["message"]
    assert set(server.logs.iterdir()) == logs


def test_steps_go_on_during_a_slow_request(server, drill, tmp_path):
    sheet = saved(cohort(1500), tmp_path / "sheet.csv").read_bytes()
    slow = threading.Thread(target=lambda: server.http.post("/debrief", content=sheet))
    with server.socket() as socket:
        slow.start()
        steps = 0
        while slow.is_alive() and steps < 200:
            steps += say(socket, "step", drill, time=10 + steps)["type"] == "step"
    slow.join()
    assert steps == 200


def test_the_schema_is_whole_and_fit_for_json_utility(server):
    schema = server.http.get("/openapi.json").json()
    models = schema["components"]["schemas"]
    assert all(operation.path in schema["paths"] for operation in OPERATIONS.values())
    for reference in json.dumps(schema).split('"$ref": "#/components/schemas/')[1:]:
        assert reference.partition('"')[0] in models
    assert "stimuli" in models["Step"]["properties"] and "reason" in models["Agent"]["properties"]
    for name, model in models.items():
        assert model["type"] == "object"
        for field, kind in model["properties"].items():
            kind = kind["anyOf"][0] if field == "to" else kind
            inner = kind.get("items", kind)
            plain = inner.get("type") in ("string", "number", "integer", "boolean")
            assert plain or "$ref" in inner, f"{name}.{field}"

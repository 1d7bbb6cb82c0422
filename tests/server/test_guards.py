"""Who is let in, what they may name, and how much they may send."""

import base64
import json
import zlib
from dataclasses import replace

import pytest
from click.testing import CliRunner
from starlette.testclient import WebSocketDenialResponse
from websockets.exceptions import ConnectionClosed, InvalidStatus

from musterpoint.awareness import load_profile, load_site
from musterpoint.cli.main import cli
from musterpoint.common import limits
from musterpoint.common.errors import InputError
from musterpoint.server.catalogue import Catalogue
from musterpoint.server.guard import Access

ORIGINS = ["http://other.example", "null", "http://127.0.0.1:1", "http://localhost.other.example"]
ORIGINS += ["http://127.0.0.1", "other.example", ""]
HOSTS = ["other.example", "localhost.other.example", "other.example@localhost", "192.0.2.1", ""]


def code(response):
    return response.json()["error"]["code"]


def denial(server, headers):
    with pytest.raises(InvalidStatus) as refused, server.socket(headers):
        pass
    return json.loads(bytes(refused.value.response.body))["error"]["code"]


@pytest.mark.parametrize("origin", ORIGINS)
def test_a_foreign_page_is_refused(server, origin):
    response = server.http.post("/drills", headers={"origin": origin})
    assert code(response) == denial(server, {"origin": origin}) == "forbidden"
    assert "access-control-allow-origin" not in response.headers


def test_a_native_library_may_send_the_bare_host_as_its_origin(server):
    for origin in ("127.0.0.1", server.url.removeprefix("http://")):
        with server.socket({"origin": origin}) as socket:
            socket.send("{}")
            assert json.loads(socket.recv(30))["error"]["field"] == "type"


def test_a_foreign_page_may_link_to_ours_but_not_embed_our_data(server):
    headers = {"sec-fetch-site": "cross-site"}
    assert server.http.get("/", headers=headers).status_code == 200
    assert code(server.http.get("/drills", headers=headers)) == "forbidden"


def test_a_foreign_host_is_refused_even_with_its_own_origin(inside):
    for host in HOSTS:
        headers = {"host": host, "origin": f"http://{host}"}
        assert code(inside.get("/", headers=headers)) == "forbidden"
        with (
            pytest.raises(WebSocketDenialResponse) as refused,
            inside.websocket_connect("/socket", headers=headers),
        ):
            pass
        assert refused.value.status_code == 403
    for host in ("localhost:9", "LOCALHOST", "127.0.0.1:8000", "[::1]:8000"):
        assert inside.get("/drills", headers={"host": host, "origin": f"http://{host}"}).is_success


def test_the_token_is_needed_for_all_but_the_page(locked):
    token = locked.headers["authorization"].split()[1]
    for given in ("", "Bearer wrong", token, f"Bearer {token}x", f"Basic {token}"):
        headers = {"authorization": given}
        for path in ("/drills", "/openapi.json", f"/catalogue?token={token}"):
            assert code(locked.http.get(path, headers=headers)) == "unauthorized"
        assert denial(locked, headers) == "unauthorized"
    assert locked.http.get("/static/main.js", headers={"authorization": ""}).is_success
    with locked.socket() as socket:
        socket.send('{"type": "create"}')
        assert json.loads(socket.recv(30))["type"] == "create"
    assert not any(token in path.read_text() for path in locked.logs.iterdir())
    assert token not in repr(Access(token))


def test_the_operator_can_let_in_a_host_and_an_origin(locked):
    assert locked.http.get("/drills", headers={"host": "sim.example:80"}).is_success
    assert code(locked.http.get("/drills", headers={"host": "other.example"})) == "forbidden"
    asking = {"origin": "http://webgl.example:8080", "access-control-request-method": "POST"}
    for response in (locked.http.options, locked.http.get):
        allowed = response("/drills", headers=asking).raise_for_status().headers
        assert allowed["access-control-allow-origin"] == asking["origin"]


def test_serve_refuses_an_open_address_or_a_weak_token(tmp_path, monkeypatch, server):
    def refusal(*options, token=""):
        arguments = ["serve", "--logs", str(tmp_path), *options]
        result = CliRunner().invoke(cli, arguments, env={"MUSTERPOINT_TOKEN": token})
        assert result.exit_code == 1
        return result.output

    assert "cannot listen here" in refusal("--port", server.url.rpartition(":")[2])
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it listened"))
    for host in ("0.0.0.0", "::", "", "sim.example"):
        assert "needs a token" in refusal("--host", host)
    assert "16 or more" in refusal(token="short")
    (tmp_path / "token").write_text("\n")
    assert "16 or more" in refusal("--token-file", str(tmp_path / "token"))
    assert "expected an origin" in refusal("--allow-origin", "*")


def test_no_name_from_a_client_is_taken_for_a_path(server, drill, tmp_path):
    site, profile = tmp_path / "site.toml", tmp_path / "profile.toml"
    site.write_text(load_site().to_toml())
    load_profile().save(profile)
    site, profile, scenario = str(site), str(profile), "examples/small-deck.toml"
    post = server.http.post
    for response in (
        post("/drills", json={"site": site}),
        post("/drills", json={"scenario": scenario}),
        post(f"{drill}/add", json={"agents": [{"name": "X", "profile": profile}]}),
        post(f"{drill}/add", json={"agents": [{"name": "X", "alarms_of": site}]}),
        server.http.get(f"{drill}/assessment", params={"profile": profile}),
        server.http.get(f"{drill}/debrief", params={"profile": profile}),
        post("/debrief", params={"profile": profile}),
        post("/debrief", params={"site": site}),
        post("/debrief", params={"scenario": scenario}),
        post("/view/playback", json={"scenario": scenario}),
        post("/view/playback", json={"alarms_of": site}),
        post("/view/debrief", json={"mix": [{"profile": profile}]}),
        post("/view/suppose", json={"site": site}),
        post("/view/suppose", json={"profile": profile}),
    ):
        assert "this server has no" in response.json()["error"]["message"]
    assert code(post("/debrief", params={"name": "examples/participants.csv"})) == "bad_message"


def test_the_operators_files_come_first_and_cannot_shadow_a_built_in():
    own = replace(load_profile("novice"), name="ours")
    catalogue = Catalogue(profiles=[own], scenarios=["examples/small-deck.toml"])
    assert catalogue.profile("") == own
    assert catalogue.scenario("") is catalogue.scenario("small-deck")
    with pytest.raises(InputError, match="two different profiles are named trained"):
        Catalogue(profiles=[replace(own, name="trained")])


def test_bodies_and_frames_are_limited(server, drill):
    most = limits.SERVER_MESSAGE_BYTES
    step = json.dumps({"type": "step", "drill": drill.rpartition("/")[2], "time": 20})
    body = step.ljust(most + 1).encode()
    assert code(server.http.post(f"{drill}/step", content=body)) == "limit"
    assert code(server.http.post(f"{drill}/step", content=iter([body[:9], body[9:]]))) == "limit"
    chunks = (b"x" * 2**20 for _ in range(limits.SERVER_UPLOAD_BYTES // 2**20 + 1))
    assert code(server.http.post("/debrief", content=chunks)) == "limit"
    with server.socket() as socket:
        socket.send([body[:most], body[most:]])
        assert json.loads(socket.recv(30))["error"]["code"] == "limit"
        with pytest.raises(ConnectionClosed):
            socket.send([body] * 2)
            socket.recv(30)
    assert server.http.get(f"{drill}/beliefs").json()["time"] == 10
    assert server.http.post(f"{drill}/step", content=body[:most]).json()["time"] == 20


def test_json_of_very_many_parts_is_refused_before_it_is_parsed(server):
    many = json.dumps([[[]]] * limits.SERVER_SAVED_VALUES).encode()
    saved = base64.b64encode(zlib.compress(many, 1)).decode()
    for body in (many, json.dumps({"saved": saved})):
        assert "values" in server.http.post("/drills/restore", content=body).text
    assert "5,000 unknown" in server.http.post("/drills", json=dict.fromkeys(range(5000))).text


def test_people_and_entries_are_limited(server, drill):
    crowd = [f"T{n}" for n in range(limits.SERVER_PEOPLE - 2)]
    assert code(server.http.post(f"{drill}/add", json={"trainees": crowd})) == "limit"
    for stimuli in (
        [{"kind": "all_clear"}] * (limits.SERVER_STEP_BROADCASTS + 1),
        [{"kind": "all_clear", "to": ["Ada"]}] * (limits.SERVER_STEP_ENTRIES + 1),
    ):
        step = {"time": 20, "stimuli": stimuli}
        assert code(server.http.post(f"{drill}/step", json=step)) == "limit"


def test_sockets_and_jobs_are_limited(inside, monkeypatch):
    monkeypatch.setattr(limits, "SERVER_SOCKETS", 1)
    address = "ws://localhost/socket"
    with (
        inside.websocket_connect(address),
        pytest.raises(WebSocketDenialResponse),
        inside.websocket_connect(address),
    ):
        pass
    monkeypatch.setattr(limits, "SERVER_JOB_SECONDS", 0.001)
    assert "took over" in inside.post("/view/debrief").json()["error"]["message"]
    monkeypatch.setattr(limits, "SERVER_JOBS", 0)
    assert code(inside.post("/view/playback")) == "busy"

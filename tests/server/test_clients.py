"""The example clients, run against a real server."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from musterpoint.awareness import Agent, Stimulus

EXAMPLES = Path(__file__).parents[2] / "examples"


def output(command, locked):
    token = locked.headers["authorization"].split()[1]
    env = {**os.environ, "MUSTERPOINT_TOKEN": token, "LC_ALL": "C.UTF-8"}
    return subprocess.check_output(command, env=env, encoding="utf-8", timeout=120)


def test_the_manuals_messages_get_the_reply_that_it_shows(server):
    page = (EXAMPLES.parent / "docs" / "protocol.md").read_text()
    sent, shown = (re.search(f"```{kind}\n(.*?)```", page, re.S)[1] for kind in ("json", "text"))
    replies = [{"drill": ""}]
    with server.socket() as socket:
        for line in sent.splitlines():
            socket.send(re.sub(r"\bID\b", replies[-1]["drill"], line))
            replies.append(json.loads(socket.recv(60)))
            assert replies[-1]["type"] == json.loads(line)["type"]
    _, _, _, _, step, assessment, _ = replies
    del step["belief_names"][1:], step["agents"][0]["beliefs"][1:]
    assert json.loads(shown.replace(", ...", "").replace("ID", step["drill"])) == step
    (kim,) = assessment["people"]
    assert kim["phases"][0]["understood"] == round(kim["phases"][0]["understood"], 6)


def test_the_python_client_runs_a_drill(locked, tmp_path):
    debrief = tmp_path / "debrief.html"
    printed = output([sys.executable, EXAMPLES / "client.py", locked.url, debrief], locked)
    assert "Ada -> LIFEBOAT" in printed
    assert "Kim understood it as a fire" in printed
    assert "Kim" in debrief.read_text(encoding="utf-8")


def test_the_python_client_sends_again_when_an_answer_is_lost(server):
    client = runpy.run_path(EXAMPLES / "client.py")["Client"](server.url)
    client.send("create")
    receive = client.socket.recv

    def lose(timeout):
        receive(timeout)
        raise ConnectionResetError

    client.socket.recv = lose
    assert len(client.send("add", agents=[{"name": "Ada"}])["agents"]) == 1
    client.send("close")
    client.close()


@pytest.mark.skipif(
    not (shutil.which("mcs") and shutil.which("mono")),
    reason="the C# client needs Mono's `mcs` and `mono`; .ci/run installs them",
)
def test_the_c_sharp_client_compiles_and_agrees_with_a_local_agent(locked, tmp_path):
    program = tmp_path / "drill.exe"
    options = ["-warnaserror", "-r:System.Net.Http", "-r:System.Runtime.Serialization"]
    subprocess.run(["mcs", f"-out:{program}", *options, *EXAMPLES.glob("*.cs")], check=True)
    printed = output(["mono", program, locked.url], locked)
    for name, profile in (("Ada", "expert"), ("Zoë", "novice")):
        agent = Agent(name, profile, seed=7)
        agent.step(0, [Stimulus("alarm", "GPA")])
        assert f"{name} believes in a fire: {agent.step(21).beliefs['HES(FIRE)']:.4f}" in printed
    assert "Refused: bad_message: time" in printed
    assert "Kim mustered at MESSHALL" in printed

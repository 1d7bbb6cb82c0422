"""Real servers on loopback, and an application in process for tests that lower a limit."""

import pytest
from fastapi.testclient import TestClient

from benchmarks.servers import running
from musterpoint.server.app import create_app


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with running(tmp_path_factory.mktemp("server") / "logs") as one:
        yield one
        assert one.terminal() == ""


@pytest.fixture(scope="session")
def locked(tmp_path_factory):
    """A server that needs a token, and lets in one more host name and one more origin."""
    options = "--allow-host", "sim.example", "--allow-origin", "http://webgl.example:8080"
    token = "correct-horse-battery-staple"
    with running(tmp_path_factory.mktemp("locked") / "logs", *options, token=token) as one:
        yield one
        assert token not in one.terminal()


@pytest.fixture
def inside(tmp_path):
    with TestClient(create_app(tmp_path / "logs"), base_url="http://localhost") as client:
        yield client


@pytest.fixture
def drill(server):
    """The path of a drill with two agents and a trainee, ten seconds into the general alarm."""
    opened = server.http.post("/drills", json={"scenario": "galley-fire", "seed": 5}).json()
    at = f"/drills/{opened['drill']}"
    people = {"agents": [{"name": "Ada"}, {"name": "Ben"}], "trainees": ["Kim"]}
    server.http.post(f"{at}/add", json=people).raise_for_status()
    step = {
        "time": 10,
        "stimuli": [{"kind": "alarm", "name": "GPA"}],
        "events": [{"participant": "Kim", "event": "enter", "subject": "CABIN_01"}],
    }
    server.http.post(f"{at}/step", json=step).raise_for_status()
    yield at
    server.http.post(f"{at}/close")

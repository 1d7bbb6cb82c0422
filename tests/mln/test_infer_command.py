import json
import os
import signal
import subprocess
import sys

import pytest


@pytest.fixture
def infer(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.mln").write_text("t = {1,...,50}\nP(t)\nQ\n0.02 P(x) => P(y)\n1 Q")
    (tmp_path / "e.db").write_text("P(1)")
    return lambda *words: command("infer", "-i", "m.mln", "-e", "e.db", "-q", "Q,P", *words)


def test_json_has_errors_and_methods(infer, tmp_path):
    outcome = infer("-r", "r.json", "-ms", "-maxSteps", 120, "-seed", 3, "-lazy", "-saRatio", 40)
    assert "-lazy, -saRatio only tuned" in outcome.stderr
    assert "MC-SAT: 49 variables in 1 component; 8 chains of 120 steps" in outcome.stdout
    exact, sampled = json.loads((tmp_path / "r.json").read_text())["results"][:2]
    assert (exact["atom"], exact["method"], exact["error"]) == ("Q", "exact", 0)
    assert sampled["method"] == "mcsat" and 0 < sampled["error"] < 0.05


@pytest.mark.parametrize(
    "words",
    [
        "-maxSteps 1 -numChains 1 -burnMaxSteps 0",
        "-ms -minSteps 0 -maxSeconds 1e-9 -seed -1",
        "-bp -maxSteps 1",
        "-m -mwsMaxSteps 1 -tries 2 -targetWt 5",
    ],
)
def test_the_smallest_efforts_still_give_a_result(words, infer, tmp_path):
    assert infer("-r", "r.json", *words.split()).exit_code == 0
    text = (tmp_path / "r.json").read_text()
    assert len(json.loads(text)["results"]) == 50 and "NaN" not in text


def test_a_terminal_shows_progress_and_ctrl_c_stops_cleanly(infer, tmp_path):
    pty = pytest.importorskip("pty")
    assert infer("-r", "r").exit_code == 0
    earlier = (tmp_path / "r").read_text()
    # The kernels are cached by now, and must load without SciPy's linear algebra.
    script = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from musterpoint.cli.main import main\n"
        "try: main()\nfinally: print('scipy.linalg' in sys.modules, file=sys.stderr)"
    )
    words = ["infer", "-i", "m.mln", "-e", "e.db", "-q", "P", "-r", "r", "-maxSteps", "1000000000"]
    screen, terminal = pty.openpty()
    with subprocess.Popen([sys.executable, "-c", script, *words], stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while b"Sampling" not in shown:
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    while b"Stopped" not in shown or not shown.endswith((b"True\r\n", b"False\r\n")):
        shown += os.read(screen, 1000)
    os.close(screen)
    assert shown.endswith(b"\x1b[K\r\nStopped.\r\nFalse\r\n") and b"Traceback" not in shown
    assert (tmp_path / "r").read_text() == earlier and len(list(tmp_path.iterdir())) == 3


def test_map_prints_its_cost(infer, tmp_path):
    outcome = infer("-r", "r", "-a", "-ms", "false")
    assert "Cost 0, proved optimal" in outcome.stdout
    assert (tmp_path / "r").read_text().startswith("Q 1\nP(2) 1\n")


@pytest.mark.parametrize(
    "words, message",
    [
        ("-maxstep 3", "did you mean -maxSteps?"),
        ("-maxSteps x", "-maxSteps needs a whole number"),
        ("-maxSteps 0", "-maxSteps: must be above 0"),
        ("-simtp", "-simtp is not supported"),
        ("-breakHardClauses", "-breakHardClauses is not supported"),
        ("-ms -bp", "-ms and -bp name different methods"),
        ("-cw P", "P cannot have a closed world"),
        ("-ow Pp", "did you mean P?"),
        ("--method quick", "not one of exact"),
        ("-a --method gibbs", "not a most probable state"),
        ("-memLimit 10", "the budget is"),
        ("-f none.db", "none.db: cannot read it"),
    ],
)
def test_refusals_leave_the_earlier_result(words, message, infer, tmp_path):
    (tmp_path / "r").write_text("earlier")
    outcome = infer("-r", "r", *words.split())
    assert outcome.exit_code == 1 and message in outcome.stderr
    assert (tmp_path / "r").read_text() == "earlier"


def test_an_input_is_never_overwritten(infer, tmp_path):
    assert "also an input" in infer("-r", "./e.db").stderr
    assert (tmp_path / "e.db").read_text() == "P(1)"


def test_help_lists_the_flags(command):
    assert "-queryEvidence" in command("infer", "--help").stdout

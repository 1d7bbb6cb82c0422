"""The reference cases, through the command line. `alchemy.out` is Alchemy's own result."""

import shlex
from pathlib import Path

import pytest

CASES = sorted(path.parent for path in Path(__file__).parent.glob("cases/*/args.txt"))
EXACT = [case for case in CASES if (case / "exact.out").exists()]


def table(path):
    rows = [line.rsplit(" ", 1) for line in path.read_text().splitlines()]
    return {atom: float(value) for atom, value in rows}


@pytest.fixture
def run(command, monkeypatch, tmp_path):
    def run_case(case, *more):
        monkeypatch.chdir(case)
        words = shlex.split((case / "args.txt").read_text())
        words[words.index("-r") + 1] = tmp_path / "result"
        return command(*words, *more), tmp_path / "result"

    return run_case


@pytest.mark.parametrize("case", EXACT, ids=lambda case: case.name)
@pytest.mark.parametrize("method, tolerance", [(None, 1e-6), ("gibbs", 0.01), ("mcsat", 0.01)])
def test_exact_answers(case, method, tolerance, run):
    outcome, result = run(case, *(["--method", method, "-numChains", 2] if method else []))
    assert outcome.exit_code == 0
    expected = table(case / "exact.out")
    if case.name == "bug_block_false_evidence":
        # Alchemy prints the other members of a settled block, but this file leaves them out.
        expected |= {"Col(A,Red)": 0, "Col(A,Blue)": 0}
    assert table(result) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize(
    "name", ["identifiers", "propositional", "query_conjunction", "query_file", "query_ground"]
)
def test_alchemy_answers_in_its_order_without_repeats(name, run):
    case = CASES[0].with_name(name)
    _, result = run(case)
    expected = table(case / "alchemy.out")
    assert table(result) == pytest.approx(expected, abs=0.005)
    assert [line.rsplit(" ", 1)[0] for line in result.read_text().splitlines()] == list(expected)


@pytest.mark.parametrize(
    "name, text",
    [
        ("map_all", "Q(A) 1\nQ(B) 0\n"),
        ("map_true_only", "Q(A)\n"),
        ("bug_query_file_and_q", "Q(A) 0.268941\nQ(B) 0.268941\nP(A) 0.731059\n"),
        ("constants_from_db", "Q(Zed) 0.268941\nQ(Ann) 0.731059\nQ(Bob) 0.5\n"),
    ],
)
def test_result_text(name, text, run):
    assert run(CASES[0].with_name(name))[1].read_text() == text


@pytest.mark.parametrize(
    "case", [c for c in CASES if "error_" in c.name], ids=lambda case: case.name
)
def test_errors_are_refused_with_their_place(case, run):
    outcome, result = run(case)
    assert outcome.exit_code == 1 and not result.exists()
    assert outcome.stderr.startswith(("Error: model.mln:7:", "Error: evidence.db:1:6:"))

"""`musterpoint learnwts`. In each reference case, `alchemy.out` is Alchemy's own result."""

import math
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from musterpoint import mln
from musterpoint.cli.learnwts import FLAGS
from musterpoint.mln.clauses.expansion import expand
from musterpoint.mln.clauses.features import features_of

CASES = Path(__file__).parent / "learning_cases"
STORED = Path(__file__).parents[1] / "stored" / "v1" / "learnt.mln"
USUAL = "-i m.mln -t a.db -o out.mln -ne Q "


def weights(path):
    model = mln.read_model(path)
    features = features_of(expand(model), model.constants)
    return dict(zip((clause.text for clause in features.clauses), features.weights(), strict=True))


def totals(path):
    """The weight in the comment above each formula."""
    words = [line.split() for line in path.read_text().splitlines() if line.startswith("// ")]
    return [float(own[1]) for own in words if own[1] != "+/-"]


@pytest.fixture
def case(command, monkeypatch, tmp_path):
    def run(name):
        monkeypatch.chdir(CASES / name)
        words = shlex.split(Path("args.txt").read_text())
        words[words.index("-o") + 1] = tmp_path / "out.mln"
        assert command(*words).exit_code == 0
        return tmp_path / "out.mln"

    return run


@pytest.fixture
def learnwts(command, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("m.mln").write_text("P(t)\nQ(t)\nP(x) => Q(x)\n")
    Path("a.db").write_text("P(A)\nP(B)\nP(C)\nP(D)\nP(E)\nQ(A)\nQ(B)\nQ(C)\n!Q(D)\n")
    Path("b.db").write_text("P(A)\nP(F)\n")
    return lambda flags: command("learnwts", *shlex.split(flags))


@pytest.mark.parametrize("name", sorted(path.name for path in CASES.glob("learn_*")))
def test_agrees_with_alchemy(name, case):
    ours, theirs = case(name), Path("alchemy.out")
    noise = 0.01 if " -d " in Path("args.txt").read_text() else 0.002
    assert weights(ours) == pytest.approx(weights(theirs), abs=noise)
    assert totals(ours) == pytest.approx(totals(theirs), abs=noise)


def test_a_bracketed_formula_is_fitted_whole(case):
    assert totals(case("bug_learn_brackets")) == pytest.approx([math.log(6)], abs=0.005)


def test_the_prior_mean_of_a_conjunction_keeps_its_sign(case):
    learnt = case("bug_learn_conjunction_prior")
    assert totals(learnt) == pytest.approx([2], abs=1e-3)
    assert weights(learnt) == pytest.approx({"!P(a1) v !Q(a1)": -2}, abs=1e-3)


def test_a_stored_learnt_file_opens():
    assert weights(STORED)["!P(a1) v Q(a1)"] == 1.72156


@pytest.mark.parametrize(
    "flags, odds",
    [
        ("", 3 / 2),
        ("-g -gNoEqualPredWt", 3 / 2),
        ("-withEM", 3),
        ("-withEM false", 3 / 2),
        ("-g -withEM", 3 / 2),
        ("-queryEvidence", 3),
        ("-t b.db", 1),
        ("-t b.db -multipleDatabases", 3 / 4),
        ("-l list.txt -multipleDatabases", 3 / 4),
        ("-ow P -dNewton -dLearningRate 0.1 -infer '-p -seed 3'", None),
    ],
)
def test_flags_change_the_answer(flags, odds, learnwts):
    Path("list.txt").write_bytes(b'\xef\xbb\xbf "b.db" \r\n\r\n')
    outcome = learnwts(USUAL + "-noAddUnitClauses -noPrior " + flags)
    assert outcome.exit_code == 0 and ": converged in" in outcome.stdout
    (found,) = weights("out.mln").values()
    if odds is None:
        # With P predicted too, the rule fails in one state of four, and in two rows of five.
        assert found == pytest.approx(math.log(3 / 2 / 3), abs=1e-4)
        assert "-dNewton, -dLearningRate only tuned" in outcome.stderr
    else:
        assert found == pytest.approx(math.log(odds), abs=1e-4)


def test_later_model_files_hold_each_databases_constants(learnwts):
    Path("unit.mln").write_text("P(t)\nQ(t)\nQ(x)\n")
    Path("a.mln").write_text("t = {X, Y}\n")
    Path("b.mln").write_text("t = {Z}\n")
    flags = "-t a.db,b.db -multipleDatabases -o out.mln -ne Q -noPrior -i unit.mln,a.mln"
    assert learnwts(flags + ",b.mln").exit_code == 0
    assert weights("out.mln")["Q(a1)"] == pytest.approx(math.log(3 / 7), abs=1e-4)
    assert "1 of them for 2 databases" in learnwts(flags).stderr
    assert "may only declare constants" in learnwts(flags + ",m.mln").stderr


@pytest.mark.parametrize(
    "flags, message",
    [
        ("-i m.mln -t a.db -o out.mln", "(-ne)"),
        ("-i m.mln -o out.mln -g", "-t is required"),
        ("-i m.mln -t a.db -o a.db -g", "also an input"),
        ("-i m.mln -t none.db -o out.mln -g", "none.db: cannot read"),
        (USUAL + "-l wide.txt", "wide.txt: -l needs a text file"),
        (USUAL + "-d -g", "give one"),
        (USUAL + "-periodic", "-periodic is not supported"),
        (USUAL + "-infer -m", "-m is not supported"),
        (USUAL + "-infer '-q Q'", "-q is not a flag"),
        (USUAL + "--method bp", "bp is not supported"),
        (USUAL + "-priorstddev 1", "did you mean -priorStdDev"),
        (USUAL + "-priorStdDev 0", "above zero"),
        (USUAL + "-dNumIter 0", "above zero"),
        (USUAL + "-numChains 1", "from 2 to"),
        (USUAL + "-memLimit 0.001", "the budget is"),
    ],
)
def test_refusals_leave_the_earlier_file(flags, message, learnwts):
    Path("out.mln").write_text("earlier")
    Path("wide.txt").write_text("b.db", "utf-16-le")
    outcome = learnwts(flags)
    assert outcome.exit_code == 1 and message in outcome.stderr
    assert Path("out.mln").read_text() == "earlier"


def test_an_unfinished_run_says_so_everywhere(learnwts):
    outcome = learnwts(USUAL + "-dNumIter 1 -priorStdDev 50 -gMaxIter 9")
    assert "NOT converged" in outcome.stdout and "NOT converged" in Path("out.mln").read_text()
    assert "not the optimum" in outcome.stderr and "-gMaxIter: no effect with -d" in outcome.stderr


def test_every_flag_of_alchemys_is_known():
    flags = (
        "i o t l d g ne multipleDatabases noAddUnitClauses priorMean priorStdDev noPrior dNumIter "
        "dCG dNewton dVP infer dLearningRate dMomentum dMaxSec dMaxMin dMaxHour cgLambda "
        "cgMaxLambda cgMinLLChange gMaxIter gConvThresh withEM queryEvidence ow cw gNoEqualPredWt "
        "dNoPW dInitWithLogOdds cgNoPrecond periodic dMwsMaxSubsequentSteps lazy memLimit hard"
    )
    assert {f"-{name}" for name in flags.split()} <= set(FLAGS)


@pytest.mark.parametrize("kind", ["-d", "-g"])
def test_exact_learning_imports_nothing_slow(kind, learnwts):
    words = [sys.executable, "-X", "importtime", "-m", "musterpoint", "learnwts", kind]
    done = subprocess.run([*words, *USUAL.split()], capture_output=True, text=True, check=True)
    assert "numpy" in done.stderr
    assert not any(name in done.stderr for name in ("numba", "scipy", "polars"))

"""`learnwts` beside Alchemy's: the article's rules, public workloads, and simulated ones."""

import itertools
import random
import shlex
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, Run, Setting, ours, run
from benchmarks.people import QUERIES, write_people
from musterpoint import mln
from musterpoint.mln.clauses.expansion import expand
from musterpoint.mln.clauses.features import features_of

# Seconds in which these runs of the corpus must have converged.
TARGETS = {
    ("imdb", "learn-d"): 3,
    ("hmm-traffic", "learn-d"): 3,
    ("webkb", "learn-d"): 30,
    ("cora-er", "learn-g"): 30,
}


def rows(setting: Setting) -> Iterator[Row]:
    yield from _people(setting)
    yield from _corpus(setting)
    yield from _families(setting)
    yield from _strongly_coupled(setting)
    for words in (300, 3000):
        model, data = write_pages(setting.scratch, 2000, words, seed=1)
        for kind in (["-d"], ["-g", "-gNoEqualPredWt", "-priorStdDev", 2]):
            flags = [*kind, "-i", model, "-t", data, "-ne", "Topic"]
            own = _ours(flags, setting, repeats=1)
            work = f"`learnwts {kind[0]}`, 2,000 simulated pages, up to {4 * words:,} `+` weights"
            yield Row(work, _outcome(own))


def _families(setting: Setting) -> Iterator[Row]:
    draw, folder = random.Random(1), setting.scratch
    (folder / "family.mln").write_text("S(p)\nC(p)\nF(p, p)\nF(x,y) ^ S(x) => S(y)\nS(x) => C(x)\n")
    files = [f"family{number}.db" for number in range(1000)]
    for number, name in enumerate(files):
        people = [f"P{number}_{member}" for member in range(draw.randint(3, 9))]
        lines = [f"F({who},{draw.choice(people)})" for who in people]
        lines += [f"{draw.choice(['', '!'])}{trait}({who})" for who in people for trait in "SC"]
        (folder / name).write_text("\n".join(lines) + "\n")
    flags: list[object] = ["-d", "-i", "family.mln", "-t", ",".join(files), "-ne", "S,C"]
    for label, more in (("a database each", ["-multipleDatabases"]), ("one database", [])):
        work = f"`learnwts -d`, 1,000 simulated families, {label}"
        own, peer = _ours(flags + more, setting, folder), _peer(flags + more, setting, folder)
        yield Row(work, _outcome(own), str(peer or ""))


def _strongly_coupled(setting: Setting) -> Iterator[Row]:
    """Networks too dense to sum, whose optimum lies where two modes meet."""
    draw, side, people = random.Random(1), 50, 25
    grid = []
    for row, column in itertools.product(range(side), repeat=2):
        true = (column < 20) != (draw.random() < 0.02)
        grid.append(f"{'' if true else '!'}S(C{row}_{column})")
        near = [(r, c) for r, c in ((row - 1, column), (row, column - 1)) if min(r, c) >= 0]
        grid += [f"N(C{row}_{column},C{r}_{c})" for r, c in near]
    pairs = itertools.product(range(people), repeat=2)
    cliques = [f"S(P{a},P{b})" for a, b in pairs if draw.random() < (0.05 if (a - b) % 4 else 0.8)]
    for work, text, lines in (
        ("a strongly coupled 50 by 50 grid", "S(c)\nN(c, c)\nN(x,y) => (S(x) <=> S(y))", grid),
        ("transitivity among 25 people", "S(p, p)\nS(x,y) ^ S(y,z) => S(x,z)", cliques),
    ):
        model, data = setting.scratch / "strong.mln", setting.scratch / "strong.db"
        model.write_text(text + "\n")
        data.write_text("\n".join(lines) + "\n")
        flags: list[object] = ["-d", "-i", model, "-t", data, "-ne", "S"]
        own, peer = _ours(flags, setting, repeats=1), _peer(flags, setting)
        yield Row(f"`learnwts -d`, simulated, {work}", _outcome(own), str(peer or ""))


def write_pages(folder: Path, pages: int, words: int, seed: int) -> tuple[Path, Path]:
    """Simulated pages whose words lean towards their topic."""
    draw = random.Random(seed)
    lines = []
    for page in range(pages):
        topic = draw.randrange(4)
        lines.append(f"Topic(P{page},T{topic})")
        for _ in range(20):
            word = int(words * draw.random() ** 2)
            word += (topic - word) % 4 * (draw.random() < 0.2)
            lines.append(f"Has(P{page},W{word % words})")
    model, data = folder / "pages.mln", folder / "pages.db"
    model.write_text("Has(page, word)\nTopic(page, topic!)\nHas(p, +w) => Topic(p, +t)\n")
    data.write_text("\n".join(lines) + "\n")
    return model, data


def _ours(flags: list[object], setting: Setting, cwd: Path | None = None, repeats: int = 3) -> Run:
    return ours("learnwts", *flags, "-o", setting.scratch / "ours.mln", cwd=cwd, repeats=repeats)


def _peer(flags: list[object], setting: Setting, cwd: Path | None = None) -> Run | None:
    if setting.alchemy is None:
        return None
    command = [setting.alchemy / "learnwts", *flags, "-o", setting.scratch / "peer.mln"]
    return run(command, cwd, setting.peer_seconds)


def _converged(own: Run) -> bool:
    return ": converged in" in own.output


def _outcome(own: Run) -> str:
    return f"{own}, {'converged' if _converged(own) else 'NOT converged'}"


def _people(setting: Setting) -> Iterator[Row]:
    model, data = write_people(setting.scratch, 1000, seed=1, outcomes=True)
    flags: list[object] = ["-d", "-i", model, "-t", data, "-ne", QUERIES]
    # Alchemy's usual number. The small knowledge predicates would make it take 25 times as many.
    flags += ["-infer", "-ms -maxSteps 100"]
    own, peer = _ours(flags, setting), _peer(flags, setting)
    work = "`learnwts -d`, the article's rules, 1,000 simulated people; Alchemy at 100 samples"
    faster = peer and peer.seconds >= 30 * own.seconds and _converged(own)
    ratio = (
        f"; {'over ' if peer.stopped else ''}{peer.seconds / own.seconds:.0f} times" if peer else ""
    )
    yield Row(work, _outcome(own), f"{peer or ''}{ratio}", "30 times faster", faster)
    if peer and not peer.stopped:
        mine, theirs = (_objective(setting.scratch / f, data) for f in ("ours.mln", "peer.mln"))
        work = "the same: objective of the learnt file, computed exactly"
        yield Row(work, f"{mine:.2f}", f"{theirs:.2f}", "at least as high", mine >= theirs)
    write_people(setting.scratch, 10_000, seed=2, outcomes=True)
    yield Row("the same, 10,000 people", _outcome(_ours(flags, setting)))


def _objective(learnt: Path, data: Path) -> float:
    """The conditional log likelihood at a file's weights, less the default prior's penalty."""
    model = mln.read_model(learnt)
    weights = features_of(expand(model), model.constants).weights()
    held = mln.Learning(add_unit_clauses=False, prior_deviation=1e-9)
    found = mln.learn_weights(model, mln.read_evidence(model, data), QUERIES.split(","), held)
    return found.objective - float(np.sum(weights**2)) / 8


def _corpus(setting: Setting) -> Iterator[Row]:
    if setting.corpus is None:
        return
    for line in (setting.corpus / "runs.tsv").read_text().splitlines():
        case, name, arguments, *_ = line.split("\t")
        program, *flags = shlex.split(arguments)
        if program == "learnwts":
            folder, most = setting.corpus / case, TARGETS.get((case, name))
            own, peer = _ours(flags, setting, folder), _peer(flags, setting, folder)
            yield Row(
                f"`learnwts {flags[0]}` on {case}",
                _outcome(own),
                str(peer or ""),
                f"converged in {most} s" if most else "runs",
                most is None or (_converged(own) and own.seconds <= most),
            )

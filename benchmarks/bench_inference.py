"""`infer` beside Alchemy's: our own rules, and the public workloads listed in `runs.tsv`."""

import csv
import itertools
import math
import os
import random
import shlex
import shutil
import statistics
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.harness import MUSTERPOINT, Row, Setting, ours, run
from benchmarks.people import QUERIES, write_people
from musterpoint import mln
from musterpoint.cli.alchemy import parse_flags
from musterpoint.cli.infer import FLAGS
from musterpoint.common.progress import silent
from musterpoint.mln.inference.problem import pose
from musterpoint.mln.inference.solve import StateSolver

SLOW_SECONDS = 10
REFERENCE = ["-maxSteps", 10_000, "-numChains", 16, "-burnMaxSteps", 1000, "-seed", 1]


def rows(setting: Setting):
    yield from _people(setting)
    yield from _shapes(setting)
    if setting.corpus:
        yield from _corpus(setting)


def _table(path: Path) -> dict[str, float]:
    pairs = (line.rsplit(" ", 1) for line in path.read_text().splitlines())
    return {atom: float(value) for atom, value in pairs}


def _error(path: Path, reference: Path) -> float:
    found = _table(path)
    return statistics.fmean(abs(found[atom] - value) for atom, value in _table(reference).items())


def _cost(words: list[str], folder: Path, result: Path) -> float:
    """The cost of a result file's state, with any atoms that it leaves out set at their best."""
    flags = parse_flags(words, FLAGS)
    with chdir(folder):
        model = mln.read_model(*flags["-i"])
        evidence = mln.read_evidence(model, *flags["-e"])
    problem = pose(model, evidence, flags["-q"], flags.get("-ow", ()), flags.get("-cw", ()))
    values = _table(result)
    fixed = 2 * problem.slots + np.array([values[name] for name in problem.names], int)
    fixed = fixed[problem.slots >= 0]
    clamped = problem.network.extended(np.ones(len(fixed), int), fixed, np.inf)
    return StateSolver(replace(problem, network=clamped), mln.Settings(), silent).solve().cost


def _people(setting: Setting):
    for count, target in ((10_000, 100), (100_000, None)):
        model, database = write_people(setting.scratch, count, seed=count)
        words = ["-i", model, "-e", database, "-q", QUERIES, "-r"]
        own = ours("infer", *words, setting.scratch / "ours")
        peer, met = "", None
        if setting.alchemy and target:
            command = [setting.alchemy / "infer", *words, setting.scratch / "theirs", "-bp"]
            theirs = run(command, limit=setting.peer_seconds)
            peer = f"Alchemy `-bp` {theirs}; {theirs.seconds / own.seconds:.0f} times"
            met = theirs.seconds >= target * own.seconds and own.output.count("\n") == 1
        goal = f"{target} times, exact" if target else ""
        yield Row(f"the article's rules, {count:,} people", f"{own}; exact", peer, goal, met)


def _shapes(setting: Setting):
    """Simulated models that each strain another part of the engine."""
    draw = random.Random(0)
    pairs = itertools.product(range(60), repeat=2)
    shapes = {
        "40,000 learnt formulas, 10,000 documents": (
            ["Has(w,d)", "P(c!,d)"]
            + [f"{draw.gauss(0, 1):.3f} !Has(W{n // 8},x) v P(C{n % 8},x)" for n in range(40_000)],
            [f"Has(W{draw.randrange(5000)},D{n // 30})" for n in range(300_000)],
        ),
        "1,000 existentials over 1,000 constants": (
            ["t = {0,...,999}", "P(t,t)", "2 EXIST y P(x,y)", "-6 P(x,y)"],
            [f"!P({draw.randrange(1000)},{draw.randrange(1000)})" for _ in range(50_000)],
        ),
        "a chain of 200,000": (
            ["t = {1,...,200000}", "P(t)", "O(t)", "1.2 P(x) <=> P(succ(x))", "1 O(x) <=> P(x)"],
            [f"O({n})" for n in draw.sample(range(1, 200_000), 100_000)],
        ),
        "60 objects under hard transitivity": (
            [
                "P(t,t)",
                "E(t,t)",
                "P(x,y) ^ P(y,z) => P(x,z).",
                "P(x,y) => P(y,x).",
                "-1 P(x,y)",
                "2 E(x,y) => P(x,y)",
            ],
            [f"E({x},{y})" for x, y in pairs if draw.random() < (0.02 if (x - y) % 6 else 0.7)],
        ),
    }
    for work, (model, evidence) in shapes.items():
        (setting.scratch / "m.mln").write_text("\n".join(model))
        (setting.scratch / "e.db").write_text("\n".join(evidence))
        own = ours("infer", "-i", "m.mln", "-e", "e.db", "-q", "P", "-r", "r", cwd=setting.scratch)
        yield Row(work, f"{own}; {own.output.splitlines()[0].rpartition('; ')[2]}")


def _corpus(setting: Setting):
    with open(setting.corpus / "runs.tsv", newline="") as file:
        lines = list(csv.DictReader(file, delimiter="\t"))
    ratios = []
    for line in lines:
        program, *words = shlex.split(line["arguments"])
        if program == "infer":
            listed = line["alchemy_seconds"].lstrip(">")
            runs = listed[0].isdigit()
            slow = runs and float(listed) > SLOW_SECONDS
            row, ratio = _compare(setting, line["case"], words, runs, slow)
            if slow and setting.alchemy:
                ratios.append(ratio)
            yield row
    if ratios:
        mean = math.exp(statistics.fmean(map(math.log, ratios)))
        yield Row(
            f"geometric mean of the {len(ratios)} slow runs",
            f"{mean:.0f} times",
            "",
            "20 times",
            mean >= 20,
        )


def _compare(setting: Setting, case: str, words: list[str], with_peer: bool, slow: bool):
    folder, scratch = setting.corpus / case, setting.scratch
    searching = "-a" in words
    default = ["infer", *(word for word in words if word != "-ms"), "-r"]
    own = ours(*default, scratch / "ours", cwd=folder)
    exact = own.output.startswith("Exact") and own.output.count("component") == 1
    text, peer, ratio, met = f"{own}; exact" if exact else str(own), "", 0.0, None
    if slow and not exact:
        again = [MUSTERPOINT, *default, scratch / "again"]
        shutil.rmtree(scratch / "cache", ignore_errors=True)
        cold = run(again, folder, env={"NUMBA_CACHE_DIR": str(scratch / "cache")})
        single = run(["taskset", "-c", min(os.sched_getaffinity(0)), *again], folder)
        text += f"; cold {cold.seconds:.1f} s; one core {single.seconds:.2f} s"
        if not searching:
            text += f"; with `-ms` {run([*again, '-ms'], folder).seconds:.2f} s"
    if setting.alchemy and with_peer:
        command = [setting.alchemy / "infer", *words, "-r", scratch / "theirs"]
        theirs = run(command, folder, setting.peer_seconds)
        ratio = theirs.seconds / own.seconds
        peer = f"Alchemy {theirs}; {ratio:.{2 if ratio < 5 else 0}f} times"
        better = True
        if not theirs.stopped:
            results = scratch / "ours", scratch / "theirs"
            if searching:
                scores = [_cost(words, folder, result) for result in results]
            else:
                ours(*default, scratch / "reference", *REFERENCE, cwd=folder, repeats=1)
                scores = [_error(result, scratch / "reference") for result in results]
            form = "; cost {:.7g}" if searching else "; mean error {:.2g}"
            text, peer = text + form.format(scores[0]), peer + form.format(scores[1])
            better = scores[0] <= scores[1] + 1e-9
        met = better and (ratio >= 5 or not slow) and own.megabytes <= 1500
    goal = "5 times, no worse" if slow else "no worse"
    return Row(
        f"{case}, {'MAP' if searching else 'marginals'}", text, peer, goal if peer else "", met
    ), ratio

"""Markov logic models and `infer` flags that are just too large."""

import math
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import MUSTERPOINT
from benchmarks.refusals import Refusal
from musterpoint.common import limits


def _over(size: float, *rules: str) -> str:
    """A model of these rules, on a type of more than `size` constants."""
    return "\n".join([f"t = {{0,...,{int(size)}}}", "P(t)", "Q(t)", "F(t,t)", *rules])


def _joined(sign: str, form: str, count: int) -> str:
    return sign.join(form.format(number) for number in range(count))


def cases(folder: Path) -> Iterator[Refusal]:
    (folder / "empty.db").touch()
    (folder / "head.mln").write_text(_over(1))
    for depth in range(limits.INCLUDE_DEPTH + 1):
        (folder / f"{depth}.mln").write_text(f'#include "{depth + 1}.mln"')
    (folder / f"{limits.INCLUDE_DEPTH + 1}.mln").touch()
    for limit, model, flags, words in _table():
        (folder / "m.mln").write_text(model)
        files = ["-i", "m.mln", "-e", "empty.db", "-r", "result"]
        yield Refusal(limit, [MUSTERPOINT, "infer", *files, *flags.split()], words)


def _table() -> Iterator[tuple[str, str, str, str]]:
    deep = "(" * limits.FORMULA_DEPTH + "P(x)" + ")" * limits.FORMULA_DEPTH
    wide = _joined(",", "t", limits.PREDICATE_ARGUMENTS + 1)
    learnt = _joined("\n", "1 !P({}) v Q(x)", limits.FORMULA_COPIES + 1)
    variables = _joined(" v ", "P(x{})", limits.CLAUSE_VARIABLES + 1)
    ordered = "1 x < y ^ y < z ^ z + x < y + y => P(z)"
    seats = "s = {1,...,14}\nAt(t,s)\nEXIST k At(x,k).\nAt(x,k) ^ At(y,k) => x = y."
    ground_clauses = limits.GROUNDING_BYTES / 280
    yield from [
        ("MODEL_BYTES", " " * (limits.MODEL_BYTES + 1), "-q P", "larger than"),
        ("FORMULA_DEPTH", _over(1, f"1 {deep}"), "-q P", "nested"),
        ("INCLUDE_DEPTH", '#include "0.mln"', "-q P", "deep"),
        ("INCLUDES", '#include "head.mln"\n' * (limits.INCLUDES + 1), "-q P", "includes"),
        ("PREDICATE_ARGUMENTS", f"P({wide})", "-q P", "arguments"),
        ("WEIGHT", _over(1, f"{limits.WEIGHT * 1.01} P(x)"), "-q P", "weights stop"),
        ("GROUND_WEIGHT", _over(1, f"{limits.GROUND_WEIGHT + 1} P(x)"), "-q P", "precision"),
        ("RANGE_SIZE", _over(limits.RANGE_SIZE + 1), "-q P", "ranges"),
        ("FORMULA_COPIES", _over(1, learnt), "-q P", "formulas"),
        ("FORMULA_COPIES", _over(limits.FORMULA_COPIES, "1 P(+x)"), "-q P", "formulas"),
        (
            "FORMULA_CLAUSES",
            _over(math.log2(limits.FORMULA_CLAUSES), "1 EXIST y P(y) ^ Q(y)"),
            "-q P",
            "normal form",
        ),
        (
            "FORMULA_LITERALS",
            _over(limits.FORMULA_LITERALS, "1 EXIST y P(y)"),
            "-q P(0)",
            "normal form",
        ),
        ("CLAUSE_VARIABLES", _over(1, f"1 {variables}"), "-q P", "variables"),
        (
            "GROUNDING_BYTES",
            _over(math.cbrt(ground_clauses), "1 F(x,y) ^ F(y,z) => F(x,z)"),
            "-q F",
            "budget",
        ),
        ("JOIN_ROWS", _over(math.cbrt(2.1 * limits.JOIN_ROWS), ordered), "-q P", "to try"),
        ("SAT_CONFLICTS", _over(14, seats), "-q At", "solver conflicts"),
        ("UNKNOWN_ATOMS", _over(math.sqrt(limits.UNKNOWN_ATOMS)), "-q F", "unknown atoms"),
        ("CHAINS", _over(1), f"-q P -numChains {limits.CHAINS + 1}", "at most"),
        ("WARM_UP_STEPS", _over(1), f"-q P -burnMaxSteps {limits.WARM_UP_STEPS + 1}", "at most"),
    ]

"""Learning that is too large."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import MUSTERPOINT
from benchmarks.refusals import Refusal
from musterpoint.common import limits

_PAIRS = " ^ ".join(f"(Q({n},x) v Q(x,{n}))" for n in range(1, 25))
_TRIPLES = "Q(x,y) v Q(y,z) v Q(x,z) v x + y < z"
# The limit, the size of the type, the formula, the flags, and words of the message.
_CASES = [
    ("LEARNING_STEPS", 3, "Q(x,y)", f"-ne Q -maxSteps {limits.LEARNING_STEPS + 1}", "at most"),
    ("CHAINS", 3, "Q(x,y)", f"-ne Q -numChains {limits.CHAINS + 1}", "at most"),
    ("WEIGHT", 3, "Q(x,y)", f"-ne Q -priorMean {limits.WEIGHT * 1.01}", "prior's mean"),
    ("FORMULA_LITERALS", 30, f"[{_PAIRS}]", "-ne Q", "remove its brackets"),
    ("GROUNDING_BYTES", 7_840, "Q(x,y)", "-g", "too many to score"),
    ("GROUNDING_BYTES", 260, "Q(x,y) ^ Q(y,z) => Q(x,z)", "-ne Q", "the budget is"),
    ("JOIN_ROWS", 1_300, _TRIPLES, "-g", "the limit is"),
]


def cases(folder: Path) -> Iterator[Refusal]:
    (folder / "data.db").write_text("Q(1,2)\n")
    for number, (limit, size, formula, flags, words) in enumerate(_CASES):
        (folder / f"{number}.mln").write_text(f"t = {{1, ..., {size}}}\nQ(t, t)\n{formula}\n")
        arguments = f"learnwts -i {number}.mln -t data.db -o out.mln {flags}"
        yield Refusal(limit, [MUSTERPOINT, *arguments.split()], words)

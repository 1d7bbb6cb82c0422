"""Explanation, training and the compiled model under them."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.cohorts import cohort, large_site, saved
from benchmarks.harness import MUSTERPOINT
from benchmarks.refusals import Refusal
from musterpoint.awareness import Vocabulary, label
from musterpoint.common import limits

COMPILE = """
import sys
from musterpoint import mln
names = [f"C{n}" for n in range(10_001)]
model = mln.parse_model(f"t = {{{','.join(names)}}}\\nA(t)\\nQ(t)\\n1 A(+x) => Q(+x)")
inputs, outputs = ([mln.Atom(p, (name,)) for name in names] for p in "AQ")
try:
    mln.compile_model(model, inputs=inputs, outputs=outputs)
except ValueError as error:
    sys.exit(str(error))
"""


def cases(folder: Path) -> Iterator[Refusal]:
    def train(sheet: Path, *options: object) -> list[object]:
        return [MUSTERPOINT, "train", sheet, "-o", "out.toml", *options]

    yield Refusal("COMPILED_CELLS", [sys.executable, "-c", COMPILE], "too many to compile")

    late = folder / "late.csv"
    late.write_text(f'participant,"L(GPA,T{limits.PHASES})"\nA,1\n')
    yield Refusal("PHASES", [MUSTERPOINT, "assess", late], "limit")

    site, wide = large_site(6, folder / "six.toml"), folder / "wide.csv"
    cues = [f'"{label(cue)}"' for cue in Vocabulary(site).atoms("cue", limits.PHASES)]
    wide.write_text(f"participant,{','.join(cues)}\nA{',1' * len(cues)}\n")
    yield Refusal("INFLUENCE_CELLS", [MUSTERPOINT, "explain", wide, "A", "--site", site], "limit")

    small = saved(cohort(60), folder / "small.csv")
    yield Refusal("VALIDATION_FOLDS", train(small, "--repeats", 401), "limit")
    lines = small.read_text().splitlines()
    grouped = folder / "grouped.csv"
    grouped.write_text("\n".join(f"{line},{n or 'team'}" for n, line in enumerate(lines)))
    yield Refusal("TRAINING_GROUPS", train(grouped, "--by", "team"), "groups")

    long = saved(cohort(1_000, 0.5, 200, "platform"), folder / "long.csv")
    yield Refusal("LIKELIHOOD_BYTES", train(long), "GiB")
    site = large_site(8, folder / "eight.toml")
    blank = saved(cohort(300, 0.97, 1, site), folder / "blank.csv")
    yield Refusal("BLANK_NOISE", train(blank, "--site", site), "without bias")

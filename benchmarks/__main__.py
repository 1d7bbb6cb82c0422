"""Run the suites: each `bench_NAME.py` here has `rows(setting)`, which yields `Row`s."""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Setting

SUITES = sorted(p.stem.removeprefix("bench_") for p in Path(__file__).parent.glob("bench_*.py"))


def folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text).resolve()


parser = argparse.ArgumentParser(prog="benchmarks")
parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; default: all")
parser.add_argument("--alchemy", type=folder, help="folder holding Alchemy's infer and learnwts")
parser.add_argument("--corpus", type=folder, help="folder of public workloads, with runs.tsv")
parser.add_argument("--peer-seconds", type=float, default=480, help="stop a peer after this long")

if __name__ == "__main__":
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")
    for suite in options.suites or SUITES:
        print(
            f"\n## {suite}\n\n| Work | Musterpoint | Peer | Target | Met |\n|---|---|---|---|---|"
        )
        with tempfile.TemporaryDirectory() as scratch:
            setting = Setting(Path(scratch), options.alchemy, options.corpus, options.peer_seconds)
            for row in import_module(f"benchmarks.bench_{suite}").rows(setting):
                met = {True: "yes", False: "NO", None: ""}[row.met]
                print(
                    f"| {row.work} | {row.ours} | {row.peer} | {row.target} | {met} |", flush=True
                )

"""Each limit's refusal, under a cap on memory and time. REFUSALS=a,b picks modules of cases."""

import os
import pkgutil
import tempfile
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from benchmarks import refusals
from benchmarks.harness import Row, Setting, run

SECONDS, BYTES = 10, 3 << 30


def rows(setting: Setting) -> Iterator[Row]:
    every = ",".join(module.name for module in pkgutil.iter_modules(refusals.__path__))
    for name in os.environ.get("REFUSALS", every).split(","):
        with tempfile.TemporaryDirectory(dir=setting.scratch) as folder:
            for case in import_module(f"benchmarks.refusals.{name}").cases(Path(folder)):
                capped = ["prlimit", f"--data={BYTES}", *case.command]
                done = run(capped, Path(folder), SECONDS, check=False)
                clear = case.words in done.output and "Traceback" not in done.output
                met = clear and done.failed and not done.stopped
                found = str(done) if met else f"{done}: {done.output[-300:]!r}"
                yield Row(f"`{case.limit}`", found, "", f"{SECONDS} s, {BYTES >> 30} GiB", met)

"""Timing of whole processes, and the rows that every suite reports."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

MUSTERPOINT = str(Path(sys.executable).with_name("musterpoint"))


@dataclass(frozen=True)
class Setting:
    scratch: Path
    alchemy: Path | None
    corpus: Path | None
    peer_seconds: float


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    peer: str = ""
    target: str = ""
    met: bool | None = None


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    stopped: bool
    output: str
    failed: bool = False

    def __str__(self) -> str:
        return f"{'over ' * self.stopped}{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def run(
    command: Sequence[object],
    cwd: Path | None = None,
    limit: float = 3600,
    env: dict[str, str] | None = None,
    check: bool = True,
) -> Run:
    """Time one process, stopping it after `limit` seconds."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        with tempfile.NamedTemporaryFile("r") as usage:
            # A forked child inherits our peak memory, so a small launcher does the measuring.
            launcher = [sys.executable, "-S", Path(__file__).with_name("launch.py"), usage.name]
            done = subprocess.run(
                [str(word) for word in (*launcher, limit, *command)],
                cwd=cwd,
                stdout=log,
                stderr=log,
                env={**os.environ, **(env or {})},
                check=False,
            )
            seconds, megabytes = map(float, usage.read().split())
        log.seek(0)
        output = log.read()
    if check and done.returncode and seconds < limit:
        raise RuntimeError(f"{command} failed:\n{output[-2000:]}")
    return Run(seconds, megabytes, seconds >= limit, output, done.returncode != 0)


def ours(*arguments: object, cwd: Path | None = None, repeats: int = 3) -> Run:
    """The median of several runs of a `musterpoint` command."""
    runs = [run([MUSTERPOINT, *arguments], cwd) for _ in range(repeats)]
    middle = statistics.median_low(one.seconds for one in runs)
    return next(one for one in runs if one.seconds == middle)

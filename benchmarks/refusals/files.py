"""Files that are too large to read at all."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import MUSTERPOINT
from benchmarks.refusals import Refusal
from musterpoint.common import limits


def cases(folder: Path) -> Iterator[Refusal]:
    for name, size in (("big.csv", limits.FILE_BYTES), ("big.toml", limits.SETTINGS_BYTES)):
        with (folder / name).open("wb") as file:
            file.truncate(size + 1)
    yield Refusal("FILE_BYTES", [MUSTERPOINT, "assess", "big.csv"], "limit")
    yield Refusal("SETTINGS_BYTES", [MUSTERPOINT, "simulate", "big.toml", "--crew", 1], "limit")

"""The progress line that every long command shows."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from shutil import get_terminal_size

import click

from musterpoint.common.progress import Progress, silent


@contextmanager
def terminal_progress() -> Iterator[Progress]:
    """One line on a terminal, rewritten as the work goes on and cleared at its end."""
    if not sys.stderr.isatty():
        yield silent
        return
    began, line, finished = time.monotonic(), "", threading.Event()

    def show(stage: str, done: float | None) -> None:
        nonlocal line
        line = stage if done is None else f"{stage} {done:.0%}"

    def draw() -> None:
        while not finished.wait(0.2):
            text = f"{line} ({time.monotonic() - began:.0f} s)"
            # The cursor goes back to the start, so that a warning overwrites the line.
            click.echo(f"\x1b[K{text[: get_terminal_size().columns - 1]}\r", nl=False, err=True)

    # A thread of its own keeps the clock going through stages that report nothing.
    drawer = threading.Thread(target=draw, daemon=True)
    drawer.start()
    try:
        yield show
    finally:
        finished.set()
        drawer.join()
        click.echo("\x1b[K", nl=False, err=True)

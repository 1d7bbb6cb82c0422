"""The `musterpoint` command. A subcommand's module is imported only when it is called."""

import gc
import os
import signal
import sys
import warnings
from importlib import import_module
from typing import Any

import click

from musterpoint import __version__
from musterpoint.common.errors import InputError, InputWarning, printable

# Each name is a module of this package that defines `command`.
COMMANDS = {
    "demo": "Assess the article's participants, then simulate and debrief a drill.",
    "assess": "Estimate what each person in a sheet or log understood.",
    "explain": "Say which cues shaped one person's beliefs; try what-ifs.",
    "debrief": "Write an instructor's debrief as one HTML file.",
    "simulate": "Run drills with a simulated crew.",
    "train": "Learn a profile from a sheet, validate it and judge each rule.",
    "template": "Write a blank coding sheet for a site.",
    "serve": "Serve crews to simulators, and the live view to browsers.",
    "infer": "Markov logic inference, with Alchemy's flags.",
    "learnwts": "Markov logic weight learning, with Alchemy's flags.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"musterpoint.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("default", InputWarning)
            warnings.showwarning = _show_warning
            try:
                return super().invoke(ctx)
            except InputError as error:
                raise click.ClickException(printable(str(error))) from None
            except MemoryError:
                raise click.ClickException("this job needs more memory than is free") from None
            except KeyboardInterrupt:
                click.echo("\nStopped.", err=True)
                ctx.exit(130)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    click.echo(f"Warning: {printable(str(message))}", err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="musterpoint")
def cli() -> None:
    """Model what people in an offshore emergency understand.

    A training and research tool, never a safety system.
    """


def main() -> None:
    # Our matrices are small, and starting BLAS threads costs more than they save.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Leave through the clean-up of scratch files and workers.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    # Imports and parsing make many objects and few cycles, so frequent collections only cost.
    gc.set_threshold(100_000)
    try:
        cli(prog_name="musterpoint")
    finally:
        gc.freeze()

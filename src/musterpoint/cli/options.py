"""Options that several commands share."""

import os

import click

profile_option = click.option(
    "--profile",
    metavar="P",
    help="A profile file, or trained (the default), expert, novice, paper-d1 or paper-d2.",
)
site_option = click.option(
    "--site", metavar="S", help="A site file, or platform (the default) or gas-platform."
)
rules_option = click.option(
    "--rules", metavar="FILE.mln", help="Your own rules, in place of the profile's."
)
scenario_option = click.option(
    "--scenario", metavar="FILE", help="A scenario that gives the deck, for a log that has none."
)
blanks_option = click.option(
    "--blanks",
    type=click.Choice(["unobserved", "false"], case_sensitive=False),
    help="What a sheet's blank cue means. Needed only when no cell says no.",
)
worksheet_option = click.option(
    "--worksheet", metavar="NAME", help="The worksheet to read, if several hold a table."
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster instead of the local cores."
)


def files_among(*names: str | os.PathLike[str] | None) -> list[str]:
    """The arguments that name files, which no output may replace."""
    return [os.fspath(name) for name in names if name is not None and os.path.isfile(name)]

"""`musterpoint demo`."""

from pathlib import Path

import click

from musterpoint.common.errors import printable


@click.command("demo")
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    default="musterpoint-demo",
    show_default=True,
    help="Where to write the simulated logs and their debrief.",
)
def command(output: str) -> None:
    """Assess the article's five participants, then simulate and debrief a mixed crew."""
    from musterpoint.report.article import format_article
    from musterpoint.report.debrief.summary import format_summary
    from musterpoint.report.demo import PAGE, write_demo

    click.echo(format_article())
    click.echo(f"\n{format_summary(write_demo(output))}")
    click.echo(printable(f"\nOpen the debrief in a browser: {Path(output, PAGE).absolute()}"))

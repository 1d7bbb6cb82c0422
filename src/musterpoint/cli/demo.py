"""`musterpoint demo`."""

import click


@click.command("demo")
def command() -> None:
    """Assess the article's five participants, beside its figures and what was observed."""
    from musterpoint.report.article import format_article

    click.echo(format_article())

"""`musterpoint explain`."""

from typing import Literal

import click

from musterpoint.cli.options import (
    blanks_option,
    profile_option,
    scenario_option,
    site_option,
    worksheet_option,
)


@click.command("explain")
@click.argument("source", metavar="INPUT")
@click.argument("participant")
@click.option(
    "--set",
    "changes",
    multiple=True,
    metavar="CUE=VALUE",
    help="A what-if, such as 'L(PAPA,T1)=1'. Values are 1, 0 and ?. May be repeated.",
)
@click.argument("more_changes", nargs=-1, metavar="")
@profile_option
@site_option
@scenario_option
@blanks_option
@worksheet_option
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
def command(
    source: str,
    participant: str,
    changes: tuple[str, ...],
    more_changes: tuple[str, ...],
    profile: str | None,
    site: str | None,
    scenario: str | None,
    blanks: Literal["unobserved", "false"] | None,
    worksheet: str | None,
    as_json: bool,
) -> None:
    """Say which cues raised or lowered one person's beliefs, and try what-ifs.

    INPUT is a sheet of observations (CSV, TSV or XLSX) or an event log.
    """
    import json

    from musterpoint.awareness.explanation.whatif import explain
    from musterpoint.drill.inputs import load_input
    from musterpoint.report.explanation import format_explanation

    if more_changes and not changes:
        raise click.UsageError(f"unexpected {more_changes[0]!r}; quote a name that has spaces")
    found = load_input(
        source, profile=profile, site=site, scenario=scenario, blanks=blanks, worksheet=worksheet
    )
    sounded = found.sounded(participant)
    why = explain(found.sheet, participant, changes + more_changes, profile, sounded=sounded)
    click.echo(json.dumps(why.to_data(), indent=1) if as_json else format_explanation(why))

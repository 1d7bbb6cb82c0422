"""`musterpoint template`."""

import click

from musterpoint.cli.options import files_among, profile_option, rules_option, site_option
from musterpoint.common.errors import printable


@click.command("template")
@click.option("-o", "--output", metavar="FILE.xlsx", required=True, help="The sheet to write.")
@site_option
@profile_option
@rules_option
@click.option(
    "--alarms",
    metavar="A,B",
    default="",
    help="The drill's alarms in order, one for each phase. By default, each of the site's.",
)
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
def command(
    output: str,
    site: str | None,
    profile: str | None,
    rules: str | None,
    alarms: str,
    force: bool,
) -> None:
    """Write a blank coding sheet for a site, with drop-downs and a codebook."""
    from musterpoint.awareness.training.fitting import starting_profile
    from musterpoint.report.coding_sheet import write_coding_sheet

    start, inputs = starting_profile(profile, rules), files_among(site, profile, rules)
    sounded = alarms.replace(",", " ").split()
    write_coding_sheet(output, site, start, alarms=sounded, replace=force, inputs=inputs)
    click.echo(f"Wrote {printable(output)}", err=True)

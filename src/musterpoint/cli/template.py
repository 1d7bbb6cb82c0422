"""`musterpoint template`."""

import click

from musterpoint.cli.options import files_among, profile_option, rules_option, site_option


@click.command("template")
@click.option("-o", "--output", metavar="FILE.xlsx", required=True, help="The sheet to write.")
@site_option
@profile_option
@rules_option
@click.option("--phases", default=2, show_default=True, help="One for each alarm of the drill.")
@click.option("--rows", default=200, show_default=True, help="Rows that get drop-downs.")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
def command(
    output: str,
    site: str | None,
    profile: str | None,
    rules: str | None,
    phases: int,
    rows: int,
    force: bool,
) -> None:
    """Write a blank coding sheet for a site, with drop-downs and a codebook."""
    from musterpoint.awareness.training import starting_profile
    from musterpoint.common.errors import printable
    from musterpoint.report.coding_sheet import write_coding_sheet

    start, inputs = starting_profile(profile, rules), files_among(site, profile, rules)
    write_coding_sheet(output, site, start, phases=phases, rows=rows, replace=force, inputs=inputs)
    click.echo(f"Wrote {printable(output)}", err=True)

"""`musterpoint assess`."""

from typing import Literal

import click

from musterpoint.cli.options import (
    blanks_option,
    files_among,
    profile_option,
    scenario_option,
    site_option,
    worksheet_option,
)


@click.command("assess")
@click.argument("source", metavar="INPUT")
@profile_option
@site_option
@scenario_option
@blanks_option
@worksheet_option
@click.option("-o", "--output", metavar="FILE", help="Write .csv, .tsv, .xlsx or .json.")
def command(
    source: str,
    profile: str | None,
    site: str | None,
    scenario: str | None,
    blanks: Literal["unobserved", "false"] | None,
    worksheet: str | None,
    output: str | None,
) -> None:
    """Estimate what each person understood.

    INPUT is a sheet of observations (CSV, TSV or XLSX) or an event log.
    """
    from musterpoint.awareness.assessment import assess
    from musterpoint.awareness.tables import check_suffix
    from musterpoint.common.errors import printable
    from musterpoint.common.files import check_output
    from musterpoint.drill.inputs import load_input
    from musterpoint.report.assessment import SUFFIXES, format_assessment, write_assessment

    inputs = files_among(source, profile, site, scenario)
    if output is not None:
        check_output(output, inputs)
        check_suffix(output, SUFFIXES)
    found = load_input(
        source, profile=profile, site=site, scenario=scenario, blanks=blanks, worksheet=worksheet
    )
    assessment = assess(found.sheet, profile, found.site)
    if output is None:
        click.echo(format_assessment(assessment))
    else:
        write_assessment(assessment, output, inputs)
        click.echo(f"Assessed {len(assessment.sheet):,}; wrote {printable(output)}", err=True)

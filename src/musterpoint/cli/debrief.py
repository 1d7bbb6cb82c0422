"""`musterpoint debrief`."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from musterpoint.cli.options import (
    blanks_option,
    files_among,
    profile_option,
    scenario_option,
    site_option,
    worksheet_option,
)
from musterpoint.cli.progress import terminal_progress
from musterpoint.common.errors import InputError, printable
from musterpoint.common.files import check_output

if TYPE_CHECKING:
    from musterpoint.report import XapiKey


@click.command("debrief")
@click.argument("sources", metavar="INPUT...", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="FILE.html", help="The page to write.")
@profile_option
@click.option("--expert", metavar="P", default="expert", help="The profile to compare people with.")
@site_option
@scenario_option
@blanks_option
@worksheet_option
@click.option(
    "--drill", type=int, metavar="N", help="Of several drills, detail this, not the last."
)
@click.option("--table", metavar="FILE", help="Also write the findings as .csv, .tsv or .xlsx.")
@click.option("--xapi", metavar="FILE.json", help="Also write xAPI statements.")
@click.option("--xapi-home", metavar="URL", help="Your organisation's address, for xAPI's names.")
@click.option(
    "--xapi-key",
    metavar="FILE",
    help="The secret behind opaque accounts. By default, one kept with your settings.",
)
@click.option("--new-key", is_flag=True, help="Make the file that --xapi-key names.")
@click.option(
    "--held",
    metavar="TIME",
    multiple=True,
    type=datetime.fromisoformat,
    help="When the drill was held, as in 2026-03-04T09:30Z, for xAPI. Once for each drill.",
)
def command(
    sources: tuple[str, ...],
    output: str,
    profile: str | None,
    expert: str,
    site: str | None,
    scenario: str | None,
    blanks: Literal["unobserved", "false"] | None,
    worksheet: str | None,
    drill: int | None,
    table: str | None,
    xapi: str | None,
    xapi_home: str | None,
    xapi_key: str | None,
    new_key: bool,
    held: tuple[datetime, ...],
) -> None:
    """Write an instructor's debrief as one HTML file that opens offline.

    INPUT is an event log or a sheet of observations. Give several, oldest first, for trends.
    """
    from musterpoint.awareness.tables.writing import TABLE_SUFFIXES, check_suffix
    from musterpoint.drill.inputs import load_input
    from musterpoint.report import Drill, review, write_debrief, write_findings, write_statements
    from musterpoint.report.debrief.page import chosen
    from musterpoint.report.debrief.summary import format_summary
    from musterpoint.report.debrief.trends import check_count
    from musterpoint.report.xapi.export import HOME, check_options

    if xapi is None and (xapi_home or xapi_key or new_key or held):
        raise click.UsageError("--xapi-home, --xapi-key, --new-key and --held need --xapi FILE")
    if new_key and xapi_key is None:
        raise click.UsageError("--new-key needs --xapi-key FILE")
    check_count(len(sources))
    inputs = files_among(*sources, profile, expert, site, scenario, xapi_key)
    kinds = (output, (".html", ".htm")), (table, TABLE_SUFFIXES), (xapi, (".json",))
    for path, suffixes in kinds:
        if path is not None:
            check_output(path, inputs)
            check_suffix(path, suffixes)
            if xapi_key and Path(path).resolve() == Path(xapi_key).resolve():
                raise InputError("this is also the key; write to another file", path)

    drills: list[Drill] = []
    with terminal_progress() as progress:
        for source in sources:
            progress("Reading", None)
            found = load_input(
                source,
                profile=profile,
                site=site,
                scenario=scenario,
                blanks=blanks,
                worksheet=worksheet,
            )
            drills += review(found, profile, expert=expert, progress=progress)
        shown, home, key = chosen(drills, drill), xapi_home or HOME, None
        if xapi is not None:
            check_options(len(drills), home, held)
            key = _key(xapi_key, new_key)
        progress("Writing", None)
        write_debrief(drills, output, inputs, shown=drill)
        if table is not None:
            write_findings(drills, table, inputs, key=key)
        if xapi is not None and key is not None:
            write_statements(drills, xapi, inputs, key=key, home=home, held=held)
    click.echo(format_summary(shown))
    click.echo(printable(f"Wrote {', '.join(path for path, _ in kinds if path)}"))


def _key(named: str | None, new: bool) -> "XapiKey":
    """A key that is named is never made unasked: a mistyped path would change every account."""
    from musterpoint.report import XapiKey

    path = Path(named or Path(click.get_app_dir("musterpoint"), "xapi-key.toml"))
    if not new and path.exists():
        return XapiKey.load(path)
    if named and not new:
        raise InputError("there is no such key; to make one, add --new-key", named)
    key = XapiKey.create(path)
    note = f"Made the key {path}. Keep it private, and keep a copy: accounts depend on it."
    click.echo(printable(note), err=True)
    return key

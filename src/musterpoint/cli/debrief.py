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
from musterpoint.common.errors import InputError, printable

if TYPE_CHECKING:
    from musterpoint.report.xapi import Key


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
    from musterpoint.awareness.tables import check_suffix, write_table
    from musterpoint.common.files import check_output
    from musterpoint.drill.inputs import load_input
    from musterpoint.report import xapi as export
    from musterpoint.report.debrief import Drill, findings_table, review, write_debrief
    from musterpoint.report.debrief.page import chosen
    from musterpoint.report.debrief.progress import check_count
    from musterpoint.report.debrief.summary import format_summary

    if xapi is None and (xapi_home or xapi_key or new_key or held):
        raise click.UsageError("--xapi-home, --xapi-key, --new-key and --held need --xapi FILE")
    if new_key and xapi_key is None:
        raise click.UsageError("--new-key needs --xapi-key FILE")
    check_count(len(sources))
    inputs = files_among(*sources, profile, expert, site, scenario, xapi_key)
    kinds = (output, (".html", ".htm")), (table, (".csv", ".tsv", ".xlsx")), (xapi, (".json",))
    for path, suffixes in kinds:
        if path is not None:
            check_output(path, inputs)
            check_suffix(path, suffixes)
            if xapi_key and Path(path).resolve() == Path(xapi_key).resolve():
                raise InputError("this is also the key; write to another file", path)

    drills: list[Drill] = []
    for source in sources:
        found = load_input(
            source,
            profile=profile,
            site=site,
            scenario=scenario,
            blanks=blanks,
            worksheet=worksheet,
        )
        drills += review(found, profile, expert=expert)
    shown, accounts, batch = chosen(drills, drill), None, []
    if xapi is not None:
        home = xapi_home or export.HOME
        export.check_options(len(drills), home, held)
        key = _key(xapi_key, new_key)
        batch = export.statements(drills, key, home=home, held=held)
        accounts = {who: key.account(who) for one in drills for who in one.identities}
    write_debrief(drills, output, inputs, shown=drill)
    if table is not None:
        write_table(findings_table(drills, accounts), table, inputs, decimals=4)
    if xapi is not None:
        export.write_statements(batch, xapi, inputs)
    click.echo(format_summary(shown))
    click.echo(printable(f"Wrote {', '.join(path for path, _ in kinds if path)}"))


def _key(named: str | None, new: bool) -> "Key":
    """A key that is named is never made unasked: a mistyped path would change every account."""
    from musterpoint.report.xapi import Key

    path = Path(named or Path(click.get_app_dir("musterpoint"), "xapi-key.toml"))
    if not new and path.exists():
        return Key.load(path)
    if named and not new:
        raise InputError("there is no such key; to make one, add --new-key", named)
    key = Key.create(path)
    note = f"Made the key {path}. Keep it private, and keep a copy: accounts depend on it."
    click.echo(printable(note), err=True)
    return key

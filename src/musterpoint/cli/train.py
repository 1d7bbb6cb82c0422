"""`musterpoint train`."""

from pathlib import Path
from typing import Any, Literal

import click

from musterpoint.cli import options
from musterpoint.cli.progress import terminal_progress


@click.command("train")
@click.argument("source", metavar="SHEET")
@click.option("-o", "--output", metavar="PROFILE.toml", required=True, help="The profile to write.")
@click.option("--report", metavar="FILE.html", help="Also write the findings as a page.")
@options.profile_option
@options.site_option
@options.rules_option
@click.option("--by", metavar="COLUMN", help="Also fit each group apart, to PROFILE-GROUP.toml.")
@click.option(
    "--validation",
    "method",
    type=click.Choice(["kfold", "split", "none"], case_sensitive=False),
    default="kfold",
    show_default=True,
    help="Repeated k-fold, the article's 80/20 split, or none.",
)
@click.option("--folds", default=5, show_default=True, help="The k of k-fold.")
@click.option("--repeats", type=int, help="Times to repeat it.  [default: 5; 1 for the split]")
@click.option("--seed", default=0, show_default=True, help="Decides who is held out together.")
@click.option(
    "--deviation",
    default=2.0,
    show_default=True,
    help="The prior's standard deviation around each starting weight.",
)
@options.blanks_option
@options.worksheet_option
@options.scheduler_option
def command(
    source: str,
    output: str,
    report: str | None,
    profile: str | None,
    site: str | None,
    rules: str | None,
    by: str | None,
    method: Literal["kfold", "split", "none"],
    folds: int,
    repeats: int | None,
    seed: int,
    blanks: Literal["unobserved", "false"] | None,
    worksheet: str | None,
    **fitting: Any,
) -> None:
    """Learn a profile from a sheet with outcome columns, validate it and judge each rule.

    --profile is the starting profile, on which the prior is centred.
    """
    from musterpoint.awareness.sheets import read_sheet
    from musterpoint.awareness.tables import check_suffix
    from musterpoint.awareness.training.fitting import starting_profile, train
    from musterpoint.awareness.training.folds import Validation
    from musterpoint.awareness.training.groups import group_paths, split_groups, train_groups
    from musterpoint.common.errors import printable
    from musterpoint.common.files import check_output
    from musterpoint.report.training.page import write_training_report
    from musterpoint.report.training.text import format_training

    inputs = options.files_among(source, profile, site, rules)
    for path, suffixes in ((output, (".toml",)), (report, (".html", ".htm"))):
        if path is not None:
            check_output(path, inputs)
            check_suffix(path, suffixes)
    fitting["validation"] = Validation(method, folds, repeats, seed)
    fitting["name"] = Path(output).stem
    start = starting_profile(profile, rules)
    sheet = read_sheet(source, start, site, blanks=blanks, worksheet=worksheet)
    paths = {} if by is None else group_paths(output, split_groups(sheet, by))
    for group_path in paths.values():
        check_output(group_path, inputs)

    with terminal_progress() as progress:
        fitting["progress"] = progress
        whole = train(sheet, start, site, **fitting)
        groups = {} if by is None else train_groups(sheet, by, start, site, **fitting)
    whole.profile.save(output, inputs)
    for group, one in groups.items():
        one.profile.save(paths[group], inputs)
    if report is not None:
        write_training_report(whole, report, groups, inputs)
    click.echo("\n\n\n".join(map(format_training, [whole, *groups.values()])))
    written = ", ".join(str(path) for path in (output, *paths.values(), report) if path)
    click.echo(f"\nWrote {printable(written)}", err=True)

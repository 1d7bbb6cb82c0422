"""`musterpoint simulate`."""

import click

from musterpoint.cli.options import files_among, scheduler_option
from musterpoint.cli.progress import terminal_progress
from musterpoint.common.errors import printable


@click.command("simulate")
@click.argument("scenario", required=False)
@click.option("--crew", type=int, required=True, metavar="N", help="People in each drill.")
@click.option(
    "--profile",
    metavar="P",
    multiple=True,
    help="A profile file or name (default: trained), or a mix such as trained=3,novice=1.",
)
@click.option("--alarms-of", metavar="SITE", help="The crew learned its alarms on this other site.")
@click.option(
    "--runs", type=int, default=1, metavar="N", help="Drills to run, each with a new crew."
)
@click.option("--seed", type=int, default=0, metavar="S", help="One seed gives one result.")
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    help="Write events.csv, observations.csv and outcomes.csv here.",
)
@click.option(
    "--agreement",
    is_flag=True,
    help="Also show how well cues derived from the log match what the agents noticed.",
)
@scheduler_option
def command(
    scenario: str | None,
    crew: int,
    profile: tuple[str, ...],
    alarms_of: str | None,
    runs: int,
    seed: int,
    output: str | None,
    agreement: bool,
    scheduler: str | None,
) -> None:
    """Run drills with a simulated crew, and sum up musters, wrong stations and exposure.

    SCENARIO is a scenario file, or galley-fire (the default, after the article) or gas-leak.
    """
    from musterpoint.drill.simulation.results import check_folder
    from musterpoint.drill.simulation.running import simulate
    from musterpoint.report.simulation import format_agreement, format_simulation

    inputs = files_among(scenario, alarms_of, *profile)
    if output is not None:
        check_folder(output, inputs)
    with terminal_progress() as progress:
        simulation = simulate(
            scenario,
            crew=crew,
            profile=",".join(profile) or None,
            seed=seed,
            runs=runs,
            alarms_of=alarms_of,
            scheduler=scheduler,
            progress=progress,
        )
        parts = [format_simulation(simulation)]
        if agreement:
            progress("Coding the log", None)
            parts.append(format_agreement(simulation))
        if output is not None:
            progress("Writing", None)
            simulation.write(output, inputs)
            parts.append(
                f"Wrote events.csv, observations.csv and outcomes.csv in {printable(output)}"
            )
    click.echo("\n\n".join(parts))

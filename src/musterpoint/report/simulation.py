"""Simulated drills, summed up for a terminal."""

from collections.abc import Callable
from typing import Any

from musterpoint.common.errors import counted
from musterpoint.drill.simulation.batch import GRACE_SECONDS
from musterpoint.drill.simulation.results import Simulation
from musterpoint.report.terminal import format_prose, format_table


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def _seconds(value: float | None) -> str:
    return "-" if value is None else f"{value:.0f} s"


_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "profile": ("Profile", str),
    "people": ("People", "{:,}".format),
    "right_station": ("Right\nstation", _share),
    "median_seconds": ("Half\nby", _seconds),
    "p90_seconds": ("90%\nby", _seconds),
    "last_seconds": ("All\nby", _seconds),
    "wrong_station": ("Wrong\nstation", _share),
    "not_mustered": ("Not\nmustered", _share),
    "exposed": ("Exposed", _share),
    "exposure_seconds": ("Mean\nexposure", "{:.1f} s".format),
}


def format_simulation(simulation: Simulation) -> str:
    """Muster times, wrong stations and exposure, by profile."""
    scenario, site = simulation.scenario, simulation.scenario.site
    rows = [
        [show(row[key]) for key, (_, show) in _COLUMNS.items()]
        for row in simulation.summary().iter_rows(named=True)
    ]
    runs = counted(simulation.runs, "simulated drill")
    called = site.wording(scenario.last_station)
    right = f"mustered at {called} within {scenario.end:g} s; the times say by when."
    if simulation.runs > 1:
        right += " For all, it is the median drill."
    hazard = "smoke" if all(one.smoke for one in scenario.hazards) else "a hazard"
    notes = [
        f"Right station: {right}",
        f"Wrong station: at another station {GRACE_SECONDS:g} s or more after an alarm started.",
        f"Exposed: spent time in {hazard}.",
    ]
    title = f"{scenario.title}: {runs}, crew of {simulation.crew:,}, seed {simulation.seed}"
    return "\n\n".join(
        [
            format_prose(title),
            format_table([header for header, _ in _COLUMNS.values()], rows),
            "\n".join(map(format_prose, notes)),
        ]
    )


def format_agreement(simulation: Simulation) -> str:
    """How well the cues derived from the log agree with what the agents really noticed."""
    rows = [
        [cue, *map(_share, shares), "-" if kappa is None else f"{kappa:.2f}"]
        for cue, *shares, kappa in simulation.agreement().iter_rows()
    ]
    headers = [
        "Cue",
        "Really\ntrue",
        "Settled\nby the log",
        "Right when\nsettled",
        "Cohen's\nkappa",
    ]
    return format_table(headers, rows)

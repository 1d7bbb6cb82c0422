"""Simulated drills, summed up for a terminal."""

from musterpoint.common.errors import counted
from musterpoint.drill.simulation.batch import GRACE_SECONDS
from musterpoint.drill.simulation.drills import Drills
from musterpoint.report.terminal import format_prose, format_table


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def _seconds(value: float | None) -> str:
    return "-" if value is None else f"{value:.0f} s"


_COLUMNS = {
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


def format_drills(drills: Drills) -> str:
    """Muster times, wrong stations and exposure, by profile."""
    scenario, site = drills.scenario, drills.scenario.site
    rows = [
        [show(row[key]) for key, (_, show) in _COLUMNS.items()]  # type: ignore[operator]
        for row in drills.summary().iter_rows(named=True)
    ]
    runs = counted(drills.runs, "simulated drill")
    called = site.alarms[scenario.openings[-1].alarm or ""].station
    hazard = "smoke" if all(one.smoke for one in scenario.hazards) else "a hazard"
    notes = [
        f"Right station: mustered at {site.wording(called)} within {scenario.end:g} s; the times "
        "say by when." + " For all, it is the median drill." * (drills.runs > 1)
        if called
        else "Right station: the last alarm calls for none, so this is those who did not muster.",
        f"Wrong station: at another station {GRACE_SECONDS:g} s or more after an alarm started.",
        f"Exposed: spent time in {hazard}.",
    ]
    return "\n\n".join(
        [
            format_prose(f"{scenario.title}: {runs}, crew of {drills.crew:,}, seed {drills.seed}"),
            format_table([title for title, _ in _COLUMNS.values()], rows),
            "\n".join(map(format_prose, notes)),
        ]
    )


def format_agreement(drills: Drills) -> str:
    """How well the cues derived from the log agree with what the agents really noticed."""
    rows = [
        [cue, *map(_share, shares), "-" if kappa is None else f"{kappa:.2f}"]
        for cue, *shares, kappa in drills.agreement.iter_rows()
    ]
    headers = [
        "Cue",
        "Really\ntrue",
        "Settled\nby the log",
        "Right when\nsettled",
        "Cohen's\nkappa",
    ]
    return format_table(headers, rows)

"""What simulated runs leave behind: a log, observations and outcomes."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl

from musterpoint.awareness.sheets import Sheet
from musterpoint.awareness.sheets.origin import SITE, site_cell
from musterpoint.awareness.tables.writing import write_table
from musterpoint.awareness.vocabulary import Vocabulary
from musterpoint.common import limits
from musterpoint.common.errors import InputError, warn
from musterpoint.common.files import PathLike, check_output, replacing
from musterpoint.drill.coding.agreement import agreement
from musterpoint.drill.coding.coded import code_log
from musterpoint.drill.logs.events import RECORDS, Kind
from musterpoint.drill.logs.log import Log
from musterpoint.drill.logs.writing import write_log
from musterpoint.drill.scenario import Scenario
from musterpoint.drill.simulation.batch import Batch, Plan
from musterpoint.drill.simulation.summary import summarise

FILES = ("events.csv", "observations.csv", "outcomes.csv")


class Simulation:
    """Simulated runs of one scenario.

    `log` is what an observer could see. `observations` is what each agent really noticed and
    concluded. `outcomes` has a row for each person.
    """

    def __init__(self, plan: Plan, runs: int, batches: list[Batch]) -> None:
        self.scenario, self.crew, self.runs, self.seed = plan.scenario, plan.crew, runs, plan.seed
        self.log = _log(plan, runs, batches)
        profiles = [profile.name for profile, count in plan.profiles for _ in range(count)]
        about = pl.DataFrame({"run": self.log.run_of + 1, "profile": profiles * runs})
        self.observations = _observations(self.log, about, batches)
        named = about.select(self.observations.participants, pl.all())
        self.outcomes = named.hstack(_outcomes(self.scenario, batches))

    def summary(self) -> pl.DataFrame:
        """Muster times, wrong stations and exposure: a row for each profile, and one for a mix."""
        return summarise(self.outcomes)

    def agreement(self) -> pl.DataFrame:
        """How well each cue derived from `log` agrees with `observations`."""
        return agreement(code_log(self.log).sheet, self.observations)

    def write(self, folder: PathLike, inputs: Iterable[PathLike] = ()) -> None:
        """Write events.csv, observations.csv and outcomes.csv. A failure replaces none of them."""
        check_folder(folder, [*inputs, *self.scenario.files])
        make_folder(folder)
        events, observations, outcomes = (Path(folder, name) for name in FILES)
        with (
            replacing(events) as logged,
            replacing(observations) as seen,
            replacing(outcomes) as ends,
        ):
            write_log(self.log, logged)
            write_table(self.observations.frame(), seen)
            write_table(self.outcomes, ends)
        if len(self.log) > limits.LOG_EVENTS:
            warn("too long to be read back; assess observations.csv instead", str(events))


def check_folder(folder: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse a folder that `Simulation.write` could not write to. Call it before long work."""
    path, inputs = Path(folder), list(inputs)
    nearest = next(one for one in (path, *path.absolute().parents) if os.path.exists(one))
    if not nearest.is_dir():
        raise InputError("this is a file; name a folder to write to", str(nearest))
    if not os.access(nearest, os.W_OK):
        raise InputError("cannot write to this folder", str(nearest))
    for name in FILES if nearest == path else ():
        check_output(path / name, inputs)


def make_folder(folder: PathLike) -> None:
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make this folder: {error.strerror}", os.fspath(folder)) from None


def _joined(batches: list[Batch], field: str) -> np.ndarray:
    return np.concatenate([getattr(batch, field) for batch in batches])


def _log(plan: Plan, runs: int, batches: list[Batch]) -> Log:
    scenario, crew = plan.scenario, plan.crew
    members = [f"P{number:0{len(str(crew))}}" for number in range(1, crew + 1)]
    labels = tuple(map(str, range(1, runs + 1))) if runs > 1 else ("",)
    run_of = np.repeat(np.arange(runs, dtype=np.int32), crew)
    time, kind, subject = (np.tile(column, runs) for column in _signals(scenario))
    signal_run = np.repeat(np.arange(runs, dtype=np.int32), len(time) // runs)
    person = _joined(batches, "person")
    return Log(
        site=scenario.site,
        deck=scenario.deck,
        runs=labels,
        # Each run has new people, so their names do not repeat.
        names=tuple(f"R{run}-{name}" if run else name for run in labels for name in members),
        run_of=run_of,
        areas=tuple(scenario.deck.index),
        time=np.concatenate([time, _joined(batches, "time")]),
        run=np.concatenate([signal_run, run_of[person]]),
        person=np.concatenate([np.full(len(time), -1, np.int32), person]),
        kind=np.concatenate([kind.astype(np.int8), _joined(batches, "kind")]),
        subject=np.concatenate([subject.astype(np.int32), _joined(batches, "subject")]),
        records=frozenset(RECORDS),
        title=scenario.title,
        simulated=True,
        source="the simulated log",
    )


def _observations(log: Log, about: pl.DataFrame, batches: list[Batch]) -> Sheet:
    columns = {
        atom: np.concatenate([batch.observations[atom] for batch in batches])
        for atom in batches[0].observations
    }
    extras = about.cast(pl.String).with_columns(
        pl.lit(site_cell(log.site)).alias(SITE), source=pl.lit("simulated")
    )
    return Sheet.of(log.names, columns, Vocabulary(log.site), extras=extras)


def _outcomes(scenario: Scenario, batches: list[Batch]) -> pl.DataFrame:
    stations = pl.Series([None, *scenario.site.stations], dtype=pl.String)
    station = stations.gather(_joined(batches, "station") + 1)
    return pl.DataFrame(
        {
            "station": station,
            "muster_seconds": pl.Series(_joined(batches, "mustered_at"), nan_to_null=True),
            "right_station": station.eq_missing(scenario.last_station),
            "wrong_station": _joined(batches, "wrong_station"),
            "exposure_seconds": _joined(batches, "exposure"),
        }
    )


def _signals(scenario: Scenario) -> list[np.ndarray]:
    """The time, kind and subject of the events that every run shares."""
    alarms, announcements = list(scenario.site.alarms), list(scenario.site.announcements)
    rows: list[tuple[float, int, int]] = []
    for signal in scenario.timeline:
        if signal.alarm:
            rows.append((signal.at, Kind.ALARM, alarms.index(signal.alarm)))
        elif signal.announcement:
            subject, ends = announcements.index(signal.announcement), signal.at + signal.lasts
            rows.append((signal.at, Kind.ANNOUNCEMENT, subject))
            rows.append((min(ends, scenario.end), Kind.ANNOUNCEMENT_END, subject))
        else:
            rows.append((signal.at, Kind.ALL_CLEAR, -1))
    return [np.array(column) for column in zip(*rows, (scenario.end, Kind.END, -1), strict=True)]

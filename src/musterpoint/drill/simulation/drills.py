"""Run a drill once or many times, and gather the log, the observations and the outcomes."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from contextlib import nullcontext
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import polars as pl

from musterpoint.awareness.sheets import Sheet
from musterpoint.awareness.sheets.origin import site_cell
from musterpoint.awareness.site import SiteLike
from musterpoint.awareness.tables import write_table
from musterpoint.awareness.vocabulary import Vocabulary
from musterpoint.common import limits, workers
from musterpoint.common.errors import InputError, LimitError, warn
from musterpoint.common.files import PathLike, check_output, replacing
from musterpoint.drill.logs.events import Kind
from musterpoint.drill.logs.log import Log
from musterpoint.drill.logs.writing import write_log
from musterpoint.drill.scenario import Scenario, ScenarioLike, load_scenario
from musterpoint.drill.simulation.batch import Batch, Plan, run_batch
from musterpoint.drill.simulation.roster import Mix, share_out
from musterpoint.drill.simulation.summary import summarise

FILES = ("events.csv", "observations.csv", "outcomes.csv")
BATCH_PEOPLE = 15_000
# Below this many people, starting local workers costs more than it saves.
_WORTH_WORKERS = 60_000


def simulate(
    scenario: ScenarioLike = None,
    *,
    crew: int,
    profile: Mix = None,
    seed: int = 0,
    runs: int = 1,
    alarms_of: SiteLike = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    progress: Callable[[int], object] | None = None,
) -> "Drills":
    """Simulate `runs` drills, each with a new crew of `crew` people.

    `profile` may be a mix, such as "trained=3,novice=1" or {"trained": 3, "novice": 1}. With
    `alarms_of`, everybody learned the sounds of alarms on that other site. Large jobs use all
    cores, or the Dask cluster at `scheduler`, or your own `executor`: the result is the same.
    `progress` is told how many more runs are done.
    """
    plan = make_plan(scenario, crew, profile, seed, runs, alarms_of)
    size = max(1, BATCH_PEOPLE // crew)
    parts = [range(first, min(first + size, runs)) for first in range(0, runs, size)]
    spread = crew * runs >= _WORTH_WORKERS and min(len(parts), workers.core_count()) > 1
    own_pool = executor is None and (scheduler is not None or spread)
    batches = []
    with workers.executor(scheduler) if own_pool else nullcontext(executor) as pool:
        done = workers.run_all(pool, partial(run_batch, plan), parts)
        for part, batch in zip(parts, done, strict=True):
            batches.append(batch)
            if progress:
                progress(len(part))
    return Drills(plan, runs, batches)


def make_plan(
    scenario: ScenarioLike, crew: int, profile: Mix, seed: int, runs: int, alarms_of: SiteLike
) -> Plan:
    if crew < 1 or runs < 1:
        raise InputError("a drill needs a crew of at least 1, and at least 1 run")
    if crew > limits.DRILL_CREW:
        raise LimitError(f"a crew may have up to {limits.DRILL_CREW:,} people")
    if crew * runs > limits.DRILL_PEOPLE or runs > limits.DRILL_RUNS:
        most = f"{limits.DRILL_PEOPLE:,} people in up to {limits.DRILL_RUNS:,} runs"
        raise LimitError(f"one job may simulate up to {most}")
    script, profiles = load_scenario(scenario), share_out(profile, crew)
    if alarms_of is not None:
        profiles = [(one.with_alarms_of(alarms_of), count) for one, count in profiles]
    return Plan(script, profiles, int(seed))


def check_folder(folder: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse a folder that `Drills.write` could not write to. Call it before long work."""
    path, inputs = Path(folder), list(inputs)
    nearest = next(one for one in (path, *path.absolute().parents) if os.path.exists(one))
    if not nearest.is_dir():
        raise InputError("this is a file; name a folder to write to", str(nearest))
    if not os.access(nearest, os.W_OK):
        raise InputError("cannot write to this folder", str(nearest))
    for name in FILES if nearest == path else ():
        check_output(path / name, inputs)


class Drills:
    """Simulated runs of one scenario.

    `log` is what an observer could see. `observations` is what each agent really noticed and
    concluded. `outcomes` has a row for each person.
    """

    def __init__(self, plan: Plan, runs: int, batches: list[Batch]) -> None:
        self.scenario, self.crew, self.runs, self.seed = plan.scenario, plan.crew, runs, plan.seed
        site = self.scenario.site
        members = [f"P{number:0{len(str(self.crew))}}" for number in range(1, self.crew + 1)]
        # Each run has new people, so their names do not repeat.
        prefixes = [f"R{run}-" for run in range(1, runs + 1)] if runs > 1 else [""]
        names = tuple(prefix + member for prefix in prefixes for member in members)
        run_of = np.repeat(np.arange(runs, dtype=np.int32), self.crew)
        profiles = [profile.name for profile, count in plan.profiles for _ in range(count)]
        about = pl.DataFrame({"run": run_of + 1, "profile": profiles * runs})

        def joined(field: str) -> np.ndarray:
            return np.concatenate([getattr(batch, field) for batch in batches])

        time, kind, subject = (np.tile(column, runs) for column in _signals(self.scenario))
        person = joined("person")
        self.log = Log(
            site,
            self.scenario.deck,
            tuple(map(str, range(1, runs + 1))) if runs > 1 else ("",),
            names,
            run_of,
            tuple(self.scenario.deck.index),
            np.concatenate([time, joined("time")]),
            np.concatenate([np.repeat(run_of[:: self.crew], len(time) // runs), run_of[person]]),
            np.concatenate([np.full(len(time), -1, np.int32), person]),
            np.concatenate([kind.astype(np.int8), joined("kind")]),
            np.concatenate([subject.astype(np.int32), joined("subject")]),
            title=self.scenario.title,
            simulated=True,
            source="the simulated log",
        )
        columns = {
            atom: np.concatenate([batch.observations[atom] for batch in batches])
            for atom in batches[0].observations
        }
        extras = about.with_columns(site=pl.lit(site_cell(site)), source=pl.lit("simulated")).cast(
            pl.String
        )
        self.observations = Sheet.of(names, columns, Vocabulary(site), extras=extras)
        station = pl.Series([None, *site.stations], dtype=pl.String).gather(joined("station") + 1)
        called = site.alarms[self.scenario.openings[-1].alarm or ""].station
        self.outcomes = about.select(
            self.observations.participants,
            pl.all(),
            station=station,
            muster_seconds=pl.Series(joined("mustered_at"), nan_to_null=True),
            right_station=(station == called).fill_null(False) if called else station.is_null(),
            wrong_station=pl.Series(joined("wrong_station")),
            exposure_seconds=pl.Series(joined("exposure")),
        )

    def summary(self) -> pl.DataFrame:
        """Muster times, wrong stations and exposure: a row for each profile, and one for a mix."""
        return summarise(self.outcomes)

    @cached_property
    def agreement(self) -> pl.DataFrame:
        """How well each cue derived from `log` agrees with `observations`."""
        from musterpoint.drill.coding.agreement import agreement
        from musterpoint.drill.coding.coded import code_log

        return agreement(code_log(self.log).sheet, self.observations)

    def write(self, folder: PathLike, inputs: Iterable[PathLike] = ()) -> None:
        """Write events.csv, observations.csv and outcomes.csv. A failure replaces none of them."""
        inputs = [*inputs, *self.scenario.files]
        check_folder(folder, inputs)
        try:
            Path(folder).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make it: {error.strerror}", os.fspath(folder)) from None
        paths = [Path(folder, name) for name in FILES]
        with (
            replacing(paths[0]) as events,
            replacing(paths[1]) as seen,
            replacing(paths[2]) as ends,
        ):
            write_log(self.log, events)
            write_table(self.observations.frame(), seen)
            write_table(self.outcomes, ends)
        if paths[0].stat().st_size > limits.FILE_BYTES:
            warn("too large to be read back; assess observations.csv instead", str(paths[0]))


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

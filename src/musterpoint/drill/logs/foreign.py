"""Filling in what the logs of other simulators leave unsaid."""

from dataclasses import replace

import numpy as np

from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError
from musterpoint.drill.logs.events import PERSONAL, Kind
from musterpoint.drill.logs.log import Log
from musterpoint.drill.scenario import SCENARIOS, load_scenario

_FEWEST_STEPS = 3
_STEP_SECONDS = (0.01, 900.0)


def members(log: Log, runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair each entry of `runs` with each person of that run, as (entry, person)."""
    first = np.searchsorted(log.run_of, runs)
    counts = np.searchsorted(log.run_of, runs, "right") - first
    if counts.sum() > limits.LOG_EVENTS:
        raise LimitError(f"over {limits.LOG_EVENTS:,} signals reach people in all", log.source)
    entry = np.repeat(np.arange(len(runs)), counts)
    return entry, np.arange(len(entry)) + (first - np.cumsum(counts) + counts)[entry]


def check_pace(log: Log) -> None:
    """Refuse times that are plainly in another unit, since nobody walks at such a pace."""
    rows = _visits(log)
    gaps = np.diff(log.time[rows])[np.diff(log.person[rows]) == 0]
    if log.simulated or len(gaps := gaps[gaps > 0]) < _FEWEST_STEPS:
        return
    if (usual := float(np.median(gaps))) < _STEP_SECONDS[0]:
        cause = "if they are a spreadsheet's day numbers, format them as dates and times"
    elif usual > _STEP_SECONDS[1]:
        cause = "if they are milliseconds, divide them by 1000"
    else:
        return
    message = f"read as seconds, the times put {usual:.3g} s between one area and the next"
    raise InputError(f"{message}; {cause}", log.source)


def _visits(log: Log) -> np.ndarray:
    rows = np.flatnonzero(log.kind == Kind.ENTER)
    return rows[np.lexsort((log.time[rows], log.person[rows]))]


def split_sessions(log: Log) -> Log:
    """Where signals name a participant, as in solo training, give everyone a run of their own."""
    signal = log.kind < PERSONAL[0]
    if not (signal & (log.person >= 0)).any():
        return log
    shared = np.flatnonzero(log.person < 0)
    entry, hearer = members(log, log.run[shared])
    rows = np.concatenate([np.flatnonzero(log.person >= 0), shared[entry]])
    person = np.concatenate([log.person[log.person >= 0], hearer]).astype(np.int32)
    return replace(
        log,
        runs=tuple(log.runs[run] for run in log.run_of.tolist()),
        run_of=np.arange(len(log.names), dtype=np.int32),
        time=log.time[rows],
        run=person,
        person=person,
        kind=log.kind[rows],
        subject=log.subject[rows],
    )


def on_built_in_deck(log: Log) -> Log:
    """A log that names no deck gets a built-in one if each of its steps is a way of that deck."""
    rows = _visits(log)
    for name in SCENARIOS:
        scenario = load_scenario(name)
        deck = scenario.deck
        on_deck = {area.casefold(): position for area, position in deck.index.items()}
        if scenario.site != log.site or any(a.casefold() not in on_deck for a in log.areas):
            continue
        subject = log.subject.copy()
        subject[rows] = np.array([on_deck[a.casefold()] for a in log.areas], int)[subject[rows]]
        joined = np.eye(len(deck.areas), dtype=bool)
        for way in deck.ways:
            one, other = (deck.index[area] for area in way.between)
            joined[one, other] = joined[other, one] = True
        moves = log.person[rows[1:]] == log.person[rows[:-1]]
        if moves.any() and joined[subject[rows[:-1]], subject[rows[1:]]][moves].all():
            return replace(log, deck=deck, areas=tuple(deck.index), subject=subject)
    return log

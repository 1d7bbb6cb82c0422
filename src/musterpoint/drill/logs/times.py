"""A log's time column, in seconds, times of day or timestamps."""

import re
from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError
from musterpoint.drill.logs.events import Kind
from musterpoint.drill.logs.log import Log

# Raises for the first marked row, with its time in place of {} in the message.
Refuse = Callable[[pl.Series | NDArray[np.bool_], str], None]

_DAY = 86_400
_STAMP = (
    r"(?i)^(?:(?<date>\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}),?[T\s]+)?"
    r"(?<hour>\d{1,2}):(?<minute>[0-5]\d):(?<second>[0-5]\d(?:[.,]\d+)?)\s*(?<half>[AP]M)?"
    r"\s*(?<zone>Z|UTC|[+-]\d\d(?::?\d\d)?)?$"
)
_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-5][0-9]:[0-5][0-9](\.[0-9]+)?Z?$"
_FORMS = "write seconds (12.5), H:MM:SS (0:01:15) or a timestamp (2031-03-04T09:30:12Z)"
# Larger numbers are seconds since 1970; much larger ones must be in some smaller unit.
_EPOCH_SECONDS, _MOST_SECONDS = 1e8, 1e11
_SHORTEST_STEP, _LONGEST_STEP = 0.01, 900.0
_FEWEST_TO_JUDGE = 3


def read_times(
    texts: pl.Series, run: NDArray[np.int32], place: Callable[[int], str]
) -> NDArray[np.float64]:
    """Seconds as written, or since each run's first event where the log has clock times."""

    def refuse(wrong: pl.Series | NDArray[np.bool_], why: str) -> None:
        if wrong.any():
            row = int(np.argmax(np.asarray(wrong)))
            raise InputError(why.format(repr(texts[row])[:60]), place(row))

    refuse(texts.is_null(), "this event has no time")
    if not len(texts):
        return np.zeros(0)
    if texts.str.contains(":", literal=True).sum() > len(texts) / 2:
        seconds, relative = _clock_seconds(texts, run, refuse), True
    else:
        seconds = _plain_seconds(texts, refuse)
        relative = bool(seconds.min() > _EPOCH_SECONDS)
        refuse(abs(seconds) > _MOST_SECONDS, "{} is too large to be seconds; " + _FORMS)
    if relative:
        seconds = _since_start(seconds, run)
    if np.ptp(seconds) > limits.LOG_SECONDS:
        row = int(np.argmax(abs(seconds - np.median(seconds))))
        raise LimitError(f"a run may span up to {limits.LOG_SECONDS:,} seconds", place(row))
    return seconds


def check_pace(log: Log) -> None:
    """Refuse times that are plainly in another unit, since nobody moves at such a pace."""
    if log.simulated:
        return
    rows = np.flatnonzero(np.isin(log.kind, (Kind.ENTER, Kind.PAUSE, Kind.RESUME)))
    rows = rows[np.lexsort((log.time[rows], log.person[rows]))]
    gaps = np.diff(log.time[rows])[np.diff(log.person[rows]) == 0]
    gaps = gaps[gaps > 0]
    if len(gaps) < _FEWEST_TO_JUDGE:
        return
    usual = float(np.median(gaps))
    if usual < _SHORTEST_STEP:
        cause = "if they are a spreadsheet's day numbers, format them as dates and times"
    elif usual > _LONGEST_STEP:
        cause = "if they are milliseconds, divide them by 1000"
    else:
        return
    message = f"read as seconds, the times put {usual:.3g} s between one move and the next"
    raise InputError(f"{message}; {cause}", log.source)


def _since_start(seconds: NDArray[np.float64], run: NDArray[np.int32]) -> NDArray[np.float64]:
    first = np.full(run.max() + 1, np.inf)
    np.minimum.at(first, run, seconds)
    return np.round(seconds - first[run], 3)


def _plain_seconds(texts: pl.Series, refuse: Refuse) -> NDArray[np.float64]:
    numbers = texts.cast(pl.Float64, strict=False)
    if numbers.null_count():
        texts = texts.str.replace(r"\s*(?:s|secs?|seconds?)$", "").str.replace("\u2212", "-")
        commas = texts.str.contains(",", literal=True)
        grouped = texts.str.contains(r"^-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$")
        points = texts.str.contains(".", literal=True)
        if not (commas & ~grouped).any():
            if not points.any():
                refuse(grouped, "the comma in {} may mark decimals or thousands")
            texts = texts.str.replace_all(",", "", literal=True)
        else:
            refuse(points, "{} has a point, but other times have a decimal comma")
            texts = texts.str.replace(",", ".", literal=True)
        numbers = texts.cast(pl.Float64, strict=False)
    refuse(~numbers.is_finite().fill_null(False), "cannot read the time {}; " + _FORMS)
    return numbers.to_numpy()


def _clock_seconds(texts: pl.Series, run: NDArray[np.int32], refuse: Refuse) -> NDArray[np.float64]:
    parts = _parts(texts)
    hour, half = parts["hour"].cast(pl.Int32, strict=False), parts["half"].str.to_uppercase()
    minute = parts["minute"].cast(pl.Int32, strict=False)
    second = parts["second"].str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    unread = ((hour > 23) | minute.is_null() | second.is_null()).fill_null(True)
    refuse(unread, "cannot read the time {}; " + _FORMS)
    afternoon = (half == "PM").fill_null(False).to_numpy()
    hours = np.where(half.is_null(), hour, hour % 12 + 12 * afternoon)
    seconds = 3600.0 * hours + 60 * minute.to_numpy() + second.to_numpy()

    dates, zones = parts["date"], parts["zone"]
    # Spreadsheets store a bare time of day with this date.
    dates = dates.set(dates.str.starts_with("1899-12-3").fill_null(False), None)
    for column, what in ((dates, "date"), (zones, "time zone")):
        if column.count():
            refuse(column.is_null(), f"{{}} has no {what}, but other times do")
    if zones.count():
        offsets = {zone: _offset(zone) for zone in zones.unique()}
        seconds -= zones.replace_strict(offsets).to_numpy()
    if not dates.count():
        if seconds.min() < 3600 and not (seconds % 60).any():
            refuse(
                seconds > 0,
                "{} and every other time is a whole minute. A spreadsheet takes 1:15 for hours and "
                "minutes; for minutes and seconds write 0:01:15, or 75",
            )
        refuse(
            _since_start(seconds, run) > _DAY / 2,
            "{} is over 12 hours from the run's start; past midnight, times need their dates",
        )
        return np.asarray(seconds, np.float64)
    return _with_dates(seconds, dates, run, refuse)


def _parts(texts: pl.Series) -> pl.DataFrame:
    """The groups of `_STAMP`. Cutting ISO timestamps by position is several times faster."""
    if not texts.str.contains(_ISO).all():
        return texts.str.extract_groups(_STAMP).struct.unnest()
    text = pl.first().str
    return texts.to_frame().select(
        date=text.slice(0, 10),
        hour=text.slice(11, 2),
        minute=text.slice(14, 2),
        second=text.slice(17).str.strip_suffix("Z"),
        half=pl.lit(None, pl.String),
        zone=pl.when(text.ends_with("Z")).then(pl.lit("Z")),
    )


def _offset(zone: str) -> int:
    digits = re.sub(r"\D", "", zone).ljust(4, "0")
    return (int(digits[:2]) * 3600 + int(digits[2:]) * 60) * (-1 if zone[0] == "-" else 1)


def _with_dates(
    seconds: NDArray[np.float64], dates: pl.Series, run: NDArray[np.int32], refuse: Refuse
) -> NDArray[np.float64]:
    """Day and month may come in either order, so long as that leaves one set of intervals."""
    dates = dates.str.replace_all(r"[/.]", "-")
    year_first = dates.str.contains(r"^\d{4}").all()
    year = "%Y" if dates.str.contains(r"\d{4}$").all() else "%y"
    forms = ["%Y-%m-%d"] if year_first else [f"%d-%m-{year}", f"%m-%d-{year}"]
    days = [dates.str.to_date(form, strict=False).cast(pl.Int64) for form in forms]
    fewest = min(days, key=pl.Series.null_count)
    refuse(fewest.is_null(), "cannot read the date in {}; write it as 2031-03-04")
    readings = [
        _since_start(day.to_numpy() * _DAY + seconds, run) for day in days if not day.null_count()
    ]
    # No drill lasts the month that the wrong order would put between two days.
    readings = [one for one in readings if one.max() < 7 * _DAY] or readings
    refuse(readings[0] != readings[-1], "day and month are ambiguous in {}; write 2031-03-04")
    return readings[0]

"""JSON Lines as a table of text, so that both formats are checked alike."""

import json
import re
from contextlib import suppress
from itertools import compress, repeat
from typing import Any

import numpy as np
import polars as pl

from musterpoint.awareness.tables import Table
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError, Place
from musterpoint.drill.logs.events import COLUMN_NAMES, COLUMNS, fold, is_log_header

_LINES_AT_ONCE = 20_000
# JSON values that Polars gives as text just as they are written, and others that it can skip.
_WHOLE = r"-?(0|[1-9][0-9]{0,14})"
_TEXT = rf'"[^"\\\x00-\x1f]*"|null|{_WHOLE}'
_TIME = rf"{_TEXT}|{_WHOLE}\.[0-9]{{1,20}}"
_SKIPPED = rf"{_TEXT}|true|false|{_WHOLE}(\.[0-9]{{1,20}})?([eE][+-]?[0-9]{{1,2}})?"
_MOST_KEYS = 40
# Numbers stay as written, like the cells of a CSV file.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def read_json_lines(text: str, source: str) -> Table:
    if text.count("\n") > limits.LOG_EVENTS:
        raise LimitError(f"a log may hold up to {limits.LOG_EVENTS:,} events", source)
    lines = text.split("\n" if "\n" in text else "\r")
    filled = list(map(bool, map(str.strip, lines)))
    lines, numbers = list(compress(lines, filled)), np.flatnonzero(filled) + 1
    if not lines:
        raise InputError("there are no events here: it is empty", source)
    cuts = (slice(start, start + _LINES_AT_ONCE) for start in range(0, len(lines), _LINES_AT_ONCE))
    blocks = [_read_block(lines[cut], numbers[cut].tolist(), source) for cut in cuts]
    frame = pl.concat(blocks, how="diagonal", rechunk=True).drop("")
    return Table(source, tuple(frame.columns), frame, numbers)


def _read_block(lines: list[str], numbers: list[int], source: str) -> pl.DataFrame:
    if (plain := _read_plain(lines)) is not None:
        return plain
    if (objects := _objects(lines)) is None:
        wrong = (at for line, at in zip(lines, numbers, strict=True) if _objects([line]) is None)
        place = Place(source, next(wrong, numbers[0]))
        raise InputError("expected one whole JSON object on each line", place)
    # An unnamed column keeps the rows of a block that has none of a log's keys.
    columns = {"": pl.repeat(0, len(lines), eager=True)}
    for key in sorted(filter(is_log_header, set().union(*objects))):
        values = list(map(dict.get, objects, repeat(key)))
        if (column := _texts(values)) is None:
            cells = zip(values, lines, numbers, strict=True)
            texts = [_cell(key, value, line, Place(source, at)) for value, line, at in cells]
            column = pl.Series(texts, dtype=pl.String)
        columns[key] = column
    return pl.DataFrame(columns)


def _read_plain(lines: list[str]) -> pl.DataFrame | None:
    """Polars is faster, but is given only flat objects that it reads as the json module would."""
    (first,) = _objects(lines[:1]) or [{}]
    keys = sorted({*COLUMNS, *(key for key in first if re.fullmatch(r"[A-Za-z0-9_ ]{1,40}", key))})
    values = {"time": _TIME, None: _SKIPPED}
    member = "|".join(
        f'"{key}" *: *({values.get(COLUMN_NAMES.get(fold(key)), _TEXT)})'
        for key in keys[:_MOST_KEYS]
    )
    if not pl.Series(lines).str.contains(rf"^\{{ *({member})( *, *({member}))* *\}}\r?$").all():
        return None
    schema = dict.fromkeys(filter(is_log_header, keys), pl.String)
    frame = pl.read_ndjson("\n".join(lines).encode(), schema=schema)
    return frame.select(pl.repeat(0, len(lines)).alias(""), *(one for one in frame if one.count()))


def _objects(lines: list[str]) -> list[dict[str, Any]] | None:
    """Decoding many lines as one array is several times faster than one by one."""
    try:
        values: list[Any] = _DECODER.decode(f"[{','.join(lines)}]")
    except (ValueError, RecursionError):
        return None
    return values if len(values) == len(lines) and set(map(type, values)) == {dict} else None


def _texts(values: list[Any]) -> pl.Series | None:
    if not set(map(type, values)) <= {str, type(None)}:
        return None
    try:
        return pl.Series(values, dtype=pl.String)
    except (UnicodeError, TypeError):
        return None


def _cell(key: str, value: Any, line: str, place: Place) -> str | None:
    if type(value) is dict and fold(key) == "subject":
        # A setup row may give its object unquoted. Its numbers are needed as numbers.
        with suppress(ValueError, RecursionError):
            return json.dumps(json.loads(line)[key])
    if _texts([value]) is None:
        raise InputError(f"{key} must be text or a number", place)
    return None if value is None else str(value)

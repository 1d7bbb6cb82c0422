"""JSON Lines as a table of text, so that both formats are checked alike."""

import json
import re
from contextlib import suppress
from itertools import repeat
from typing import Any

import numpy as np
import polars as pl

from musterpoint.awareness.tables import Table
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError, Place
from musterpoint.drill.logs.events import COLUMN_NAMES, COLUMNS, fold, is_log_header

_BLOCK = 20_000
_NUMBER = r"-?(0|[1-9][0-9]{0,14})"
_TEXT = rf'"[^"\\\x00-\x1f]*"|null|{_NUMBER}'
_DECIMAL = rf"{_NUMBER}\.[0-9]{{1,20}}"
_SCALAR = rf"{_TEXT}|true|false|{_NUMBER}(\.[0-9]{{1,20}})?([eE][+-]?[0-9]{{1,2}})?"
_MOST_KEYS = 40
# Numbers stay as written, like the cells of a CSV file.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def read_json_lines(text: str, source: str) -> Table:
    if text.count("\n") > limits.LOG_EVENTS:
        raise LimitError(f"a log may hold up to {limits.LOG_EVENTS:,} events", source)
    lines = text.split("\n" if "\n" in text else "\r")
    numbers = np.flatnonzero(np.fromiter(map(bool, map(str.strip, lines)), np.bool_)) + 1
    if not len(numbers):
        raise InputError("there are no events here: it is empty", source)
    blocks = []
    for start in range(0, len(numbers), _BLOCK):
        block = numbers[start : start + _BLOCK].tolist()
        texts = [lines[number - 1] for number in block]
        plain = _read_plain(texts)
        blocks.append(_read_any(texts, block, source) if plain is None else plain)
    frame = pl.concat(blocks, how="diagonal", rechunk=True).drop("")
    return Table(source, tuple(frame.columns), frame, numbers)


def _read_plain(texts: list[str]) -> pl.DataFrame | None:
    """Polars is four times faster, but is given only lines that both would read alike."""
    first = (_objects(texts[:1]) or [{}])[0]
    keys = sorted({*COLUMNS, *(key for key in first if re.fullmatch(r"[A-Za-z0-9_ ]{1,40}", key))})
    member = "|".join(f'"{key}" *: *({_values(key)})' for key in keys[:_MOST_KEYS])
    if not pl.Series(texts).str.contains(rf"^\{{ *({member})( *, *({member}))* *\}}\r?$").all():
        return None
    schema = dict.fromkeys(filter(is_log_header, keys), pl.String)
    frame = pl.read_ndjson("\n".join(texts).encode(), schema=schema)
    return frame.select(pl.repeat(0, len(texts)).alias(""), *(c for c in frame if c.count()))


def _values(key: str) -> str:
    if not is_log_header(key):
        return _SCALAR
    return f"{_TEXT}|{_DECIMAL}" if COLUMN_NAMES[fold(key)] == "time" else _TEXT


def _read_any(texts: list[str], block: list[int], source: str) -> pl.DataFrame:
    if (objects := _objects(texts)) is None:
        wrong = (n for n, line in zip(block, texts, strict=True) if _objects([line]) is None)
        place = Place(source, next(wrong, block[0]))
        raise InputError("expected one whole JSON object on each line", place)
    columns = {"": pl.repeat(0, len(block), eager=True)}
    for key in sorted(filter(is_log_header, set().union(*objects))):
        values = list(map(dict.get, objects, repeat(key)))
        if (column := _texts(values)) is None:
            cells = zip(values, texts, block, strict=True)
            column = pl.Series(
                [_cell(key, v, t, Place(source, n)) for v, t, n in cells], dtype=pl.String
            )
        columns[key] = column
    return pl.DataFrame(columns)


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

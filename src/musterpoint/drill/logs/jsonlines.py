"""JSON Lines as a table of text, so that both formats are checked alike."""

import json
from typing import Any

import numpy as np
import polars as pl

from musterpoint.awareness.tables import Table
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError, Place
from musterpoint.drill.logs.events import is_log_header

_BLOCK = 50_000


def read_json_lines(text: str, source: str) -> Table:
    if text.count("\n") > limits.LOG_EVENTS:
        raise LimitError(f"a log may hold up to {limits.LOG_EVENTS:,} events", source)
    # Numbers stay as written, like the cells of a CSV file.
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    lines = text.split("\n" if "\n" in text else "\r")
    numbers = [number for number, line in enumerate(lines, 1) if line and not line.isspace()]
    if not numbers:
        raise InputError("there are no events here: it is empty", source)
    blocks = []
    for start in range(0, len(numbers), _BLOCK):
        objects = []
        for number in numbers[start : start + _BLOCK]:
            line = lines[number - 1].strip()
            try:
                value, end = decoder.raw_decode(line)
            except (ValueError, RecursionError):
                value, end = None, 0
            if type(value) is not dict or end < len(line):
                raise InputError(
                    "expected one whole JSON object on each line", Place(source, number)
                )
            if type(value.get("subject")) is dict:
                value["subject"] = json.dumps(json.loads(line)["subject"])
            objects.append(value)
        keys = sorted(filter(is_log_header, set().union(*objects)))
        columns = {key: _column(key, objects, numbers[start:], source) for key in keys}
        blocks.append(pl.DataFrame({"": pl.repeat(0, len(objects), eager=True), **columns}))
    cells = pl.concat(blocks, how="diagonal").drop("")
    return Table(source, tuple(cells.columns), cells, np.array(numbers))


def _column(key: str, objects: list[dict[str, Any]], numbers: list[int], source: str) -> pl.Series:
    values = [one.get(key) for one in objects]
    if set(map(type, values)) <= {str, type(None)}:
        try:
            return pl.Series(values, dtype=pl.String)
        except (UnicodeError, TypeError):
            pass
    wrong = next(
        number
        for number, value in zip(numbers, values, strict=False)
        if value is not None
        and (type(value) is not str or value.encode(errors="ignore").decode() != value)
    )
    raise InputError(f"{key} must be text or a number", Place(source, wrong))

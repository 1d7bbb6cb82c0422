"""Typed access to TOML and JSON files, with errors that name the file and the key.

Sites and profiles are read on every run, and importing Pydantic takes longer than the run.
"""

import math
import os
import tomllib
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, Final, TypeVar, cast, overload

from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError, listing, suggestion
from musterpoint.common.files import PathLike, check_format, read_text

T = TypeVar("T")
REQUIRED: Final[Any] = object()


def _fold(name: str) -> str:
    return name.strip().casefold()


class Table:
    """One table of a file. Keys and choices match in any letter case."""

    def __init__(self, data: object, source: str, path: str = "") -> None:
        self.source, self.path = source, path
        if not isinstance(data, dict):
            raise self.error(f"expected a table of keys and values, found {_shown(data)}")
        self.data: dict[str, Any] = data
        self._spelling: dict[str, str] = {}
        for key in data:
            if self._spelling.setdefault(_fold(key), key) != key:
                raise self.error(f"this repeats {self._spelling[_fold(key)]}", key)

    def __contains__(self, key: str) -> bool:
        return _fold(key) in self._spelling

    def __iter__(self) -> Iterator[str]:
        return iter(self.data)

    def keys(self) -> list[str]:
        return list(self.data)

    def error(self, message: str, key: str = "") -> InputError:
        return InputError(message, ": ".join(filter(None, (self.source, self._at(key)))))

    def only(self, *keys: str) -> None:
        """Refuse any other key, so that a misspelt one is never ignored."""
        allowed = set(map(_fold, keys))
        for key in self.data:
            if _fold(key) not in allowed:
                raise self.error(f"unknown key{_advice(key, keys)}", key)

    def format(self, newest: int) -> None:
        check_format(self.raw("format", 1), newest, self.source)

    def raw(self, key: str, default: Any = REQUIRED) -> Any:
        if key in self:
            return self.data[self._spelling[_fold(key)]]
        if default is REQUIRED:
            raise self.error("this is required", key)
        return default

    def text(self, key: str, default: str = REQUIRED) -> str:
        return self._typed(key, self.raw(key, default), str, "text in quotes")

    def flag(self, key: str, default: bool = REQUIRED) -> bool:
        return self._typed(key, self.raw(key, default), bool, "true or false")

    def number(
        self, key: str, default: float = REQUIRED, low: float = -math.inf, high: float = math.inf
    ) -> float:
        if key not in self:
            return cast(float, self.raw(key, default))
        return self._number(key, self.raw(key), low, high)

    def integer(
        self, key: str, default: int = REQUIRED, low: float = -math.inf, high: float = math.inf
    ) -> int:
        value = self._typed(key, self.raw(key, default), int, "a whole number")
        self._number(key, value, low, high)
        return value

    @overload
    def choice(self, key: str, options: Collection[str], default: str = ...) -> str: ...
    @overload
    def choice(self, key: str, options: Collection[str], default: str | None) -> str | None: ...
    def choice(
        self, key: str, options: Collection[str], default: str | None = REQUIRED
    ) -> str | None:
        if self.raw(key, default) is None and default is None:
            return None
        return self._option(key, self.text(key, default or ""), options)

    def texts(self, key: str, default: Iterable[str] = REQUIRED) -> tuple[str, ...]:
        """A list of texts; a single one may go without brackets."""
        return tuple(self._typed(key, v, str, "text in quotes") for v in self._list(key, default))

    def choices(self, key: str, options: Collection[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self._option(key, v, options) for v in self.texts(key, ())))

    def numbers(self, key: str, default: Iterable[float] = REQUIRED) -> tuple[float, ...]:
        return tuple(self._number(key, v, -math.inf, math.inf) for v in self._list(key, default))

    def table(self, key: str) -> "Table":
        return Table(self.raw(key, {}), self.source, self._at(key))

    def tables(self, key: str) -> list["Table"]:
        """The entries of `[[key]]`, which errors count from 1."""
        entries = enumerate(self._list(key, ()), 1)
        return [Table(entry, self.source, f"{self._at(key)}[{n}]") for n, entry in entries]

    def named(self, key: str) -> dict[str, "Table"]:
        """The tables `[key.NAME]`, by name."""
        parent = self.table(key)
        return {name: parent.table(name) for name in parent}

    def _at(self, key: str) -> str:
        return ".".join(filter(None, (self.path, key[:100])))

    def _list(self, key: str, default: Any) -> list[Any]:
        if key not in self:
            return list(self.raw(key, default))
        value = self.raw(key)
        return value if isinstance(value, list) else [value]

    def _typed(self, key: str, value: object, kind: type[T], expected: str) -> T:
        if type(value) is not kind:
            raise self.error(f"expected {expected}, found {_shown(value)}", key)
        return value

    def _number(self, key: str, value: Any, low: float, high: float) -> float:
        if type(value) not in (int, float) or not abs(value) < 1e300:
            raise self.error(f"expected a number, found {_shown(value)}", key)
        if not low <= value <= high:
            bound = f"at least {low:g}" if value < low else f"at most {high:g}"
            raise self.error(f"must be {bound}, not {value:g}", key)
        return float(value)

    def _option(self, key: str, value: str, options: Collection[str]) -> str:
        if value in options:
            return value
        for option in options:
            if _fold(option) == _fold(value):
                return option
        raise self.error(f"{_shown(value)} is not known here{_advice(value, options)}", key)


def _advice(name: str, known: Collection[str]) -> str:
    return suggestion(name, known) or (f"; expected one of {listing(known)}" if known else "")


def _shown(value: object) -> str:
    if isinstance(value, dict | list):
        return "a table" if isinstance(value, dict) else "a list"
    if isinstance(value, int) and abs(value) > 1e30:
        return "a number that is too large"
    return str(value).lower() if isinstance(value, bool) else repr(value)[:60]


def parse_toml(text: str, source: str) -> Table:
    try:
        return Table(tomllib.loads(text), source)
    except RecursionError:
        raise LimitError("nested too deeply", source) from None
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"this is not valid TOML: {error}", source) from None


def read_toml(path: PathLike) -> Table:
    return parse_toml(read_text(path, limits.SETTINGS_BYTES), os.fspath(path))


def read_json(path: PathLike) -> Table:
    import json

    source, text = os.fspath(path), read_text(path)
    try:
        data = json.loads(text)
    except RecursionError:
        raise LimitError("nested too deeply", source) from None
    except ValueError as error:
        raise InputError(f"this is not valid JSON: {error}", source) from None
    return Table(data, source)


def find_file(name_or_path: PathLike, folder: Path, kind: str) -> Path:
    """The built-in `folder/NAME.toml` of that name, or else the user's file."""
    built_in = {path.stem: path for path in sorted(folder.glob("*.toml"))}
    if isinstance(name_or_path, str) and _fold(name_or_path) in built_in:
        return built_in[_fold(name_or_path)]
    name = os.fspath(name_or_path)
    if not os.path.exists(name):
        hint = suggestion(name, built_in)
        raise InputError(f"no such file, nor a built-in {kind} ({listing(built_in)}){hint}", name)
    return Path(name)

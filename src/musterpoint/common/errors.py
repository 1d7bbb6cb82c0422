"""The errors and warnings that users see."""

import warnings
from collections.abc import Iterable
from typing import NamedTuple


class Place(NamedTuple):
    """A position in a file. Lines and columns count from 1; 0 means not known."""

    source: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return ":".join(str(part) for part in self if part)


class InputError(ValueError):
    """Something the user gave is wrong. The message says where, and what to do."""

    def __init__(self, message: str, place: Place | str | None = None) -> None:
        super().__init__(f"{place}: {message}" if place else message)


class LimitError(InputError):
    """The input is past a stated limit of size or nesting."""


class InputWarning(UserWarning):
    """The input was usable, but probably not what the user meant."""


def warn(message: str, place: Place | str | None = None) -> None:
    warnings.warn(f"{place}: {message}" if place else message, InputWarning, stacklevel=2)


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return "; did you mean X?" for the nearest known name, or "" if none is near."""
    from difflib import get_close_matches

    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold()[:200], by_folded, n=1, cutoff=0.5)
    return f"; did you mean {by_folded[nearest[0]]}?" if nearest else ""


def listing(items: Iterable[object], most: int = 8) -> str:
    """Join items with commas, counting those past `most` instead of naming them."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def counted(count: int, thing: str) -> str:
    """As in "1 argument" and "2,000 arguments"."""
    return f"{count:,} {thing}{'s' * (count != 1)}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def printable(text: str) -> str:
    """Spell out control characters, so that users' text cannot drive a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)

"""Alchemy's command-line conventions, shared by `infer` and `learnwts`."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import click

from musterpoint.common.errors import InputError, suggestion

_YES, _NO = ("true", "1", "yes", "on"), ("false", "0", "no", "off")

# For `click.command`: hand every word to `parse_flags`, where `-h...` is no request for help.
RAW_WORDS = {"ignore_unknown_options": True, "help_option_names": []}


class Flag(NamedTuple):
    """`kind` reads the value. A flag without `help` only tuned Alchemy's internals."""

    kind: Callable[[str], Any]
    help: str = ""
    refusal: str = ""


def names(text: str) -> list[str]:
    """A comma-separated list."""
    return [name.strip() for name in text.split(",") if name.strip()]


def number(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value


def refused(reason: str, kind: Callable[[str], Any] = bool) -> Flag:
    return Flag(kind, refusal=reason)


def parse_flags(words: Sequence[str], flags: Mapping[str, Flag], about: str = "") -> dict[str, Any]:
    """The value of each flag given, by its name as typed (`-ms`). Switches may take true or false.

    With `about`, `--help` prints it with the flags and ends the command.
    """
    values: dict[str, Any] = {}
    rest = list(reversed(words))
    while rest:
        name = rest.pop()
        if about and name in ("--help", "-help", "-h"):
            _show_help(about, flags)
        if name.startswith("--") and "=" in name:
            name, value = name.split("=", 1)
            rest.append(value)
        if name not in flags:
            hint = suggestion(name, flags) if name.startswith("-") else "; lists take no spaces"
            raise InputError(f"{name} is not a flag of this command{hint}")
        flag, value = flags[name], _value(name, flags, rest)
        if name in values and flag.kind is names:
            value = values[name] + value
        elif values.get(name, value) != value:
            raise InputError(f"{name} is given twice, with different values")
        if flag.refusal and value is not False:
            raise InputError(f"{name} is not supported: {flag.refusal}")
        values[name] = value
    idle = [name for name in values if not flags[name].help and not flags[name].refusal]
    if idle:
        note(f"{', '.join(idle)} only tuned Alchemy's internals; no effect here.")
    return values


def _value(name: str, flags: Mapping[str, Flag], rest: list[str]) -> Any:
    kind = flags[name].kind
    if kind is bool:
        return rest.pop().lower() in _YES if rest and rest[-1].lower() in _YES + _NO else True
    if not rest or (rest[-1] in flags and name != "-infer"):
        raise InputError(f"{name} needs a value")
    try:
        return kind(word := rest.pop())
    except ValueError:
        wanted = "a whole number" if kind is int else "a number"
        raise InputError(f"{name} needs {wanted}, not {word!r}") from None


def _show_help(about: str, flags: Mapping[str, Flag]) -> None:
    formatter = click.HelpFormatter()
    formatter.write_text(about)
    with formatter.section("Flags"):
        formatter.write_dl([(name, flag.help) for name, flag in flags.items() if flag.help])
    click.echo(formatter.getvalue(), nl=False)
    raise click.exceptions.Exit


def require(values: Mapping[str, Any], flags: Mapping[str, Flag], *needed: str) -> None:
    for name in needed:
        if not values.get(name):
            raise InputError(f"{name} is required: {flags[name].help}")


def note(message: str) -> None:
    click.echo(f"Note: {message}", err=True)

"""How long work tells its caller where it is."""

from collections.abc import Callable

# Called with the stage and, where it is known, the share of it that is done.
Progress = Callable[[str, float | None], None]


def silent(stage: str, done: float | None) -> None:
    """Report to nobody."""

"""Inputs just past each limit. Each module here has `cases(folder)`, which yields `Refusal`s."""

from collections.abc import Sequence
from typing import NamedTuple


class Refusal(NamedTuple):
    """`command`, run in the folder, must fail with `words` in its message and no traceback."""

    limit: str
    command: Sequence[object]
    words: str

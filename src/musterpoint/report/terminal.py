"""Plain tables for a terminal or a pipe."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from musterpoint.common.errors import printable

_GAP = "  "
_LONGEST_CELL = 60
_NARROWEST_PROSE, _WIDEST_PROSE = 20, 100


def format_table(headers: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> str:
    """Align text in columns, the first `left` to the left. A header may have several lines.

    A table wider than the terminal is cut into blocks that each repeat the first column.
    """
    titles = [[_cell(line) for line in header.split("\n")] for header in headers]
    depth = max(map(len, titles))
    body = [[_cell(text) for text in row] for row in rows]
    columns = []
    for index, title in enumerate(titles):
        above, below = [*[""] * (depth - len(title)), *title], [row[index] for row in body]
        width = max(map(cell_len, above + below))
        columns.append([_pad(text, width, index < left) for text in (*above, "-" * width, *below)])
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    blocks = [columns[:1]]
    for column in columns[1:]:
        needed = cell_len(_GAP.join(one[0] for one in [*blocks[-1], column]))
        if needed > room and len(blocks[-1]) > 1:
            blocks.append(columns[:1])
        blocks[-1].append(column)
    return "\n\n".join(
        "\n".join(_GAP.join(line).rstrip() for line in zip(*block, strict=True)) for block in blocks
    )


def format_prose(text: str, bullet: str = "") -> str:
    """Wrap a sentence to the terminal. In a pipe it stays on one line, to be searched."""
    text = _one_line(text)
    if not sys.stdout.isatty():
        return bullet + text
    width = min(max(shutil.get_terminal_size().columns, _NARROWEST_PROSE), _WIDEST_PROSE)
    return textwrap.fill(text, width, initial_indent=bullet, subsequent_indent=" " * len(bullet))


def _pad(text: str, width: int, left: bool) -> str:
    spaces = " " * (width - cell_len(text))
    return text + spaces if left else spaces + text


def _one_line(text: str) -> str:
    return text if text.isprintable() else printable(text.replace("\n", " "))


def _cell(text: str) -> str:
    text = _one_line(text)
    return text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 3] + "..."

"""An event log that goes to disk as it happens, and so outlives its process."""

import json
import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from json.encoder import encode_basestring

from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError
from musterpoint.common.files import PathLike
from musterpoint.drill.logs.events import SETUP, Event


class StorageError(InputError):
    """The log could not be written. It is as it was before."""


class Journal:
    """JSON Lines that `read_log` reads, in a new file that only its owner can open.

    Without a path the file is temporary.
    """

    def __init__(self, path: PathLike | None, setup: Iterable[str]) -> None:
        try:
            self._file = (
                tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                if path is None
                else open(path, "xb+", 0, opener=lambda p, flags: os.open(p, flags, 0o600))  # noqa: SIM115
            )
        except OSError as error:
            raise StorageError(f"cannot start the drill's log: {error.strerror}") from None
        self._size = self.events = 0
        rows = [f'{{"time":0,"event":"{SETUP}","subject":{row}}}\n' for row in setup]
        self._setup_rows = len(rows)
        try:
            self._write("".join(rows))
        except StorageError:
            self._file.close()
            if path is not None:
                os.unlink(path)
            raise

    def append(self, events: Sequence[Event]) -> None:
        """Write all of the events, or none."""
        if not events:
            return
        if self.events + len(events) > limits.HOSTED_EVENTS:
            most = limits.HOSTED_EVENTS
            raise LimitError(f"a hosted drill may log up to {most:,} events; start another")
        self._write("".join(map(_line, events)))
        self.events += len(events)

    def read(self) -> bytes:
        self._file.seek(0)
        return self._file.read()

    def replay(self) -> list[Event]:
        lines = self.read().splitlines()[self._setup_rows :]
        return [Event(**row) for row in map(json.loads, lines)]

    def close(self) -> None:
        with self._file, suppress(OSError):
            os.fsync(self._file.fileno())

    def _write(self, text: str) -> None:
        data, written = text.encode(), 0
        try:
            self._file.seek(self._size)
            while written < len(data):
                written += self._file.write(data[written:])
        except OSError as error:
            with suppress(OSError):
                self._file.truncate(self._size)
            raise StorageError(f"cannot write the drill's log: {error.strerror}") from None
        self._size += written


def whole_lines(data: bytes) -> bytes:
    """A log that is being written, without the line that is under way."""
    return data[: data.rfind(b"\n") + 1]


def names_anybody(data: bytes) -> bool:
    return re.search(rb'"participant":"[^"]', data) is not None


def _line(event: Event) -> str:
    who, what = encode_basestring(event.participant), encode_basestring(event.subject)
    time, kind = event.time, event.event
    return f'{{"time":{time!r},"participant":{who},"event":"{kind}","subject":{what}}}\n'

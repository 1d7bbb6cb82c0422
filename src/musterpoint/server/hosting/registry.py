"""The open drills, and the folder that keeps every drill's log."""

import asyncio
import heapq
import os
import re
import secrets
import time
from pathlib import Path
from weakref import WeakValueDictionary

from musterpoint.common import limits
from musterpoint.common.errors import InputError
from musterpoint.common.files import PathLike
from musterpoint.drill.hosting.hosted import HostedDrill
from musterpoint.server.protocol.errors import Refusal

_ID = re.compile(r"[0-9]{8}-[0-9]{6}-[0-9a-f]{12}")
_LISTED = 50


class Registry:
    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder).expanduser().absolute()
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot keep logs here: {error.strerror}", str(folder)) from None
        if not os.access(self.folder, os.W_OK):
            raise InputError("cannot keep logs here: it is read-only", str(folder))
        self.open: dict[str, HostedDrill] = {}
        self._used: dict[str, float] = {}
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def turn(self, name: str) -> asyncio.Lock:
        """Held while a drill is in use, so that its messages are applied one at a time."""
        return self._turns.setdefault(name, asyncio.Lock())

    def new(self) -> tuple[str, Path]:
        name = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(6)}"
        return name, self._path(name)

    def put(self, name: str, drill: HostedDrill) -> None:
        self.open[name], self._used[name] = drill, time.monotonic()

    def get(self, name: str) -> HostedDrill:
        if name not in self.open:
            self.log(name)
            why = f"this drill is closed; its log is at /drills/{name}/log"
            raise Refusal("closed", why, "drill")
        self._used[name] = time.monotonic()
        return self.open[name]

    def remove(self, name: str) -> HostedDrill:
        del self._used[name]
        return self.open.pop(name)

    def log(self, name: str) -> Path:
        """The log of a drill of this server, or of an earlier one that used the folder."""
        if not (_ID.fullmatch(name) and self._path(name).is_file()):
            why = f"there is no drill {name!r:.60}; use the id that create gave"
            raise Refusal("not_found", why, "drill")
        return self._path(name)

    def spare(self) -> str | None:
        """The idle drill that must go to make room for another, if any must."""
        if len(self.open) < limits.SERVER_DRILLS:
            return None
        name = min(self._used, key=self._used.__getitem__)
        if time.monotonic() - self._used[name] < limits.SERVER_IDLE_SECONDS:
            raise Refusal("busy", f"{len(self.open)} drills are open and in use; close one first")
        return name

    def closed(self) -> list[str]:
        names = (path.stem for path in self.folder.glob("*.jsonl"))
        return heapq.nlargest(
            _LISTED, (n for n in names if _ID.fullmatch(n) and n not in self.open)
        )

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}.jsonl"

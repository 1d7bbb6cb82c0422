"""A real `musterpoint serve` on a free loopback port, for the benchmarks and the tests."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import httpx2
from websockets.sync.client import ClientConnection, connect

from benchmarks.harness import MUSTERPOINT


@dataclass(frozen=True)
class Server:
    url: str
    logs: Path
    process: subprocess.Popen[str]
    http: httpx2.Client
    headers: dict[str, str]
    errors: IO[str]

    @property
    def socket_url(self) -> str:
        return f"ws{self.url.removeprefix('http')}/socket"

    def socket(self, headers: dict[str, str] | None = None) -> ClientConnection:
        return connect(
            self.socket_url,
            additional_headers=self.headers if headers is None else headers,
            max_size=None,
            proxy=None,
        )

    def terminal(self) -> str:
        """What it has written to standard error."""
        return Path(self.errors.name).read_text()


@contextmanager
def running(logs: Path, *options: object, token: str = "") -> Iterator[Server]:
    command = [MUSTERPOINT, "serve", "--port", "0", "--logs", str(logs), *map(str, options)]
    headers = {"authorization": f"Bearer {token}"} if token else {}
    with (
        tempfile.NamedTemporaryFile("a") as errors,
        subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            env={**os.environ, "MUSTERPOINT_TOKEN": token},
        ) as process,
    ):
        try:
            url = process.stdout.readline().rpartition(" ")[2].strip().rstrip("/")
            if not url:
                raise RuntimeError(f"the server did not start:\n{Path(errors.name).read_text()}")
            with httpx2.Client(base_url=url, headers=headers, timeout=130, trust_env=False) as http:
                yield Server(url, logs, process, http, headers, errors)
        finally:
            process.terminate()

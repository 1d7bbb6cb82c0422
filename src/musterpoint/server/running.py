"""Running the application under Uvicorn."""

import gc
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import uvicorn
from fastapi import FastAPI

from musterpoint.awareness.profile import Profile
from musterpoint.awareness.site import Site
from musterpoint.common import limits
from musterpoint.common.errors import InputError
from musterpoint.common.files import PathLike
from musterpoint.server.app import create_app
from musterpoint.server.catalogue import Catalogue
from musterpoint.server.guard import Access, is_loopback


def serve(
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    token: str | None = None,
    logs: PathLike | None = None,
    sites: Iterable[Site | PathLike] = (),
    profiles: Iterable[Profile | PathLike] = (),
    scenarios: Iterable[PathLike] = (),
    allow_hosts: Iterable[str] = (),
    allow_origins: Iterable[str] = (),
    ready: Callable[[str], object] = print,
) -> None:
    """Serve until interrupted. `ready` is given the URL once it takes connections.

    Port 0 picks a free one. Worker processes import the calling script, so call this under
    `if __name__ == "__main__":`.
    """
    own_name = [host] if host[:1].isalpha() and ":" not in host else []
    access = Access(token, (*allow_hosts, *own_name), tuple(allow_origins))
    if not is_loopback(host) and token is None:
        raise InputError(
            "other machines could reach this address, so it needs a token; "
            "set MUSTERPOINT_TOKEN or use --token-file",
            host,
        )
    catalogue = Catalogue(sites, profiles, scenarios)
    # Workers must not import whatever lies in the current folder.
    os.environ["PYTHONSAFEPATH"] = "1"
    with _listen(host, port) as listener, _sparing_workers():
        config = _configure(create_app(logs or default_logs(), catalogue, access))
        _favour_short_delays()
        shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        ready(f"http://{f'[{shown}]' if ':' in shown else shown}:{listener.getsockname()[1]}")
        uvicorn.Server(config).run([listener])


def default_logs() -> Path:
    return Path(click.get_app_dir("musterpoint", roaming=False), "drills")


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError, UnicodeError) as error:
        why = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(f"cannot listen here: {why}", f"{host}:{port}") from None
    # Accepted sockets inherit this; without it, a small reply can wait 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _configure(app: FastAPI) -> uvicorn.Config:
    config = uvicorn.Config(
        app,
        # A little past our own limit, so that a near miss gets an error and not a hang-up.
        ws_max_size=2 * limits.SERVER_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        # An engine that is paused in a debugger answers no pings.
        ws_ping_timeout=limits.SERVER_IDLE_SECONDS,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=120,
        timeout_graceful_shutdown=2,
    )
    config.load()
    return config


def _favour_short_delays() -> None:
    """Collections become rare and skip the libraries' objects; a busy thread soon gives way."""
    gc.freeze()
    gc.set_threshold(20_000)
    sys.setswitchinterval(0.0005)


@contextmanager
def _sparing_workers() -> Iterator[None]:
    """Keep a terminal's Ctrl-C from the workers, which would each end in a traceback.

    They inherit this thread's blocked signal, and a waiting thread receives it on our behalf.
    """
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    done = threading.Event()
    threading.Thread(target=done.wait, daemon=True).start()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        done.set()
        signal.pthread_sigmask(signal.SIG_SETMASK, before)

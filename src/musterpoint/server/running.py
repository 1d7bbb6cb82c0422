"""Running the application under Uvicorn."""

import gc
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import uvicorn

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
    logs: PathLike | None = None,
    catalogue: Catalogue | None = None,
    access: Access | None = None,
    ready: Callable[[str], object] = print,
) -> None:
    """Serve until interrupted. `ready` is given the URL once it takes connections.

    Port 0 picks a free one. Worker processes import the calling script, so call this under
    `if __name__ == "__main__":`.
    """
    access = access or Access()
    if not is_loopback(host) and access.token is None:
        raise InputError(
            "other machines could reach this address, so it needs a token; "
            "set MUSTERPOINT_TOKEN or use --token-file",
            host,
        )
    if host[:1].isalpha() and ":" not in host:
        access = replace(access, hosts=(*access.hosts, host))
    # Workers must not import whatever lies in the current folder.
    os.environ["PYTHONSAFEPATH"] = "1"
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError, UnicodeError) as error:
        why = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(f"cannot listen here: {why}", f"{host}:{port}") from None
    with listener, _sparing_workers():
        # Accepted sockets inherit this; without it, a small reply can wait 40 ms for an ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        config = uvicorn.Config(
            create_app(logs, catalogue, access),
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
        # Keep steps within a frame: collections are rare and skip the libraries' objects, and
        # a busy thread soon gives way to another drill's.
        gc.freeze()
        gc.set_threshold(20_000)
        sys.setswitchinterval(0.0005)
        shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        ready(f"http://{f'[{shown}]' if ':' in shown else shown}:{listener.getsockname()[1]}")
        uvicorn.Server(config).run([listener])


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

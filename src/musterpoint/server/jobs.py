"""Long work runs in other processes, where it cannot hold up any drill's steps."""

import os
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import anyio
import anyio.to_process

from musterpoint.common import limits
from musterpoint.common.workers import core_count
from musterpoint.server.protocol.errors import Refusal

T = TypeVar("T")


class Lane:
    """A queue for one kind of job, so that quick ones never wait behind slow ones."""

    def __init__(self) -> None:
        self._limiter = anyio.CapacityLimiter(max(2, min(core_count() // 2, 4)))
        self._jobs = 0

    def check_room(self) -> None:
        if self._jobs >= limits.SERVER_JOBS:
            raise Refusal("busy", f"{self._jobs} jobs like this are waiting; try again shortly")

    async def run(self, job: Callable[..., T], *arguments: Any) -> T:
        self.check_room()
        self._jobs += 1
        try:
            with anyio.fail_after(limits.SERVER_JOB_SECONDS):
                return await anyio.to_process.run_sync(
                    _politely, job, arguments, cancellable=True, limiter=self._limiter
                )
        except TimeoutError:
            why = f"this took over {limits.SERVER_JOB_SECONDS} s; use the command line for it"
            raise Refusal("limit", why) from None
        except anyio.BrokenWorkerProcess:
            why = "the process doing this was ended, perhaps for want of memory"
            raise Refusal("limit", why) from None
        except KeyboardInterrupt:
            # The worker's, where it cannot be kept from Ctrl-C. Uvicorn handles our own.
            raise Refusal("busy", "the server is stopping") from None
        finally:
            self._jobs -= 1


@cache
def _give_way() -> None:
    if hasattr(os, "nice"):
        os.nice(5)


def _politely(job: Callable[..., T], arguments: tuple[Any, ...]) -> T:
    _give_way()
    return job(*arguments)

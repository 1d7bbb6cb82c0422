"""Executors for work that splits into independent, seeded pieces."""

import os
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar

from musterpoint.common.errors import InputError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_WORKER_ENVIRONMENT = {
    # One BLAS thread a worker keeps the cores from contention.
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    # glibc would hand each step's arrays back to the system, and refetching them doubles a fit.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
}


def core_count() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def run_all(
    pool: Executor | None, function: Callable[[_Item], _Result], items: Iterable[_Item]
) -> Iterator[_Result]:
    """The results in order, from the pool or, without one, from this process."""
    if pool is None:
        return map(function, items)
    # `pool.map` cancels its futures on Ctrl-C, which upsets the local pool's shutdown.
    futures = [pool.submit(function, item) for item in items]
    return map(_result, futures)


def _result(future: Future[_Result]) -> _Result:
    # Once Polars has installed its signal handler, an endless wait no longer wakes for Ctrl-C.
    while not future.done():
        wait([future], timeout=0.1)
    return future.result()


def executor(scheduler: str | None = None) -> AbstractContextManager[Executor]:
    """An executor on all local cores, or on the Dask cluster at `scheduler`."""
    return _local() if scheduler is None else _cluster(scheduler)


@contextmanager
def _local() -> Iterator[Executor]:
    # Unlike the standard pool, loky neither forks Polars' threads nor reruns the user's script.
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        core_count(),
        # The parent answers Ctrl-C.
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),
        env=_WORKER_ENVIRONMENT,
    )
    try:
        yield pool
    except BrokenExecutor:
        raise InputError("a worker process was killed, most likely for want of memory") from None
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def _cluster(scheduler: str) -> Iterator[Executor]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("--scheduler needs Musterpoint's optional dask extra") from None
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler there: {error}", scheduler) from None
    with client:
        try:
            yield client.get_executor(pure=False)
        except KilledWorker:
            raise InputError("one task killed several workers in turn", scheduler) from None

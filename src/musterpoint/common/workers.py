"""Executors for work that splits into independent, seeded pieces."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager

from musterpoint.common.errors import InputError


def core_count() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _start_worker() -> None:
    import signal

    # The parent answers Ctrl-C, and one BLAS thread a worker keeps the cores from contention.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")


@contextmanager
def executor(scheduler: str | None = None) -> Iterator[Executor]:
    """Yield an executor on all local cores, or on the Dask cluster at `scheduler`."""
    if scheduler is None:
        from multiprocessing import active_children, get_context

        # Polars' threads do not survive a fork.
        pool = ProcessPoolExecutor(core_count(), get_context("spawn"), _start_worker)
        others = set(active_children())
        try:
            yield pool
        except BaseException:
            for worker in set(active_children()) - others:
                worker.terminate()
            raise
        finally:
            pool.shutdown(cancel_futures=True)
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Musterpoint's optional dask extra") from None
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler there: {error}", scheduler) from None
    with client:
        yield client.get_executor(pure=False)

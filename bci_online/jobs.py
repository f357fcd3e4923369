"""Independent pieces of work on several cores, or on a Dask cluster, through joblib."""

import contextlib
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from bci_online.errors import UserError

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_S = 10


def each(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """The results in order, on joblib's active backend: in this process unless one is chosen."""
    yield from Parallel(return_as="generator")(delayed(_alone)(work, item) for item in items)


@contextlib.contextmanager
def workers(jobs: int = 1, scheduler: str | None = None) -> Iterator[None]:
    """Have ``each`` use ``jobs`` processes (-1 for one per core), or a Dask scheduler's workers."""
    if jobs == 0:
        raise UserError("--jobs is 0. Give a number of processes, or -1 for one per core.")
    if scheduler is None:
        with parallel_config(n_jobs=jobs), warnings.catch_warnings():
            # joblib takes PyTorch's import for a leak, and replaces the worker between two items.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise UserError('--scheduler needs Dask: pip install "dask[distributed]"') from None
    try:
        client = Client(scheduler, timeout=_CONNECT_S)
    except (OSError, ValueError):
        raise UserError(
            f"No Dask scheduler answers at {scheduler}. Give the address that `dask scheduler` "
            "printed, such as tcp://127.0.0.1:8786."
        ) from None
    with client, parallel_config(backend="dask", n_jobs=-1):
        yield


def _alone(work: Callable[[Item], Result], item: Item) -> Result:
    """On one thread, because the order of a threaded sum, and so its result, varies."""
    with threadpool_limits(1):
        return work(item)

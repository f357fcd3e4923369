"""Array types, and arithmetic that does not depend on the machine's thread count."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial

import numpy as np
import torch
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

Array = NDArray[np.floating]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Rng = np.random.Generator

_controller = cache(ThreadpoolController)
_running_sum = cache(partial(np.tri, dtype=np.float32))


@contextmanager
def one_thread() -> Iterator[None]:
    """These matrices are small: more threads would only slow them and reorder their sums."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _controller().limit(limits=1, user_api="blas"):
            yield
    finally:
        torch.set_num_threads(before)


def draw(log_weights: Array, rng: Rng) -> Indices:
    """One index per column, with probability proportional to exp(``log_weights``)."""
    odds = np.exp(np.maximum(log_weights - log_weights.max(0), -40))
    odds = _running_sum(len(odds)) @ odds  # several times quicker than cumsum
    return (odds[:-1] < odds[-1] * rng.random(odds.shape[1:], np.float32)).sum(0)

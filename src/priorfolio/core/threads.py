"""Keeps NumPy's and SciPy's thread pools from fighting.

Their wheels each bring a BLAS whose idle threads spin. Code that alternates between the two, as
ours does, can run several times slower than on one thread. So SciPy's rests while we work.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = Lock()
_entered: list[list[int]] = []  # for each call under way, the thread counts that it found


@cache
def _scipy_pools() -> list[Any]:
    """Empty where both libraries share one BLAS."""
    import_module("scipy.linalg")
    pools = ThreadpoolController().select(user_api="blas").lib_controllers
    return [p for p in pools if {"scipy", "scipy.libs"} & set(Path(p.filepath).parts[-3:-1])]


@contextmanager
def one_thread_pool() -> Iterator[None]:
    """Also a decorator. The last call to leave restores what the first one found."""
    pools = _scipy_pools()
    with _lock:
        _entered.append([pool.num_threads for pool in pools])
        for pool in pools:
            pool.set_num_threads(1)
    try:
        yield
    finally:
        with _lock:
            for pool, count in zip(pools, _entered.pop(), strict=True):
                pool.set_num_threads(count)

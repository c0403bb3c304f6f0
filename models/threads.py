"""Share independent pieces of one computation among the processor's cores."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import Any

MOST_THREADS = 4  # more would only queue for the interpreter

_lock, _limit = Lock(), ExitStack()
_users: set[object] = set()


def spread[T, R](job: Callable[[T], R], pieces: Sequence[T]) -> list[R]:
    """`job` of each piece, in order. It should spend its time in code that releases the GIL."""
    if len(pieces) == 1:
        return [job(pieces[0])]
    with serial_blas(), ThreadPoolExecutor(min(MOST_THREADS, os.cpu_count() or 1)) as pool:
        return list(pool.map(job, pieces))


@cache
def _libraries() -> Any:
    """Finding them takes milliseconds. NumPy's and SciPy's are all that matter."""
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def serial_blas() -> Iterator[None]:
    """BLAS's own threads make the QR of a thin block up to three times slower.

    The limit holds for the whole process, so the first caller sets it and the last one lifts it.
    """
    with _lock:
        if not _users:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _users.add(user := object())
    try:
        yield
    finally:
        with _lock:
            _users.remove(user)
            if not _users:
                _limit.close()

"""Share jobs that hold the interpreter, as drawing does, with a second process."""

import mmap
import os
import pickle
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from bayescurve.models.threads import serial_blas

type Job = Callable[[], Any]


def shared(jobs: Sequence[Job]) -> list[Any]:
    """The result of each job. This process starts at the first, and a fork of it at the last.

    Whatever the fork fails to deliver is done here, so errors are raised as if there were none.
    """
    with serial_blas():  # its own threads would not survive the fork
        done = _with_fork(jobs) if _may_fork() else {}
        return [done[j] if j in done else job() for j, job in enumerate(jobs)]


def _may_fork() -> bool:
    """A new process would take longer to load than the jobs do, and only Linux forks safely."""
    if sys.platform != "linux":
        return False
    return len(os.sched_getaffinity(0)) > 1 and threading.active_count() == 1


def _with_fork(jobs: Sequence[Job]) -> dict[int, Any]:
    taken = mmap.mmap(-1, len(jobs))  # both see it. At worst, both do the job where they meet

    def work(order: Iterable[int]) -> dict[int, Any]:
        done = {}
        for j in order:
            if taken[j]:
                break
            taken[j] = True
            done[j] = jobs[j]()
        return done

    source, sink = os.pipe()
    with taken, open(source, "rb") as incoming, open(sink, "wb") as outgoing:  # noqa: PTH123
        try:
            # Python warns of the libraries' idle threads, which the jobs do not use.
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                child = os.fork()
        except OSError:
            return {}
        if not child:
            try:
                signal.signal(signal.SIGINT, signal.SIG_DFL)
                incoming.close()
                pickle.dump(work(range(len(jobs) - 1, 0, -1)), outgoing)
                outgoing.flush()
            finally:
                os._exit(0)
        try:
            outgoing.close()
            done = work(range(len(jobs)))
            with suppress(EOFError, pickle.UnpicklingError):
                done |= pickle.load(incoming)
            return done
        finally:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)

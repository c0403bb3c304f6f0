"""Jobs that are shared with a fork give what they would give in one process."""

import os
import select
from functools import partial

import pytest

from bayescurve.cli import cores

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


@pytest.fixture
def after_the_fork(monkeypatch):
    """Makes jobs of which the last is surely begun by the fork: the first waits for that."""
    monkeypatch.setattr(cores, "_may_fork", lambda: True)
    source, sink = os.pipe()

    def jobs(last):
        def announced():
            os.write(sink, b".")
            return last()

        return [lambda: bool(select.select([source], [], [], 60)[0]), announced]

    yield jobs
    os.close(source), os.close(sink)


def test_results_come_in_order_from_both_processes(after_the_fork):
    first, last = after_the_fork(os.getpid)
    waited, *squares, other = cores.shared([first, *(partial(pow, j, 2) for j in range(5)), last])
    assert (waited, squares) == (True, [0, 1, 4, 9, 16])
    assert other != os.getpid()
    with pytest.raises(ChildProcessError):
        os.waitpid(other, os.WNOHANG)


def test_the_work_of_a_fork_that_dies_is_done_here(after_the_fork):
    parent = os.getpid()
    jobs = after_the_fork(lambda: "here" if os.getpid() == parent else os._exit(1))
    assert cores.shared(jobs) == [True, "here"]


def test_an_error_in_the_forks_job_is_raised_here(after_the_fork):
    with pytest.raises(ZeroDivisionError):
        cores.shared(after_the_fork(lambda: 1 / 0))

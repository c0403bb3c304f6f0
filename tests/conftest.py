import functools
import gc
import os
from pathlib import Path

os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests already run side by side

import numpy as np
import pytest

SHARED = Path(__file__).parents[2] / "shared" / "data"
# With PyMC and ArviZ loaded, the collector would spend 6% of the time on walking their objects.
gc.set_threshold(50_000)


def pytest_addoption(parser):
    parser.addoption(
        "--sampler-seed",
        type=int,
        metavar="N",
        help="add N to the seed of every NUTS run, except in processes that a test starts",
    )


def pytest_configure(config):
    """Shift the seeds where `bc.fit` and `pm.sample` both hand them over: in `nutpie.sample`."""
    shift = config.getoption("--sampler-seed")
    if shift is None:
        return
    import nutpie

    sample = nutpie.sample

    @functools.wraps(sample)
    def shifted(*args, seed=None, **options):
        return sample(*args, seed=None if seed is None else (int(seed) + shift) % 2**64, **options)

    patch = pytest.MonkeyPatch()
    patch.setattr(nutpie, "sample", shifted)
    config.add_cleanup(patch.undo)


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's reference data, which the project does not ship."""
    if not SHARED.is_dir():
        pytest.skip("the reference data in ../shared/data are absent")
    return SHARED


@pytest.fixture(scope="session")
def bishop():
    """The ten points of Bishop, Pattern Recognition and Machine Learning (2006)."""
    path = Path(__file__).parents[1] / "examples" / "bishop.csv"
    return tuple(np.loadtxt(path, delimiter=",", skiprows=2).T)

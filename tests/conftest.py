import os
from pathlib import Path

os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests already run side by side

import numpy as np
import pytest

SHARED = Path(__file__).parents[2] / "shared" / "data"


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

"""The cells that stand for large data."""

import numpy as np
import pytest
from scipy import signal

from bayescurve.models.curves.polynomial import Polynomial
from bayescurve.models.engines.cells import Cells
from bayescurve.models.engines.reweighting import Pass
from bayescurve.models.noise.correlated import Exponential
from bayescurve.models.noise.noise import Noise
from bayescurve.models.rows import Rows


@pytest.mark.parametrize("rows_a_cell", [1, 4, 30])
def test_a_cell_of_correlated_rows_states_its_own_scatter(rows_a_cell):
    n, rho = 3000 * rows_a_cell, 0.8
    e = np.random.default_rng(0).standard_normal(n)
    rows = Rows(np.arange(n, dtype=float), signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], e))
    noise = Noise().having(Exponential.over(rows.x, rows))
    values, cells = {"length": np.array([-1 / np.log(rho)])}, Cells(rows.x[::rows_a_cell], 0.0)
    found = Pass(Polynomial(0, n, 1), np.zeros(2), noise, 1.0, values, cells).over(rows)
    # The variance of the mean square of an AR(1) series, which is the most that cells can have.
    error = np.sqrt(2 * (1 + rho**2) / (1 - rho**2) / found.rows.n)
    assert np.mean((found.rows.y / found.rows.sd) ** 2 / found.redundancy) == pytest.approx(
        1, abs=4 * error
    )

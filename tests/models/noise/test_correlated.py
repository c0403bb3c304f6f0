"""The floor under the steps of correlated noise, which only readings that need it may get."""

import numpy as np
import pytest

from bayescurve.models.noise.correlated import Exponential
from bayescurve.models.rows import Rows

TABLES = 40
DESIGNS = {
    "random": np.sort(np.random.default_rng(0).uniform(0, 100, 200)),
    "geometric": np.geomspace(0.01, 100, 200),
    "two rates": np.append(np.arange(100.0), 100 + np.arange(100) / 50),
}


def floors(x, white, sigma=None):
    covariance = np.exp(-np.abs(x[:, None] - x) / 2) + white * np.eye(len(x))
    noises = np.random.default_rng(1).multivariate_normal(
        0 * x, covariance, TABLES, method="cholesky"
    )
    tables = (Rows(x, x / 50 + e * (1 if sigma is None else sigma), sigma) for e in noises)
    return np.array([Exponential.over(x, rows).least_step for rows in tables])


@pytest.mark.parametrize("has_sigma", [False, True])
@pytest.mark.parametrize("design", DESIGNS)
def test_purely_exponential_correlation_seldom_gets_one(design, has_sigma):
    sigma = np.random.default_rng(2).uniform(1, 2, 200) if has_sigma else None
    # A gain of 2 nats at a bound has a chance of about 3%.
    assert np.count_nonzero(floors(DESIGNS[design], 0.0, sigma)) <= 6


@pytest.mark.parametrize("design", DESIGNS)
def test_a_noise_of_each_readings_own_nearly_always_does(design):
    assert np.count_nonzero(floors(DESIGNS[design], 0.1)) >= TABLES - 6


def test_even_steps_need_none():
    assert not floors(np.linspace(0, 100, 200), 0.1).any()

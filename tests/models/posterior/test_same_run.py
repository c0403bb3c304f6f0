"""A new reading in the same run shares the correlated noise of its neighbours."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

import bayescurve as bc
from bayescurve.cli import main

BAND = ["obs_lower", "obs_upper"]


def log(n, seed=0):
    noise = signal.lfilter(
        [np.sqrt(1 - 0.9**2)], [1, -0.9], np.random.default_rng(seed).normal(size=n)
    )
    return np.arange(n, dtype=float), 5 + 0.01 * np.arange(n) + noise


def test_the_band_is_that_of_universal_kriging():
    x, y = log(60)
    fit = bc.fit(x, y, order=1, prior="flat", noise="correlated", sigma=1.0, engine="exact")
    new = np.array([-3, 10.5, 59.6, 62, 90])
    found = fit.predict(new, 0.9, same_run=True)

    def kriged(length):
        inverse = np.linalg.inv(np.exp(-np.abs(x[:, None] - x) / length))
        across, columns = np.exp(-np.abs(new[:, None] - x) / length), np.vander(x, 2)
        covariance = np.linalg.inv(columns.T @ inverse @ columns)
        rest = np.vander(new, 2) - across @ inverse @ columns
        mean = across @ inverse @ y + rest @ covariance @ columns.T @ inverse @ y
        variance = 1 - np.vecdot(across @ inverse, across) + np.vecdot(rest @ covariance, rest)
        return mean, np.sqrt(variance)

    lengths = np.quantile(fit.idata.posterior["length"], (np.arange(50) + 0.5) / 50)
    mixture = stats.norm(*np.transpose([kriged(own) for own in lengths], (1, 0, 2)))
    for end, share in zip(BAND, (0.05, 0.95), strict=True):
        np.testing.assert_allclose(mixture.cdf(found[end]).mean(axis=0), share, atol=0.005)
    pd.testing.assert_frame_equal(
        found.filter(like="curve"), fit.predict(new, 0.9).filter(like="curve")
    )


@pytest.mark.parametrize("outliers", [0, 30])
def test_gaps_in_a_log_are_covered_by_a_narrower_band(outliers):
    x, y = log(1000)
    held = np.arange(1000) % 4 == 1
    seen = y + outliers * np.isin(x, [50, 122, 278, 330, 486, 534, 662, 702, 858, 950])
    fit = bc.fit(x[~held], seen[~held], engine="fast")
    same, fresh = (fit.predict(x[held], 0.9, same_run=own) for own in (True, False))
    hits = (same.obs_lower < y[held]) & (y[held] < same.obs_upper)
    assert abs(hits.mean() - 0.9) < 4 * np.sqrt(0.9 * 0.1 / len(hits))
    assert (same.obs_err < fresh.obs_err / 2).mean() > 0.95
    assert np.abs((same.obs_lower + same.obs_upper) / 2 - y[held]).max() < 2  # led by no outlier


def test_independent_noise_has_nothing_to_share():
    fit = bc.fit(*log(30), noise="gaussian", order=1, engine="exact")
    pd.testing.assert_frame_equal(fit.predict([3.5, 40], same_run=True), fit.predict([3.5, 40]))


def test_the_command_takes_it(tmp_path):
    x, y = log(60)
    fit = bc.fit(x, np.exp(y), order=1, noise="correlated", y_transform="log", engine="exact")
    fit.save(tmp_path / "fit.nc")
    main(["predict", str(tmp_path), "60", "--same-run", "--out", str(tmp_path / "next.csv")])
    found = pd.read_csv(tmp_path / "next.csv")[BAND]
    np.testing.assert_allclose(found, fit.predict(60, same_run=True)[BAND])
    assert np.sqrt(found.prod(axis=1).item()) == pytest.approx(np.exp(y[-1]), rel=0.3)

"""A model that is forced on data it cannot describe fails a check, whose advice then helps."""

import numpy as np
import pytest
from checks import drift

import bayescurve as bc
from bayescurve.analysis.review import Review

R = np.random.default_rng


def fast(x, y, **options):
    return bc.fit(x, y, **{"engine": "fast"} | options)


def failed(x, y, **options):
    return {c.name: c.message for c in fast(x, y, **options).checks if not c.passed}


def named(checks, name):
    return next(check for check in checks if check.name == name)


def test_a_staircase_outside_its_band_fails():
    x = np.arange(150.0)
    y = 5 * (x // 30) + 0.1 * R(19).normal(size=150)
    fit = fast(x, y, order=2, noise="robust+correlated")
    assert not named(fit.checks, "band").passed
    assert "chance reaches" not in named(fit.checks, "outliers").message  # z is far beyond that
    assert not failed(x[30:60], y[30:60], order=2)


def test_jumps_within_the_band_fail():
    x = np.arange(150.0)
    y = np.repeat([0.6, -0.7, 3.2, 0.5, -2.7], 30) + 0.1 * R(0).normal(size=150)
    assert "jumps" in failed(x, y, order=2, noise="robust+correlated")["autocorrelation"]


@pytest.mark.parametrize("noise", ["gaussian", "robust", "robust+correlated"])
def test_a_peak_is_not_a_run_of_outliers(noise):
    x = np.linspace(0, 10, 300)
    y = x + 5 * np.exp(-0.5 * ((x - 4) / 0.08) ** 2) + 0.05 * R(0).normal(size=300)
    assert "real feature" in failed(x, y, order=1, noise=noise)["outliers"]


def test_a_shorter_range_finds_the_missed_resonance():
    x = np.geomspace(10, 1e5, 41)
    y = (1 + 0.02 * R(0).normal(size=41)) / np.hypot(1 - (x / 1e3) ** 2, x / 1e4)
    assert "in runs" in failed(x, y, order=6, x_transform="log", noise="robust")["outliers"]
    assert not failed(x[14:27], y[14:27])


@pytest.mark.parametrize("noise", ["robust", "correlated", "robust+correlated"])
def test_sound_fits_under_such_noise_seldom_fail(noise):
    rng, x, count = R(0), np.linspace(0, 1, 120), 0
    for _ in range(10):
        e = drift(rng, 120, 0.8 * ("correlated" in noise))
        e += 20 * rng.normal(size=120) * (rng.random(120) < 0.04) * ("robust" in noise)
        count += bool(failed(x, x + 0.05 * e, order=1, noise=noise))
    assert count <= 1


def test_correlated_noise_does_not_hide_a_cycle():
    x = np.linspace(0, 10, 200)
    y = np.exp(-x / 3) * np.cos(2 * np.pi * x) + 0.02 * R(9).normal(size=200)
    assert "about 10 times" in failed(x, y, order=3, noise="correlated")["cycle"]


def test_correlated_noise_does_not_hide_a_smooth_bend():
    x = np.linspace(0, 1, 100)
    y = np.sin(8 * x) + 0.005 * R(0).normal(size=100)
    assert "smoother" in failed(x, y, order=1, noise="correlated")["autocorrelation"]


def test_a_cycle_that_grows_with_the_level_is_told_to_take_logs():
    x = np.arange(96) / 4
    level = np.sin(x / 8)  # it rises and falls, as no fading or growing cycle does
    y = np.exp(2 * level + 0.3 * np.sin(2 * np.pi * x + 1) + 0.03 * R(0).normal(size=96))
    message = failed(x, y, period=1, noise="gaussian")["cycle"]
    assert 'y_transform="log"' in message
    assert "period" not in message
    assert not failed(x, y, period=1, y_transform="log")


def test_growth_over_decades_is_told_to_take_logs():
    x = np.arange(0, 25.0, 2)
    y = 1e9 / (1 + 1e6 * np.exp(-0.9 * x)) * np.exp(0.2 * R(4).normal(size=13))
    assert 'y_transform="log"' in next(iter(failed(x, y, order=2, noise="gaussian").values()))
    assert not failed(x, y, y_transform="log")


def test_even_noise_is_not_told_to_take_logs():
    x = np.linspace(0, 3, 60)
    assert "y_transform" not in failed(x, 1 + x**3 + 0.1 * R(0).normal(size=60), order=1)["order"]


@pytest.mark.parametrize("noise", ["gaussian", "robust"])
def test_one_last_digit_makes_no_outlier(noise):
    x, y = np.arange(100.0), np.full(100, 20.1)
    y[[17, 60]] = 20.0, 20.2
    assert not fast(x, y, order=0, noise=noise).residuals.outlier.any()
    y[40] = 20.7
    assert np.flatnonzero(fast(x, y, order=0, noise=noise).residuals.outlier).tolist() == [40]


def test_the_sawtooth_of_rounding_is_no_cycle():
    x = np.arange(100.0)
    y = np.round(20 + 0.004 * x + 0.01 * R(13).normal(size=100), 1)
    assert not {"cycle", "outliers"} & set(failed(x, y, order=1))


def test_no_row_is_to_be_removed_unless_it_has_a_fault():
    x = np.arange(30.0)
    y = x + R(0).normal(size=30) + 12 * (x == 9)
    message = failed(x, y, order=1, noise="gaussian")["outliers"]
    assert "keep any row in which you find none" in message
    assert "remove" not in message


@pytest.mark.parametrize("engine", ["fast", "nuts"])
def test_a_sound_assay_has_no_lack_of_fit_by_either_engine(engine):
    x = np.repeat([0, 0.1, 0.3, 1, 3, 10, 30, 100], 2)
    y = (0.05 + 2.5 * x / (x + 8)) * (1 + 0.05 * R(10).normal(size=16))
    assert "lack of fit" not in failed(x, y, engine=engine)


def test_nuts_answers_only_for_the_model_that_it_sampled():
    x = np.array([10, 8, 13, 9, 11, 14, 6, 4, 12, 7, 5.0])  # Anscombe's second set
    y = [9.14, 8.14, 8.74, 8.77, 9.26, 8.10, 6.13, 3.10, 9.13, 7.26, 4.74]
    assert named(bc.fit(x, y, seed=1).checks, "exact answer").passed


def test_the_digits_of_an_equation_serve_where_the_error_is_least():
    rng, x = R(17), np.linspace(0, 0.75, 30)
    y = 1e-12 * np.expm1(x / 0.035) * (1 + 0.02 * rng.normal(size=30))
    review = fast(x, y + 1e-11 * rng.normal(size=30))._review
    best = review.best
    assert best.err.max() > 1e5 * best.err.min()
    assert (np.abs(review.equation(best.x) - best.values) < 0.05 * best.err).all()


@pytest.mark.parametrize(
    ("shift", "passed", "words"),
    [(0, True, "within curve_err"), (1.5, True, "1.5 times curve_err"), (5, False, "95% band")],
)
def test_the_distance_of_the_equation_from_the_drawn_curve_is_told(shift, passed, words):
    x, y = np.arange(50.0), R(0).normal(size=50)
    fit = fast(x, y, order=0, noise="gaussian")
    review = Review(fit._fitted)
    moved = fast(x, y + shift * fit._review.best.err[0], order=0, noise="gaussian")
    vars(review)["equation"] = moved._review.equation
    check = named(review.checks, "equation")
    assert check.passed == passed
    assert words in check.message
    assert "float" not in check.message

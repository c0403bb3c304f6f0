"""`prior=earlier_fit`."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayescurve as bc

X = np.linspace(0, 5, 24)
NOISE = np.random.default_rng(0).normal(0, 0.05, 24)
Y = 1 + 3 * np.exp(-X / 1.5) + NOISE
FIRST, SECOND = slice(0, None, 2), slice(1, None, 2)


def check(fit):
    return next(own for own in fit.checks if own.name == "earlier fit")


def decay(x, tau, a, c):
    return a * np.exp(-x / tau) + c


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"order": 3, "prior": "flat"},
        {"basis": "polynomial", "noise": "robust"},
        {"order": 2, "x_transform": "sqrt", "y_transform": "log", "through": (0, 4)},
        {"law": decay, "priors": {"tau": pm.LogNormal.dist(0, 1), "c": (0, 5)}},
        {"law": "c + a*exp(-x**2/tau)", "through": (0, 4), "x_transform": "sqrt"},
    ],
)
def test_two_halves_in_sequence_give_the_whole(options, tmp_path):
    bc.fit(X[FIRST], Y[FIRST], engine="fast", **options).save(tmp_path / "first.nc")
    second = bc.fit(X[SECOND], Y[SECOND], prior=tmp_path / "first.nc", engine="fast")
    whole = bc.fit(X, Y, engine="fast", **options)
    found, expected = second.predict(X[1:]), whole.predict(X[1:])
    # A law is resampled from 4,000 draws, whose median errs by about 0.02 of its err.
    assert (abs(found["estimate"] - expected["estimate"]) < 0.15 * expected["curve_err"]).all()
    assert_allclose(found["curve_err"], expected["curve_err"], rtol=0.12)
    assert list(second.parameters.index) == list(whole.parameters.index)
    assert (second.n, len(second.residuals), check(second).passed) == (12, 12, True)


def test_it_is_the_conjugate_update_of_the_earlier_posterior():
    options = {"sigma": 0.05, "engine": "exact"}
    first = bc.fit(X[FIRST], Y[FIRST], order=2, prior="flat", **options)
    second = bc.fit(X[5:6], Y[5:6], prior=first, **options)
    row, before = X[5] ** np.arange(3), np.linalg.inv(first.covariance)
    after = np.linalg.inv(before + np.outer(row, row) / 0.05**2)
    mean = after @ (before @ first.coefficients["estimate"] + row * Y[5] / 0.05**2)
    assert_allclose(second.covariance, after, rtol=1e-8)
    assert_allclose(second.coefficients["estimate"], mean, rtol=1e-6)


def test_a_chain_of_saved_fits_with_dates_keeps_every_row(tmp_path):
    dates = pd.Timestamp("2024-03-01") + pd.to_timedelta(np.round(X**3 * 24), "h")
    fit = bc.fit(dates[12:], Y[12:], order=3, engine="exact")
    for part in slice(5, 12), slice(5):  # the last spans hours, and all lie before the first
        bc.fit(dates[part], Y[part], prior=fit, engine="exact").save(tmp_path / "fit.nc")
        fit = bc.load(tmp_path / "fit.nc")
    whole = bc.fit(dates, Y, order=3, engine="exact")
    assert_allclose(fit.predict(dates)["estimate"], whole.predict(dates)["estimate"], rtol=1e-6)
    assert "5 rows used, besides the 19 of the earlier fit" in fit.summary()


def test_named_inputs_pair_up_by_name():
    frame = pd.DataFrame({"a": X, "b": np.cos(3 * X), "y": X - 2 * np.cos(3 * X) + NOISE})
    first = bc.fit(["a", "b"], "y", data=frame[FIRST], order=1, engine="exact")
    second = bc.fit(["b", "a"], "y", data=frame[SECOND], prior=first, engine="exact")
    assert_allclose(second.coefficients["estimate"], [0, 1, -2], atol=0.07)


@pytest.mark.parametrize(
    ("y", "words"),
    [(Y + 0.06 * X, "above its curve"), (Y - 0.3, "below its curve"), (Y + 6 * NOISE, "scatter")],
)
def test_rows_that_contradict_it_fail_the_check(y, words):
    y = y - (words == "scatter") * 6 * np.polyval(np.polyfit(X[SECOND], NOISE[SECOND], 2), X)
    first = bc.fit(X, Y - NOISE + NOISE[::-1], law="decay", engine="fast")
    found = check(bc.fit(X[SECOND], y[SECOND], prior=first, engine="fast"))
    assert not found.passed
    assert words in found.message


def test_each_group_takes_the_prior():
    first = bc.fit(X[FIRST], Y[FIRST], order=3, noise="gaussian", engine="exact")
    fits = bc.fit_many(X[1:6:2], np.c_[Y[1:6:2], Y[1:6:2] + 1], prior=first)
    assert fits.table["n"].tolist() == [3, 3]
    assert ["earlier fit" in own for own in fits.table["checks"]] == [False, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": 3}, "the earlier fit has order=2"),
        ({"y_transform": "log"}, "has no y_transform"),
        ({"y": Y}, "would count twice"),
        ({"x": np.r_[X, 6], "y": np.r_[Y, 1]}, "would count twice"),
        ({"sigma": 0.1}, "the new rows have sigma"),
        ({"x": pd.date_range("2024", periods=24)}, "the new x is time"),
        ({"prior": "no-such-file.nc"}, "'smooth', 'ridge', 'flat', an earlier fit"),
    ],
)
def test_what_cannot_follow_from_it_is_refused(options, message):
    first = bc.fit(X, Y, order=2, engine="exact")
    with pytest.raises(bc.InputError, match=message):
        bc.fit(**{"x": X, "y": Y + 0.01, "prior": first} | options)


def test_a_stream_cannot_take_it():
    with pytest.raises(bc.InputError, match="all rows at once"):
        bc.fit_stream([(X, Y)], prior=bc.fit(X, Y, order=2, engine="exact"))


@pytest.mark.long
def test_rows_from_the_same_curve_seldom_fail_the_check():
    rng, count, failed = np.random.default_rng(1), 600, 0
    for _ in range(count):
        first = bc.fit(X[FIRST], X[FIRST] + rng.normal(0, 1, 12), order=1, engine="exact")
        second = bc.fit(X[:8], X[:8] + rng.normal(0, 1, 8), prior=first, engine="exact")
        failed += not second._fitted.assumptions[0].passed
    assert failed <= stats.binom.isf(1e-4, count, 0.005)

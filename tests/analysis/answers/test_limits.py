"""Limits agree with DIN 32645 and with closed forms, and keep their error rates."""

import montecarlo as mc
import numpy as np
import pandas as pd
import pytest
from limits import rates
from scipy import optimize, stats

import bayescurve as bc

X = np.repeat(np.arange(8.0), 3)
NOISE = np.random.default_rng(0).normal(size=len(X))
Y = 5 + 2 * X + 0.3 * NOISE
CLASSICAL = {"order": 1, "prior": "flat", "noise": "gaussian", "engine": "exact"}


def by_the_book(x, y, alpha=0.05, beta=0.05, k=3, readings=1):
    """The formulas of the calibration method, from least squares."""
    line, n = stats.linregress(x, y), len(x)
    sd = np.sqrt(np.sum((y - line.intercept - line.slope * x) ** 2) / (n - 2)) / abs(line.slope)

    def margin(at, rate):
        leverage = 1 / n + (at - x.mean()) ** 2 / (n * x.var())
        return stats.t.isf(rate, n - 2) * sd * np.sqrt(1 / readings + leverage)

    decision = margin(0, alpha)
    detection = optimize.brentq(lambda at: at - decision - margin(at, beta), 0, x.max())
    quantification = optimize.brentq(lambda at: at - k * margin(at, alpha / 2), 0, x.max())
    found = np.array([decision, detection, quantification])
    return np.c_[found, line.intercept + line.slope * found]


def test_the_example_of_din_32645(shared):
    table = pd.read_csv(shared / "worked" / "din32645.csv")
    limits = bc.fit("x", "y", data=table, **CLASSICAL).limits(0.01, 0.01)
    assert list(limits.index) == ["decision", "detection", "quantification"]
    np.testing.assert_allclose(limits["x"], [0.0698, 0.1329, 0.2120], atol=6e-5)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("readings", [1, 3])
def test_a_rising_or_falling_line_has_the_classical_limits(sign, readings):
    limits = bc.fit(X, sign * Y, **CLASSICAL).limits(0.02, 0.1, 0.2, readings=readings)
    expected = by_the_book(X, sign * Y, 0.02, 0.1, 5, readings)
    np.testing.assert_allclose(limits[["x", "y"]], expected, rtol=1e-5)
    assert not limits["extrapolated"].any()
    assert set(limits["note"]) == {""}


@pytest.mark.parametrize(("name", "back"), [("log", np.exp), ("reciprocal", np.reciprocal)])
def test_under_a_transform_they_are_those_of_the_transformed_line(name, back):
    limits = bc.fit(X, back(Y), y_transform=name, **CLASSICAL).limits()
    x, y = by_the_book(X, Y).T
    np.testing.assert_allclose(limits[["x", "y"]], np.c_[x, back(y)], rtol=1e-5)


def test_stated_sigmas_set_the_noise_at_each_limit():
    sigma = 0.1 + 0.1 * X
    limits = bc.fit(X, 5 + 2 * X + sigma * NOISE, sigma=sigma, **CLASSICAL).limits()
    line, covariance = np.polyfit(X, 5 + 2 * X + sigma * NOISE, 1, w=1 / sigma, cov="unscaled")
    at = np.array([0, *limits["x"][1:]])
    design = np.c_[at, np.ones(3)]
    sd = np.sqrt((0.1 + 0.1 * at) ** 2 + np.vecdot(design @ covariance, design))
    critical, z = line[1] + stats.norm.isf(0.05) * sd[0], stats.norm.isf([0.05, 0.025])
    assert limits.loc["decision", "y"] == pytest.approx(critical)
    assert np.polyval(line, at[1]) - z[0] * sd[1] == pytest.approx(critical)
    assert z[1] * sd[2] / line[0] == pytest.approx(at[2] / 3)


@pytest.mark.parametrize(
    "keywords",
    [
        {"law": "logistic4", "noise": "proportional"},
        {"order": 3, "noise": "robust"},
        {"order": 3, "noise": "varying"},
    ],
    ids=lambda keywords: keywords["noise"],
)
def test_a_competitive_assay_has_the_limits_of_its_own_band_when_loaded(keywords, tmp_path):
    y = (0.2 + 2 / (1 + (X / 3) ** 1.5)) * (1 + 0.03 * NOISE)
    bc.fit(X, y, engine="fast", draws=100, **keywords).save(tmp_path / "fit.nc")
    fit = bc.load(tmp_path / "fit.nc")
    limits = fit.limits()
    blank, sample = fit.predict([0, limits.loc["detection", "x"]], prob=0.9).itertuples()
    assert limits.loc["decision", "y"] == pytest.approx(blank.obs_lower, rel=1e-5)
    assert sample.obs_upper == pytest.approx(blank.obs_lower, rel=1e-5)
    assert limits["x"].is_monotonic_increasing
    np.testing.assert_allclose(limits["y"], fit.predict(limits["x"])["estimate"], rtol=1e-5)


def test_without_a_blank_rare_curves_do_not_set_the_limits():
    x = np.repeat([1, 2, 5, 10, 50, 100, 500, 1000.0], 3)
    limits = bc.fit(x, 100 * x * (1 + 0.05 * NOISE), noise="proportional", engine="fast").limits()
    # The lowest standard is read to 5%, so every limit lies below it.
    assert limits["x"].between(0, 1).all()
    assert limits["extrapolated"].all()
    assert "no standard is a blank" in limits.loc["decision", "note"]


def test_limits_that_are_not_reached_or_not_kept_say_so():
    flat = bc.fit(X, NOISE, **CLASSICAL).limits()
    assert flat[["x", "y"]].isna().all(axis=None)
    assert set(flat["note"]) == {"not reached within the standards"}
    rough = bc.fit(X, Y, **CLASSICAL).limits(precision=0.01)
    assert rough["x"].isna().tolist() == [False, False, True]

    hook = bc.fit(X, X * (7 - X) + 0.3 * NOISE, **CLASSICAL | {"order": 2}).limits()
    assert hook["x"].between(0, 0.5).all()
    assert "a higher x can be missed" in hook.loc["detection", "note"]
    loose = bc.fit(X, Y, **CLASSICAL).limits(precision=0.9)
    assert loose.loc["quantification", "x"] == loose.loc["detection", "x"]


def test_a_blank_elsewhere_moves_the_limits_with_it():
    moved = bc.fit(X + 100, Y, **CLASSICAL).limits(blank=100)
    np.testing.assert_allclose(moved["x"] - 100, by_the_book(X, Y)[:, 0], rtol=1e-5)
    on_log = bc.fit(np.exp(X), Y, x_transform="log", **CLASSICAL).limits(blank=1)
    np.testing.assert_allclose(np.log(on_log["x"][:2]), by_the_book(X, Y)[:2, 0], rtol=1e-5)


@pytest.mark.parametrize(
    ("x", "keywords", "asked", "message"),
    [
        (X + 1, {"x_transform": "log"}, {}, "log scale of x has no blank at 0: set blank"),
        (X - 7, {}, {}, "no standard lies above the blank"),
        (pd.to_datetime(X, unit="D"), {}, {}, "holds dates"),
        (np.c_[X, NOISE], {}, {}, "needs a single x"),
        (X, {}, {"false_positive": 5}, "false_positive must be a probability"),
        (X, {}, {"precision": 33}, "precision must be a share"),
        (X, {}, {"readings": 0}, "readings must be a whole number"),
        (X, {}, {"blank": np.nan}, "blank must be a finite number"),
    ],
)
def test_refusals(x, keywords, asked, message):
    with pytest.raises(bc.InputError, match=message):
        bc.fit(x, Y, **CLASSICAL | keywords).limits(**asked)


@pytest.mark.parametrize(
    ("case", "count"),
    [
        ("even, classical", 60),
        pytest.param("even, default", 100, marks=pytest.mark.long),
        pytest.param("proportional, given, 15 blanks", 200, marks=pytest.mark.long),
    ],
)
def test_blanks_and_samples_at_the_limit_are_mistaken_at_the_stated_rates(case, count):
    found = rates(case, count)[:, :2]
    mc.assert_within(found.mean(axis=0), 0.05, found.std(axis=0) / np.sqrt(count))

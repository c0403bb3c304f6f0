"""Inputs that trip other curve-fitting tools, with their right values."""

import datetime as dt

import montecarlo as mc
import numpy as np
import pandas as pd
import polars as pl
import pytest

import bayescurve as bc
from bayescurve.models.selection import comparison, odds

X, Y = np.arange(6.0), np.array([1.1, 2.9, 5.2, 6.8, 9.1, 10.9])
LINE = {"order": 1, "prior": "flat", "engine": "exact"}
BANDS = ["estimate", "curve_lower", "curve_upper", "obs_lower", "obs_upper"]
both_engines = pytest.mark.parametrize("engine", ["exact", "nuts"])


def near(value, tolerance=1e-6):
    return pytest.approx(value, abs=tolerance)


def test_weighted_mean():
    row = bc.fit([0, 1], [0, 10], sigma=[1, 2], **LINE | {"order": 0}).coefficients.loc[0]
    assert (row.estimate, row.err) == near((2.0, 0.894427))


@pytest.mark.parametrize("factor", [1, 2])
def test_absolute_sigma_sets_the_errors(factor):
    table = bc.fit(X, Y, sigma=0.1 * factor, **LINE).coefficients
    assert list(table.estimate) == near([1.057143, 1.977143])
    assert table.err[1] == near(0.023905 * factor)


def test_relative_sigmas_have_no_scale():
    one, twenty = (
        bc.fit(X, Y, sigma=np.full(6, s), sigma_mode="relative", **LINE).predict(X) for s in (1, 20)
    )
    pd.testing.assert_frame_equal(one, twenty)
    pd.testing.assert_frame_equal(one, bc.fit(X, Y, **LINE).predict(X))


def test_a_new_reading_has_its_own_sigma():
    row = bc.fit(X, Y, sigma=0.1, **LINE).predict(2.5, sigma=0.5).iloc[0]
    assert (row.curve_err, row.obs_err) == near((0.040825, 0.501664))


def test_unequal_sigmas_are_interpolated_for_a_new_reading():
    table = bc.fit(X[::-1], Y[::-1], sigma=(1 + X[::-1]) / 10, **LINE).predict([-3, 2.5, 9])
    assert list(np.sqrt(table.obs_err**2 - table.curve_err**2)) == near([0.1, 0.35, 0.6])


def band_errors(fit, x):
    """(n, 5) the Monte Carlo errors of `BANDS`, where x holds the fit's own rows."""
    curve = mc.summary_errors(mc.curve_draws(fit, x))
    reading = mc.summary_errors(fit.idata.posterior_predictive.t)
    ends = [band[end] for band in (curve, reading) for end in ("lower", "upper")]
    return np.column_stack([curve["estimate"], *ends])


@both_engines
@pytest.mark.parametrize(("factor", "shift"), [(1e6, 0), (1e-9, 0), (1, 1000)])
def test_units_and_origin(engine, factor, shift):
    plain, moved = bc.fit(X, Y, engine=engine), bc.fit(X + shift, Y * factor, engine=engine)
    expected, found = plain.predict(X), moved.predict(X + shift)[BANDS] / factor
    if engine == "exact":
        assert abs(found - expected[BANDS]).max().max() < 1e-6 * expected.curve_err.min()
    else:
        # Rounding may send the chains along different paths, which makes them two runs.
        errors = band_errors(plain, X), band_errors(moved, X + shift) / factor
        mc.assert_within(found, expected[BANDS], *errors)
    assert moved.order == plain.order == 1
    assert f"{moved.coefficients.estimate[1]:.2e}"[:3] in moved.summary()


@pytest.mark.parametrize("seed", range(12))
def test_the_answer_follows_any_change_of_units_origin_and_row_order(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(5, 80))
    x = rng.uniform(-1, 1, n)
    y = np.sin(rng.uniform(1, 6) * x) + 10 ** rng.uniform(-3, 0) * rng.standard_normal(n)
    mode = [None, "absolute", "relative", "extra"][seed % 4]
    sigma, at = rng.uniform(0.1, 0.3, n), np.linspace(-1.1, 1.1, 7)
    kx, ky = rng.choice([-1, 1], 2) * 10 ** rng.uniform(-12, 12, 2)
    x0, y0 = rng.normal(0, 300, 2)

    def fit(x, y, sigma):
        stated = {"sigma": sigma, "sigma_mode": mode} if mode else {}
        return bc.fit(x, y, engine="exact", **stated)

    if kx < 0:
        # By design, the prior favours detail at low x, and light models are thinned in order of x.
        monkeypatch.setitem(odds.CURVES, "end", odds.CURVES["start"])
        monkeypatch.setattr(comparison, "GRAIN", 0.002)
        monkeypatch.setattr(comparison, "MOST_MODELS", 60)
    rows = rng.permutation(n)
    plain = fit(x, y, sigma)
    moved = fit(kx * (x[rows] + x0), ky * (y[rows] + y0), abs(ky) * sigma[rows])
    a, b = plain.predict(at), moved.predict(kx * (at + x0))
    np.testing.assert_allclose(moved.order_probs, plain.order_probs, atol=1e-4)
    # A mirrored x swaps two shapes, and the thinning of light components then differs a little.
    tolerance = 1e-3 if kx > 0 else 2e-2
    assert (abs(b.estimate / ky - y0 - a.estimate) < tolerance * a.curve_err).all()
    np.testing.assert_allclose(b.obs_err / abs(ky), a.obs_err, rtol=tolerance)


@both_engines
def test_timestamps_as_numbers(engine):
    x = 1.7e9 + np.arange(21)
    u = (x - x[10]) / 10
    fit = bc.fit(x, u**3 - u, engine=engine)
    assert fit.order == 3
    assert abs(fit.predict(x).estimate - (u**3 - u)).max() < 1e-6
    assert abs(eval(fit.equation(), {"x": x}) - (u**3 - u)).max() < 1e-6


def test_through_a_point():
    slope = bc.fit(X, Y, sigma=0.1, through=(0, 0), **LINE).coefficients.loc[1]
    assert (slope.estimate, slope.err) == near((2.265455, 0.013484))


@both_engines
@pytest.mark.parametrize("prior", [{}, {"alpha": 0.1}, {"prior": "flat", "order": 2}])
@pytest.mark.parametrize("point", [(0, 0), (7.3, 15.1)])
def test_the_fixed_point_is_met_exactly(engine, prior, point):
    row = bc.fit(X, Y, through=point, engine=engine, **prior).predict(point[0]).iloc[0]
    assert (row.estimate, row.curve_lower, row.curve_upper) == (point[1],) * 3
    assert row.obs_err > 0


DAYS = pd.date_range("2024-01-01", periods=10)


@pytest.mark.parametrize(
    "days", [DAYS, DAYS.to_numpy("datetime64[D]"), list(DAYS.date), pl.Series(list(DAYS.date))]
)
@pytest.mark.parametrize(
    "when",
    [np.datetime64("2024-01-06", unit) for unit in ("D", "h", "s", "ns")]
    + ["2024-01-06", dt.date(2024, 1, 6), pd.Timestamp("2024-01-06")],
)
def test_dates(days, when):
    row = bc.fit(days, range(10), **LINE).predict(when).iloc[0]
    assert (row.x, row.estimate) == (pd.Timestamp("2024-01-06"), near(5))


def test_the_slope_of_dates_is_per_day():
    fit = bc.fit(DAYS, range(10), **LINE)
    assert fit.coefficients.estimate[1] == near(1)
    assert "days since 2024-01-01" in fit.summary()
    with pytest.raises(bc.InputError, match="must hold dates"):
        fit.predict(5)


def test_time_zones_and_durations():
    fit = bc.fit(DAYS.tz_localize("Europe/Berlin"), range(10), **LINE)
    assert fit.predict(pd.Timestamp("2024-01-05 23:00", tz="UTC")).estimate[0] == near(5)
    with pytest.raises(bc.InputError, match="Europe/Berlin"):
        fit.predict("2024-01-06")
    with pytest.raises(bc.InputError, match=r"row 1.*time zone"):
        fit.predict(["2024-01-02T00:00+01:00", "2024-01-03T00:00"])
    assert fit.predict(["2024-01-02T00:00+01:00", "2024-01-02T23:00Z"]).estimate[1] == near(2)
    clock = bc.fit([dt.time(hour) for hour in range(10)], range(10), **LINE)
    assert clock.predict(dt.timedelta(minutes=90)).estimate[0] == near(1.5)


@pytest.mark.parametrize("column", [0, 1])
@pytest.mark.parametrize(
    "container",
    [
        list,
        iter,
        lambda v: np.array(v, float),
        lambda v: pd.Series(v, dtype="Float64"),
        lambda v: pl.Series(v),
        lambda v: np.ma.array([99 if a is None else a for a in v], mask=[a is None for a in v]),
    ],
)
def test_a_missing_value_leaves_its_row_out(column, container):
    table = [X.tolist(), Y.tolist()]
    table[column][2] = None
    fit = bc.fit(*map(container, table), **LINE)
    assert list(fit.coefficients.estimate) == near([1.002326, 1.983721])
    assert (fit.n, list(fit.residuals.index)) == (5, [0, 1, 3, 4, 5])
    assert "1 row" in fit.summary()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, dict])
def test_columns_by_name(frame):
    data = frame({"volts": X, "kelvin": Y, "u": np.full(6, 0.1)})
    assert bc.fit("volts", "kelvin", sigma="u", data=data, **LINE).coefficients.err[1] == near(
        0.023905
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [1, 2, np.inf, 4, 5, 6]}, "column 'y', row 2: inf is not finite"),
        ({"x": [1, 2, 3, "four", 5, 6]}, "column 'x', row 3: 'four' is not a number"),
        ({"sigma": [1, 0, 1, 1, 1, 1]}, "column 'sigma', row 1"),
        ({"sigma": -1}, "sigma must be a finite number above 0"),
        ({"sigma": np.ones((6, 6))}, "not a usable covariance"),
        ({"y": Y[:5]}, "'x' has 6 rows but column 'y' has 5"),
        ({"y": Y + 1j}, "not a real number"),
        ({"x": [], "y": []}, "no row"),
        ({"x": "volts", "data": {"v": X}}, "no column 'volts'"),
        ({"x": pd.Series(X, index=X + 1), "y": pd.Series(Y, index=6 - X)}, "different row labels"),
        ({"x": pd.Series(X), "y": pd.Series(Y)[::-1]}, "different row labels"),
        ({"x": None}, "must be a list"),
        ({"x": 1_700_000_000_000_000_000 + 100 * np.arange(6)}, "more digits than a float"),
        ({"order": -1}, "order.* must be a whole number"),
        ({"order": 2.5}, "order.* must be a whole number"),
        ({"order": 10**6}, "from 0 to 100"),
        ({"draws": 10**9}, "draws"),
        ({"alpha": 0}, "alpha must be a finite number above 0"),
        ({"alpha": 1, "prior": "flat", "order": 1}, "ridge prior"),
        ({"beta": 1, "sigma": 1}, "give one of them"),
        ({"prior": "flat"}, "give an order"),
        ({"order": 2, "max_order": 5}, "max_order"),
        ({"sigma_mode": "relative"}, "needs sigma"),
        ({"engine": "gibbs"}, "'nuts', 'exact'"),
        ({"through": 0}, "one point"),
        ({"x": np.ones(6)}, "every x is the same"),
        ({"x": [1], "y": [2]}, "every x is the same"),
        ({"x": [1, 2], "y": [2, 3]}, "at least 3"),
        ({"x": X // 2, "order": 3, "prior": "flat"}, "as many well-separated values of x as terms"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises(bc.InputError, match=message):
        bc.fit(**{"x": X, "y": Y, "engine": "exact"} | change)


@both_engines
def test_the_printed_equation_redraws_the_curve(engine):
    s = np.arange(-5, 6)
    fit = bc.fit(2005 + s, 3 + 0.5 * s + 0.123456 * s**2, engine=engine)
    assert eval(fit.equation(), {"x": 2005}) == near(3)


def test_coefficients_far_from_the_origin_belong_together():
    rng = np.random.default_rng(0)
    x = np.arange(1980, 2021)
    fit = bc.fit(x, np.sin((x - 2000) / 9) + 0.1 * rng.standard_normal(41), order=4)
    table = fit.predict(x)
    for curve in np.polyval(fit.coefficients.estimate[::-1], x), eval(fit.equation(), {"x": x}):
        assert (abs(curve - table.estimate) < 0.2 * table.curve_err).all()


def test_evidence_and_map():
    fit = bc.fit(X, Y, order=1, alpha=1, beta=100, engine="exact")
    assert fit.log_evidence == near(-6.688293)
    assert list(fit.coefficients["map"]) == near([1.054445, 1.977519])


@both_engines
@pytest.mark.parametrize("level", [7, 0])
def test_constant_y(engine, level):
    fit = bc.fit(X, np.full(6, level), engine=engine)
    assert fit.order == 0
    assert fit.predict([0, 2.5])[BANDS].to_numpy() == near(level, 1e-9)
    assert fit.coefficients.notna().all().all()
    assert "no noise was seen" in fit.summary().lower()


def test_tiny_tables_with_a_stated_sigma():
    assert bc.fit([1], [2], sigma=0.1, order=0, engine="exact").predict(1).curve_err[0] == near(0.1)
    assert bc.fit([0, 1], [2, 4], sigma=0.1, **LINE).predict(0.5).estimate[0] == near(3)


@both_engines
def test_three_levels_leave_room_between_them(engine):
    x = np.repeat([0, 0.5, 1], 6)
    y = x / (0.2 + x) + 0.005 * np.random.default_rng(0).standard_normal(18)
    row = bc.fit(x, y, engine=engine).predict(0.25).iloc[0]
    assert row.curve_lower < 0.556 < row.curve_upper


def test_a_far_out_x():
    rng = np.random.default_rng(0)
    x = np.append(np.linspace(0, 1, 40), 100)
    y = np.sin(2 * np.pi * x) + 0.05 * rng.standard_normal(41)
    fit, dense = bc.fit(x, y, engine="exact"), bc.fit(x[:-1], y[:-1], engine="exact")
    errors = [(f.predict(x[:-1]).estimate - np.sin(2 * np.pi * x[:-1])).std() for f in (fit, dense)]
    assert errors[0] < 1.5 * errors[1] or not all(check.passed for check in fit.checks)
    assert list(fit.predict([0.5, 50, 100]).extrapolated) == [False, True, False]


@pytest.mark.long
@pytest.mark.parametrize("n", [3, 4])
def test_a_handful_of_rows_gets_wide_bands(n):
    rng, covered = np.random.default_rng(n), []
    for _ in range(100):
        x = np.linspace(0, 1, n)
        fit = bc.fit(x, np.exp(x) + 0.1 * rng.standard_normal(n), engine="exact")
        row = fit.predict(0.4).iloc[0]
        covered.append(row.curve_lower < np.exp(0.4) < row.curve_upper)
    assert np.mean(covered) > 0.9
    assert any("sigma" in c.message and "order" in c.message for c in fit.checks if not c.passed)


@both_engines
def test_a_prediction_does_not_depend_on_its_companions(engine):
    fit = bc.fit(X, Y, sigma=0.1 + X / 50, engine=engine)
    alone = fit.predict(2.5)
    for others in np.linspace(-1, 6, 5), np.linspace(-1, 6, 199):
        table = fit.predict(np.append(2.5, others))
        pd.testing.assert_frame_equal(table[:1], alone, rtol=1e-9)
        assert list(table.extrapolated[1:]) == list((others < 0) | (others > 5))
    assert fit.predict([]).empty


def test_a_fit_is_immutable():
    x, y = X.copy(), Y.copy()
    fit = bc.fit(x, y, engine="exact")
    before = fit.equation()
    x[:], y[:] = 0, 0
    table = fit.coefficients
    table.loc[0, "estimate"] = 99
    assert fit.equation() == before
    assert fit.coefficients.estimate[0] != 99
    assert list(fit.residuals.y) == list(Y)
    with pytest.raises(AttributeError):
        fit.order = 3


MANY = np.append([0.0, 2.0, 2.0], np.random.default_rng(0).uniform(-0.5, 5.5, 4000))
FEW = MANY[:150]


@pytest.mark.parametrize(
    ("options", "new_sigma"),
    [
        ({"engine": "exact"}, None),
        ({"engine": "exact"}, 0.3),
        ({"engine": "exact", "sigma": 0.1 + X % 2 / 5, "through": (0, 1)}, None),
        ({"engine": "exact", "y_transform": "reciprocal"}, None),
    ],
)
def test_very_many_points_get_the_answers_of_a_few(options, new_sigma):
    fit = bc.fit(X, Y, **options)
    many, few = (fit.predict(at, sigma=new_sigma)[:150] for at in (MANY, FEW))
    allowed = 1e-5 * np.nan_to_num(few.curve_err.to_numpy()[:, None], posinf=0)
    assert np.isclose(many[BANDS], few[BANDS], rtol=1e-9, atol=allowed).all()
    if "y_transform" not in options:
        many, few = (fit.derivative(at)[:150] for at in (MANY, FEW))
        assert (abs(many.upper - few.upper) < 1e-5 * few.err).all()


def test_very_many_points_get_the_answers_of_a_few_from_plain_draws():
    """Quantiles of draws are rough in x, by chance, and interpolation smooths that away."""
    fit = bc.fit(X, Y, order=2, prior="flat", sigma=0.1)
    many, few = (fit.predict(at)[:150] for at in (MANY, FEW))
    errors = mc.summary_errors(mc.curve_draws(fit, FEW))
    mc.assert_within(many.estimate, few.estimate, errors["estimate"])
    for end in ("lower", "upper"):
        mc.assert_within(many[f"curve_{end}"], few[f"curve_{end}"], errors[end])
        # A reading's band is smooth whatever the draws, so this is the interpolation's own error.
        assert (abs(many[f"obs_{end}"] - few[f"obs_{end}"]) < 0.02 * few.curve_err).all()
    many, few = (fit.derivative(at)[:150] for at in (MANY, FEW))
    slopes = mc.coefficient_draws(fit)[..., 1:] @ [np.ones(150), 2 * FEW]
    mc.assert_within(many.upper, few.upper, mc.mcse(slopes, "quantile", 0.975))

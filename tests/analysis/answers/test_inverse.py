"""`solve` and `extrema`."""

import tracemalloc
from dataclasses import replace
from functools import partial

import montecarlo as mc
import numpy as np
import pandas as pd
import pytest
from answers import coverage
from numpy.testing import assert_allclose
from scipy import stats

import bayescurve as bc
from bayescurve.analysis.answers import inverse
from bayescurve.models.selection.alternatives import with_noise

ENGINES = ["exact", "nuts"]
SUMMARY = ["estimate", "err", "lower", "upper"]
X = np.linspace(1, 5, 30)
NOISE = np.random.default_rng(0).standard_normal(30)
RISING = 1 + np.log(X) + 0.02 * NOISE
WAVE = 2 + np.sin(1.3 * X) + 0.02 * NOISE
SIGMAS = 0.01 * X
KINDS = {
    "default": {},
    "nuts": {"engine": "nuts"},
    "ridge": {"alpha": 0.1, "order": 4},
    "plain draws": {"alpha": 0.1, "beta": 2500, "order": 4, "engine": "nuts"},
    "sigmas": {"sigma": SIGMAS},
    "relative": {"sigma": X, "sigma_mode": "relative"},
    "extra": {"sigma": 0.01, "sigma_mode": "extra"},
    "covariance": {"sigma": 4e-4 * np.eye(30) + 1e-4},
    "through": {"through": (1, 1)},
    "powers": {"powers": [0, 1, 3], "x_transform": "log"},
    "reciprocal": {"y_transform": "reciprocal"},
    "mirrored": {"x_transform": "reciprocal", "y_transform": "log"},
    "sqrt": {"x_transform": "sqrt", "y_transform": "sqrt"},
    "spline": {"basis": "spline"},
    "fourier": {"basis": "fourier", "period": 20, "order": 2},
}


def exact(x, y, **options):
    return bc.fit(x, y, **{"basis": "polynomial", "engine": "exact"} | options)


def line(x, y, **options):
    return exact(x, y, order=1, prior="flat", **options)


def parabola(engine="exact"):
    x = np.arange(7.0)
    return bc.fit(x, 1 + 6 * x - x**2, sigma=0.1, order=2, prior="flat", engine=engine)


def fieller(x, y, reading, count, prob):
    """The classical estimate and inversion interval for a straight line."""
    n, centred = len(x), x - x.mean()
    slope = centred @ y / (centred @ centred)
    variance = np.sum((y - y.mean() - slope * centred) ** 2) / (n - 2)
    spread, rise = variance * stats.t.ppf((1 + prob) / 2, n - 2) ** 2, reading - y.mean()
    constant = rise**2 - spread * (1 / n + (1 / count if count else 0))
    ends = np.roots([slope**2 - spread / (centred @ centred), -2 * slope * rise, constant])
    return x.mean() + np.array([rise / slope, *np.sort(ends)])


@pytest.mark.parametrize(
    ("name", "y", "readings", "prob", "lower", "upper"),
    [
        ("arsenic", 3, 1, 0.9, 2.6035, 3.2587),
        ("crystal", 5, None, 0.9, 8.65, 11.05),
        ("massart_ex1", 15, 1, 0.95, 0.967, 10.837),
        ("massart_ex1", 90, 1, 0.95, 39.195, 49.068),
        ("massart_ex1", 90, 5, 0.95, 40.942, 47.322),
        ("din32645", 3500, 1, 0.99, 0.02648, 0.17699),
    ],
)
def test_worked_calibrations(shared, name, y, readings, prob, lower, upper):
    table = pd.read_csv(shared / "worked" / f"{name}.csv")
    (ends,) = line(table["x"], table["y"]).solve(y, readings, prob)[["lower", "upper"]].to_numpy()
    assert_allclose(ends, [lower, upper], rtol=0, atol=0.002 * (upper - lower))


def test_the_worked_thermometer(shared):
    table = pd.read_csv(shared / "worked" / "gum_h3.csv")
    fit, t = line(table["x"], table["y"]), stats.t.ppf(0.975, 9)
    at = fit.predict([20, 30])[["curve_lower", "curve_upper"]].to_numpy()
    slope = fit.derivative(20)[["lower", "upper"]].to_numpy()
    published = [(-0.1712, 0.0029), (-0.1494, 0.0041), (0.00218, 0.00067)]
    for ends, (value, error) in zip([*at, *slope], published, strict=True):
        assert_allclose(ends, [value - t * error, value + t * error], 0, 0.02 * 2 * t * error)


@pytest.mark.parametrize("slope", [1, -1])
@pytest.mark.parametrize("count", [1, 4, None])
@pytest.mark.parametrize("prob", [0.5, 0.95, 0.9999])
def test_a_line_gives_the_classical_interval_up_to_both_ends_of_its_range(slope, count, prob):
    x, y = X[::3], slope * X[::3] + 0.2 * NOISE[::3]
    fit = line(x, y)
    readings = fit.predict([x[0], 2.2, x[-1]])["estimate"]
    table = fit.solve(readings, count, prob)
    expected = np.array([fieller(x, y, reading, count, prob) for reading in readings])
    miss = np.abs(table[["estimate", "lower", "upper"]].to_numpy() - expected)
    assert (miss < 5e-4 * np.ptp(expected, axis=1, keepdims=True)).all()
    assert_allclose(table["probability"][[0, 2]], 0.5, atol=1e-3)


@pytest.mark.parametrize("engine", ENGINES)
def test_two_solutions_are_listed_apart(engine):
    fit = parabola(engine)
    table = fit.solve(6)
    # To first order x errs as the reading and the curve do, over the slope of ±4.
    err = 0.1 * np.sqrt(1 + 2 / 7) / 4
    if engine == "exact":
        assert_allclose(table[["estimate", "err"]], [[1, err], [5, err]], rtol=0, atol=1e-4)
    else:
        draws = mc.curve_draws(fit, [1, 5]) / 4
        mc.assert_within(table["estimate"], [1, 5], mc.mcse(draws, "median"))
        mc.assert_within(table["err"], err, mc.mcse(draws, "sd"))
    assert_allclose(table["probability"], 1)
    assert (table["note"] == inverse.SEVERAL).all()


@pytest.mark.parametrize("engine", ENGINES)
def test_no_solution_is_said_so(engine):
    scatter = [1, 2, 3, 4, 5], [2, 4, 1, 5, 3]
    for table in (
        parabola(engine).solve(12),
        bc.fit(*scatter, engine=engine).solve(50),
        line(*scatter, engine=engine).solve(50),
        line(X, X + 0.02 * NOISE, engine=engine).solve(5.5),
    ):
        assert table["note"].tolist() == [inverse.NO_SOLUTION]
        assert table[SUMMARY].isna().all(axis=None)
        assert table["probability"][0] < 1e-3


@pytest.mark.parametrize("y", [9.8, 10, 10.15])
def test_near_a_maximum_it_is_the_distribution_of_the_roots_that_exist(y):
    design, rng = np.vander(np.arange(7.0), 3), np.random.default_rng(0)
    covariance = 0.01 * np.linalg.inv(design.T @ design)
    a, b, c = rng.multivariate_normal([-1, 6, 1], covariance, 200_000).T
    square = b**2 - 4 * a * (c + rng.normal(0, 0.1, len(c)) - y)
    real = square > 0
    left = (-b[real] + np.sqrt(square[real])) / (2 * a[real])
    row = parabola().solve(y).iloc[0]
    assert row["probability"] == pytest.approx(real.mean(), abs=4 * 0.5 / np.sqrt(len(a)))
    for column, p in {"estimate": 0.5, "lower": 0.025}.items():
        share = np.mean(left < row[column])
        assert share == pytest.approx(p, abs=4 * np.sqrt(p * (1 - p) / len(left)))
    assert row["upper"] == pytest.approx(3), "x = 3 can give this reading"
    assert row["note"] == inverse.MAY_TURN


def test_a_slope_that_may_be_zero_gives_no_bounds():
    table = line([1, 2, 3, 4, 5], [2, 4, 1, 5, 3]).solve(3)
    assert table[["lower", "upper"]].to_numpy().tolist() == [[-np.inf, np.inf]]
    assert table["note"][0] == inverse.UNBOUNDED


def test_constant_y_determines_no_x():
    fit = exact(X, np.full(30, 7.0))
    table = fit.solve([7, 8])
    assert table["note"].tolist() == [inverse.UNBOUNDED, inverse.NO_SOLUTION]
    assert table["estimate"].isna().all()
    assert fit.extrema().empty


def test_a_reading_on_a_plateau_bounds_x_on_one_side():
    x = np.geomspace(0.1, 1e4, 30)
    (row,) = line(x, 3 - 1 / x + 0.02 * NOISE, x_transform="reciprocal").solve(3).itertuples()
    assert 10 < row.lower < 50
    assert (row.upper, row.note) == (np.inf, inverse.ONE_SIDED)


def test_the_fixed_point_is_solved_exactly():
    table = line(X, 2 * X + 0.1 * NOISE, through=(0, 0)).solve(0, readings=None)
    assert_allclose(table[[*SUMMARY, "probability"]], [[0, 0, 0, 0, 1]], atol=1e-14)


def test_data_without_noise_keep_their_digits():
    table = exact(X, X**3).solve([2, 100])
    assert_allclose(table[["estimate", "lower", "upper"]].T, [np.cbrt([2, 100])] * 3, rtol=1e-12)


def test_high_orders_add_no_roots_at_the_ends():
    rng = np.random.default_rng(3)
    for _ in range(10):
        y = X + rng.normal(0, 0.05, 30)
        table, classical = exact(X, y).solve([1, 5]), line(X, y).solve([1, 5])
        assert table["reading"].tolist() == [0, 1]
        assert (abs(table["estimate"] - classical["estimate"]) < classical["err"]).all()
        assert (table["upper"] - table["lower"] < 2 * classical.eval("upper - lower")).all()


@pytest.mark.parametrize(("top", "roots"), [(4.55, [4.05, 5.05]), (4.9, [4.4])])
def test_a_second_root_outside_the_data_is_listed_only_if_it_may_be_inside(top, roots):
    table = exact(X, -((X - top) ** 2), sigma=0.1, order=2, prior="flat").solve(-0.25)
    assert table["estimate"].tolist() == pytest.approx(roots, abs=0.01)


@pytest.mark.parametrize("kind", KINDS)
def test_an_interval_ends_where_the_band_of_predict_meets_the_reading(kind):
    fit, y = exact(X, RISING, **KINDS[kind]), np.array([1.3, 1.9, 2.3])
    cases = [("obs", 1, None), ("curve", None, None)]
    if kind in ("default", "sigmas", "relative", "extra"):
        cases.append(("obs", 1, np.array([0.023, 0.04, 0.031])))
    for band, readings, sigma in cases:
        table = fit.solve(y, readings, 0.9, sigma)
        for end, edge in (("lower", "upper"), ("upper", "lower")):
            there = fit.predict(table[end], 0.9, sigma)
            if (kind, band) == ("plain draws", "curve"):
                # This band is a quantile of draws, and so is rough between the search's points.
                errors = mc.summary_errors(mc.curve_draws(fit, table[end]), 0.9)
                mc.assert_within(there[f"curve_{edge}"], y, errors[edge])
            else:
                width = there[f"{band}_upper"] - there[f"{band}_lower"]
                assert (abs(there[f"{band}_{edge}"] - y) < 0.003 * width).all()


def test_a_stated_sigma_is_in_the_units_of_y_under_a_transform():
    fit = line(X, np.exp(X), sigma=1e-9, y_transform="log")
    y = np.array([5.0, 100.0])
    assert_allclose(fit.solve(y, 4, sigma=0.1)["err"], 0.1 / 2 / y, rtol=1e-6)


def test_more_readings_approach_the_curve_itself():
    fit = exact(X, RISING, sigma=0.01, sigma_mode="extra")
    one, many, curve = (fit.solve(2, readings)["err"][0] for readings in (1, 10**8, None))
    assert many == pytest.approx(curve, rel=1e-4)
    assert one > 2 * curve


@pytest.mark.parametrize("count", [1, 5])
@pytest.mark.parametrize("kind", ["robust", "varying", "correlated"])
def test_other_noise_agrees_with_simulated_readings(kind, count):
    fitted = line(X, X + 0.1 * NOISE)._fitted
    draws = fitted.solution.draws.points
    size, rng = len(draws.weight), np.random.default_rng(0)
    marks = {
        "robust": {"nu": rng.choice([2.0, 3.0], (size, 1)), "gross_odds": np.full((size, 1), 1e-9)},
        "varying": {"noise_profile": np.tile(np.eye(len(X) // 10)[0], (size, 1))},
        "correlated": {"length": np.full((size, 1), 0.1)},
    }
    draws = replace(draws, model=with_noise(draws.model, fitted.rows, kind), values=marks[kind])
    fitted = replace(fitted, solution=replace(fitted.solution, posterior=draws, exact=None))
    (row,) = inverse.solve(fitted, np.array([4.0]), count, 0.9).itertuples()

    shape = (25, 1 if kind == "correlated" else count, size)
    noise = (
        rng.standard_t(marks[kind]["nu"][:, 0], shape)
        if kind == "robust"
        else rng.normal(size=shape)
    )
    for end, p in ((row.lower, 0.05), (row.upper, 0.95)):
        at = np.array([end])
        readings = draws.curve(at).loc + draws.noise_sd(at, np.ones(1)) * noise.mean(axis=1)
        assert np.mean(readings > 4) == pytest.approx(p, abs=4 * np.sqrt(0.05 * 0.95 / size))


@pytest.mark.parametrize("stated", [False, True])
def test_many_readings_take_little_memory_and_ignore_each_other(stated):
    fit, rng = exact(X, WAVE, sigma=0.02), np.random.default_rng(0)
    y, sigma = rng.uniform(0.5, 3.5, 10_000), rng.uniform(0.01, 0.1, 10_000) if stated else None
    fit.solve(2)
    tracemalloc.start()
    table = fit.solve(y, sigma=sigma)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    assert table["reading"].unique().tolist() == list(range(10_000))
    for i in (0, 4095, 4096, 9999):
        alone = fit.solve(y[i], sigma=sigma[i] if stated else None).drop(columns="reading")
        among = table.query("reading == @i").drop(columns="reading").reset_index(drop=True)
        pd.testing.assert_frame_equal(alone, among, rtol=1e-10)


def test_answers_follow_a_change_of_units():
    fit, other = exact(X, WAVE), exact(1e-6 * (X + 1000), 1e9 * WAVE)
    for ours, theirs in ((fit.solve(2), other.solve(2e9)), (fit.extrema(), other.extrema())):
        assert_allclose(theirs["err"] * 1e6, ours["err"], rtol=0.02)
        assert (abs(theirs["estimate"] * 1e6 - 1000 - ours["estimate"]) < 0.02 * ours["err"]).all()


def test_dates_are_answered_in_dates():
    start = pd.Timestamp("2024-01-01", tz="Europe/Paris")
    fit, plain = exact(start + pd.to_timedelta(X - 1, "D"), WAVE), exact(X - 1, WAVE)
    day = pd.Timedelta(days=1)
    for dated, table in (
        (fit.solve([2, 9]), plain.solve([2, 9])),
        (fit.extrema(), plain.extrema()),
    ):
        assert_allclose((dated["estimate"] - start) / day, table["estimate"], atol=1e-3)
        assert_allclose(dated["err"] / day, table["err"], rtol=0.02)


def test_no_readings_give_no_rows():
    assert parabola().solve([]).empty


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": [1, np.nan]}, "missing"),
        ({"y": -1}, "0 or more"),
        ({"y": 0, "sigma": 0.1}, "no finite sigma"),
        ({"y": 2, "readings": 0}, "readings"),
        ({"y": 2, "readings": None, "sigma": 0.1}, "readings=None"),
        ({"y": [2, 2, 2], "sigma": [0.1, 0.2]}, "one for each"),
    ],
)
def test_bad_questions_are_refused(options, message):
    with pytest.raises(bc.InputError, match=message):
        exact(X, RISING, y_transform="sqrt").solve(**options)


@pytest.mark.parametrize(("basis", "simulations"), [("polynomial", 6), ("auto", 1)])
@pytest.mark.long
def test_ninety_percent_intervals_cover_the_truth(basis, simulations):
    assert coverage(simulations, readings=[1], basis=basis).mean().between(0.85, 0.95).all()


@pytest.mark.parametrize("engine", ENGINES)
def test_the_maximum_of_a_parabola(engine):
    fit = parabola(engine)
    (row,) = fit.extrema().itertuples()
    assert (row.kind, row.probability) == ("maximum", 1)
    c, b, a = np.moveaxis(mc.coefficient_draws(fit), 2, 0)
    # To first order x is the slope's error over the curvature, and y the curve's own error.
    for estimate, err, true, true_err, draws in (
        (row.estimate, row.err, 3, 0.018898 / 2, -b / (2 * a)),
        (row.y, row.y_err, 10, 0.1 / np.sqrt(3), c - b**2 / (4 * a)),
    ):
        if engine == "exact":
            assert err == pytest.approx(true_err, rel=0.06)
            assert abs(estimate - true) < 0.1 * err
        else:
            errors = mc.summary_errors(draws)
            mc.assert_within(estimate, true, errors["estimate"])
            mc.assert_within(err, true_err, errors["err"])


@pytest.mark.parametrize(
    "kind", ["default", "plain draws", "mirrored", "sqrt", "spline", "reciprocal"]
)
def test_extrema_are_those_of_the_draws(kind):
    x = np.linspace(1, 5, 60)
    y = 3 + np.sin(2 * x + 2.9) + np.random.default_rng(0).normal(0, 0.02, 60)
    fit = exact(x, y, **KINDS[kind])
    table = fit.extrema(prob=0.8).query("1.5 < estimate < 4.5")
    assert table["kind"].tolist() == ["maximum", "minimum"]
    for row, sign in zip(table.itertuples(), (1, -1), strict=True):
        grid = row.estimate + np.linspace(-8, 8, 401) * row.err
        draws = sign * mc.curve_draws(fit, grid)
        where, height = grid[draws.argmax(axis=2)], sign * draws.max(axis=2)
        for values, ends in ((where, (row.lower, row.upper)), (height, (row.y_lower, row.y_upper))):
            # The table has an error too: at most that of its own 8,192 draws.
            mc.assert_share(values[..., None] < ends, [0.1, 0.9], np.sqrt(0.09 / 8192))


def test_an_extremum_at_the_edge_is_doubtful():
    fit = exact(X, -((X - 4.99) ** 2), sigma=0.05, order=2, prior="flat")
    slope = fit.derivative(5).iloc[0]
    chance = stats.norm.cdf(-slope["estimate"] / slope["err"])
    assert 0.5 < chance < 0.9
    assert fit.extrema()["probability"].tolist() == pytest.approx([chance], abs=0.005)


def test_two_close_extrema_of_precise_data_are_both_found():
    table = exact(X, (X - 3.01) ** 3 - 3e-4 * (X - 3.01)).extrema()
    assert_allclose(table["estimate"], [3.0, 3.02], rtol=1e-9)


def test_noise_makes_no_extrema():
    assert exact(X, NOISE).extrema().empty
    assert exact(X, X + 0.3 * NOISE).extrema().empty
    x, noise = np.linspace(-1, 1, 500), np.random.default_rng(0).normal(0, 0.01, 500)
    fit = exact(x, np.exp(-((x / 0.1) ** 2)) + noise, basis="spline")
    assert fit.extrema()["kind"].tolist() == ["maximum"]
    assert len(fit.solve(0)) == 2


@pytest.mark.parametrize("periods", [3, 1000])
def test_periodic_answers_are_listed_for_each_period_up_to_a_stated_limit(periods):
    x = np.linspace(0, periods, 299)
    fit = exact(x, np.sin(2 * np.pi * x), sigma=0.01, basis="fourier", period=1, order=1)
    for table, first in ((fit.extrema(), [1 / 4, 3 / 4]), (fit.solve(0.5), [1 / 12, 5 / 12])):
        expected = (np.arange(periods)[:, None] + first).ravel()
        assert len(table) >= min(2 * periods, 64)
        assert_allclose(table["estimate"], expected[: len(table)], atol=1e-3)
        assert (table["note"] == inverse.REPEATS).all() == (periods > 32)


def test_an_earlier_question_leaves_no_trace_in_the_next():
    y = X + np.random.default_rng(0).normal(0, 0.3, len(X))
    fit = partial(bc.fit, X, y, basis="polynomial", max_order=3, engine="exact")
    asked, readings = fit(), [y.min(), np.median(y)]
    for options in (
        {},
        {"readings": 3},
        {"readings": None},
        {"prob": 0.5},
        {"sigma": 0.1},
        {"sigma": [0.1, 2.0]},
        {},
    ):
        fresh = fit().solve(readings, **options)
        pd.testing.assert_frame_equal(asked.solve(readings, **options), fresh)

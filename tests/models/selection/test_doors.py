"""The same model is chosen at every size, and through every door."""

import dask.dataframe as dd
import montecarlo as mc
import numpy as np
import pandas as pd
import pytest
from scipy import signal

import bayescurve as bc
from bayescurve.cli import main
from bayescurve.models.engines.exact import Exact
from bayescurve.models.engines.task import Task
from bayescurve.sklearn import CurveRegressor

rng = np.random.default_rng
GRID = np.linspace(0.01, 0.99, 200)


def peak(x):
    """It leans, so that no plain shape is right."""
    v = (x - 0.4) / 0.02
    return 1 - x / 2 + np.exp(-(v**2) / 2) * (1 + 0.2 * np.tanh(v))


def with_outliers(n):
    x = rng(1).uniform(0, 1, n)
    gross = (rng(2).random(n) < 0.025) * rng(3).normal(0, 3, n)
    return pd.DataFrame({"x": x, "y": peak(x) + rng(0).normal(0, 0.05, n) + gross})


def blocks(x, y):
    return zip(np.array_split(np.asarray(x), 7), np.array_split(np.asarray(y), 7), strict=True)


def by_file(rows, folder):
    rows.to_parquet(folder / "rows.parquet")
    flags = ["--engine", "fast", "--no-report", "--out", str(folder)]
    assert main(["fit", str(folder / "rows.parquet"), *flags]) == 0
    return bc.load(folder / "fit.nc")


DOORS = {
    "fit": lambda rows, _: bc.fit(rows.x, rows.y, engine="fast"),
    "estimator": lambda rows, _: CurveRegressor().fit(rows[["x"]], rows.y).fit_,
    "groups": lambda rows, _: bc.fit_many(rows.x, rows[["y"]])["y"],
    "stream": lambda rows, _: bc.fit_stream(blocks(rows.x, rows.y), engine="fast"),
    "dask": lambda rows, _: bc.fit("x", "y", data=dd.from_pandas(rows, 4), engine="fast"),
    "file": by_file,
}
QUICK = [(300, "estimator"), (3000, "groups"), (150_000, "dask"), (1_100_000, "file")]
ALL = [(n, door) for n in (300, 3000, 3_000_000) for door in DOORS if (n, door) not in QUICK]


@pytest.mark.parametrize(
    ("n", "door"), [*QUICK, *(pytest.param(*own, marks=pytest.mark.long) for own in ALL)]
)
def test_a_peak_among_gross_outliers(n, door, tmp_path):
    fit = DOORS[door](with_outliers(n), tmp_path)
    table = fit.predict(GRID)
    assert (fit.noise, fit.n) == ("robust", n)
    # As well as 30 free terms would do on the sound rows, with a band to match.
    assert np.mean((table.estimate - peak(GRID)) ** 2) < 0.05**2 * 30 / n
    assert np.mean(((table.estimate - peak(GRID)) / table.curve_err) ** 2) < 3
    assert table.obs_err.median() == pytest.approx(0.052, rel=0.1)


def test_pooling_in_cells_gives_the_fit_of_every_row():
    x = rng(0).uniform(0, 1, 5000)
    y = 1 + np.exp(-x / 0.05) + rng(1).normal(0, 0.01, 5000)
    fit = bc.fit(x, y, engine="exact")
    model = fit._fitted.model
    assert model.curve.is_found

    whole, pooled = Exact().solve(Task(model, fit._fitted.rows)), fit._fitted.solution
    exact, own = (own.leading.curve(GRID).summary(0.95) for own in (whole, pooled))
    assert (abs(own[:, 0] - exact[:, 0]) < 0.1 * exact[:, 1]).all()
    np.testing.assert_allclose(own[:, 1], exact[:, 1], rtol=0.05)
    assert pooled.leading.typical[0] == pytest.approx(whole.leading.typical[0], rel=1e-3)


@pytest.mark.parametrize(
    ("n", "door"), [(50_001, "fit"), pytest.param(140_000, "stream", marks=pytest.mark.long)]
)
def test_correlated_noise_widens_the_band_as_it_should(n, door):
    x, rho = np.linspace(0, 1, n), 0.95
    y = x + signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng(0).normal(0, 0.1, n))
    fit = DOORS[door](pd.DataFrame({"x": x, "y": y}), None)
    assert fit.noise == "correlated"
    of_mean = 0.1 * np.sqrt((1 + rho) / (1 - rho) / n)
    assert fit.predict(0.5).curve_err[0] == pytest.approx(of_mean, rel=0.2)
    assert fit.noise_sd == pytest.approx(0.1, rel=0.1)


def test_a_stream_takes_a_given_noise_and_dates():
    seconds = np.arange(120_000)
    y = 5 + seconds / 86400 + 0.1 * rng(0).standard_t(2, len(seconds))
    times = pd.Timestamp("2025-01-01") + pd.to_timedelta(seconds, "s")
    fit = bc.fit_stream(blocks(times, y), order=1, noise="robust")
    # A t with 2 degrees of freedom tells (ν + 1)/(ν + 3) as much as a Gaussian of its scale.
    of_mean = 0.1 / np.sqrt(0.6 * len(y))
    middle = fit.predict(times[60_000]).iloc[0]
    assert middle.curve_err == pytest.approx(of_mean, rel=0.1)
    assert abs(middle.estimate - (5 + 60_000 / 86400)) < 4 * of_mean


def test_several_inputs_shed_their_outliers_in_a_stream():
    x = rng(0).uniform(0, 1, (110_000, 2))
    y = (
        1
        + x[:, 0]
        - 2 * x[:, 1]
        + rng(1).normal(0, 0.1, len(x))
        + 50 * (rng(2).random(len(x)) < 0.02)
    )
    fit = bc.fit_stream(blocks(x, y), order=1, engine="fast")
    middle = fit.predict([[0.5, 0.5]]).iloc[0]
    assert fit.noise == "robust"
    assert middle.curve_err == pytest.approx(0.1 / np.sqrt(0.98 * len(x)), rel=0.1)
    assert abs(middle.estimate - 0.5) < 4 * middle.curve_err


@pytest.mark.long
def test_groups_weigh_their_noise_or_are_checked_for_it():
    x = np.repeat([1.0, 2, 5, 10, 50, 100, 500, 1000], 3)
    y = 100 * x[:, None] * (1 + 0.05 * rng(0).normal(size=(24, 40)))
    table = bc.fit_many(x, y, order=1).table
    assert table.noise.str.contains("proportional").all()
    assert (abs(table.w1 - 100) < 2.07 * table.w1_err).sum() >= 33  # of 40, where 38 ± 1.4 should
    assert (table.checks == "passed").sum() >= 35
    flat = bc.fit_many(x, y[:, :8], order=1, prior="flat").table
    assert (flat.checks != "passed").all()


@pytest.mark.parametrize(("n", "period"), [(8760, None), (50_000, 24)])
def test_a_daily_cycle_in_hourly_rows_is_that_of_least_squares(n, period):
    hours = np.arange(n)
    waves = np.column_stack([np.ones(n), np.sin(hours * np.pi / 12), np.cos(hours * np.pi / 12)])
    y = waves[:, 1] + rng(0).normal(0, 0.3, n)
    table = bc.fit(hours, y, period=period, engine="fast").predict(hours[::201])
    expected = waves[::201] @ np.linalg.lstsq(waves, y)[0]
    # A learned period adds an error of its own.
    assert (abs(table.estimate - expected) < (0.1 if period else 2) * table.curve_err).all()
    assert table.curve_err.median() == pytest.approx(0.3 * np.sqrt(3 / n), rel=0.25)


@pytest.mark.parametrize(("n", "noise"), [(2001, 0.05), (3000, 0.0)])
def test_a_step_among_many_rows_does_not_ring(n, noise):
    x = np.linspace(0, 1, n)
    fit = bc.fit(x, (x > 0.4) + rng(0).normal(0, noise, n), engine="fast")
    assert fit.predict(np.linspace(0.39, 0.41, 100)).estimate.between(-0.02, 1.02).all()
    assert fit.noise_sd == pytest.approx(noise, abs=0.003)


@pytest.mark.parametrize("options", [{"noise": "robust"}, {"x_sigma": 0.02}])
def test_the_fast_engine_takes_over_from_nuts_with_the_same_answer(options):
    rng = np.random.default_rng(0)
    x = rng.random(2001)
    y = 1 + 2 * x + 0.1 * rng.standard_t(3 if "noise" in options else 100, 2001)
    sampled, fast = (bc.fit(x[:n], y[:n], order=1, draws=500, **options) for n in (2000, 2001))
    assert "sample_stats" in sampled.idata
    assert "sample_stats" not in fast.idata
    for own in fast.predict([0, 1]).itertuples():
        errors = mc.summary_errors(mc.curve_draws(sampled, [own.x]))
        found, one_row = sampled.predict(own.x), 0.1 * own.curve_err
        mc.assert_within(own.estimate, found.estimate, *2 * [errors["estimate"]], slack=one_row)
        mc.assert_within(own.curve_err, found.curve_err, *2 * [errors["err"]])


@pytest.mark.parametrize("options", [{}, {"order": 1}, {"law": "a + b*x"}])
def test_a_given_noise_takes_any_number_of_rows(options):
    rng = np.random.default_rng(0)
    x = rng.random(60_000)
    found = bc.fit(x, 2 * x + rng.standard_cauchy(60_000), noise="robust", **options).predict(0.5)
    assert abs(found.estimate[0] - 1) < 4 * found.curve_err[0] < 0.05

"""A posterior over different curves, one of them nonlinear, gives every answer."""

import arviz as az
import montecarlo as mc
import numpy as np
import pandas as pd
import pytest
import worked_example
from scipy import optimize

import bayescurve as bc
from bayescurve.analysis.fitted import Fitted
from bayescurve.inputs import dataset
from bayescurve.models.engines.task import Task
from bayescurve.models.posterior import solution
from bayescurve.options import with_defaults
from bayescurve.request import request

X = np.linspace(1, 9, 25)
Y = 1 + 5 * np.exp(-X / 2) + 0.1 * np.random.default_rng(0).standard_normal(25)
AT = np.array([1.5, 4.0, 8.5])
CURVES = [{"basis": "decay"}, {"order": 3}, {"order": 2, "x_transform": "log"}]
SHARES = np.array([0.5, 0.3, 0.2])
SAMPLING = {"engine": "exact", "draws": 2000}


@pytest.fixture(scope="module")
def members():
    worked_example.define()
    return [bc.fit(X, Y, **SAMPLING, **options) for options in CURVES]


@pytest.fixture(scope="module")
def average(members):
    data = dataset(X, Y)
    asked = [request(data, with_defaults(SAMPLING | options)) for options in CURVES]
    solutions = [own.engine.solve(Task(own.model, own.rows)) for own in asked]
    return bc.Fit(Fitted(data, asked[0].engine, solution.average(solutions, SHARES, 0)))


def assert_quantiles(table, draws):
    """The draws of the members, weighed by their shares, lie below each end as they should."""
    for column, p in ("lower", 0.025), ("estimate", 0.5), ("upper", 0.975):
        ends = table.filter(regex=f"^(curve_)?{column}$").to_numpy()[:, 0]
        below = SHARES @ [(own <= ends).mean(axis=0) for own in draws]
        mc.assert_within(below, p, np.sqrt(p * (1 - p) / len(draws[0])))


def test_a_nonlinear_curve_against_least_squares(members):
    best, covariance = optimize.curve_fit(
        lambda x, a, b, tau: a + b * np.exp(-x / tau), X, Y, (1, 5, 2)
    )
    tau, err = members[0].idata.posterior.tau, np.sqrt(covariance[2, 2])
    # With 25 rows the posterior is slightly wider and skewed, and the prior has a little pull.
    assert abs(tau.median() - best[2]) < 0.25 * err
    assert 0.95 < tau.std() / err < 1.2
    drawn = eval(members[0].equation(), {"x": AT, "exp": np.exp})
    table = members[0].predict(AT)
    assert (abs(drawn - table.estimate) < 0.2 * table.curve_err).all()


def test_bands_slopes_and_areas_mix_those_of_the_members(members, average):
    assert_quantiles(average.predict(AT), [own.curve_draws(AT) for own in members])
    slopes = [(own.curve_draws(AT + 1e-5) - own.curve_draws(AT - 1e-5)) / 2e-5 for own in members]
    assert_quantiles(average.derivative(AT), slopes)
    fine = np.linspace(2, 7, 401)
    areas = [np.trapezoid(own.curve_draws(fine), fine)[:, None] for own in members]
    assert_quantiles(average.integral(2, 7), areas)


def test_its_own_draws_are_of_the_average(average):
    table, draws = average.predict(AT), mc.curve_draws(average, AT)
    for column, p in ("curve_lower", 0.025), ("estimate", 0.5), ("curve_upper", 0.975):
        mc.assert_share(draws < table[column].to_numpy(), p)


def test_a_root_lies_where_the_band_meets_the_reading(average):
    row = average.solve(2.5).iloc[0]
    table = average.predict([row.lower, row.upper])
    assert [table.obs_lower[0], table.obs_upper[1]] == pytest.approx([2.5, 2.5], abs=1e-3)


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")  # the end rows weigh much
def test_it_is_checked_reported_and_saved(average, tmp_path):
    assert [check.name for check in average.checks if not check.passed] == []
    assert average.extrema().empty
    assert az.loo(average.idata, pointwise=False).n_data_points == 25
    average.report(tmp_path / "report.html")
    average.save(tmp_path / "fit.nc")
    loaded = bc.load(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(loaded.predict(AT), average.predict(AT))
    assert loaded.idata.identical(average.idata)

"""`idata` and `model` work with ArviZ and PyMC as they are."""

import arviz as az
import matplotlib.pyplot as plt
import montecarlo as mc
import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayescurve as bc

X = np.linspace(1, 5, 30)
Y = 2 + np.sin(X) + 0.1 * np.random.default_rng(0).standard_normal(30)
SLOW_BUT_SOON = {"mode": "FAST_COMPILE"}


@pytest.mark.parametrize(
    "options", [{}, {"order": 3, "alpha": 0.1, "beta": 100, "engine": "exact"}]
)
def test_arviz_reads_idata(options):
    fit = bc.fit(X, Y, **options)
    assert {"w[0]", "w[3]"} <= set(az.summary(fit.idata).index)
    assert ("order" in fit.idata.posterior) == ("beta" in fit.idata.posterior) == (not options)
    az.plot_trace(fit.idata)
    assert "beta" in az.psense_summary(fit.idata).index or options
    az.plot_ppc_dist(fit.idata)
    plt.close("all")


@pytest.mark.parametrize("sigma", [0.1, 0.01 * np.eye(30) + 0.003])
def test_loo_agrees_with_really_leaving_out(sigma):
    covariance = sigma if np.ndim(sigma) else sigma**2 * np.eye(30)
    design = np.vander(X - 3, 4, increasing=True)
    precision = np.linalg.inv(covariance + design @ design.T)
    sd = np.diag(precision) ** -0.5
    exact = stats.norm.logpdf(precision @ Y * sd**2, scale=sd).sum()
    fit = bc.fit(X - 3, Y, order=3, alpha=1.0, sigma=sigma, engine="exact", draws=5000)
    # elpd = −Σ_i ln mean(1/p_i), so to first order it errs as the mean of Σ_i (1/p_i)/mean(1/p_i).
    ratios = np.exp(-fit.idata.log_likelihood.t.to_numpy())
    error = mc.mcse((ratios / ratios.mean(axis=(0, 1))).sum(axis=2))
    mc.assert_within(az.loo(fit.idata).elpd, exact, error)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"order": 3, "prior": "ridge"},
        {"alpha": 0.1, "through": (0, 2)},
        {"order": 3, "prior": "flat", "sigma": 0.1},
        {"powers": [0, 1, 3], "through": (1, 3), "y_transform": "log"},
        {"sigma": 0.05 + X / 100, "sigma_mode": "extra"},
    ],
)
def test_the_model_predicts_what_the_fit_does(options):
    if "powers" not in options:  # the model has one order
        options = {"order": bc.fit(X, Y, engine="exact", **options).order} | options
    fit = bc.fit(X, Y, engine="exact", draws=250, **options)
    assert fit.model is not fit.model
    drawn = pm.sample_posterior_predictive(
        fit.idata, fit.model, random_seed=0, progressbar=False, compile_kwargs=SLOW_BUT_SOON
    ).posterior_predictive.t.to_numpy()
    drawn = np.exp(drawn) if "y_transform" in options else drawn
    table = fit.predict(X, prob=0.5)
    for end, p in (("obs_lower", 0.25), ("obs_upper", 0.75)):
        below = (drawn < table[end].to_numpy()).mean(axis=(0, 1))
        mc.assert_within(below, p, np.sqrt(p * (1 - p) / 1000))  # the draws are independent


def test_loo_works_with_a_reading_at_the_fixed_point():
    fit = bc.fit(X, Y, order=3, sigma=0.1, through=(X[0], 2.8), engine="exact")
    assert az.loo(fit.idata).n_data_points == 29


@pytest.mark.parametrize(
    "options", [{}, {"prior": "ridge"}, {"noise": "robust"}, {"y_transform": "log"}]
)
def test_the_summary_agrees_with_the_coefficients_and_the_predictions(options):
    fit = bc.fit(X - 3, Y, basis="polynomial", **options)
    posterior, table = fit.idata.posterior, fit.coefficients
    assert len(np.unique(posterior.order)) > 1
    for column, p in ("lower", 0.025), ("upper", 0.975):
        mc.assert_share(posterior.w.to_numpy() < table[column].to_numpy(), p)
        ends = fit.predict(posterior["at"].to_numpy())[f"curve_{column}"].to_numpy()
        mc.assert_share(posterior.curve.to_numpy() < ends, p)
    # Where a draw has that order, `w` is the draw itself.
    own = (posterior.order == fit.order).to_numpy()
    curve = np.polynomial.polynomial.polyval(0.5, posterior.w.to_numpy()[own].T)
    drawn = fit.curve_draws(0.5)[own.ravel(), 0]
    np.testing.assert_allclose(curve, np.log(drawn) if "y_transform" in options else drawn)


def test_even_the_highest_order_leaves_few_enough_panels():
    x = np.linspace(0, 1, 300)
    y = np.random.default_rng(0).normal(np.sin(30 * x), 1e-3)
    fit = bc.fit(x, y, basis="polynomial", engine="exact")
    assert fit.order > 18
    assert len(az.summary(fit.idata, kind="stats")) <= az.rcParams["plot.max_subplots"]


@pytest.mark.parametrize(("alpha", "is_sensitive"), [(1e-3, False), (300.0, True)])
def test_psense_finds_a_prior_that_matters(alpha, is_sensitive):
    fit = bc.fit(X - 3, Y, order=3, alpha=alpha, beta=100.0, engine="exact")
    assert (az.psense(fit.idata, var_names="w", group="prior").w.max() > 0.05) == is_sensitive


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
@pytest.mark.parametrize("truth", [None, "log"])
@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_compare_picks_the_right_scale_of_y_in_any_unit(truth, unit):
    x, noise = np.linspace(0, 3, 200), np.random.default_rng(0).standard_normal(200)
    y = unit * (np.exp(x + 0.1 * noise) if truth else np.exp(x) + 0.2 * noise)
    fits = {
        str(g): bc.fit(x, y, y_transform=g, engine="exact", draws=250).idata for g in (None, "log")
    }
    assert az.compare(fits).index[0] == str(truth)


def test_large_fits_hold_the_same_rows_whatever_their_seed_and_draws():
    x = np.linspace(0, 1, 3000)
    y = np.random.default_rng(0).normal(x)
    one, other = (
        bc.fit(x, y, order=1, engine="exact", **options).idata.log_likelihood.obs
        for options in ({"draws": 50}, {"draws": 2500, "seed": 7})
    )
    np.testing.assert_array_equal(one, other)


@pytest.mark.parametrize("stated", [False, True])
def test_loo_pit_is_uniform_under_correlated_noise(stated):
    x = np.linspace(0, 1, 300)
    covariance = 0.01 * np.exp(-abs(x[:, None] - x) / 0.03)
    y = np.random.default_rng(0).multivariate_normal(x, covariance)
    noise = {"sigma": covariance} if stated else {"noise": "correlated"}
    pit = az.loo_pit(bc.fit(x, y, order=1, engine="exact", draws=250, **noise).idata).t
    # Neighbouring conditional residuals are correlated by up to −½, which costs a third of them.
    mc.assert_within(stats.norm.ppf(pit.clip(1e-3, 0.999)).std(), 1, (2 * 200) ** -0.5)


def test_large_data_keep_idata_small():
    x = np.linspace(0, 1, 50_000)
    idata = bc.fit(x, np.random.default_rng(0).normal(x), order=1, engine="exact").idata
    assert idata.log_likelihood.t.shape == (4, 1000, 1000)
    assert idata.observed_data.attrs["rows_fitted"] == 50_000


def test_a_reading_of_zero_keeps_its_row_under_the_sqrt_transform():
    counts = np.random.default_rng(0).poisson(X**2 / 4)
    assert not counts.all()
    fit = bc.fit(X, counts, y_transform="sqrt", order=2, engine="exact")
    assert fit.idata.log_likelihood.t.shape[-1] == len(X)
    assert np.isfinite(fit.idata.log_likelihood.t).all()


def test_a_small_spline_leaves_few_enough_panels():
    idata = bc.fit(X, Y, basis="spline", engine="exact").idata
    assert len(az.summary(idata, kind="stats")) <= az.rcParams["plot.max_subplots"]

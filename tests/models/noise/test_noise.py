"""Robust, varying and correlated noise, and errors in x. benchmarks/noise.py has the long runs."""

import arviz as az
import montecarlo as mc
import noise as simulated
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import special, stats

import bayescurve as bc

PLAIN = {"basis": "polynomial", "engine": "exact"}
MODELS = {
    "robust": (simulated.with_outliers(0)[:2], {}),
    "varying": (simulated.with_growing_noise(0), {}),
    "correlated": (simulated.with_memory(0), {}),
    "gaussian": (simulated.with_x_errors(0), {"x_sigma": 0.5}),
}


@pytest.fixture(scope="module")
def fits():
    return {kind: bc.fit(*table, **options) for kind, (table, options) in MODELS.items()}


@pytest.mark.parametrize("kind", MODELS)
def test_each_model_is_recognised_and_sampled_cleanly(fits, kind):
    fit = fits[kind]
    assert fit.noise == kind
    names = [name for name in fit.idata.posterior if name not in ("w_basis", "order", "shape")]
    table = az.summary(fit.idata, names, round_to="none")
    assert not fit.idata.sample_stats.diverging.any()
    assert table.r_hat.max() < 1.01
    assert table.ess_bulk.min() >= 400
    assert [check.name for check in fit.checks if not check.passed] == []
    assert kind == "gaussian" or kind in fit.summary().splitlines()[0].lower()


@pytest.mark.parametrize("kind", MODELS)
def test_each_model_answers_reports_and_survives_saving(fits, kind, tmp_path):
    fit = fits[kind]
    fit.save(tmp_path / "fit.nc")
    loaded = bc.load(tmp_path / "fit.nc")
    level = fit.predict(0.15).estimate[0]
    for ask in (
        lambda f: f.predict([0.1, 2]),
        lambda f: f.solve(level),
        lambda f: f.derivative(0.3),
    ):
        pd.testing.assert_frame_equal(ask(loaded), ask(fit))
    assert fit.solve(level).eval("lower < 0.15 < upper").any()
    assert (loaded.noise, loaded.summary()) == (fit.noise, fit.summary())
    loaded.report(tmp_path / "report.html")
    word = {"gaussian": "errors in x"}.get(kind, kind)
    assert word in (tmp_path / "report.html").read_text(encoding="utf-8").lower()


@pytest.mark.parametrize("kind", ["robust", "varying", "gaussian"])
def test_the_generative_model_scatters_as_idata_does(fits, kind):
    idata = fits[kind].idata.isel(draw=slice(None, None, 20))
    drawn = pm.sample_posterior_predictive(
        idata,
        fits[kind].model,
        random_seed=0,
        progressbar=False,
        compile_kwargs={"mode": "FAST_COMPILE"},
    )
    ours, theirs = (tree.posterior_predictive.t for tree in (fits[kind].idata, drawn))
    for p in (0.25, 0.75):
        ends = ours.quantile(p, ("chain", "draw")).to_numpy()
        shares = ((readings.to_numpy() < ends).mean(axis=2) for readings in (ours, theirs))
        mc.assert_same_posterior(*shares, "mean")


def grid_posterior(log_density, *axes):
    """Weights on a product grid, the grid, and the log of the integral."""
    grid = np.meshgrid(*axes, indexing="ij", sparse=True)
    table = log_density(*(axis[..., None] for axis in grid))
    cell = np.prod([axis[1] - axis[0] for axis in axes])
    return special.softmax(table), grid, special.logsumexp(table) + np.log(cell)


def assert_matches(draws, weight, values):
    mean = (weight * values).sum()
    sd = np.sqrt((weight * (values - mean) ** 2).sum())
    draws = np.asarray(draws)
    mc.assert_within(draws.mean(), mean, mc.mcse(draws))
    mc.assert_within(draws.std(), sd, mc.mcse(draws, "sd"))


def test_robust_posterior_and_evidence_against_a_grid():
    rng = np.random.default_rng(1)
    x = np.linspace(-1, 1, 16)
    y = 0.15 * x + 0.1 * rng.standard_normal(16) + 1.5 * (np.arange(16) == 4)

    def log_density(level, slope, log_dof):
        """With the odds of a gross error summed out."""
        sound, gross = (
            stats.t.pdf(y, dof, level + slope * x, scale)[..., None]
            for dof, scale in ((np.exp(log_dof), 0.1), (2, 1.0))
        )
        z, weight = np.polynomial.hermite_e.hermegauss(12)
        odds = 0.02 * np.exp(1.2 * z)
        likelihood = ((sound + odds * gross) / (1 + odds)).prod(axis=-2) @ weight / weight.sum()
        prior = stats.norm.logpdf(level) + stats.norm.logpdf(slope)
        return np.log(likelihood) + (prior + stats.norm.logpdf(log_dof, np.log(16), 1.4))[..., 0]

    levels, slopes, log_dofs = (
        np.arange(-0.3, 0.3, 0.02),
        np.arange(-0.4, 0.6, 0.02),
        np.arange(-2, 9, 0.4),
    )
    weight, (_, slope, log_dof), line = grid_posterior(log_density, levels, slopes, log_dofs)
    options = {"alpha": 1.0, "sigma": 0.1, "noise": "robust"}
    fit = bc.fit(x, y, order=1, **options)
    assert_matches(fit.idata.posterior.w.sel(power=1), weight, slope)
    assert_matches(np.log(fit.idata.posterior.nu), weight, log_dof)
    # The evidence is no summary of the draws, so its error is its scatter among runs. Their mean
    # is allowed the error of one, as they share the Gaussian half of the bridge's draws.
    runs = [bc.fit(x, y, order=1, draws=250, seed=seed, **options) for seed in range(1, 12)]
    evidence = [run.log_evidence for run in (fit, *runs)]
    error = np.std(evidence, ddof=1)
    mc.assert_within(np.mean(evidence), line, error)
    assert mc.ERRORS * error < 0.1

    # The same sum with the slope held at 0 is the evidence for order 0.
    def without_slope(level, log_dof):
        return log_density(level, 0 * level, log_dof) - stats.norm.logpdf(0)

    odds = np.exp(line - grid_posterior(without_slope, levels, log_dofs)[2]) * 2.5 / 2 / 3
    is_line = bc.fit(x, y, max_order=1, **options).idata.posterior.order.to_numpy() == 1
    mc.assert_share(is_line, odds / (1 + odds))


@pytest.mark.parametrize("kind", ["robust", "varying", "robust+varying"])
@pytest.mark.long
def test_against_plain_pymc_with_everything_learned(kind):
    x, y = (column[:40] for column in MODELS[kind.split("+")[0]][0])
    fit = bc.fit(2 * x - 1, y, order=3, prior="ridge", noise=kind)
    plain = pm.sample(
        model=fit.model, chains=4, cores=1, random_seed=0, target_accept=0.9, progressbar=False
    )
    for name in set(plain.posterior) - {"mu"}:
        mc.assert_same_posterior(fit.idata.posterior[name], plain.posterior[name], "median")


@pytest.mark.parametrize("engine", ["exact", "nuts"])
def test_correlated_posterior_against_dense_matrices(engine):
    rng = np.random.default_rng(0)
    x, sigma = rng.uniform(-1, 1, 30), rng.uniform(0.1, 0.2, 30)
    x[:2] = -1, 1

    def covariance(length):
        return np.outer(sigma, sigma) * np.exp(-abs(x[:, None] - x) / length)

    y = rng.multivariate_normal(x, covariance(0.3))
    design, log_length = np.vander(x, 2, increasing=True), np.arange(-8, 6, 0.05)
    totals = [covariance(length) + design @ design.T for length in np.exp(log_length)]
    shortest, longest = np.log([2 / 30 / 2, 2 / 3])  # the ±2σ of the prior
    log_weight = stats.norm.logpdf(log_length, (shortest + longest) / 2, (longest - shortest) / 4)
    log_weight += [stats.multivariate_normal.logpdf(y, cov=total) for total in totals]
    fit = bc.fit(x, y, order=1, alpha=1.0, sigma=sigma, noise="correlated", engine=engine)
    assert fit.log_evidence == pytest.approx(special.logsumexp(log_weight) + np.log(0.05), abs=1e-3)
    assert_matches(np.log(fit.idata.posterior.length), special.softmax(log_weight), log_length)
    # LOO needs each reading's density given all the others.
    draw = fit.idata.posterior.isel(chain=0, draw=0)
    precision = np.linalg.inv(covariance(draw.length.item()))
    sd = np.diag(precision) ** -0.5
    expected = stats.norm.logpdf(precision @ (y - design @ draw.w.to_numpy()) * sd**2, scale=sd)
    np.testing.assert_allclose(fit.idata.log_likelihood.t[0, 0], expected, rtol=1e-6)


@pytest.mark.parametrize("known", [pytest.param(True, marks=pytest.mark.long), False])
def test_a_line_with_errors_in_x_against_a_grid(known):
    x, y = simulated.with_x_errors(3, n=15)

    def log_density(level, slope, sd):
        sd = 0.3 + 0 * sd if known else sd
        likelihood = stats.norm.logpdf(y, level + slope * x, np.hypot(sd, 0.3 * slope)).sum(axis=-1)
        return likelihood + stats.halfcauchy.logpdf(sd[..., 0], scale=y.std())

    axes = np.arange(-1.5, 3.5, 0.05), np.arange(-0.5, 4, 0.05), np.arange(0.02, 3, 0.04)
    weight, (_, slope, sd), _ = grid_posterior(log_density, *axes)
    stated = {"sigma": 0.3} if known else {}
    posterior = bc.fit(
        x, y, x_sigma=0.3, x_prior="flat", order=1, prior="flat", **stated
    ).idata.posterior
    assert_matches(posterior.w.sel(power=1), weight, slope)
    if not known:
        assert_matches(posterior.beta**-0.5, weight, sd)


@pytest.mark.long
def test_pearson_york(shared):
    table = pd.read_csv(shared / "worked" / "pearson_york.csv")
    errors = {"x_sigma": table.w_x**-0.5, "sigma": table.w_y**-0.5}
    fit = bc.fit(table.x, table.y, **errors, x_prior="flat", order=1, prior="flat")
    found = az.summary(fit.idata, "w", round_to="none")
    mc.assert_within(found["mean"], [5.428, -0.4708], found.mcse_mean)
    mc.assert_within(found["sd"], [0.287, 0.0563], found.mcse_sd)


def test_errors_in_x_do_not_flatten_a_curve():
    rng = np.random.default_rng(0)
    true_x = rng.standard_normal(1000)
    x = true_x + 0.5 * rng.standard_normal(1000)
    y = 2 * true_x + 0.5 * true_x**2 + 0.3 * rng.standard_normal(1000)
    table = bc.fit(x, y, x_sigma=0.5, order=2, draws=300).coefficients
    assert (abs(table.estimate - [0, 2, 0.5]) < 3.5 * table.err).all()
    assert (abs(np.polyfit(x, y, 2)[:2] - [0.5, 2]) > 3.5 * table.err[[2, 1]]).all()


def test_outliers_cost_little_and_are_scored(fits):
    x, y, clean = simulated.with_outliers(0)
    table = fits["robust"].predict(simulated.GRID)
    best = bc.fit(x[clean], y[clean], engine="exact").predict(simulated.GRID)
    assert (abs(table.estimate - best.estimate) < 2 * best.curve_err).all()
    assert (table.curve_err < 1.5 * best.curve_err).all()
    np.testing.assert_array_equal(fits["robust"].residuals.outlier_score > 0.9, ~clean)


def test_the_band_follows_growing_noise(fits):
    table = fits["varying"].predict([1 / 6, 1 / 2, 5 / 6])
    # Some 70 rows inform each third, which fixes its noise to about 8.5%.
    np.testing.assert_allclose(table.obs_err, simulated.growing_sd(table.x), rtol=0.3)


def test_outliers_and_growing_noise_together():
    x, y = simulated.with_growing_noise(0)
    wild = np.arange(len(x)) % 20 == 0
    fit = bc.fit(x, y + 3 * wild, noise=["varying", "robust"], engine="fast")
    assert fit.noise == "robust+varying"
    assert set(np.flatnonzero(wild)) <= set(np.flatnonzero(fit.residuals.outlier))
    table = fit.predict([1 / 6, 5 / 6])
    assert (abs(table.estimate - simulated.truth(table.x)) < 4 * table.curve_err).all()
    # Some 70 rows inform each end, which fixes the ratio of their noise to about 15%.
    growth = table.obs_err / simulated.growing_sd(table.x)
    assert growth[1] / growth[0] == pytest.approx(1, abs=0.45)


@pytest.mark.long
def test_correlated_noise_is_covered():
    assert simulated.line_coverage(30, 0.9, noise="correlated", **PLAIN) > 0.9 - 3 * 0.04
    assert simulated.line_coverage(30, 0.95, **PLAIN) < 0.7


@pytest.mark.parametrize(("n", "size"), [(12, 30), (20, 80), (60, 1e6)])
def test_an_outlier_in_the_last_row_does_not_bend_the_curve(n, size):
    x = np.linspace(0, 1, n)
    y = x + 0.01 * (np.random.default_rng(n).standard_normal(n) + size * (x == 1))
    fit = bc.fit(x, y, engine="fast" if n > 12 else "nuts")
    assert fit.noise == "robust"
    assert abs(fit.predict(x).estimate - x).max() < 0.03
    assert list(fit.residuals.query("outlier").index) == [n - 1]


@pytest.mark.parametrize("row", [0, 7, 12])
def test_an_outlier_among_exact_values_is_set_aside(row):
    x = np.arange(20.0)
    assert simulated.chosen(x, 2 * x + 1 + 9 * (x == row)) == "robust"


@pytest.mark.long
def test_clean_data_stay_gaussian():
    assert sum(simulated.chosen(*simulated.clean(seed)) != "gaussian" for seed in range(40)) <= 2


@pytest.mark.parametrize("noise", [0.02, 1e-4])
@pytest.mark.parametrize(
    "curve",
    [
        lambda x: np.exp(-(((x - 0.4) / 0.015) ** 2)),
        lambda x: np.tanh(60 * (x - 0.5)),
        lambda x: 1.0 * (x > 0.5),
        lambda x: abs(x - 0.3),
        np.sqrt,
    ],
)
def test_a_sharp_feature_is_not_called_noise(curve, noise):
    x = np.linspace(0, 1, 400)
    y = curve(x) + noise * np.random.default_rng(0).standard_normal(400)
    assert simulated.chosen(x, y) == "gaussian"


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("n", "curve", "noise"),
    [
        (60, lambda x: np.exp(-60 * x), 0.01),
        (12, lambda x: np.exp(-25 * x), 0.01),
        (20, lambda x: np.exp(-25 * x), 0.01),
        (60, lambda x: np.exp(-(((x - 0.5) / 0.02) ** 2)), 0.02),
        (200, lambda x: np.sin(24 * np.pi * x), 0.5),
    ],
)
def test_a_feature_of_a_few_rows_is_not_called_noise(n, curve, noise, seed):
    x = np.linspace(0, 1, n)
    assert (
        simulated.chosen(x, curve(x) + np.random.default_rng(seed).normal(0, noise, n))
        == "gaussian"
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_peak_of_two_rows_is_followed_or_named(seed):
    x = np.linspace(0, 1, 60)
    peak = np.exp(-(((x - 0.5) / 0.012) ** 2))
    fit = bc.fit(x, peak + np.random.default_rng(seed).normal(0, 0.02, 60), engine="fast")
    table = fit.residuals.loc[[29, 30]]
    assert (table.outlier | (table.residual.abs() < 0.1)).all()


@pytest.mark.parametrize("n", [60, 200, 500])
def test_skewed_noise_keeps_the_mean_curve(n):
    x = np.linspace(0, 1, n)
    assert simulated.chosen(x, x + 0.1 * np.random.default_rng(0).lognormal(size=n)) != "robust"


def test_proportional_noise_on_a_ladder_of_standards():
    x = np.repeat([0.0, 1, 2, 5, 10, 20, 50, 100], 3)
    tables = [2 * x + np.random.default_rng(seed).normal(0, 0.02 + 0.06 * x) for seed in range(10)]
    assert [simulated.chosen(x, y) for y in tables] == ["proportional"] * 10
    fit = bc.fit(x, tables[1])
    table = fit.predict([1, 100])
    assert (abs(table.estimate - 2 * table.x) < 3.5 * table.curve_err).all()
    assert (abs(np.log(table.obs_err / (0.02 + 0.06 * table.x))) < np.log(2.5)).all()
    assert not fit.idata.sample_stats.diverging.any()


@pytest.mark.long
def test_proportional_noise_without_replicates():
    x = np.array([1.0, 2, 5, 10, 20, 50, 100, 200, 500, 1000])
    found = [
        simulated.chosen(x, np.random.default_rng(s).normal(2 * x, 0.03 * x)) for s in range(20)
    ]
    assert found.count("proportional") >= 15


@pytest.mark.long
def test_correlated_noise_with_a_repeated_x_or_a_wrong_sigma():
    x, y = simulated.with_memory(0)
    x[50] = x[49]
    assert simulated.chosen(x, y) == "correlated"
    for sigma, right in (0.1, True), (0.03, False):
        fit = bc.fit(x, y, sigma=sigma, noise="correlated", engine="exact")
        assert {check.name: check.passed for check in fit.checks}["stated noise"] == right
        assert np.isfinite(fit.idata.log_likelihood.t).all()


@pytest.mark.parametrize("n", [12, 34, 166])
def test_a_law_in_log_x_is_not_called_noise(n):
    kelvin = np.linspace(233, 398, n)
    ohms = 1e4 * np.exp(3950 * (1 / kelvin - 1 / 298))
    noise = 0.02 * np.random.default_rng(0).standard_normal(n)
    assert simulated.chosen(ohms, kelvin + noise) == "gaussian"


@pytest.mark.parametrize("kind", MODELS)
def test_each_model_takes_sigma_and_a_fixed_point(kind):
    (x, y), options = MODELS[kind]
    point = (0.0, 1.0 if options else 0.0)
    stated = {"sigma": np.full(60, 0.1), "sigma_mode": "relative", "through": point}
    fit = bc.fit(x[:60], y[:60], noise=kind, draws=300, **stated, **options)
    row = fit.predict(0.0).iloc[0]
    assert (row.curve_lower, row.curve_upper) == (point[1], point[1])
    assert not fit.idata.sample_stats.diverging.any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": "robust", "engine": "exact"}, "no closed form"),
        ({"noise": "varying", "sigma": 1}, "relative"),
        ({"noise": "robust", "x_sigma": 0.1}, "x_sigma cannot go with"),
        ({"noise": "correlated", "sigma": np.eye(12)}, "covariance matrix"),
        ({"noise": "correlated"}, "repeat an x"),
        ({"x_prior": "flat"}, "needs x_sigma"),
        ({"x_sigma": -1}, "column 'x_sigma', row 0"),
        ({"x_sigma": 50}, "as large as the spread of x"),
    ],
)
def test_unsupported_combinations_are_refused(options, message):
    with pytest.raises(bc.InputError, match=message):
        bc.fit(np.arange(12) // 2, np.sin(np.arange(12)), **options)

"""Both engines against answers that share none of their code."""

import arviz as az
import montecarlo as mc
import mpmath
import numpy as np
import pymc as pm
import pytensor
import pytest
from numpy.polynomial import chebyshev
from pymc.model.transform.conditioning import remove_value_transforms
from scipy import special, stats

import bayescurve as bc
from bayescurve.inputs import dataset
from bayescurve.models.curves.kernels import polynomial_roots
from bayescurve.models.engines import sampler
from bayescurve.models.engines.collapse import collapse
from bayescurve.models.engines.coordinates import Windows
from bayescurve.models.engines.reduced import PrecisionTarget
from bayescurve.models.engines.tape.program import record
from bayescurve.models.posterior.mixture import Mixture
from bayescurve.models.priors.weights import Smooth, order_prior
from bayescurve.options import with_defaults
from bayescurve.request import request

AT = np.array([0.0, 0.5, 1.0])
BOOK = {"order": 9, "alpha": 0.005, "beta": 11.1}
CURVE, OBS_ERR = [0.432582, 0.185000, 0.253536], [0.401382, 0.344364, 0.422565]


def sine(n, seed=0, noise=0.3):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 1, n)
    return x, np.sin(2 * np.pi * x) + noise * rng.standard_normal(n)


def test_exact_engine_gives_the_books_predictive(bishop):
    table = bc.fit(*bishop, **BOOK, engine="exact").predict(AT)
    np.testing.assert_allclose(table.estimate, CURVE, atol=1e-6)
    np.testing.assert_allclose(table.obs_err, OBS_ERR, atol=1e-6)


def test_nuts_gives_the_books_predictive(bishop):
    fit = bc.fit(*bishop, **BOOK)
    table, draws = fit.predict(AT), mc.curve_draws(fit, AT)
    mc.assert_within(table.estimate, CURVE, mc.mcse(draws, "median"))
    mc.assert_within(table.obs_err, OBS_ERR, mc.mcse(draws, "sd"))


def test_evidence_by_order(bishop):
    known = [-23.1027, -17.8842, -20.3088, -13.9341, -13.7129, -14.3587, -14.9812, -15.4811]
    for order, value in enumerate([*known, -15.9059, -16.2903]):
        fit = bc.fit(*bishop, **BOOK | {"order": order}, engine="exact")
        assert fit.log_evidence == pytest.approx(value, abs=1e-4)


@pytest.mark.parametrize("given", [{}, {"alpha": 0.005}, {"beta": 11.1}])
def test_fast_model_has_the_textbook_models_density(bishop, given):
    """p(w, α, β, y) = p(α, β, y) · p(w | α, β), with the first from the sampler's program."""
    x, y = bishop
    asked = request(dataset(x, y), with_defaults({"order": 3, "prior": "ridge"} | given))
    problem = collapse(asked.model, asked.rows).problem
    target = PrecisionTarget(
        problem.marginal, Windows(np.zeros(1), np.ones(1), np.zeros(1)), 1.0, 0.0
    )
    fast = record(target.log_density, 2)
    textbook = remove_value_transforms(bc.textbook_model(x, y, 3, **given), ["w"]).compile_logp(
        mode="FAST_COMPILE"
    )
    design, rng, gaps = np.vander(x, 4, increasing=True), np.random.default_rng(0), []
    for _ in range(6):
        values = {"alpha": rng.gamma(1), "beta": rng.gamma(9)} | given
        alpha, beta, w = values["alpha"], values["beta"], rng.normal(size=4)
        t = np.log([alpha / beta])
        peak = problem.beta(np.array([0]), t) / problem.units.scale**2
        total = fast([np.append(t, np.log(beta / peak))]).item()
        covariance = np.linalg.inv(alpha * np.eye(4) + beta * design.T @ design)
        total += stats.multivariate_normal.logpdf(w, beta * covariance @ design.T @ y, covariance)
        point = {f"{name}_log__": np.log(values[name]) for name in values if name not in given}
        gaps.append(total - textbook(point | {"w": w}))
    # The constant of the evidence holds the integral over β, where both precisions are learned.
    np.testing.assert_allclose(gaps, -problem.log_constant if given else gaps[0], atol=1e-7)


@pytest.mark.long
def test_fast_model_has_the_textbook_models_draws():
    x, y = sine(40)
    x = 2 * x - 1
    plain = pm.sample(
        model=bc.textbook_model(x, y, 3),
        chains=4,
        cores=1,
        random_seed=0,
        progressbar=False,
        compute_convergence_checks=False,
    )
    fast = bc.fit(x, y, order=3, prior="ridge").idata
    for name in ("w", "alpha", "beta"):
        for method in ("mean", "sd"):
            mc.assert_same_posterior(plain.posterior[name], fast.posterior[name], method)


@pytest.mark.parametrize("prior", ["ridge", "smooth"])
@pytest.mark.parametrize("n", [10, 1000, 100_000])
def test_sampling_is_clean_at_every_size(bishop, n, prior):
    idata = bc.fit(*(bishop if n == 10 else sine(n)), order=9, prior=prior).idata
    table = az.summary(idata, var_names=["w", "alpha", "beta"], round_to="none")
    assert idata.posterior.w.shape == (4, 1000, 10)
    assert not idata.sample_stats.diverging.any()
    assert table.r_hat.max() < 1.01
    assert table[["ess_bulk", "ess_tail"]].min().min() >= 1000


def test_the_pymc_model_keeps_double_precision(bishop):
    with pytensor.config.change_flags(floatX="float32"):
        fit = bc.fit(*bishop, draws=10)
        assert {variable.dtype for variable in fit.model.basic_RVs} == {"float64"}


def test_a_short_run_is_repaired(monkeypatch):
    """Steps so coarse that most are rejected must not be what the user gets."""
    monkeypatch.setattr(sampler, "ATTEMPTS", ((0.05, 1), *sampler.ATTEMPTS[1:]))
    fit = bc.fit(*sine(30), order=3)
    assert fit._fitted.solution.draws.attempts > 1
    assert az.ess(fit.idata, var_names="alpha").alpha > 1000


def test_the_seed_decides_the_draws():
    first, again, other = (bc.fit(*sine(20), seed=s).curve_draws(0.5) for s in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("x", "order", "alpha"),
    [
        (np.linspace(0, 1, 8), 9, 1e-8),
        (np.arange(2000.0, 2015), 6, 0.005),
        (np.linspace(1e5, 3e6, 15), 7, 1.0),
        (np.linspace(1e-6, 9e-6, 15), 4, 1e-30),
        (1.7e9 + np.arange(15.0), 4, 1e-3),
    ],
)
def test_ridge_posterior_at_any_scale_of_x(x, order, alpha):
    y = np.cos(np.arange(len(x)) / 3)
    fit = bc.fit(x, y, order=order, alpha=alpha, beta=100.0, engine="exact")
    with mpmath.workdps(250):
        design = mpmath.matrix([[mpmath.mpf(v) ** j for j in range(order + 1)] for v in x])
        covariance = (alpha * mpmath.eye(order + 1) + 100 * design.T * design) ** -1
        mean = 100 * covariance * design.T * mpmath.matrix(y)
        curve, spread = design * mean, design * covariance * design.T
        curve_sd = np.array([float(mpmath.sqrt(spread[i, i])) for i in range(len(x))])
        sd = np.array([float(mpmath.sqrt(covariance[j, j])) for j in range(order + 1)])
    table = fit.predict(x)
    np.testing.assert_allclose(table.curve_err, curve_sd, rtol=1e-6)
    np.testing.assert_allclose(table.estimate, [float(v) for v in curve], atol=1e-6)
    np.testing.assert_allclose(fit.coefficients.err, sd, rtol=1e-6)
    assert (abs(fit.coefficients["map"] - [float(v) for v in mean]) < 1e-6 * sd).all()


def test_map_of_the_fit_is_the_textbook_models(bishop):
    found = bc.find_map(bc.textbook_model(*bishop, 3))
    fit = bc.fit(*bishop, order=3, prior="ridge", engine="exact")
    np.testing.assert_allclose(fit.coefficients["map"], found["w"], rtol=1e-4)


def brute_force(x, y, at, top, noises):
    """The smooth posterior as dense Gaussian processes on a plain grid over ln α and the noise.

    `noises` holds (log prior weight, variance of each row, variance of a new reading).
    """
    u = (2 * np.append(x, at) - x.min() - x.max()) / np.ptp(x)
    columns, n = chebyshev.chebvander(u, top)[:, 1:], len(x)
    log_alpha = np.arange(-14, 4, 0.5)
    log_prior = stats.gamma.logpdf(np.exp(log_alpha), 0.5, scale=2) + log_alpha
    parts = []
    for order, log_order in enumerate(order_prior(np.arange(top + 1))):
        for root in polynomial_roots(top):
            features = columns[:, :order] @ root[:order, :order] * y.std()
            # A very wide Gaussian stands for the flat prior on the level.
            kernel = features @ features.T / np.exp(log_alpha)[:, None, None] + 1e6
            for log_noise, variance, new in noises:
                total = kernel[:, :n, :n] + np.diag(variance)
                gain = np.linalg.solve(total, kernel[:, :n, n:])[..., 0]
                misfit = np.linalg.slogdet(total)[1] + np.linalg.solve(total, y) @ y
                spread = kernel[:, n, n] - np.vecdot(gain, kernel[:, :n, n])
                log_weight = log_order + log_noise + log_prior - misfit / 2
                parts.append(np.broadcast_arrays(log_weight, order, gain @ y, spread, spread + new))
    log_weight, order, mean, curve, reading = np.hstack(parts)
    weight = special.softmax(log_weight)
    return np.bincount(order.astype(int), weight), weight, mean, np.sqrt(curve), np.sqrt(reading)


@pytest.mark.parametrize("mode", ["learned", "absolute", "extra"])
@pytest.mark.parametrize("engine", ["exact", "nuts"])
def test_smooth_posterior_against_brute_force(mode, engine):
    x, y = sine(12, seed=3, noise=0.2)
    sigma, at = np.linspace(0.05, 0.2, 12), 0.97
    levels = np.exp(np.arange(-8, 1.5, 0.2))
    options, noises = {
        "learned": ({}, [(-2 * Smooth.beta_shape * np.log(s), s**2 + 0 * x, s**2) for s in levels]),
        "absolute": ({"sigma": sigma}, [(0.0, sigma**2, 0.01)]),
        "extra": (
            {"sigma": sigma, "sigma_mode": "extra"},
            [(np.log(s / (y.var() + s**2)), sigma**2 + s**2, 0.01 + s**2) for s in levels],
        ),
    }[mode]
    order_probs, weight, mean, curve, reading = brute_force(x, y, at, 6, noises)
    fit = bc.fit(x, y, max_order=6, engine=engine, **options)
    row = fit.predict(at, prob=0.9, sigma=0.1 if options else None).iloc[0]

    def assert_probability(found, expected, hits):
        """The grid is good to 0.003; NUTS also has the error of the share of draws that hit."""
        error = mc.share_error(hits, expected) if engine == "nuts" else 0
        mc.assert_within(found, expected, error, slack=0.003)

    draws = mc.curve_draws(fit, at)[..., 0]
    for column, sd, p in [
        ("estimate", curve, 0.5),
        ("curve_lower", curve, 0.05),
        ("curve_upper", curve, 0.95),
        ("obs_lower", reading, 0.05),
        ("obs_upper", reading, 0.95),
    ]:
        # There are no draws of a reading at this x, so the curve's give the effective size.
        hits = draws < np.quantile(draws, p)
        assert_probability(weight @ special.ndtr((row[column] - mean) / sd), p, hits)
    orders = fit.idata.posterior.order.to_numpy()
    assert_probability(fit.order_probs, order_probs, orders[..., None] == np.arange(7))


@pytest.mark.parametrize("dof", [1.0, 2.5, 30.0, np.inf])
def test_mixture_quantiles_invert_its_distribution(dof):
    rng = np.random.default_rng(0)
    scale = np.exp(rng.normal(size=(200, 30)) * rng.choice([0.1, 2, 15], (200, 1)))
    loc = rng.normal(size=scale.shape) * scale * rng.choice([0.1, 1, 30], (200, 1))
    mixture = Mixture(rng.dirichlet(np.ones(30) / 3), loc, scale, dof)
    probs = np.array([0.5, 0.16, 0.84, 0.001, 0.999])
    for p, found in zip(probs, mixture.quantiles(probs).T, strict=True):
        np.testing.assert_allclose(mixture.cdf(found), p, atol=1e-4 * min(p, 1 - p))


def test_flat_prior_gives_the_classical_intervals():
    x, y = sine(15)
    fit = bc.fit(x, y, order=3, prior="flat", engine="exact")
    w, covariance = np.polyfit(x, y, 3, cov=True)
    reach = stats.t.ppf(0.975, 11) * np.sqrt(np.diag(covariance))
    np.testing.assert_allclose(fit.coefficients.lower[::-1], w - reach, rtol=1e-8)
    np.testing.assert_allclose(
        fit.covariance.to_numpy()[::-1, ::-1], covariance * 11 / 9, rtol=1e-8
    )
    assert fit.log_evidence is None


def test_a_covariance_matrix_gives_generalised_least_squares():
    x, y = sine(15)
    covariance = 0.05 * np.exp(-abs(x[:, None] - x) / 0.2) + 0.01 * np.eye(15)
    design = np.vander(x, 3, increasing=True)
    expected = np.linalg.inv(design.T @ np.linalg.solve(covariance, design))
    fit = bc.fit(x, y, order=2, prior="flat", sigma=covariance, engine="exact")
    np.testing.assert_allclose(fit.covariance, expected, rtol=1e-9)
    np.testing.assert_allclose(
        fit.coefficients.estimate, expected @ design.T @ np.linalg.solve(covariance, y), rtol=1e-9
    )


def test_a_new_sigma_replaces_the_learned_noise():
    x, y = sine(9)
    fit = bc.fit(x, y, order=3, prior="flat", engine="exact")
    row = fit.predict(0.5, sigma=0.2).iloc[0]
    scale = (row.curve_upper - row.estimate) / stats.t.ppf(0.975, 5)
    below = stats.t(5, row.estimate, scale).expect(
        lambda f: special.ndtr((row.obs_upper - f) / 0.2)
    )
    assert below == pytest.approx(0.975, abs=1e-4)


@pytest.mark.parametrize("wild", [np.nan, np.inf])
def test_a_quantity_that_is_not_finite_leaves_the_quantiles_of_others_alone(wild):
    loc, scale = np.array([[0, wild, 1.0], [0.0, 1.0, 2.0]]), np.array([[1, wild, 1.0], [1.0] * 3])
    found = Mixture(np.full(3, 1 / 3), loc, scale).quantiles(np.array([0.5]))
    assert found[1] == pytest.approx(1.0)

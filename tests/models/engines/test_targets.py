"""NUTS evaluates the model's own posterior: coordinates change its speed, and not its answer."""

from dataclasses import replace

import montecarlo as mc
import numpy as np
import pytest
from scipy import stats

import bayescurve as bc
from bayescurve.models.engines import joint, reduced, sampler

RNG = np.random.default_rng(0)
X = np.linspace(-1, 1, 16)
Y = 0.5 + X - X**2 + 0.2 * RNG.standard_normal(16)
DESIGN = np.vander(X, 3, increasing=True)


def poor_weights(target):
    return replace(target, centre=target.centre + target.sd, sd=2 * target.sd)


def poor_precisions(target):
    windows = target.windows
    windows = replace(windows, centre=windows.centre + windows.width, width=2 * windows.width)
    return replace(target, windows=windows, beta_width=2 * target.beta_width)


def poor_joint(place):
    return replace(
        place, s2=place.s2 / 4, sz=place.sz / 3.6, centre=place.centre + place.root[:, 0]
    )


def grid_moments(log_density, *axes):
    """The mean and standard deviation of each axis under a density on their product."""
    grid = np.meshgrid(*axes, indexing="ij")
    weight = np.exp((table := log_density(*grid)) - table.max())
    means = [np.average(axis, weights=weight) for axis in grid]
    squares = [np.average((a - m) ** 2, weights=weight) for a, m in zip(grid, means, strict=True)]
    return np.array(means), np.sqrt(squares)


def the_weights(fit):
    covariance = np.linalg.inv(0.5 * np.eye(3) + 25 * DESIGN.T @ DESIGN)
    return fit.idata.posterior.w, 25 * covariance @ DESIGN.T @ Y, np.sqrt(np.diag(covariance))


def the_precisions(fit):
    variances, axes = np.linalg.eigh(DESIGN @ DESIGN.T)

    def log_density(log_alpha, log_beta):
        sd = np.sqrt(variances / np.exp(log_alpha[..., None]) + np.exp(-log_beta[..., None]))
        prior = stats.gamma.logpdf(np.exp(log_alpha), 0.5, scale=2 / np.mean(Y**2)) + log_alpha
        return stats.norm.logpdf(Y @ axes, scale=sd).sum(axis=-1) + prior

    draws = np.log(np.stack([fit.idata.posterior.alpha, fit.idata.posterior.beta], axis=-1))
    return draws, *grid_moments(log_density, np.arange(-8, 4, 0.1), np.arange(0, 7, 0.05))


def the_robust_level(fit):
    def log_density(level, log_dof):
        """With the odds of a gross error summed out."""
        sound, gross = (
            stats.t.pdf(Y, dof, level[..., None], scale)[..., None]
            for dof, scale in ((np.exp(log_dof[..., None]), 0.5), (2, 5.0))
        )
        z, weight = np.polynomial.hermite_e.hermegauss(12)
        odds = 0.02 * np.exp(1.2 * z)
        rows = np.log(((sound + odds * gross) / (1 + odds)).prod(axis=-2) @ weight)
        return rows + stats.norm.logpdf(level) + stats.norm.logpdf(log_dof, np.log(16), 1.4)

    draws = np.stack([fit.idata.posterior.w[..., 0], np.log(fit.idata.posterior.nu)], axis=-1)
    return draws, *grid_moments(log_density, np.arange(-1, 2, 0.02), np.arange(-3, 9, 0.1))


CASES = {
    "weights": (
        (reduced, "weight_target", poor_weights),
        {"order": 2, "alpha": 0.5, "beta": 25.0},
        the_weights,
    ),
    "precisions": (
        (reduced, "precision_target", poor_precisions),
        {"order": 2, "prior": "ridge"},
        the_precisions,
    ),
    "joint": (
        (joint, "coordinates", poor_joint),
        {"order": 0, "alpha": 1.0, "sigma": 0.5, "noise": "robust"},
        the_robust_level,
    ),
}


@pytest.fixture(params=CASES)
def check(request, monkeypatch):
    """Fit in poor coordinates, and compare with an answer that shares no code with the fit."""
    (module, name, spoil), options, answer = CASES[request.param]
    build = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: spoil(build(*arguments)))

    def run():
        draws, mean, sd = answer(bc.fit(X, Y, **options))
        mc.assert_within(np.mean(draws, axis=(0, 1)), mean, mc.mcse(draws))
        mc.assert_within(np.std(draws, axis=(0, 1)), sd, mc.mcse(draws, "sd"))

    return run


def test_poor_coordinates_still_give_the_right_answer(check):
    check()


def test_draws_that_ignore_the_target_do_not(check, monkeypatch):
    def independent_normals(target, size, engine, **_):
        z = np.random.default_rng(0).standard_normal((engine.chains, engine.draws, size))
        return sampler.Chains(z, {"logp": 0 * z[..., 0]}, 1)

    monkeypatch.setattr(sampler, "sample", independent_normals)
    with pytest.raises(AssertionError, match="misses"):
        check()


def test_lp_is_the_log_density_of_the_data_and_the_weights():
    """Up to the constant Jacobian of the coordinates, which here is the posterior's volume."""
    idata = bc.fit(X, Y, order=2, alpha=0.5, beta=25.0, draws=50).idata
    w = idata.posterior.w.to_numpy()
    expected = stats.norm.logpdf(w, scale=0.5**-0.5).sum(axis=-1)
    expected += stats.norm.logpdf(Y, w @ DESIGN.T, 0.2).sum(axis=-1)
    log_volume = -np.linalg.slogdet(0.5 * np.eye(3) + 25 * DESIGN.T @ DESIGN)[1] / 2
    np.testing.assert_allclose(idata.sample_stats.lp, expected + log_volume, atol=1e-8)


@pytest.mark.parametrize(
    ("options", "sentence"),
    [
        ({}, "sampled alpha and beta; given those, the order, the shape and the weights came from"),
        ({"order": 2, "alpha": 0.5, "beta": 25.0}, "It sampled the weights."),
        (
            {"order": 2, "prior": "ridge", "noise": "robust"},
            "sampled the weights, alpha, beta, nu and gross_odds.",
        ),
    ],
)
def test_the_summary_says_what_was_sampled(options, sentence):
    assert sentence in " ".join(bc.fit(X, Y, draws=100, **options).summary().split())

"""The draws of a joint target, where they come from a surrogate or from a Gaussian."""

import montecarlo as mc
import noise as simulated
import numpy as np
import pytest

import bayescurve as bc
from bayescurve.inputs import dataset
from bayescurve.models.engines import joint_draws
from bayescurve.models.engines.likelihood import Likelihood
from bayescurve.models.engines.variational import nearest_gaussian
from bayescurve.options import with_defaults
from bayescurve.request import request

AT = np.array([0.05, 0.5, 0.95])
ROBUST = {"basis": "polynomial", "noise": "robust"}


@pytest.fixture(scope="module")
def table():
    return tuple(own[::4] for own in simulated.with_outliers(0)[:2])


def drawn(table, surrogates, efficient=joint_draws.EFFICIENT):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(joint_draws, "_surrogates", surrogates)
        patch.setattr(joint_draws, "EFFICIENT", efficient)
        fit = bc.fit(*table, **ROBUST)
    noise = np.log(fit.idata.posterior["beta"].to_numpy())
    return np.dstack([mc.curve_draws(fit, AT), noise])


@pytest.fixture(scope="module")
def direct(table):
    return drawn(table, lambda prepared: [prepared.target])


class Shifted:
    """A surrogate that is wrong by so many standard deviations in the level of the noise."""

    def __init__(self, prepared, by):
        at_centre = prepared.at(np.zeros((1, prepared.size)))
        self.target = prepared.target.take(np.array([at_centre.terms.argmax()]))
        self.shift = by * np.eye(prepared.size)[len(self.target.coordinates.centre)]

    def log_density(self, z, xp):
        return self.target.log_density(z - self.shift, xp)


@pytest.mark.parametrize(
    ("surrogates", "efficient"),
    [
        (joint_draws._surrogates, joint_draws.EFFICIENT),
        (lambda prepared: [Shifted(prepared, 0.6)], 0.01),
        (lambda prepared: [Shifted(prepared, 8.0), prepared.target], joint_draws.EFFICIENT),
    ],
    ids=["the usual", "a poor one is corrected", "a useless one is passed over"],
)
def test_a_surrogate_leaves_the_posterior_as_it_is(table, direct, surrogates, efficient):
    draws = drawn(table, surrogates, efficient)
    for method in "mean", "sd":
        mc.assert_same_posterior(draws, direct, method)


def test_the_poor_surrogate_would_be_wrong_without_its_weights(table, direct, monkeypatch):
    monkeypatch.setattr(joint_draws, "systematic", lambda weight, count, offset: np.arange(count))
    with pytest.raises(AssertionError, match="misses"):
        mc.assert_same_posterior(drawn(table, lambda p: [Shifted(p, 0.6)], 0.01), direct, "mean")


def test_the_nearest_gaussian_to_a_gaussian_is_itself():
    rng = np.random.default_rng(0)
    mean, white = rng.normal(0, 3, 6), rng.normal(size=(6, 6)) + 2 * np.eye(6)
    centre, root = nearest_gaussian(lambda z, xp: -(((z - mean) @ white) ** 2).sum() / 2, 6, rng)
    np.testing.assert_allclose((centre - mean) @ white, 0, atol=1e-6)
    np.testing.assert_allclose(np.linalg.svdvals(root.T @ white), 1, atol=0.3)


def quiet_wave(n, seed):
    """Nearly all its scatter comes from x, so the scatter itself shows the slope."""
    rng = np.random.default_rng(seed)
    true_x = rng.uniform(0, 10, n)
    return true_x + rng.normal(0, 0.2, n), np.sin(true_x / 2) + rng.normal(0, 0.02, n)


def test_the_fast_engine_agrees_with_nuts_where_x_has_most_of_the_error():
    fits = (bc.fit(*quiet_wave(300, 4), x_sigma=0.2, engine=own) for own in ("fast", "nuts"))
    fast, nuts = (mc.curve_draws(fit, 10 * AT) for fit in fits)
    # The fast engine's draws come shuffled, so their errors do not show that up to half are copies.
    for method, summary in ("mean", np.mean), ("sd", np.std):
        errors = 2 * mc.mcse(fast, method), mc.mcse(nuts, method)
        mc.assert_within(summary(fast, axis=(0, 1)), summary(nuts, axis=(0, 1)), *errors)


def test_on_many_rows_with_errors_in_x_most_draws_are_distinct():
    fit = bc.fit(*quiet_wave(3000, 0), x_sigma=0.2, order=6, draws=250)
    assert len(np.unique(fit.curve_draws(5.0))) > 500


def test_the_prior_on_a_noise_that_vanishes_beside_x_errors_has_no_spike():
    asked = request(dataset(*quiet_wave(50, 0), x_sigma=0.2), with_defaults({"order": 1}))
    likelihood, levels = Likelihood.of(asked.model, asked.rows), np.linspace(-40, -5, 200)
    w = np.tile([0.0, 1.0], (len(levels), 1))
    log_prior = likelihood.scatter(w, levels, likelihood.values(np.zeros(2))).log_prior
    assert (np.diff(log_prior) > 0).all()

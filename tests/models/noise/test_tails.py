"""Each kind of tails against SciPy's distributions."""

import numpy as np
import pymc as pm
import pytest
from scipy import integrate, optimize, stats

from bayescurve.models.noise.chain import log_conditionals
from bayescurve.models.noise.robust import Student
from bayescurve.models.noise.skewed import Skewed
from bayescurve.models.posterior.mixture import Mixture

E = np.array([-30.0, -1.2, -0.3, 0.0, 0.7, 4.0, 25.0])


def robust():
    parts = [(0.95, stats.t(6)), (0.05, stats.t(2, scale=10))]
    return (
        Student(gross=True),
        {"nu": 6.0, "gross_odds": 0.05 / 0.95},
        lambda e: sum(share * own.pdf(e) for share, own in parts),
        lambda e: sum(share * own.cdf(e) for share, own in parts),
    )


def skewed(skew):
    raw = stats.johnsonsu(-2 / skew, 1 / abs(skew))
    own = stats.johnsonsu(*raw.args, -raw.mean() / raw.std(), 1 / raw.std())
    return Skewed(), {"skew": skew}, own.pdf, own.cdf


@pytest.fixture(params=[robust(), skewed(0.8), skewed(-0.4)], ids=["robust", "up", "down"])
def case(request):
    tails, values, pdf, cdf = request.param
    return tails, {name: np.array([[value]]) for name, value in values.items()}, pdf, cdf


def test_the_density_is_scipys_in_numpy_and_in_pymc(case):
    tails, values, pdf, _ = case
    np.testing.assert_allclose(tails.log_density(2 * E, 0.25, values, np)[0], np.log(pdf(E)))
    numbers = {name: np.float64(value.item()) for name, value in values.items()}
    family, keywords, *arguments = tails.distribution(pm, 1 + 0 * E, 2 + 0 * E, numbers)
    density = pm.logp(family.dist(*arguments, **keywords, size=len(E)), 1 + 2 * E)
    np.testing.assert_allclose(density.eval(mode="FAST_COMPILE"), np.log(pdf(E) / 2), rtol=1e-6)


def test_draws_follow_that_density(case):
    tails, values, _, cdf = case
    draws = tails.draws(np.random.default_rng(0), values, (1, 20_000))[0]
    assert stats.kstest(draws, cdf).pvalue > 1e-4


def test_the_band_of_a_reading_has_its_quantiles(case):
    tails, values, _, cdf = case
    parts, probs = tails.spread(1, values), np.array([0.5, 0.16, 0.84, 0.025, 0.975])
    weight, loc, scale = np.broadcast_arrays(*map(np.atleast_2d, parts[:3]))
    dof = np.inf if parts.dof is None else parts.dof[0]
    expected = [optimize.brentq(lambda e, p=p: cdf(e) - p, -50, 50) for p in probs]
    found = Mixture(weight[0], loc, scale, dof).quantiles(probs)[0]
    np.testing.assert_allclose(found, expected, rtol=0.01, atol=0.01)


def test_a_rows_weight_is_the_slope_of_its_log_density():
    tails, values, pdf, _ = robust()
    e = E[E != 0]
    slope = (np.log(pdf(e + 1e-5)) - np.log(pdf(e - 1e-5))) / 2e-5
    np.testing.assert_allclose(tails.weights(e**2, values), -slope / e, rtol=1e-6)


def test_skewed_noise_has_a_mean_of_zero():
    def moment(e):
        return e * np.exp(Skewed().log_density(e, 1.0, {"skew": 0.8}, np))

    assert abs(integrate.quad(moment, -np.inf, np.inf)[0]) < 1e-6


def test_a_correlated_row_has_a_density_whatever_came_before():
    tails, values, *_ = robust()
    rho = np.array([0.0, 0.9, 0.8])
    for before in (0.2, 0.3), (0.2, 30.0):

        def density(e, before=before):
            return np.exp(
                log_conditionals(np.array([*before, e]), rho, 1 - rho**2, tails, values)[2]
            )

        inner = integrate.quad(density, -50, 50, points=[0.2, 24])[0]
        outer = integrate.quad(density, 50, np.inf)[0] + integrate.quad(density, -np.inf, -50)[0]
        assert inner + outer == pytest.approx(1)
    # After a wild reading, a return to the earlier level is as likely as staying out there.
    assert density(0.9 * 0.8 * 0.2) > 0.8 * density(0.8 * 30)

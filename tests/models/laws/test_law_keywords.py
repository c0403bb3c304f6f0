"""A law with a fixed point, a transform of x, or errors in x."""

import numpy as np
import pytest
from law_cases import decay, logistic4
from montecarlo import assert_same_posterior
from scipy import optimize

import bayescurve as bc

X = np.linspace(0.5, 10, 40)
NOISE, X_NOISE = np.random.default_rng(1).normal(size=(2, 40))
Y = decay(X, 5, 3, 1) + 0.05 * NOISE
FAST = {"engine": "fast", "noise": "gaussian", "draws": 250}


def failed(fit):
    return [check.name for check in fit.checks if not check.passed]


def test_a_fixed_point_takes_the_place_of_the_baseline(tmp_path):
    bc.fit(X, Y, law="decay", through=(0, 6), **FAST).save(tmp_path / "fit.nc")
    fit = bc.load(tmp_path / "fit.nc")
    (a, tau), _ = optimize.curve_fit(lambda x, a, tau: decay(x, a, tau, 6 - a), X, Y, [5, 3])
    np.testing.assert_allclose(fit.parameters["map"], [a, tau], rtol=1e-3)
    assert fit.derive("baseline")["map"].item() == pytest.approx(6 - a, rel=1e-3)
    assert (fit.predict(0.0)[["curve_lower", "curve_upper"]] == 6).all(axis=None)
    assert eval(fit.equation(), {"exp": np.exp, "x": 0.0}) == pytest.approx(6)
    assert not failed(fit)
    assert "fixed point" in failed(bc.fit(X, Y, law="decay", through=(0, 6.5), **FAST))


@pytest.mark.parametrize("slope", [1, -1])
def test_a_logistic_through_a_point_keeps_its_top_above(slope):
    doses = np.geomspace(0.01, 100, 40)
    y = logistic4(doses, 0, 100, 1, slope) + NOISE
    fit = bc.fit(doses, y, law="logistic4", through=(1, 50), **FAST)
    assert fit.derive("top")["estimate"].item() == pytest.approx(100, abs=2)
    assert fit.parameters.loc["slope", "estimate"] == pytest.approx(slope, abs=0.1)


def test_a_transform_is_the_law_of_the_transformed_x():
    fit = bc.fit(np.exp(X), Y, law="decay", x_transform="log", **FAST)
    plain = bc.fit(X, Y, law="decay", **FAST)
    np.testing.assert_allclose(fit.parameters["map"], plain.parameters["map"], rtol=1e-3)
    found, expected = (own.solve(3.0)["estimate"].item() for own in (fit, plain))
    assert np.log(found) == pytest.approx(expected, abs=0.01)
    assert "log(x)" in fit.equation()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"law": "michaelis_menten", "through": (0, 0)}, "meets the point anyway"),
        ({"law": "logistic4", "through": (0, 0)}, "plateau at a dose of 0"),
        ({"law": "exp(-x/tau)", "through": (1, 1)}, "needs a linear parameter"),
        ({"law": "logistic4", "x_transform": "log"}, "takes the dose itself"),
        ({"law": "decay", "x_transform": "log", "through": (0, 1)}, "above 0"),
    ],
)
def test_what_cannot_be_written_into_a_formula_is_named(keywords, message):
    with pytest.raises(bc.InputError, match=message):
        bc.fit(X, Y, **keywords, **FAST)


def test_errors_in_x_give_the_orthogonal_distance_regression():
    x = X + 0.1 * X_NOISE

    def distances(p):
        return np.append((decay(p[3:], *p[:3]) - Y) / 0.05, (p[3:] - x) / 0.1)

    odr = optimize.least_squares(distances, [5, 3, 1, *x])
    errors = np.sqrt(np.diag(np.linalg.inv(odr.jac.T @ odr.jac)))[:3]
    keywords = {"law": "decay", "sigma": 0.05, "engine": "fast", "draws": 500}
    fit = bc.fit(x, Y, x_sigma=0.1, x_prior="flat", **keywords)
    # The regression takes each true x at its best, where the fit averages over it.
    np.testing.assert_array_less(abs(fit.parameters["estimate"] - odr.x[:3]), errors / 3)
    np.testing.assert_allclose(fit.parameters["err"], errors, rtol=0.12)
    assert not failed(fit)
    table = bc.fit_many(x, Y[:, None], x_sigma=0.1, x_prior="flat", **keywords).table
    assert table["tau_err"].item() == pytest.approx(fit.parameters.loc["tau", "err"])


def test_a_true_x_below_zero_does_not_break_a_power():
    x = np.append(0.01, X)
    y = 2 * np.sqrt(x) + 0.05 * np.append(0, NOISE)
    table = bc.fit(x, y, law="power", x_sigma=0.05, engine="fast", draws=100).parameters
    np.testing.assert_array_less(abs(table["estimate"] - [2, 0.5]), 3 * table["err"])


@pytest.mark.long
def test_errors_in_x_against_a_model_with_every_true_x():
    import pymc as pm

    x = X + 0.2 * X_NOISE
    fits = [bc.fit(x, Y, law="decay", x_sigma=0.2, sigma=0.05, engine=e) for e in ("nuts", "fast")]
    with pm.Model():
        true = pm.Normal("true", pm.Normal("mean", 5, 5), pm.LogNormal("sd", 1, 1.5), shape=40)
        pm.Normal("x", true, 0.2, observed=x)
        curve = pm.Normal("amplitude", 0, 100) * pm.math.exp(-true / pm.LogNormal("tau", 1.4, 3))
        pm.Normal("y", curve + pm.Normal("baseline", 0, 100), 0.05, observed=Y)
        start = {"true": x, "amplitude": 5, "baseline": 1}
        latent = pm.sample(chains=4, random_seed=0, progressbar=False, initvals=start).posterior
    own = pm.sample(model=fits[0].model, chains=4, random_seed=0, progressbar=False).posterior
    for name in ("amplitude", "tau", "baseline"):
        for fit in fits:
            assert_same_posterior(fit.idata.posterior[name], own[name], "median")
        # Only two moments of each row are kept, so these differ by more than Monte Carlo error.
        assert abs(own[name].median() - latent[name].median()) < latent[name].std() / 4
        assert float(own[name].std()) == pytest.approx(float(latent[name].std()), rel=0.1)

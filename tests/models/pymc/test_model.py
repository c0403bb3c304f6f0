"""`fit.model` and `textbook_model` behave as a PyMC user expects, and have the engines' density."""

import arviz as az
import montecarlo as mc
import numpy as np
import pymc as pm
import pytest
import worked_example
from scipy import differentiate

import bayescurve as bc
from bayescurve.inputs import dataset
from bayescurve.models.engines import joint
from bayescurve.models.parameters import values_at
from bayescurve.models.pymc.model import Guide
from bayescurve.options import with_defaults
from bayescurve.request import request

RNG = np.random.default_rng(0)
X = np.sort(RNG.uniform(2000, 2020, 40))
Y = 5e4 + 300 * np.sin(X / 3) + RNG.normal(0, 30, 40)
NEW = np.array([2003.0, 2010.0, 2017.0])
SLOW = {"mode": "FAST_COMPILE"}
pytestmark = pytest.mark.filterwarnings("ignore:`find_MAP` will")
FORWARD = {"random_seed": 0, "compile_kwargs": SLOW}
QUICK = {"engine": "exact", "draws": 100}
KINDS = {
    "default": {},
    "spline": QUICK | {"basis": "spline", "order": 10},
    "fourier": QUICK | {"basis": "fourier", "period": 6 * np.pi},
    "transforms": QUICK | {"x_transform": "log", "y_transform": "log"},
    "flat": QUICK | {"prior": "flat", "order": 5, "sigma": 30},
    "extra": QUICK | {"sigma": 10, "sigma_mode": "extra", "through": (2010, 49_770)},
    "correlated": QUICK | {"noise": "correlated", "order": 5},
    "robust": {"noise": "robust", "draws": 100},
    "x errors": {"x_sigma": 0.1, "order": 5, "draws": 100},
}


@pytest.fixture(scope="module", params=KINDS)
def fit(request):
    return bc.fit(X, Y, **KINDS[request.param])


@pytest.fixture(scope="module")
def default():
    return bc.fit(X, Y)


def test_new_x_gives_the_fits_predictions(fit):
    idata = fit.idata.isel(draw=slice(100))
    with fit.model:
        pm.set_data({"x": NEW})
        drawn = pm.sample_posterior_predictive(
            idata, var_names=["mu", "t"], predictions=True, progressbar=False, **FORWARD
        ).predictions
    assert drawn.t.shape == (4, 100, 3)
    table, curve = fit.predict(NEW), drawn.mu.median(("chain", "draw"))
    curve = np.exp(curve) if curve.max() < 100 else curve
    # The model has the likeliest order alone, whose curve lies well within the band of all.
    assert (abs(curve - table.estimate) <= table.curve_err + 1e-9).all()


def test_a_law_of_many_rows_predicts_from_its_posterior():
    x = np.linspace(0, 5, 30_000)
    y = np.random.default_rng(0).normal(2 + 3 * np.exp(-x), 0.1)
    fit = bc.fit(x, y, law="decay", noise="gaussian", engine="fast", draws=50)
    with fit.model:
        pm.set_data({"x": [0.5, 4.0]})
        drawn = pm.sample_posterior_predictive(
            fit.idata, var_names=["mu"], predictions=True, progressbar=False, **FORWARD
        ).predictions
    np.testing.assert_allclose(drawn.mu.values.reshape(-1, 2), fit.curve_draws([0.5, 4.0]))


def test_prior_draws_have_the_magnitude_of_the_data(fit):
    drawn = pm.sample_prior_predictive(200, fit.model, **FORWARD)
    t, observed = drawn.prior_predictive.t.to_numpy(), drawn.observed_data.t.to_numpy()
    assert 0.2 < np.median(abs(t - observed.mean())) / observed.std() < 5


def test_the_graph_can_be_drawn(fit):
    assert "-> t" in pm.model_to_graphviz(fit.model).source


def test_pymc_finds_a_log_likelihood_for_each_row(fit):
    idata = fit.idata.isel(draw=slice(5)).copy()
    del idata["log_likelihood"]
    pm.compute_log_likelihood(idata, model=fit.model, progressbar=False, compile_kwargs=SLOW)
    assert idata.log_likelihood.t.shape == (4, 5, 40)
    assert np.isfinite(idata.log_likelihood.t).all()


def test_with_errors_in_x_that_log_likelihood_is_the_fits():
    fit = bc.fit(X, Y, **KINDS["x errors"])
    idata = fit.idata.isel(draw=slice(5))
    theirs = pm.compute_log_likelihood(
        idata, model=fit.model, extend_inferencedata=False, progressbar=False, compile_kwargs=SLOW
    )
    np.testing.assert_allclose(theirs.t, idata.log_likelihood.t, rtol=1e-6)


def test_find_map_finds_the_fits_curve(default):
    found, table = pm.find_MAP(model=default.model, progressbar=False), default.predict(X)
    assert (abs(found["mu"] - table.estimate) <= table.curve_err + 1e-9).all()


def test_plain_sampling_gives_the_leading_models_posterior(default):
    plain = pm.sample(model=default.model, chains=4, cores=1, random_seed=0, progressbar=False)
    assert az.summary(plain, round_to="none").r_hat.max() < 1.01
    # The fit's own draws of that order and shape, from a run that has only that order.
    own = bc.fit(X, Y, order=default.order, engine="exact", draws=10_000).idata.posterior
    chosen = own["shape"].to_numpy() == default._fitted.solution.mode.shape
    for name in ("w_basis", "alpha", "beta"):
        mc.assert_same_posterior(
            plain.posterior[name], own[name].to_numpy()[chosen][None], "median"
        )


def test_a_model_needs_no_fit():
    asked = request(dataset(X, Y), with_defaults({"noise": ["robust", "varying"]}))
    model = asked.model.to_pymc(asked.rows)
    assert {rv.name for rv in model.basic_RVs} == {
        "w_basis",
        "alpha",
        "beta",
        "nu",
        "gross_odds",
        "noise_profile",
        "t",
    }
    assert np.isfinite(model.compile_logp(**SLOW)(model.initial_point()))


@pytest.mark.parametrize(
    "options",
    [
        {"noise": "robust"},
        {"noise": "robust+varying", "through": (0, 0.5)},
        {"noise": "varying+correlated", "powers": [0, 1, 3]},
        {"noise": "robust+varying+correlated", "prior": "ridge", "sigma_mode": "relative"},
        {"noise": "robust+correlated", "sigma_mode": "extra"},
        {"noise": "robust+growing", "basis": "decay", "order": 1, "through": (0, 0.5)},
        {"x_sigma": 0.05},
        {"x_sigma": 0.05, "x_prior": "flat", "sigma_mode": "extra"},
    ],
    ids=str,
)
def test_the_joint_target_has_the_density_of_the_pymc_model(options):
    worked_example.define()
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 2, 30)
    sigma = rng.uniform(0.05, 0.1, 30) if "sigma_mode" in options else None
    y = np.exp(-x) - 0.5 + 0.1 * rng.standard_t(4, 30)
    data = dataset(x, y, sigma=sigma, x_sigma=options.get("x_sigma"))
    asked = request(data, with_defaults({"order": 3} | options))
    model, prepared = asked.model, joint.prepare(asked.model, asked.rows)
    target, problem = prepared.target, prepared.approximation.fit.problem
    scale, likelihood, parameters = problem.units.scale, target.likelihood, model.parameters()
    level_moves = int(model.noise.learns_beta)

    def unknowns(w, hyper):
        """The parameters and β, one after the other, for their z and the level."""
        values = values_at(parameters, hyper[:-1])
        scatter = likelihood.scatter(w[None], hyper[-1:], likelihood.values(hyper[:-1]))
        return np.concatenate([*values.values(), np.exp(-scatter.log_variance)[:level_moves]])

    gaps, plain = [], None
    for z in rng.standard_normal((4, prepared.size)):
        point = target.coordinates.place(z)
        hyper, w = np.append(point.theta, point.level[0]), target.weights(point.u)[0]
        values, alpha = values_at(parameters, point.theta), np.exp(point.log_alpha[0])
        alpha /= scale**2 if model.prior.raw else 1
        weights = np.append(w, model.curve.to_terms(3) @ w) if model.prior.raw else w
        if plain is None:
            shape = problem.spectrum.shape[prepared.chosen[0]]
            guide = Guide(
                model.order, shape, scale, likelihood.floor**0.5, weights, alpha, 1.0, values
            )
            plain = pm.model.transform.conditioning.remove_value_transforms(
                model.to_pymc(asked.rows, guide)
            )
            log_density = plain.compile_logp(**SLOW)
        named = {p.name: values[p.name] if p.dim else values[p.name][0] for p in parameters}
        named |= {"alpha": alpha, "w" if model.prior.raw else "w_basis": weights[-len(w) :]}
        named |= {"beta": unknowns(w, hyper)[-1]} if level_moves else {}
        slopes = differentiate.jacobian(
            lambda at, w=w: np.apply_along_axis(lambda own: unknowns(w, own), 0, at),
            hyper,
            initial_step=0.01,
        ).df[:, : len(point.theta) + level_moves]
        theirs = log_density(named) + np.log(alpha) + np.linalg.slogdet(slopes)[1]
        gaps.append((target.terms(point) - point.log_jacobian)[0] - theirs)
    assert np.ptp(gaps) < 1e-5


@pytest.mark.parametrize("penalize_intercept", [True, False])
def test_the_textbook_model_predicts_draws_and_draws_its_graph(bishop, penalize_intercept):
    with bc.textbook_model(*bishop, 3, penalize_intercept=penalize_intercept) as model:
        prior = pm.sample_prior_predictive(200, **FORWARD).prior_predictive.t
        assert 0.2 < abs(prior).median() / bishop[1].std() < 5
        assert "x -> t" in pm.model_to_graphviz(model).source
        found = pm.find_MAP(progressbar=False)
        pm.set_data({"x": [0.25, 0.75]})
        drawn = pm.sample_posterior_predictive(
            [found] * 400, predictions=True, progressbar=False, **FORWARD
        )
    curve, noise = np.polynomial.polynomial.polyval([0.25, 0.75], found["w"]), found["beta"] ** -0.5
    mc.assert_within(drawn.predictions.t.mean(("chain", "draw")), curve, noise / 20)


@pytest.mark.parametrize("case", ["order 9", "years"])
def test_plain_pymc_finds_the_mode_of_the_textbook_model(bishop, case):
    x, y = bishop if case == "order 9" else (2000 + 10 * bishop[0], bishop[1])
    order, alpha, penalize = (9, 1e-6, True) if case == "order 9" else (3, 1.0, False)
    model = bc.textbook_model(x, y, order, alpha=alpha, beta=11.1, penalize_intercept=penalize)
    found = pm.find_MAP(model=model, progressbar=False)["w"]
    expected = bc.ridge(x, y, order, alpha / 11.1, penalize).predict(x)
    np.testing.assert_allclose(np.polynomial.polynomial.polyval(x, found), expected, atol=1e-3)


@pytest.mark.long
def test_plain_pymc_samples_the_textbook_model_of_years():
    x = np.linspace(2000, 2010, 40)
    y = 3 + 0.8 * (x - 2000) + np.random.default_rng(0).normal(0, 0.3, 40)
    model = bc.textbook_model(x, y, 2, penalize_intercept=False)
    drawn = pm.sample(1000, chains=2, model=model, random_seed=0, progressbar=False)
    assert az.rhat(drawn).w.max() < 1.05


def test_ties_in_x_are_taken_in_the_order_of_the_engines():
    x = X.copy()
    x[5] = x[4]
    swap = np.r_[:4, 5, 4, 6 : len(X)]
    options = {"noise": "correlated", "order": 2, "engine": "exact"}
    one, other = (bc.fit(x, y, **options).model for y in (Y, Y[swap]))
    point = one.initial_point()
    assert one.compile_logp(**SLOW)(point) == pytest.approx(other.compile_logp(**SLOW)(point))

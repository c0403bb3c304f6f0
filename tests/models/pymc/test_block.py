"""`polynomial` inside the user's own PyMC model."""

import runpy
from pathlib import Path

import arviz as az
import numpy as np
import pymc as pm
import pytest
from numpy.polynomial.polynomial import polyval
from numpy.testing import assert_allclose

import bayescurve as bc

X = np.linspace(2, 7, 9)


def draw(variables, count=1):
    return pm.draw(variables, count, random_seed=0, mode="FAST_COMPILE")


@pytest.mark.long
def test_the_poisson_example_samples_cleanly_and_finds_the_rate():
    example = runpy.run_path(str(Path(__file__).parents[3] / "examples" / "poisson_counts.py"))
    new_year = np.linspace(1986, 2023, 7)
    idata, rates = example["sample_rates"](*example["simulate"](), new_year)
    free = az.summary(idata, var_names=["log_rate_level", "log_rate_terms"], round_to="none")
    assert not idata.sample_stats["diverging"].any()
    assert free["r_hat"].max() < 1.01
    assert free["ess_bulk"].min() > 400
    miss = np.log(rates / example["true_rate"](new_year))
    assert (np.abs(miss.mean(axis=0)) < 3 * miss.std(axis=0)).all()
    assert (miss.std(axis=0) < 0.4).all()


@pytest.mark.parametrize("order", [0, 1, 5])
def test_the_coefficients_give_the_curve_at_old_and_new_x(order):
    with pm.Model() as model:
        curve = bc.polynomial("f", pm.Data("x", X), order, scale=3)
        for x in (X, np.array([-1.0, 3.3])):
            pm.set_data({"x": x})
            values, coefficients = draw([curve, model["f_coefficients"]])
            assert_allclose(values, polyval(x, coefficients), rtol=1e-8)


def test_the_prior_follows_the_scale_and_ignores_the_units_of_x():
    with pm.Model():
        one = draw(bc.polynomial("f", X, 4))
    with pm.Model(coords={"row": range(9)}):
        other = draw(bc.polynomial("f", 1.7e9 + 1000 * X, 4, scale=1e-6, dims="row"))
    assert_allclose(other, 1e-6 * one, rtol=1e-9)


def test_a_given_level_is_not_learned():
    with pm.Model() as model:
        values = draw(bc.polynomial("f", X, 1, level=2))
    assert [rv.name for rv in model.free_RVs] == ["f_terms"]
    assert values[4] == pytest.approx(2)


def test_a_random_x_needs_a_range():
    with pm.Model() as model:
        x = pm.Normal("x", X, 0.1)
        with pytest.raises(bc.InputError, match="give x_range"):
            bc.polynomial("f", x, 2)
        curve = bc.polynomial("f", x, 2, x_range=(2, 7))
    at, values, coefficients = draw([x, curve, model["f_coefficients"]])
    assert_allclose(values, polyval(at, coefficients), rtol=1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": -1}, "order"),
        ({"scale": 0}, "scale"),
        ({"level": [1, 2]}, "one number"),
        ({"x": [1, np.nan]}, "missing"),
        ({"x": [2, 2]}, "no two different"),
        ({"x": np.ones((3, 2))}, "input"),
        ({"x_range": (3, 1)}, "lowest, highest"),
    ],
)
def test_bad_input_is_refused_before_the_model_changes(options, message):
    with pm.Model() as model, pytest.raises(bc.InputError, match=message):
        bc.polynomial(**{"name": "f", "x": X, "order": 2} | options)
    assert not model.named_vars


def test_it_needs_a_model():
    with pytest.raises(bc.InputError, match=r"with pm\.Model"):
        bc.polynomial("f", X, 2)


def test_a_random_scale_and_a_level_for_each_row_make_a_hierarchy():
    group = np.arange(9) % 3
    with pm.Model() as model:
        scale, levels = pm.HalfNormal("scale"), pm.Normal("levels", shape=3)
        curve = bc.polynomial("f", X, 1, scale=scale, level=levels[group])
    values, own, size, terms, w = draw(
        [curve, levels, scale, model["f_terms"], model["f_coefficients"]]
    )
    assert_allclose(values, own[group] + size * terms * (X - 4.5) / 2.5)
    assert_allclose(values, own[group] + polyval(X, w))

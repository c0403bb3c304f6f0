"""A trend with peaks, steps and kinks."""

import numpy as np
import pytest
from scipy import differentiate, special

import bayescurve as bc
from bayescurve.models.curves.features import Features
from bayescurve.models.curves.shapes import SHAPES

X = np.linspace(2, 12, 41)


def curve(*shapes, limits=()):
    features = tuple(zip(shapes, (5.0, 9.0), (0.8, 1.5), strict=False))
    return Features(2.0, 12.0, 7, None, features, limits[: len(shapes)])


@pytest.mark.parametrize("shapes", [*((shape,) for shape in SHAPES), ("peak", "kink")])
@pytest.mark.parametrize("limits", [(), (7, 1), (3, 7)])
def test_slopes_and_terms_agree_with_the_columns(shapes, limits):
    own = curve(*shapes, limits=limits)
    columns = own.columns(X)
    for j in range(own.size):
        slope = differentiate.derivative(lambda x, j=j: own.columns(x)[..., j], X).df
        np.testing.assert_allclose(own.scaled_slopes(own.scaled(X))[:, j] / 5, slope, atol=1e-6)
    for order in (2, 7):
        terms = np.transpose([term(X) for term in own.terms(order)])
        np.testing.assert_allclose(
            terms @ own.to_terms(order), columns[:, : own.count(order)], atol=1e-9
        )


def test_the_corrections_are_hermite_functions():
    v = (X - 5) / 0.8
    expected = special.eval_hermite(3, v) * np.exp(-(v**2) / 2) / np.sqrt(48)
    np.testing.assert_allclose(curve("peak").columns(X)[:, 7], expected, atol=1e-12)


@pytest.mark.parametrize(
    ("words", "truth"),
    [
        ("a step", lambda x: 0.3 * x + np.tanh((x - 0.6) / 0.03)),
        ("a kink", lambda x: 3 * np.abs(x - 0.3) - x),
        ("3 peaks", lambda x: sum(np.exp(-(((x - c) / 0.02) ** 2)) for c in (0.15, 0.5, 0.56))),
    ],
)
def test_features_are_found_and_written_in_every_language(words, truth):
    x = np.linspace(0, 1, 250)
    fit = bc.fit(x, truth(x) + np.random.default_rng(0).normal(0, 0.01, 250), engine="exact")
    assert fit.alternatives.curve[0] == f"trend with {words}"
    table = fit.predict(x)
    assert np.mean((table.estimate - truth(x)) ** 2) < 0.01**2 * 30 / 250
    names = vars(np) | {"x": x, "A2": x, "EXP": np.exp, "TANH": np.tanh}
    for language in ("python", "c", "spreadsheet"):
        values = eval(fit.equation(language).replace("^", "**").removeprefix("="), names)
        assert (abs(values - table.estimate) <= table.curve_err).all()

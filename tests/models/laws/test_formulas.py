"""Reading, tracing, differentiating and printing formulas."""

import math
import re

import numpy as np
import pytest
from scipy import differentiate, special

import bayescurve as bc
from bayescurve.models.laws import formula, parsing, printing, tracing
from bayescurve.models.laws.form import Statement, form_of

X = np.linspace(0.2, 1.4, 7)
FUNCTIONS = [
    lambda x, a: np.exp(-a * x) / (1 + x**a) - np.log(a * x) + np.sqrt(a + x),
    lambda x, a: np.sin(a * x) * np.cos(x / a) + np.tan(a * x / 3) - np.arctan(a / x),
    lambda x, a: np.sinh(a * x) - np.cosh(a - x) * np.tanh(a * x) + np.arcsinh(a * x),
    lambda x, a: special.erf(a * x) + special.erfc(x / a) * special.expit(a * x),
    lambda x, a: np.where(x > a, a * x, -(a**2)) + np.abs(x - a) + (x <= a) * a,
    lambda x, a: np.clip(a * x, 0.3, a) + np.log10(a) - np.log1p(np.square(a * x)),
    lambda x, a: -(x**2) - (a - (x - 1)) / (a / x) + (-a) ** 2 + 2**-a * np.ones_like(x),
    lambda x, a: np.cos(np.deg2rad(a * x)) + np.degrees(a),
    lambda x, a: a * np.exp(-np.asarray(x) / a),
]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_traced_function_keeps_its_values_and_derivatives_through_its_text(function):
    node, names = tracing.trace(function, ("x",))
    node = parsing.parse(printing.written(node))
    nodes = node, formula.derivative(node, "a")
    value, slope = formula.evaluate(nodes, {"x": X, "a": np.float64(0.9)})
    by_a = differentiate.derivative(lambda a, x: function(x, a), 0.9, args=(X,), initial_step=1e-3)
    assert names == ("a",)
    np.testing.assert_allclose(value, function(X, 0.9), rtol=1e-12)
    np.testing.assert_allclose(slope, by_a.df, rtol=1e-6, atol=1e-9)


def test_each_language_has_its_own_words_and_brackets():
    node = parsing.parse("y = -x^2/(a*ln(x)) + max(x, 1)")
    assert [printing.written(node, own) for own in ("c", "spreadsheet", "latex")] == [
        "-pow(x, 2.0)/(a*log(x)) + fmax(x, 1.0)",
        "-(x^2.0)/(a*LN(x)) + MAX(x,1.0)",
        r"\frac{-(x^{2.0})}{a \cdot \ln(x)} + \max(x, 1.0)",
    ]


@pytest.mark.parametrize(
    ("text", "linear"),
    [
        ("a*exp(-x/b) + c", ("a", "c")),
        ("a*(x**2 + b*x)/(x + c)", ("a",)),
        ("a + (b - a)/(1 + x/c)", ("a", "b")),
        ("where(x < c, a, b)", ("a", "b")),
        ("max(a*x, b) + c", ("c",)),
    ],
)
def test_linear_parameters_are_found(text, linear):
    assert form_of(Statement(text, ("x",), ("a", "b", "c"))).linear == linear


def test_a_formula_is_never_executed(tmp_path):
    mark = tmp_path / "ran"
    for text in (f"a*x + open({str(mark)!r}, 'w')", f"a*x + np.save({str(mark)!r}, 1)"):
        with pytest.raises(bc.InputError, match="a formula cannot hold"):
            bc.fit(X, X, law=text)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"law": "logistic"}, "did you mean logistic"),
        ({"law": "4PL"}, "did you mean logistic4"),
        ({"law": "michaelis menten"}, "did you mean michaelis_menten"),
        ({"law": "a x + b"}, "write every product with *"),
        ({"law": "a*gamma(x)"}, "gamma is not among the functions"),
        ({"law": "a*exp(-lambda*x)"}, "call that parameter lam"),
        ({"law": "a*e^(-b*x)"}, "write exp("),
        ({"law": "a*exp(-time/b)"}, "does not use x"),
        ({"law": "a*x" + "+x" * 200}, "operations deep"),
        ({"law": "2*x"}, "no parameter"),
        ({"law": "a*x + b*x"}, "b does nothing that the other parameters cannot"),
        ({"law": "a*log(-x)"}, "no finite value"),
        ({"law": "a*x + nu", "noise": "robust"}, "rename that parameter"),
        ({"law": "gaussian2"}, "7 row(s) cannot show 7 parameter(s) and the noise"),
        ({"law": lambda x, a: math.exp(a * x)}, "use NumPy's functions"),
        ({"law": lambda x, a: a if x > 1 else 0}, "use np.where"),
        ({"law": lambda x, a: a * np.cumsum(x)}, "cumsum is not among"),
        ({"law": lambda x, *p: p[0] * x}, "have no names"),
        ({"law": lambda x, a, b: a * x}, "b has no effect"),
        ({"law": "decay", "priors": {"k": 1}}, "the parameters are amplitude, tau, baseline"),
        ({"law": "decay", "priors": {"tau": (3, 1)}}, "rising"),
        ({"law": "decay", "priors": {"tau": (-3, -1)}}, "tau lies between 0 and inf"),
        ({"law": "decay", "priors": {"tau": "wide"}}, "a number, a pair of bounds"),
        ({"law": "decay", "start": {"tau": np.nan}}, "finite number"),
        ({"law": "decay", "order": 2}, "cannot go with order"),
        ({"law": "decay", "engine": "exact"}, "no closed form"),
        ({"priors": {"tau": 1}}, "parameters of a law"),
    ],
)
def test_a_mistake_is_named(keywords, message):
    with pytest.raises(bc.InputError, match=re.escape(message)):
        bc.fit(X, np.exp(-X), **{"engine": "fast"} | keywords)


def test_the_logarithm_of_a_zero_dose_is_a_limit_or_is_refused():
    x = np.array([0, 0.1, 0.3, 1, 3, 10, 30])
    y = x / (2 + x) + 0.01 * np.cos(7 * np.arange(7))
    logged = bc.least_squares(x, y, law="top*expit(hill*(log(x) - log(K)))")
    plain = bc.least_squares(x, y, law="top*x**hill/(K**hill + x**hill)")
    np.testing.assert_allclose(logged.parameters, plain.parameters, rtol=1e-6)
    with pytest.raises(bc.InputError, match="no finite value"):
        bc.least_squares(x, y, law="a + b*log(x)")


def test_an_origin_too_far_away_is_named():
    with pytest.raises(bc.InputError, match="nearer origin"):
        bc.fit(10 * X + 2000, np.exp(-4 * X), law="decay", engine="fast")


def test_a_formula_may_be_pasted_from_a_paper():
    assert parsing.parse("Y=a\u00d7x \u2212 b") == parsing.parse("a*x - b")


def test_a_logistic_asks_for_the_dose_itself():
    with pytest.raises(bc.InputError, match="takes the dose itself"):
        bc.least_squares(np.log10(X), X, law="logistic4")

"""A tape must give NumPy's values, and the slopes of those."""

import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

import bayescurve as bc
from bayescurve.models.engines import sampler
from bayescurve.models.engines.tape.gradient import CHAIN
from bayescurve.models.engines.tape.machine import ELEMENTWISE
from bayescurve.models.engines.tape.program import record

RNG = np.random.default_rng(0)
TABLE, SPARSE = RNG.normal(size=(4, 12)), np.tril(RNG.normal(size=(12, 12)), -1)
X = np.sort(RNG.uniform(0.1, 1, 24))
Y = 1 + 3 * np.exp(-3 * X) + RNG.normal(0, 0.1, 24)


def assert_same(function, size, points):
    """The values, and the gradient against central differences."""
    reference = partial(function, xp=np)
    steps = 1e-5 * np.eye(size)
    for z, (value, *slopes) in zip(
        points, record(function, size, slopes=True)(points), strict=True
    ):
        assert value == pytest.approx(reference(z), rel=1e-11, abs=1e-11)
        expected = np.array([reference(z + step) - reference(z - step) for step in steps]) / 2e-5
        assert_allclose(slopes, expected, atol=1e-6 * (1 + np.abs(expected).max()))


@pytest.mark.parametrize("name", ["exp", "log", "log1p", "arcsinh", "sqrt"])
def test_vectorised_functions_are_exact_over_all_floats(name):
    sizes = np.concatenate([np.geomspace(5e-324, 1e307, 3000), np.linspace(0, 750, 3001)])
    x = np.concatenate([sizes, -sizes, 1 + TABLE[0] * 1e-9, [1, -1, np.nan]])
    x = x if name in ("log1p", "arcsinh") else np.append(x, [np.inf, -np.inf])
    x = x[x != -1] if name == "log1p" else x
    function = getattr(np, name)
    with np.errstate(all="ignore"):
        expected = function(x)
    found = record(lambda z, xp: function(z), len(x))([x])[0]
    assert_allclose(found, expected, rtol=1e-15, atol=1e-323)


UNARY = [name for name in ELEMENTWISE[ELEMENTWISE.index("exp") :] if CHAIN.get(name)]


@pytest.mark.parametrize("name", [*UNARY, "softplus", "absolute", "floor"])
def test_each_function_and_its_slope(name):
    function = getattr(np, name, None) or getattr(special, name)
    assert_same(lambda z, xp: function(z * [0.1, 1, 30]).sum(), 3, [np.array([0.3, 1.2, 0.77])])


@pytest.mark.parametrize(
    "function",
    [
        lambda z, xp: TABLE @ z,
        lambda z, xp: (SPARSE * z).sum(axis=0) + z @ SPARSE.T,
        lambda z, xp: z.reshape(2, 2, 3) @ z.reshape(2, 2, 3).mT,
        lambda z, xp: z[::-1] - z[[0, 0, 5] * 4] / (2 + z[3] ** 2),
        lambda z, xp: z.reshape(3, 4).mT.ravel() * TABLE,
        lambda z, xp: (z[0] + 0 * TABLE) / (np.ones(12) + xp.exp(z[1])) - z[:4, None],
        lambda z, xp: xp.concatenate([z[None, 5:], TABLE[:1], xp.ones_like(z)[None]], axis=-1),
        lambda z, xp: xp.where(z > 0, xp.sqrt(z) * z[1], z**3) + xp.where(TABLE > 0, z, 2.0),
        lambda z, xp: xp.clip(z, -0.5, 0.7) + xp.logaddexp(z, 900 * z[::-1]) / 900,
        lambda z, xp: (1 + z**2) ** -1.5 + (2 + z**2) ** 0.3 + 2.0**z,
        lambda z, xp: z[:, None] * xp.take(TABLE, xp.floor(xp.clip(z, 0, 3)).astype("int64"), 0),
        lambda z, xp: (z.reshape(3, 4).sum(axis=0) * z[:4] * z[:4]).sum() + z[:0].sum(),
        lambda z, xp: z[0] * 0 + TABLE,
        lambda z, xp: xp.exp(-xp.exp(z[0]) * np.array([1.0, np.inf]) / (1 + z[1] ** 2)),
    ],
)
def test_array_operations(function):
    def total(z, xp):
        with np.errstate(invalid="ignore"):  # on the side of a `where` that is not taken
            values = function(z, xp).ravel()
        return xp.sin(values + np.arange(values.shape[0])).sum()

    assert_same(total, 12, RNG.normal(size=(3, 12)))


def test_inverse_of_a_batch_of_cholesky_factors():
    def inverse(z, xp):
        matrix = z.reshape(2, 3, 2) @ z.reshape(2, 3, 2).mT + np.eye(3)
        if xp is np:
            return np.linalg.inv(np.linalg.cholesky(matrix))
        return xp.linalg.solve_triangular(xp.linalg.cholesky(matrix), np.eye(3), lower=True)

    assert_same(lambda z, xp: (inverse(z, xp) * TABLE[:3, :3]).sum(), 12, RNG.normal(size=(2, 12)))


@pytest.mark.parametrize("function", [lambda z, xp: z[0] or z[1], lambda z, xp: np.asarray(z)])
def test_what_cannot_be_recorded_is_refused(function):
    with pytest.raises(TypeError, match="a density"):
        record(function, 2)


@pytest.mark.parametrize(
    "options",
    [
        {"order": 3},
        {"order": 3, "alpha": 0.1, "beta": 100.0},
        {"order": 2, "noise": ["robust", "correlated"]},
        {"order": 2, "noise": ["skewed", "varying"]},
        {"max_order": 3, "noise": "proportional"},
        {"order": 3, "x_sigma": 0.02},
        {"law": "a*exp(-x/tau) + c", "noise": "robust"},
    ],
)
def test_the_sampler_gets_the_targets_own_density(options, monkeypatch):
    class Checked(Exception):
        pass

    def check(target, size, engine, **_):
        assert_same(target.log_density, size, RNG.normal(size=(2, size)))
        raise Checked

    monkeypatch.setattr(sampler, "sample", check)
    with pytest.raises(Checked):
        bc.fit(X, Y, **options)


def test_nuts_loads_no_graph_compiler_and_leaves_arviz_whole():
    program = """
import sys, bayescurve as bc
bc.fit(range(6), [0, 2, 3, 6, 8, 9], order=1, noise="robust", draws=50)
assert not {"pymc", "pytensor"} & set(sys.modules)
import arviz, nutpie
assert arviz.__file__ and sys.modules["nutpie.sample"].arviz.from_dict is arviz.from_dict
"""
    subprocess.run([sys.executable, "-c", program], check=True)

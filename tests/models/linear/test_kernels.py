"""The quick routes through the linear algebra, each against the plain one."""

from dataclasses import replace

import numpy as np
import pytest

from bayescurve.models.curves.polynomial import Polynomial
from bayescurve.models.engines.cells import Cells
from bayescurve.models.linear import jacobi
from bayescurve.models.linear.problem import units
from bayescurve.models.linear.quadrature import integrate
from bayescurve.models.linear.reduction import SHARE, reduce
from bayescurve.models.posterior.mixture import of_draws
from bayescurve.models.priors.weights import Smooth
from bayescurve.models.sample import _stable_order

CURVE = Polynomial(0.0, 1.0, 20)


@pytest.mark.parametrize(
    ("levels", "n", "noise"), [(80, 80, 0.1), (80, 80, 1e-9), (9, 9, 0.1), (4, 40, 0.1)]
)
@pytest.mark.parametrize("variance", [None, 0.01])
def test_the_bidiagonal_evidence_is_that_of_the_svd(levels, n, noise, variance):
    x = np.tile(np.linspace(0, 1, levels), (3, n // levels))
    y = np.random.default_rng(0).normal(np.sin(3 * x), noise)
    reduced, candidates = reduce(CURVE, x, y), Smooth().candidates(CURVE, 1.0)
    own = units(reduced, Smooth(), variance)
    quick, full = (own.problem(reduced, candidates, flag) for flag in (True, False))
    assert quick.spectrum.above.any()
    np.testing.assert_allclose(integrate(quick)[1], integrate(full)[1], rtol=0, atol=1e-4)


def test_a_table_is_the_formula_even_where_its_determinant_would_overflow():
    x = np.linspace(0, 1, 50)
    reduced = reduce(CURVE, x, np.random.default_rng(0).normal(x, 0.1))
    problem = units(reduced, Smooth(), None).problem(reduced, Smooth().candidates(CURVE, 1.0))
    t, density = np.linspace(-680, 30, 40), problem.marginal
    np.testing.assert_allclose(density.table(t), density.evaluate(t[:, None])[0], rtol=1e-11)


@pytest.mark.parametrize("unit", [1.0, 1e-90])
def test_shares_reduce_as_one_table_does(unit):
    rng, curve = np.random.default_rng(0), replace(CURVE, order=4)
    x, y, sigma = rng.uniform(0.01, 1, (3, SHARE + 777))
    table = np.column_stack([curve.columns(x), (y - 0.5) / unit]) / (unit * sigma[:, None])
    found = reduce(curve, x, (y - 0.5) / unit, unit * sigma).r
    np.testing.assert_allclose(abs(found), abs(np.linalg.qr(table, "r")), rtol=1e-8)


def test_sorting_and_looking_up_agree_with_numpy():
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.random(500).round(2), rng.random(500) * 1e-30, [1e3]])
    np.testing.assert_array_equal(_stable_order(x), np.argsort(x, kind="stable"))
    edges = np.unique(x[:-1:7])[1:-1]
    found = Cells(edges, 0.0)._index(x, np.zeros(1))
    np.testing.assert_array_equal(found, np.searchsorted(edges, x, side="right"))
    probs = np.array([0.5, 0.0, 0.123, 1.0])
    np.testing.assert_allclose(of_draws(x, probs), np.quantile(x, probs))


@pytest.mark.parametrize("rows", [6, 2])
@pytest.mark.parametrize("unit", [1.0, 1e-200, 1e200])
def test_rotations_give_the_svd_even_of_graded_and_singular_matrices(rows, unit):
    stack = np.random.default_rng(0).normal(size=(70, 2, 6, 5)) * 1e-4 ** np.arange(5)
    stack[..., rows:, :] = 0.0
    left, s, right = jacobi.svd(stack * unit)
    s /= unit
    np.testing.assert_allclose(-np.sort(-s), np.linalg.svdvals(stack), rtol=1e-9, atol=1e-15)
    np.testing.assert_allclose(left * s[..., None, :] @ right, stack, atol=1e-14)
    np.testing.assert_allclose(left.mT @ left, np.eye(5) * (s > 0)[..., None], atol=1e-14)
    np.testing.assert_allclose(right @ right.mT - np.eye(5), 0.0, atol=1e-14)

"""Curves in pieces, ringdowns after a trigger, and several cycles."""

import numpy as np
import pytensor.tensor as pt
import pytest
from scipy import differentiate

from bayescurve.models.curves.folded import Folded
from bayescurve.models.curves.piecewise import Piecewise
from bayescurve.models.curves.struck import Struck
from bayescurve.models.curves.tones import Tones

X = np.linspace(2, 12, 41)
KNOTS = (4.1, 0.3, 0), (4.1, 0.3, 1), (6.4, 0.2, 3), (9.6, 0.4, 2)
CURVES = [
    Piecewise(2.0, 12.0, 7, None, KNOTS),
    Piecewise(2.0, 12.0, 10, None, KNOTS, 6),
    Struck(2.0, 12.0, 2, None, 1.7, 1, -0.4, (4.1, 0.3)),
    Folded(2.0, 12.0, 6, None, 1.7, 6.21, ((-0.1, 0.03, 0), (0.2, 0.05, 1))),
    Tones(2.0, 12.0, 4, None, (1.7, 2.9)),
]


@pytest.mark.parametrize("curve", CURVES, ids=lambda curve: curve.name)
def test_slopes_terms_and_pymc_agree_with_the_columns(curve):
    columns, u = curve.columns(X), curve.scaled(X)
    assert columns.shape == (len(X), curve.size)
    np.testing.assert_allclose(columns[:, 0], 1.0)
    for j in range(curve.size):
        column = lambda x, j=j: curve.columns(x.ravel())[:, j].reshape(x.shape)  # noqa: E731
        slope = differentiate.derivative(column, X, initial_step=0.05).df
        np.testing.assert_allclose(curve.scaled_slopes(u)[:, j] / 5, slope, atol=1e-6)
    terms = np.transpose([term(X) for term in curve.terms(curve.order)])
    np.testing.assert_allclose(terms @ curve.to_terms(curve.order), columns, atol=1e-9)
    symbolic = pt.stack(curve.expression(pt.as_tensor(u), pt), axis=1).eval(mode="FAST_COMPILE")
    np.testing.assert_allclose(symbolic, columns, atol=1e-9)

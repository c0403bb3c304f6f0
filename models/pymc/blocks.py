"""A polynomial with the smooth prior, as one piece of somebody else's PyMC model.

    curve = level + Σ_j w_j T_j(u),     w | α ~ N(0, scale² C/α),     α ~ Gamma(½, ½)

C is the covariance of the smooth prior, averaged over its shapes. NUTS cannot cross between the
shapes themselves, whose high terms differ by many magnitudes. And α is integrated out, which makes
w a multivariate Student-t and leaves no funnel between the two.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayescurve.models.curves.polynomial import Polynomial
from bayescurve.models.priors.precisions import ALPHA_RATE, ALPHA_SHAPE

LEVEL_WIDTH = 10.0  # in units of `scale`; its Cauchy tail lets the data put the level anywhere


def polynomial(name: str, x: Any, basis: Polynomial, scale: Any, level: Any, dims: Any) -> Any:
    """The curve at the tensor x, in the current model. A `level` of None is learned."""
    if level is None:
        level = scale * pm.Cauchy(f"{name}_level", 0, LEVEL_WIDTH)
    level = pt.as_tensor(level).astype("float64")
    common, by_row = (pt.zeros((), "float64"), level) if level.ndim else (level, 0.0)
    weights = common.reshape((1,))
    if basis.order:
        roots = basis.prior_roots()
        covariance = np.mean(roots @ roots.mT, axis=0) * ALPHA_RATE / ALPHA_SHAPE
        # In units of `scale`, so that the sampler starts and adapts alike for any size of curve.
        terms = pm.MvStudentT(f"{name}_terms", nu=2 * ALPHA_SHAPE, scale=covariance)
        weights = pt.concatenate([weights, scale * terms])
    pm.Deterministic(f"{name}_coefficients", basis.to_terms(basis.order) @ weights)
    u = (x - np.float64(basis.centre)) / np.float64(basis.half_width)
    return pm.Deterministic(
        name, by_row + pt.stack(basis.expression(u, pt), axis=-1) @ weights, dims=dims
    )

"""The model as it is written on the blackboard, in PyMC.

y(x, w) = Σⱼ wⱼ xʲ,    w ~ N(0, α⁻¹I),    t ~ N(y(x, w), β⁻¹)
"""

from typing import Any

import numpy as np
import pymc as pm

from bayescurve.models.arrays import Floats
from bayescurve.models.errors import InputError
from bayescurve.models.linear.reduction import reduce_rows
from bayescurve.models.linear.spectrum import diagonalise
from bayescurve.models.priors.candidates import Candidates
from bayescurve.models.priors.precisions import ALPHA_RATE, rounding_error
from bayescurve.models.pymc.priors import (
    Whitening,
    alpha_prior,
    beta_prior,
    double,
    in_double_precision,
)

# A coordinate whose length is the number of coefficients that the data could determine alone.
DETERMINED = "determined"
_LARGEST_POWER = 100  # in decades; its square must stay finite


def textbook_model(
    x: Floats,
    y: Floats,
    order: int,
    *,
    alpha: float | None = None,
    beta: float | None = None,
    penalize_intercept: bool = True,
) -> Any:
    """The `pm.Model` for x (N,) and y (N,). A precision that is None is learned."""
    reach = np.abs(x).max()
    if order * np.log10(reach or 1.0) > _LARGEST_POWER:
        raise InputError(
            f"x reaches {reach:.3g}, too large to raise to the power {order}: "
            "change the units of x or lower the order"
        )
    powers = np.arange(order + 1)
    norm = float(np.linalg.norm(y))
    mean_square = norm**2 / len(y) or 1.0
    coords = {"power": powers, DETERMINED: powers[: len(np.unique(x))]}

    # Without model=None, a model made inside the caller's `with` block would become part of it.
    with in_double_precision(), pm.Model(coords=coords, model=None) as model:
        inputs = pm.Data("x", x, dims="row")
        α = alpha_prior(ALPHA_RATE * mean_square) if alpha is None else double(alpha)
        s0, size = rounding_error(norm), np.sqrt(mean_square)
        β = beta_prior(0.0, s0, size, size**-2) if beta is None else double(beta)
        penalized = (powers > 0) | penalize_intercept
        w = _weights(
            α, penalized, size, _coordinates(x[:, None] ** powers, y, penalized, alpha, beta)
        )
        curve = pm.math.dot(inputs[:, None] ** powers, w)
        pm.Normal("t", mu=curve, tau=β, observed=y, shape=curve.shape, dims="row")
    return model


def _weights(alpha: Any, penalized: Any, scale: float, axes: Whitening) -> Any:
    """w ~ N(0, 1/α). A w₀ that is not penalized is flat, and is drawn at the size of y."""

    def draw(alpha: Any, size: Any) -> Any:
        return pm.Normal.dist(0, pm.math.switch(penalized, alpha**-0.5, scale))

    def log_density(w: Any, alpha: Any) -> Any:
        return (penalized * pm.logp(pm.Normal.dist(mu=0, tau=alpha), w)).sum(axis=-1)

    return pm.CustomDist(
        "w",
        alpha,
        dist=draw,
        logp=log_density,
        support_point=lambda w, size, alpha: axes.backward(0.0 * penalized, size, alpha),
        signature="()->(k)",
        default_transform=axes,
        dims="power",
        class_name="Normal",
    )


def _coordinates(
    design: Floats, y: Floats, penalized: Any, alpha: float | None, beta: float | None
) -> Whitening:
    """In raw powers, PyMC's sampler and optimiser would be lost. The density stays as it is."""
    size, free = len(penalized), np.eye(len(penalized))
    r = reduce_rows(np.column_stack([design, y]), 0.0).r
    if beta is None:
        spare = len(y) - size
        variance = max(r[-1, -1] ** 2 / spare, 1e-24 * (y @ y)) if spare > 2 else y.var() / 10
        beta = 1 / float(variance or 1.0)
    one, rank = np.zeros(1, np.intp), np.array([penalized.sum()])
    flat, loadings = free[:, ~penalized], free[None, :, penalized]
    prior = Candidates(
        one, one, np.zeros(1), np.zeros((1, size)), flat, loadings, rank, graded=True
    )
    spectrum, alpha = diagonalise(r * np.sqrt(beta), prior), alpha or 1.0
    directions, u = spectrum.directions[0], spectrum.conditional(one, np.array([alpha]))[0][0]
    is_penalized = (np.arange(size) >= spectrum.n_flat).astype(float)
    return Whitening(
        np.zeros(size), directions, is_penalized, spectrum.s[0] ** 2, (directions @ u, alpha)
    )

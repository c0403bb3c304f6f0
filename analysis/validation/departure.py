"""The evidence that the data depart from their law, smoothly along x.

A law's own evidence rests on vague priors, so it is held against itself plus a smooth departure,
where those priors cancel. To first order the law can take up any part of the residuals r along its
derivatives. With the rest diagonalised, a departure of size τ, in units of the noise, has

    p(r | τ) ∝ Πᵢ (1 + τ²sᵢ²)^(−½) · (|r|² − Σᵢ zᵢ² τ²sᵢ²/(1 + τ²sᵢ²))^(−m/2)

for m spare rows and a noise of any level. The departure is smooth in the rank of x, so a series
of dilutions is treated as an even grid is. Few rows can give only modest odds however plain the
departure, so the odds are judged by how often pure noise reaches them.
"""

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.polynomial import Polynomial
from bayescurve.models.curves.surface import Surface
from bayescurve.models.densities import log_sum_exp

ORDER, SURFACE_ORDER = 16, 3
SIZES = np.geomspace(0.3, 300, 10)[:, None]  # τ, all equally likely
SIMULATIONS = 1999


def smooth_columns(x: Floats) -> tuple[Floats, Floats]:
    """(N, K) columns in the ranks of x, and (shapes, K, K) roots of priors on their weights."""
    ranks = [np.unique(own, return_inverse=True)[1] for own in np.atleast_2d(x.T)]
    tops = tuple(float(own.max()) for own in ranks)
    if x.ndim == 1:
        curve, at = Polynomial(0.0, tops[0], ORDER), ranks[0]
        return curve.columns(at.astype(float))[:, 1:], curve.prior_roots()
    surface = Surface((0.0,) * len(tops), tops, SURFACE_ORDER if len(tops) < 8 else 2)
    return surface.columns(np.transpose(ranks).astype(float))[:, 1:], surface.prior_roots()


def chance(residual: Floats, slopes: Floats, columns: Floats, roots: Floats) -> float | None:
    """That noise alone gives as much evidence; None if no row is spare.

    The (N,) residuals, the (N, P) derivatives and the columns are all whitened.
    """
    lengths = np.linalg.norm(slopes, axis=0) + 1e-300
    tangent, sizes, _ = np.linalg.svd(slopes / lengths, full_matrices=False)
    tangent = tangent[:, sizes > 1e-10]
    residual, left = (own - tangent @ (tangent.T @ own) for own in (residual, columns))
    spare, total = len(residual) - tangent.shape[1], residual @ residual
    if spare < 2 or np.linalg.norm(left) < 1e-8 * np.linalg.norm(columns):
        return None
    basis, sizes, _ = np.linalg.svd(left, full_matrices=False)
    basis = basis[:, sizes > 1e-8 * sizes[0]][:, :spare]
    # The residuals first, and then pure noise; each as a unit vector, along that basis.
    rng, count = np.random.default_rng(0), basis.shape[1]
    noise = rng.standard_normal((SIMULATIONS, count))
    squares = np.vecdot(noise, noise) + 2 * rng.standard_gamma((spare - count) / 2, SIMULATIONS)
    along = np.vstack([residual @ basis / np.sqrt(total), noise / np.sqrt(squares)[:, None]])
    odds = []
    for root in roots:
        axes, s, _ = np.linalg.svd(basis.T @ left @ root, full_matrices=False)
        gain = (SIZES * s) ** 2 * len(residual) / np.sum((columns @ root) ** 2)
        rest = np.maximum(1 - (along @ axes) ** 2 @ (gain / (1 + gain)).T, 1e-16)
        odds.append(-(np.log1p(gain).sum(axis=1) + spare * np.log(rest)) / 2)
    evidence = log_sum_exp(np.hstack(odds))
    return float(np.mean(evidence >= evidence[0]))

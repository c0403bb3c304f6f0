"""The evidence that the data depart from their law, smoothly along x.

A law's own evidence rests on vague priors, so it is held against itself plus a smooth departure,
where those priors cancel. To first order the law can take up any part of the residuals r along its
derivatives. With the rest diagonalised, a departure of size τ, in units of the noise, has

    p(r | τ) ∝ Πᵢ (1 + τ²sᵢ²)^(−½) · (|r|² − Σᵢ zᵢ² τ²sᵢ²/(1 + τ²sᵢ²))^(−m/2)

for m spare rows and a noise of any level. The departure is smooth in the rank of x, so that a series
of dilutions is treated as an even grid is.
"""

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.polynomial import Polynomial
from bayescurve.models.curves.surface import Surface
from bayescurve.models.densities import log_mean_exp

ORDER, SURFACE_ORDER = 16, 3
SIZES = np.geomspace(0.3, 3000, 25)[:, None]  # τ, all equally likely


def smooth_columns(x: Floats) -> tuple[Floats, Floats]:
    """(N, K) columns in the ranks of x, and (shapes, K, K) roots of priors on their weights."""
    ranks = [np.unique(own, return_inverse=True)[1] for own in np.atleast_2d(x.T)]
    tops = tuple(float(own.max()) for own in ranks)
    if x.ndim == 1:
        curve, at = Polynomial(0.0, tops[0], ORDER), ranks[0]
        return curve.columns(at.astype(float))[:, 1:], curve.prior_roots()
    surface = Surface((0.0,) * len(tops), tops, SURFACE_ORDER if len(tops) < 8 else 2)
    return surface.columns(np.transpose(ranks).astype(float))[:, 1:], surface.prior_roots()


def log_odds(residual: Floats, slopes: Floats, columns: Floats, roots: Floats) -> float | None:
    """From whitened (N,) residuals, (N, P) derivatives and columns. None if no row is spare."""
    lengths = np.linalg.norm(slopes, axis=0) + 1e-300
    tangent, sizes, _ = np.linalg.svd(slopes / lengths, full_matrices=False)
    tangent = tangent[:, sizes > 1e-10]
    residual, left = (own - tangent @ (tangent.T @ own) for own in (residual, columns))
    spare, total = len(residual) - tangent.shape[1], residual @ residual
    if spare < 2 or np.linalg.norm(left) < 1e-8 * np.linalg.norm(columns):
        return None
    q, r = np.linalg.qr(left)
    odds = []
    for root in roots:
        axes, s, _ = np.linalg.svd(r @ root, full_matrices=False)
        gain = (SIZES * s) ** 2 * len(residual) / np.sum((columns @ root) ** 2)
        explained = (gain / (1 + gain)) @ (residual @ q @ axes) ** 2 / total
        rest = np.maximum(1 - explained, 1e-16)
        odds.append(-(np.log1p(gain).sum(axis=1) + spare * np.log(rest)) / 2)
    return log_mean_exp(np.ravel(odds))

"""Fold the data into one small triangle, after which nothing costs O(N).

With C the stated covariance of y (the identity if none is stated), C^(−½) [Φ | y] = QR. R holds
all that a Gaussian likelihood needs, for every order at once. The normal equations would too, but
they square the condition number and lose the noise level of precise data.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, solve_triangular

from bayescurve.models.arrays import Floats
from bayescurve.models.basis import Basis

BLOCK = 2048  # rows at a time: the columns of one block stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Reduced:
    """Sufficient statistics.

    Attributes
    ----------
    triangle : (K + 1, K + 1)
        R, whose last column belongs to y.
    log_det
        ½ ln |C|.
    """

    triangle: Floats
    n: int
    log_det: float = 0.0


def reduce(basis: Basis, x: Floats, y: Floats, sigma: Floats | None = None) -> Reduced:
    """Reduce the data; `sigma` holds (N,) standard deviations or an (N, N) covariance."""
    width = basis.size + 1
    triangle = np.zeros((width, width), order="F")
    if sigma is not None and sigma.ndim == 2:
        lower = np.linalg.cholesky(sigma)
        rows = solve_triangular(lower, np.column_stack([basis.columns(x), y]), lower=True)
        return reduce_rows(rows, float(np.log(np.diag(lower)).sum()))
    block = np.empty((0, width))
    for start in range(0, len(y), BLOCK):
        part = slice(start, start + BLOCK)
        if len(block) != len(y[part]):
            block = np.empty((len(y[part]), width), order="F")
        basis.columns(x[part], out=block[:, :-1])
        block[:, -1] = y[part]
        if sigma is not None:
            block /= sigma[part, None]
        triangle = fold(triangle, block)
    return Reduced(triangle, len(y), 0.0 if sigma is None else float(np.log(sigma).sum()))


def reduce_chain(basis: Basis, x: Floats, y: Floats, sigma: Floats, decay: Floats) -> Reduced:
    """Reduce rows in order of x, where row i + 1 has the correlation ρ = exp(−decay_i) with row i.

    Then e_(i+1) = ρ e_i + √(1 − ρ²) · (fresh noise), so one subtraction makes the rows independent.
    """
    rows = np.asfortranarray(np.column_stack([basis.columns(x), y]) / sigma[:, None])
    fresh = np.sqrt(-np.expm1(-2 * decay))
    rows[1:] = (rows[1:] - np.exp(-decay)[:, None] * rows[:-1]) / fresh[:, None]
    return reduce_rows(rows, float(np.log(sigma).sum() + np.log(fresh).sum()))


def reduce_rows(rows: Floats, log_det: float) -> Reduced:
    """Reduce (N, K + 1) rows that are whitened already."""
    return Reduced(fold(np.zeros((rows.shape[1],) * 2, order="F"), rows), len(rows), log_det)


def standard_deviations(sigma: Floats) -> Floats:
    """(N,) from standard deviations or a covariance matrix."""
    return sigma if sigma.ndim == 1 else np.sqrt(np.diag(sigma))


def fold(triangle: Floats, rows: Floats) -> Floats:
    """The R of `triangle` stacked on `rows`, which it may overwrite. Two triangles merge so too."""
    folded: Floats = lapack.dtpqrt(0, min(4, len(triangle)), triangle, rows, overwrite_b=True)[0]
    return folded

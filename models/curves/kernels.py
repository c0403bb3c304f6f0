"""What the smooth prior expects of a polynomial: covariances for its Chebyshev weights.

Each but the first is a Gaussian process with a squared-exponential kernel on a warped axis,
expanded in Chebyshev polynomials. A polynomial of order M keeps the first M terms. The evidence
decides among them, so a curve that is steep at one end does not make the other end wiggle.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev

from bayescurve.models.arrays import Floats

# The warp of u in [−1, 1], and the kernel's length where the warped axis spans [−1, 1] too.
KERNELS: dict[str, tuple[Callable[[Floats], Floats], float]] = {
    "gentle": (lambda u: u, 1.1),
    "wavy": (lambda u: u, 0.45),
    "steep at the start": (lambda u: np.log(1.4 + u), 3.0),
    "steep at the end": (lambda u: np.log(1.4 - u), 3.0),
    "steep in the middle": (lambda u: np.arctan(u / 0.3), 0.5),
}
NAMES = ("all terms alike", *KERNELS)
NODES, FEATURES = 256, 48
FLOOR = 1e-8  # every weight keeps this much freedom of its own, well clear of rounding
DETAIL, DETAIL_DECAY = 1.0, 2.5


@cache
def polynomial_roots(order: int) -> Floats:
    """(shapes, order, order) lower-triangular L, with L Lᵀ the covariance of w₁…w_order."""
    roots = [np.eye(order) / 3, *(_root(order, _features(*kernel)) for kernel in KERNELS.values())]
    return np.array(roots)


@cache
def stationary_roots(order: int, lengths: tuple[float, ...], growth: float = 0.0) -> Floats:
    """The same for kernels of these lengths on u itself, each with some finer detail besides.

    Real curves are less smooth than such a kernel, whose bands would be too narrow without that.
    All of it is multiplied by exp(growth · u), scaled to 1 a quarter of the way from its low end.
    """
    u = chebyshev.chebpts1(NODES)
    detail = (
        chebyshev.chebvander(u, order)[:, 1:] * DETAIL * np.arange(1, order + 1) ** -DETAIL_DECAY
    )
    size = np.exp(growth * u + abs(growth) / 2)[:, None]
    each = (np.hstack([_features(np.positive, own, 2 * FEATURES), detail]) for own in lengths)
    return np.array([_root(order, size * features) for features in each])


def _features(warp: Callable[[Floats], Floats], length: float, count: int = FEATURES) -> Floats:
    """(NODES, count) functions whose products sum to the kernel, for a curve of spread 1."""
    start, end = warp(np.array([-1.0, 1.0]))
    v = (2 * warp(chebyshev.chebpts1(NODES)) - start - end) / (end - start) / length
    # exp(−(v − v′)²/2) = Σ_k f_k(v) f_k(v′),  f_k = exp(−v²/2) v^k/√k!. A root built from the
    # f_k keeps small variances that the Cholesky factor of the kernel would lose.
    steps = np.column_stack([np.exp(-(v**2) / 2), v[:, None] / np.sqrt(np.arange(1, count))])
    features = np.cumprod(steps, axis=1)
    return np.asarray(features / np.sqrt(features.var(axis=0).sum()))


def _root(order: int, features: Floats) -> Floats:
    to_weights = chebyshev.chebvander(chebyshev.chebpts1(NODES), order)[:, 1:].T * 2 / NODES
    root = np.linalg.qr(np.hstack([to_weights @ features, FLOOR * np.eye(order)]).T, "r").T
    return np.asarray(root * np.sign(np.diag(root)))

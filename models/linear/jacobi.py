"""The SVD of thousands of tiny matrices, on which LAPACK spends most of its time getting ready.

Pairs of columns are rotated until all are orthogonal (Hestenes, 1958). Their lengths are then the
singular values, and the product of the rotations is V.
"""

from math import prod

import numpy as np
from numba import njit

from bayescurve.models.arrays import EPS, Floats

TOGETHER = 64  # matrices that are rotated side by side
MOST_SWEEPS = 30  # some five are needed
TINY = 1e-140  # beside the largest entry, a column of this length is 0


def svd(stack: Floats) -> tuple[Floats, Floats, Floats]:
    """U, s, Vᵀ of (…, H, P) matrices with H ≥ P. s is in no order, and where it is 0, so is U."""
    *count, height, width = stack.shape
    table = np.empty((width, height + width, prod(count)))
    table[:, :height] = stack.reshape(-1, height, width).T
    table[:, height:] = np.eye(width)[..., None]
    unit = np.abs(table[:, :height]).max(axis=(0, 1)) + 1e-300
    table[:, :height] /= unit
    _orthogonalise(table, height)
    s = np.linalg.norm(table[:, :height], axis=1)
    if not np.isfinite(s).all():
        raise np.linalg.LinAlgError("the Jacobi SVD did not converge")
    s[s < TINY] = 0.0
    left = table[:, :height] / np.where(s == 0, np.inf, s)[:, None]
    parts = left.T, (s * unit).T, table[:, height:].T.mT
    left, s, right = (own.reshape(*count, *own.shape[1:]) for own in parts)
    return left, s, right


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})  # type: ignore[untyped-decorator]
def _orthogonalise(table: Floats, height: int) -> None:
    """In place. `table[j, :, m]` is column j of matrix m, and below that column j of its V."""
    width, length, count = table.shape
    products, turn = np.empty((3, TOGETHER)), np.empty((2, TOGETHER))
    for start in range(0, count, TOGETHER):
        size = min(TOGETHER, count - start)
        for _ in range(MOST_SWEEPS):
            turned = 0
            for j in range(width):
                for k in range(j):
                    products[:] = 0.0
                    for i in range(height):
                        one, other = table[j, i, start:], table[k, i, start:]
                        for m in range(size):
                            products[0, m] += one[m] * one[m]
                            products[1, m] += other[m] * other[m]
                            products[2, m] += one[m] * other[m]
                    for m in range(size):
                        a, b, ab = products[0, m], products[1, m], products[2, m]
                        is_oblique = abs(ab) > 4 * EPS * np.sqrt(a * b) + TINY**2
                        half = (b - a) / 2
                        root = np.copysign(np.sqrt(half * half + ab * ab), half)
                        tangent = ab / (half + root) if is_oblique else 0.0
                        turn[0, m] = 1 / np.sqrt(1 + tangent * tangent)
                        turn[1, m] = tangent * turn[0, m]
                        turned += is_oblique
                    for i in range(length):
                        one, other = table[j, i, start:], table[k, i, start:]
                        for m in range(size):
                            a, b, cos, sin = one[m], other[m], turn[0, m], turn[1, m]
                            one[m], other[m] = cos * a - sin * b, sin * a + cos * b
            if not turned:
                break

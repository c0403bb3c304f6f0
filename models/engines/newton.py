"""Newton's method for a smooth function of a few numbers, which is cheap to evaluate in batches.

On small tables the cost lies in the number of calls. This takes two for each step, and is ten times
as quick as `scipy.optimize.minimize` followed by `scipy.differentiate.hessian`.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from bayescurve.models.arrays import Floats

STEP = 2e-3  # of the finite differences
STRIDES = np.array([0.0, 0.02, 0.1, 0.3, 0.6, 1.0, 2.0, 5.0])  # as multiples of Newton's step
LONGEST = 4.0  # step along any one axis
LEAST_CURVATURE = 0.3


def maximise(
    function: Callable[[Floats], Floats], size: int, tolerance: float, most_steps: int = 30
) -> tuple[Floats, Floats]:
    """The peak nearest to 0 of a function from (n, size) to (n,), and minus its Hessian there.

    It stops at a step that gains less than `tolerance`.
    """
    at, (stencil, to_derivatives) = np.zeros(size), _stencil(size)
    for _ in range(most_steps):
        derivatives = to_derivatives @ function(at + stencil)
        gradient, curvature = derivatives[:size], -derivatives[size:].reshape(size, size)
        step = inverse(curvature) @ gradient
        step /= np.max(np.abs(step) / LONGEST, initial=1.0)
        trials = at + np.clip(STRIDES[:, None] * step, -LONGEST, LONGEST)
        with np.errstate(all="ignore"):
            heights = np.fmax(function(trials), -1e300)
        at = trials[heights.argmax()]
        if heights.max() - heights[0] < tolerance:
            break
    return at, curvature


def inverse(curvature: Floats) -> Floats:
    """Where the function is flat or bends upwards, it counts as gently curved."""
    sizes, axes = np.linalg.eigh(curvature)
    return np.asarray(axes / np.maximum(sizes, LEAST_CURVATURE) @ axes.T)


def log_volume(curvature: Floats) -> float:
    """What Laplace's method adds to the height of a peak, for the log of its integral."""
    sizes = np.maximum(np.linalg.eigvalsh(curvature), LEAST_CURVATURE)
    return float(np.log(2 * np.pi / sizes).sum() / 2)


@cache
def _stencil(size: int) -> tuple[Floats, Floats]:
    """Points about 0, and the matrix from values there to the gradient and the flattened Hessian.

    Those are of the quadratic through the points.
    """
    axes, (i, j) = np.eye(size), np.triu_indices(size, 1)
    points = np.vstack([np.zeros((1, size)), axes, -axes, axes[i] + axes[j]])
    products = (points[:, :, None] * points[:, None, :]).reshape(len(points), size**2)
    fit = np.linalg.pinv(np.hstack([np.ones((len(points), 1)), points, products / 2]))
    return STEP * points, np.vstack([fit[1 : size + 1] / STEP, fit[size + 1 :] / STEP**2])

"""The Gaussian q that is nearest to a target p, in the sense of KL(q ‖ p).

There, the gradient of ln p has a mean of 0 under q, and the mean of minus its Hessian is q's
precision (Opper and Archambeau, 2009). A regression of gradients on draws from q gives both means.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.engines.tape.program import record

MOST_ROUNDS, PAIRS = 12, 3  # the pairs of mirrored draws in a round, for each dimension
LEAST_CURVATURE = 0.4  # in units of the last round, so that none widens q very much
LONGEST = 5.0  # step, in standard deviations
SETTLED = 0.5  # nats: a round that moves q by less is the last


def nearest_gaussian(
    log_density: Callable[[Any, Any], Any], size: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Its centre and a root of its covariance, for `log_density(z, xp)` of about a standard z."""
    program = record(log_density, size, slopes=True)
    centre, root, count = np.zeros(size), np.eye(size), PAIRS * size
    for _ in range(MOST_ROUNDS):
        # Draws whose mean and covariance are exactly those of q.
        half = np.linalg.qr(rng.standard_normal((count, size))).Q * np.sqrt(count)
        normal = np.vstack([half, -half])
        slopes = program(centre + normal @ root.T)[:, 1:] @ root
        curvature = -normal.T @ slopes / len(normal)
        sizes, axes = np.linalg.eigh((curvature + curvature.T) / 2)
        sizes = np.maximum(sizes, LEAST_CURVATURE)
        step = slopes.mean(axis=0) @ axes / np.sqrt(sizes)
        root = root @ axes / np.sqrt(sizes)
        centre = centre + root @ np.clip(step, -LONGEST, LONGEST)
        if (step @ step + np.sum(sizes - 1 - np.log(sizes))) / 2 < SETTLED:
            break
    return centre, root

"""Which of the optima that a search reached are separate modes of the posterior."""

import numpy as np

from bayescurve.models.arrays import Flags, Floats
from bayescurve.models.optima.descent import Descent, cost_of
from bayescurve.models.optima.profile import Profile

NEGLIGIBLE = 9.0  # nats of probability below the likeliest mode
VALLEY = 1.0  # nats by which the density must dip between two modes
SAME_CURVE = 0.01  # the χ² between two curves at which one is the other's mirror image
BETWEEN = np.array([0.25, 0.5, 0.75])[:, None]


def covariances(optima: Descent) -> Floats:
    """(G, M, D, D) of the Laplace approximations. None is wider than the prior."""
    sizes, axes = np.linalg.eigh(optima.curvature)
    return np.asarray(axes / np.maximum(sizes, 1.0)[..., None, :] @ axes.mT)


def log_masses(optima: Descent) -> Floats:
    """(G, M) by those approximations."""
    sizes = np.maximum(np.linalg.eigvalsh(optima.curvature), 1.0)
    return np.asarray(-optima.cost - np.log(sizes).sum(axis=-1) / 2)


def are_separate(profile: Profile, optima: Descent) -> Flags:
    """(G, M) for ranked optima: those of some weight that a valley parts from every better one."""
    mass, z = log_masses(optima), optima.z
    kept = mass > mass.max(axis=1, keepdims=True) - NEGLIGIBLE
    kept[:, 0] = True
    for j in range(1, z.shape[1]):
        for i in range(j):
            apart = np.abs(z[:, i] - z[:, j]).max(axis=-1, initial=0.0) > 0
            kept[:, j] &= apart
            if not len(some := np.flatnonzero(kept[:, i] & kept[:, j])):
                continue
            own, one, other = profile.take(some), z[some, i, None], z[some, j, None]
            ridge = cost_of(own, one + BETWEEN * (other - one), 1.0).max(axis=1)
            kept[some, j] = ridge > optima.cost[some, j] + VALLEY
            if kept[some, j].any():
                first, second = (own.in_blocks(Profile.residuals, at) for at in (one, other))
                precision = own.precision(np.vecdot(first, first))
                squares = np.vecdot(first - second, first - second) * precision
                kept[some, j] &= squares[:, 0] > SAME_CURVE
    return np.asarray(kept)

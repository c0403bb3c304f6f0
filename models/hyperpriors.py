"""The priors on the two precisions, shared by the textbook model and the fast one.

α ~ Gamma(½, ½s²), with s the size of y, and p(β) ∝ β⁻¹ exp(−β s₀²/2), with s₀ the rounding error
of y. Both are conjugate and unit-free, and neither has a hard wall.
"""

import numpy as np

from bayescurve.models.arrays import EPS, Floats
from bayescurve.models.reduction import standard_deviations

ALPHA_SHAPE = 0.5
ALPHA_RATE = 0.5  # in units of s²

# Under the smooth prior p(β) has the further factor β^this. With few rows a high order passes
# through every point, and a prior that is flat in ln β would put much of its weight there.
SMOOTH_BETA_SHAPE = -0.25


def rounding_error(norm: float) -> float:
    """s₀ for readings of Euclidean length `norm`; positive even where every reading is zero.

    The factor keeps the rounding of the fit itself, which has structure, from passing for signal.
    """
    return 32 * EPS * (norm or 1.0)


def scatter_scale(y: Floats, sigma: Floats) -> float:
    """The scale of the half-Cauchy prior on scatter beyond the stated sigmas."""
    return max(float(y.std()), float(np.median(standard_deviations(sigma))))

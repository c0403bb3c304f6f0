"""The priors on the two precisions, shared by every form of a model.

α ~ Gamma(½, ½s²), with s the size of y, and p(β) ∝ β^(k − 1) exp(−β s₀²/2), with s₀ the rounding
error of y and k the `beta_shape` of the prior on the weights. Both are conjugate and unit-free, and
neither has a hard wall.
"""

from typing import Any

from bayescurve.models.arrays import EPS

ROUNDED_ROWS = 2  # the prior on β knows of the rounding of the readings as if from so many rows
ALPHA_SHAPE = 0.5
ALPHA_RATE = 0.5  # in units of s²


def rounding_error(reduced: Any, whole: Any = 0.0) -> Any:
    """s₀, from the Euclidean length of the readings as they were `reduced`, and as they are.

    The factor keeps the rounding of the fit itself, which has structure, from passing for signal.
    s₀ is positive even where every reading is zero.
    """
    return EPS * (32 * (reduced + (reduced + whole == 0)) + whole)

"""Would the groups fit better if each had its own values of what they share?"""

import numpy as np
from scipy import linalg, special

from bayescurve.models.pooling.settling import Estimate


def heterogeneity(estimate: Estimate) -> tuple[float, float] | None:
    """The F ratio of the analysis of covariance, and its chance; None if the rows cannot tell.

    A law is linearised about each group's curve, and the rows are weighted as the noise has them.
    """
    layout, data = estimate.layout, estimate.data
    slopes, miss = np.split(
        estimate.whitened(np.vstack([estimate.slopes.T, data.rows.y - estimate.fitted])), [-1]
    )
    slopes /= np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-300

    def left(count: int) -> tuple[float, int]:
        """The sum of squares and its degrees of freedom, if each group has that many terms."""
        spans = [linalg.orth(slopes[:count, own].T, 1e-8) for own in data.slices]
        pairs = zip(spans, (miss[0, own] for own in data.slices), strict=True)
        squares = sum(np.sum((e - span @ (e @ span)) ** 2) for span, e in pairs)
        return float(squares), data.rows.n - sum(span.shape[1] for span in spans)

    (shared, dof), (free, within) = left(layout.varying), left(layout.size)
    between = dof - (layout.size - layout.varying) - within
    if min(between, within) < 1:
        return None
    rounding = estimate.likelihood.floor * np.mean(data.rows.sd**2 / estimate.variance)
    ratio = max(shared - free, 0.0) / between / (free / within + rounding)
    return ratio, float(special.fdtrc(between, within, ratio))

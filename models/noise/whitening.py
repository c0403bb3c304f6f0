"""Given its parameters, any noise is a weight on each row and a whitening along x."""

from typing import Any

import numpy as np

from bayescurve.models.curves.curve import Curve
from bayescurve.models.linear.reduction import Reduced, reduce, reduce_rows
from bayescurve.models.noise.noise import Noise
from bayescurve.models.noise.parts import along_x, innovations
from bayescurve.models.parameters import Values
from bayescurve.models.rows import Rows


def reduce_given(
    curve: Curve, noise: Noise, rows: Rows, values: Values, height: Any = None
) -> Reduced:
    """The reduction of the rows, up to the noise's common variance and leaving its tails aside.

    `height` is that of the curve at the rows, for a size that follows it.
    """
    if rows.streamed is not None:
        return rows.streamed.up_to(curve)
    curve = curve.given(values)
    if not noise.parameters():
        reduced = reduce(curve, rows.x, rows.y, rows.sigma)
        return reduced if rows.within is None else rows.within.added_to(reduced)
    v = curve.transformed(rows.x)
    sd = noise.factor(v, rows.sd, height, values)
    if rows.has_covariance:
        return reduce(curve, rows.x, rows.y, rows.sigma + np.diag(sd**2 - rows.sd**2))
    if noise.correlation is None:
        return reduce(curve, rows.x, rows.y, sd)
    by_x = along_x(v, rows.y)
    table = np.vstack([curve.columns(rows.x[by_x]).T, rows.y[by_x]]) / sd[by_x]
    rho, fresh = noise.correlation.memory(np.diff(v[by_x]), values, np)
    log_det = float(np.log(sd).sum() + np.log(fresh).sum() / 2)
    return reduce_rows(innovations(table, rho, fresh).T, log_det)

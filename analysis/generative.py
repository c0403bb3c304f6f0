"""A finished fit's likeliest model, in PyMC."""

from typing import Any

from bayescurve.analysis.fitted import Fitted
from bayescurve.models.errors import InputError
from bayescurve.models.pymc.model import Guide


def leading_model(fitted: Fitted) -> Any:
    """Of the most probable order and shape, in coordinates about its mode."""
    solution, mode = fitted.solution, fitted.solution.mode
    guide = Guide(
        order=solution.order,
        shape=mode.shape,
        scale=solution.scale,
        rounding_sd=solution.rounding_sd,
        weights=mode.point.mean[0],
        alpha=mode.alpha,
        variance=mode.point.variance.item(),
        values={name: value[0] for name, value in mode.point.values.items()},
    )
    if (pooled := fitted.pooled) is None:
        return fitted.model.to_pymc(fitted.rows, guide)
    if pooled.joint is None:
        raise InputError("a group of a pooled fit has no model of its own: see Fits.model")
    from bayescurve.models.pooling.pymc_model import build
    from bayescurve.models.pooling.settling import GroupedRows

    return build(pooled.joint, GroupedRows(fitted.rows, pooled.starts), guide)

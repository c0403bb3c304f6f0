"""`polynomial`: the curve as a building block inside the user's own PyMC model."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.traversal import ancestors

from bayescurve import inputs
from bayescurve.analysis.dataset import Axis
from bayescurve.models.curves.curve import MAX_ORDER
from bayescurve.models.curves.polynomial import Polynomial
from bayescurve.models.errors import InputError
from bayescurve.models.pymc import blocks


def polynomial(
    name: str,
    x: Any,
    order: int,
    *,
    scale: Any = 1.0,
    level: Any = None,
    x_range: tuple[float, float] | None = None,
    dims: Any = None,
) -> Any:
    """A well-conditioned polynomial of x with the smooth prior, inside `with pm.Model():`.

    Parameters
    ----------
    name
        Of the curve. The model also gains `{name}_coefficients`, by ascending power of x, and the
        free variables `{name}_level` and `{name}_terms`: Chebyshev weights in units of `scale`.
    x : (N,)
        Numbers, which are kept as the `pm.Data` `{name}_x`, or a tensor such as your own
        `pm.Data`. After `pm.set_data` the same polynomial is evaluated at the new x.
    order
        The highest power.
    scale
        About how far the curve strays from its level. The prior's tails are heavy, so the right
        magnitude is enough; 1 suits a log rate or log odds. It may be a scalar random variable,
        which several curves can share.
    level
        The constant Chebyshev term, as a number or a tensor. Give 0 where the model has an
        intercept already. By default it is learned. It may have a value for each x, such as
        `intercepts[group]`, and is then left out of the coefficients.
    x_range
        The range that is mapped to [−1, 1]: by default that of x, unless x is itself random.
    dims
        The name of the curve's dimension in the model.

    Returns
    -------
    TensorVariable
        The curve at x, a `pm.Deterministic`.
    """
    model = pm.Model.get_context(error_if_none=False)
    if model is None:
        raise InputError("polynomial adds to a model: call it inside `with pm.Model():`")
    order = inputs.whole(order, "order", 0, MAX_ORDER)
    if not isinstance(scale, pt.TensorVariable):
        scale = inputs.positive(scale, "scale")
    elif scale.ndim:
        raise InputError("scale must be one number: multiply the curve by anything that varies")
    if level is not None and not isinstance(level, pt.TensorVariable):
        level = inputs.points(level, Axis(("level",))).squeeze()
    is_tensor = isinstance(x, pt.TensorVariable)
    x = x if is_tensor else inputs.points(x, Axis())
    if x.ndim != 1:
        raise InputError(f"x must be one column, but has {x.ndim} dimensions")
    dimensions = getattr(level, "ndim", 0)
    if dimensions > 1 or (dimensions and len({_length(level), _length(x)} - {None}) > 1):
        raise InputError("level must be one number, or have a value for each x")
    if x_range is not None:
        ends = inputs.points(x_range, Axis())
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise InputError(f"x_range must be (lowest, highest), not {x_range!r}")
    elif is_tensor and set(model.basic_RVs) & set(ancestors([x])):
        raise InputError("x is random, so it has no range of its own: give x_range")
    else:
        ends = inputs.points(x.eval(), Axis()) if is_tensor else x
        if not len(ends) or (order and not np.ptp(ends)):
            raise InputError("x holds no two different values, so it has no range: give x_range")
    if not is_tensor:
        x = pm.Data(f"{name}_x", x, dims=dims)
    basis = Polynomial(float(ends.min()), float(ends.max()), order)
    return blocks.polynomial(name, x, basis, scale, level, dims)


def _length(vector: Any) -> int | None:
    """None for a tensor that does not state it."""
    return vector.type.shape[0] if isinstance(vector, pt.TensorVariable) else len(vector)

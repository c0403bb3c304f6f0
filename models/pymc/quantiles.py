"""A PyMC distribution as a table of its quantiles, which every engine and a saved file can use."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import _default_transform
from pymc.pytensorf import rvs_in_graph
from scipy import special

from bayescurve.models.errors import InputError
from bayescurve.models.laws.priors import GRID, Tabulated
from bayescurve.models.pymc.priors import in_double_precision

HALVINGS = 64  # of the range of asinh(value/TINY), which spans all floats with equal precision
TINY, WIDEST = 1e-150, 700.0


def tabulated(name: str, dist: Any) -> Tabulated:
    """For one continuous number, such as `pm.Gamma.dist(2, 1)`."""
    op = dist.owner and dist.owner.op
    if dist.ndim or not str(dist.dtype).startswith("float") or not hasattr(op, "ndim_supp"):
        raise InputError(f"the prior of {name} must be a .dist of one continuous number")
    if rvs_in_graph(list(dist.owner.inputs)):
        raise InputError(f"the prior of {name} must have numbers for its own parameters")
    with in_double_precision(), np.errstate(all="ignore"):
        value = pt.vector()
        try:
            log_cdf = pm.compile([value], pm.logcdf(dist, value), mode="FAST_COMPILE")
            lower, upper = np.full((2, len(GRID)), [[-WIDEST], [WIDEST]])
            for _ in range(HALVINGS):
                middle = (lower + upper) / 2
                below = log_cdf(TINY * np.sinh(middle)) < special.log_ndtr(GRID)
                lower, upper = np.where(below, middle, lower), np.where(below, upper, middle)
        except (NotImplementedError, ValueError) as error:
            raise InputError(
                f"the prior of {name} needs valid parameters and a distribution function in PyMC"
            ) from error
        ends = np.array([-np.inf, np.inf])
        if (transform := _default_transform(op, dist)) is not None:
            inputs = dist.owner.inputs
            ends = np.sort(
                [
                    transform.backward(pt.as_tensor(end), *inputs).eval(mode="FAST_COMPILE")
                    for end in (-1e300, 1e300)
                ]
            )
    quantiles = TINY * np.sinh(upper)
    if not -1e100 < quantiles[0] < quantiles[-1] < 1e100:
        raise InputError(f"the prior of {name} must be a proper distribution")
    ends = np.where(np.abs(ends) < 1e299, ends, [-np.inf, np.inf])
    family = getattr(op, "_print_name", (type(op).__name__,))[0]
    found: Tabulated = Tabulated.of(name, f"{family}, as given", quantiles, *ends)
    return found

"""The keywords that describe the curve and the prior on its weights."""

from collections.abc import Mapping
from math import comb
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bayescurve.analysis.dataset import SECONDS, Dataset
from bayescurve.inputs import anchor, positive, whole
from bayescurve.inputs.domain import choice, require_domain
from bayescurve.models.arrays import Floats
from bayescurve.models.curves.curve import MAX_ORDER, USUAL_ORDER, Curve, spanning
from bayescurve.models.curves.polynomial import Polynomial
from bayescurve.models.curves.surface import Surface
from bayescurve.models.errors import InputError
from bayescurve.models.priors.weights import Prior
from bayescurve.models.spelling import option
from bayescurve.models.transforms import TRANSFORMS
from bayescurve.request.values import is_auto, precision, refuse

MAX_TERMS = 500
USUAL_TERMS = 126  # in several inputs, the automatic order stops at this many terms


def curve_kind(basis: Any) -> type[Curve]:
    """The kind that `basis` names; for "auto", the plain one that it starts from."""
    known = ["auto", *(name for name, kind in sorted(Curve.kinds.items()) if kind.is_offered)]
    kind: type[Curve] = Curve.kinds.get(choice(basis, "basis", known), Polynomial)
    return kind


def leaves_curve_open(data: Dataset, given: Mapping[str, Any]) -> bool:
    """Whether nothing that was given implies the plain polynomial."""
    implying = ("max_order", "powers", "x_transform", "alpha")
    is_free = is_auto(given["order"]) and all(given[name] is None for name in implying)
    rows = data.numbers
    is_plain = rows.x.ndim == 1 and rows.x_sigma is None
    return is_free and is_plain and not rows.has_covariance and given["prior"] == "smooth"


def curve_and_prior(data: Dataset, given: Mapping[str, Any], ends: Floats) -> tuple[Curve, Prior]:
    kind, weights, inputs = (
        curve_kind(given["basis"]),
        Prior.kinds[given["prior"]],
        len(data.axis.names),
    )
    order, limit, period = given["order"], given["max_order"], given["period"]
    order = None if is_auto(order) else whole(order, "order, unless 'auto',", 0, MAX_ORDER)
    through, powers = anchor(given["through"], data.axis), _powers(given["powers"])
    order = powers[-1] if powers and order is None else order
    basis, x_transform, max_order = (
        option("basis", kind.name),
        option("x_transform"),
        option("max_order"),
    )
    refuse(
        {
            "alpha is the precision of the ridge prior, so it cannot go with "
            + option("prior", weights.name): given["alpha"] is not None and not weights.raw,
            "a flat prior cannot compare orders: give an order": not weights.penalises
            and order is None,
            f"{max_order} bounds the automatic order, so it cannot go with a fixed one": (
                limit is not None and order is not None
            ),
            f"{option('basis', 'fourier')} and period go together": (
                ("period" in kind.saved) != (period is not None)
            ),
            f"{basis} needs a single x": not kind.in_powers and inputs > 1,
            f"a period is a length of x itself, so it cannot go with {x_transform}": (
                period is not None and given["x_transform"]
            ),
            f"a {kind.name} has no raw powers for a ridge prior to weigh: use the default prior": (
                weights.raw and not kind.nested
            ),
            f"a {kind.name}'s order is its size and is not searched: give order, not {max_order}": (
                not kind.nested and limit is not None
            ),
            f"a {kind.name} needs an order of at least {kind.orders[0]}": (
                order is not None and order < kind.orders[0]
            ),
            f"a {kind.name} has an order of at most {kind.orders[-1]}": (
                order is not None and order > kind.orders[-1]
            ),
            "powers needs a polynomial in a single x": powers
            and (not kind.in_powers or inputs > 1),
            "the order must be the highest of the powers": powers and order != powers[-1],
        }
    )
    require_domains(data, given, through, powers)
    order = kind.usual_order(data.n) if order is None and limit is None else order
    usual = max(
        m for m in range(1, USUAL_ORDER + 1) if m == 1 or comb(m + inputs, m) <= USUAL_TERMS
    )
    top = (
        order
        if order is not None
        else usual
        if limit is None
        else whole(limit, max_order, 0, MAX_ORDER)
    )
    if (terms := comb(top + inputs, inputs)) > MAX_TERMS:
        raise InputError(
            f"order {top} in {inputs} inputs has {terms:,} terms, and at most {MAX_TERMS:,} can be "
            "fitted: lower the order"
        )
    more = [] if period is None else [period_length(period, data)]
    curve = (kind if inputs == 1 else Surface)(
        *spanning(ends, through), top, given["x_transform"], *more
    )
    if through is not None:
        through = through[0], float(TRANSFORMS[given["y_transform"]].forward(np.array(through[1])))
    return curve, weights(order is None, through, powers, precision(given["alpha"], "alpha"))


def require_domains(data: Dataset, given: Mapping[str, Any], through: Any, powers: Any) -> None:
    if given["x_transform"] and data.axis.origin is not None:
        raise InputError("dates have no natural zero, so they cannot be transformed")
    axes = ("x", data.x, data.axis.name), ("y", data.y, data.y_name)
    for position, (axis, values, name) in enumerate(axes):
        transform = given[f"{axis}_transform"]
        require_domain(values, transform, name, data.rows)
        if through is not None:
            require_domain(np.array([through[position]]), transform, "through", pd.Index([axis]))
    if given["y_transform"] == "sqrt" and data.sigma is not None and not data.y.all():
        raise InputError("a y of 0 with a sigma has no finite sigma after the sqrt transform")
    at_zero = through and not TRANSFORMS[given["x_transform"]].forward(np.array(through[0])).any()
    if at_zero and powers and powers[0] > 0:
        raise InputError("without the power 0 the curve is already 0 there: leave out through")


def _powers(powers: Any) -> tuple[int, ...] | None:
    if powers is None:
        return None
    if not pd.api.types.is_list_like(powers) or not len(powers):
        raise InputError(f"powers must be a list such as [0, 1, 3], not {powers!r}")
    return tuple(sorted({whole(power, "each power", 0, MAX_ORDER) for power in powers}))


def period_length(period: Any, data: Dataset) -> float:
    """In the unit of the axis. For time that unit is ours, so the period must bring its own."""
    if data.axis.unit is None:
        return positive(period, "period")
    is_number = isinstance(period, Real) and not isinstance(period, np.timedelta64)
    duration = pd.NaT if is_number else pd.to_timedelta(period, errors="coerce")
    if pd.isna(duration) or str(period).replace(".", "").isdigit():
        raise InputError(
            f"x is time, so period must be a duration such as '365.25 days', not {period!r}"
        )
    return positive(duration.total_seconds() / SECONDS[data.axis.unit], "period")

"""The keywords as plain values, for the report and the saved file."""

from collections.abc import Mapping
from typing import Any

from bayescurve import options
from bayescurve.analysis.dataset import Dataset
from bayescurve.inputs import anchor
from bayescurve.models.model import Model
from bayescurve.request.values import is_auto, precision


def recorded(
    model: Model, data: Dataset, given: Mapping[str, Any], period: float | None
) -> dict[str, Any]:
    record = {
        name: given[name] for name in options.OPTIONS if name not in (*options.PER_ROW, "progress")
    }
    axis, through = data.axis, anchor(given["through"], data.axis)
    record |= {
        "order": "auto" if is_auto(given["order"]) and not model.prior.powers else model.order,
        "max_order": None if given["max_order"] is None else model.curve.order,
        "monotone": given["monotone"] or None,
        "alpha": model.prior.alpha,
        "beta": precision(given["beta"], "beta"),
        "sigma_mode": None if data.sigma is None else given["sigma_mode"],
        "through": (axis.show(through[0]), through[1]) if through and axis.unit else through,
        "noise": "auto" if is_auto(given["noise"]) else model.noise.name,
        "x_prior": given["x_prior"] if model.noise.x_errors else None,
        "period": f"{period:.15g} {axis.unit}s" if period and axis.unit else period,
        "powers": model.prior.powers,
    }
    return record | {name: int(record[name]) for name in ("draws", "chains", "seed")}

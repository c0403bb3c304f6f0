"""A law in place of the curve and the prior, and what cannot go with one."""

from collections.abc import Mapping
from typing import Any

from bayescurve.analysis.dataset import Dataset
from bayescurve.inputs.domain import require_domain
from bayescurve.models.curves.curve import spanning
from bayescurve.models.curves.law import Law
from bayescurve.models.errors import InputError
from bayescurve.models.model import Model
from bayescurve.models.noise.noise import Noise
from bayescurve.models.optima.optimum import Asked
from bayescurve.models.priors.zellner import Zellner
from bayescurve.models.spelling import option
from bayescurve.options import OPTIONS
from bayescurve.request.law import asked_law
from bayescurve.request.noise import known_variance, with_asked_noise
from bayescurve.request.record import recorded
from bayescurve.request.values import refuse

# The keywords that a law leaves no room for, and what to do instead.
EXCLUDED = dict.fromkeys(("order", "max_order", "basis", "powers"), "the law is the curve") | {
    "prior": "give the parameters their own priors",
    "alpha": "give the parameters their own priors",
    "period": "write the period into the formula",
    "through": "fix a parameter, or write the point into the formula",
    "x_transform": "write the transform into the formula",
    "x_sigma": "errors in x need the polynomial basis",
}
# Names that a fit's draws, or the table of many fits, have for things of their own.
RESERVED = {"t", "curve", "mode", "chain", "draw", "obs", "at", "input", "covariance", "noise_sd"}


def law_model(data: Dataset, given: Mapping[str, Any]) -> tuple[Asked, Model, dict[str, Any]]:
    """The law, its model short of the priors that a search will settle, and the record."""
    law = option("law")
    for name, remedy in EXCLUDED.items():
        value, default = given[name], OPTIONS[name].default
        if value is not default and not (isinstance(value, str) and value == default):
            raise InputError(f"{law} cannot go with {option(name)}: {remedy}")
    asked = asked_law(given["law"], given["priors"], given["start"], data.axis)
    statement = asked.statement
    require_domain(data.y, given["y_transform"], data.y_name, data.rows)
    rows = data.numbers.transformed(given["y_transform"])
    curve = Law(*spanning(data.x), 0, None, *vars(statement).values())
    model = Model(curve, Zellner(averaged=False), Noise(known_variance(data, given)))
    model = with_asked_noise(model, rows, given)
    taken = (RESERVED | {own.name for own in model.noise.parameters()}) & set(statement.parameters)
    refuse(
        {
            f"a law has no closed form: use {option('engine', 'fast')}": given["engine"] == "exact",
            f"{law} cannot go with both a covariance matrix and {option('sigma_mode', 'extra')}": (
                rows.has_covariance and model.noise.parameters()
            ),
            "a y of 0 with a sigma has no finite sigma after the sqrt transform": (
                given["y_transform"] == "sqrt" and data.sigma is not None and not data.y.all()
            ),
            "every x is the same, so the data show no curve": (data.x == data.x[0]).all(),
            f"the fit has a {min(taken, default='')} of its own: rename that parameter": taken,
        }
    )
    priors = dict(statement.fixed) | dict(asked.bounds)
    priors |= {name: own.meaning for name, own in asked.given.items()}  # type: ignore[misc]
    record = recorded(model, data, given, None) | dict.fromkeys(EXCLUDED)
    record |= {"law": statement.text, "priors": priors or None, "start": dict(asked.start) or None}
    return asked, model, record

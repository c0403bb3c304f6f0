"""A law in place of the curve and the prior, and what cannot go with one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bayescurve.analysis.dataset import Dataset
from bayescurve.inputs import anchor
from bayescurve.models.curves.curve import spanning
from bayescurve.models.curves.law import Law
from bayescurve.models.errors import InputError
from bayescurve.models.laws import rewriting
from bayescurve.models.model import Model
from bayescurve.models.noise.noise import Noise
from bayescurve.models.optima.optimum import Asked
from bayescurve.models.priors.zellner import Zellner
from bayescurve.models.spelling import option
from bayescurve.models.transforms import TRANSFORMS
from bayescurve.options import OPTIONS
from bayescurve.request.curve import require_domains
from bayescurve.request.law import asked_law
from bayescurve.request.noise import known_variance, with_asked_noise
from bayescurve.request.record import recorded
from bayescurve.request.values import refuse

# The keywords that a law leaves no room for, and what to do instead.
EXCLUDED = dict.fromkeys(("order", "max_order", "basis", "powers"), "the law is the curve") | {
    "prior": "give the parameters their own priors",
    "alpha": "give the parameters their own priors",
    "period": "write the period into the formula",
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
    asked, through = _rewritten(asked, data, given)
    statement = asked.statement
    rows = data.numbers.transformed(given["y_transform"])
    text, inputs, names, fixed, substitutions = vars(statement).values()
    lower, upper = spanning(data.x, through)
    curve = Law(lower, upper, 0, None, text, inputs, names, fixed, substitutions=substitutions)
    model = Model(curve, Zellner(False, through), Noise(known_variance(data, given)))
    model = with_asked_noise(model, rows, given)
    taken = (RESERVED | {own.name for own in model.noise.parameters()}) & set(statement.parameters)
    refuse(
        {
            f"a law has no closed form: use {option('engine', 'fast')}": given["engine"] == "exact",
            f"{law} cannot go with both a covariance matrix and {option('sigma_mode', 'extra')}": (
                rows.has_covariance and model.noise.parameters()
            ),
            f"the fit has a {min(taken, default='')} of its own: rename that parameter": taken,
        }
    )
    priors = dict(statement.fixed) | dict(asked.bounds)
    priors |= {name: own.meaning for name, own in asked.given.items()}  # type: ignore[misc]
    record = recorded(model, data, given, None) | dict.fromkeys(EXCLUDED)
    record |= {"law": statement.text, "priors": priors or None, "start": dict(asked.start) or None}
    return asked, model, record


def _rewritten(asked: Asked, data: Dataset, given: Mapping[str, Any]) -> tuple[Asked, Any]:
    """The law with `x_transform` and `through` in its formula; and that point, as it is fitted."""
    transform, through = given["x_transform"], anchor(given["through"], data.axis)
    require_domains(data, given, through, None)
    if transform is not None:
        asked = replace(asked, statement=rewriting.transformed(asked.statement, transform))
    if through is not None:
        through = through[0], float(TRANSFORMS[given["y_transform"]].forward(np.array(through[1])))
        asked = replace(asked, statement=rewriting.through(asked.form, *through))
    start = {name: own for name, own in asked.start.items() if name in asked.statement.parameters}
    return replace(asked, start=start), through

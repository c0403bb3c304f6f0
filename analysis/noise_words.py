"""The noise as a laboratory speaks of it: a standard deviation at each level, and plain names."""

import numpy as np

from bayescurve.analysis.fitted import Fitted
from bayescurve.models.arrays import Floats
from bayescurve.models.posterior.mixture import summarise, summary_probs

NAMES = {
    "beta": "noise precision β",
    "nu": "degrees of freedom of the tails",
    "gross_odds": "odds of a gross error",
    "knee": "end of the noise floor",
    "length": "correlation length",
    "skew": "skew of the noise",
    "extra_sd": "extra scatter",
    "noise_profile": "change of the noise along x",
    "x_mean": "mean of the true x",
    "x_sd": "spread of the true x",
}


def in_words(fitted: Fitted, label: str) -> str:
    """A label of ArviZ's, such as "nu" or "noise_profile[0]". Those of the curve stay the same."""
    name, _, index = label.removesuffix("]").partition("[")
    own = {parameter.name: parameter.name for parameter in fitted.model.noise.parameters()}
    own["beta" if fitted.law is None else fitted.law.spare_name("beta")] = "beta"
    if own.get(name) not in NAMES:
        return label
    return NAMES[own[name]] + (f", term {int(index) + 1}" if index else "")


def noise_along(fitted: Fitted, x: Floats) -> tuple[Floats, Floats]:
    """(n,) the curve at each x, and (n, 4) the noise on one reading there, both in the units of y.

    The noise has the columns estimate, err, lower and upper.
    """
    draws, transform = fitted.solution.draws.points, fitted.y_transform
    curve = transform.inverse(np.median(draws.curve(x).loc, axis=1))
    sd = draws.noise_sd(x, fitted.sigma_at(x))
    quantiles = np.quantile(sd, summary_probs(0.95), axis=1).T
    with np.errstate(divide="ignore"):
        return curve, summarise(quantiles) / np.abs(transform.slope(curve))[:, None]

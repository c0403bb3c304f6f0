"""Quick fits of other rows or other models by the exact engine, to hold the user's fit against."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.leave_one_out import Scores, noise_covariance, typical_noise
from bayescurve.models.arrays import Flags, Floats, Ints
from bayescurve.models.errors import InputError
from bayescurve.models.inference import infer
from bayescurve.models.posterior import Posterior
from bayescurve.models.spec import Spec


def without(fitted: Fitted, out: Flags) -> Posterior | None:
    """The same model over the same range without some rows; None if too few are left."""
    data, rows = fitted.data, np.flatnonzero(~out)
    if not len(rows):
        return None
    spec, sigma = replace(fitted.spec, engine="exact"), _of_rows(data.sigma, rows)
    try:
        return infer(data.x[rows], data.y[rows], sigma, spec, fitted.posterior.basis).posterior
    except InputError:
        return None


def neutral_spec(spec: Spec) -> Spec:
    """The curves of `spec` on the fitted scale, under the default prior with a free noise level.

    A wrong sigma or a ridge prior then cannot pass for another fault.
    """
    return Spec(
        order=spec.order,
        max_order=spec.max_order,
        sigma_mode="relative",
        through=spec.anchor,
        basis=spec.basis,
        period=spec.period,
        powers=spec.powers,
        x_transform=spec.x_transform,
        engine="exact",
        seed=spec.seed,
    )


def neutral(fitted: Fitted, scores: Scores, rows: Ints, **changes: Any) -> Fitted | None:
    """Some rows under `neutral_spec` with `changes`; None if they are too few for it.

    Its sigmas are the noise in `scores`, so the factor that it learns is 1 where they are right.
    """
    data, spec = fitted.data, replace(neutral_spec(fitted.spec), **changes)
    sigma: Floats | None = scores.noise
    if fitted.sigma is not None and fitted.sigma.ndim == 2:
        sigma = noise_covariance(fitted, typical_noise(fitted.posterior))
    x, y, sigma = data.x[rows], fitted.y[rows], _of_rows(sigma, rows)
    try:
        solution = infer(x, y, sigma, spec)
    except InputError:
        return None
    return Fitted(replace(data, x=x, y=y, sigma=sigma, rows=data.rows[rows]), spec, solution)


def log_odds(one: Fitted | None, other: Fitted | None) -> float:
    """The log of the evidence for one fit over another of the same rows; 0 if either is missing."""
    if one is None or other is None:
        return 0.0
    return (one.solution.log_evidence or 0.0) - (other.solution.log_evidence or 0.0)


def _of_rows(sigma: Floats | None, rows: Ints) -> Floats | None:
    if sigma is None:
        return None
    return sigma[rows] if sigma.ndim == 1 else sigma[np.ix_(rows, rows)]

"""A law as an ordinary PyMC model, with each parameter under its own name."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.law import LIKE_ORDER, Law
from bayescurve.models.densities import log_normal
from bayescurve.models.laws.priors import standardised, with_drift
from bayescurve.models.noise.noise import Noise
from bayescurve.models.noise.x_errors import over_true_x, true_x_rule
from bayescurve.models.optima.profile import Profile, project
from bayescurve.models.priors.weights import Prior
from bayescurve.models.pymc import priors
from bayescurve.models.pymc.model import Guide, readings, true_x_sd, variable, variance_of
from bayescurve.models.rows import Rows
from bayescurve.models.sample import at_most


def build(law: Law, prior: Prior, noise: Noise, rows: Rows, guide: Guide) -> Any:
    """The free variables are the z of each θ, and the curve along an orthonormal basis.

    Some of the rows are enough for that basis, which `idata` must work out at every draw.
    """
    form, own, some = law.form, law.priors(), at_most(rows)
    profile = Profile.of(form, own, some.x, some.y, some.sigma, noise.variance)  # type: ignore[arg-type]
    breadth, one = np.sqrt(profile.weight_variance.item()), profile.take(0)
    mode = np.array([z.item() for z in standardised(one.parameters, guide.values)])
    with np.errstate(all="ignore"):
        at_mode = one.project(one.terms(mode))
        slopes = one.residuals(mode + 1e-6 * np.eye(len(mode))) - at_mode.residual
    widths = (1 + np.vecdot(slopes, slopes) / 1e-12 / guide.variance) ** -0.5
    with priors.in_double_precision(), pm.Model(model=None) as model:
        values = {
            p.name: p.value(_normal(f"{p.name}_z", 1.0, at, width), pt)
            for p, at, width in zip(own, mode, widths, strict=True)
        }
        values = {n: pm.Deterministic(n, v) for n, v in with_drift(own, values, pt).items()}
        if form.linear:
            # The prior stays that of the rows which were fitted, whatever x is set to later.
            inputs = tuple(map(priors.double, one.inputs))
            columns = [one.whitened(c) for c in form.evaluate(form.columns, inputs, values, pt)]
            basis = project(columns, 0 * columns[0], pt)
            along = [
                _normal(f"{name}_along", breadth, at.item(), np.sqrt(guide.variance))
                for name, at in zip(form.linear, at_mode.along, strict=True)
            ]
            weights = zip(form.linear, basis.weights(along), strict=True)
            values |= {name: pm.Deterministic(name, w[0]) for name, w in weights}
        x = pm.Data(law.spare_name("x"), rows.x, dims=("obs", "input")[: rows.x.ndim])
        heights = form.evaluate((form.node,), form.split(x), values, pt)[0]
        mean, from_x = pm.Deterministic(law.spare_name("mu"), heights, dims="obs"), 0.0
        values |= {p.name: variable(p, model) for p in noise.parameters()}
        if (errors := noise.x_errors) is not None:
            sd = true_x_sd(errors, rows, x, pt.ones_like(x), values)
            (centre, sd), (nodes, share) = errors.true_x(x, sd, values, pt), true_x_rule(LIKE_ORDER)
            true = centre + nodes[:, None] * sd
            true = abs(true) if law.needs_positive_x else true
            mean, from_x = over_true_x(form.evaluate((form.node,), (true,), values, pt)[0], share)
        readings(noise, rows, x, mean, variance_of(prior, noise, rows, guide), from_x, values)
    return model


def _normal(name: str, sd: float, mode: Floats, width: float) -> Any:
    """N(0, sd²), for which a sampler starts within about `width` of the posterior's `mode`."""
    return pm.CustomDist(
        name,
        dist=lambda size: pm.Normal.dist(0.0, priors.double(sd), size=size),
        logp=lambda value: log_normal((value / sd) ** 2) - np.log(sd),
        support_point=lambda *_: priors.double(mode),
        default_transform=priors.Standardising(mode, width),
        class_name="Normal",
    )

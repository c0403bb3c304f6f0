"""The free variables of a law's PyMC model at every draw, from the parameters by name.

PyMC looks only those up in a trace. Without them it would predict from the prior.
"""

import numpy as np
import xarray as xr

from bayescurve.analysis.arviz.idata import MOST_PANELS, SAMPLE
from bayescurve.analysis.fitted import Fitted
from bayescurve.models.arrays import Floats
from bayescurve.models.laws.priors import standardised
from bayescurve.models.optima.profile import Profile
from bayescurve.models.sample import at_most


def with_coordinates(idata: xr.DataTree, fitted: Fitted) -> xr.DataTree:
    """With NAME_z for each θ and NAME_along for each weight, as in `models/pymc/law.py`."""
    law, rows, posterior = fitted.law, at_most(fitted.rows), idata["posterior"].to_dataset()
    if law is None or fitted.pooled is not None:
        return idata
    form, shape = law.form, tuple(posterior.sizes[name] for name in SAMPLE)
    names = [f"{name}_z" for name in form.theta] + [f"{name}_along" for name in form.linear]
    if len(names) + sum(own.size for own in posterior.values()) / np.prod(shape) > MOST_PANELS:
        return idata

    def along(profile: Profile, numbers: Floats) -> Floats:
        """R·w, where the whitened columns are QR at each draw's θ."""
        z, weights = np.split(numbers, [len(form.theta)], axis=-1)
        found = np.zeros_like(weights)
        for j, column in enumerate(profile.project(profile.terms(z)).r):
            for i, entry in enumerate(column):
                found[..., i] += entry[..., 0] * weights[..., j]
        return np.concatenate([z, found], axis=-1)

    named = {name: posterior[name].to_numpy().ravel() for name in (*form.theta, *form.linear)}
    z, weights = standardised(law.priors(), named), [named[name] for name in form.linear]  # type: ignore[arg-type]
    profile = Profile.of(form, law.priors(), rows.x, rows.y, rows.sigma, None)  # type: ignore[arg-type]
    (free,) = profile.in_blocks(along, np.column_stack(z + weights)[None])
    variables = {name: (SAMPLE, free[:, j].reshape(shape)) for j, name in enumerate(names)}
    whole = idata.copy()
    whole["posterior"] = posterior.assign(variables)
    return whole

"""A hierarchy as an ordinary PyMC model, whose variables are the coordinates of its `Layout`.

It is written for reading and as the oracle of the sampler's `target`. Its groups are
centred, which suits plain `pm.sample` where each group's own rows fix its curve well.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayescurve.models.arrays import Floats
from bayescurve.models.pooling.posterior import Joint
from bayescurve.models.pooling.settling import GroupedRows
from bayescurve.models.pymc import priors
from bayescurve.models.pymc.model import Guide, readings, variable, variance_of


def build(joint: Joint, data: GroupedRows, guide: Guide) -> Any:
    """The sampler starts at the estimate, in units of the posterior's own width."""
    layout, rows, m = joint.layout, data.rows, joint.layout.varying
    curve, noise = layout.model.curve, layout.model.noise
    coords = {"group": range(data.count), "term": range(layout.size), "varying": range(m)}
    coords["obs"] = range(rows.n)
    with priors.in_double_precision(), pm.Model(coords=coords, model=None) as model:
        about = priors.Standardising(joint.mean[-1], joint.mean.std(axis=0))
        mean = pm.Normal("mean", 0.0, layout.mean_sd, dims="term", transform=about)
        model.set_initval(mean, joint.mean[-1])
        root = np.linalg.inv(joint.spread[-1]).T
        root = _wishart_root(joint, root) if layout.pooled else root
        precision = root @ root.T
        own = pm.MvNormal(
            "groups",
            mean[:m],
            tau=precision,
            dims=("group", "varying"),
            initval=joint.varying[:, -1],
        )
        p = pt.concatenate([own, pt.tile(mean[m:], (data.count, 1))], axis=1)
        heights = pm.Deterministic("mu", layout.heights(rows.x).at(p[data.group], pt), dims="obs")
        values = {parameter.name: variable(parameter, model) for parameter in noise.parameters()}
        variance, v = variance_of(layout.model.prior, noise, rows, guide), curve.transformed(rows.x)
        along = None if noise.correlation is None else priors.double(data.along(v))
        if joint.own_dof is not None:
            half, start = joint.own_dof / 2, 1 / joint.own_variances[-1]
            factors = pm.Gamma("group_precision", half, half, dims="group", initval=start)
            variance = variance / factors[data.group]
        readings(noise, rows, priors.double(v), heights, variance, 0.0, values, along)
    return model


def _wishart_root(joint: Joint, start: Floats) -> Any:
    """By Bartlett's decomposition, since `pm.Wishart` takes only whole degrees of freedom."""
    scale, m = np.linalg.cholesky(np.linalg.inv(joint.scale)), joint.layout.varying
    first, below = np.linalg.solve(scale, start), np.tril_indices(m, -1)
    dof = joint.layout.dof - np.arange(m)
    squares = pm.ChiSquared("bartlett_diagonal", dof, dims="varying", initval=np.diag(first) ** 2)
    factor = pt.diag(pt.sqrt(squares))
    if m > 1:
        normals = pm.Normal("bartlett_below", shape=len(below[0]), initval=first[below])
        factor = factor[below].set(normals)
    return scale @ factor

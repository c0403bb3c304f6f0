"""The peers of speed.py: our models as a practised PyMC user would write them."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.polynomial import chebyshev

from bayescurve.models.noise.robust import LOG_DOF
from bayescurve.models.noise.varying import PROFILE_SD
from bayescurve.models.noise.x_errors import LOG_POPULATION_SD


def sample(model, seed=0):
    return pm.sample(
        model=model,
        nuts_sampler="nutpie",
        chains=4,
        cores=2,
        random_seed=seed,
        progressbar=False,
        compute_convergence_checks=False,
    )


def hand_tuned(x, y, order):
    """The textbook model, sampled in the orthonormal basis of a QR decomposition."""
    q, r = np.linalg.qr(np.vander(x, order + 1, increasing=True))
    with pm.Model() as model:
        alpha = pm.Gamma("alpha", 0.5, 0.5 * np.mean(y**2))
        beta = pm.Deterministic("beta", pt.exp(pm.Flat("log_beta")))
        theta = q.T @ y + pm.Flat("theta", shape=order + 1)
        w = pm.Deterministic("w", np.linalg.inv(r) @ theta)
        pm.Potential("prior", pm.logp(pm.Normal.dist(0, tau=alpha), w).sum())
        pm.Normal("t", q @ theta, tau=beta, observed=y)
    return model


def noisy(x, y, order, kind):
    """A Chebyshev series under one of the other noise models."""
    u = (2 * x - x.min() - x.max()) / np.ptp(x)
    with pm.Model() as model:
        w = pm.Normal("w", 0, 2 * y.std(), shape=order + 1)
        sd = pm.HalfCauchy("sd", y.std())
        pm.Deterministic("beta", sd**-2)
        curve = chebyshev.chebvander(u, order) @ w
        if kind == "robust":
            nu = pm.LogNormal("nu", *LOG_DOF)
            pm.StudentT("t", nu=nu, mu=curve, sigma=sd, observed=y)
        elif kind == "varying":
            profile = pm.Normal("noise_profile", 0, PROFILE_SD)
            series = chebyshev.chebvander(u, len(PROFILE_SD))[:, 1:]
            pm.Normal("t", curve, sd * pt.exp(series @ profile), observed=y)
        elif kind == "correlated":
            length = pm.LogNormal("length", np.log(2 / np.sqrt(len(y))), np.log(len(y)) / 2)
            rho = pt.concatenate([[0.0], pt.exp(-np.diff(u) / length)])
            pm.Normal(
                "t", curve + rho * pt.roll(y - curve, 1), sd * pt.sqrt(1 - rho**2), observed=y
            )
        else:
            # A line, for which the true x integrate out: far quicker than a parameter a row.
            centre, spread = (
                pm.Normal("x_mean"),
                pm.LogNormal("x_sd", *LOG_POPULATION_SD),
            )
            error = 0.5 * 2 / np.ptp(x)
            keep = spread**2 / (spread**2 + error**2)
            pm.Normal("u", centre, pt.sqrt(spread**2 + error**2), observed=u)
            line = w[0] + w[1] * (centre + keep * (u - centre))
            pm.Normal("t", line, pt.sqrt(sd**2 + keep * (w[1] * error) ** 2), observed=y)
    return model

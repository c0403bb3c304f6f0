"""Sample the textbook model with PyMC, and read the posterior with ArviZ.

The model is a cubic through Bishop's ten points: t ~ N(Σ w_j x^j, 1/β) with w ~ N(0, I/α).
"""

from pathlib import Path

import arviz as az
import numpy as np
import pymc as pm

import bayescurve as bc

x, t = np.loadtxt(Path(__file__).with_name("bishop.csv"), delimiter=",", skiprows=2).T
alpha, beta = 5e-3, 11.1

with bc.textbook_model(x, t, order=3, alpha=alpha, beta=beta):
    trace = pm.sample(4000, chains=4, cores=1, random_seed=0)

# With α and β fixed the posterior is Gaussian, and its mean is the ridge solution at λ = α/β.
summary = az.summary(trace, round_to=3)
summary["ridge"] = bc.ridge(x, t, order=3, lam=alpha / beta).coefficients
print(summary[["mean", "ridge", "mcse_mean", "sd", "ess_bulk", "r_hat"]])

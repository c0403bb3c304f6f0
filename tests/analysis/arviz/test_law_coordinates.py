"""A law's PyMC model, evaluated at the free variables in `idata`, gives back the fit's draws."""

import numpy as np
import pymc as pm
import pytest

import bayescurve as bc

X = np.linspace(3, 10, 30)
NOISE = np.random.default_rng(0).normal(0, 0.05, len(X))
CASES = {
    "decay": (2 + 9 * np.exp(-X / 3), {"law": "decay", "sigma": 0.01 * X}),
    "phase": (3 * np.sin(2 * X + 1), {"law": "a*sin(k*x + phi)"}),
    "no theta": (1 + 2 * X**2, {"law": "a + b*x**2"}),
    "no weight": (np.exp(X / 8), {"law": "exp(x/tau)"}),
}


@pytest.mark.parametrize(("curve", "options"), CASES.values(), ids=CASES)
def test_pymc_finds_the_draws_of_a_law(curve, options):
    fit = bc.fit(X, curve + NOISE, noise="gaussian", engine="fast", draws=50, **options)
    model, posterior, names = fit.model, fit.idata.posterior.dataset, list(fit.parameters.index)
    free = posterior[[own.name for own in model.free_RVs]]
    how = {"progressbar": False, "compile_kwargs": {"mode": "FAST_COMPILE"}}
    again = pm.compute_deterministics(free, var_names=names, model=model, **how)
    for name in names:
        assert np.abs(again[name] - posterior[name]).max() < 1e-6 * posterior[name].std()

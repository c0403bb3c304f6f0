"""Bases, data reduction, priors, PyMC models, engines and the posterior."""

"""Scatter beyond the stated sigmas: the covariance of y is C + τ²I, with τ learned.

Each τ weighs the rows differently and needs its own reduction. So τ is integrated on a grid whose
nodes join the list of candidates, and both engines sum it out as they do the order.
"""

from dataclasses import replace

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.basis import Basis
from bayescurve.models.hyperpriors import scatter_scale
from bayescurve.models.priors import candidates
from bayescurve.models.problem import Problem, condition, pose
from bayescurve.models.quadrature import integrate, zoom
from bayescurve.models.reduction import reduce, standard_deviations
from bayescurve.models.spec import Spec
from bayescurve.models.spectrum import Spectrum, join


def pose_with_scatter(basis: Basis, x: Floats, y: Floats, sigma: Floats, spec: Spec) -> Problem:
    """The problem under τ ~ half-Cauchy(spread of y): nearly flat over all that is plausible."""
    stated = standard_deviations(sigma)
    # The prior's scale must not depend on τ, nor on sigmas that may be far too small.
    even = np.full(len(y), np.median(stated))
    base = pose(basis, reduce(basis, x, y, even), spec)
    prior, knee = candidates(basis, spec, base.scale), float(np.quantile(stated, 0.1)) / 2
    spread = scatter_scale(y, sigma)
    spectra: dict[float, Spectrum] = {}

    def log_evidence(grid: Floats) -> Floats:
        """On v = asinh(τ/knee), which is τ where the sigmas dominate and ln τ beyond."""
        for v in grid:
            tau = knee * np.sinh(v)
            total = sigma + tau**2 * np.eye(len(y)) if sigma.ndim == 2 else np.hypot(sigma, tau)
            spectrum = condition(reduce(basis, x, y, total), prior, base.scale, base.noise_unit)
            log_prior = np.log(2 / np.pi * knee * np.cosh(v) / spread / (1 + (tau / spread) ** 2))
            spectra[v] = replace(
                spectrum, log_weight=spectrum.log_weight + log_prior, extra=spectrum.extra + tau**2
            )
        return np.array([integrate(replace(base, spectrum=spectra[v]))[1] for v in grid])

    edges = np.linspace(0, np.arcsinh(1e3 * spread / knee), 21)
    grid, _ = zoom(log_evidence, (edges[1:] + edges[:-1]) / 2, count=32, depth=12.0)
    joined = join([spectra[v] for v in grid])
    joined = joined.take(np.lexsort((joined.shape, joined.order)))  # thinning keeps runs whole
    log_weight = joined.log_weight + np.log(grid[1] - grid[0])
    return replace(base, spectrum=replace(joined, log_weight=log_weight))

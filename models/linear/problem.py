"""The linear-Gaussian problem: reduced data and priors, in standard units."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.curve import Curve
from bayescurve.models.linear.marginal import Marginal, Precisions, each_curve, marginal
from bayescurve.models.linear.reduction import Reduced
from bayescurve.models.linear.spectrum import Spectrum, diagonalise, of_chosen
from bayescurve.models.priors.candidates import Candidates
from bayescurve.models.priors.precisions import (
    ALPHA_RATE,
    ALPHA_SHAPE,
    ROUNDED_ROWS,
    rounding_error,
)
from bayescurve.models.priors.weights import Prior


@dataclass(frozen=True, eq=False)
class Units:
    """The units in which a problem is the same for any scale of y and of sigma.

    Attributes
    ----------
    scale
        The size of y that the prior refers to. In a batch it is (G, 1), as is the next.
    noise
        A reading has standard deviation `noise` × (its stated sigma, or 1) / √β.
    precisions
        Of y/`scale`.
    """

    scale: Any
    noise: Any
    precisions: Precisions

    def problem(self, reduced: Reduced, prior: Candidates, for_evidence: bool = False) -> "Problem":
        """The candidates given the data; their evidence is a density of y in the user's units."""
        r = reduced.r * np.asarray(self.scale / self.noise)[..., None]
        r[..., -1] /= self.scale
        spectrum = diagonalise(r, prior, for_evidence)
        log_jacobian = reduced.n * np.log(self.noise) + reduced.log_det
        return Problem(
            reduced.n, self, replace(spectrum, log_weight=spectrum.log_weight - log_jacobian)
        )


@dataclass(frozen=True, eq=False)
class Problem:
    """One curve of n rows, or a batch of such curves that share their candidates."""

    n: int
    units: Units
    spectrum: Spectrum

    @cached_property
    def _marginal(self) -> tuple[Marginal, Any]:
        return marginal(self.spectrum, self.n, self.units.precisions)

    @property
    def marginal(self) -> Marginal:
        return self._marginal[0]

    @property
    def log_constant(self) -> Any:
        """What turns the integral of `marginal` into the evidence."""
        return self._marginal[1]

    @property
    def fixed_t(self) -> Any:
        """ln λ if neither precision is learned, otherwise None."""
        alpha, beta = self.units.precisions.alpha, self.units.precisions.beta
        return None if alpha is None or beta is None else np.log(alpha) - np.log(beta)

    def beta(self, chosen: Any, t: Floats) -> Floats:
        """(…, n) β at each node, or where it has a Gamma distribution given λ, its mean."""
        density, names = self.marginal, ("s2", "z2", "rss", "log_weight")
        own = {name: of_chosen(getattr(density, name), chosen) for name in names}
        return np.asarray(np.exp(replace(density, **own).evaluate(t)[1]))

    def weights(self, chosen: Any, t: Floats, beta: Floats) -> tuple[Floats, Floats]:
        """The (…, n, R) mean and (…, n, R, F + P) root of the weights, in the units of y."""
        spectrum, scale = self.spectrum, np.asarray(self.units.scale)
        centre, sd = spectrum.conditional(chosen, np.exp(t))
        root = of_chosen(spectrum.directions, chosen)
        mean = spectrum.offset.take(chosen, axis=0) + np.einsum("...rp,...p->...r", root, centre)
        root *= (sd * (scale / np.sqrt(beta))[..., None])[..., None, :]
        return mean * scale[..., None], root

    def weights_at(self, chosen: Any, u: Floats) -> Floats:
        """(n, R) weights from their (n, F + P) values along each candidate's directions."""
        weights = self.spectrum.offset[chosen]
        for c in np.unique(chosen):
            weights[chosen == c] += u[chosen == c] @ self.spectrum.directions[c].T
        return np.asarray(weights * self.units.scale)


def units(reduced: Reduced, prior: Prior, variance: float | None, rounding: float = 0.0) -> Units:
    """For noise whose variance is `variance` times that of the reduction; None if it is learned.

    `rounding` is as in `Noise`.
    """
    # Dividing by the typical precision of a row makes the problem the same in any unit of sigma.
    typical_sigma = each_curve(np.sqrt(reduced.n) / abs(reduced.r[..., 0, 0]))
    level, y = (reduced.r[..., j] * typical_sigma for j in (0, -1))
    # A prior that ties the level to the other weights mixes it with them again.
    is_free = not (prior.raw or prior.through or prior.powers)
    s0 = rounding_error(_norm(y - is_free * reduced.level * level), _norm(y))
    known_sd = None if variance is None else typical_sigma * np.sqrt(variance)
    scale = _size_of_y(level, y, reduced.n, prior, floor=s0 if known_sd is None else known_sd)
    precisions = Precisions(
        # Without a penalty α does nothing, and any fixed value will do.
        alpha=None if prior.learns_alpha else prior.alpha * scale**2 if prior.alpha else 1.0,
        beta=None if known_sd is None else (scale / known_sd) ** 2,
        alpha_shape=ALPHA_SHAPE,
        alpha_rate=ALPHA_RATE,
        beta_shape=prior.beta_shape,
        s0=np.hypot(s0, np.sqrt(ROUNDED_ROWS * rounding) * typical_sigma) / scale,
    )
    return Units(scale, scale / typical_sigma, precisions)


def pose(
    curve: Curve, prior: Prior, reduced: Reduced, variance: float | None, rounding: float = 0.0
) -> Problem:
    """Put reduced data and a prior together."""
    own = units(reduced, prior, variance, rounding)
    return own.problem(reduced, prior.candidates(curve, own.scale))


def _norm(column: Floats) -> Any:
    return each_curve(np.sqrt(np.vecdot(column, column)))


def _size_of_y(level: Floats, y: Floats, n: int, prior: Prior, floor: Any) -> Any:
    """The RMS of y for a raw prior; otherwise its spread about its mean, or the fixed point."""
    if prior.raw:
        return float(np.linalg.norm(y) / np.sqrt(n)) or 1.0
    about = y[..., 1:] if prior.through is None else y - prior.through[1] * level
    size = np.maximum(_norm(about) / np.sqrt(n), floor)
    return size if size.ndim else float(size)

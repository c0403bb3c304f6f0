"""The evidence for each kind of noise over Gaussian noise, for a batch of laws or polynomials.

As in `selection.choice`, each law is made linear at its fit, and the level of the noise is learned.
Noise with Gaussian tails then leaves only its own few z, for Laplace's approximation. Other tails
are sampled about a Gaussian fit. The result is within about a nat of that of `selection.choice`, at
a hundredth of the cost.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import lgamma
from typing import Any, Self

import numpy as np
from scipy import special

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.curve import Curve
from bayescurve.models.densities import LOG_TAU, log_normal, log_sum_exp
from bayescurve.models.engines import newton
from bayescurve.models.engines.laws.importance import even_points, root_of
from bayescurve.models.laws.form import Form
from bayescurve.models.noise.parts import Part, Size, Tails, innovations
from bayescurve.models.optima.profile import CACHE
from bayescurve.models.parameters import total_size, values_at
from bayescurve.models.priors.weights import Smooth
from bayescurve.models.rows import Rows

STEPS, STRIDES = 4, np.array([0.0, 0.3, 1.0, 2.0])[:, None]  # of Newton's method
DRAWS = 192
WIDER = 1.15  # the proposal's spread, over that of the Gaussian fit
REWEIGHTINGS = 3


@dataclass(frozen=True, eq=False)
class Linearised:
    """G laws at (N,) or (G, N) rising x, each to first order about its (G, N) `heights`.

    The (G, K, N) `columns` and the (G, N) residuals are whitened by any stated sigmas.
    """

    x: Floats
    heights: Floats
    columns: Floats
    residual: Floats

    @classmethod
    def at(cls, form: Form, values: Mapping[str, Floats], rows: Rows) -> Self:
        """At (G, 1) values. The columns are the derivatives, and as in `Tangent` the law and 1."""
        heights, slopes = form.heights(rows.x, values), form.jacobian(rows.x, values).mT
        columns = np.concatenate([slopes, heights[:, None], np.ones_like(heights)[:, None]], axis=1)
        return cls(rows.x, heights, columns / rows.sd[:, None], (rows.y - heights) / rows.sd)

    @classmethod
    def of_curve(cls, curve: Curve, rows: Rows) -> Self:
        """A curve that is linear already, by least squares on (G, N) rows that have no sigmas."""
        v, columns = curve.transformed(rows.x), curve.columns(rows.x)
        basis, level = np.linalg.qr(columns).Q, rows.y.mean(axis=1, keepdims=True)
        heights = level + np.matvec(basis, np.vecmat(rows.y - level, basis))
        return cls(v[0] if (v == v[0]).all() else v, heights, columns.mT, rows.y - heights)

    @cached_property
    def table(self) -> Floats:
        """(G, ·, N) an orthonormal basis of the columns, and then of the residuals across them."""
        unit = self.columns / (np.linalg.norm(self.columns, axis=-1, keepdims=True) + 1e-300)
        _, sizes, basis = np.linalg.svd(unit, full_matrices=False)
        basis, residual = basis[:, : (sizes > 1e-9).sum(axis=1).max()], self.residual[:, None]
        across = residual - residual @ basis.mT @ basis
        across /= np.linalg.norm(across, axis=-1, keepdims=True) + 1e-300
        return np.concatenate([basis, across], axis=1)

    @property
    def squares(self) -> Floats:
        """(G,) the sum of squares that the columns leave."""
        return np.asarray(np.vecdot(self.table[:, -1], self.residual) ** 2)

    @property
    def spare(self) -> int:
        return int(self.x.shape[-1]) - len(self.table[0]) + 1

    @property
    def dof(self) -> float:
        """Of the χ² that the precision of Gaussian noise has."""
        return self.spare + 2 * Smooth.beta_shape

    def over_rows(self, kind: type[Part], y: Floats) -> list[Part]:
        """The part for each of (G, N) y, or just one where that serves them all."""
        first = kind.over(np.atleast_2d(self.x)[0], Rows(np.atleast_2d(self.x)[0], y[0]))
        if isinstance(first, Tails) or (
            self.x.ndim == 1 and isinstance(first, Size) and not first.follows_curve
        ):
            return [first]
        each = zip(np.broadcast_to(self.x, y.shape), y, strict=True)
        return [kind.over(x, Rows(x, own)) for x, own in each]

    def log_odds(self, parts: Sequence[Part]) -> Floats:
        """(G,) the log Bayes factor for a departure `over_rows`; NaN if too few rows are spare."""
        part = _stacked(parts)
        if self.spare < 2:
            return np.full(len(self.table), np.nan)
        if isinstance(part, Tails):
            # A proposal errs low where it misses the posterior, so the better one counts.
            weights = [
                np.ones_like(self.residual),
                *([self._resistant(part)] if part.heavy else []),
            ]
            return np.asarray(np.max([self._sampled(part, own) for own in weights], axis=0))
        features = None
        if isinstance(part, Size):
            each: Any = zip(parts, np.atleast_2d(self.x), strict=False)
            features = np.array([own.features(x, None, np) for own, x in each])
        size = total_size(part.parameters())
        return _laplace(lambda z: self._collapsed(part, features, z), len(self.table), size)

    def _collapsed(self, part: Any, features: Any, z: Floats) -> Floats:
        """(G, S) the log Bayes factor at (G, S, ·) z."""
        values, table = values_at(part.parameters(), z), self.table[:, None]
        if isinstance(part, Size):
            log_factor = part.log_factor(features, self.heights[:, None], values, np)
            white = table * np.exp(-log_factor / 2)[:, :, None]
        else:
            rho, fresh = part.memory(np.diff(self.x)[..., None, :], values, np)
            white = innovations(table, rho[:, :, None], fresh[:, :, None])
            log_factor = np.log(fresh)
        logs = np.log(np.linalg.diagonal(root_of(white @ white.mT)))
        log_det = log_factor.sum(axis=-1) / 2 + logs[..., :-1].sum(axis=-1)
        return np.asarray(-log_det - self.dof * logs[..., -1])

    def _resistant(self, tails: Tails) -> Floats:
        """(G, N) the rows' weights under these tails, starting from none on the worst row."""
        basis, miss = self.table[:, :-1], self.table[:, -1]
        values = values_at(tails.parameters(), np.zeros(total_size(tails.parameters())))
        apart = miss**2 / np.maximum(1 - (basis**2).sum(axis=1), 0.05)
        weight = np.where(apart == apart.max(axis=1, keepdims=True), 1e-3, 1.0)
        for _ in range(REWEIGHTINGS):
            weighted = basis * weight[:, None]
            w = np.linalg.solve(weighted @ basis.mT, weighted @ miss[..., None])
            squares = (miss - (w.mT @ basis)[:, 0]) ** 2
            variance = np.vecdot(weight, squares)[:, None] / self.dof + 1e-300
            weight = np.maximum(tails.weights(squares / variance, values), 1e-6)
        return weight

    def _sampled(self, tails: Tails, weight: Floats) -> Floats:
        """By importance sampling: z from its prior, and the rest about a fit with these weights."""
        (_, width, n), count = self.table.shape, total_size(tails.parameters())
        cube, dof = even_points(DRAWS, count + width, np.random.default_rng(0)), self.dof / WIDER**4
        values = values_at(tails.parameters(), special.ndtri(cube[:, :count]))
        chi2, normal = special.chdtri(dof, cube[:, count]), special.ndtri(cube[:, count + 1 :])
        # Weighted, these rows are orthonormal, and the last is the residuals over `length`.
        root = root_of(self.table * weight[:, None] @ self.table.mT)
        rows, length = np.linalg.solve(root, self.table), root[:, -1, -1:]
        sd = np.sqrt(dof / chi2 / self.dof)[:, None]  # in units of `length`
        drawn = np.hstack([WIDER * sd * normal, np.ones((DRAWS, 1))])
        scale = sd * np.exp(-tails.log_spread(values, np))
        some = np.array_split(rows, -(-len(rows) * DRAWS * n // CACHE))
        of_y = np.concatenate(
            [tails.log_density(drawn @ own, scale**-2.0, values, np).sum(axis=-1) for own in some]
        )
        of_y -= (n + 2 * Smooth.beta_shape) * np.log(scale[:, 0] * length)
        # The density of the proposal, in the weights and the log of the variance.
        proposal = np.log(np.linalg.diagonal(root)[:, :-1] / length).sum(axis=1, keepdims=True)
        proposal = proposal + (log_normal(normal**2) - np.log(WIDER * sd)).sum(axis=1)
        proposal += dof / 2 * np.log(chi2 / 2) - chi2 / 2 - lgamma(dof / 2)
        gaussian = lgamma(self.dof / 2) + self.dof / 2 * np.log(2) - self.spare / 2 * LOG_TAU
        return np.asarray(log_sum_exp(of_y - proposal) - np.log(DRAWS) - gaussian)


def _stacked(parts: Sequence[Part]) -> Part:
    """As one part, whose numbers are (G, 1, 1)."""
    if len(parts) == 1:
        return parts[0]
    names = [name for name, value in vars(parts[0]).items() if isinstance(value, float)]
    numbers = {name: np.array([[[getattr(own, name)]] for own in parts]) for name in names}
    return replace(parts[0], **numbers)


def _laplace(log_likelihood: Callable[[Floats], Floats], count: int, size: int) -> Floats:
    """(G,) the log of its mean over standard normal z. It takes (G, S, size) of those."""

    def log_density(z: Floats) -> Floats:
        return np.asarray(log_likelihood(z) - np.vecdot(z, z) / 2)

    z, (stencil, to_derivatives) = np.zeros((count, 1, size)), newton._stencil(size)
    for _ in range(STEPS):
        found = log_density(z + stencil) @ to_derivatives.T
        sizes, axes = np.linalg.eigh(-found[:, size:].reshape(count, size, size))
        sizes = np.maximum(sizes, newton.LEAST_CURVATURE)
        step = found[:, None, :size] @ axes / sizes[:, None] @ axes.mT
        trials = z + STRIDES * step / np.maximum(np.abs(step).max(axis=-1, keepdims=True), 1.0)
        heights = log_density(trials)
        z = np.take_along_axis(trials, heights.argmax(axis=1)[:, None, None], axis=1)
    return np.asarray(heights.max(axis=1) - np.log(sizes).sum(axis=1) / 2)

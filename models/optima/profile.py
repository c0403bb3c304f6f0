"""The posterior of θ under Gaussian noise, with the weights and the noise level integrated out.

The weights have Zellner's g-prior: along an orthonormal basis of the columns they are independent,
with a standard deviation of `BREADTH` times the length of y. That is the same in any units and for
any θ, and so wide that, to a part in 10⁴, the weights are those of least squares and

    p(θ | y) ∝ p(θ) · RSS(θ)^(−(N − K)/2),   or   p(θ) · exp(−RSS(θ)/2σ²)   if σ is known.

Everything here takes a batch of G curves that share x, and S values of θ for each.
"""

from dataclasses import dataclass, replace
from math import lgamma
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import solve_triangular

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.densities import LOG_TAU, log_normal
from bayescurve.models.laws.form import Form
from bayescurve.models.laws.formula import TINY, ZERO
from bayescurve.models.laws.priors import LawParameter, with_drift
from bayescurve.models.parameters import Values, values_at
from bayescurve.models.priors.precisions import rounding_error

BREADTH = 100.0
DEPENDENT = 1e-24  # a column with this share of its square left is rounding, and explains nothing
LARGEST_TERM = 1e97  # and its reciprocal is the least. No curve is drawn from a column over 1e100.
CACHE = 2**15  # numbers in an array that stays in the processor's cache


class Projection(NamedTuple):
    """Columns = QR, with `r[j]` the j-th column of R down to its diagonal, and `along` = Qᵀy.

    The entries of `r` and `along` are (…, 1), and `residual` is (…, N).
    """

    r: list[list[Any]]
    along: list[Any]
    residual: Any

    def weights(self, shifts: list[Any] | None = None) -> list[Any]:
        """R⁻¹(Qᵀy + shifts): with no shifts, those of least squares."""
        w = [a + s for a, s in zip(self.along, shifts or [0.0] * len(self.r), strict=True)]
        for j in reversed(range(len(w))):
            w[j] = w[j] / self.r[j][j]
            w[:j] = [w[i] - self.r[j][i] * w[j] for i in range(j)]
        return w

    def log_det(self, xp: Any = np) -> Any:
        """(…) ln |R|."""
        return sum((xp.log(column[-1][..., 0]) for column in self.r), 0.0)

    def log_wall(self, xp: Any = np) -> Any:
        """(…) the prior falls away where a column is about to overflow or underflow."""
        logs = (xp.abs(xp.log(column[-1][..., 0])) for column in self.r)
        return -sum((xp.maximum(own - np.log(LARGEST_TERM), 0.0) ** 2 for own in logs), 0.0)


def dot(a: Any, b: Any, xp: Any = np) -> Any:
    """(…, 1) over the rows."""
    return np.einsum("...n,...n->...", a, b)[..., None] if xp is np else (a * b).sum(-1)[..., None]


def project(columns: list[Any], y: Any, xp: Any = np) -> Projection:
    """By modified Gram–Schmidt, which for a few columns and many θ is far quicker than LAPACK."""
    basis: list[Any] = []
    r, along = [], []
    for column in columns:
        own: list[Any] = []
        for q in basis:
            own.append(dot(q, column, xp))
            column = column - own[-1] * q
        length = xp.sqrt(dot(column, column, xp) + DEPENDENT * sum(a * a for a in own) + TINY)
        basis.append(column * (1 / length))
        r.append([*own, length])
        along.append(dot(basis[-1], y, xp))
        y = y - along[-1] * basis[-1]
    return Projection(r, along, y)


@dataclass(frozen=True, eq=False)
class Profile:
    """A law and its rows.

    Attributes
    ----------
    y : (G, 1, N)
        Whitened.
    whitening
        None, (G, 1, N) reciprocal sigmas, or the (N, N) inverse root of a covariance.
    floor : (G, 1)
        The sum of squares that rounding leaves.
    spare
        N − K.
    variance
        Of a whitened row, or None if it is learned.
    """

    form: Form
    parameters: tuple[LawParameter, ...]
    inputs: tuple[Any, ...]
    y: Any
    whitening: Any
    floor: Any
    spare: Any
    variance: Any

    @classmethod
    def of(
        cls,
        form: Form,
        parameters: tuple[LawParameter, ...],
        x: Floats,
        y: Floats,
        sigma: Floats | None,
        variance: float | None,
    ) -> Self:
        """One curve has (N,) y, and (N,) or (N, N) `sigma`; a batch has both as (G, N)."""
        n, whitening = y.shape[-1], None
        if sigma is not None and sigma.ndim > y.ndim:
            whitening = solve_triangular(np.linalg.cholesky(sigma), np.eye(n), lower=True).T
        elif sigma is not None:
            whitening = 1 / sigma.reshape(-1, 1, n)
        spare = float(n - len(form.linear))
        own = cls(form, parameters, form.split(x), None, whitening, None, spare, variance)
        white = own.whitened(y.reshape(-1, 1, n))
        # Sampling needs more room above rounding than algebra does.
        floor = (1e2 * rounding_error(np.sqrt(dot(white, white)[..., 0]), 0.0)) ** 2
        return replace(own, y=white, floor=floor)

    @property
    def size(self) -> int:
        return len(self.parameters)

    def take(self, curves: Ints | int) -> Self:
        """Some curves of the batch; or one, with no leading axes at all."""
        at: Any = (curves, 0) if isinstance(curves, int) else curves
        if len(self.y) == 1 and not isinstance(curves, int):
            return self
        whitening = self.whitening[at] if np.ndim(self.whitening) == 3 else self.whitening
        return replace(self, y=self.y[at], floor=np.asarray(self.floor[at]), whitening=whitening)

    def whitened(self, values: Any) -> Any:
        if self.whitening is None:
            return values
        return values @ self.whitening if self.whitening.ndim == 2 else values * self.whitening

    def values(self, z: Any, xp: Any = np) -> Values:
        found: Values = with_drift(self.parameters, values_at(self.parameters, z, xp), xp)
        return found

    def terms(self, z: Any, xp: Any = np) -> list[Any]:
        """The columns at the rows, and then any offset."""
        return self.form.evaluate(self.form.terms, self.inputs, self.values(z, xp), xp)

    def project(self, terms: list[Any], xp: Any = np) -> Projection:
        white = [self.whitened(term) for term in terms]
        y = self.y if self.form.offset == ZERO else self.y - white[-1]
        return project(white[: len(self.form.linear)], y, xp)

    def in_blocks(self, function: Any, z: Floats) -> Floats:
        """(G, S, …) `function(profile, z)` of (G or 1, S, ·) z, in pieces that stay in cache."""
        (count, _, n), found = self.y.shape, []
        count, draws = max(count, len(z)), max(1, CACHE // n)
        curves = max(1, draws // z.shape[1])
        with np.errstate(all="ignore"):
            for first in range(0, count, curves):
                some = np.arange(first, min(first + curves, count))
                own, at = self.take(some), z if len(z) == 1 else z[some]
                parts = [function(own, at[:, s : s + draws]) for s in range(0, z.shape[1], draws)]
                found.append(np.concatenate(parts, axis=1))
        return np.concatenate(found)

    def residuals(self, z: Floats) -> Floats:
        """(G, S, N), whitened."""
        residual = self.project(self.terms(z)).residual
        return np.asarray(residual if self.size else residual + np.zeros((*z.shape[:-1], 1)))

    def squares(self, z: Floats) -> Floats:
        residual = self.residuals(z)
        return np.asarray(np.vecdot(residual, residual))

    def misfit(self, squares: Any, xp: Any = np) -> Any:
        """−ln p(y | θ), short of `log_constant`."""
        if self.variance is None:
            return self.spare / 2 * xp.log(squares + self.floor)
        return squares / self.variance / 2

    def cost(self, z: Any, xp: Any = np) -> Any:
        """The `misfit` at z, with the wall."""
        found = self.project(self.terms(z, xp), xp)
        squares = dot(found.residual, found.residual, xp)[..., 0] + 0 * z.sum(axis=-1)
        return self.misfit(squares, xp) - found.log_wall(xp)

    def precision(self, squares: Floats) -> Any:
        """Of a whitened row: twice the derivative of `misfit`."""
        known = self.variance
        return self.spare / (squares + self.floor) if known is None else 0 * squares + 1 / known

    def log_density(self, z: Any, xp: Any = np) -> Any:
        return log_normal(z**2).sum(axis=-1) - self.cost(z, xp)

    @property
    def weight_variance(self) -> Any:
        """(G, 1) of the g-prior, along each direction."""
        least = self.floor + (self.variance or 0.0) * self.y.shape[-1]
        return BREADTH**2 * (dot(self.y, self.y)[..., 0] + least)

    @property
    def log_constant(self) -> Any:
        """(G, 1) what turns the integral of `log_density` into the evidence of the whitened y."""
        of_weights = -len(self.form.linear) / 2 * (LOG_TAU + np.log(self.weight_variance))
        if self.variance is None:
            return of_weights + lgamma(self.spare / 2) - self.spare / 2 * np.log(np.pi)
        return of_weights - self.spare / 2 * (LOG_TAU + np.log(self.variance))

    def best_weights(self, z: Floats) -> Floats:
        """(G, S, K) those of least squares."""
        return stacked(self.project(self.terms(z)).weights(), self.y, z)

    def complete(self, z: Floats, rng: np.random.Generator) -> Floats:
        """(G, S, K + 1) exact draws of the weights and then the variance, given each θ."""
        found = self.project(self.terms(z))
        shape = (len(self.y), z.shape[1], 1)
        variance = np.full(shape, self.variance or 1.0)
        if self.variance is None:
            squares = dot(found.residual, found.residual) + self.floor[..., None]
            variance = squares / rng.chisquare(self.spare, shape)
        shifts = [np.sqrt(variance) * rng.standard_normal(shape) for _ in found.r]
        return stacked([*found.weights(shifts), variance], self.y, z)


def stacked(parts: list[Any], y: Floats, z: Floats) -> Floats:
    """(G, S, len(parts)) from arrays that broadcast to (G, S, 1)."""
    found = np.empty((max(len(y), len(z)), z.shape[1], len(parts)))
    for j, part in enumerate(parts):
        found[..., j : j + 1] = part
    return found

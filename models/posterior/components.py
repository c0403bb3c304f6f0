"""The posterior of one model."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special

from bayescurve.models.arrays import Flags, Floats, Ints
from bayescurve.models.curves.curve import Curve
from bayescurve.models.curves.law import Law
from bayescurve.models.errors import InputError
from bayescurve.models.linear.compress import thin
from bayescurve.models.model import Model
from bayescurve.models.noise.noise import Noise
from bayescurve.models.noise.parts import Spread
from bayescurve.models.parameters import Values
from bayescurve.models.posterior.mixture import Mixture
from bayescurve.models.posterior.posterior import Posterior

EVEN_DRAWS = 2**13
MOST_MERGED = 200  # components that stand for a curve whose columns differ between them
_ARRAYS = ("weight", "order", "mean", "root", "variance")


@dataclass(frozen=True, eq=False)
class Components(Posterior):
    """In component s,  w = mean_s + g · root_s ε  and a reading scatters by g times its noise.

    ε is standard normal and 1/g² ~ χ²(dof)/dof. A draw is a component whose root has no columns.

    Attributes
    ----------
    mean : (…, S, R)
    root : (…, S, R, P)
        The first K rows are the curve's weights; a raw prior adds K for the raw coefficients.
    dof
        Infinite for Gaussian components.
    variance : (…, S)
        The common factor of the noise.
    values
        (S, size) of each of the model's parameters.
    readings
        A new reading is the mean of this many.
    """

    model: Model
    weight: Floats
    order: Ints
    mean: Floats
    root: Floats
    dof: float
    variance: Floats
    values: Values = field(default_factory=dict)
    readings: int = 1

    @classmethod
    def of_draws(
        cls, model: Model, order: Ints, weights: Floats, variance: Floats, values: Values
    ) -> Self:
        equal, root = np.full(len(order), 1 / len(order)), np.zeros((*weights.shape, 0))
        return cls(model, equal, order, weights, root, np.inf, variance, values)

    @property
    def basis(self) -> Curve:
        return self.model.curve

    @property
    def parts(self) -> tuple[Self]:
        return (self,)

    def each(self, change: Callable[[Self], Self]) -> Self:
        return change(self)

    def take(self, chosen: Any) -> Self:
        arrays = {name: getattr(self, name)[chosen] for name in _ARRAYS}
        arrays["weight"] = arrays["weight"] / arrays["weight"].sum(axis=-1, keepdims=True)
        values = {name: value[chosen] for name, value in self.values.items()}
        return replace(self, values=values, **arrays)

    def of_curves(self, curves: Any) -> Self:
        """Some curves of a batch."""
        curve = replace(self.basis, lower=self.basis.lower[curves], upper=self.basis.upper[curves])
        return replace(self.take(curves), model=replace(self.model, curve=curve))

    def given_order(self, order: int) -> Self:
        """The posterior given this order, which every curve of a batch must have."""
        own = self.order == order
        if own.all():
            return self
        first = np.argsort(~own, axis=-1, kind="stable")[..., : own.sum(axis=-1).max()]
        at = (*np.indices(first.shape, sparse=True)[:-1], first)
        only = replace(self, weight=self.weight * own, order=np.full_like(self.order, order))
        return only.take(at)

    @cached_property
    def size(self) -> int:
        """The columns that the highest order among the components uses."""
        return self.basis.count(int(self.order.max()))

    @cached_property
    def shares_columns(self) -> bool:
        """Whether the curve has no parameters of its own, so that it is linear in all it has."""
        return not self.basis.parameters()

    @property
    def width(self) -> int:
        """About how many numbers the curve takes at one point, in one component."""
        return max(self.root.shape[-1], 1 if self.shares_columns else self.size)

    def _side_by_side(self, columns: Floats) -> Floats:
        """(n, S·K) from each component's own (S, n, K) columns; shared columns stay as they are."""
        columns = columns[..., : self.size]
        if self.shares_columns:
            return columns
        return np.moveaxis(columns, 0, 1).reshape(columns.shape[1], len(columns) * self.size)

    def _columns(self, x: Floats) -> tuple[Floats, float]:
        """The columns in use, and a shift of the curve."""
        curve, through = self.basis.given(self.values), self.model.prior.through
        with np.errstate(over="ignore", invalid="ignore"):
            columns = curve.columns(x)[..., : self.size]
        if not -1e100 < columns.min(initial=0.0) <= columns.max(initial=0.0) < 1e100:
            if np.isnan(columns).any() and isinstance(curve, Law):
                raise InputError("the law has no value at that x, as at the root of a negative one")
            raise InputError("x lies too far outside the data for the curve to be computed there")
        if through is None:
            return columns, 0.0
        # As a difference, the curve meets its fixed point exactly and not just to rounding.
        return columns - curve.columns(np.array([through[0]]))[..., : self.size], through[1]

    def design(self, x: Floats) -> tuple[Floats, float]:
        columns, shift = self._columns(x)
        return self._side_by_side(columns), shift

    def curve(self, x: Floats) -> Mixture:
        if self.shares_columns:
            return super().curve(x)
        return self._of_own_columns(*self._columns(x))  # to lay them side by side takes longer

    def is_tame(self, x: Floats) -> Flags:
        """(n,) where every curve is far from overflowing."""
        with np.errstate(over="ignore", invalid="ignore"):
            tame = (np.abs(self.basis.given(self.values).columns(x)) < 1e40).all(axis=-1)
        return np.asarray(np.atleast_2d(tame).all(axis=0))

    def slope_design(self, u: Floats) -> Floats:
        return self._side_by_side(self.basis.given(self.values).scaled_slopes(u))

    @cached_property
    def _unit_root(self) -> tuple[Floats, Floats]:
        """(…, R, P·S) all roots side by side with each row scaled to 1; (…, 1, R) the scales."""
        root = np.moveaxis(self.root, -3, -1).reshape(
            *self.root.shape[:-3], self.root.shape[-2], -1
        )
        unit = np.maximum(np.maximum(root.max(axis=-1), -root.min(axis=-1)), 1e-300)
        return root / unit[..., None], unit[..., None, :]

    def linear(self, rows: Floats, shift: float = 0.0) -> Mixture:
        if self.shares_columns:
            return self.of_weights(rows, shift)
        own = rows.reshape(len(rows), len(self.weight), self.size)
        return self._of_own_columns(own.swapaxes(0, 1), shift)

    def _of_own_columns(self, columns: Floats, shift: float) -> Mixture:
        """From each component's own (S, n, K) columns."""
        loc = shift + np.einsum("snk,sk->ns", columns, self.mean[:, : self.size])
        if self.is_draws:
            return Mixture(self.weight, loc, None)
        scale = np.linalg.norm(columns @ self.root[:, : self.size], axis=-1).T
        return Mixture(self.weight, loc, scale, self.dof)

    def of_weights(self, rows: Floats, shift: float = 0.0) -> Mixture:
        """The distribution of shift + rows·w, for (…, n, k) rows with k ≤ R."""
        *_, count, _, width = self.root.shape
        used = rows.shape[-1]
        loc = rows @ self.mean[..., :used].mT
        if shift:
            loc += shift
        if width == 0:
            return Mixture(self.weight, loc, None)
        # Both factors are brought near 1 first, so that their squares cannot overflow.
        root, root_unit = self._unit_root
        rows = rows * root_unit[..., :used]
        row_unit = np.maximum(np.abs(rows).max(axis=-1, keepdims=True), 1e-300)
        parts = (rows / row_unit @ root[..., :used, :]).reshape(*loc.shape[:-1], width, count)
        scale = np.sqrt(np.einsum("...ps,...ps->...s", parts, parts)) * row_unit
        return Mixture(self.weight, loc, scale, self.dof)

    @cached_property
    def mean_weights(self) -> Floats:
        weighted = self.weight[:, None] * self.mean[:, : self.size]
        return np.asarray(weighted.sum(axis=0) if self.shares_columns else weighted.ravel())

    def paired(self, u: Floats, chosen: Ints, *, slope: bool = False) -> Floats:
        # With one value for each point, a curve's parameters broadcast against the points.
        curve = self.basis.given({name: value[chosen, 0] for name, value in self.values.items()})
        rows = curve.scaled_slopes(u) if slope else curve.columns(curve.unscaled(u))
        return np.asarray(np.vecdot(rows, self.mean[chosen, : curve.size]))

    def noise_factor(self, x: Floats, sigma: Floats) -> Floats:
        """(…, S, n) the scale of the noise over √variance; S is 1 where the components agree."""
        noise, v = self.model.noise, self.basis.transformed(x)
        height = self.curve(x).loc.T if noise.size.follows_curve else None
        return np.asarray(noise.factor(v, sigma[..., None, :], height, self.values))

    def noise_sd(self, x: Floats, sigma: Floats) -> Floats:
        return np.asarray(np.sqrt(self.variance)[..., None, :] * self.noise_factor(x, sigma).mT)

    @cached_property
    def _of_mean(self) -> Spread:
        return self.model.noise.of_mean(self.readings, self.values)

    def reading(self, curve: Mixture, x: Floats, sigma: Floats) -> Mixture:
        return self._with_noise(curve, self.noise_sd(x, sigma))

    def _with_noise(self, curve: Mixture, sd: Floats) -> Mixture:
        """Each component is split into the parts of its noise, whose scale is (…, n, S)."""
        # The parts go before the components, as NumPy is slow along a short last axis.
        share, shift, size, dof = (np.atleast_2d(own).T for own in self._of_mean)
        sd = sd[..., None, :]
        weight, scale = self.weight[..., None, :] * share, sd * size
        if curve.scale is not None:
            scale = np.sqrt(curve.scale[..., None, :] ** 2 + scale**2)
        loc, scale = np.broadcast_arrays(curve.loc[..., None, :] + sd * shift, scale)
        weight, loc, scale = (own.reshape(*own.shape[:-2], -1) for own in (weight, loc, scale))
        return Mixture(weight, loc, scale, self.dof if self._of_mean.dof is None else dof.ravel())

    def with_known_noise(self) -> Self:
        """The same curve, with readings whose noise is exactly their stated sigma.

        Such noise does not share the factor g, so g is spread over Gaussian components.
        """
        known = self
        if np.isfinite(self.dof) and not self.is_draws:
            z = np.linspace(-4.5, 4.5, 13 if self.dof > 10 else 37)
            share = np.exp(-(z**2) / 2)
            g = np.sqrt(self.dof / special.chdtri(self.dof, special.ndtr(z)))
            weight = np.outer(self.weight, share / share.sum()).ravel()
            weight, _ = thin(weight, max(1000, 2 * len(self.weight)), 0.0)
            own, node = np.divmod(np.flatnonzero(weight), len(z))
            root = self.root[own] * g[node, None, None]
            known = replace(self.take(own), weight=weight[weight > 0], root=root, dof=np.inf)
        model = replace(self.model, noise=Noise(1.0))
        return replace(known, model=model, variance=np.ones(len(known.weight)))

    def even_draws(self, seed: int, count: int | None = None) -> Self:
        """By a scrambled Sobol sequence; where the components are draws already, some of those."""
        size = len(self.weight)
        if self.is_draws:
            count = count or min(size, EVEN_DRAWS)
            return self.take(np.arange(count) * size // count)
        from scipy.stats import qmc

        # The middle of the sequence's finest cell is never 0, whose normal quantile is infinite.
        cube = qmc.Sobol(self.root.shape[2] + 2, bits=30, rng=seed).random(EVEN_DRAWS) + 2.0**-31
        return self.draws_at(cube[:count])

    def draws_at(self, cube: Floats) -> Self:
        """A draw for each of (n, P + 2) points in the unit cube, which give its s, g and ε."""
        chosen = np.searchsorted(np.cumsum(self.weight)[:-1], cube[:, 0])
        g = np.ones(len(cube))
        if np.isfinite(self.dof):
            g = np.sqrt(self.dof / special.chdtri(self.dof, cube[:, 1]))
        normal, weights = special.ndtri(cube[:, 2:]) * g[:, None], self.mean[chosen]
        for s in np.unique(chosen):
            weights[chosen == s] += normal[chosen == s] @ self.root[s].T
        values = {name: value[chosen] for name, value in self.values.items()}
        variance = self.variance[chosen] * g**2
        return self.of_draws(self.model, self.order[chosen], weights, variance, values)

    @cached_property
    def typical(self) -> tuple[float, dict[str, Floats]]:
        """The median of the noise's variance, and the (size,) median of each parameter."""
        variance, *values = (
            np.quantile(value, 0.5, axis=0, weights=self.weight, method="inverted_cdf")
            for value in (self.variance, *self.values.values())
        )
        return float(variance), dict(zip(self.values, values, strict=True))

    def pooled_root(self) -> Floats:
        """(k, P) a root of the weights' covariance within and between components, g aside."""
        between = (self.mean[:, : self.size] - self.mean_weights)[:, :, None]
        parts = np.concatenate([between, self.root[:, : self.size]], axis=2)
        stacked = (parts * np.sqrt(self.weight)[:, None, None]).mT.reshape(-1, self.size)
        return np.asarray(np.linalg.qr(stacked, "r").T)

    def merged(self) -> Self:
        """Far fewer components with about the same mean and spread, and the `typical` noise."""
        variance, values = self.typical
        if not self.shares_columns:
            weight, _ = thin(self.weight, MOST_MERGED, 0.0)
            return replace(self.take(weight > 0), weight=weight[weight > 0])
        return replace(
            self,
            weight=np.ones(1),
            order=self.order.max(keepdims=True),
            mean=self.mean_weights[None],
            root=self.pooled_root()[None],
            variance=np.array([variance]),
            values={name: value[None] for name, value in values.items()},
        )

    def in_terms(self, order: int) -> Self:
        """The components of one order, with the coefficients of its readable terms as weights."""
        own, curve, prior = self.given_order(order), self.basis, self.model.prior
        terms = curve.count(order)
        if prior.raw:
            raw = slice(curve.size, curve.size + terms)
            return replace(own, mean=own.mean[:, raw], root=own.root[:, raw])
        # A coefficient beyond the range of floats is infinite; the curve does not depend on it.
        with np.errstate(over="ignore", invalid="ignore"):
            matrix = curve.to_terms(order)
            mean = own.mean[..., :terms] @ matrix.mT
            root = matrix[..., None, :, :] @ own.root[..., :terms, :]
        # What the constraints fix is set exactly, in place of its rounding error.
        mean[..., prior.missing_powers], root[..., prior.missing_powers, :] = 0.0, 0.0
        if prior.through is not None and self.shares_columns:
            at = curve.argument([prior.through[0]])
            if not any(term(at).item() for term in curve.terms(order)[1:]):
                mean[:, 0], root[:, 0] = prior.through[1], 0.0
        return replace(own, mean=mean, root=root)

    def covariance(self) -> Floats:
        """(R, R) of the weights; infinite where tails are so heavy (dof ≤ 2) that there is none."""
        centred = (self.mean - self.weight @ self.mean) * np.sqrt(self.weight)[:, None]
        with np.errstate(over="ignore", invalid="ignore"):
            within = np.einsum("s,sip,sjp->ij", self.weight, self.root, self.root)
            if self.dof <= 2:
                return np.where(within == 0, 0.0, np.copysign(np.inf, within))
            return np.asarray(centred.T @ centred + within / (1 - 2 / self.dof))

"""A law: a formula whose linear parameters are the weights, and whose others are θ."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescurve.models.arrays import EPS, Floats, Ints
from bayescurve.models.curves.curve import Curve, Term
from bayescurve.models.errors import InputError
from bayescurve.models.parameters import Parameter, Values

# Every fit loads this file, and most have no use for these.
if TYPE_CHECKING:
    from bayescurve.models.laws.form import Form

CELLS = 24  # of the mesh, for each rise or fall of a column through its whole range
MOST_CELLS = 2000
LIKE_ORDER = 3  # of the polynomial that a law is like, over the error of an x


@dataclass(frozen=True)
class Law(Curve):
    """Its columns are `form.terms`. Unlike other curves, it need not have a constant one.

    Attributes
    ----------
    text, input_names, names, fixed, substitutions
        The fields of its `Statement`.
    prior_settings
        Of each θ.
    likeliest
        The value of each θ at the mode, which shows where the curve has its detail.
    swaps
        The like terms that are kept in order, as in `optima.mirrors`.
    """

    text: str = ""
    input_names: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    fixed: tuple[tuple[str, float], ...] = ()
    prior_settings: tuple[tuple[Any, ...], ...] = field(default=(), compare=False)
    likeliest: tuple[float, ...] = ()
    swaps: tuple[Any, ...] = ()
    substitutions: tuple[tuple[str, str], ...] = ()

    name = "law"
    saved = (*Curve.saved, "law", "inputs", "parameters", "fixed", "priors", "mode", "swaps")
    saved += ("substitutions",)
    nested = is_offered = False
    orders = range(1)

    @cached_property
    def form(self) -> "Form":
        from bayescurve.models.laws.form import Statement, form_of

        statement = Statement(
            self.text, self.input_names, self.names, self.fixed, self.substitutions
        )
        return form_of(statement, frozenset(own[1] for own in self.prior_settings))

    @property
    def inputs(self) -> int:
        return len(self.input_names)

    @property
    def words(self) -> str:
        return self.text

    @cached_property
    def needs_positive_x(self) -> bool:
        """Whether the likeliest curve has no value just below an x of 0, as a power has none."""
        theta = dict(zip(self.form.theta, self.likeliest, strict=True))
        below = self._stacked(self.form.terms, np.array([-1e-9 * self.half_width]), theta)
        return bool(self.lower >= 0 and np.isnan(below).any())

    def unscaled(self, u: Floats) -> Floats:
        """Rounding must not carry an x of 0 below that, where a power has no value."""
        x = super().unscaled(u)
        return np.where((x < 0) & (x > -4 * EPS * np.abs(self.centre)), 0.0, x)

    def priors(self) -> tuple[Parameter, ...]:
        from bayescurve.models.laws.priors import KINDS

        return tuple(KINDS[kind](*rest) for kind, *rest in self.prior_settings)

    def describe(self) -> str:
        entry = self.form.entry
        return f"{self.text}: y = {entry.formula}" if entry.about else entry.formula

    def spare_name(self, name: str) -> str:
        """For a variable of our own: this name, unless the user has given it to a parameter."""
        return self.spare_name(f"{name}_") if name in self.names else name

    def named(self, weights: Floats, theta: Values) -> dict[str, Floats]:
        """(…) of every parameter, from (…, K) weights and (…, 1) values of θ."""
        found = {name: np.full(weights.shape[:-1], value) for name, value in self.fixed}
        found |= {name: weights[..., j] for j, name in enumerate(self.form.linear)}
        found |= {name: theta[name][..., 0] for name in self.form.theta}
        return {name: found[name] for name in self.names}

    @cached_property
    def degrees(self) -> Ints:
        return np.zeros(len(self.form.terms), np.intp)

    def expression(self, u: Any, xp: Any) -> list[Any]:
        inputs = self.form.split(self.centre + self.half_width * u)
        return self.form.evaluate(self.form.terms, inputs, self.theta, xp)

    def columns(self, x: Floats) -> Floats:
        """From x itself: by way of u, a dose of 10⁻¹² among doses up to 1 would lose its digits."""
        return self._stacked(self.form.terms, x, self.theta)

    def scaled_slopes(self, u: Floats) -> Floats:
        from bayescurve.models.laws.formula import derivative

        slopes = tuple(derivative(term, self.input_names[0]) for term in self.form.terms)
        x = self.unscaled(u)
        x = np.where(x == 0, 1e-30 * self.half_width, x)  # a slope at a dose of 0 is a limit
        return np.asarray(self._stacked(slopes, x, self.theta) * self.half_width)

    def _stacked(self, nodes: Any, x: Floats, theta: Mapping[str, Any]) -> Floats:
        found = self.form.evaluate(nodes, self.form.split(x), theta)
        shape = np.broadcast_shapes(*map(np.shape, [*found, *theta.values()]))
        return np.moveaxis(np.array([np.broadcast_to(own, shape) for own in found]), 0, -1)

    def terms(self, order: int) -> list[Term]:
        raise InputError("a law has parameters by name, and no terms")

    def _nodes(self, order: int, lower: float, upper: float) -> Floats:
        """Those of any curve, and more wherever the likeliest columns change."""
        # A narrow feature lies at 0 or at the value of some parameter, so look closely there.
        near = (self.upper - self.lower) * np.geomspace(1e-14, 1, 400)
        x = np.add.outer([0.0, *self.likeliest], np.append(near, -near)).ravel()
        x = np.union1d(np.linspace(self.lower, self.upper, 8193), x.clip(self.lower, self.upper))
        theta = dict(zip(self.form.theta, self.likeliest, strict=True))
        columns = np.nan_to_num(self._stacked(self.form.terms, x, theta), posinf=0, neginf=0)
        steps = np.abs(np.diff(columns, axis=0)) / (np.ptp(columns, axis=0) + 1e-300)
        change = np.cumulative_sum(steps.sum(axis=1), include_initial=True)
        marks = np.linspace(0, change[-1], int(min(CELLS * change[-1], MOST_CELLS)) + 2)
        own = self.scaled(np.interp(marks, change, x)[1:-1])
        return _graded(np.union1d(super()._nodes(order, lower, upper), own))


def _graded(u: Floats) -> Floats:
    """With long cells split beside short ones, so that the tail of a peak is followed too."""
    for _ in range(40):
        widths = np.diff(u)
        beside = np.minimum(np.append(np.inf, widths[:-1]), np.append(widths[1:], np.inf))
        if not (long := widths > 4 * np.maximum(beside, 1e-12)).any():
            break
        u = np.union1d(u, (u[:-1] + widths / 2)[long])
    return u


@dataclass(frozen=True)
class Tangent(Curve):
    """A fitted law to first order in its parameters, for checks that need a linear model.

    Attributes
    ----------
    form, values
        The law, and all its free parameters.
    origin, mixing
        They turn the law and its derivatives into columns that are orthonormal over the rows.
    """

    form: Any = None
    values: Any = None
    origin: Any = None
    mixing: Any = None

    name = "tangent"
    nested = is_offered = False
    orders = range(1)

    @classmethod
    def at(cls, law: Law, values: Mapping[str, float], x: Floats) -> "Tangent":
        table = _law_and_slopes(law.form, values, x)
        lengths = np.linalg.norm(table, axis=0) + 1e-300
        origin = table.mean(axis=0)
        _, sizes, axes = np.linalg.svd((table - origin) / lengths, full_matrices=False)
        kept = (sizes > 1e-9) | (np.arange(len(sizes)) == 0)
        mixing = axes[kept].T / np.maximum(sizes[kept], 1e-9) / lengths[:, None] * np.sqrt(len(x))
        return cls(law.lower, law.upper, 0, None, law.form, values, origin, mixing, theta=values)

    @property
    def inputs(self) -> int:
        return len(self.form.statement.inputs)

    @cached_property
    def degrees(self) -> Ints:
        return np.zeros(1 + self.mixing.shape[1], np.intp)

    def prior_roots(self) -> Floats:
        return np.eye(self.size - 1)[None]

    def columns(self, x: Floats) -> Floats:
        mixed = (_law_and_slopes(self.form, self.values, x) - self.origin) @ self.mixing
        return np.column_stack([np.ones(len(x)), mixed])

    def expression(self, u: Any, xp: Any) -> list[Any]:
        return list(self.columns(self.unscaled(u)).T)

    def scaled_slopes(self, u: Floats) -> Floats:
        raise NotImplementedError("no check asks for a slope")

    def terms(self, order: int) -> list[Term]:
        raise NotImplementedError("no check asks for an equation")


def _law_and_slopes(form: "Form", values: Mapping[str, float], x: Floats) -> Floats:
    return np.nan_to_num(np.column_stack([form.heights(x, values), form.jacobian(x, values)]))

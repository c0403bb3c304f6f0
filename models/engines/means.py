"""How the mean of each row follows from the weights, in a form that is quick to evaluate often.

`moments` takes the (…, C, K) weights of C candidates and values of shape (…, 1, size). It gives the
(…, C, N) mean, and the variance that errors in x add to it or None.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.curve import Curve
from bayescurve.models.model import Model
from bayescurve.models.noise.x_errors import XErrors, over_true_x, true_x_rule
from bayescurve.models.parameters import Values
from bayescurve.models.rows import Rows


@dataclass(frozen=True, eq=False)
class Linear:
    """The (K, N) columns are fixed."""

    fixed: Any

    def moments(self, w: Any, values: Values, xp: Any = np) -> tuple[Any, Any]:
        return w @ self.fixed, None

    def columns(self, values: Values) -> Floats:
        return np.asarray(self.fixed)


@dataclass(frozen=True, eq=False)
class Nonlinear:
    """The columns depend on the curve's parameters. `through` is (u₀, y₀) or None."""

    curve: Curve
    u: Any
    through: tuple[Any, Any] | None

    def moments(self, w: Any, values: Values, xp: Any = np) -> tuple[Any, Any]:
        def height(u: Any) -> Any:
            columns = replace(self.curve, theta=values).expression(u, xp)
            return sum(w[..., k, None] * column for k, column in enumerate(columns))

        if self.through is None:
            return height(self.u), None
        # The level that meets the fixed point moves with the parameters.
        return height(self.u) - height(self.through[0]) + self.through[1], None

    def columns(self, values: Values) -> Floats:
        return np.array(np.broadcast_arrays(*self.curve.given(values).expression(self.u, np)))


@dataclass(frozen=True, eq=False)
class OverTrueX:
    """A polynomial, averaged over the true x of each row.

    Attributes
    ----------
    v, sd : (N,)
        The measured x and its error, after any transform.
    to_powers : (K, K′)
        From weights to the coefficients of u⁰ … u^(K′−1); K′ is at least 2.
    nodes, weight : (Q,)
    held
        Values of the population's parameters, which then place the true x in place of the drawn.
    """

    errors: XErrors
    v: Any
    sd: Any
    to_powers: Any
    nodes: Any
    weight: Any
    held: Values | None = field(default=None, kw_only=True)

    def moments(self, w: Any, values: Values, xp: Any = np) -> tuple[Any, Any]:
        errors, coefficients = self.errors, w @ self.to_powers
        values = values if self.held is None else self.held
        mean, sd = errors.true_x(self.v[None], self.sd[None], values, xp)
        u = (mean - errors.centre + self.nodes[:, None] * sd) / errors.half_width
        powers = [u.reshape((*u.shape[:-2], 1, -1))]
        for _ in range(self.to_powers.shape[1] - 2):
            powers.append(powers[-1] * powers[0])
        heights = coefficients[..., 1:] @ xp.concatenate(powers, axis=-2)
        heights = heights.reshape((*heights.shape[:-1], -1, self.v.shape[0]))
        mean, variance = over_true_x(heights, self.weight)
        return mean + coefficients[..., 0, None], variance

    def columns(self, values: Values) -> Floats:
        return np.asarray(self.moments(np.eye(len(self.to_powers)), values)[0])


type Mean = Linear | Nonlinear | OverTrueX


def mean_of(model: Model, rows: Rows) -> Mean:
    curve, errors, through = model.curve, model.noise.x_errors, model.prior.through
    if errors is not None:
        to_powers = curve.to_terms(curve.order, curve.centre, curve.half_width).T
        to_powers = np.pad(to_powers, ((0, 0), (0, curve.order == 0)))
        sd = rows.x_sigma * np.abs(curve.stretch(rows.x)) * curve.half_width
        v = curve.transformed(rows.x)
        return OverTrueX(errors, v, sd, to_powers, *true_x_rule(curve.order))
    if not curve.parameters():
        return Linear(curve.columns(rows.x).T)
    lower, upper = np.sort(curve.transformed([curve.lower, curve.upper]))
    point = through and (curve.scaled(np.array([through[0]])), through[1])
    plain = replace(curve, lower=lower, upper=upper, transform=None)
    return Nonlinear(plain, curve.scaled(rows.x), point)

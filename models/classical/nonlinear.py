"""Least squares for a law: the global optimum, and the errors of its linearisation."""

from dataclasses import dataclass

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.errors import InputError
from bayescurve.models.laws.form import Form
from bayescurve.models.optima.descent import descend
from bayescurve.models.optima.optimum import Asked, locate, require_representable
from bayescurve.models.optima.search import THOROUGH
from bayescurve.models.rows import Rows

WORST_CONDITION = 1e12  # of the Jacobian with columns of length 1
MOST_STEPS = 200


@dataclass(frozen=True, eq=False)
class Optimum:
    """`coefficients` and `unit_covariance`, (JᵀJ)⁻¹, are of all parameters, fixed ones too."""

    form: Form
    coefficients: Floats
    unit_covariance: Floats
    error: float

    @property
    def free(self) -> int:
        return len(self.form.statement.free)

    @property
    def unit_errors(self) -> Floats:
        return np.asarray(np.sqrt(np.diag(self.unit_covariance)))

    def curve(self, x: Floats) -> Floats:
        names = self.form.statement.parameters
        return self.form.heights(x, dict(zip(names, self.coefficients, strict=True)))


def solve(asked: Asked, x: Floats, y: Floats) -> Optimum:
    """The parameters that minimise E = ½ Σ (y(xₙ) − tₙ)², within any bounds."""
    (found,), statement = locate(asked, Rows(x, y), None, THOROUGH, prior=0.0), asked.statement
    profile, form = found.profile, found.profile.form
    z = descend(profile, found.optima.z[:, :1], 0.0, tolerance=1e-9, steps=MOST_STEPS).z
    require_representable(profile, z)
    values = dict(zip(form.linear, profile.best_weights(z)[0, 0], strict=True))
    values |= {name: value.item() for name, value in profile.values(z).items()}
    best = np.array([values[name] for name in statement.free])
    best = _refined(form, x, y, best, asked)
    values = dict(zip(statement.free, best, strict=True))
    inverse, residual = _pseudoinverse(form.jacobian(x, values)), y - form.heights(x, values)
    if inverse is None:
        raise InputError(
            "these data do not determine the parameters of the law separately, so least squares "
            "has no single optimum: fix or drop one, or use fit, which names those at fault"
        )
    free = [statement.parameters.index(name) for name in statement.free]
    covariance = np.zeros((len(statement.parameters),) * 2)
    covariance[np.ix_(free, free)] = inverse @ inverse.T
    values |= dict(statement.fixed)
    coefficients = np.array([values[name] for name in statement.parameters])
    return Optimum(form, coefficients, covariance, float(residual @ residual) / 2)


def _refined(form: Form, x: Floats, y: Floats, best: Floats, asked: Asked) -> Floats:
    """Gauss–Newton steps while they shrink: a sum of squares shows only half the digits."""
    names, last = form.statement.free, np.inf
    lower, upper = np.transpose([asked.bounds.get(name, (-np.inf, np.inf)) for name in names])
    trial, most = best, np.inf
    for _ in range(MOST_STEPS):
        values = dict(zip(names, trial, strict=True))
        jacobian, residual = form.jacobian(x, values), y - form.heights(x, values)
        most = min(most, float((1 + 1e-9) * (residual @ residual) + 1e-28 * (y @ y)))
        if (inverse := _pseudoinverse(jacobian)) is None or not residual @ residual <= most:
            break
        step = inverse @ residual
        if not (length := np.linalg.norm(jacobian @ step)) < last:
            break
        best, trial, last = trial, trial + step, float(length)
        if ((trial < lower) | (trial > upper)).any():
            break
    return best


def _pseudoinverse(jacobian: Floats) -> Floats | None:
    """None where the columns are dependent."""
    with np.errstate(all="ignore"):
        lengths = np.linalg.norm(jacobian, axis=0)
    if not (np.isfinite(lengths) & (lengths > 0)).all():
        return None
    left, sizes, right = np.linalg.svd(jacobian / lengths, full_matrices=False)
    if sizes[-1] * WORST_CONDITION < sizes[0]:
        return None
    return np.asarray(right.T / sizes @ left.T / lengths[:, None])

"""The textbook's methods on raw powers of x: least squares, ridge, the PyMC model and its MAP."""

from dataclasses import dataclass, field
from numbers import Real
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from bayescurve import inputs
from bayescurve.analysis.dataset import Axis, Dataset
from bayescurve.models.arrays import Floats
from bayescurve.models.classical import least_squares as classical
from bayescurve.models.curves.curve import MAX_ORDER
from bayescurve.models.errors import InputError


@dataclass(frozen=True, eq=False)
class PointFit:
    """One polynomial y(x, w), as `ridge` returns it.

    Attributes
    ----------
    coefficients : (K,)
        w, by ascending power of x. With several inputs the monomials come by total degree:
        1, x₁, x₂, x₁², x₁x₂, x₂², …
    error
        E(w) = ½ Σ (y(xₙ, w) − tₙ)², without any penalty.
    n
        The number of rows used; those with a missing value are left out.
    axis
        What x stands for. For dates, `axis.meaning` gives the unit and origin of the powers.
    """

    coefficients: Floats
    error: float
    n: int
    axis: Axis = field(repr=False)
    _solution: Any = field(repr=False)

    def predict(self, x: Any) -> Floats:
        """The curve at x, shape (n,). It stays accurate where summing raw powers would not."""
        return np.asarray(self._solution.curve(inputs.points(x, self.axis)))


@dataclass(frozen=True, eq=False)
class LeastSquares(PointFit):
    """The maximum-likelihood curve and its classical statistics.

    Attributes
    ----------
    standard_errors : (K,)
        Of the coefficients: s·√diag((ΦᵀΦ)⁻¹).
    residual_sd
        s = √(2E/(N − P)) for P fitted coefficients. With N = P nothing is left to measure the
        noise, so s and the standard errors are NaN.
    beta_ml
        The maximum-likelihood noise precision N/2E; infinite for a perfect fit.
    """

    standard_errors: Floats
    residual_sd: float
    beta_ml: float

    def predictive(self, x: Any, prob: float = 0.95) -> pd.DataFrame:
        """The plug-in distribution N(y(x, w_ML), 1/β_ML) of a new reading.

        It ignores the doubt about w and β, so it is too narrow on small data.

        Returns
        -------
        DataFrame
            `x` (a column for each input, if several), `estimate`, `obs_err`, and the central
            interval `obs_lower`, `obs_upper` of probability `prob`.
        """
        z = -NormalDist().inv_cdf((1 - inputs.probability(prob)) / 2)
        at = inputs.points(x, self.axis)
        estimate, err = self._solution.curve(at), self.beta_ml**-0.5
        where = (
            pd.DataFrame({"x": self.axis.decode(at)})
            if at.ndim == 1
            else pd.DataFrame(at, columns=self.axis.names)
        )
        band = {"obs_err": err, "obs_lower": estimate - z * err, "obs_upper": estimate + z * err}
        return pd.concat([where, pd.DataFrame({"estimate": estimate} | band)], axis=1)


@dataclass(frozen=True, eq=False)
class LawFit(LeastSquares):
    """The same for a law, whose `coefficients` are its parameters and whose Φ is its Jacobian.

    Attributes
    ----------
    names
        Of the parameters, in the order of the formula or of the function's arguments.
    covariance : (K, K)
        s²(ΦᵀΦ)⁻¹, as `scipy.optimize.curve_fit` gives it.
    """

    names: tuple[str, ...]
    covariance: Floats

    @property
    def parameters(self) -> pd.DataFrame:
        """By name: estimate and err."""
        columns = {"estimate": self.coefficients, "err": self.standard_errors}
        return pd.DataFrame(columns, pd.Index(self.names, name="parameter"))


def least_squares(
    x: Any,
    y: Any,
    order: int | None = None,
    through: Any = None,
    *,
    law: Any = None,
    priors: Any = None,
    start: Any = None,
) -> LeastSquares:
    """The polynomial, or the law, that minimises E(w) = ½ Σ (y(xₙ, w) − tₙ)².

    Parameters
    ----------
    x : (N,) or (N, D)
    y : (N,)
    order
        The highest power; with several inputs, the total degree.
    through : (x₀, y₀), optional
        A point that the curve passes through exactly. (0, 0) makes w₀ zero.
    law, priors, start
        As for `fit`, in place of `order`; `priors` may fix or bound. The result is a `LawFit`.
    """
    data = inputs.dataset(x, y)
    if law is not None:
        if order is not None or through is not None:
            raise InputError("a law has no order, and cannot go with through: fix a parameter")
        return _law_fit(data, law, priors, start)
    if priors is not None or start is not None:
        raise InputError("priors and start name the parameters of a law, so they need law")
    point = inputs.anchor(through, data.axis)
    if point is not None and np.abs(np.append(*point)).max() > inputs.LARGEST:
        raise InputError(f"through must lie within ±{inputs.LARGEST:g}, not at {through!r}")
    solution = classical.solve(data.x, data.y, _order(order), through=point)
    return LeastSquares(*_statistics(solution, data))


def _statistics(solution: Any, data: Dataset) -> tuple[Any, ...]:
    """The fields of `LeastSquares`."""
    squares, spare = 2 * solution.error, data.n - solution.free
    residual_sd = (squares / spare) ** 0.5 if spare else np.nan
    point = solution.coefficients, solution.error, data.n, data.axis, solution
    beta_ml = data.n / squares if squares else np.inf
    return *point, residual_sd * solution.unit_errors, residual_sd, beta_ml


def _law_fit(data: Dataset, law: Any, priors: Any, start: Any) -> LawFit:
    from bayescurve.models.classical import nonlinear
    from bayescurve.request.law import asked_law

    asked = asked_law(law, priors, start, data.axis)
    if asked.given:
        raise InputError("least squares has no priors: fix or bound a parameter, or use fit")
    solution = nonlinear.solve(asked, data.x, data.y)
    plain = LeastSquares(*_statistics(solution, data))
    covariance = plain.residual_sd**2 * solution.unit_covariance
    return LawFit(**vars(plain), names=asked.statement.parameters, covariance=covariance)


def ridge(x: Any, y: Any, order: int, lam: float, penalize_intercept: bool = True) -> PointFit:
    """The polynomial that minimises E(w) + ½λ|w|², with w the coefficients of raw powers of x.

    Parameters
    ----------
    x, y, order
        As in `least_squares`. With λ above 0 there may be more terms than distinct x.
    lam
        λ ≥ 0; zero gives least squares.
    penalize_intercept
        False leaves w₀ out of |w|², which frees the fit from the origin of y.
    """
    data = inputs.dataset(x, y)
    if not isinstance(lam, Real) or isinstance(lam, bool) or not 0 <= float(lam) < np.inf:
        raise InputError(f"lam is λ itself, not its log: a finite number from 0 up, not {lam!r}")
    solution = classical.solve(
        data.x, data.y, _order(order), lam=float(lam), penalize_intercept=_flag(penalize_intercept)
    )
    return PointFit(solution.coefficients, solution.error, data.n, data.axis, solution)


def textbook_model(
    x: Any,
    y: Any,
    order: int,
    alpha: float | None = None,
    beta: float | None = None,
    penalize_intercept: bool = True,
) -> Any:
    """The plain PyMC model t ~ N(Σⱼ wⱼxʲ, 1/β), w ~ N(0, I/α).

    Parameters
    ----------
    x, y : (N,)
    order
        The highest power.
    alpha, beta
        The precisions of the prior and the noise. One that is not given is learned:
        α ~ Gamma(½, ½s²) with s the RMS of y, and p(β) ∝ β⁻¹ exp(−β s₀²/2) with s₀ the rounding
        error of y.
    penalize_intercept
        False gives w₀ a flat prior.

    Returns
    -------
    pymc.Model
        With the data `x`, `w` (dimension "power"), the observed `t`, and `alpha` and `beta` where
        learned. Forward draws from an improper prior keep to the magnitude of y.
    """
    from bayescurve.models.pymc import textbook

    data = inputs.dataset(x, y)
    if data.x.ndim > 1:
        raise InputError(f"textbook_model takes one input, but x has {data.x.shape[1]} columns")
    return textbook.textbook_model(
        data.x,
        data.y,
        _order(order),
        alpha=None if alpha is None else inputs.positive(alpha, "alpha"),
        beta=None if beta is None else inputs.positive(beta, "beta"),
        penalize_intercept=_flag(penalize_intercept),
    )


def find_map(model: Any) -> dict[str, Any]:
    """Maximise the log density of a `textbook_model`, starting from w = 0.

    Returns
    -------
    dict
        `w`, the posterior mode, which is ridge at λ = α/β; and `alpha` and `beta` where they are
        learned. Those are the global maximum of the marginal posterior of (ln α, ln β). With no
        more rows than coefficients that can be a plateau of ever smaller noise; `beta` is then
        the point at which it levels off.

    Raises
    ------
    InputError
        If the raw powers of x are so nearly dependent that rounding hides the maximum.
    """
    import pymc as pm

    from bayescurve.models.classical import map as optimizer

    if not isinstance(model, pm.Model):
        raise InputError(f"find_map needs a model from textbook_model, not {type(model).__name__}")
    return optimizer.find_map(model)


def _order(order: Any) -> int:
    return inputs.whole(order, "order", 0, MAX_ORDER)


def _flag(penalize_intercept: Any) -> bool:
    if not isinstance(penalize_intercept, bool | np.bool_):
        raise InputError(f"penalize_intercept must be True or False, not {penalize_intercept!r}")
    return bool(penalize_intercept)

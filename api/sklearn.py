"""The fit as a scikit-learn estimator."""

from inspect import signature
from typing import Any, Self, Unpack

import numpy as np
import pandas as pd

from bayescurve import fitting, inputs
from bayescurve.analysis.dataset import Axis
from bayescurve.inputs import features
from bayescurve.models.arrays import Floats
from bayescurve.models.curves.curve import MAX_ORDER
from bayescurve.models.errors import InputError
from bayescurve.options import OPTIONS, PER_ROW, Keywords, spelled_out

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils.validation import check_is_fitted, validate_data
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"bayescurve.sklearn needs scikit-learn ({error}): install it with "
        "pip install 'bayescurve[sklearn]'",
        name=error.name,
    ) from error

PARAMETERS = [name for name in OPTIONS if name not in (*PER_ROW, "progress")]


class CurveRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Bayesian curve fitting, with the order averaged by its evidence unless it is given.

    The parameters are the keywords of `bayescurve.fit`, and `engine` is "fast" by default.

    Attributes
    ----------
    fit_ : Fit
        Of y against the columns of X in `support_`.
    support_ : (n_features_in_,) of bool
        A column that is constant in the training rows says nothing about y, and is left out. If
        all are, the first is kept, and the curve is a constant.
    time_axes_ : dict
        By position, the columns of dates or durations, which `fit_` counts in days.
    n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    @spelled_out(PARAMETERS, engine="fast")
    def __init__(self, **parameters: Unpack[Keywords]) -> None:
        # scikit-learn reads the parameters from the signature, and wants each stored unchanged.
        bound = signature(self.__init__).bind(**parameters)  # type: ignore[misc]
        bound.apply_defaults()
        for name, value in bound.arguments.items():
            setattr(self, name, value)

    def fit(self, X: Any, y: Any, sigma: Any = None, x_sigma: Any = None) -> Self:
        """Fit (N,) y against (N, D) X. `sigma` and `x_sigma` are as in `bayescurve.fit`."""
        options = self.get_params()
        known_noise = options["beta"] is not None or sigma is not None
        self.time_axes_ = features.time_axes(X)
        X = features.as_days(X, self.time_axes_)
        X, y = validate_data(
            self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=1 if known_noise else 2
        )
        axis = Axis(tuple(self._names()))
        through = inputs.anchor(options["through"], axis)
        support = ((X[0] if through is None else through[0]) != X).any(axis=0)
        if not support.any():
            if options["order"] != "auto":
                inputs.whole(options["order"], "order, unless 'auto',", 0, MAX_ORDER)
            support[0] = True
            constant = {"order": 0, "basis": "polynomial"}
            options |= constant | dict.fromkeys(("max_order", "period", "powers"))
        if through is not None:
            x0 = np.atleast_1d(through[0])[support].tolist()
            options["through"] = (x0 if len(x0) > 1 else x0[0], through[1])
        # X and y have lost their row labels, so all pair by position, as in scikit-learn.
        sigma, x_sigma = (s.to_numpy() if isinstance(s, pd.Series) else s for s in (sigma, x_sigma))
        self.fit_ = fitting.fit(self._frame(X, support), y, sigma=sigma, x_sigma=x_sigma, **options)
        self.support_ = support
        return self

    def predict(
        self, X: Any, return_std: bool = False, sigma: Any = None
    ) -> Floats | tuple[Floats, Floats]:
        """(n,) the curve's posterior median, and with `return_std` the `obs_err` of a new reading.

        That includes the noise, as in `BayesianRidge`. `sigma` is as in `Fit.predict`.
        """
        check_is_fitted(self, "fit_")
        if sigma is not None and not return_std:
            raise InputError("sigma describes a new reading, so it needs return_std=True")
        X = validate_data(self, features.as_days(X, self.time_axes_), dtype=np.float64, reset=False)
        table = self.fit_.predict(self._frame(X, self.support_), sigma=sigma)
        estimate, err = (table[name].to_numpy(copy=True) for name in ("estimate", "obs_err"))
        return (estimate, err) if return_std else estimate

    def _names(self) -> list[str]:
        count = self.n_features_in_
        numbered = ["x"] if count == 1 else [f"x{j + 1}" for j in range(count)]
        return list(getattr(self, "feature_names_in_", numbered))

    def _frame(self, X: Floats, support: Any) -> pd.DataFrame:
        return pd.DataFrame(X, columns=self._names()).loc[:, support]

"""`Fit`: what `fit` returns. It checks arguments and delegates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayescurve import inputs
from bayescurve.analysis.answers import bands, coefficients, parameters
from bayescurve.analysis.answers.notation import NOTATIONS, Language
from bayescurve.analysis.dataset import Axis
from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.review import Review
from bayescurve.inputs.domain import choice, require_domain
from bayescurve.inputs.gaps import with_gaps
from bayescurve.models.arrays import Floats
from bayescurve.models.errors import InputError

if TYPE_CHECKING:
    from xarray import DataTree

    from bayescurve.analysis.checks import Check

MAX_CURVE_DRAWS = 200_000_000  # draws × points


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted curve with its uncertainty. It is immutable and speaks the units of the data.

    In every table `estimate` is the posterior median, `err` half the distance between the ±1σ
    quantiles, and `lower` and `upper` the central interval of probability `prob`.
    """

    _fitted: Fitted

    @cached_property
    def _review(self) -> Review:
        return Review(self._fitted)

    def __repr__(self) -> str:
        curve = f"order {self.order}" if self._fitted.law is None else self._fitted.law.text
        return f"<Fit: {curve}, {self.n:,} rows, noise {self.noise_sd:.3g}>"

    @property
    def n(self) -> int:
        """The number of rows used, apart from those of an earlier fit that is the prior."""
        return self._fitted.data.n_fitted - self._fitted.data.earlier

    @property
    def x_range(self) -> tuple[Any, Any]:
        """The range over which the curve rests on data."""
        lower, upper = self._fitted.data.axis.decode(np.array(self._fitted.x_range)).tolist()
        return lower, upper

    @property
    def order(self) -> int:
        """The most probable order."""
        return self._fitted.solution.order

    @property
    def order_probs(self) -> pd.Series:
        """The posterior probability of each order; its prior falls about as 1/(order + 1)."""
        return coefficients.order_probs(self._fitted)

    @property
    def alternatives(self) -> pd.DataFrame:
        """The kinds of curve and noise that were weighed, with the probability of each pair."""
        fitted = self._fitted
        only = [(fitted.curve.words, fitted.model.noise.name, 1.0)]
        columns = ["curve", "noise", "probability"]
        return pd.DataFrame(list(map(tuple, fitted.alternatives)) or only, columns=columns)

    @property
    def log_evidence(self) -> float | None:
        """ln p(y | x), up to a constant where a prior is improper; None under the flat prior."""
        evidence = self._fitted.solution.log_evidence
        return evidence and float(evidence)

    @property
    def noise(self) -> str:
        """The noise model used, with the names of its parts joined by +."""
        return self._fitted.model.noise.name

    @property
    def noise_sd(self) -> float:
        """The standard deviation of a typical reading about the curve."""
        return self._review.noise_sd

    @property
    def coefficients(self) -> pd.DataFrame:
        """Of the most probable order, by rising power of x: estimate, err, lower, upper, map."""
        return coefficients.coefficients(self._fitted, self._review.best)

    @property
    def covariance(self) -> pd.DataFrame:
        """The posterior covariance of `coefficients`."""
        return coefficients.covariance(self._fitted)

    @property
    def parameters(self) -> pd.DataFrame:
        """`coefficients` by name: a law's own, and otherwise w0, w1, …"""
        names = parameters.named(self._fitted, self._fitted.solution.mode.point)
        return self.coefficients.set_axis(pd.Index(list(names), name="parameter"))

    @property
    def correlation(self) -> pd.DataFrame:
        """The posterior correlation of `parameters`; NaN for one that is fixed."""
        covariance, names = self.covariance.to_numpy(), self.parameters.index
        with np.errstate(invalid="ignore", divide="ignore"):
            sd = np.sqrt(np.diag(covariance))
            return pd.DataFrame(covariance / sd / sd[:, None], names, names)

    def derive(
        self, formula: str | Sequence[str] | Mapping[str, str], prob: float = 0.95
    ) -> pd.DataFrame:
        """A function of the `parameters`, such as "log(2)*tau", as a row like theirs.

        A list or a dict of formulas gives a row for each.
        """
        texts = [formula] if isinstance(formula, str) else formula
        named = dict(zip(texts, texts, strict=True)) if isinstance(texts, list | tuple) else texts
        if not isinstance(named, Mapping) or not all(isinstance(f, str) for f in named.values()):
            raise InputError(f'derive takes a formula such as "log(2)*tau", not {formula!r}')
        return parameters.derive(self._fitted, dict(named), inputs.probability(prob))

    def equation(self, language: Language = "python") -> str:
        """The curve of the most probable order as an expression in `x`.

        `language` is "python", "c", "spreadsheet" (x in cell A2) or "latex". Several inputs are
        `x1`, `x2`, …; `log`, `exp`, `cos` and `sin` are those of `math` or NumPy.
        """
        return self._review.equation.text(choice(language, "language", list(NOTATIONS)))

    def predict(
        self, x: Any, prob: float = 0.95, sigma: Any = None, *, same_run: bool = False
    ) -> pd.DataFrame:
        """The curve (`curve_*`) and a new reading (`obs_*`) at each x.

        `sigma` is the new readings' standard deviation, one or one for each x, read as the fit's
        `sigma_mode` reads it. Without it, stated sigmas are interpolated in x. With `same_run`,
        the readings continue the data or fill a gap in them, and so share any correlated noise.
        """
        at, prob = self._points(x, gaps=True), inputs.probability(prob)
        run = self._review.run if same_run else None
        return with_gaps(lambda at, sd: bands.predict(self._fitted, at, prob, sd, run), at, sigma)

    def derivative(self, x: Any, prob: float = 0.95) -> pd.DataFrame:
        """The slope dy/dx at each x; per day, hour, minute or second where x is time."""
        from bayescurve.analysis.answers.calculus import derivative

        self._fitted.require_single_input("a slope")
        at, prob = self._points(x, gaps=True), inputs.probability(prob)
        return with_gaps(lambda at, _: derivative(self._fitted, at, prob), at)

    def integral(self, a: Any, b: Any, prob: float = 0.95) -> pd.DataFrame:
        """The area under the curve from each a to each b."""
        from bayescurve.analysis.answers.calculus import integral

        self._fitted.require_single_input("an area")
        return integral(self._fitted, self._points(a), self._points(b), inputs.probability(prob))

    def extrema(self, prob: float = 0.95) -> pd.DataFrame:
        """The maxima and minima inside the data's range: where, how high, and how surely there."""
        from bayescurve.analysis.answers.inverse import extrema

        self._fitted.require_single_input("a maximum or minimum")
        return extrema(self._fitted, inputs.probability(prob))

    def solve(
        self, y: Any, readings: int | None = 1, prob: float = 0.95, sigma: Any = None
    ) -> pd.DataFrame:
        """The x that gave each y: a row for each solution, with the probability that it exists.

        y is the mean of `readings` readings, each with standard deviation `sigma` as in `predict`.
        `readings=None` asks where the curve itself equals y.
        """
        from bayescurve.analysis.answers.inverse import solve

        self._fitted.require_single_input("solving for x")
        levels = inputs.points(y, Axis(("y",)))
        require_domain(levels, self._fitted.y_scale, "y", pd.RangeIndex(len(levels)))
        if readings is None and sigma is not None:
            raise InputError("sigma describes a reading, so it cannot go with readings=None")
        count = None if readings is None else inputs.whole(readings, "readings", 1, 10**9)
        asked = levels, count, inputs.probability(prob), inputs.sigmas(sigma, len(levels))
        return solve(self._fitted, *asked, self._review.inverse_tables)

    def limits(
        self,
        false_positive: float = 0.05,
        false_negative: float = 0.05,
        precision: float = 1 / 3,
        *,
        readings: int = 1,
        blank: float = 0.0,
    ) -> pd.DataFrame:
        """The decision, detection and quantification limits: `x`, and the curve's `y` there.

        A blank, whose x is `blank`, reads beyond the decision limit with probability
        `false_positive`, and a sample at the detection limit fails to with `false_negative`. At the
        quantification limit the interval of probability 1 − `false_positive` is x ± `precision`·x.
        All are for the mean of `readings` readings. One that is not reached is NaN, with a `note`.
        """
        from bayescurve.analysis.answers.limits import Criteria, limits
        from bayescurve.calibration import checked

        asked = Criteria(false_positive, false_negative, precision, readings, blank)
        return limits(self._fitted, checked(asked))

    @property
    def residuals(self) -> pd.DataFrame:
        """By original row: x, y, the residual and its leave-one-out z; of a stream, a sample."""
        return self._review.residuals.iloc[self._fitted.data.earlier :].copy()

    @property
    def checks(self) -> "tuple[Check, ...]":
        """What was checked, whether it passed, and what to do if not."""
        return self._review.checks

    def summary(self) -> str:
        """The result in plain words."""
        from bayescurve.analysis.text.summary import summary

        return summary(self._review)

    def plot(self, ax: Any = None, *, kind: str = "curve", prob: float = 0.95) -> Any:
        """Draw the data and both bands, or another figure of the report, and return the Axes."""
        from bayescurve.analysis.plots import KINDS, draw

        return draw(self._review, choice(kind, "kind", list(KINDS)), ax, inputs.probability(prob))

    def report(
        self,
        path: str | PathLike[str],
        *,
        samples: Any = None,
        limits: Mapping[str, float] | None = None,
    ) -> None:
        """Write the report as one self-contained HTML file.

        `samples` are readings of unknowns: a list, a dict or Series by name, a table with a column
        of names, or its file. Readings under one name are replicates. `limits` holds keywords of
        `Fit.limits`, such as {"false_positive": 0.01}.
        """
        from bayescurve import calibration
        from bayescurve.analysis.report import render
        from bayescurve.saving import atomic, kinds

        atomic.check_target(Path(path), kinds.REPORT)
        assay = calibration.assay(self._fitted, samples, limits)
        atomic.write_all({Path(path): render(self._review, assay).encode()})

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fit as one NetCDF file, which `load` and ArviZ both open."""
        from bayescurve.saving import atomic, kinds, netcdf

        atomic.check_target(Path(path), kinds.FIT)
        atomic.write_all({Path(path): netcdf.to_bytes(self._fitted)})

    def _repr_html_(self) -> str:
        from bayescurve.analysis.report import notebook_html

        return notebook_html(self._review)

    def curve_draws(self, x: Any) -> Floats:
        """(draws, n) posterior draws of the curve at each x, chain after chain."""
        at, engine = self._points(x), self._fitted.engine
        if len(at) > (most := MAX_CURVE_DRAWS // (engine.draws * engine.chains)):
            raise InputError(f"{len(at):,} points are too many: draw at most {most:,} at once")
        return bands.curve_draws(self._fitted, at)

    @property
    def idata(self) -> "DataTree":
        """The draws for ArviZ: `curve` as in `predict`, and `w` as in `coefficients`."""
        return self._review.idata_for_pymc

    @property
    def model(self) -> Any:
        """A fresh `pm.Model` of the most probable order, with the variables of `idata`."""
        from bayescurve.analysis.generative import leading_model

        return leading_model(self._fitted)

    def _points(self, x: Any, gaps: bool = False) -> Floats:
        at = inputs.points(x, self._fitted.data.axis, gaps=gaps)
        require_domain(at, self._fitted.curve.transform, "x", pd.RangeIndex(len(at)))
        return at


def load(path: str | PathLike[str]) -> Fit:
    """Read a fit that `Fit.save` or `bayescurve fit` wrote. It gives the answers it gave then.

    Raises
    ------
    InputError
        If the file is missing, damaged, not a saved fit, or from a newer release.
    """
    from bayescurve.saving import netcdf

    return Fit(netcdf.read(Path(path)))

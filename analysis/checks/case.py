"""What a check is given, and what it gives back."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayescurve.analysis.correlation import Correlation, correlation
from bayescurve.analysis.figures import place
from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.leave_one_out import Scores, merged, typical_noise
from bayescurve.analysis.refit import neutral, neutral_spec
from bayescurve.analysis.review import Review
from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.errors import InputError

FALSE_ALARM = 0.005  # of each test of significance, so that all together seldom cry wolf
DECISIVE = float(np.log(30))  # the log odds at which evidence counts against the fit
SAMPLE = 5000  # rows that are enough to show a fault of any practical size


@dataclass(frozen=True)
class Check:
    """One check: what was found, with its figures, and on failure what to do about it."""

    name: str
    passed: bool
    message: str


@dataclass(frozen=True, eq=False)
class Case:
    """A fit under examination, with the work that several checks share.

    Outliers have a check of their own, so the others look at the remaining rows.
    """

    review: Review

    @property
    def fitted(self) -> Fitted:
        return self.review.fitted

    @property
    def scores(self) -> Scores:
        return self.review.screening.scores

    @cached_property
    def rows(self) -> Ints:
        """The positions of the rows that are no outliers."""
        return np.flatnonzero(~self.review.screening.outlier)

    @cached_property
    def sample(self) -> Ints:
        """At most `SAMPLE` of `rows`."""
        rows = self.fitted.some_rows(SAMPLE)
        return rows[~self.review.screening.outlier[rows]]

    @cached_property
    def noise_free(self) -> bool:
        """Whether the rows scatter by no more than rounding, which follows no law of noise."""
        rows, y = self.sample, self.fitted.y
        rounding = self.fitted.solution.rounding_sd * self.fitted.stated_sigma[rows]
        return bool(np.mean(((y[rows] - self.scores.curve[rows]) / rounding) ** 2) < 10**2)

    @property
    def refittable(self) -> bool:
        """Whether a Gaussian fit of `rows`, with the noise in `scores`, can speak for this one."""
        fitted = self.fitted
        return fitted.solution.exact is not None or fitted.posterior.noise.kind in (
            "robust",
            "varying",
        )

    @property
    def independent(self) -> bool:
        """Whether the model takes the rows' noise to be independent."""
        return self.refittable and np.ndim(self.fitted.sigma) < 2

    def refit(self, rows: Ints | None = None, **changes: Any) -> Fitted | None:
        """`neutral` on `rows`, by default all but the outliers."""
        return neutral(self.fitted, self.scores, self.rows if rows is None else rows, **changes)

    @cached_property
    def baseline(self) -> Fitted | None:
        """The `refit` with no changes."""
        return self.refit()

    @cached_property
    def correlation(self) -> Correlation | None:
        fitted, rows = self.fitted, self.rows
        if not fitted.single_input or not self.independent or self.noise_free:
            return None
        spec = neutral_spec(fitted.spec)
        try:
            return correlation(fitted.data.x[rows], fitted.y[rows], self.scores.noise[rows], spec)
        except InputError:
            return None

    def place(self, x: Floats | float) -> str:
        lower, upper = np.array(self.fitted.x_range)
        return place(self.fitted.data.axis, x, upper - lower)


def departure(fitted: Fitted, other: Fitted) -> tuple[float, float]:
    """How far one curve lies from another at the other's rows, in units of the other's noise.

    Returns the RMS distance, and the number of terms that the other has fitted.
    """
    rows = other.some_rows(SAMPLE)
    x, posterior = other.data.x[rows], merged(other.posterior)
    noise = typical_noise(other.posterior).scale(x, other.stated_sigma[rows])
    own, theirs = merged(fitted.posterior).curve(x), posterior.curve(x)
    assert theirs.scale is not None
    terms = np.mean((theirs.scale / noise) ** 2) * other.data.n
    return float(np.sqrt(np.mean(((own.loc - theirs.loc) / noise) ** 2))), max(float(terms), 1.0)

"""What a check is given, and what it gives back."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from bayescurve.analysis.answers.coefficients import BestCurve
from bayescurve.analysis.answers.equation import TOLERANCE, Equation
from bayescurve.analysis.arviz.diagnostics import Diagnostics
from bayescurve.analysis.assumptions import FALSE_ALARM as FALSE_ALARM
from bayescurve.analysis.checks.rescaling import (
    CLEAR,
    BetterTransform,
    better_transform,
    log_y_odds,
)
from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.formatting import place
from bayescurve.analysis.validation.leave_one_out import Scores, innovations_at
from bayescurve.analysis.validation.refit import likeliest_noise, log_odds, neutral_model, refit
from bayescurve.analysis.validation.residuals import Screening, bulk_limit, resolution
from bayescurve.models.arrays import EPS, Floats, Ints
from bayescurve.models.curves.curve import USUAL_ORDER
from bayescurve.models.model import Model
from bayescurve.models.selection.alternatives import freer
from bayescurve.models.selection.correlation import Contest, contest
from bayescurve.models.spelling import option

DECISIVE = float(np.log(30))  # the log odds at which evidence counts against the fit
SAMPLE = 5000  # rows that are enough to show a fault of any practical size


@dataclass(frozen=True)
class Check:
    """One check: what was found, with its figures, and on failure what to do about it."""

    name: str
    passed: bool
    message: str


@dataclass(frozen=True)
class Stiffness:
    """The log odds for a freer curve, its likeliest order, and the noise about the better one."""

    log_odds: float
    order: int
    correlation: Contest | None


@dataclass(frozen=True, eq=False)
class Case:
    """A fit under examination, with the work that several checks share.

    Outliers have a check of their own, so the others look at the remaining rows.
    """

    fitted: Fitted
    screening: Screening
    best: BestCurve
    equation: Equation
    diagnostics: Diagnostics | None

    @property
    def scores(self) -> Scores:
        return self.screening.scores

    @cached_property
    def equation_misses(self) -> tuple[Floats, Floats, Floats]:
        """Some x; there, its distance from the drawn curve in errs, and from the 95% band in y."""
        fitted, x = self.fitted, self.best.x
        x = np.concatenate([x[~fitted.extrapolated(x)], fitted.data.x[fitted.some_rows(20)]])
        with np.errstate(over="ignore", invalid="ignore"):
            values = self.equation(x)
            drawn, err, lower, upper = fitted.posterior.curve(x).summary(0.95).T
            # At a fixed point the band has no width, yet the equation's digits are rounded.
            arithmetic = 256 * EPS * np.abs(fitted.y).max() + TOLERANCE * np.median(err) / 10
            apart = np.abs(values - drawn) / (err + arithmetic + 1e-300)
        slack = 0.05 * (upper - lower) + arithmetic
        excess = np.nan_to_num(np.maximum(lower - values, values - upper) - slack, nan=np.inf)
        return x, apart, excess

    @cached_property
    def rows(self) -> Ints:
        """The positions of the rows that are no outliers."""
        return np.flatnonzero(~self.screening.outlier)

    @cached_property
    def sample(self) -> Ints:
        """At most `SAMPLE` of `rows`."""
        rows = self.fitted.some_rows(SAMPLE)
        return rows[~self.screening.outlier[rows]]

    @cached_property
    def noise_free(self) -> bool:
        """Whether the residuals are only those of arithmetic, which follow no law of noise."""
        fitted = self.fitted
        # Under stated noise the prior pulls the curve off even exact data.
        if not fitted.model.noise.learns_beta and self.refittable and self.baseline is not None:
            return _is_exact(self.baseline)
        return bool(np.abs(fitted.y - self.scores.curve)[self.sample].mean() < resolution(fitted))

    @cached_property
    def shows_noise(self) -> bool:
        """Whether the residuals are noise, and not far below what is stated for it."""
        learned = self.fitted.model.noise.learns_beta
        if self.noise_free or learned or not self.refittable or self.baseline is None:
            return not self.noise_free
        return self.baseline.solution.leading.typical[0] > 0.1**2

    @property
    def refittable(self) -> bool:
        """Whether a Gaussian fit of `rows`, with the noise in `scores`, can speak for this one."""
        noise = self.fitted.model.noise
        return noise.x_errors is None and noise.correlation is None and not self.fitted.pooled

    @property
    def independent(self) -> bool:
        """Whether the model takes the rows' noise to be independent."""
        return self.refittable and not self.fitted.rows.has_covariance

    @cached_property
    def innovations(self) -> tuple[Ints, Floats]:
        """Rows of `sample`, and residuals there that the model takes for independent noise."""
        rows, noise = self.sample, self.fitted.model.noise
        z = innovations_at(self.fitted, self.scores, rows)
        kept = np.isfinite(z)
        if noise.correlation is not None and noise.tails.heavy:  # its shocks are outliers too
            kept &= np.abs(z) <= bulk_limit(z)
        return rows[kept], z[kept]

    @cached_property
    def series(self) -> tuple[Floats, Floats] | None:
        """The x and the values of `innovations`, where a pattern along x would be a fault."""
        fitted = self.fitted
        if fitted.rows.has_covariance or fitted.model.noise.x_errors or fitted.pooled:
            return None
        if not fitted.single_input or not self.shows_noise:
            return None
        rows, z = self.innovations
        return fitted.data.x[rows], z

    @cached_property
    def neutral(self) -> Model:
        return neutral_model(self.fitted)

    @cached_property
    def unconstrained(self) -> Model:
        """`neutral`, with no point that the curve must pass through."""
        return replace(self.neutral, prior=replace(self.neutral.prior, through=None))

    def refit(self, model: Model, rows: Ints | None = None) -> Fitted | None:
        """A variant of `neutral` on `rows`, by default all but the outliers."""
        return refit(self.fitted, self.scores, self.rows if rows is None else rows, model)

    @cached_property
    def baseline(self) -> Fitted | None:
        return self.refit(self.neutral)

    @cached_property
    def better_transform(self) -> BetterTransform | None:
        fitted = self.fitted
        return None if fitted.pooled else better_transform(fitted, self.scores, self.sample)

    @cached_property
    def stiffness(self) -> Stiffness | None:
        """The evidence for a freer curve; None where it cannot be had or is not worth the time."""
        fitted, model = self.fitted, self.neutral
        # An even or odd curve has no use for every other order, so the last two are looked at.
        roomy = model.curve.order >= USUAL_ORDER and fitted.solution.order_probs[-2:].sum() < 0.05
        enough = self.noise_free if model.order is not None else not self.shows_noise
        if model.curve.is_found:
            return None  # the search has weighed freer curves
        if roomy or enough or not self.refittable or not (supple := freer(model, fitted.rows)):
            return None
        if model.curve.nested:
            own, other = self.baseline, self.refit(supple)
        else:
            own, other = self.refit(model, self.sample), self.refit(supple, self.sample)
        if own is None or other is None:
            return None
        gain, drift = log_odds(other, own), self._own_correlation
        if gain > DECISIVE and drift is not None and drift.log_odds > DECISIVE:
            # Correlated noise also asks for more terms, so both curves are allowed it. The fit is
            # wrong in one way or the other, and the likelier cause is the one to name.
            its_drift = self._correlation(supple) or drift
            if (fair := its_drift.log_evidence - drift.log_evidence) <= 0:
                gain = fair
            else:
                # What even the freer curve cannot follow would pass for correlation.
                pressed = other.solution.order >= supple.curve.order - 3
                drift = None if pressed or _is_exact(other) else its_drift
        return Stiffness(gain, other.solution.order, drift)

    @property
    def too_stiff(self) -> bool:
        return self.stiffness is not None and self.stiffness.log_odds > DECISIVE

    @property
    def correlation(self) -> Contest | None:
        """Of the noise about a curve that is free enough."""
        return self._own_correlation if self.stiffness is None else self.stiffness.correlation

    @cached_property
    def _own_correlation(self) -> Contest | None:
        return self._correlation(self.neutral)

    def _correlation(self, model: Model) -> Contest | None:
        fitted, rows = self.fitted, self.rows
        if not fitted.single_input or not self.independent or not self.shows_noise:
            return None
        if fitted.rows.sigma_follows_y:
            return None
        # Under noise that grows with the curve, a long memory could stand in for the curve itself.
        y = fitted.y - self.scores.curve if fitted.model.noise.size.follows_curve else fitted.y
        return contest(model, replace(fitted.rows, y=y, sigma=self.scores.noise).take(rows))

    @cached_property
    def better_noise(self) -> str | None:
        """The option for the noise that the data would choose, if they have not had that choice.

        So no noise is ever advised that the evidence is against.
        """
        fitted = self.fitted
        if fitted.has_open_noise or fitted.pooled:
            return None
        noise = likeliest_noise(fitted)[0]
        is_new = noise.departures and noise.name != fitted.model.noise.name
        return option("noise", noise.name) if is_new else None

    @cached_property
    def better_scale(self) -> str | None:
        """The option for the transform of x or y that the evidence most clearly points to."""
        of_x, of_y = self.better_transform, log_y_odds(self.fitted, self.scores, self.sample)
        if of_x is not None and of_x.log_odds >= of_y:
            return option("x_transform", of_x.name)
        return option("y_transform", "log") if of_y > CLEAR else None

    def advice(self, remedy: str) -> str:
        """The remedy as a sentence, after a transform if the evidence points to one."""
        if self.better_scale is not None:
            return f"Try {self.better_scale}; failing that, {remedy}."
        return f"{remedy[0].upper()}{remedy[1:]}."

    def place(self, x: Floats | float) -> str:
        lower, upper = np.array(self.fitted.x_range)
        return place(self.fitted.data.axis, x, upper - lower)


def _is_exact(fitted: Fitted) -> bool:
    rows = fitted.some_rows(SAMPLE)
    curve = fitted.posterior.mean_curve(fitted.data.x[rows])
    return bool(np.abs(fitted.y[rows] - curve).mean() < resolution(fitted))


def departure(fitted: Fitted, other: Fitted) -> tuple[float, float]:
    """How far one curve lies from another at the other's rows, in units of the other's noise.

    Returns the RMS distance, and the chance that the other's own error is as large.
    """
    rows, n = other.some_rows(SAMPLE), other.data.n_fitted
    x, posterior = other.data.x[rows], other.posterior.condensed()
    noise = posterior.noise_sd(x, other.stated_sigma[rows])
    own, theirs = fitted.posterior.mean_curve(x)[:, None], posterior.curve(x)
    assert theirs.scale is not None
    terms = max(n * float(np.mean((theirs.scale / noise) ** 2)), 1.0)
    apart = np.maximum(np.abs(own - theirs.loc) - resolution(fitted), 0.0)
    distance = float(np.sqrt(np.mean((apart / noise) ** 2)))
    spare = max(n - terms, 1.0) if other.model.noise.learns_beta else 1e6
    return distance, float(special.fdtrc(terms, spare, n * distance**2 / terms))

"""The least x that can be told from a blank, and the least that can be measured.

With f the curve, taken to rise, q_p(x) the quantile p of a new reading at x, and x₀ the blank:

    decision         f(x) = q_(1−α)(x₀)
    detection        q_β(x) = q_(1−α)(x₀)
    quantification   (q_(1−α/2)(x) − q_(α/2)(x)) / 2f′(x) = precision · (x − x₀)

The quantiles hold the doubt about the curve and the noise, and the noise's size and shape at x. For
a line under a flat prior these are the limits of the calibration method of DIN 32645.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayescurve.analysis.answers.survey import cross
from bayescurve.analysis.dataset import Axis
from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.formatting import to_error
from bayescurve.models.arrays import Floats
from bayescurve.models.errors import InputError
from bayescurve.models.posterior.posterior import Posterior
from bayescurve.models.spelling import option
from bayescurve.models.transforms import TRANSFORMS

NAMES = "decision", "detection", "quantification"
NODES = 41
MEDIAN = np.array([0.5])
BLANK_BAND = np.array([0.005, 0.995])  # the side on which the curve leaves it is its direction

NOT_REACHED = "not reached within the standards"
OUTSIDE = "outside the range of the standards"
NO_BLANK = "no standard is a blank, so the equation is extended to one"
COMES_BACK = "a higher x can be missed too, as its readings come back to the blank's"
AT_DETECTION = "the precision is met at the detection limit already"


@dataclass(frozen=True)
class Criteria:
    """The arguments of `Fit.limits`."""

    false_positive: float = 0.05
    false_negative: float = 0.05
    precision: float = 1 / 3
    readings: int = 1
    blank: float = 0.0


@dataclass(frozen=True, eq=False)
class Response:
    """Quantiles on the fitted scale times `sign`, so that the rest need only think of a rise."""

    fitted: Fitted
    posterior: Posterior
    sign: int = 1

    def curve(self, x: Floats) -> Floats:
        parts = [self.posterior.curve(x[p]).quantiles(MEDIAN) for p in self._blocks(x)]
        return self.sign * np.concatenate(parts)[:, 0]

    def slope(self, x: Floats) -> Floats:
        parts = [self.posterior.slope(x[p]).quantiles(MEDIAN) for p in self._blocks(x)]
        return self.sign * np.concatenate(parts)[:, 0]

    def reading(self, x: Floats, probs: Floats) -> Floats:
        """(n, Q)."""
        posterior, sigma = self.posterior, self.fitted.sigma_at(x)
        probs = probs if self.sign > 0 else 1 - probs
        parts = [
            posterior.reading(posterior.curve(x[p]), x[p], sigma[p]).quantiles(probs)
            for p in self._blocks(x)
        ]
        return self.sign * np.concatenate(parts)

    def _blocks(self, x: Floats) -> list[slice]:
        return self.posterior.blocks(len(x))


def limits(fitted: Fitted, asked: Criteria) -> pd.DataFrame:
    """A row for each of `NAMES`: `x`, the curve's `y` there, `extrapolated` and `note`.

    A limit that is not reached between the blank and the highest standard is NaN.
    """
    require_amount(fitted.data.axis, "a detection limit")
    _require_blank(fitted, asked.blank)
    alpha, blank, upper = asked.false_positive, np.array([asked.blank]), fitted.x_range[1]
    nodes = np.union1d(search_nodes(fitted).clip(asked.blank, upper), blank)
    posterior, has_blank = fitted.posterior, not fitted.extrapolated(blank).item()
    if not has_blank:
        # Out there no row holds the rare supple curves back, and they would set the limits alone.
        posterior = fitted.solution.leading.given_order(fitted.solution.order)
    posterior = posterior.each(lambda part: replace(part, readings=asked.readings))
    response = _rising(Response(fitted, posterior), nodes)
    critical = response.reading(blank, np.array([1 - alpha])).item()

    def detected(x: Floats) -> Floats:
        return response.reading(x, np.array([asked.false_negative]))[:, 0] - critical

    def precise(x: Floats) -> Floats:
        lower, upper = response.reading(x, np.array([alpha / 2, 1 - alpha / 2])).T
        return np.asarray(asked.precision * (x - blank) * response.slope(x) - (upper - lower) / 2)

    decision, _ = _first_root(lambda x: response.curve(x) - critical, asked.blank, nodes)
    detection, comes_back = _first_root(detected, asked.blank, nodes)
    # Past the flat foot of a sigmoid the slope is steep at once, but what may be missed is not
    # measured.
    quantification, _ = _first_root(precise, detection, nodes)

    x = np.array([decision, detection, quantification])
    reached = np.isfinite(x)
    y = fitted.y_transform.inverse(response.sign * response.curve(np.where(reached, x, blank)))
    outside = fitted.extrapolated(x)
    notes: dict[str, Any] = {
        NOT_REACHED: ~reached,
        OUTSIDE: outside,
        NO_BLANK: [not has_blank and reached[0], False, False],
        COMES_BACK: [False, comes_back, False],
        AT_DETECTION: [False, False, quantification == detection],
    }
    said = ["; ".join(note for note, holds in notes.items() if holds[j]) for j in range(3)]
    columns = {"x": x, "y": np.where(reached, y, np.nan), "extrapolated": outside, "note": said}
    return pd.DataFrame(columns, pd.Index(NAMES, name="limit"))


def written(values: Floats) -> list[str]:
    """A column of limits to three digits, or to as many more as tell them well apart."""
    gaps = np.abs(np.diff(values))
    step = gaps[gaps > 0].min(initial=np.inf)
    return [to_error(value, min(abs(value) / 10, step)) for value in values]


def require_amount(axis: Axis, question: str) -> None:
    """Refuse an x that is not one quantity, such as a concentration."""
    if len(axis.names) > 1:
        raise InputError(f"{question} needs a single x, and this fit has the inputs {axis.name}")
    if axis.unit is not None:
        kind = "durations" if axis.origin is None else "dates"
        raise InputError(
            f"{question} needs an x that is an amount, such as a concentration, and "
            f"{axis.name!r} holds {kind}"
        )


def _require_blank(fitted: Fitted, blank: float) -> None:
    lower, upper = fitted.x_range
    remedy = f"set {option('blank')} to the x that stands for one"
    if blank >= upper:
        raise InputError(f"no standard lies above the blank at x = {blank:g}: {remedy}")
    remedy += f" (the lowest standard is {lower:g}), or fit a curve that reaches the blank"
    for part in fitted.posterior.parts:
        if not TRANSFORMS[name := part.basis.transform].allows(np.array(blank)):
            raise InputError(f"the {name} scale of x has no blank at {blank:g}: {remedy}")
    try:
        fitted.posterior.design(np.array([blank]))
    except InputError as error:
        raise InputError(f"the curve has no value at the blank, x = {blank:g}: {remedy}") from error


def search_nodes(fitted: Fitted) -> Floats:
    """Rising x that follow both the curve's detail and the spacing of the standards."""
    levels = np.unique(fitted.data.x[fitted.some_rows(4096)])
    return np.union1d(fitted.detailed_grid(NODES), np.quantile(levels, np.linspace(0, 1, NODES)))


def _rising(response: Response, nodes: Floats) -> Response:
    """With the sign of the side on which the curve first leaves the readings of a blank.

    A dip that is lost in their noise does not count. If it never leaves, its furthest point does.
    """
    curve, (low, high) = response.curve(nodes), response.reading(nodes[:1], BLANK_BAND)[0]
    rise = curve - curve[0]
    left = np.flatnonzero((curve < low) | (curve > high))
    at = left[0] if len(left) else np.abs(rise).argmax()
    return replace(response, sign=-1 if rise[at] < 0 else 1)


def _first_root(
    excess: Callable[[Floats], Floats], start: float, nodes: Floats
) -> tuple[float, bool]:
    """The least x from `start` on at which `excess` is above 0, and whether it falls back later."""
    if np.isnan(start):
        return np.nan, False
    x = np.append(start, nodes[nodes > start])
    values = excess(x)
    if not (met := values > 0).any():
        return np.nan, False
    j = int(met.argmax())
    cell = slice(j - 1, j), slice(j, j + 1)
    root = cross(excess, *(own[end] for own in (x, values) for end in cell)).item() if j else start
    return root, not met[j:].all()

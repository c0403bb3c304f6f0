"""Where the readings lie along x, which decides where a curve may have detail, and how fine."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayescurve.models.arrays import Floats

STEP_SIDE = 3  # fewer rows beyond a step are outliers
SUDDEN = 2e-3  # the width of a jump, as a share of its gap
RIPPLES = np.array([0.04, 0.24])  # the widths of a stretch that ripples, as shares of the range


@dataclass(frozen=True, eq=False)
class Design:
    """The range of the plain curve, and the rising distinct x within it."""

    lower: float
    upper: float
    levels: Floats

    @property
    def span(self) -> float:
        return self.upper - self.lower

    def scaled(self, x: Floats) -> Floats:
        """From −1 to 1 over the range."""
        return 2 * (x - self.lower) / self.span - 1

    @cached_property
    def steps(self) -> Floats:
        return np.diff(self.levels)

    @cached_property
    def _mean_step(self) -> float:
        return float(self.steps.mean())

    @cached_property
    def usual_step(self) -> float:
        return float(np.median(self.steps))

    @cached_property
    def _smoothed_steps(self) -> tuple[Floats, Floats]:
        smoothed = np.convolve(np.pad(self.steps, 1, "edge"), [0.25, 0.5, 0.25], "valid")
        return self.levels[1:] - self.steps / 2, smoothed

    def spacing(self, c: Any) -> Any:
        """The step between the distinct x around c."""
        return np.interp(c, *self._smoothed_steps)

    def hermite_terms(self, c: float, w: float) -> int:
        """The Hermite functions of width w that the rows around c can follow.

        One that is far narrower than their spacing would only bend the curve to a single row.
        """
        steps = w / self.spacing(c)
        return max(1 + int(steps > 1 / 3), int(5 * steps))

    def quantile(self, p: Any) -> Any:
        """The x that has this share of the distinct x below it."""
        return np.interp(p * len(self.steps), np.arange(len(self.levels)), self.levels)

    def near_an_end(self, is_upper: bool, q: Any) -> tuple[Any, Any]:
        """(c, w) just beyond an end. w is log-uniform, down to the step between the rows there."""
        step = self.steps[-is_upper]
        # One row alone may show a change only where the rows crowd, so that one was expected.
        step = step * min(max(step / self._mean_step, 0.25), 0.6)
        w = _between(min(step, self.span / 8), self.span, q)
        return (self.upper + w / 2 if is_upper else self.lower - w / 2), w

    def inside(self, p: Any, q: Any) -> tuple[Any, Any]:
        """c follows the data, and w is no finer than their spacing there: no row could see that."""
        c = self.quantile(p)
        return c, _between(np.minimum(self.spacing(c), self.span / 4), self.span / 2, q)

    def rippling(self, steps: tuple[float, float], p: Any, q: Any) -> tuple[Any, Any]:
        """The same for a stretch that ripples, whose w lies between so many steps in x."""
        c = self.quantile(p)
        least, most = (np.clip(own * self.spacing(c), *self.span * RIPPLES) for own in steps)
        return c, _between(least, most, q)


def _between(least: Any, most: Any, q: Any) -> Any:
    return least * (most / least) ** q

"""The posterior of each feature's place and width, where its corrections cannot stand for that.

Laplace's method fails for a feature that is sharper than the rows can follow: a step may lie
anywhere between two rows, or on a thin ridge on which it catches one. So each feature is put on a
grid, with the others held where they are.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.curve import Curve
from bayescurve.models.curves.features import Feature, Features
from bayescurve.models.curves.shapes import SHAPES
from bayescurve.models.selection.design import SUDDEN
from bayescurve.models.selection.pursuit import Pursuit
from bayescurve.models.selection.quantiles import quantiles

WIDTHS, PLACES, ZOOMS = 13, 25, 4
REACH = 5.0  # of the first grid, in the greatest of w, the error of c and the step between the x
DEPTH = 7.0  # nats below its peak, to which a likelihood is followed


@dataclass(frozen=True, eq=False)
class Places:
    """About the features of a curve that `pursuit` has found."""

    pursuit: Pursuit
    curve: Features

    def moved(self, _: Curve) -> list[Curve]:
        return self._variants

    @cached_property
    def _variants(self) -> list[Curve]:
        rigid, errors = self.curve.rigid, self.pursuit.errors(tuple(self._features))
        levels = quantiles(len(rigid))
        drawn = [[own] * len(levels) for own in self._features]
        for j, q in zip(rigid, levels.T, strict=True):
            drawn[j] = self._at_quantiles(j, q, *errors[j])
        return [replace(self.curve, features=own) for own in zip(*drawn, strict=True)]

    @cached_property
    def _features(self) -> list[Feature]:
        return [Feature(*own) for own in self.curve.features]

    def _at_quantiles(self, j: int, q: Floats, c_error: float, w_error: float) -> list[Feature]:
        """That feature at these quantiles of its place, each with a width that goes with it."""
        shape, middle, width = self._features[j]
        w, prior = self._widths(self._features[j], w_error)
        reach = REACH * max(width, width * c_error, self.pursuit.design.spacing(middle))
        ends = np.clip([middle - reach, middle + reach], *self.pursuit.places(shape))
        lower, upper = np.repeat(ends[:, None, None], len(w), axis=1)
        for _ in range(ZOOMS):  # for each width, to the places that matter
            step = (upper - lower) / PLACES
            c = lower + step * (np.arange(PLACES) + 0.5)
            log_likelihood = self._log_likelihood(j, c, w)
            kept = np.where(log_likelihood.max(axis=1) - DEPTH < log_likelihood.T, c.T, np.nan)
            lower = np.maximum(np.nanmin(kept, axis=0)[:, None] - step, lower)
            upper = np.minimum(np.nanmax(kept, axis=0)[:, None] + step, upper)
        mass = np.exp(log_likelihood - log_likelihood.max()) * step * prior
        rising = np.argsort(c, axis=None)
        below = np.cumsum(mass.ravel()[rising])
        chosen = rising[np.searchsorted(below, q * below[-1])]
        return [Feature(shape, c.flat[at], w.flat[at // PLACES]) for at in chosen]

    def _widths(self, feature: Feature, error: float) -> tuple[Floats, Floats]:
        """(W, 1) widths that crowd about the feature's own, and their prior masses.

        ln w is uniform, but half of all steps are jumps, and half of all kinks are corners.
        """
        shape, c, w = feature
        finest, widest = self.pursuit.widths(shape, c)
        if can_be_sudden := shape in ("step", "kink"):
            finest = SUDDEN * self.pursuit.design.spacing(c)
        ends = np.arcsinh(np.log(np.array([finest, widest]) / w) / error)
        points = error * np.sinh(np.linspace(ends[0], ends[1], 2 * WIDTHS + 1))[:, None]
        prior = np.diff(points[::2], axis=0)
        prior[0] += can_be_sudden * prior.sum()
        return w * np.exp(points[1::2]), prior

    def _log_likelihood(self, j: int, c: Floats, w: Floats) -> Floats:
        """With that feature at each c and w, and all heights fitted."""
        pursuit, others = self.pursuit, self._features[:j] + self._features[j + 1 :]

        def column(shape: str, c: Any, w: Any) -> Any:
            return SHAPES[shape].value((pursuit.x - c) / w, np) * pursuit.root

        trend, y = pursuit.off_trend
        basis = np.linalg.qr(np.column_stack([trend, *(column(*own) for own in others)])).Q
        y = y - basis @ (y @ basis)
        own = column(self._features[j].shape, c[..., None], w[..., None])
        own -= own @ basis @ basis.T
        miss = y - own * (own @ y / (np.vecdot(own, own) + 1e-300))[..., None]
        free = len(y) - basis.shape[1] - 1
        return np.asarray(-free / 2 * np.log(np.vecdot(miss, miss) + 1e-300))

"""The data as a model sees them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.linear.reduction import Streamed, Within
from bayescurve.models.transforms import TRANSFORMS


@dataclass(frozen=True, eq=False)
class Rows:
    """Validated rows, with y and its sigmas on the scale that is fitted.

    Attributes
    ----------
    x : (N,) or (N, D); (G, N) for a batch of G curves, as are the next two
    y : (N,)
    sigma : None, (N,) standard deviations of y, or their (N, N) covariance
    x_sigma : None or (N,) standard deviations of x
    log_jacobian
        Σ ln |g′(y)|, which turns a density on the fitted scale into one of the user's y.
    streamed
        Where these rows are only a sample, the reduction of them all.
    blocks
        There, what reads them all again: it runs a job on each block, and joins the lists it gives.
    within
        Where these rows are the means of cells, what else the rows in those hold.
    """

    x: Floats
    y: Floats
    sigma: Floats | None = None
    x_sigma: Floats | None = None
    log_jacobian: Any = 0.0
    streamed: Streamed | None = None
    blocks: "Callable[[Callable[[Rows], list[Any]]], list[Any]] | None" = None
    within: Within | None = None

    def transformed(self, name: str | None) -> Self:
        """With y on another scale, and its sigmas carried there to first order."""
        if name is None:
            return self
        slope, sigma = np.abs(TRANSFORMS[name].slope(self.y)), self.sigma
        if sigma is not None:
            sigma = sigma * (np.outer(slope, slope) if self.has_covariance else slope)
        with np.errstate(divide="ignore"):
            log_jacobian = np.log(slope).sum(axis=-1)
        return replace(
            self, y=TRANSFORMS[name].forward(self.y), sigma=sigma, log_jacobian=log_jacobian
        )

    @property
    def n(self) -> int:
        return int(self.y.shape[-1])

    @property
    def has_covariance(self) -> bool:
        return self.sigma is not None and self.sigma.ndim > self.y.ndim

    @property
    def sd(self) -> Floats:
        """The stated standard deviation of each row, or 1."""
        if self.sigma is None:
            return np.broadcast_to(1.0, self.y.shape)
        return np.sqrt(np.diag(self.sigma)) if self.has_covariance else self.sigma

    @property
    def sigma_follows_y(self) -> bool:
        """Whether the sigmas may have been worked out from the readings, as √y is.

        They then hold the readings' own noise, and y over sigma is smooth however y scatters.
        """
        steps = np.diff(self.sd[np.argsort(np.abs(self.y))])
        return bool(steps.any() and ((steps >= 0).all() or (steps <= 0).all()))

    def take(self, chosen: Any) -> "Rows":
        """Some rows of one curve, or some curves of a batch, to compare models on."""
        sigma, x_sigma = (None if s is None else s[chosen] for s in (self.sigma, self.x_sigma))
        if sigma is not None and self.has_covariance:
            sigma = sigma[:, chosen]
        return Rows(self.x[chosen], self.y[chosen], sigma, x_sigma)

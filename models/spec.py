"""What to fit and how: the validated options of `fit`."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from bayescurve.models.transforms import TRANSFORMS

MAX_ORDER = 100

type Prior = Literal["smooth", "ridge", "flat"]
type SigmaMode = Literal["absolute", "relative", "extra"]
type BasisName = Literal["polynomial", "spline", "fourier"]
type TransformName = Literal["log", "sqrt", "reciprocal"]
type NoiseName = Literal["gaussian", "robust", "varying", "correlated"]
type XPrior = Literal["population", "flat"]
type Engine = Literal["nuts", "exact"]


@dataclass(frozen=True, kw_only=True)
class Spec:
    """The model and the engine.

    Attributes
    ----------
    order
        A fixed order, or None to average over 0…`max_order`.
    alpha, beta
        Precisions in the user's units, or None where they are learned.
    sigma_mode
        How stated sigmas enter, or None where there are none.
    through
        (x₀, y₀), with x₀ as a number on the fit's axis, or a tuple of them for several inputs.
    powers
        The only powers of x in use, rising; the last is the order.
    noise_odds
        If the data chose the noise model, the log odds for it over Gaussian noise.
    x_prior
        The prior on the true x, or None where x has no errors.
    """

    order: int | None = None
    max_order: int = 20
    prior: Prior = "smooth"
    alpha: float | None = None
    beta: float | None = None
    sigma_mode: SigmaMode | None = None
    through: tuple[Any, float] | None = None
    basis: BasisName = "polynomial"
    period: float | None = None
    powers: tuple[int, ...] | None = None
    x_transform: TransformName | None = None
    y_transform: TransformName | None = None
    noise: NoiseName = "gaussian"
    noise_odds: float | None = None
    x_prior: XPrior | None = None
    engine: Engine = "nuts"
    draws: int = 1000
    chains: int = 4
    seed: int = 0
    progress: bool = False

    @property
    def top_order(self) -> int:
        return self.max_order if self.order is None else self.order

    @property
    def orders(self) -> range:
        return range(self.order or 0, self.top_order + 1)

    @property
    def missing_powers(self) -> list[int]:
        return sorted(set(range(self.top_order + 1)) - set(self.powers)) if self.powers else []

    @property
    def anchor(self) -> tuple[Any, float] | None:
        """`through`, with y₀ on the scale that is fitted."""
        if self.through is None:
            return None
        level = TRANSFORMS[self.y_transform].forward(np.array(self.through[1]))
        return self.through[0], float(level)

    @property
    def needs_sampling(self) -> bool:
        """Whether the likelihood has no reduced form, so that a draw costs O(N)."""
        return self.noise in ("robust", "varying") or self.x_prior is not None

    @property
    def learns_alpha(self) -> bool:
        return self.alpha is None and self.prior != "flat"

    @property
    def learns_beta(self) -> bool:
        return self.beta is None and self.sigma_mode in (None, "relative")

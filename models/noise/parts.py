"""The three parts of a noise model, and what each must offer.

    reading = curve + √(variance · σ² · size) · e
    e_i = ρ_i e_(i−1) + √(1 − ρ_i²) · innovation_i

σ is the row's stated sigma or 1, `Size` says how the variance changes from row to row,
`Correlation` gives ρ in order of x, and `Tails` is the distribution of the innovations.

Rows run along the last axis of every array. `v` is x after any transform, and `xp` is `numpy` or
a module like it.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from bayescurve.models.arrays import Flags, Floats
from bayescurve.models.densities import log_normal
from bayescurve.models.kinds import Kind
from bayescurve.models.parameters import Parameter, Values
from bayescurve.models.rows import Rows

MOST_DRAWN, LEAST_DRAWS = 256, 1000  # readings in one mean, and such means


@dataclass(frozen=True, eq=False)
class Part(Kind):
    """A kind of tails, size or correlation, under the name that the option `noise` gives it."""

    kinds: ClassVar[dict[str, Any]] = {}

    # The field of `Noise` that holds it.
    slot: ClassVar[str]
    # These complete "the noise …", and say what residuals should then look like.
    description: ClassVar[str] = ""
    residuals: ClassVar[str] = ""
    # Whether the rows stay Gaussian, with a covariance that is free of the curve.
    reducible: ClassVar[bool] = True
    needs_single_x: ClassVar[bool] = False
    least_rows: ClassVar[int] = 5
    # The rows from which `noise="auto"` weighs it.
    least_rows_to_show: ClassVar[int] = 8

    @classmethod
    def over(cls, v: Floats, rows: Rows) -> Self:
        """The part with its priors scaled to these data."""
        return cls()

    @classmethod
    def could_show(cls, y: Floats) -> Flags:
        """(…) whether `noise="auto"` weighs it for these (…, N) readings."""
        return np.ones(y.shape[:-1], bool)

    def parameters(self) -> tuple[Parameter, ...]:
        return ()

    def detail(self, v: Floats, values: Values, scale: float) -> str:
        """What was learned, as a clause; `v` spans the data, and `scale` is √variance."""
        return ""


class Spread(NamedTuple):
    """Noise of unit scale as a mixture of K parts, in each of S components: (S, K) or (K,).

    `dof` is None where the parts are as Gaussian as the component is.
    """

    weight: Any
    loc: Any
    scale: Any
    dof: Any


class Tails(Part, ABC):
    """The shape of the innovations. `heavy` ones are Gaussian given a precision ω for each row."""

    slot = "tails"
    heavy: ClassVar[bool] = True
    reducible = False

    @abstractmethod
    def log_density(self, miss: Any, precision: Any, values: Values, xp: Any) -> Any:
        """Of the innovations miss · √precision."""

    @abstractmethod
    def distribution(self, pm: Any, mu: Any, sigma: Any, values: Values) -> tuple[Any, ...]:
        """The PyMC class, its keywords, and then any arguments that it takes by position."""

    @property
    def has_gross_errors(self) -> bool:
        return False

    def chance_of_gross(self, squares: Any, values: Values, xp: Any = np) -> Any:
        """The probability that each innovation is a gross error, given its square."""
        return 0 * squares

    def weights(self, squares: Floats, values: Values) -> Floats:
        """The mean of ω given the square of each innovation: the row's weight in least squares."""
        return np.ones_like(squares)

    def precisions(
        self, rng: np.random.Generator, values: Values, size: Any, squares: Floats | None = None
    ) -> Floats:
        """Draws of ω, given the innovations if their squares are known."""
        return np.broadcast_to(1.0, size)

    def draws(self, rng: np.random.Generator, values: Values, size: Any) -> Floats:
        """Of the innovations."""
        return np.asarray(rng.standard_normal(size) / np.sqrt(self.precisions(rng, values, size)))

    def spread(self, count: int, values: Values) -> Spread:
        """Of the mean of `count` innovations."""
        return self._drawn(count, values)

    def _drawn(self, count: int, values: Values, growth: Any = 1.0) -> Spread:
        """Such a mean is Gaussian given the precisions, so those are drawn."""
        components, drawn = len(next(iter(values.values()))), min(count, MOST_DRAWN)
        each = -(-LEAST_DRAWS // components)
        own = {name: value[:, None] for name, value in values.items()}
        omega = self.precisions(np.random.default_rng(0), own, (components, each, drawn))
        total = (1 / omega).sum(axis=-1) * (count / drawn) ** growth
        return Spread(np.full(each, 1 / each), 0.0, np.sqrt(total) / count, None)

    def deviates(self, e: Any, values: Values, xp: Any = np) -> Any:
        """Innovations on a scale where they are symmetric."""
        return e

    def dof(self, values: Values) -> Floats | None:
        """The degrees of freedom, if the bulk is a Student-t."""
        return None

    def information(self, values: Values) -> float:
        """What a row is expected to tell about the curve, as a share of its weight."""
        return 1.0

    def log_spread(self, values: Values, xp: Any) -> Any:
        """ln of the width of the bulk over the scale. Data fix that width whatever the tails."""
        return 0.0

    def outlier_scores(self, squares: Floats, values: Values, ratio: float) -> Floats:
        """The probability that a row's noise is over `ratio` times the scale."""
        rng = np.random.default_rng(0)
        return np.asarray(self.precisions(rng, values, squares.shape, squares) < ratio**-2, float)


class Gaussian(Tails):
    name = "gaussian"
    heavy = False
    reducible = True

    def log_density(self, miss: Any, precision: Any, values: Values, xp: Any) -> Any:
        return log_normal(miss**2 * precision)

    def draws(self, rng: np.random.Generator, values: Values, size: Any) -> Floats:
        return np.asarray(rng.standard_normal(size))

    def distribution(self, pm: Any, mu: Any, sigma: Any, values: Values) -> tuple[Any, ...]:
        return pm.Normal, {"mu": mu, "sigma": sigma}

    def spread(self, count: int, values: Values) -> Spread:
        return Spread(np.ones(1), 0.0, np.full(1, count**-0.5), None)


class Size(Part):
    """The same for every row, unless a subclass says otherwise."""

    slot = "size"
    # Whether it is known only up to a factor, so that the common variance must be learned.
    relative: ClassVar[bool] = False
    # Whether it adds variance of its own to the stated sigmas, which may then be far too small.
    adds_scatter: ClassVar[bool] = False
    # Whether `log_factor` reads the height of the curve, which is None otherwise.
    follows_curve: ClassVar[bool] = False

    def features(self, v: Any, sigma: Any, xp: Any) -> Any:
        """What `log_factor` needs of the rows, worked out once."""
        return sigma

    def log_factor(self, features: Any, curve: Any, values: Values, xp: Any) -> Any:
        """ln of the factor on each row's variance. `curve` is its height at the rows."""
        return 0.0


class Even(Size):
    name = "even"


class Correlation(Part, ABC):
    """Noise that remembers the row before it in x, and no earlier one."""

    slot = "correlation"
    needs_single_x = True

    @abstractmethod
    def decay(self, steps: Any, values: Values, xp: Any) -> Any:
        """−ln ρ between neighbours that are `steps` apart in v."""

    def memory(self, steps: Any, values: Values, xp: Any) -> tuple[Any, Any]:
        """ρ and 1 − ρ² of each of N rows with the one before it, from their N − 1 steps."""
        decay = self.decay(steps, values, xp)
        first = xp.zeros_like(decay.sum(axis=-1, keepdims=True))
        rho, fresh = xp.exp(-decay), -xp.expm1(-2 * decay)
        return xp.concatenate([first, rho], axis=-1), xp.concatenate([first + 1, fresh], axis=-1)


def earlier(values: Any, xp: Any = np, lag: int = 1) -> Any:
    """Each row's value from `lag` rows before. The first rows keep their own."""
    return xp.concatenate([values[..., :lag], values[..., :-lag]], axis=-1)


def innovations(e: Any, rho: Any, fresh: Any, xp: Any = np, lag: int = 1) -> Any:
    """What is new in each row's noise, in units of its own spread."""
    return (e - rho * earlier(e, xp, lag)) / xp.sqrt(fresh)


def given_neighbours(e: Floats, rho: Floats, fresh: Floats) -> tuple[Floats, Floats]:
    """The mean and standard deviation of each e given all the others.

    `fresh` is the variance that each row adds. Only a row's two neighbours matter.
    """
    new = innovations(e, rho, fresh) / np.sqrt(fresh)
    precision = np.broadcast_to(1 / fresh, new.shape).copy()
    precision[..., :-1] += (rho**2 / fresh)[..., 1:]
    new[..., :-1] -= (rho * new)[..., 1:]
    return e - new / precision, precision**-0.5


def along_x(v: Floats, y: Floats) -> Any:
    """The rows in order of x. Ties go by y, so that the order of the table does not matter."""
    return np.lexsort((y, *np.atleast_2d(v.T)))

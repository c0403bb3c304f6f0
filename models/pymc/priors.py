"""The priors on the precisions and the weights, as variables of the current PyMC model.

Those on β and on a free weight are improper. Their density is the engines' own, so that sampling a
model gives the fit's posterior. Forward draws, which no improper prior has, come from the part of
that density where the curve and the noise are of the data's magnitude.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from bayescurve.models.arrays import Floats
from bayescurve.models.densities import log_normal
from bayescurve.models.priors.precisions import ALPHA_SHAPE

NOISE_RANGE = (1e-3, 1.0)  # of forward draws of the noise, as shares of the size of y


def in_double_precision() -> Any:
    """A block in which PyTensor builds float64 graphs, whatever the user's `floatX` is."""
    return pytensor.config.change_flags(floatX="float64")


def double(value: Any) -> Any:
    """PyTensor stores a Python float such as 100.0 in single precision, and then rounds 1/√100."""
    return pt.as_tensor(value, dtype="float64")


def unused(name: str) -> str:
    """This name, unless a parameter of a law has taken it in the current model."""
    return unused(f"{name}_") if name in pm.modelcontext(None).named_vars else name


def alpha_prior(rate: float) -> Any:
    return pm.Gamma("alpha", alpha=double(ALPHA_SHAPE), beta=double(rate))


def beta_prior(power: float, s0: float, scale: float, start: float) -> Any:
    """p(β) ∝ β^(power − 1) exp(−β s₀²/2), where a noise of 1/√β = `scale` is as large as y."""
    least, most = -2 * np.log(scale * np.array(NOISE_RANGE[::-1]))

    def draw(size: Any) -> Any:
        """ln β has an exponential density, whose distribution function is inverted."""
        below = pm.Uniform.dist(size=size)
        if not power:
            return pt.exp(least + below * (most - least))
        return pt.exp(least + pt.log1p(below * np.expm1(power * (most - least))) / power)

    def log_density(beta: Any) -> Any:
        return pt.switch(beta > 0, (power - 1) * pt.log(beta) - beta * double(s0) ** 2 / 2, -np.inf)

    return _positive(unused("beta"), draw, log_density, start)


def half_cauchy_noise(scale: float, start: float) -> Any:
    """β, where 1/√β ~ half-Cauchy(scale)."""

    def log_density(beta: Any) -> Any:
        return (
            pm.logp(pm.HalfCauchy.dist(double(scale)), beta**-0.5) - np.log(2) - 1.5 * pt.log(beta)
        )

    return _positive(
        "beta", lambda size: pm.HalfCauchy.dist(scale, size=size) ** -2, log_density, start
    )


def _positive(name: str, draw: Any, log_density: Any, start: float) -> Any:
    # The start is a support point because PyMC cannot clone a model that sets an `initval`, and
    # `pm.compute_log_likelihood` clones.
    return pm.CustomDist(
        name,
        dist=draw,
        logp=log_density,
        support_point=lambda *_: double(start),
        default_transform=pm.distributions.transforms.log,
        class_name="NoisePrior",
    )


class Standardising(Transform):  # type: ignore[misc]
    """PyMC starts its chains about 1 apart, which in these coordinates is a prior's own width."""

    name = "standardised"
    ndim_supp = 0

    def __init__(self, centre: Any, width: Any) -> None:
        self.centre, self.width = double(centre), double(width)

    def forward(self, value: Any, *inputs: Any) -> Any:
        return (value - self.centre) / self.width

    def backward(self, value: Any, *inputs: Any) -> Any:
        return self.centre + self.width * value

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return pt.zeros_like(value) + pt.log(self.width)


class Whitening(Transform):  # type: ignore[misc]
    """Coordinates in which the posterior of the weights is about standard normal, whatever α is.

    They change how easily a sampler or an optimiser moves, and not the density. With
    w = offset + directions·u, that posterior is about u ~ N(pull/p, 1/p), p = s2 + α·penalised.
    A direction that a constraint has fixed gets no coordinate.
    """

    name = "whitened"
    ndim_supp = 1

    def __init__(
        self,
        offset: Floats,
        directions: Floats,
        penalised: Floats,
        s2: Floats,
        near: tuple[Floats, float],
    ) -> None:
        """`near` holds the weights that are likeliest at some α, and that α."""
        self.offset, self.directions, self.penalised, self.s2 = offset, directions, penalised, s2
        lengths = np.linalg.norm(directions, axis=0)
        self.inverse = np.linalg.pinv(directions / lengths, rtol=0) / lengths[:, None]
        self.pull = self.along(near[0]) * (s2 + near[1] * penalised)

    def along(self, w: Any) -> Any:
        """u."""
        return (w - self.offset) @ self.inverse.T

    def _precision(self, inputs: tuple[Any, ...]) -> Any:
        # The inputs of a `CustomDist` are its size, then its parameters.
        return self.s2 + inputs[1] * self.penalised

    def forward(self, value: Any, *inputs: Any) -> Any:
        precision = self._precision(inputs)
        return (self.along(value) - self.pull / precision) * pt.sqrt(precision)

    def backward(self, value: Any, *inputs: Any) -> Any:
        precision = self._precision(inputs)
        return (
            self.offset + (self.pull / precision + value / pt.sqrt(precision)) @ self.directions.T
        )

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return -pt.log(self._precision(inputs)).sum(axis=-1) / 2


def weights_prior(name: str, dim: str, alpha: Any, axes: Whitening, spread: float) -> Any:
    """u ~ N(0, I/α) along the penalised directions, and flat along the others.

    Forward draws along a flat one lie about `spread` from where the data put it.
    """
    penalised, flat = axes.penalised, 1 - axes.penalised
    about = flat * axes.pull / np.where(flat, axes.s2, 1.0)

    def draw(alpha: Any, size: Any) -> Any:
        u = pm.Normal.dist(about, penalised / pt.sqrt(alpha) + flat * spread)
        return axes.offset + u @ axes.directions.T

    def log_density(w: Any, alpha: Any) -> Any:
        each = log_normal(alpha * axes.along(w) ** 2) + pt.log(alpha) / 2
        return (penalised * each).sum(axis=-1)

    return pm.CustomDist(
        name,
        double(alpha),
        dist=draw,
        logp=log_density,
        support_point=lambda w, size, alpha: axes.backward(0 * penalised, size, alpha),
        signature="()->(k)",
        default_transform=axes,
        dims=dim,
        class_name="WeightPrior",
    )

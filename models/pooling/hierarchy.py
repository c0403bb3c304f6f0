"""The hierarchical model of G groups that have one kind of curve and one noise.

The numbers of group g's curve are  offset + axes·p_g.  They are its weights or, for a law, the z of
each θ and then the weights. The first m coordinates of p vary, and the rest are common:

    p_g = μ + (d_g, 0),     μ ~ N(0, diag(mean_sd²)),     d_g ~ N(0, Σ),     Σ⁻¹ ~ Wishart(ν, Ψ⁻¹).

With ν near m − 1, the mean of precise groups has the classical Student-t interval. Ψ is the
covariance of one group's own estimate, which keeps Σ from collapsing where the data cannot see it.
Groups that only share parameters have μ held at 0 and Σ held at their vague prior.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.curves.law import Law
from bayescurve.models.laws.form import Form
from bayescurve.models.laws.priors import with_drift
from bayescurve.models.model import Model
from bayescurve.models.parameters import Parameter, Values, values_at
from bayescurve.models.posterior.components import Components

SPARE_DOF = 0.1  # ν − (m − 1), which makes the prior proper
HELD = 1e6  # a precision, or degrees of freedom, by which a prior holds its value
WIDEST = 100.0  # the log of a factor
STEP = 1e-6  # of the differences that give the slopes of a law


@dataclass(frozen=True, eq=False)
class Layout:
    """Which numbers of the curve vary between the groups, and their vague priors.

    Attributes
    ----------
    offset, axes, breadth : (R,), (R, K) and (K,)
        A priori each coordinate of one curve alone would be N(0, breadth²).
    varying
        m.
    pooled
        Whether the groups come from a population, or are independent but for what they share.
    knees
        Of a law: each weight is knee·sinh(number/knee), so beyond its knee it varies by factors.
    referred
        Pairs of the position of a weight and one row's x. What varies in its place is the height
        of its term there.
    """

    model: Model
    order: int
    offset: Floats
    axes: Floats
    breadth: Floats
    varying: int
    pooled: bool
    knees: Floats | None = None
    referred: tuple[tuple[int, Floats], ...] = ()

    @property
    def size(self) -> int:
        return len(self.breadth)

    @property
    def mean_sd(self) -> Floats:
        is_held = (np.arange(self.size) < self.varying) & (not self.pooled)
        return np.where(is_held, HELD**-0.5, self.breadth)

    @property
    def dof(self) -> float:
        return self.varying - 1 + SPARE_DOF if self.pooled else HELD

    @property
    def plausible(self) -> float:
        """The most that Ψ lets a coordinate vary. A law is far from linear over its vague prior."""
        return 0.1 if isinstance(self.model.curve, Law) else 1.0

    def heights(self, x: Floats) -> "Heights":
        curve = self.model.curve
        if isinstance(curve, Law):
            inputs = curve.form.split(x)
            return LawHeights(
                curve.form, curve.priors(), inputs, self.axes, self.knees, self.referred
            )
        columns = curve.columns(x)
        return LinearHeights(columns @ self.offset, columns @ self.axes)

    def numbers(self, p: Floats) -> Floats:
        """(…, R) the z of each θ, and then the weights."""
        numbers = self.offset + p @ self.axes.T
        if self.knees is not None:
            weights = numbers[..., len(self.offset) - len(self.knees) :]
            terms = terms_at(self.model.curve, self.referred, numbers)
            # Among few groups, the widest draws of a new one would overflow.
            bent = np.clip(weights / self.knees, -WIDEST, WIDEST)
            terms = np.copysign(np.maximum(np.abs(terms), np.exp(-2 * WIDEST)), terms)
            weights[:] = self.knees * np.sinh(bent) / terms
        return numbers

    def coordinates(self, numbers: Floats) -> Floats:
        """The inverse of `numbers`, for a law."""
        assert self.knees is not None
        theta, weights = np.split(numbers, [len(self.offset) - len(self.knees)], axis=-1)
        heights = weights * terms_at(self.model.curve, self.referred, numbers)
        bent = np.concatenate([theta, self.knees * np.arcsinh(heights / self.knees)], axis=-1)
        return np.asarray(np.linalg.solve(self.axes, bent.T).T)

    def components(self, p: Floats, variance: Floats, noise: Values) -> Components:
        """The curves with these (S, K) coordinates."""
        curve, numbers = self.model.curve, self.numbers(p)
        theta = with_drift(curve.parameters(), values_at(curve.parameters(), numbers))
        weights, own = np.ones((len(p), curve.size)), numbers[:, len(theta) :]
        weights[:, : own.shape[1]] = own  # that of a law's offset stays 1
        order: Ints = np.full(len(p), self.order)
        return Components.of_draws(self.model, order, weights, variance, {**theta, **noise})


@dataclass(frozen=True, eq=False)
class LinearHeights:
    """The curve at N rows, from the (…, N, K) coordinates that each row's group has."""

    offset: Any
    columns: Any

    strides = (1.0,)  # a step of Gauss and Newton lands on the mode

    def at(self, p: Any, xp: Any = np) -> Any:
        return self.offset + (self.columns * p).sum(axis=-1)

    def slopes(self, p: Floats) -> Floats:
        return np.asarray(self.columns)


@dataclass(frozen=True, eq=False)
class LawHeights:
    """The same for a law, whose offset is 0."""

    form: Form
    priors: tuple[Parameter, ...]
    inputs: tuple[Any, ...]
    axes: Any
    knees: Any
    referred: tuple[tuple[int, Any], ...]

    strides = (1.0, 0.4, 0.1, 0.02, 0.0)

    def at(self, p: Any, xp: Any = np) -> Any:
        numbers = p @ self.axes.T
        theta = _theta(self.priors, numbers, xp)
        own = self.knees * xp.sinh(numbers[..., len(theta) :] / self.knees)
        values = theta | {name: own[..., j] for j, name in enumerate(self.form.linear)}
        for j, x in self.referred:
            name = self.form.linear[j]
            values[name] = values[name] / _column(self.form, j, x, theta, xp)
        return self.form.evaluate((self.form.node,), self.inputs, values, xp)[0]

    def slopes(self, p: Floats) -> Floats:
        steps = STEP * np.eye(p.shape[-1])[:, None]
        return np.asarray(np.nan_to_num(self.at(p + steps) - self.at(p - steps)).T / (2 * STEP))


def terms_at(law: Any, referred: tuple[tuple[int, Floats], ...], numbers: Floats) -> Floats:
    """(…, K) each column of a law at the x to which it is referred, and 1 for the rest."""
    theta = _theta(law.priors(), numbers[..., None, :], np)
    terms = np.ones((*numbers.shape[:-1], len(law.form.linear)))
    for j, x in referred:
        terms[..., j] = _column(law.form, j, x, theta, np)[..., 0]
    return terms


def _theta(priors: tuple[Parameter, ...], numbers: Any, xp: Any) -> Any:
    own = {prior.name: prior.value(numbers[..., j], xp) for j, prior in enumerate(priors)}
    return with_drift(priors, own, xp)


def _column(form: Form, j: int, x: Any, theta: Any, xp: Any) -> Any:
    return form.evaluate((form.columns[j],), form.split(x), theta, xp)[0]


type Heights = LinearHeights | LawHeights

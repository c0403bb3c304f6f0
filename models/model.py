"""A model: the curve, the prior on its weights, and the noise."""

from dataclasses import dataclass, replace
from typing import Any, Self

from bayescurve.models.curves.curve import Curve
from bayescurve.models.curves.law import Law
from bayescurve.models.noise.noise import Noise
from bayescurve.models.parameters import Parameter
from bayescurve.models.priors.weights import Prior
from bayescurve.models.rows import Rows


@dataclass(frozen=True, eq=False)
class Model:
    """t = Σ wⱼ φⱼ(x; θ) + noise. Engines, answers and checks learn all about it from its parts."""

    curve: Curve
    prior: Prior
    noise: Noise

    @property
    def order(self) -> int | None:
        """The fixed order, or None where orders are averaged."""
        return None if self.prior.averaged else self.curve.order

    @property
    def orders(self) -> range:
        return self.prior.orders(self.curve)

    def parameters(self) -> tuple[Parameter, ...]:
        """All that is unknown besides the weights, α and β: the curve's first."""
        return self.curve.parameters() + self.noise.parameters()

    def with_orders(self, top: int, *, averaged: bool) -> Self:
        """With all the terms up to another order."""
        prior = replace(self.prior, averaged=averaged, powers=None)
        return replace(self, curve=replace(self.curve, order=top), prior=prior)

    def to_pymc(self, rows: Rows, guide: Any = None) -> Any:
        """The ordinary `pm.Model` of these rows. See `models.pymc.model` for it and for `guide`."""
        if isinstance(self.curve, Law):
            from bayescurve.models.pymc import law

            return law.build(self.curve, self.prior, self.noise, rows, guide)
        from bayescurve.models.pymc.model import build

        return build(self.curve, self.prior, self.noise, rows, guide)

"""What solving a problem gives, whichever engine did it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.model import Model
from bayescurve.models.posterior.average import Average
from bayescurve.models.posterior.components import Components
from bayescurve.models.posterior.posterior import Posterior


@dataclass(frozen=True, eq=False)
class Draws:
    """Joint posterior draws, chain after chain.

    Attributes
    ----------
    points
        The weights, order and noise of every draw.
    variables
        (chain, draw, …) of all else that the likeliest model learned, in the user's units.
    stats
        (chain, draw) of the sampler's statistics; empty for the exact engine's independent draws.
    attempts
        The runs that the sampler needed.
    leading : (draws, k) or None
        Beside each draw, weights of the likeliest order, where no closed form can supply them.
    """

    points: Posterior
    chains: int
    variables: dict[str, Any]
    stats: dict[str, Any] = field(default_factory=dict)
    attempts: int = 1
    leading: Floats | None = None


@dataclass(frozen=True, eq=False)
class Mode:
    """The MAP of the likeliest order: the mode of w given the likeliest α and β.

    Attributes
    ----------
    point
        Its weights and noise, as one draw.
    alpha, beta
        In the user's units; the smooth prior's α has none. Under a flat prior α is 0.
    shape
        Which of the curve's `prior_roots` the smooth prior has; otherwise 0.
    effective_terms
        How many of the weights the data determine: F + Σ s²/(s² + λ).
    """

    point: Components
    alpha: float
    beta: float
    shape: int
    effective_terms: float


@dataclass(frozen=True, eq=False)
class Solution:
    """A posterior and what comes with it. Draws and the mode are made when first asked for.

    Attributes
    ----------
    exact
        The same posterior with the leading model by quadrature, where that is possible.
    order_probs : (…, top order + 1)
        Within the likeliest model, to which `scale`, `rounding_sd` and the mode belong as well.
    log_evidence
        None under a prior that has none.
    scale
        The size of y that the prior refers to.
    rounding_sd
        The noise level at which nothing but rounding has been seen, as a multiple of stated sigmas.
    whole_leading
        All the draws of the leading model, where `posterior` holds only its share of them.
    """

    posterior: Posterior
    exact: Posterior | None
    order_probs: Floats
    log_evidence: Any
    scale: float
    rounding_sd: float
    make_draws: Callable[[], Draws]
    make_mode: Callable[[], Mode]
    whole_leading: Components | None = None

    @property
    def leading(self) -> Components:
        """The posterior of the model that the coefficients and the equation describe."""
        first: Components = self.whole_leading or self.posterior.parts[0]
        return first

    @property
    def model(self) -> Model:
        return self.leading.model

    @property
    def order(self) -> int:
        return int(self.order_probs.argmax())

    @cached_property
    def draws(self) -> Draws:
        return self.make_draws()

    @cached_property
    def mode(self) -> Mode:
        return self.make_mode()


def average(ranked: Sequence[Solution], shares: Floats, seed: int) -> Solution:
    """Several models as one, with these probabilities. The first leads, and lends its evidence."""
    first = ranked[0]
    if len(ranked) == 1:
        return first
    others = [own.leading for own in ranked[1:]]
    mixed = replace(
        first,
        posterior=Average.of([first.leading, *others], shares),
        exact=first.exact and Average.of([first.exact.parts[0], *others], shares),
        make_draws=partial(_mixed_draws, ranked, shares, seed),
    )
    if not any(own.posterior.is_draws for own in ranked):
        return mixed
    # Draws and closed forms do not mix, so all become draws.
    drawn = mixed.draws
    return replace(
        mixed,
        posterior=drawn.points,
        whole_leading=first.leading,
        make_draws=partial(replace, drawn),
    )


def _mixed_draws(ranked: Sequence[Solution], shares: Floats, seed: int) -> Draws:
    """Each draw is that of one model at the same place in its chain."""
    draws = [own.draws for own in ranked]
    count = len(draws[0].points.weight)
    source = np.random.default_rng([seed, 5]).choice(len(draws), count, p=shares)
    source[0] = 0  # the leading model stays the first, however small its share
    pooled = Average.of([own.points.parts[0] for own in draws], np.ones(len(draws)))
    stats = dict(draws[0].stats)
    if stats:
        stats["diverging"] = np.any([own.stats["diverging"] for own in draws if own.stats], axis=0)
    return replace(draws[0], points=pooled.take(source * count + np.arange(count)), stats=stats)

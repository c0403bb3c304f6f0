"""The posterior of the precisions, with the weights integrated out.

For one candidate, with m the rows left over by its flat directions and λ = α/β,

    p(y | α, β) ∝ β^(m/2) · Π_i (1 + s_i²/λ)^(−½) · exp(−β Q/2),   Q = rss + Σ_i z_i²/(1 + s_i²/λ).

One unknown is enough: t = ln λ. A fixed α or β gives the other. If both are learned, β given λ
has a Gamma distribution, and its integral is the integrand at its peak times a constant.
"""

from dataclasses import dataclass, replace
from math import lgamma
from typing import Any

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.linear.spectrum import Spectrum


@dataclass(frozen=True, eq=False)
class Marginal:
    """All that p(t, candidate | y) depends on.

    For a batch of G curves the arrays have a leading axis of G, and `beta_base` may be (G, 1).

    Attributes
    ----------
    s2, z2 : (C, P)
        s² and z² of the directions that have a prior.
    rss : (C,)
        Includes s₀² from the prior on β.
    log_weight : (C,)
    beta_power
        The power of β from the likelihood and from its own prior on ln β.
    alpha_shape, alpha_rate
        Of the Gamma prior on α; both 0 if α is fixed.
    beta_shape
        Of β given λ, if both precisions are learned; otherwise 0.
    beta_base, beta_slope
        Otherwise ln β = beta_base + beta_slope · t.
    above : (C, P) or None
        As in `Spectrum`. With it, only `table` gives the density.
    """

    s2: Any
    z2: Any
    rss: Any
    log_weight: Any
    beta_power: Any
    alpha_shape: Any
    alpha_rate: Any
    beta_shape: Any
    beta_base: Any
    beta_slope: Any
    above: Floats | None = None

    def take(self, chosen: Any) -> "Marginal":
        """With only some of the candidates, and only the directions that those use."""
        s2, z2 = self.s2[..., chosen, :], self.z2[..., chosen, :]
        above = None if self.above is None else self.above[..., chosen, :]
        used = (s2 + z2).any(axis=tuple(range(s2.ndim - 1)))
        own = np.s_[..., : np.flatnonzero(used).max(initial=0) + 1]
        rss, log_weight = self.rss[..., chosen], self.log_weight[..., chosen]
        above = None if above is None else above[own]
        return replace(self, s2=s2[own], z2=z2[own], rss=rss, log_weight=log_weight, above=above)

    def evaluate(self, t: Any, xp: Any = np, beyond_peak: Any = 0.0) -> tuple[Any, Any]:
        """ln p(y, t, ln β, candidate), and that ln β; `t` broadcasts against (C,).

        If both precisions are learned, ln β lies `beyond_peak` from its likeliest value given t.
        `xp` is `numpy` or `tape.functions`, so that both engines integrate this one formula.
        """
        inflation = 1 + self.s2 * (1 / xp.exp(t))[..., None]
        sums = (self.z2 / inflation).sum(axis=-1), xp.log(inflation).sum(axis=-1)
        return self._from_sums(t, *sums, xp, beyond_peak)

    def _from_sums(
        self, t: Any, misfit: Any, log_det: Any, xp: Any = np, beyond_peak: Any = 0.0
    ) -> tuple[Any, Any]:
        """Given Σ z²/(1 + s²/λ) and Σ ln(1 + s²/λ)."""
        # β multiplies half of Q in the likelihood, and the rate of α = λβ in its prior.
        rate = (self.rss + misfit) / 2 + self.alpha_rate * xp.exp(t)
        if self.beta_shape:  # β is likeliest at beta_shape/rate
            log_beta = np.log(self.beta_shape) + beyond_peak - xp.log(rate)
            cost = self.beta_shape * xp.exp(beyond_peak)
        else:
            log_beta = self.beta_base + self.beta_slope * t
            cost = rate * xp.exp(log_beta)
        of_beta = (self.beta_power + self.alpha_shape) * log_beta - cost
        return of_beta - log_det / 2 + self.log_weight + self.alpha_shape * t, log_beta

    def table(self, t: Floats) -> Floats:
        """(T, C) of ln p(y, t, candidate). For a batch, t is (T, G) and the table (T, G, C)."""
        with np.errstate(over="ignore", divide="ignore"):  # far from the peak it is rightly −∞
            if self.above is None and self.s2.shape[-1] == 1:  # not worth loading Numba for
                return np.asarray(self.evaluate(t[..., None])[0])
            from bayescurve.models.linear.bidiagonal import sums

            above = 0 * self.s2 if self.above is None else self.above
            found, density = list(sums(self.s2, above, self.z2, np.exp(t))), self
            if self.rss.ndim == 2 and len(self.rss) > self.rss.shape[1]:
                # NumPy's inner loops should run over the many curves, and not the few candidates.
                rss, log_weight, *found = map(_by_columns, (self.rss, self.log_weight, *found))
                density = replace(self, rss=rss, log_weight=log_weight)
            return np.asarray(density._from_sums(t[..., None], *found)[0])


def _by_columns(table: Floats) -> Floats:
    """The same values, with each column in one piece in memory."""
    return np.ascontiguousarray(table.mT).mT


@dataclass(frozen=True)
class Precisions:
    """α and β in the units of the reduced data: each a value, or None and a prior.

    The priors are α ~ Gamma(alpha_shape, alpha_rate) and p(β) ∝ β^(beta_shape − 1) exp(−β s₀²/2).
    `beta` and `s0` are numbers, or (G, 1) for a batch.
    """

    alpha: float | None
    beta: Any
    alpha_shape: float
    alpha_rate: float
    beta_shape: float
    s0: Any


def marginal(spectrum: Spectrum, n: int, prior: Precisions) -> tuple[Marginal, Any]:
    """The marginal density of `n` rows, and a constant left out of it to keep its digits."""
    # One padded direction keeps the arrays from being empty under a flat prior.
    padding, own = np.zeros((*spectrum.rss.shape, 1)), np.s_[..., spectrum.n_flat :]
    s2, z2 = (np.concatenate([a[own] ** 2, padding], axis=-1) for a in (spectrum.s, spectrum.z))
    power, rss = (n - spectrum.n_flat) / 2, spectrum.rss
    constant = -power * np.log(2 * np.pi)
    shape = rate = beta_shape = base = slope = 0.0
    if prior.alpha is None:
        shape, rate = prior.alpha_shape, prior.alpha_rate
        constant += shape * np.log(rate) - lgamma(shape)
    if prior.beta is not None:
        least = each_curve(rss.min(axis=-1))
        base, constant = np.log(prior.beta), constant - prior.beta * least / 2
        rss = rss - least + 1e-300
    else:
        power, rss = power + prior.beta_shape, rss + prior.s0**2
        if prior.alpha is None:
            beta_shape = power + shape
            constant += lgamma(beta_shape) + beta_shape * (1 - np.log(beta_shape))
        else:
            base, slope = np.log(prior.alpha), -1.0
    above = None if spectrum.above is None else np.concatenate([spectrum.above[own], padding], -1)
    density = Marginal(
        s2, z2, rss, spectrum.log_weight, power, shape, rate, beta_shape, base, slope, above
    )
    return density.take(slice(None)), constant


def each_curve(value: Any) -> Any:
    """A number for a single curve; for a batch, (G, 1), which broadcasts against the candidates."""
    return value[:, None] if np.ndim(value) else float(value)

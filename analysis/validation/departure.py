"""The evidence that the data depart from their law, smoothly along x.

A law's own evidence rests on vague priors, so it is held against itself plus a smooth departure,
where those priors cancel. To first order the law can take up any part of the residuals r along its
derivatives. With the rest diagonalised, a departure of size τ, in units of the noise, has

    p(r | τ) ∝ Πᵢ (1 + τ²sᵢ²)^(−½) · (|r|² − Σᵢ zᵢ² τ²sᵢ²/(1 + τ²sᵢ²))^(−m/2)

for m spare rows and a noise of any level. The departure is smooth in the rank of x, so a series
of dilutions is treated as an even grid is. Or it is the law's second derivative by one θ, which is
what a mixture of values of that θ adds: two phases, two sites, or two peaks close together.

Few rows can give only modest odds however plain the departure, so the odds are judged by how often
pure noise reaches them.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.polynomial import Polynomial
from bayescurve.models.curves.surface import Surface
from bayescurve.models.densities import log_sum_exp
from bayescurve.models.laws.form import Form
from bayescurve.models.laws.formula import derivative

ORDER, SURFACE_ORDER = 16, 3
SIZES = np.geomspace(0.3, 300, 10)[:, None]  # τ, all equally likely
MIXTURES = 0.25  # the prior probability of all the second derivatives together
SIMULATIONS, AT_A_TIME = 1999, 100
CURVES = 8  # at a time, whose simulations stay in cache


def smooth_columns(x: Floats) -> tuple[Floats, Floats]:
    """(K, N) columns in the ranks of x, and (shapes, K, K) roots of priors on their weights."""
    ranks = [np.unique(own, return_inverse=True)[1] for own in np.atleast_2d(x.T)]
    tops = tuple(float(own.max()) for own in ranks)
    if x.ndim == 1:
        curve, at = Polynomial(0.0, tops[0], ORDER), ranks[0]
        return curve.columns(at.astype(float)).T[1:], curve.prior_roots()
    surface = Surface((0.0,) * len(tops), tops, SURFACE_ORDER if len(tops) < 8 else 2)
    return surface.columns(np.transpose(ranks).astype(float)).T[1:], surface.prior_roots()


def second_derivatives(form: Form, x: Floats, values: Mapping[str, Any]) -> Floats:
    """(…, D, N) of the law, by each θ."""
    nodes = tuple(derivative(derivative(form.node, name), name) for name in form.theta)
    return form.table(nodes, x, values)


def chance(
    residual: Floats,
    slopes: Floats,
    bends: Floats,
    columns: Floats,
    roots: Floats,
    above: float = 1.0,
) -> Floats:
    """(G,) that noise alone gives as much evidence; NaN if no row is spare.

    The (G, N) residuals, the (G, P, N) first and (G, D, N) second derivatives, and the (G, K, N)
    columns are all whitened. A chance that is sure to be `above` some limit is only roughly right.
    """
    _, sizes, tangent = np.linalg.svd(_unit(slopes), full_matrices=False)
    tangent = tangent * (sizes > 1e-10)[..., None]
    (count, n), whole = residual.shape, np.linalg.norm(columns, axis=(1, 2), keepdims=True)
    spare, found = n - int((sizes > 1e-10).sum(axis=1).max()), np.full(count, np.nan)
    if spare < 2:
        return found
    r, bent, left = (
        own - own @ tangent.mT @ tangent
        for own in (residual[:, None], _unit(bends), columns / whole)
    )
    bent = _unit(bent) * (np.linalg.norm(bent, axis=-1, keepdims=True) > 1e-8)
    basis = _orthonormal(np.concatenate([left, bent], axis=1), spare)
    # Each departure has a mean square of 1 over the rows where τ is 1.
    lengths = np.linalg.norm(roots.mT @ (columns / whole)[:, None], axis=(2, 3), keepdims=True)
    kinds = [_Kind(np.sqrt(n) / lengths * ((basis @ left.mT)[:, None] @ roots), 1 - MIXTURES)]
    if bends.shape[1]:
        kinds.append(_Kind(np.sqrt(n) * (bent @ basis.mT)[..., None], MIXTURES))

    def evidence(curves: Any, along: Floats) -> Floats:
        odds = [kind.log_odds(curves, along, spare) for kind in kinds]
        return np.asarray(log_sum_exp(np.concatenate(odds, axis=-1)))

    live = np.flatnonzero(np.linalg.norm(left, axis=(1, 2)) > 1e-8)
    seen, reached = evidence(slice(None), _unit(r) @ basis.mT), np.ones(count)
    noise = _directions(basis.shape[1], spare)
    for start in range(0, SIMULATIONS, AT_A_TIME):
        if not len(live):
            break
        some = noise[None, start : start + AT_A_TIME]
        for own in np.split(live, range(CURVES, len(live), CURVES)):
            reached[own] += (evidence(own, some) >= seen[own]).sum(axis=1)
        found[live] = reached[live] / (1 + start + some.shape[1])
        live = live[reached[live] <= above * (SIMULATIONS + 1)]
    return found


class _Kind:
    """J departures that share a prior `probability`, by (G, J, B, ·) roots of their covariance."""

    def __init__(self, roots: Floats, probability: float) -> None:
        self.axes, s, _ = np.linalg.svd(roots, full_matrices=False)
        gain = (SIZES * s[:, :, None]) ** 2
        self.shrinkage = (gain / (1 + gain)).mT
        log_prior = np.log(probability / roots.shape[1])
        self.log_factor = log_prior - np.log1p(gain).sum(axis=-1)[:, :, None] / 2

    def log_odds(self, curves: Any, along: Floats, spare: int) -> Floats:
        """(g, S, J·τ) for (g, S, B) residuals of length 1."""
        explained = (along[:, None] @ self.axes[curves]) ** 2 @ self.shrinkage[curves]
        odds = self.log_factor[curves] - spare / 2 * np.log(np.maximum(1 - explained, 1e-16))
        return np.concatenate(np.moveaxis(odds, 1, 0), axis=-1)


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-300))


def _orthonormal(rows: Floats, most: int) -> Floats:
    """(G, B, N) a basis of their span, padded with zeros. It is the same in any order of N."""
    squares, axes = np.linalg.eigh(rows @ rows.mT)
    squares, axes = squares[:, : -most - 1 : -1], axes[..., : -most - 1 : -1]
    kept = np.sign(axes.sum(axis=1)) * (squares > 1e-12 * squares[:, :1])
    return np.asarray(_unit(axes.mT @ rows) * kept[..., None])


@lru_cache(maxsize=16)
def _directions(count: int, spare: int) -> Floats:
    """(simulations, count) the leading coordinates of random unit vectors in `spare` dimensions."""
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((SIMULATIONS, count))
    squares = np.vecdot(noise, noise) + 2 * rng.standard_gamma((spare - count) / 2, SIMULATIONS)
    return np.asarray(noise / np.sqrt(squares)[:, None])

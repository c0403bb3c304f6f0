"""Diagonalise each candidate, so that its weights become independent given α and β.

Along direction i the data say z_i ~ N(s_i u_i, 1/β) and the prior says u_i ~ N(0, 1/α), so

    u_i | α, β ~ N(s_i z_i / (s_i² + λ),  1 / (β (s_i² + λ))),     λ = α/β,

and w = offset + Σ_i direction_i u_i. The leading F directions have a flat prior: λ is 0 for them.
"""

from dataclasses import dataclass, fields, replace
from itertools import groupby
from typing import Any

import numpy as np

from bayescurve.models.arrays import EPS, Floats, Ints
from bayescurve.models.errors import InputError
from bayescurve.models.priors.candidates import Candidates, jacobi_svd

WORST_CONDITION = 1e-3 / EPS  # of the columns that have a flat prior
FEW_COLUMNS = 12  # up to which rotations are quicker than LAPACK on a batch


@dataclass(frozen=True, eq=False)
class Spectrum:
    """C candidates, each given the data. Padded directions have s = z = 0 and no length.

    For a batch of G curves, `log_weight`, `directions`, `s`, `z`, `rss` and `setting` have a
    leading axis of G.

    Attributes
    ----------
    n_flat
        F.
    order, shape : (C,)
    log_weight : (C,)
        The log prior of the candidate, and the terms of its evidence that are free of α and β.
    offset : (C, R)
    directions : (C, R, F + P)
    s, z : (C, F + P)
    rss : (C,)
        The sum of squares that no direction explains.
    setting : (C,)
        Where a parameter of the curve or the noise is summed out on a grid, the candidate's z.
    above : (C, F + P) or None
        Where only the evidence is wanted, there are no directions, and s is the diagonal of a
        `bidiagonal` matrix that has these entries above it.
    """

    n_flat: int
    order: Ints
    shape: Ints
    log_weight: Floats
    offset: Floats
    directions: Floats
    s: Floats
    z: Floats
    rss: Floats
    setting: Floats
    above: Floats | None = None

    def take(self, chosen: Any) -> "Spectrum":
        own = {name: getattr(self, name)[chosen] for name in _PER_CANDIDATE}
        return replace(self, above=None if self.above is None else self.above[chosen], **own)

    def conditional(self, chosen: Any, lam: Floats) -> tuple[Floats, Floats]:
        """The mean of u, and its standard deviation at β = 1: both (…, n, F + P)."""
        s, is_penalised = of_chosen(self.s, chosen), np.arange(self.s.shape[-1]) >= self.n_flat
        precision = s**2 + np.where(is_penalised, lam[..., None], 0.0)
        return s * of_chosen(self.z, chosen) / precision, 1 / np.sqrt(precision)


_PER_CANDIDATE = [field.name for field in fields(Spectrum)][1:-1]


def of_chosen(values: Floats, chosen: Ints) -> Floats:
    """The (C, …) values at (n,) candidates; for a batch, the (G, C, …) values at (G, n) of them."""
    if chosen.ndim == 1:
        return values[chosen]
    first = values.shape[1] * np.arange(len(chosen))[:, None]
    of_all = values.reshape(values.shape[0] * values.shape[1], *values.shape[2:])
    return np.asarray(of_all.take(first + chosen, axis=0))


def join(spectra: list[Spectrum]) -> Spectrum:
    """One list of candidates from several."""
    parts = {name: np.concatenate([getattr(s, name) for s in spectra]) for name in _PER_CANDIDATE}
    return replace(spectra[0], **parts)  # type: ignore[arg-type]


def diagonalise(r: Floats, prior: Candidates, for_evidence: bool = False) -> Spectrum:
    """Combine reduced data, or a stack of them, with each candidate prior.

    A spectrum that is only `for_evidence` has no directions.
    """
    size, n_flat = r.shape[-1] - 1, prior.flat.shape[1]
    pivots = r[..., :size] @ prior.flat[:size]
    if n_flat > 1 or pivots[..., 1:, :].any():  # a free level is the first row of R as it is
        rotation, pivots = np.linalg.qr(pivots, "complete")
        r = rotation.mT @ r
    pivots, rotated = pivots[..., :n_flat, :], r[..., None, :, :]
    if n_flat > 1 and (np.linalg.cond(pivots) > WORST_CONDITION).any():
        raise InputError(
            f"a flat prior needs at least as many well-separated values of x as terms ({n_flat}): "
            "lower the order, or use the default prior"
        )
    target = rotated[..., size] - prior.offset[:, :size] @ r[..., :size].mT
    design = rotated[..., :size] @ prior.loadings[:, :size]
    *count, _, width = design.shape
    s, z = np.zeros((2, *count, n_flat + width))
    s[..., :n_flat], z[..., :n_flat] = 1.0, target[..., :n_flat]
    directions = np.zeros((*count, 0 if for_evidence else len(prior.flat), n_flat + width))
    if not for_evidence:
        # The flat directions follow the others so as to keep their own rows fitted exactly.
        directions[..., :n_flat] = flat = (prior.flat @ np.linalg.inv(pivots))[..., None, :, :]
        directions[..., n_flat:] = prior.loadings - flat @ design[..., :n_flat, :]

    log_volume = np.log(np.abs(np.linalg.diagonal(pivots))).sum(axis=-1, keepdims=True)
    design, residual = design[..., n_flat:, :], target[..., n_flat:].copy()
    if for_evidence and width and not prior.graded:
        from bayescurve.models.linear.bidiagonal import bidiagonalise

        above, batch = np.zeros_like(s), (-1, *design.shape[-3:])
        *parts, rss = bidiagonalise(design.reshape(batch), residual.reshape(batch[:-1]), prior.rank)
        for whole, part in zip((s, above, z), parts, strict=True):
            whole[..., n_flat:] = part.reshape(*count, width)
        rss = rss.reshape(count)
    else:
        _rotate(design, residual, prior, *(own[..., n_flat:] for own in (s, z, directions)))
        above, rss = None, np.vecdot(residual, residual)
    candidates = n_flat, prior.order, prior.shape, prior.log_prior - log_volume, prior.offset
    return Spectrum(*candidates, directions, s, z, rss, 0 * rss, above)


def _rotate(
    design: Floats, residual: Floats, prior: Candidates, s: Floats, z: Floats, directions: Floats
) -> None:
    """By the SVD, in place: fill in s and z, turn the directions, and leave the residual."""
    # Below these rows, a candidate's design is zero.
    used = design.any(axis=tuple(range(design.ndim - 3))).any(axis=-1)
    heights = (used * np.arange(1, used.shape[1] + 1)).max(axis=1, initial=0).tolist()
    stop = 0
    for rank, alike in groupby(prior.rank.tolist()):
        group = slice(stop, stop := stop + len(list(alike)))
        if not (height := max(*heights[group], rank)):
            continue
        left, s[..., group, :rank], right = _svd(design[..., group, :height, :rank], prior.graded)
        z[..., group, :rank] = along = np.vecmat(residual[..., group, :height], left)
        residual[..., group, :height] -= np.matvec(left, along)
        directions[..., group, :, :rank] @= right.mT


def _svd(stack: Floats, graded: bool) -> tuple[Floats, ...]:
    if graded:
        return tuple(np.array(part) for part in zip(*map(jacobi_svd, stack), strict=True))
    if stack.ndim > 3 and stack.shape[-1] <= FEW_COLUMNS:
        from bayescurve.models.linear import jacobi

        return jacobi.svd(stack)
    return np.linalg.svd(stack, full_matrices=False)

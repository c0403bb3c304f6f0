"""A prior on the weights as a list of Gaussian candidates, between which the evidence decides.

Every candidate says  w = offset + flat·a + loadings·u,  with a flat prior on a and u ~ N(0, I/α).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from bayescurve.models.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Candidates:
    """C Gaussian priors over R rows.

    The first K rows are the basis weights. The ridge prior adds K more for the coefficients of
    raw powers: it is stated in those, and they could not be had back without cancellation.

    Attributes
    ----------
    order, shape, log_prior : (C,)
        `shape` indexes the curve's `prior_roots`.
    offset : (C, R)
    flat : (R, F)
    loadings : (C, R, P)
        Padded with zero columns beyond `rank`.
    rank : (C,)
    graded
        Whether the loadings span so many magnitudes that only a Jacobi SVD resolves them.
    """

    order: Ints
    shape: Ints
    log_prior: Floats
    offset: Floats
    flat: Floats
    loadings: Floats
    rank: Ints
    graded: bool = False

    def highest_orders(self) -> "Candidates":
        """Each shape at its highest order alone, with the prior of all its orders."""
        shapes = [np.flatnonzero(self.shape == shape) for shape in np.unique(self.shape)]
        top = np.array([own[self.order[own].argmax()] for own in shapes])
        log_prior = np.array([np.logaddexp.reduce(self.log_prior[own]) for own in shapes])
        return replace(self.take(top), log_prior=log_prior)

    def take(self, chosen: Ints) -> "Candidates":
        per_candidate = ("order", "shape", "log_prior", "offset", "loadings", "rank")
        return replace(self, **{name: getattr(self, name)[chosen] for name in per_candidate})


def constrain(prior: Candidates, row: Floats, value: float) -> Candidates:
    """Condition every candidate on row·w = value."""
    gap = value - prior.offset @ row
    on_flat, on_loadings = row @ prior.flat, row @ prior.loadings
    if on_flat.any():
        # One flat direction is spent on meeting the constraint, whatever the others do.
        pivot = np.abs(on_flat).argmax()
        spent = prior.flat[:, pivot] / on_flat[pivot]
        return replace(
            prior,
            offset=prior.offset + gap[:, None] * spent,
            flat=np.delete(prior.flat - np.outer(spent, on_flat), pivot, axis=1),
            loadings=prior.loadings - spent[:, None] * on_loadings[:, None, :],
        )
    offset, loadings = prior.offset.copy(), np.zeros_like(prior.loadings)
    for c, rank in enumerate(prior.rank):
        # A reflection about the largest entry leaves the small columns their relative accuracy.
        by_size = np.argsort(-np.abs(on_loadings[c, :rank]))
        normal, own = on_loadings[c, by_size], prior.loadings[c][:, by_size]
        offset[c] += own @ normal * (gap[c] / (normal @ normal))
        loadings[c, :, : rank - 1] = own @ np.linalg.qr(normal[:, None], "complete").Q[:, 1:]
    return replace(prior, offset=offset, loadings=loadings, rank=prior.rank - 1)


def orthogonalise(prior: Candidates, size: int) -> Candidates:
    """Rotate u, which changes no prior, so that later products of the loadings do not cancel."""
    loadings = np.zeros_like(prior.loadings)
    for c, rank in enumerate(prior.rank):
        if rank:
            left, values, right = jacobi_svd(prior.loadings[c, :size, :rank])
            loadings[c, :size, :rank] = left * values
            loadings[c, size:, :rank] = prior.loadings[c, size:, :rank] @ right.T
    return replace(prior, loadings=loadings)


def jacobi_svd(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """U, s, Vᵀ of a tall matrix, with small singular values as accurate as large ones."""
    # joba=2 pivots on rows and columns; jobr=0 and jobp=0 neither drop nor perturb small values.
    values, left, right, work, _, info = lapack.dgejsv(matrix, joba=2, jobr=0, jobt=0, jobp=0)
    if info:
        raise np.linalg.LinAlgError("the Jacobi SVD did not converge")
    return left, values * (work[0] / work[1]), right.T

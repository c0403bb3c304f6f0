"""Adaptive importance sampling from a mixture of Student-t distributions, for a batch of targets.

Each round moves every component to the weighted moments of its own share of the draws (Cappé and
others, 2008). One broad component never moves, so that no part of the posterior goes unseen.
"""

from collections.abc import Callable
from math import lgamma
from typing import NamedTuple

import numpy as np
from scipy import special

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.densities import normalise

DOF = 7.0
BROAD, LEAST_SHARE = 0.04, 0.02
ENOUGH = 0.5  # effective draws for each draw, at which the rounds stop

# From the places of g curves in the batch, and (g, S, D) points, to their (g, S) log densities.
type Density = Callable[[Ints, Floats], Floats]


class Proposal(NamedTuple):
    """(G, J) shares, (G, J, D) centres and (G, J, D, D) lower roots; the last is the broad one."""

    share: Floats
    centre: Floats
    root: Floats

    @classmethod
    def about(cls, share: Floats, centre: Floats, covariance: Floats, free: int) -> "Proposal":
        """Three components for each mode. The first `free` coordinates are N(0, 1) a priori."""
        sizes, axes = np.linalg.eigh(covariance)
        longest = (axes * np.sqrt(np.abs(sizes))[..., None, :])[..., -1:].sum(axis=-1)
        has_prior = np.arange(centre.shape[-1]) < free
        variances = np.where(has_prior, 1.0, 4 * np.linalg.diagonal(covariance[:, :1]))
        centres = [centre, centre - longest, centre + longest, centre[:, :1] * ~has_prior]
        roots = [root_of(covariance)] * 3 + [np.sqrt(variances)[..., None] * np.eye(len(has_prior))]
        shares = np.concatenate([2 * share, share, share], axis=1)
        return cls(_with_broad(shares), np.concatenate(centres, 1), np.concatenate(roots, 1))

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """(G, count, D), spread more evenly than by chance."""
        size = self.centre.shape[-1]
        cube = even_points(count, size + 1, rng)
        t = special.ndtri(cube[:, 1:]) * np.sqrt(DOF / special.chdtri(DOF, cube[:, :1]))
        ends = np.cumsum(self.share, axis=1)[:, :-1]
        # Each component takes a run of the draws.
        bounds = np.clip(np.floor(ends * count + 0.5), 0, count).astype(np.intp)
        runs = np.diff(bounds, prepend=0, append=count).ravel()
        centre, root = (own.reshape(len(runs), *own.shape[2:]).repeat(runs, 0) for own in self[1:])
        steps = np.einsum("gsij,sj->gsi", root.reshape(len(ends), count, size, size), t)
        return np.asarray(centre.reshape(steps.shape) + steps)

    def log_terms(self, points: Floats) -> Floats:
        """(G, J, S) the density of each component at (G, S, D) points, times its share."""
        size = points.shape[-1]
        white = np.linalg.inv(self.root) @ (points.mT[:, None] - self.centre[..., None])
        peak = lgamma((DOF + size) / 2) - lgamma(DOF / 2) - size / 2 * np.log(DOF * np.pi)
        peak += np.log(self.share) - np.log(np.linalg.diagonal(self.root)).sum(axis=-1)
        squares = np.einsum("gjds,gjds->gjs", white, white)
        return np.asarray(peak[..., None] - (DOF + size) / 2 * np.log1p(squares / DOF))

    def moved(self, points: Floats, weight: Floats, member: Floats) -> "Proposal":
        """To (G, S) weighted points, of which each component has the (G, J, S) share `member`."""
        # What the broad component found goes to the next nearest.
        mass = weight[:, None] * member[:, :-1] / (member[:, :-1].sum(1, keepdims=True) + 1e-300)
        share = mass.sum(axis=-1) + 1e-300
        mass = mass / share[..., None]
        # A component that few draws speak for stays much as it was.
        effective = 1 / (np.vecdot(mass, mass) + 1e-300) * (share > 1e-200)
        trust = (effective / (effective + points.shape[-1] + 3))[..., None]
        old, root = self.centre[:, :-1], self.root[:, :-1]
        centre = old + trust * (mass @ points - old)
        apart = points.mT[:, None] - centre[..., None]
        new = (apart * mass[:, :, None]) @ apart.mT
        root = root_of(trust[..., None] * new + (1 - trust[..., None]) * (root @ root.mT))
        return Proposal(
            _with_broad(share),
            np.concatenate([centre, self.centre[:, -1:]], axis=1),
            np.concatenate([root, self.root[:, -1:]], axis=1),
        )


class Weighted(NamedTuple):
    """(G, S, D) points, their (G, S) weights, and the (G,) log of the target's integral."""

    points: Floats
    weight: Floats
    log_integral: Floats

    @property
    def effective(self) -> Floats:
        """(G,) the number of independent draws that they are worth."""
        return np.asarray(1 / np.vecdot(self.weight, self.weight))

    def resampled(self, count: int, rng: np.random.Generator) -> Floats:
        """(G, count, D) of equal weight, by systematic resampling, in a random order."""
        curves = np.arange(len(self.weight))[:, None]
        marks = rng.permutation((np.arange(count) + rng.random()) / count)
        places = np.searchsorted((np.cumsum(self.weight, axis=1) + curves).ravel(), marks + curves)
        size = self.weight.shape[1]
        return np.asarray(self.points[curves, np.clip(places - size * curves, 0, size - 1)])


def sample(
    density: Density, proposal: Proposal, count: int, rounds: int, rng: np.random.Generator
) -> tuple[Weighted, Proposal]:
    """Rounds of `count` draws, until each target has `ENOUGH`; and the last proposal."""
    proposal = Proposal(*(own.copy() for own in proposal))
    batch, _, size = proposal.centre.shape
    found = Weighted(np.empty((batch, count, size)), np.empty((batch, count)), np.empty(batch))
    live = np.arange(batch)
    for left in reversed(range(rounds)):
        own = Proposal(*(part[live] for part in proposal))
        points = own.draw(count, rng)
        member, log_proposal = normalise(own.log_terms(points), axis=1)
        log_ratio = np.nan_to_num(density(live, points) - log_proposal, nan=-1e300, neginf=-1e300)
        weight, log_sum = normalise(log_ratio, axis=1)
        for whole, part in zip(found, (points, weight, log_sum - np.log(count)), strict=True):
            whole[live] = part
        short = found.effective[live] < ENOUGH * count
        if not left or not short.any():
            break
        # Truncated (Ionides, 2008), so that no single draw takes a component over.
        weight, live = np.minimum(weight[short], count**-0.5), live[short]
        moved = Proposal(*(part[short] for part in own)).moved(points[short], weight, member[short])
        for whole, part in zip(proposal, moved, strict=True):
            whole[live] = part
    return found, proposal


def even_points(count: int, size: int, rng: np.random.Generator) -> Floats:
    """(count, size) in the unit cube: a Kronecker sequence with a random shift."""
    primes = [p for p in range(2, 16 * size + 2) if all(p % q for q in range(2, p))][:size]
    cube = (rng.random(size) + np.arange(count)[:, None] * np.sqrt(primes)) % 1
    return np.asarray(np.clip(cube, 1e-12, 1 - 1e-12))


def root_of(covariance: Floats) -> Floats:
    """The Cholesky factor, of a matrix that rounding may have left just short of positive."""
    eye = np.eye(covariance.shape[-1])
    return np.linalg.cholesky(covariance * (1 + 1e-11 * eye) + 1e-60 * eye)


def _with_broad(share: Floats) -> Floats:
    share = np.maximum(share / share.sum(axis=1, keepdims=True), LEAST_SHARE)
    share *= (1 - BROAD) / share.sum(axis=1, keepdims=True)
    return np.pad(share, ((0, 0), (0, 1)), constant_values=BROAD)

"""Replace thousands of weighted (t, candidate) nodes by a few hundred, for quick bands.

The nodes of one candidate are pooled in cells of t. A heavy cell becomes its two-point Gauss rule,
which keeps three moments of t; a light one becomes its mean; and the lightest are thinned evenly,
which keeps the weight of every order.
"""

from typing import Any

import numpy as np

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.linear.quadrature import FULL, Accuracy, Nodes

HEAVY = 5e-3  # a cell of this weight has two points, however many cells there are


def compress(nodes: Nodes, accuracy: Accuracy = FULL) -> tuple[Ints, Floats, Floats]:
    """The (…, S) candidate, t and weight of each node that stays.

    Cells have the first of `accuracy.widths` at which no more than `accuracy.cells` of them weigh
    above `accuracy.quantum`. Beyond that many cells, those that weigh less are thinned. In a batch,
    nodes of no weight pad the curves to one length.
    """
    start = nodes.t.min(axis=0)
    steps = (nodes.t - start).reshape(len(nodes.t), -1)[:, 0]
    for width in accuracy.widths:
        # The small offset keeps a node on the edge of a cell from changing sides by rounding.
        cell = (steps / width + 1e-6).astype(np.intp)
        member = cell == np.unique(cell)[:, None]
        mass = _by_cell(member * 1.0, nodes.weight)
        if np.count_nonzero(mass > accuracy.quantum, axis=-1).max() <= accuracy.cells:
            break
    most = np.maximum(accuracy.cells, np.minimum(mass / accuracy.quantum, 1).sum(axis=-1) // 1)
    kept, quantum = thin(mass, most, 1e-10)
    at = _nonzero_first(kept)
    kept, mass = np.take_along_axis(kept, at, -1), np.take_along_axis(mass, at, -1)
    candidate, own = np.divmod(at, len(member))

    middles = member @ steps / member.sum(axis=1)
    offsets = member * (steps - middles[:, None])
    first, second, third = (
        np.take_along_axis(_by_cell(offsets**k, nodes.weight), at, -1) / (mass + 1e-300)
        for k in (1, 2, 3)
    )
    high, low, share = gauss_rule(first, second, third)
    split = (kept > np.minimum(50 * quantum, HEAVY)) & (second - first**2 > 1e-10)
    mean = start[..., None] + middles[own] + first
    t = np.concatenate([mean + split * high, mean + split * low], axis=-1)
    weight = np.concatenate([kept * np.where(split, share, 1), kept * (1 - share) * split], axis=-1)
    at = _nonzero_first(weight)
    chosen = nodes.chosen[np.take_along_axis(np.tile(candidate, 2), at, -1)]
    return chosen, np.take_along_axis(t, at, -1), np.take_along_axis(weight, at, -1)


def _by_cell(terms: Floats, weight: Floats) -> Floats:
    """(…, C · cells) the sums over t of (cells, T) terms times (T, …, C) weights."""
    sums = np.tensordot(weight, terms, (0, 1))
    return sums.reshape(*sums.shape[:-2], -1)


def _nonzero_first(weight: Floats) -> Ints:
    """(…, S) the places of the non-zero weights, then of as many zeros as pad a batch."""
    most = np.count_nonzero(weight, axis=-1).max()
    return np.argsort(weight == 0, axis=-1, kind="stable")[..., :most]


def gauss_rule(first: Floats, second: Floats, third: Floats) -> tuple[Floats, Floats, Floats]:
    """Two points that have these moments, as offsets from the mean, and the upper one's share."""
    sd = np.sqrt(np.maximum(second - first**2, 1e-10))
    half_skew = (third - first * (3 * second - 2 * first**2)) / (2 * sd * sd**2)
    reach = np.sqrt(1 + half_skew**2)
    high, low = half_skew + reach, half_skew - reach
    return sd * high, sd * low, low / (low - high)


def thin(mass: Floats, most: Any, floor: float) -> tuple[Floats, Floats]:
    """At most `most` non-zero masses that sum to 1, and (…, 1) the mass of each thinned one.

    That quantum q solves Σ min(1, mass/q) = most (Fearnhead and Clifford, 2003), or is 0.
    """
    mass = np.where(mass > floor, mass, 0.0)
    is_over = (np.count_nonzero(mass, axis=-1) > most)[..., None]
    if not is_over.any():
        return mass / mass.sum(axis=-1, keepdims=True), 0.0 * is_over
    ranked = np.sort(mass, axis=-1)[..., ::-1]
    places = np.asarray(most)[..., None] - np.arange(mass.shape[-1])
    quanta = np.cumsum(ranked[..., ::-1], axis=-1)[..., ::-1] / np.maximum(places, 1)
    quantum = np.take_along_axis(quanta, np.argmax(ranked < quanta, axis=-1)[..., None], -1)
    quantum *= is_over
    light = mass < quantum
    below = np.cumsum(mass * light, axis=-1) / np.where(quantum > 0, quantum, 1)
    kept = np.where(light, np.diff(np.floor(below + 0.5), prepend=0.0) * quantum, mass)
    return kept / kept.sum(axis=-1, keepdims=True), quantum

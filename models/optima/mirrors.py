"""Values of θ that give the very same curve, of which one is chosen by convention.

Like terms are put in rising order. A sign is positive where it can be, and a phase lies within ±π.
"""

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from bayescurve.models.arrays import Flags, Floats
from bayescurve.models.laws import formula
from bayescurve.models.laws.priors import is_one_sided
from bayescurve.models.laws.scales import Scale, wave_rate
from bayescurve.models.optima.profile import Profile

# Pairs of places in θ that can be exchanged all at once. The first pair sets the order.
type Swap = tuple[tuple[int, int], ...]

SAME = 1e-7  # the relative difference at which two sums of squares are those of one curve


def find_swaps(profile: Profile, scales: dict[str, Scale], z: Floats) -> tuple[Swap, ...]:
    """Those that change nothing at (S, D) trial values: of two parameters, or of two terms'."""
    theta, priors = profile.form.theta, profile.parameters
    by_term = [
        [theta.index(name) for name in formula.names(column) if name in theta]
        for column in profile.form.columns
    ]
    tried: list[Swap] = [(pair,) for pair in combinations(range(len(theta)), 2)]
    for one, other in combinations(by_term, 2):
        pairs = [(i, j) for i, j in zip(one, other, strict=False) if i != j]
        if len(pairs) > 1:
            tried.append(tuple(sorted(pairs, key=lambda p: scales[theta[p[0]]].places is None)))
    tried = [swap for swap in tried if all(priors[i].is_like(priors[j]) for i, j in swap)]
    return tuple(swap for swap in tried if _is_symmetry(profile, z, _swapped(z, swap)))


def with_symmetries(
    profile: Profile, scales: dict[str, Scale], z: Floats, best: Floats
) -> dict[str, Scale]:
    """The scales, with what keeps a prior off the mirror images of the `best` z.

    If signs can change unseen at the (S, D) trial values, the one furthest from 0 keeps its own.
    What shifts a sine is an angle, with half a turn if that only changes the sign of a weight.
    """
    scales, names, theta = dict(scales), profile.form.theta, theta_at(profile, z)
    axes, sizes = np.eye(len(names)), np.abs(theta_at(profile, best))
    for j, name in enumerate(names):
        rate = wave_rate(profile.form.node, name)
        if rate is None or not set(formula.names(rate)) <= set(names) - {name}:
            continue
        both = np.vstack([theta, theta_at(profile, best)])
        rates = formula.evaluate((rate,), dict(zip(names, both.T, strict=True)))[0]
        for turn in (np.pi, 2 * np.pi):
            shifts = np.broadcast_to(turn / np.abs(rates), len(both))
            if _is_symmetry(profile, z, _z_at(profile, theta + shifts[:-1, None] * axes[j])):
                scales[name] = Scale(scales[name].size, "angle", turn=float(shifts[-1]))
                break
    plain = [j for j, name in enumerate(names) if scales[name].role == "size"]
    for own in (*combinations(plain, 1), *combinations(plain, 2)):
        if any(is_one_sided(names[j], scales[names[j]], profile.form.entry) for j in own):
            continue
        if _is_symmetry(profile, z, _z_at(profile, theta * (1 - 2 * axes[list(own)].sum(0)))):
            name = names[max(own, key=lambda j: sizes[j] / scales[names[j]].size)]
            scales[name] = replace(scales[name], one_sided=True)
    return scales


def _is_symmetry(profile: Profile, z: Floats, image: Floats) -> bool:
    first = profile.take(np.zeros(1, np.intp))
    one, other = (first.in_blocks(Profile.squares, at[None]) for at in (z, image))
    # Where two terms are all but the same, rounding can spoil the agreement.
    return bool(_same(one, other).mean() > 0.7)


def _z_at(profile: Profile, theta: Floats) -> Floats:
    return np.stack([own.standard(theta[..., j]) for j, own in enumerate(profile.parameters)], -1)


def _swapped(z: Floats, swap: Swap) -> Floats:
    order = np.arange(z.shape[-1])
    for i, j in swap:
        order[[i, j]] = j, i
    return z[..., order]


def _same(one: Floats, other: Floats, floor: Any = 0.0) -> Flags:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.abs(one - other) <= SAME * one + floor)


def is_ordered(z: Floats, swaps: tuple[Swap, ...]) -> Flags:
    ordered = np.ones(z.shape[:-1], bool)
    for (i, j), *_ in swaps:
        ordered &= z[..., i] <= z[..., j]
    return ordered


def log_orders(swaps: tuple[Swap, ...]) -> float:
    """Of the number of orders in which like terms can stand: the j-th has j − 1 before it."""
    return float(np.log1p(np.bincount(np.array([swap[0][1] for swap in swaps], np.intp))).sum())


def in_order(z: Floats, swaps: tuple[Swap, ...]) -> Floats:
    for swap in swaps * len(swaps):
        z = np.where(is_ordered(z, (swap,))[..., None], z, _swapped(z, swap))
    return z


def with_usual_signs(profile: Profile, scales: dict[str, Scale], z: Floats) -> Floats:
    """(G, M, D) z that give the same curves. The sign of a θ counts for more than a weight's."""
    priors, entry = profile.parameters, profile.form.entry
    is_angle = np.array([scales[own.name].role == "angle" for own in priors], bool)
    signed = [
        j
        for j, own in enumerate(priors)
        if own.name not in entry.positive + entry.shares + entry.exponents
        and scales[own.name].places is None
    ]
    if not signed:
        return z

    def judged(theta: Floats) -> tuple[Floats, Any, Floats]:
        theta = np.where(is_angle, (theta + np.pi) % (2 * np.pi) - np.pi, theta)
        at = _z_at(profile, theta)
        weights = profile.in_blocks(Profile.best_weights, at)
        positives = 2 * (theta[..., ~is_angle] > 0).sum(axis=-1) + (weights > 0).sum(axis=-1)
        return at, positives, profile.in_blocks(Profile.squares, at)

    axes = np.eye(len(priors))
    flips = [axes[list(own)].sum(0) for count in (1, 2) for own in combinations(signed, count)]
    moves = [(1 - 2 * flip, 0 * flip) for flip in flips]
    moves += [(1 + 0 * axis, np.pi * axis) for axis in axes[is_angle]]
    z, positives, squares = judged(theta_at(profile, z))
    for factor, shift in moves:
        other, its_positives, its_squares = judged(factor * theta_at(profile, z) + shift)
        better = _same(squares, its_squares, profile.floor) & (its_positives > positives)
        z, positives = (
            np.where(better[..., None], other, z),
            np.where(better, its_positives, positives),
        )
    return z


def theta_at(profile: Profile, z: Floats) -> Floats:
    """The values for z, in its shape."""
    with np.errstate(all="ignore"):
        return np.concatenate([z[..., :0], *profile.values(z).values()], axis=-1)

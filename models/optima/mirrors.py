"""Values of θ that give the very same curve, of which one is chosen by convention.

Like terms are put in rising order. A sign is positive where it can be, and a phase lies near 0.
The user's bounds and starting values overrule all of that.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from bayescurve.models.arrays import Flags, Floats, Ints
from bayescurve.models.laws import formula
from bayescurve.models.laws.form import Form
from bayescurve.models.laws.priors import TwoSided, is_one_sided
from bayescurve.models.laws.scales import Scale, wave_rate
from bayescurve.models.optima.profile import Profile

# Pairs of places in θ that can be exchanged all at once. The first pair sets the order.
type Swap = tuple[tuple[int, int], ...]
# From (…, D) values of θ to others that may give the same curve.
type Move = Callable[[Floats], Floats]

SAME = 1e-7  # the relative difference at which two sums of squares are those of one curve
TIED = 0.01  # nats within which two optima fit equally well
# After these shifts a squared sine, a sine, and any wave are the same but for their weights.
ANGLES = (np.pi / 2, np.pi, 2 * np.pi)


class Turn(NamedTuple):
    """The θ at `place` shifts a sine at this `rate`, and the curve repeats after `angle`."""

    place: int
    rate: formula.Node
    angle: float

    def length(self, form: Form, theta: Floats) -> Any:
        """The shift of that θ which gives the same curve, at (…, D) values."""
        values = dict(zip(form.theta, np.moveaxis(theta, -1, 0), strict=True))
        with np.errstate(all="ignore"):
            return self.angle / np.abs(formula.evaluate((self.rate,), values)[0])

    def moved(self, form: Form, count: int, within: tuple[float, float], theta: Floats) -> Floats:
        """By whole turns as near to an interval as they come, and then by `count` more."""
        length, own, theta = self.length(form, theta), theta[..., self.place], theta.copy()
        with np.errstate(all="ignore"):
            theta[..., self.place] += length * (
                count + np.round((own.clip(*within) - own) / length)
            )
        return theta


@dataclass(frozen=True, eq=False)
class Wishes:
    """The bounds and the starting values by which the user tells mirror images apart."""

    bounds: Mapping[str, tuple[float, float]]
    start: Mapping[str, float]
    scales: Mapping[str, Scale]

    def __bool__(self) -> bool:
        return bool(self.bounds or self.start)

    def interval(self, name: str) -> tuple[float, float]:
        if name in self.start:
            return self.start[name], self.start[name]
        return self.bounds.get(name, (-np.inf, np.inf))

    def prefer(self, one: Mapping[str, Floats], other: Mapping[str, Floats]) -> Flags:
        """Where `one` breaks fewer bounds or, failing that, is nearer the start.

        Each starting value has a vote of at most 1, so that no parameter wins by its units.
        """
        kept, votes = np.zeros(()), np.zeros(())
        for name, (lower, upper) in self.bounds.items():
            a, b = ((lower <= own[name]) & (own[name] <= upper) for own in (one, other))
            kept = kept + a - b
        for name, start in self.start.items():
            size = self.scales[name].size
            a, b, at = (np.arcsinh(value / size) for value in (one[name], other[name], start))
            span = np.maximum(np.abs(a - b), np.maximum(np.abs(a - at), np.abs(b - at))) + TIED
            votes = votes + ((b - at) ** 2 - (a - at) ** 2) / span**2
        return np.asarray((kept > 0) | ((kept == 0) & (votes > TIED)))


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


def _shifters(form: Form) -> dict[int, formula.Node]:
    """The places of the θ that shift a sine alike at every x, each with its rate."""
    rates = {j: wave_rate(form.node, name) for j, name in enumerate(form.theta)}
    return {
        j: rate
        for j, rate in rates.items()
        if rate is not None and set(formula.names(rate)) <= set(form.theta) - {form.theta[j]}
    }


def find_turns(profile: Profile, z: Floats) -> tuple[Turn, ...]:
    """The shortest for each θ that has one, of those that change nothing at (S, D) trial values."""
    form, found = profile.form, []
    for j, rate in _shifters(form).items():
        for turn in (Turn(j, rate, angle) for angle in ANGLES):
            image = turn.moved(form, 1, (-np.inf, np.inf), theta_at(profile, z))
            if _is_symmetry(profile, z, _z_at(profile, image)):
                found.append(turn)
                break
    return tuple(found)


def with_symmetries(
    profile: Profile, scales: dict[str, Scale], turns: tuple[Turn, ...], z: Floats, best: Floats
) -> dict[str, Scale]:
    """The scales, with what keeps a prior off the mirror images of the `best` z.

    If signs can change unseen at the (S, D) trial values, the one furthest from 0 keeps its own.
    What has a turn is an angle.
    """
    scales, names, theta = dict(scales), profile.form.theta, theta_at(profile, z)
    axes, sizes = np.eye(len(names)), np.abs(theta_at(profile, best))
    for turn in turns:
        name, length = names[turn.place], turn.length(profile.form, theta_at(profile, best))
        scales[name] = Scale(scales[name].size, "angle", turn=float(length))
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


def is_chosen(
    profile: Profile, z: Floats, swaps: tuple[Swap, ...], ranks: tuple[Swap, ...]
) -> Flags:
    """Whether z is in order by the `swaps`, and the values themselves by the `ranks`."""
    ordered = is_ordered(z, swaps)
    return ordered & is_ordered(theta_at(profile, z), ranks) if ranks else ordered


def log_orders(swaps: tuple[Swap, ...]) -> float:
    """Of the number of orders in which like terms can stand: the j-th has j − 1 before it."""
    return float(np.log1p(np.bincount(np.array([swap[0][1] for swap in swaps], np.intp))).sum())


def in_order(z: Floats, swaps: tuple[Swap, ...]) -> Floats:
    for swap in swaps * len(swaps):
        z = np.where(is_ordered(z, (swap,))[..., None], z, _swapped(z, swap))
    return z


def ordered_as(z: Floats, swaps: tuple[Swap, ...]) -> tuple[Swap, ...]:
    """The swaps, each facing the way in which this (D,) z is in order."""
    return tuple(
        tuple((j, i) for i, j in own) if z[own[0][0]] > z[own[0][1]] else own for own in swaps
    )


def named(profile: Profile, z: Floats) -> dict[str, Floats]:
    """(G, M) of every parameter at (G, M, D) z, with the weights of least squares."""
    values = np.concatenate([theta_at(profile, z), profile.in_blocks(Profile.best_weights, z)], -1)
    names = profile.form.theta + profile.form.linear
    return dict(zip(names, np.moveaxis(values, -1, 0), strict=True))


def _flips(form: Form, places: list[int]) -> list[Move]:
    """The changes of sign of one or two of these θ, where the law leaves that open."""
    entry, axes = form.entry, np.eye(len(form.theta))
    free = [
        j for j in places if form.theta[j] not in entry.positive + entry.shares + entry.exponents
    ]
    flips = [axes[list(own)].sum(0) for count in (1, 2) for own in combinations(free, count)]
    return [partial(np.multiply, 1 - 2 * flip) for flip in flips]


def _signed(form: Form, scales: Mapping[str, Scale]) -> list[int]:
    return [j for j, name in enumerate(form.theta) if scales[name].places is None]


def _chosen(profile: Profile, z: Floats, moves: list[Move], prefer: Callable[..., Flags]) -> Floats:
    """(G, M, D) z after each move that keeps the curve, and leads to values that are preferred."""
    if not moves:
        return z
    squares, values = profile.in_blocks(Profile.squares, z), named(profile, z)
    for move in moves:
        with np.errstate(all="ignore"):
            other = _z_at(profile, move(theta_at(profile, z)))
            same = _same(squares, profile.in_blocks(Profile.squares, other), profile.floor)
            if same.any():
                z = np.where((same & prefer(named(profile, other), values))[..., None], other, z)
                values = named(profile, z)
    return z


def with_usual_signs(
    profile: Profile, scales: dict[str, Scale], turns: tuple[Turn, ...], z: Floats
) -> Floats:
    """(G, M, D) z that give the same curves, with positive signs and then the nearest turns.

    The sign of a θ counts most, and that of an amplitude for more than a baseline's.
    """
    form, homes = profile.form, {}
    moves = _flips(form, _signed(form, scales))
    for turn in turns:
        places, home = scales[form.theta[turn.place]].places, 0.0
        if places is not None:  # with a period to be fitted, a crest is best known mid-way
            home = float(places.mean() if formula.names(turn.rate) else places.min())
        homes[form.theta[turn.place]] = home
        moves += [partial(turn.moved, form, count, (home, home)) for count in (0, 1, -1)]
    worth = {name: 4 for name in form.theta if name not in homes}
    for name, column in zip(form.linear, form.columns, strict=True):
        worth[name] = 2 + bool(set(formula.names(column)) & set(form.theta))

    def prefer(one: Mapping[str, Floats], other: Mapping[str, Floats]) -> Flags:
        gain = sum(w * (one[name] > 0) - w * (other[name] > 0) for name, w in worth.items())
        nearer = sum(np.abs(other[n] - at) - np.abs(one[n] - at) for n, at in homes.items())
        return np.asarray((gain > 0) | ((gain == 0) & (nearer > 0)))

    return _chosen(profile, z, moves, prefer)


def as_wished(
    profile: Profile, wishes: Wishes, turns: tuple[Turn, ...], swaps: tuple[Swap, ...], z: Floats
) -> Floats:
    """(G, M, D) z that give the same curves, within the bounds and nearest the start."""
    form = profile.form
    moves = _flips(form, _signed(form, wishes.scales))
    moves += [partial(_swapped, swap=swap) for swap in swaps]
    for turn in turns:
        within = wishes.interval(form.theta[turn.place])
        moves += [partial(turn.moved, form, count, within) for count in (0, 1, -1)]
    return _chosen(profile, z, 2 * moves, wishes.prefer)  # one move can open the way for another


def started_order(
    profile: Profile, wishes: Wishes, swaps: tuple[Swap, ...], best: Floats
) -> list[tuple[str, str]]:
    """The lower and the higher θ of each swap that would take the (1, 1, D) z from the start."""
    start, values = replace(wishes, bounds={}), named(profile, best)
    chosen = [own for own in swaps if start.prefer(values, named(profile, _swapped(best, own)))]
    return [(profile.form.theta[i], profile.form.theta[j]) for (i, j), *_ in chosen]


def wished_first(profile: Profile, wishes: Wishes, z: Floats, cost: Floats) -> Ints:
    """(G, M) an order for ranked optima. Of those that tie with the best, the wished one leads."""
    values, curves = named(profile, z), np.arange(len(z))
    first = np.zeros(len(z), np.intp)
    for j in range(1, z.shape[1]):
        one, other = ({n: v[curves, at] for n, v in values.items()} for at in (j, first))
        with np.errstate(all="ignore"):
            first[(cost[:, j] <= cost[:, 0] + TIED) & wishes.prefer(one, other)] = j
    return np.argsort(np.arange(z.shape[1]) != first[:, None], axis=1, kind="stable")


def other_reading(
    form: Form, swaps: tuple[Swap, ...], x: Floats, values: Mapping[str, float], free: list[int]
) -> dict[str, float]:
    """What differs in a mirror image of these `values` that gives some weight another size.

    Only the θ at the places `free` may move. Like terms that merely change places do not count.
    """
    theta, weights = (np.array([values[n] for n in own]) for own in (form.theta, form.linear))
    moves = _flips(form, free) + [
        partial(Turn(j, rate, angle).moved, form, 1, (-np.inf, np.inf))
        for j, rate in _shifters(form).items()
        for angle in ANGLES
        if j in free
    ]
    if not (form.linear and (moves or swaps)):
        return {}
    axes = tuple(TwoSided(n, "", 0.0, 1.0, unit=abs(values[n]) or 1.0) for n in form.theta)
    y = form.heights(x, values)
    profile = Profile.of(form, axes, x, y, None, None)
    images = [_swapped(theta, swap) for swap in swaps] + [move(theta) for move in moves]
    z = _z_at(profile, np.array(images))[None]
    found = named(profile, z)
    for j in np.flatnonzero(profile.in_blocks(Profile.squares, z)[0] < SAME**2 * (y @ y)):
        sizes = np.abs([np.array([found[name][0, j] for name in form.linear]), weights])
        one, other = np.sort(sizes) if j < len(swaps) else sizes
        if not np.allclose(one, other, 1e-3, 0):
            image = {name: float(found[name][0, j]) for name in form.statement.free}
            return {n: v for n, v in image.items() if not np.isclose(v, values[n], 1e-6, 0)}
    return {}


def theta_at(profile: Profile, z: Floats) -> Floats:
    """The values for z, in its shape."""
    with np.errstate(all="ignore"):
        return np.concatenate([z[..., :0], *profile.values(z).values()], axis=-1)

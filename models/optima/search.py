"""The optima of a law, from no starting values.

Many values of θ are drawn on the scale of the data, and the best are polished. Then parts of the
best are drawn again, which finds a further peak or frequency without losing those already found.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.laws import formula, parsing, priors
from bayescurve.models.laws.catalogue import Entry
from bayescurve.models.laws.form import form_of
from bayescurve.models.laws.priors import LawParameter, OneSided, TwoSided
from bayescurve.models.laws.scales import Scale
from bayescurve.models.optima.descent import Descent, cost_of, descend
from bayescurve.models.optima.profile import Profile

GAIN = 0.05  # nats: a round that gains less has found nothing new
POSITIVE = 0.75  # the share of draws above 0, as formulas are mostly written for such values
UNCONVENTIONAL = 1e6  # nats

type Draw = Callable[[int], Floats]


@dataclass(frozen=True)
class Effort:
    """For each θ: the values drawn and polished in a round, and the idle rounds allowed."""

    draws: int = 400
    polished: int = 5
    patience: float = 0.5


THOROUGH = Effort(800, 8, 1.0)
BRIEF = Effort(96, 1, 0.0)  # for a batch of curves


def coordinate(name: str, scale: Scale, entry: Entry) -> LawParameter:
    """The z in which a parameter is searched for: unlike its prior, it leaves the sign open."""
    if name in entry.positive:
        return OneSided(name, "", scale.size, 1.0)
    if priors.is_one_sided(name, scale, entry):
        return TwoSided(name, "", 0.0, 1.0, unit=1e-8 * scale.size)
    if scale.role == "angle":
        return TwoSided(name, "", 0.0, 1.0, unit=scale.turn)
    if name in entry.shares or scale.role == "position":
        return priors.default(name, scale, entry, 0.0)
    return TwoSided(name, "", 0.0, 1.0, unit=scale.size / 10)


def drawing(profile: Profile, scales: Mapping[str, Scale], rng: np.random.Generator) -> Draw:
    """What gives (count, D) trial values of z. Any that a prior excludes is drawn from it."""
    entry = profile.form.entry

    def values(name: str, count: int) -> Floats:
        scale, usual = scales[name], rng.random(count) < 0.85
        if name in entry.shares:
            return rng.random(count)
        if scale.role == "angle":
            return rng.uniform(-np.pi, np.pi, count)
        decades = np.where(usual, 1.0, 3.0) * rng.standard_normal(count)
        sign = np.where(rng.random(count) < POSITIVE, 1, -1) if name not in entry.positive else 1
        found = sign * scale.size * 10 ** (decades / (3 if name in entry.exponents else 1))
        if scale.places is not None:
            inside = np.quantile(scale.places, rng.random(count))
            return np.where(usual, inside, scale.places.mean() + found)
        if scale.role in priors.WAVY:  # no faster than two rows a cycle, as aliases are
            cycles = rng.uniform(0, scale.most_cycles, count)
            cycles *= np.where(usual, 1.0, 10 ** -np.abs(decades))
            return scale.size * (cycles if scale.role == "frequency" else 1 / cycles)
        return np.asarray(found)

    def draw(count: int) -> Floats:
        z = rng.standard_normal((count, profile.size))
        for j, own in enumerate(profile.parameters):
            found = own.standard(values(own.name, count))
            # A prior of the user's own says where to look as well as the data do.
            usable = np.isfinite(found) & (rng.random(count) < (0.5 if own.meaning else 1.0))
            z[usable, j] = found[usable]
        return z

    return draw


def search(
    profile: Profile,
    draw: Draw,
    rng: np.random.Generator,
    prior: float,
    effort: Effort,
    hints: Floats,
) -> Descent:
    """The optima that were reached, the best first. (H, D) `hints` may have NaN for gaps."""
    size, batch = profile.size, len(profile.y)
    if not size:
        return descend(profile, np.zeros((batch, 1, 0)), prior)

    def polished(trials: Floats, count: int) -> Descent:
        cost = cost_of(profile, trials, prior) + _unconventional(profile, trials)
        best = np.argsort(cost, axis=1)[:, :count, None]
        found = descend(profile, np.take_along_axis(trials, best, axis=1), prior)
        return found._replace(cost=found.cost + _unconventional(profile, found.z))

    def joined(*parts: Descent) -> Descent:
        return Descent(*(np.concatenate(own, axis=1) for own in zip(*parts, strict=True))).ranked()

    count, most = effort.draws * size, effort.polished * size
    found = polished(draw(count)[None], most).ranked()
    for hint in hints:
        trials = np.where(np.isnan(hint), draw(count if np.isnan(hint).any() else 1), hint)
        found = joined(found, polished(trials[None], effort.polished))
    idle = 0
    while idle < int(effort.patience * size):
        # Each θ is drawn again in its own groups of trials, at times with others. Every group has
        # a winner, or trials that change next to nothing would crowd out the rest.
        group = np.arange(count).reshape(-1, most).T
        kept = rng.random((count, size)) > rng.uniform(0, 2, (count, 1)) / size
        kept[np.arange(count), np.arange(count) % size] = False
        trials = np.where(kept, found.z[:, :1], draw(count))
        winners = group[np.arange(most), cost_of(profile, trials, prior)[:, group].argmin(axis=-1)]
        before = found.cost[:, 0]
        found = joined(found, polished(np.take_along_axis(trials, winners[..., None], 1), most))
        idle = 0 if (found.cost[:, 0] + GAIN < before).any() else idle + 1
    return found


def _unconventional(profile: Profile, z: Floats) -> Floats | float:
    """(G, S) a cost that ranks θ which break the law's convention behind all that keep it."""
    form = profile.form
    convention = parsing.parse(form.entry.convention or "1")
    # A parameter that is fixed, or has a prior of its own, tells the two images apart already.
    plain = {*form.linear, *form_of(form.statement).theta}
    if form.entry.convention is None or not set(formula.names(convention)) <= plain:
        return 0.0
    with np.errstate(all="ignore"):
        values = dict(
            zip(
                form.linear,
                np.moveaxis(profile.in_blocks(Profile.best_weights, z), -1, 0),
                strict=True,
            )
        )
        values |= {name: own[..., 0] for name, own in profile.values(z).items()}
        kept = formula.evaluate((convention,), values)[0] >= 0
    return np.where(kept, 0.0, UNCONVENTIONAL)

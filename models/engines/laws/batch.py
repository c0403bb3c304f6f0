"""The posteriors of one law for many curves that share their x, under Gaussian noise."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayescurve.models.arrays import Flags, Floats, Ints
from bayescurve.models.engines.laws import importance, modes
from bayescurve.models.engines.laws.importance import Proposal
from bayescurve.models.engines.laws.solving import log_of_units, with_priors
from bayescurve.models.model import Model
from bayescurve.models.optima import limits, mirrors
from bayescurve.models.optima.optimum import Asked, Located, is_representable, locate
from bayescurve.models.optima.search import BRIEF
from bayescurve.models.rows import Rows

DRAWS, ROUNDS = 512, 8
LEAST_EFFECTIVE = 128


class Batch(NamedTuple):
    """Some (g,) curves with one model: (g, S, D) draws of z, and their weights and variance.

    `is_open` (g, D) says which θ the data do not determine. `mode` has (g, 1) of each parameter.
    """

    curves: Ints
    model: Model
    z: Floats
    rest: Floats
    log_evidence: Floats
    is_open: Flags
    mode: dict[str, Floats]

    def take(self, chosen: Flags) -> "Batch":
        names = "curves", "z", "rest", "log_evidence", "is_open"
        mode = {name: own[chosen] for name, own in self.mode.items()}
        return self._replace(mode=mode, **{name: getattr(self, name)[chosen] for name in names})


def solve(asked: Asked, model: Model, rows: Rows, rng: np.random.Generator) -> Iterator[Batch]:
    """Any curve with a second mode, or too few effective draws, is left for a fit of its own."""
    for located in locate(asked, rows, model.noise.variance, BRIEF):
        profile, optima = located.profile, located.optima
        plain = ~modes.are_separate(profile, optima)[:, 1:].any(axis=1)
        plain &= np.isfinite(optima.cost[:, 0]) & is_representable(profile, optima.z[:, :1])
        if len(some := np.flatnonzero(plain)):
            best = type(optima)(*(own[some, :1] for own in optima))
            own = Located(located.curves[some], profile.take(some), best, *located[3:])
            yield _sampled(own, model, rows, rng)


def _sampled(located: Located, model: Model, rows: Rows, rng: np.random.Generator) -> Batch:
    curves, profile, best, swaps, ranks = located

    def density(some: Ints, z: Floats) -> Floats:
        found = profile.take(some).in_blocks(lambda own, at: own.log_density(at), z)
        return np.where(mirrors.is_chosen(profile, z, swaps, ranks), found, -np.inf)

    first = Proposal.about(np.ones_like(best.cost), best.z, modes.covariances(best), profile.size)
    found = importance.sample(density, first, DRAWS, ROUNDS, rng)[0]
    z, sound = found.resampled(DRAWS, rng), found.effective >= LEAST_EFFECTIVE
    rest = profile.in_blocks(lambda own, at: own.complete(at, rng), z)
    evidence = found.log_integral + profile.log_constant[:, 0] + mirrors.log_orders(swaps)
    evidence += log_of_units(rows)[curves]
    model = replace(model, curve=with_priors(model.curve, profile, best.z[0, 0], swaps))
    is_open = limits.open_sides(profile, best.z, z, swaps).any(axis=-1)
    return Batch(curves, model, z, rest, evidence, is_open, mirrors.named(profile, best.z)).take(
        sound
    )

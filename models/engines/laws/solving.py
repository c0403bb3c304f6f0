"""From a law and its rows to a solution.

Both engines start with the search for modes and with importance sampling about them. The fast
engine resamples those draws. NUTS takes only its coordinates and the evidence from them.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bayescurve.models.arrays import Flags, Floats
from bayescurve.models.curves.law import Law
from bayescurve.models.densities import normalise
from bayescurve.models.engines import sampler
from bayescurve.models.engines.engine import Engine
from bayescurve.models.engines.laws import importance, modes
from bayescurve.models.engines.laws.importance import Proposal
from bayescurve.models.engines.laws.noisy import Noisy, settle
from bayescurve.models.engines.laws.windows import Windowed
from bayescurve.models.laws.form import Form
from bayescurve.models.laws.priors import with_drift
from bayescurve.models.model import Model
from bayescurve.models.noise.noise import Noise
from bayescurve.models.noise.parts import along_x
from bayescurve.models.noise.resistant import widened
from bayescurve.models.optima import mirrors
from bayescurve.models.optima.descent import Descent
from bayescurve.models.optima.mirrors import Swap
from bayescurve.models.optima.optimum import Asked, locate, require_representable
from bayescurve.models.optima.profile import CACHE, Profile
from bayescurve.models.optima.search import Effort
from bayescurve.models.parameters import total_size, values_at
from bayescurve.models.posterior.components import Components
from bayescurve.models.posterior.solution import Draws, Mode, Solution
from bayescurve.models.rows import Rows
from bayescurve.models.sample import in_order

TRIALS, ROUNDS = 500, 12  # draws for each coordinate in a round of adaptation, and the most rounds
WORK = 20_000_000  # draws × rows. Many rows make a posterior nearly Gaussian, and few draws enough.
LEAST_DRAWS = 600
APART = 2.5  # standard deviations from its neighbours, at which a row starts as an outlier


class Found(NamedTuple):
    """The model with its priors, the `target` that is its posterior, and the modes of that."""

    model: Model
    rows: Rows
    profile: Profile
    target: Profile | Noisy
    optima: Descent
    ranks: tuple[Swap, ...]

    def mode(self) -> Mode:
        q = self.optima.z[:, :1]
        profile = self.profile
        with np.errstate(all="ignore"):
            if isinstance(self.target, Noisy):
                rest = self.target.complete(q)[0]
            else:
                variance = 1 / profile.precision(profile.squares(q))
                rest = np.append(profile.best_weights(q), variance)[None]
        terms = float(len(profile.form.statement.free))
        return Mode(components(self.model, q[0], rest), 0.0, 1 / rest[0, -1], 0, terms)


def solve(asked: Asked, model: Model, rows: Rows, engine: Engine) -> Solution:
    """`model` has the noise, and a law that is still without its priors."""
    return sample(find(asked, model, rows), engine)


def find(asked: Asked, model: Model, rows: Rows, near: Mapping[str, float] | None = None) -> Found:
    """The search, which also starts from the values `near`."""
    noise = model.noise
    if noise.correlation is not None:
        rows = in_order(rows)
    weighted = replace(rows, sigma=_first_sigma(noise, rows))
    is_plain = not (noise.parameters() or noise.x_errors)
    known = noise.variance if is_plain else None
    ((_, profile, optima, swaps, ranks),) = locate(asked, weighted, known, Effort(), near=near)
    require_representable(profile, optima.z[:, :1])
    optima = optima.take(np.flatnonzero(modes.are_separate(profile, optima)[0])[None])
    model = replace(model, curve=with_priors(model.curve, profile, optima.z[0, 0], swaps))
    target: Profile | Noisy = profile.take(0)
    if not is_plain:
        target, optima = settle(model, rows, profile, optima)
    return Found(model, rows, profile, target, optima, ranks)


def sample(modes_found: Found, engine: Engine) -> Solution:
    (model, rows, profile, target, optima, ranks), rng = modes_found, engine.rng(5)
    swaps: tuple[Swap, ...] = model.curve.swaps  # type: ignore[attr-defined]
    first = _about_modes(optima, total_size(model.parameters()))
    count = engine.chains * engine.draws
    chosen = partial(mirrors.is_chosen, profile, swaps=swaps, ranks=ranks)
    found = _importance_sample(profile, target, chosen, first, 0 if engine.samples else count, rng)

    def mode_of(q: Floats) -> Any:
        return first.log_terms(q)[0, : optima.cost.size].argmax(axis=0)

    stats, attempts = {}, 1
    if engine.samples:
        windowed = Windowed.over(target, found.points[0], found.weight[0], mode_of(found.points))
        chains = sampler.sample(windowed, target.size, engine, heavy=True)
        q = windowed.placed(chains.z.reshape(count, -1), rng, CACHE // rows.n + 1)[None]
        stats, attempts = chains.stats, chains.attempts
    else:
        q = found.resampled(count, rng)
    points = _points(model, profile, target, q, swaps, rng)
    variables = variables_of(points, engine)
    if optima.cost.size > 1:
        variables["mode"] = mode_of(mirrors.in_order(q, swaps)).reshape(engine.chains, -1)
    return Solution(
        posterior=points,
        exact=None,
        order_probs=np.ones(1),
        log_evidence=float(found.log_integral[0] + _log_constant(profile, target, rows, swaps)),
        scale=float(np.sqrt(np.mean(rows.y**2))) or 1.0,
        rounding_sd=rounding_sd(profile.form, rows),
        make_draws=partial(Draws, points, engine.chains, variables, stats, attempts),
        make_mode=modes_found.mode,
    )


def rounding_sd(form: Form, rows: Rows) -> float:
    stated = Profile.of(form, (), rows.x, rows.y, rows.sigma, None)
    return float(np.sqrt(stated.floor.item() / rows.n))


def _about_modes(optima: Descent, free: int) -> Proposal:
    share = normalise(modes.log_masses(optima), axis=1)[0]
    return Proposal.about(share, optima.z, modes.covariances(optima), free)


def _importance_sample(
    profile: Profile,
    target: Profile | Noisy,
    chosen: Callable[[Floats], Flags],
    first: Proposal,
    count: int,
    rng: np.random.Generator,
) -> importance.Weighted:
    """Fresh draws from the adapted proposal, enough to resample `count` from."""

    def density(_: Any, q: Floats) -> Floats:
        found = profile.in_blocks(lambda _, at: target.log_density(at), q)
        return np.where(chosen(q), found, -np.inf)

    most = max(WORK // profile.y.shape[-1], LEAST_DRAWS)
    trials = min(TRIALS * max(target.size, 1), most // 2)
    adapted = importance.sample(density, first, trials, ROUNDS, rng)[1]
    return importance.sample(density, adapted, min(2 * max(count, trials), most), 1, rng)[0]


def with_priors(law: Any, profile: Profile, likeliest: Floats, swaps: tuple[Swap, ...]) -> Law:
    settings = tuple(own.settings() for own in profile.parameters)
    theta = tuple(mirrors.theta_at(profile, likeliest).tolist())
    found: Law = replace(law, prior_settings=settings, likeliest=theta, swaps=swaps)
    return found


def _first_sigma(noise: Noise, rows: Rows) -> Floats | None:
    """For the search: the noise at the centre of its priors, and little weight on stray rows."""
    if not noise.parameters():
        return rows.sigma
    values = values_at(noise.parameters(), np.zeros(total_size(noise.parameters())))
    sd = np.array(np.broadcast_to(noise.factor(rows.x, rows.sd, rows.y, values), rows.n))
    if noise.tails.heavy and rows.x.ndim == 1:
        return widened(rows.y, sd, along_x(rows.x, rows.y), APART)
    return sd


def components(model: Model, z: Floats, rest: Floats) -> Components:
    """Draws from their (S, ·) z, and their (S, K + 1) weights and variance."""
    weights = np.ones((len(z), model.curve.size))  # that of an offset stays 1
    weights[:, : rest.shape[1] - 1] = rest[:, :-1]
    values = with_drift(model.parameters(), values_at(model.parameters(), z))
    order = np.zeros(len(z), np.intp)
    return Components.of_draws(model, order, weights, rest[:, -1].copy(), values)


def _points(
    model: Model,
    profile: Profile,
    target: Profile | Noisy,
    q: Floats,
    swaps: tuple[Swap, ...],
    rng: np.random.Generator,
) -> Components:
    ordered = mirrors.in_order(q, swaps)
    if isinstance(target, Profile):
        rest = profile.in_blocks(lambda own, at: own.complete(at, rng), ordered)
        return components(model, ordered[0], rest[0])
    rest = profile.in_blocks(lambda _, at: target.complete(at), q)
    if (moved := (ordered != q).any(axis=-1)).any():  # each weight goes with its term
        rest[moved, :-1] = _same_curves(target.stated, q[moved], rest[moved, :-1], ordered[moved])
    return components(model, ordered[0], rest[0])


def _same_curves(profile: Profile, z: Floats, weights: Floats, mirrored: Floats) -> Floats:
    """The (S, K) weights that give the same curves with the `mirrored` z."""
    terms, count = profile.terms(z), weights.shape[1]
    heights = sum(weights[:, j, None] * terms[j] for j in range(count)) + sum(terms[count:])
    found = replace(profile, y=heights, whitening=None).project(profile.terms(mirrored))
    return np.concatenate([weights[:, :0], *found.weights()], axis=1)


def variables_of(points: Components, engine: Engine) -> dict[str, Any]:
    law: Any = points.basis
    named = law.named(points.mean, points.values)
    found = {name: named[name] for name in law.form.statement.free}
    if points.model.noise.learns_beta:
        found[law.spare_name("beta")] = 1 / points.variance
    for parameter in points.model.noise.parameters():
        values = points.values[parameter.name]
        found[parameter.name] = values if parameter.dim else values[:, 0]
    return {name: v.reshape(engine.chains, -1, *v.shape[1:]) for name, v in found.items()}


def _log_constant(
    profile: Profile, target: Profile | Noisy, rows: Rows, swaps: tuple[Swap, ...]
) -> Any:
    """From the log integral of the target over ordered θ to the evidence of the user's y."""
    total = log_of_units(rows) + mirrors.log_orders(swaps)
    return total + (profile.log_constant.item() if isinstance(target, Profile) else 0.0)


def log_of_units(rows: Rows) -> Any:
    """From a density of the whitened readings to one of the user's y."""
    if rows.has_covariance:
        return rows.log_jacobian - np.linalg.slogdet(np.asarray(rows.sigma))[1] / 2
    return rows.log_jacobian - np.log(rows.sd).sum(axis=-1)

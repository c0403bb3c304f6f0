"""Draws of a `JointTarget`, by NUTS or by importance resampling, and their solution."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.densities import (
    log_mean_exp,
    log_sum_exp,
    normalise,
    pick,
    systematic,
    truncated,
)
from bayescurve.models.engines import sampler
from bayescurve.models.engines.approximation import Approximation
from bayescurve.models.engines.collapse import mode
from bayescurve.models.engines.engine import Engine
from bayescurve.models.engines.joint import Evaluated, Prepared
from bayescurve.models.engines.joint_target import JointTarget
from bayescurve.models.engines.means import OverTrueX
from bayescurve.models.engines.variational import nearest_gaussian
from bayescurve.models.linear.compress import thin
from bayescurve.models.parameters import values_at
from bayescurve.models.posterior.components import Components
from bayescurve.models.posterior.solution import Draws, Mode, Solution
from bayescurve.models.sample import MOST_ROWS

FEW, FEW_ROWS = 4, 2000  # the first run has at most so many candidates, and candidates × rows
TRIALS = 100  # standard normal z, at which those are chosen
EFFICIENT = 0.9  # the effective share of the draws, below which a surrogate is not good enough


def sample(engine: Engine, prepared: Prepared) -> Solution:
    """NUTS samples a surrogate, and importance resampling along each chain corrects for that.

    Every candidate makes z nearly standard normal, so a few have almost the density of all, at a
    fraction of the cost.
    """
    for target in _surrogates(prepared):
        is_surrogate = target is not prepared.target
        chains = sampler.sample(target, prepared.size, engine, heavy=True, once=is_surrogate)
        found = prepared.at(chains.z.reshape(-1, prepared.size))
        log_weight = log_sum_exp(found.terms).reshape(engine.chains, -1) - chains.stats["logp"]
        efficiency = 1 / np.sum(normalise(log_weight)[0] ** 2) / log_weight.size
        if chains.is_sound and efficiency > EFFICIENT:
            break
    rng, weights = engine.rng(8), normalise(log_weight, axis=1)[0]
    chosen = np.array([systematic(weight, engine.draws, rng.random()) for weight in weights])
    chosen += engine.draws * np.arange(engine.chains)[:, None]
    # Resampling must not hide a divergence.
    stats = {k: own if k == "diverging" else own.take(chosen) for k, own in chains.stats.items()}
    drawn = solution(engine, prepared, found.take(chosen.ravel()))
    sampled = partial(replace, drawn.draws, stats=stats, attempts=chains.attempts)
    return replace(drawn, make_draws=sampled)


def _surrogates(prepared: Prepared) -> Iterator[JointTarget]:
    """Ever closer to the target, which comes last."""
    # The approximation can be wrong about which candidates matter, so their densities decide.
    trials = prepared.at(np.random.default_rng(0).standard_normal((TRIALS, prepared.size)))
    shares = normalise(trials.terms, axis=1)[0].mean(axis=0)
    few = min(max(FEW_ROWS // prepared.rows.n, 1), FEW)

    def thinned(most: int) -> JointTarget:
        kept = thin(shares, most, 0.0)[0]
        some = prepared.target.take(own := np.flatnonzero(kept)).trimmed()
        return replace(some, log_prior=some.log_prior + np.log(kept[own] / shares[own]))

    first = thinned(few)
    if isinstance(mean := first.likelihood.mean, OverTrueX) and mean.errors.population:
        # With the true x held in place, their powers are constants.
        held = replace(mean, held=prepared.approximation.fit.values)
        yield replace(first, likelihood=replace(first.likelihood, mean=held))
    if 2 * few <= len(shares):
        yield first
    if 6 * few <= len(shares):
        yield thinned(3 * few)
    yield prepared.target


def resample(engine: Engine, prepared: Prepared) -> Solution:
    """With no MCMC: importance resampling from the Gaussian that is nearest to the target."""
    rng, count = engine.rng(5), engine.chains * engine.draws
    centre, root = nearest_gaussian(prepared.target.log_density, prepared.size, rng)
    # On many rows the weights are nearly equal, so spare proposals would only take time.
    normal = rng.standard_normal((count * (1 if prepared.rows.n > MOST_ROWS else 2), len(root)))
    found = prepared.at(centre + normal @ root.T)
    weight = normalise(truncated(log_sum_exp(found.terms) + np.vecdot(normal, normal) / 2))[0]
    chosen = rng.permutation(systematic(weight, count, rng.random()))
    return solution(engine, prepared, found.take(chosen))


def solution(engine: Engine, prepared: Prepared, found: Evaluated) -> Solution:
    """Turn each z into the draw of one candidate."""
    fit, rng = prepared.approximation.fit, engine.rng(1)
    model, problem, likelihood = fit.model, fit.problem, fit.likelihood
    shares = normalise(found.terms, axis=1)[0]
    index = pick(rng, shares)
    points, alpha = _draws(prepared, found, index)
    variables = engine.variables(points, problem, prepared.chosen[index], alpha)
    orders = problem.spectrum.order[prepared.chosen]
    order_probs = np.bincount(orders, shares.mean(axis=0), model.curve.order + 1)
    order = int(order_probs.argmax())
    leading = points.mean[:, : model.curve.count(order)].copy()
    if (others := points.order != order).any():
        draw, again = _resampled(rng, shares * (orders == order), others.sum())
        leading[others] = _draws(prepared, found.take(draw), again)[0].mean[:, : leading.shape[1]]
    draws = Draws(points, engine.chains, variables, leading=leading)
    log_evidence = None
    if model.prior.penalises and model.noise.x_errors is None:
        # The geometric bridge between N(z) and p(z) (Meng and Wong, 1996).
        back = prepared.log_ratio(found)
        log_evidence = log_mean_exp(prepared.trials() / 2) - log_mean_exp(-back / 2)
    return Solution(
        posterior=points,
        exact=None,
        order_probs=order_probs,
        log_evidence=log_evidence,
        scale=problem.units.scale,
        rounding_sd=float(np.sqrt(likelihood.floor)),
        make_draws=partial(replace, draws),
        make_mode=partial(_mode, prepared.approximation, order, points),
    )


def _draws(prepared: Prepared, found: Evaluated, index: Ints) -> tuple[Components, Floats]:
    """What each z means to the candidate that `index` gives it, and its α."""
    fit, coordinates = prepared.approximation.fit, prepared.target.coordinates
    model, problem, z = fit.model, fit.problem, found.z
    point = coordinates.take(index[:, None]).place(z)
    along, log_alpha, theta = point.u[:, 0], point.log_alpha[:, 0], point.theta
    log_variance = found.log_variances[np.arange(len(z)), index]
    picked, spectrum = prepared.chosen[index], problem.spectrum
    u = np.zeros((len(z), spectrum.s.shape[1]))
    u[:, spectrum.directions[prepared.chosen].any(axis=(0, 1))] = along
    weights, values = problem.weights_at(picked, u), values_at(model.parameters(), theta)
    if (through := model.prior.through) is not None and model.curve.parameters():
        columns = model.curve.given(values).columns(np.array([through[0]]))[:, 0]
        weights[:, 0] += through[1] - np.vecdot(columns, weights)  # as `Nonlinear` moves the level
    order, variance = spectrum.order[picked], np.exp(log_variance)
    return Components.of_draws(model, order, weights, variance, values), np.exp(log_alpha)


def _resampled(rng: np.random.Generator, shares: Floats, count: int) -> tuple[Ints, Ints]:
    """The draw and candidate of `count` picks from (draws, C) shares, evenly along the chains."""
    draw = systematic(shares.sum(axis=1), count, rng.random())
    return draw, pick(rng, shares[draw] / shares[draw].sum(axis=1, keepdims=True))


def _mode(approximation: Approximation, order: int, points: Components) -> Mode:
    """The approximation's mode: that of the weights, with every row's noise at its likeliest."""
    fit, (variance, values) = approximation.fit, points.typical
    found = mode(fit.collapsed, fit.integral[0], order)
    values = {name: value[None] for name, value in (values | dict(found.point.basis.theta)).items()}
    point = replace(found.point, model=fit.model, variance=np.array([variance]), values=values)
    return replace(found, point=point, beta=1 / variance)

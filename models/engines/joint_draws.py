"""NUTS's draws of a `JointTarget`, and the solution that they make."""

from dataclasses import replace
from functools import partial

import numpy as np

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.densities import log_mean_exp, log_sum_exp, normalise, pick
from bayescurve.models.engines import sampler
from bayescurve.models.engines.approximation import Approximation
from bayescurve.models.engines.collapse import mode
from bayescurve.models.engines.engine import Engine
from bayescurve.models.engines.joint import Prepared
from bayescurve.models.linear.compress import thin
from bayescurve.models.parameters import values_at
from bayescurve.models.posterior.components import Components
from bayescurve.models.posterior.solution import Draws, Mode, Solution

FEW = (4, 12)  # candidates that NUTS is given in turn, before all of them
EFFICIENT = 0.9  # the effective share of its draws, below which it is given more


def sample(engine: Engine, prepared: Prepared) -> Solution:
    for most in (*FEW, len(prepared.shares)):
        chains, terms, efficiency = _sampled(engine, prepared, most)
        if efficiency >= EFFICIENT:
            break
    found = solution(engine, prepared, chains.z.reshape(-1, prepared.size), terms)
    sampled = partial(replace, found.draws, stats=chains.stats, attempts=chains.attempts)
    return replace(found, make_draws=sampled)


def _sampled(engine: Engine, prepared: Prepared, most: int) -> tuple[sampler.Chains, Floats, float]:
    """Chains of z, and the `terms` at each, from NUTS on at most so many of the candidates.

    Every candidate makes z nearly standard normal, so a few have almost the density of all, at a
    fraction of the cost. Importance resampling along each chain makes up the difference, and the
    last result is the effective share of the draws that it leaves.
    """
    kept = thin(prepared.shares, most, 0.0)[0]
    own = np.flatnonzero(kept)
    target, more = prepared.target.take(own), np.log(kept[own] / prepared.shares[own])
    target = replace(target, log_prior=target.log_prior + more)
    chains = sampler.sample(target, prepared.size, engine, heavy=True)
    terms = prepared.terms(chains.z.reshape(-1, prepared.size))
    log_weight = log_sum_exp(terms) - log_sum_exp(terms[:, own] + more)
    efficiency = 1 / float(np.sum(normalise(log_weight)[0] ** 2) * len(terms))
    rng, weights = engine.rng(8), normalise(log_weight.reshape(engine.chains, -1), axis=1)[0]
    chosen = np.array([_evenly(rng, weight, len(weight)) for weight in weights])
    at = np.arange(engine.chains)[:, None], chosen
    # Resampling must not hide a divergence.
    stats = {k: v if k == "diverging" else v[at] for k, v in chains.stats.items()}
    terms = terms.reshape(*chosen.shape, -1)[at].reshape(terms.shape)
    return replace(chains, z=chains.z[at], stats=stats), terms, efficiency


def solution(engine: Engine, prepared: Prepared, z: Floats, terms: Floats) -> Solution:
    """Turn each z, which has these `terms`, into the draw of one candidate."""
    fit, rng = prepared.approximation.fit, engine.rng(1)
    model, problem, likelihood = fit.model, fit.problem, fit.likelihood
    shares = normalise(terms, axis=1)[0]
    index = pick(rng, shares)
    points, alpha = _draws(prepared, z, index)
    variables = engine.variables(points, problem, prepared.chosen[index], alpha)
    orders = problem.spectrum.order[prepared.chosen]
    order_probs = np.bincount(orders, shares.mean(axis=0), model.curve.order + 1)
    order = int(order_probs.argmax())
    leading = points.mean[:, : model.curve.count(order)].copy()
    if (others := points.order != order).any():
        again = _resampled(rng, shares * (orders == order), others.sum())
        leading[others] = _draws(prepared, z[again[0]], again[1])[0].mean[:, : leading.shape[1]]
    draws = Draws(points, engine.chains, variables, leading=leading)
    log_evidence = None
    if model.prior.penalises and model.noise.x_errors is None:
        # The geometric bridge between N(z) and p(z) (Meng and Wong, 1996).
        back = prepared.log_ratio(z[:: max(1, len(z) // 200)])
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


def _draws(prepared: Prepared, z: Floats, index: Ints) -> tuple[Components, Floats]:
    """What each z means to the candidate that `index` gives it, and its α."""
    fit, coordinates = prepared.approximation.fit, prepared.target.coordinates
    model, problem = fit.model, fit.problem
    point = coordinates.take(index[:, None]).place(z)
    along, log_alpha, theta = point.u[:, 0], point.log_alpha[:, 0], point.theta
    log_variance = prepared.log_variances(z)[np.arange(len(z)), index]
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
    draw = _evenly(rng, shares.sum(axis=1), count)
    return draw, pick(rng, shares[draw] / shares[draw].sum(axis=1, keepdims=True))


def _evenly(rng: np.random.Generator, weight: Floats, count: int) -> Ints:
    """Rising indices in proportion to their weights, by systematic resampling."""
    below = np.cumsum(weight)
    return np.searchsorted(below, (np.arange(count) + rng.random()) / count * below[-1])


def _mode(approximation: Approximation, order: int, points: Components) -> Mode:
    """The approximation's mode: that of the weights, with every row's noise at its likeliest."""
    fit, (variance, values) = approximation.fit, points.typical
    found = mode(fit.collapsed, fit.integral[0], order)
    values = {name: value[None] for name, value in (values | dict(found.point.basis.theta)).items()}
    point = replace(found.point, model=fit.model, variance=np.array([variance]), values=values)
    return replace(found, point=point, beta=1 / variance)

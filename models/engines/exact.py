"""The exact engine: a sum over a grid in ln λ, for one curve or a batch of them."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.densities import normalise
from bayescurve.models.engines.collapse import Collapsed, is_collapsible, mode
from bayescurve.models.engines.engine import Engine
from bayescurve.models.engines.task import Task
from bayescurve.models.linear.quadrature import Accuracy, Nodes
from bayescurve.models.model import Model
from bayescurve.models.posterior.solution import Draws, Solution


class Exact(Engine):
    """Its draws are independent ones, made when they are first asked for."""

    name = "exact"
    samples = False

    def supports(self, model: Model) -> bool:
        return is_collapsible(model)

    def solve(self, task: Task) -> Solution:
        found = solution(self, task.collapsed, task.integral[0], task.accuracy)
        return replace(
            found, log_evidence=task.log_evidence if task.model.prior.penalises else None
        )


def solution(engine: Engine, collapsed: Collapsed, grid: Nodes, accuracy: Accuracy) -> Solution:
    """All but the evidence."""
    model = collapsed.model
    if model.prior.penalises or not model.noise.learns_beta or model.parameters():
        posterior = collapsed.posterior(grid, accuracy)
    else:
        posterior = collapsed.student()
    probs, units = order_probs(collapsed, grid), collapsed.problem.units
    return Solution(
        posterior=posterior,
        exact=posterior,
        order_probs=probs,
        log_evidence=None,
        scale=units.scale,
        rounding_sd=units.precisions.s0 * units.noise / np.sqrt(collapsed.problem.n),
        make_draws=partial(_draws, engine, collapsed, grid),
        make_mode=partial(mode, collapsed, grid, int(probs.argmax())),
    )


def _draws(engine: Engine, collapsed: Collapsed, grid: Nodes) -> Draws:
    rng, problem = engine.rng(1), collapsed.problem
    t, weight, step = grid.t, grid.weight, 0.0
    if len(t) > 1:
        # Cells this fine can be filled evenly without widening the distribution.
        t, step = np.linspace(t[0], t[-1], 8 * len(t), retstep=True)
        weight = normalise(problem.marginal.take(grid.chosen).table(t))[0]
    cells = rng.choice(weight.size, engine.chains * engine.draws, p=weight.ravel())
    node, candidate = np.divmod(cells, weight.shape[1])
    t, chosen = t[node] + step * rng.uniform(-0.5, 0.5, len(node)), grid.chosen[candidate]
    beta = problem.beta(chosen, t)
    if shape := problem.marginal.beta_shape:
        beta = beta * rng.standard_gamma(shape, len(t)) / shape
    return complete(engine, collapsed, chosen, t, beta)


def order_probs(collapsed: Collapsed, nodes: Nodes) -> Floats:
    """(…, top order + 1)."""
    orders = collapsed.problem.spectrum.order[nodes.chosen]
    probs = nodes.weight.sum(axis=0) @ np.eye(collapsed.model.curve.order + 1)[orders]
    return np.asarray(probs / probs.sum(axis=-1, keepdims=True))


def complete(
    engine: Engine, collapsed: Collapsed, chosen: Ints, t: Floats, beta: Floats, u: Any = None
) -> Draws:
    """Draws from their candidate, t and β. The weights u are drawn exactly, unless given."""
    if u is None:
        centre, sd = collapsed.problem.spectrum.conditional(chosen, np.exp(t))
        normal = engine.rng(2).standard_normal(sd.shape)
        if collapsed.widening is not None:
            for c in np.unique(chosen):
                normal[chosen == c] @= collapsed.widening[c]
        u = centre + sd * normal / np.sqrt(beta)[:, None]
    points = collapsed.points(chosen, beta, u)
    variables = engine.variables(points, collapsed.problem, chosen, np.exp(t) * beta)
    return Draws(points, engine.chains, variables)

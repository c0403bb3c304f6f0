"""A reducible model as one linear-Gaussian problem, with its weights and β integrated out.

A parameter of the curve or the noise needs a reduction of its own for each value. So it is summed
out on a grid, whose nodes join the list of candidates as the orders do. That is exact even where a
high order and correlated noise explain the same wiggles.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from bayescurve.models.arrays import Floats, Ints
from bayescurve.models.densities import log_mean_exp, log_normal
from bayescurve.models.errors import InputError
from bayescurve.models.linear.compress import compress
from bayescurve.models.linear.problem import Problem, pose, units
from bayescurve.models.linear.quadrature import COARSE, FULL, Accuracy, Nodes, integrate
from bayescurve.models.linear.reduction import reduce
from bayescurve.models.linear.spectrum import Spectrum, join
from bayescurve.models.model import Model
from bayescurve.models.noise.whitening import reduce_given
from bayescurve.models.parameters import Values, total_size, values_at
from bayescurve.models.posterior.components import Components
from bayescurve.models.posterior.solution import Mode
from bayescurve.models.rows import Rows
from bayescurve.models.sample import in_order

NEGLIGIBLE = 1e-9  # of the weight at one node
# In z. A half-Cauchy scatter reaches down to the rounding of y at the lower end.
FIRST_GRID = np.arange(-8.25, 5, 1.0)
MOST_LOST = 0.75  # along any direction: a posterior that is flatter at its peak is no Gaussian
LEAST_WIDENED = 1e-4  # the probability of a candidate
NODES, DEPTH = 28, 10.0
DECILES = special.ndtri(np.arange(0.1, 1, 0.2))


def is_collapsible(model: Model) -> bool:
    return model.noise.reducible and total_size(model.parameters()) <= 1


@dataclass(frozen=True, eq=False)
class Collapsed:
    """Given t = ln λ and a candidate, everything else is known in closed form.

    Where the rows only stand for other noise, the (C, F + P, F + P) `widening` multiplies the
    standard normal values from which each candidate's weights are drawn.
    """

    model: Model
    problem: Problem
    widening: Floats | None = None

    def widened(self, nodes: Nodes, columns: Floats, lost: Floats) -> "Collapsed":
        """With an (N,) share `lost` of what each row tells; the (K, N) columns are whitened.

        In units of the posterior's spread, its precision is then I − B diag(lost) Bᵀ, where B holds
        each direction at the rows, and its squared length is the data's share of the precision.
        """
        spectrum, mass = self.problem.spectrum, nodes.weight.sum(axis=0)
        own = mass > LEAST_WIDENED
        chosen, t = nodes.chosen[own], nodes.t @ nodes.weight[:, own] / mass[own]
        length = spectrum.s[chosen] * spectrum.conditional(chosen, np.exp(t))[1]
        widening = np.tile(np.eye(length.shape[1]), (len(spectrum.s), 1, 1))
        q, r = np.linalg.qr(columns.T)
        b = (r @ spectrum.directions[chosen, : len(columns)]).mT
        b *= (length / (np.linalg.norm(b, axis=-1) + 1e-300))[..., None]
        shares, axes = np.linalg.eigh(b @ (q.T * lost @ q) @ b.mT)
        extra = (1 - np.minimum(shares, MOST_LOST)) ** -0.5 - 1
        widening[chosen] += axes * extra[:, None] @ axes.mT
        return replace(self, widening=widening)

    def values(self, chosen: Ints) -> Values:
        parameters = self.model.parameters()
        return (
            values_at(parameters, self.problem.spectrum.setting[chosen, None]) if parameters else {}
        )

    def components(self, chosen: Ints, t: Floats, weight: Floats) -> Components:
        """The posterior with the weights, and β where it is free, integrated out at each node."""
        problem = self.problem
        beta = problem.beta(chosen, t)
        mean, root = problem.weights(chosen, t, beta)
        if self.widening is not None:
            root = root @ self.widening[chosen]
        # Trailing padding is dropped, but not the last column: no column at all would mean draws.
        width = np.flatnonzero(root.any(axis=tuple(range(root.ndim - 1)))).max(initial=0) + 1
        root = root[..., :width] if root.shape[-1] else np.zeros((*root.shape[:-1], 1))
        order, dof = problem.spectrum.order[chosen], 2 * problem.marginal.beta_shape or np.inf
        variance = problem.units.noise**2 / beta
        return Components(self.model, weight, order, mean, root, dof, variance, self.values(chosen))

    def posterior(self, nodes: Nodes, accuracy: Accuracy = FULL) -> Components:
        return self.components(*compress(nodes, accuracy))

    def student(self) -> Components:
        """With no penalty and an unknown noise: the one Student-t of classical least squares."""
        density = self.problem.marginal
        t = density.beta_base + np.log(density.rss / (2 * density.beta_power))  # β at its mean
        single = self.components(np.zeros(t.shape, np.intp), t, np.ones(t.shape))
        return replace(single, dof=2 * density.beta_power)

    def points(self, chosen: Ints, beta: Floats, u: Floats) -> Components:
        """Equally weighted draws, from (n, F + P) values along each candidate's directions."""
        problem = self.problem
        weights, variance = problem.weights_at(chosen, u), problem.units.noise**2 / beta
        order = problem.spectrum.order[chosen]
        return Components.of_draws(self.model, order, weights, variance, self.values(chosen))


def collapse(model: Model, rows: Rows) -> Collapsed:
    """For a model that `is_collapsible`."""
    if not model.parameters():
        reduced = reduce_given(model.curve, model.noise, rows, {})
        problem = pose(
            model.curve, model.prior, reduced, model.noise.variance, model.noise.rounding
        )
    else:
        problem = _on_grid(_problems(model, rows))
    require_rows(model, problem)
    return Collapsed(model, problem)


def rough_evidence(model: Model, rows: Rows) -> float:
    """The log evidence from five values of the model's one parameter, spread over its prior."""
    at = _problems(model, rows, for_evidence=True)
    return log_mean_exp(np.array([integrate(at(z), COARSE)[1] for z in DECILES]))


def _problems(model: Model, rows: Rows, for_evidence: bool = False) -> Callable[[float], Problem]:
    """From the z of the model's one parameter to the problem there, all in the same units."""
    curve, prior, parameters = model.curve, model.prior, model.parameters()
    if model.noise.correlation is not None:  # sorted once, they are sorted again at little cost
        rows = in_order(rows, curve)
    # The prior's scale must not depend on the parameter, nor on sigmas that may be far too small.
    sigma = np.full(rows.n, np.median(rows.sd)) if model.noise.size.adds_scatter else rows.sigma
    central = curve.given(values_at(parameters, np.zeros(1)))
    shared = units(reduce(central, rows.x, rows.y, sigma), prior, model.noise.variance)
    fixed = None if curve.parameters() else prior.candidates(curve, shared.scale)

    def at(z: float) -> Problem:
        values = values_at(parameters, np.array([z]))
        candidates = fixed or prior.candidates(curve.given(values), shared.scale)
        return shared.problem(
            reduce_given(curve, model.noise, rows, values), candidates, for_evidence
        )

    return at


def _on_grid(at: Callable[[float], Problem]) -> Problem:
    """Narrow an even grid in z until its peak spans many nodes, and join their candidates."""
    grid = FIRST_GRID
    while True:
        problems = [at(z) for z in grid]
        found = [integrate(problem) for problem in problems]
        table = np.array([evidence for _, evidence in found]) + log_normal(grid**2)
        live, step = np.flatnonzero(table >= table.max() - DEPTH), grid[1] - grid[0]
        kept = range(max(live[0] - 1, 0), min(live[-1] + 2, len(grid)))
        if len(kept) >= NODES / 2 or step < 1e-9:
            break
        edges = np.linspace(grid[kept[0]] - step / 2, grid[kept[-1]] + step / 2, NODES + 1)
        grid = (edges[1:] + edges[:-1]) / 2

    def weighed(j: int) -> Spectrum:
        nodes = found[j][0]
        own = problems[j].spectrum.take(nodes.chosen[nodes.weight.sum(axis=0) > NEGLIGIBLE])
        log_weight = own.log_weight + log_normal(grid[j] ** 2) + np.log(step)
        return replace(own, log_weight=log_weight, setting=own.setting + grid[j])

    joined = join([weighed(j) for j in kept])
    # In this sequence, thinning evenly keeps the weight of each order and nearly of each setting.
    joined = joined.take(np.lexsort((joined.shape, joined.setting, joined.order)))
    return replace(problems[0], spectrum=joined)


def require_rows(model: Model, problem: Problem) -> None:
    """Refuse rows that are too few to show both the curve and a noise of unknown size."""
    prior = model.prior
    certain = max(problem.spectrum.n_flat, prior.raw)
    least = certain + (2 if prior.penalises and model.order != 0 else 1)
    if model.noise.learns_size and problem.n < least:
        remedy = ", or lower the order" if not prior.penalises and model.order else ""
        raise InputError(
            f"{problem.n} row(s) cannot show both the curve and the noise, which takes at least "
            f"{least}: add data or give the noise as an absolute sigma{remedy}"
        )


def user_alpha(model: Model, problem: Problem, alpha: Any) -> Any:
    """α in the user's units; only that of a raw prior has any."""
    return alpha / problem.units.scale**2 if model.prior.raw else alpha


def mode(collapsed: Collapsed, grid: Nodes, order: int) -> Mode:
    """Maximise the marginal of (ln α, ln β), for the likeliest candidate of this order."""
    problem, model = collapsed.problem, collapsed.model
    spectrum = problem.spectrum
    column = np.argmax(grid.weight.sum(axis=0) * (spectrum.order[grid.chosen] == order))
    chosen, t = grid.chosen[[column]], grid.t[[grid.weight[:, column].argmax()]]
    if len(grid.t) > 1:
        density, step = problem.marginal.take(chosen), grid.t[1] - grid.t[0]
        for _ in range(7):  # each round is ten times finer, down to what rounding can tell apart
            near = t + step * np.linspace(-1, 1, 21)
            t, step = near[[density.table(near).argmax()]], step / 10
    beta, (centre, sd) = problem.beta(chosen, t), spectrum.conditional(chosen, np.exp(t))
    point = collapsed.points(chosen, beta, centre)
    alpha = user_alpha(model, problem, np.exp(t) * beta).item() if model.prior.penalises else 0.0
    effective = float(((spectrum.s[chosen] * sd) ** 2).sum())
    return Mode(point, alpha, 1 / point.variance.item(), spectrum.shape[chosen].item(), effective)

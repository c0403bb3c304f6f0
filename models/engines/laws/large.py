"""A law on rows that are too many to sample on, or that can only be read in blocks.

A sample gives the noise and a first curve. A pass over all the rows about that curve leaves a few
hundred Gaussian rows that say the same of the law, which is fitted to those; and so on until the
curve stays where it is.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.law import MOST_CELLS, Tangent
from bayescurve.models.densities import LOG_TAU
from bayescurve.models.engines import newton
from bayescurve.models.engines.cells import Cells
from bayescurve.models.engines.engine import Engine
from bayescurve.models.engines.laws import solving
from bayescurve.models.engines.laws.noisy import Noisy
from bayescurve.models.engines.laws.solving import Found
from bayescurve.models.engines.reweighting import Pass, StandIn
from bayescurve.models.linear.reduction import Streamed, Within
from bayescurve.models.model import Model
from bayescurve.models.noise.noise import Noise
from bayescurve.models.optima.optimum import Asked
from bayescurve.models.parameters import Values, values_at
from bayescurve.models.posterior.components import Components
from bayescurve.models.posterior.solution import Solution
from bayescurve.models.rows import Rows
from bayescurve.models.sample import representative
from bayescurve.models.threads import serial_blas

SAMPLED_ROWS = 20_000
MOST_PASSES = 6
STILL = 1.0  # the χ² of the curve's move, for each parameter, at which the passes stop
KNOTS = 200  # rows that stand for an R factor


def solve(asked: Asked, model: Model, rows: Rows, engine: Engine) -> Solution:
    """As `solving.solve`, at any size."""
    noise = model.noise
    is_independent = not (rows.has_covariance or noise.correlation or noise.x_errors)
    # Where every parameter is linear, the Gaussian rows would leave NUTS nothing to sample.
    can_pool = is_independent and (asked.form.theta or not engine.samples)
    if rows.streamed is not None or (rows.n > SAMPLED_ROWS and can_pool):
        return _solve(asked, model, rows, engine)
    return solving.solve(asked, model, rows, engine)


@serial_blas()
def _solve(asked: Asked, model: Model, rows: Rows, engine: Engine) -> Solution:
    some, noise = representative(rows, SAMPLED_ROWS), model.noise
    first = solving.find(asked, model, some)
    point = first.mode().point
    variance, values = point.typical
    rounding_sd = solving.rounding_sd(asked.form, some)
    is_learned = noise.learns_beta and not noise.parameters()
    for _ in range(MOST_PASSES):
        small, log_gap, _ = _pass(point, noise, variance, values, some, rows)
        within: Any = small.within
        count, before = small.n + within.n, _heights(point, small.x)
        level = _redundancy(noise, values, some.x, count)
        if is_learned:  # so many rows leave too little doubt about it to widen any interval
            squares = within.squares + _squares(small, small.y - before)
            level = squares / count + rounding_sd**2 / variance
        found = solving.find(asked, replace(model, noise=Noise(level)), small, _named(point))
        point = found.mode().point
        if _squares(small, _heights(point, small.x) - before) < STILL * level * len(_named(point)):
            break
    solution, rng = solving.sample(found, engine), engine.rng(6)
    draws = engine.chains * engine.draws
    evidence = solution.log_evidence + log_gap - within.log_det
    evidence -= (within.squares / level + within.n * (LOG_TAU + np.log(level))) / 2
    if isinstance(first.target, Noisy):
        variances, drawn, log_volume = _noise_draws(first, first.target, count, draws, rng)
    else:
        variance, drawn, log_volume = variance * level, {}, 0.0
        variances = np.full(draws, variance)
        if is_learned:
            variances *= count / rng.chisquare(count, draws)
            log_volume = np.log(4 * np.pi / count) / 2

    def with_noise(own: Components, variances: Floats, values: Values) -> Components:
        whole = replace(own.model, noise=noise)
        return replace(own, model=whole, variance=variances, values={**own.values, **values})

    points = with_noise(solution.leading, variances, drawn)
    variables = solution.draws.variables | solving.variables_of(points, engine)
    best = with_noise(point, np.array([variance]), {name: values[name][None] for name in drawn})
    return replace(
        solution,
        posterior=points,
        log_evidence=None if noise.correlation else float(evidence + log_volume),
        scale=float(np.sqrt(np.mean(some.y**2))) or 1.0,
        rounding_sd=rounding_sd,
        make_draws=partial(replace, solution.draws, points=points, variables=variables),
        make_mode=partial(replace, solution.mode, point=best, beta=1 / variance),
    )


def _named(point: Components) -> dict[str, float]:
    law: Any = point.basis
    named = law.named(point.mean, point.values)
    return {name: named[name].item() for name in law.form.statement.free}


def _heights(point: Components, x: Floats) -> Floats:
    return np.asarray(point.curve(x).loc[:, 0])


def _squares(rows: Rows, miss: Floats) -> float:
    white = (
        np.linalg.solve(np.asarray(rows.sigma), miss) if rows.has_covariance else miss / rows.sd**2
    )
    return float(miss @ white)


def _pass(
    point: Components, noise: Noise, variance: float, values: Values, some: Rows, rows: Rows
) -> StandIn:
    """Cells of x. They cannot follow several inputs or many cycles, so those leave an R factor."""
    law: Any = point.basis
    if law.inputs == 1 and len(nodes := law.unscaled(law.mesh(0, -1.0, 1.0))) < MOST_CELLS:
        edges = Cells.along(np.unique(some.x), nodes, _heights(point, nodes)).edges
        cells = Cells(np.union1d(edges, nodes), law.lower)
        curve = law.given(point.typical[1])
        return Pass(curve, point.mean[0], noise, variance, values, cells).over(rows)
    tangent = Tangent.at(law, _named(point), some.x)
    w = np.linalg.lstsq(tangent.columns(some.x), _heights(point, some.x))[0]
    reduced, log_gap, _ = Pass(tangent, w, noise, variance, values, None).over(rows)
    assert reduced.streamed is not None
    small = _as_rows(reduced.streamed, w, some.x)
    return StandIn(replace(small, log_jacobian=rows.log_jacobian), log_gap)


def _as_rows(streamed: Streamed, w: Floats, x: Floats) -> Rows:
    """Rows at some of these x, with a covariance under which they have this R factor.

    The columns are orthonormal over x, and the factor's residual is that of the weights w. A curve
    that leaves their span is judged by these few rows, each weighted to stand for many.
    """
    reduced, columns = streamed.reduced, streamed.curve.columns(x)
    chance = np.vecdot(columns, columns) / np.sum(columns**2)  # as the leverage
    knots = np.random.default_rng(0).choice(len(x), KNOTS, replace=False, p=chance)
    r, along, stretch = reduced.r[:-1, :-1], reduced.r[:-1, -1], chance[knots] ** -0.5
    q, own = np.linalg.qr(stretch[:, None] * columns[knots])
    across = (np.eye(KNOTS) - q @ q.T) * np.linalg.norm(r) / np.linalg.norm(own)
    root = np.linalg.inv((q @ r @ np.linalg.solve(own, q.T) + across) * stretch)
    rest = max(reduced.r[-1, -1] ** 2 - np.sum((along - r @ w) ** 2), 0.0)
    within = Within(reduced.n - KNOTS, rest, reduced.log_det - np.linalg.slogdet(root)[1])
    return Rows(x[knots], columns[knots] @ np.linalg.solve(r, along), root @ root.T, within=within)


def _redundancy(noise: Noise, values: Values, x: Floats, count: int) -> float:
    """The rows that tell as much about a slow curve as one independent row: (1 + ρ)/(1 − ρ)."""
    if noise.correlation is None:
        return 1.0
    step = min(np.ptp(x) / count, np.median(np.diff(x)))
    return float(1 / np.tanh(noise.correlation.decay(step, values, np).item() / 2))


def _noise_draws(
    first: Found, target: Noisy, rows: int, draws: int, rng: np.random.Generator
) -> tuple[Floats, Values, float]:
    """The variance and the noise's parameters, by Laplace's approximation on the sample.

    Last comes the log of the prior's share that all the `rows` would leave them.
    """
    own = slice(first.profile.size, target.count + target.learns_level)
    centre, curvature = first.optima.z[0, 0, own], first.optima.curvature[0, 0, own, own]
    covariance, q = newton.inverse(curvature), np.tile(first.optima.z[0, 0], (draws, 1))
    q[:, own] = rng.multivariate_normal(centre, covariance, draws, method="cholesky")
    log_volume = np.linalg.slogdet(covariance * first.rows.n / rows)[1] - centre @ centre
    values = values_at(first.model.noise.parameters(), q[:, own])
    return target.variance(q)[:, 0], values, (log_volume + target.learns_level * LOG_TAU) / 2

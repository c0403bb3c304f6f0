"""The same choice among curves and noises, for rows that are too many to search on.

A sample chooses the noise and a first curve. A pass over all the rows then leaves a small Gaussian
problem, in which every curve is weighed again; and so on until the curve stays where it is.
"""

from dataclasses import replace
from typing import cast

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.curve import Curve
from bayescurve.models.curves.damped import Damped
from bayescurve.models.curves.folded import Folded
from bayescurve.models.curves.fourier import Fourier
from bayescurve.models.curves.seasonal import Seasonal
from bayescurve.models.curves.tones import Tones
from bayescurve.models.engines.approximation import Approximation, first_fit, settle
from bayescurve.models.engines.cells import Cells
from bayescurve.models.engines.engine import Engine
from bayescurve.models.engines.fast import Fast
from bayescurve.models.engines.likelihood import Likelihood
from bayescurve.models.engines.reweighting import Pass, StandIn
from bayescurve.models.engines.task import Task
from bayescurve.models.linear.problem import pose
from bayescurve.models.linear.quadrature import integrate
from bayescurve.models.model import Model
from bayescurve.models.noise.noise import Noise
from bayescurve.models.noise.whitening import reduce_given
from bayescurve.models.posterior.solution import Solution
from bayescurve.models.rows import Rows
from bayescurve.models.sample import MOST_ROWS, representative
from bayescurve.models.selection.account import Account
from bayescurve.models.selection.alternatives import with_noise
from bayescurve.models.selection.choice import suits, weigh
from bayescurve.models.selection.comparison import Outcome, Weighed, averaged, weighed
from bayescurve.models.selection.freedom import Freedom
from bayescurve.models.threads import serial_blas

NOISE_ROWS = 20_000  # from which the numbers of a noise are learned, once its kind is chosen
MOST_PASSES = 5
MOST_TURNS = 30  # of a cycle over the range, that cells of x alone can follow
# How far the last pass may move the curve, in median residuals; more if the weights are fixed.
STILL, STILL_IF_FIXED = 0.2, 1.0


def at_any_size(model: Model, rows: Rows, freedom: Freedom) -> Weighed:
    """All that the data may choose, for any engine to average."""
    return (_weighed if rows.n > MOST_ROWS or rows.streamed else weighed)(model, rows, freedom)


@serial_blas()
def _weighed(model: Model, rows: Rows, freedom: Freedom) -> Weighed:
    some = representative(rows, NOISE_ROWS)
    accounts, odds = weigh(model, representative(some), replace(freedom, count=_count(rows)))
    ranked = sorted(accounts, key=lambda own: -own.score)
    chosen = next(own for own in ranked if all(suits(name, model, some) for name in own.names))
    noise = chosen.given.model.noise
    model, noise_odds = replace(model, noise=noise), odds.get(noise.name)
    has_plain_noise = not noise.parameters()
    if model.curve.parameters() or (has_plain_noise and not chosen.groups):
        task = Task(with_noise(model, rows, *chosen.names), rows)
        return serial_blas()(lambda engine: Outcome(engine.solve(task), engine, (), noise_odds))
    stand_in, account, settled = _settled(model, rows, some, chosen, replace(freedom, noise=False))

    def on_all_rows(task: Task) -> Task:
        """The plain polynomial is quick to reduce, and a stream has done so already."""
        return replace(task, rows=rows) if task.model.curve == model.curve else task

    @serial_blas()
    def gaussian(engine: Engine) -> Outcome:
        quick = engine.alike(Fast)
        sample = (lambda task: engine.solve(on_all_rows(task))) if engine.samples else None
        found = averaged(
            [account], lambda task: quick.solve(on_all_rows(task)), sample, engine.seed
        )
        return Outcome(found[0], engine, found[1], noise_odds)

    @serial_blas()
    def reweighted(engine: Engine) -> Outcome:
        """On so many rows the approximation is as good as NUTS, which would take minutes."""
        assert settled is not None
        fast = Fast(engine.draws, engine.chains, engine.seed)

        def solved(task: Task) -> Solution:
            columns = task.model.curve.columns(some.x).T
            counted = noise.tails.information(settled.fit.values)
            return fast.weighted(task, task.collapsed, task.integral[0], settled, columns, counted)

        solution, alternatives = averaged([account], solved, None, engine.seed)
        evidence = solution.log_evidence and solution.log_evidence + stand_in.log_gap
        if evidence is not None and noise.correlation is not None:
            evidence = _correlated_evidence(solution.model, rows, settled)
        return Outcome(
            replace(solution, log_evidence=evidence),
            fast,
            tuple(own._replace(noise=noise.name) for own in alternatives),
            noise_odds,
        )

    return gaussian if settled is None else reweighted


def _count(rows: Rows) -> int:
    return rows.n if rows.streamed is None else rows.streamed.reduced.n


def _settled(
    model: Model, rows: Rows, some: Rows, sampled: Account, freedom: Freedom
) -> tuple[StandIn, Account, Approximation | None]:
    """The Gaussian stand-in, all curves weighed in it, and the numbers of the noise."""
    noise, best = model.noise, sampled.best
    levels = np.unique(some.x)
    w, settled = best.fit.moments[0], best.approximation if noise.parameters() else None
    for done in range(MOST_PASSES):
        curve, given, free = best.model.curve, model, freedom
        if is_tuning := _outruns_cells(curve):  # so the rows are reduced in this one curve
            curve, w = cast(Tones, curve).retuned(w)
            given, free = replace(best.model, curve=curve, noise=noise), Freedom(False, False)
        step = Pass(curve, w, noise, 1.0, {}, None)
        if isinstance(curve, Seasonal | Fourier | Folded):
            step = replace(step, cells=_by_phase(curve, levels))
            free = replace(freedom, near=curve.period, folded=isinstance(curve, Folded))
        elif curve.inputs == 1 and not is_tuning:
            step = replace(step, cells=Cells.along(levels, best.rows.x, step.height(best.rows.x)))
        if settled is not None:
            settled = _noise_about(replace(best.model, curve=curve, noise=noise), some, w, settled)
            variance = settled.variance(settled.centre[None]).item()
            step = replace(step, variance=variance, values=settled.fit.values)
        stand_in = step.over(rows)
        account = weigh(*_gaussian(given, stand_in), free)[0][0]
        best = account.best
        posterior = best.collapsed.posterior(best.integral[0])
        w = np.pad(posterior.mean_weights, (0, best.model.curve.size - posterior.size))
        before = step.height(some.x)
        sd = noise.factor(step.curve.transformed(some.x), some.sd, before, step.values)
        moved, miss = (np.abs(own - before) / sd for own in (posterior.mean_curve(some.x), some.y))
        is_still = moved.max() <= (STILL_IF_FIXED if noise.reducible else STILL) * np.median(miss)
        if is_still and (done or not is_tuning):  # the periods of tones lag by a pass
            break
    return stand_in, account, settled


def _by_phase(curve: Seasonal | Fourier | Folded, levels: Floats) -> Cells:
    if isinstance(curve, Folded):
        knots = np.unique([c for c, _, _ in curve.knots]) + 0.5
        return Cells.of_waveform(levels, curve.start, curve.period, knots)
    strongest = curve.strongest if isinstance(curve, Damped) else None
    return Cells.of_cycles(levels, curve.period, strongest)


def _outruns_cells(curve: Curve) -> bool:
    """Cells can follow slow tones, and the phase of one fast cycle, but not those of several."""
    return isinstance(curve, Tones) and 2 * curve.half_width > MOST_TURNS * min(curve.periods)


def _gaussian(model: Model, stand_in: StandIn) -> tuple[Model, Rows]:
    """The model of the stand-in. Cells of correlated rows show their own scatter and memory."""
    noise, rows = model.noise, stand_in.rows
    if not noise.parameters():
        return model, rows
    if noise.correlation is None or rows.streamed is not None:
        return replace(model, noise=Noise(None if noise.learns_size else 1.0)), rows
    cells = replace(rows, sigma=rows.sd * np.sqrt(stand_in.redundancy), within=None)
    return with_noise(replace(model, noise=Noise()), cells, noise.correlation.name), cells


def _correlated_evidence(model: Model, rows: Rows, settled: Approximation) -> float | None:
    """Cells cannot give it. Rows in memory give that of one curve, at the settled length."""
    if rows.streamed is not None or not model.noise.reducible:
        return None
    reduced = reduce_given(model.curve, model.noise, rows, settled.fit.values)
    problem = pose(model.curve, model.prior, reduced, model.noise.variance)
    return float(integrate(problem)[1] + rows.log_jacobian)


def _noise_about(model: Model, rows: Rows, w: Floats, before: Approximation) -> Approximation:
    """The noise settled on these rows, starting from that curve and from what was known of it."""
    likelihood, (*z, level) = Likelihood.of(model, rows), before.centre
    variance, weight = likelihood.nearest_gaussian(w, level, np.array(z), np.zeros((0, rows.n)))
    return settle(
        replace(first_fit(model, likelihood), z=np.array(z), variance=variance, weight=weight)
    )

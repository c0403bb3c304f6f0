"""The one path from validated rows to a `Fit`, whichever way the rows arrived."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayescurve import log_scale
from bayescurve.analysis.dataset import Dataset
from bayescurve.analysis.fitted import Fitted
from bayescurve.models.engines.engine import Engine
from bayescurve.models.engines.fast import Fast, weighs_rows
from bayescurve.models.engines.task import Task
from bayescurve.models.model import Model
from bayescurve.models.rows import Rows
from bayescurve.models.sample import MOST_ROWS
from bayescurve.request import Request
from bayescurve.result import Fit


def solve(data: Dataset, asked: Request) -> Fit:
    fitted = _on_best_scale(data, asked) if asked.law is None else _with_law(data, asked)
    if asked.earlier is not None:
        from bayescurve.analysis.earlier import agreement

        new = asked.rows.take(np.arange(data.earlier, data.n))
        fitted = replace(fitted, assumptions=(agreement(asked.earlier, new),))
    if asked.signs:
        from bayescurve.analysis.monotone import monotone

        fitted = monotone(fitted, asked.signs)
    return Fit(fitted)


def _engine_for(model: Model, rows: Rows, engine: Engine) -> Engine:
    """NUTS would take minutes where each step visits many rows, and there it has nothing to add."""
    return engine.alike(Fast) if rows.n > MOST_ROWS and not model.noise.reducible else engine


def _on_best_scale(data: Dataset, asked: Request) -> Fitted:
    """The scales are compared by the fast engine, so that NUTS samples only the winner."""
    if not log_scale.is_rival(asked):
        return _with_curve(data, asked)(asked.engine)
    scales = _with_curve(data, asked), _with_curve(*log_scale.in_logs(data, asked))
    quick = [by(asked.engine.alike(Fast)) for by in scales]
    is_log = log_scale.wins(quick[1], quick[0])
    fitted = scales[is_log](asked.engine) if asked.engine.samples else quick[is_log]
    return log_scale.named(fitted) if is_log else fitted


def _with_curve(data: Dataset, asked: Request) -> Callable[[Engine], Fitted]:
    """The fit by an engine. Any search is made just once, whatever engines then take it up."""
    model, rows, weighed = asked.model, asked.rows, None
    samples = _engine_for(model, rows, asked.engine).samples
    is_reweighted = not samples and weighs_rows(model) and rows.n > MOST_ROWS
    if asked.open_curve or asked.open_noise or is_reweighted or rows.blocks is not None:
        from bayescurve.models.selection import large
        from bayescurve.models.selection.freedom import Freedom

        freedom = Freedom(asked.open_curve, asked.open_noise, asked.period)
        weighed = large.at_any_size(model, rows, freedom)

    def by(engine: Engine) -> Fitted:
        engine = _engine_for(model, rows, engine)
        if weighed is None:
            solution = engine.solve(Task(model, rows))
            return Fitted(data, engine, solution, asked.y_scale, None, asked.record)
        solution, engine, alternatives, odds = weighed(engine)
        return Fitted(data, engine, solution, asked.y_scale, odds, asked.record, alternatives)

    return by


def _with_law(data: Dataset, asked: Request) -> Fitted:
    """A noise that is open is chosen about a first, Gaussian fit of the law."""
    from bayescurve.analysis.validation.refit import likeliest_noise
    from bayescurve.models.engines.laws.large import solve
    from bayescurve.models.selection.alternatives import with_noise

    law, model, rows, engine = asked.law, asked.model, asked.rows, asked.engine
    assert law is not None

    def fitted(model: Model, engine: Engine, odds: float | None = None) -> Fitted:
        engine = _engine_for(model, rows, engine)
        solution = solve(law, model, rows, engine)
        return Fitted(data, engine, solution, asked.y_scale, odds, asked.record)

    if not asked.open_noise:
        return fitted(model, engine)
    first = fitted(model, engine.alike(Fast))
    noise, odds = likeliest_noise(first, MOST_ROWS)
    taken = set(law.statement.parameters)
    free = (part for part in noise.departures if not taken & {p.name for p in part.parameters()})
    model = with_noise(model, rows, *(part.name for part in free))
    if model.noise.departures or engine.samples:
        return fitted(model, engine, odds.get(model.noise.name))
    return replace(first, noise_odds=odds.get(model.noise.name))

"""The one path from validated rows to a `Fit`, whichever way the rows arrived."""

from bayescurve.analysis.dataset import Dataset
from bayescurve.analysis.fitted import Fitted
from bayescurve.models.engines.fast import weighs_rows
from bayescurve.models.engines.task import Task
from bayescurve.models.sample import MOST_ROWS
from bayescurve.request import Request
from bayescurve.result import Fit


def solve(data: Dataset, asked: Request) -> Fit:
    if asked.law is not None:
        from bayescurve.models.engines.laws import solving

        solution = solving.solve(asked.law, asked.model, asked.rows, asked.engine)
        return Fit(Fitted(data, asked.engine, solution, asked.y_scale, None, asked.record))
    model, rows, engine, record = asked.model, asked.rows, asked.engine, dict(asked.record)
    is_reweighted = not engine.samples and weighs_rows(model) and rows.n > MOST_ROWS
    if asked.open_curve or asked.open_noise or is_reweighted or rows.blocks is not None:
        from bayescurve.models.selection import large
        from bayescurve.models.selection.freedom import Freedom

        freedom = Freedom(asked.open_curve, asked.open_noise, asked.period)
        solution, engine, alternatives, odds = large.at_any_size(model, rows, freedom, engine)
    else:
        solution, alternatives, odds = engine.solve(Task(model, rows)), (), None
    if solution.model.order is None and not asked.open_curve:
        record["max_order"] = solution.model.curve.order
    return Fit(Fitted(data, engine, solution, asked.y_scale, odds, record, alternatives))

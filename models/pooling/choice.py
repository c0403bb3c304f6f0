"""The curve and the noise of a hierarchy, by their evidence and the prior odds of any fit."""

from dataclasses import replace

import numpy as np

from bayescurve.models.curves.curve import Curve
from bayescurve.models.model import Model
from bayescurve.models.noise.parts import Part
from bayescurve.models.pooling.linear import Linear
from bayescurve.models.pooling.settling import Estimate, GroupedRows
from bayescurve.models.rows import Rows
from bayescurve.models.sample import representative
from bayescurve.models.selection.alternatives import with_noise
from bayescurve.models.selection.choice import suits, weigh
from bayescurve.models.selection.freedom import Freedom
from bayescurve.models.selection.odds import CURVES, NEVER_TOGETHER, NOISES
from bayescurve.models.selection.search import best_of, total_score

SEARCHED_ROWS = 600


def with_asked_noise(model: Model, data: GroupedRows, *names: str) -> Model:
    """Correlation is scaled to the rows of one group, as it does not reach from one to another."""
    longest = data.rows.take(data.slices[np.diff(data.starts).argmax()])
    for name in names:
        model = with_noise(model, _rows_for(name, data.rows, longest), name)
    return model


def _rows_for(name: str, rows: Rows, longest: Rows) -> Rows:
    return longest if Part.kinds[name].slot == "correlation" else rows


def likeliest_linear(plain: Linear, freedom: Freedom) -> tuple[Estimate, float | None]:
    """The estimate, and the log odds for its noise if that was chosen."""
    best = _with_its_noise(plain, freedom)
    if not freedom.curve or (rival := _rival(best[0], freedom)) is None:
        return best
    curve, log_odds = rival
    prior = replace(plain.model.prior, averaged=curve.nested)
    other = replace(plain, model=replace(plain.model, curve=curve, prior=prior))
    found = _with_its_noise(other, freedom)
    return found if _score(found[0]) + log_odds > _score(best[0]) else best


def _with_its_noise(linear: Linear, freedom: Freedom) -> tuple[Estimate, float | None]:
    estimate = linear.likeliest()
    if not freedom.noise:
        return estimate, None
    noisy, odds = likeliest_noise(estimate)
    if noisy is not estimate:  # under the right noise, other terms may be seen to vary
        noisy = max(noisy, replace(linear, model=noisy.layout.model).likeliest(), key=_score)
    return noisy, odds


def _rival(estimate: Estimate, freedom: Freedom) -> tuple[Curve, float] | None:
    """The best curve but the plain polynomial, and the log odds that it starts with against that.

    It is searched for in the rows as they would be if no group differed from the mean.
    """
    rows, model = estimate.data.rows, estimate.layout.model
    level = replace(rows, y=rows.y - estimate.fitted + estimate.heights.at(estimate.mean))
    model = replace(model, noise=replace(model.noise, correlation=None))
    (account,), _ = weigh(
        model, representative(level, SEARCHED_ROWS), replace(freedom, noise=False)
    )
    cells = [cell for group in account.groups for cell in group if cell.curve != model.curve]
    if not cells:
        return None
    best = best_of(cells)
    odds = total_score(cells) - best.log_evidence - np.log(CURVES["polynomial"])
    return best.curve, odds if freedom.period is None else np.inf


def likeliest_noise(gaussian: Estimate) -> tuple[Estimate, float]:
    """Departures are tried singly, and the best is extended by one at a time."""
    data, best = gaussian.data, gaussian
    longest = data.rows.take(data.slices[np.diff(data.starts).argmax()])
    while True:
        model, tried = best.layout.model, [best]
        taken = {part.slot for part in model.noise.departures}
        taken |= set() if model.noise.learns_beta else {"size"}
        for name in NOISES:
            pairs = ({name, part.name} for part in model.noise.departures)
            is_possible = not any(pair in NEVER_TOGETHER for pair in pairs)
            is_possible &= suits(name, model, _rows_for(name, data.rows, longest))
            if is_possible and Part.kinds[name].slot not in taken:
                layout = replace(best.layout, model=with_asked_noise(model, data, name))
                tried.append(Estimate.first(layout, data, best.p, best.covariance).settled())
        if (winner := max(tried, key=_score)) is best:
            return best, _score(best) - _score(gaussian)
        best = winner


def _score(estimate: Estimate) -> float:
    departures = estimate.layout.model.noise.departures
    return estimate.log_evidence + sum(np.log(NOISES.get(own.name, 1.0)) for own in departures)

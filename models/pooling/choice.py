"""The curve and the noise of a hierarchy, by their evidence and the prior odds of any fit."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from bayescurve.models.curves.curve import Curve
from bayescurve.models.model import Model
from bayescurve.models.noise.noise import Noise
from bayescurve.models.noise.parts import Part
from bayescurve.models.pooling.laws import OfLaw
from bayescurve.models.pooling.linear import Linear
from bayescurve.models.pooling.settling import Estimate, GroupedRows, likeliest
from bayescurve.models.rows import Rows
from bayescurve.models.sample import representative
from bayescurve.models.selection.alternatives import with_noise
from bayescurve.models.selection.choice import suits, weigh
from bayescurve.models.selection.freedom import Freedom
from bayescurve.models.selection.odds import CURVES, NEVER_TOGETHER, NOISES
from bayescurve.models.selection.search import best_of, total_score

SEARCHED_ROWS = 600
KNOWN = 1e9  # the log odds for a cycle whose period was given


type Hierarchy = Linear | OfLaw


def with_asked_noise(model: Model, data: GroupedRows, *names: str) -> Model:
    for name in names:
        model = with_noise(model, _rows_for(name, data), name)
    return model


def _rows_for(name: str, data: GroupedRows) -> Rows:
    """Correlation is scaled to the rows of one group, as it does not reach from one to another."""
    if Part.kinds[name].slot != "correlation":
        return data.rows
    return data.rows.take(data.slices[np.diff(data.starts).argmax()])


@dataclass(frozen=True, eq=False)
class _Afresh:
    """The estimates of one hierarchy from its own starts, each noise being fitted only once."""

    hierarchy: Hierarchy
    made: dict[tuple[str, bool], Estimate] = field(default_factory=dict)

    def as_given(self) -> Estimate:
        return self._under(self.hierarchy.model.noise, self.hierarchy.own_noise)

    def with_noise_of(self, like: Estimate) -> Estimate:
        return self._under(like.layout.model.noise, like.own_noise is not None)

    def _under(self, noise: Noise, own_noise: bool) -> Estimate:
        if (key := (noise.name, own_noise)) not in self.made:
            model = replace(self.hierarchy.model, noise=noise)
            self.made[key] = replace(self.hierarchy, model=model, own_noise=own_noise).likeliest()
        return self.made[key]


def choose(plain: Hierarchy, freedom: Freedom) -> tuple[Estimate, float | None]:
    """The estimate, and the log odds for its noise if that was chosen."""
    if plain.shared:
        return _sharing(plain, freedom)
    best, odds = _with_its_noise(_Afresh(plain), freedom)
    if not freedom.curve:
        return best, odds
    tried = [(best.score, best, odds)]
    for curve, log_odds in _rivals(best, freedom).items():
        prior = replace(plain.model.prior, averaged=curve.nested)
        other = _Afresh(replace(plain, model=replace(plain.model, curve=curve, prior=prior)))
        found = other.with_noise_of(best)
        tried.append((found.score + log_odds, found, odds))
        # The noise that the polynomial needed may have stood in for its misfit.
        if odds is not None and (odds > 0 or found.score + log_odds > best.score):
            found, its_odds = _with_its_noise(other, freedom)
            tried.append((found.score + log_odds, found, its_odds))
    return max(tried, key=lambda own: own[0])[1:]


def _sharing(plain: Hierarchy, freedom: Freedom) -> tuple[Estimate, float | None]:
    """The order and the noise are chosen with nothing shared, or they could hide a difference."""
    if not (freedom.noise or plain.has_open_order):
        return plain.likeliest(), None
    free, odds = _with_its_noise(_Afresh(replace(plain, shared=(), pooled=True)), freedom)
    return _Afresh(plain.up_to(free.layout.order)).with_noise_of(free), odds


def _with_its_noise(afresh: _Afresh, freedom: Freedom) -> tuple[Estimate, float | None]:
    """Departures are tried singly, and the best is extended by one at a time."""
    best = gaussian = afresh.as_given()
    if not freedom.noise or not best.shows_noise:
        return best, None

    while True:
        tried = [best]
        for model, own_noise in _departures(best):
            layout = replace(best.layout, model=model)
            first = Estimate.first(layout, best.data, best.p, best.covariance, own_noise)
            tried.append(first.settled())
            is_resistant = model.noise.tails.has_gross_errors and best is gaussian
            if is_resistant and afresh.hierarchy.has_many_optima:
                tried.append(afresh.with_noise_of(first))
        if (winner := likeliest(tried)) is best:
            break
        best = winner
    odds = best.score - gaussian.score
    # Under the right noise, other terms may be seen to vary.
    return likeliest([best, afresh.with_noise_of(best)]), odds


def _departures(estimate: Estimate) -> Iterator[tuple[Model, bool]]:
    """Each model with one more, and whether its groups have a noise of their own."""
    model, data, own_noise = estimate.layout.model, estimate.data, estimate.own_noise is not None
    taken = {part.slot for part in model.noise.departures}
    taken |= set() if model.noise.learns_beta else {"size"}
    for name in NOISES:
        pairs = ({name, part.name} for part in model.noise.departures)
        is_possible = not any(pair in NEVER_TOGETHER for pair in pairs)
        is_possible &= suits(name, model, _rows_for(name, data))
        if is_possible and Part.kinds[name].slot not in taken:
            yield with_asked_noise(model, data, name), own_noise
    if model.noise.learns_beta and not own_noise:
        yield model, True


def _rivals(estimate: Estimate, freedom: Freedom) -> dict[Curve, float]:
    """The best curves but the plain polynomial, and the log odds that they start with against that.

    One is searched for in the rows as they are. The other is for detail that the groups' spread
    would hide there, in the rows as they would be if no group differed from the mean.
    """
    rows, model, found = estimate.data.rows, estimate.layout.model, {}
    level = replace(rows, y=rows.y - estimate.fitted + estimate.heights.at(estimate.mean))
    model = replace(model, noise=replace(model.noise, correlation=None))
    for own in rows, level:
        some = representative(own, SEARCHED_ROWS)
        (account,), _ = weigh(model, some, replace(freedom, noise=False))
        cells = [cell for group in account.groups for cell in group if cell.curve != model.curve]
        if cells:
            best = best_of(cells)
            odds = total_score(cells) - best.log_evidence - np.log(CURVES["polynomial"])
            found[best.curve] = odds if freedom.period is None else KNOWN
    return found

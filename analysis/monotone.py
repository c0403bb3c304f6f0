"""A fit whose curve may go only one way, and whether its data agree."""

from dataclasses import replace

import numpy as np
from scipy import special

from bayescurve.analysis.assumptions import FALSE_ALARM, Assumption
from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.formatting import place, rough
from bayescurve.models.posterior.monotone import Reversal, restricted, reversal
from bayescurve.models.posterior.projection import Projection

MOST_ROWS = 400  # that stand for all


def monotone(free: Fitted, signs: tuple[int, ...]) -> Fitted:
    """With a slope of one of these signs: the one that the free curve is nearer to."""
    rows, points = free.some_rows(MOST_ROWS), free.solution.draws.points
    x, turned = free.data.x[rows], 1 if free.y_transform.rising else -1
    found = {sign: reversal(points, np.unique(x), sign * turned) for sign in signs}
    sign = min(signs, key=lambda own: found[own].distance)
    noise = np.median(points.noise_sd(x, free.stated_sigma[rows]), axis=1)
    onto = Projection(sign * turned, x, free.data.n_fitted / len(x) / noise**2)
    solution, moved = restricted(free.solution, onto, free.engine.seed)
    # A draw that strays the wrong way by chance moves no further than its own error reaches.
    terms = max(part.size + len(part.basis.parameters()) for part in solution.posterior.parts)
    is_forced = special.chdtrc(terms, moved) < FALSE_ALARM
    assumption = _assumption(free, sign, found[sign], is_forced)
    return replace(free, solution=solution, assumptions=(*free.assumptions, assumption))


def _assumption(free: Fitted, sign: int, against: Reversal, is_forced: bool) -> Assumption:
    falls = "falls" if sign > 0 else "rises"
    statement = f"the curve never {falls} within the range of the data"
    if against.chance >= FALSE_ALARM and is_forced:
        message = (
            f"The best curve of this form {falls} somewhere, and the nearest that does not misses "
            "the data. Give another form, or leave monotone out."
        )
        return Assumption("monotone", statement, False, message)
    if against.chance >= FALSE_ALARM:
        message = f"Left free, the curve nowhere {falls} by more than chance allows."
        return Assumption("monotone", statement, True, message)
    width = np.ptp(free.x_range)
    start, end = (place(free.data.axis, x, width) for x in (against.start, against.end))
    size = rough(np.ptp(free.y_transform.inverse(against.heights)))
    return Assumption(
        "monotone",
        statement,
        False,
        f"The data contradict monotone: left free, the curve {falls} by {size} from {start} to "
        f"{end}, far more than chance allows. Leave monotone out, or fit a shorter range.",
    )

"""Do the residuals repeat?"""

import numpy as np

from bayescurve.analysis.checks.case import DECISIVE, FALSE_ALARM, Case, Check
from bayescurve.analysis.validation.patterns import clearest_echo
from bayescurve.analysis.validation.residuals import last_steps
from bayescurve.models.arrays import Floats
from bayescurve.models.selection.design import Design
from bayescurve.models.selection.periodogram import highest_peak
from bayescurve.models.spelling import option

CYCLE_ROWS = 20  # distinct x, from which a cycle is looked for
# On large data the slightest cycle is significant, so it must also be large enough to matter.
LEAST_POWER = 0.025  # for each row: half the cycle's share of the variance
LEAST_CORRELATION = 0.3


def cycle(case: Case) -> Check | None:
    """What is new in each row's noise, against white noise. Listed only if it fails."""
    if case.series is None:
        return None
    fitted, period = case.fitted, getattr(case.fitted.curve, "period", None)
    cycles = repeats(*case.series, fitted.x_range, fitted.data.n, period)
    if cycles is None:
        return None
    if case.too_stiff or (case.correlation and case.correlation.log_odds > DECISIVE):
        return None  # another check has named the cause
    miss = np.abs(fitted.y - case.scores.curve)[case.sample]
    if (miss <= last_steps(fitted, case.sample)).all():
        return None  # rounding turns a slow rise into a sawtooth
    found, remedy = "which the curve does not follow", f"give that {option('period')}"
    if period is not None:
        found = "beyond the cycle that the curve has, as when a cycle changes in size or shape"
        remedy = "fit shorter ranges of x apart"
    return Check(
        "cycle",
        False,
        f"The residuals repeat about {cycles:,.0f} times over the range, {found}. "
        + case.advice(remedy),
    )


def repeats(
    x: Floats,
    z: Floats,
    x_range: tuple[float, float],
    count: int = 0,
    period: float | None = None,
    margin: float = 1.0,
) -> float | None:
    """How many times z repeats over the range, or None. The rows may be some of `count`.

    The periodogram is the keener for a steady wave, and the echo for any other cycle. `period` is
    the curve's own, if it has one. A `margin` above 1 eases the limits, to find the doubtful too.
    """
    if len(levels := np.unique(x)) < CYCLE_ROWS:
        return None
    peak = highest_peak(Design(*x_range, levels), x, z, count)
    if peak and peak.power * margin >= max(
        np.log(3 * peak.most / FALSE_ALARM), LEAST_POWER * len(x)
    ):
        return peak.cycles
    echo = clearest_echo(x, z, period)
    is_clear = echo.chance < FALSE_ALARM ** (1 / margin**2)
    return echo.cycles if is_clear and echo.correlation * margin >= LEAST_CORRELATION else None

"""The frequency and the growth of a cycle, by Gauss–Newton.

In precise data their posterior is so narrow that no grid would come upon it.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from bayescurve.models.arrays import Floats
from bayescurve.models.selection.periodogram import LEAST_CYCLES, Envelope, most_growth
from bayescurve.models.selection.pursuit import Pursuit

MOST_STEPS = 8
ROWS_A_HARMONIC = 10


class Tuned(NamedTuple):
    """The cycles in the range and the envelope's growth, with their errors if they have settled."""

    cycles: float
    growth: float
    cycles_error: float = np.inf
    growth_error: float = np.inf


def tuned(pursuit: Pursuit, cycles: float, envelope: Envelope, harmonics: int) -> Tuned:
    """From those cycles and that envelope, on a cubic. A steady cycle stays so."""
    u = pursuit.design.scaled(pursuit.x)
    # A start is known only to within a cycle, so half of the first one is left out.
    later = u >= u[envelope.start] + bool(envelope.start) / cycles
    u, y, root = u[later], pursuit.y[later], pursuit.root[later]
    turns = np.arange(1, min(harmonics, len(u) // ROWS_A_HARMONIC) + 1)
    trend, away = chebyshev.chebvander(u, 3), u - u[0 if envelope.growth < 0 else -1]
    best, least, growth = Tuned(cycles, envelope.growth), np.inf, envelope.growth

    def solved(*columns: Floats) -> tuple[Floats, Floats]:
        """The weights of the trend and of these columns, and the R factor with y last."""
        r = np.linalg.qr(np.column_stack([trend, *columns, y]) * root[:, None], "r")
        return np.linalg.lstsq(r[:, :-1], r[:, -1])[0], r

    for _ in range(MOST_STEPS if len(turns) else 0):
        waves = np.exp(away[:, None] * (growth + 1j * np.pi * cycles * turns))
        w, r = solved(parts := waves.conj().view(float))
        if (squares := float(np.sum(r[-1:, -1] ** 2))) >= least:
            break
        each, least = waves * w[trend.shape[1] :].view(complex), squares
        slopes = [-np.pi * each.imag @ turns, each.real.sum(axis=1)][: 1 + bool(growth)]
        w, r = solved(parts, *(away * own for own in slopes))
        step, sizes = w[-len(slopes) :], np.abs(np.diag(r)[-1 - len(slopes) : -1])
        errors = np.sqrt(squares / max(len(u) - len(w), 1)) / (sizes + 1e-100) + np.abs(step)
        best = Tuned(cycles, growth, *errors.tolist())
        # No further than the width of the peak, which is the greater the faster the cycle fades.
        step = step / max(np.abs(step).max() / (0.3 + abs(growth) / 4), 1)
        cycles, growth = cycles + step[0], growth and growth + step[-1]
        if (
            cycles < LEAST_CYCLES
            or growth * envelope.growth < 0
            or abs(growth) > most_growth(cycles)
        ):
            return Tuned(best.cycles, best.growth)
    return best

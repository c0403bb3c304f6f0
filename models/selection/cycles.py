"""The families of cycles that are weighed: on each trend, of a steady or a changing size."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.curve import Curve
from bayescurve.models.curves.damped import Damped
from bayescurve.models.curves.seasonal import Seasonal
from bayescurve.models.curves.struck import Struck
from bayescurve.models.selection import periodogram
from bayescurve.models.selection.design import SUDDEN, Design
from bayescurve.models.selection.family import Family, single
from bayescurve.models.selection.odds import CURVES
from bayescurve.models.selection.periodogram import LEAST_CYCLES, Envelope
from bayescurve.models.selection.pursuit import Pursuit

TRENDS = (0, 1, 3, 8)
MOST_HARMONICS = 8


def found(pursuit: Pursuit, count: int) -> Iterator[Family]:
    """Around the peak of the periodogram, and half its frequency, which may be the fundamental."""
    residuals = pursuit.off_trend[1] * pursuit.root
    peak = periodogram.highest_peak(pursuit.design, pursuit.x, residuals, count)
    # White noise has peaks this high, so no evidence is to be had from a lower one.
    if peak is not None and peak.power > np.log(peak.most) + 1:
        envelope = _envelope(pursuit, peak.cycles)
        for middle in (own for own in (peak.cycles, peak.cycles / 2) if own >= LEAST_CYCLES):
            yield from _near(pursuit, middle, peak.most, envelope)


def about(pursuit: Pursuit, period: float) -> Iterator[Family]:
    count = pursuit.design.span / period
    return _near(pursuit, count, count, _envelope(pursuit, count))


def known(pursuit: Pursuit, period: float) -> Iterator[Family]:
    design, count = pursuit.design, pursuit.design.span / period
    envelope, order = _envelope(pursuit, count), _harmonics(design, period)
    for trend in TRENDS:
        steady = single(
            Seasonal(design.lower, design.upper, order, None, period, trend), 1 / len(TRENDS)
        )
        yield from _sizes(pursuit, replace(steady, kin=period), count, envelope)


def _envelope(pursuit: Pursuit, cycles: float) -> Envelope:
    return periodogram.envelope(*_residuals(pursuit), cycles)


def _residuals(pursuit: Pursuit) -> tuple[Floats, Floats, Floats]:
    """The scaled x, what the trend leaves of the weighted y, and the roots of the weights."""
    return pursuit.design.scaled(pursuit.x), pursuit.off_trend[1], pursuit.root


def _harmonics(design: Design, period: float) -> int:
    """As many as the spacing of x can show."""
    return int(min(max(period / (2 * design.usual_step) + 0.1, 1), MOST_HARMONICS))


def _near(pursuit: Pursuit, middle: float, most: float, envelope: Envelope) -> Iterator[Family]:
    """Within half a cycle of `middle` in the range. That number is log-uniform, up to `most`."""
    design = pursuit.design
    order = _harmonics(design, design.span / middle)

    def steady(trend: int, q: Any) -> Curve:
        period = design.span / (middle + q - 0.5)
        return Seasonal(design.lower, design.upper, order, None, period, trend)

    share = 1 / middle / np.log(max(most / LEAST_CYCLES, 2)) / len(TRENDS)
    for trend in TRENDS:
        family = Family(partial(steady, trend), (5,), CURVES["cycle"] * share, middle)
        yield from _sizes(pursuit, family, middle, envelope)


def _sizes(pursuit: Pursuit, steady: Family, cycles: float, envelope: Envelope) -> Iterator[Family]:
    """With the same cycles at 0.5 to 1.5 times the growth g, whose density falls as 1/(1 + |g|)."""
    yield steady
    design, growth = pursuit.design, envelope.growth
    if not growth:
        return
    share = abs(growth) / (1 + abs(growth)) / (2 * np.log1p(periodogram.most_growth(cycles)))

    def changing(*at: Any) -> Damped:
        own: Any = steady.curve(*at[:-1])
        rate = growth * (0.5 + at[-1]) / own.half_width
        return Damped(own.lower, own.upper, own.order, None, own.period, own.trend, rate)

    def struck(*at: Any) -> Struck:
        """It starts at the row that suits its period and its rate best."""
        own = changing(*at)
        settings = design.span / own.period, own.rate * own.half_width
        shares = periodogram.explained(*_residuals(pursuit), *settings)
        first = shares[..., 1:].argmax(axis=-1).reshape(np.shape(own.rate))
        onset = (pursuit.x[first] + pursuit.x[first + 1]) / 2, SUDDEN * design.usual_step
        return Struck(own.lower, own.upper, own.order, None, own.period, own.trend, own.rate, onset)

    odds = CURVES["struck"] / len(design.steps) if envelope.starts_late else CURVES["damped"]
    probability = steady.probability * share * odds / CURVES["cycle"]
    curve = struck if envelope.starts_late else changing
    yield Family(curve, (*steady.cells, 3), probability, (steady.kin, growth))

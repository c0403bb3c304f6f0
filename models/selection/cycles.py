"""The families of cycles that are weighed: on each trend, of a steady or a changing size."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bayescurve.models.curves.curve import Curve
from bayescurve.models.curves.damped import Damped
from bayescurve.models.curves.seasonal import Seasonal
from bayescurve.models.selection import periodogram
from bayescurve.models.selection.design import Design
from bayescurve.models.selection.family import Family, single
from bayescurve.models.selection.odds import CURVES
from bayescurve.models.selection.periodogram import LEAST_CYCLES, MOST_GROWTH
from bayescurve.models.selection.pursuit import Pursuit

TRENDS = (0, 1, 3, 8)
MOST_HARMONICS = 8


def found(pursuit: Pursuit, count: int) -> Iterator[Family]:
    """Around the peak of the periodogram, and half its frequency, which may be the fundamental."""
    residuals = pursuit.off_trend[1] * pursuit.root
    peak = periodogram.highest_peak(pursuit.design, pursuit.x, residuals, count)
    # White noise has peaks this high, so no evidence is to be had from a lower one.
    if peak is not None and peak.power > np.log(peak.most) + 1:
        growth = _growth(pursuit, peak.cycles)
        for middle in (own for own in (peak.cycles, peak.cycles / 2) if own >= LEAST_CYCLES):
            yield from _near(pursuit.design, middle, peak.most, growth)


def about(pursuit: Pursuit, period: float) -> Iterator[Family]:
    count = pursuit.design.span / period
    return _near(pursuit.design, count, count, _growth(pursuit, count))


def known(pursuit: Pursuit, period: float) -> Iterator[Family]:
    design = pursuit.design
    growth, order = _growth(pursuit, design.span / period), _harmonics(design, period)
    for trend in TRENDS:
        steady = Seasonal(design.lower, design.upper, order, None, period, trend)
        yield from _sizes(replace(single(steady, 1 / len(TRENDS)), kin=period), growth)


def _growth(pursuit: Pursuit, cycles: float) -> float:
    return periodogram.growth(pursuit.design, pursuit.x, pursuit.off_trend[1], pursuit.root, cycles)


def _harmonics(design: Design, period: float) -> int:
    """As many as the spacing of x can show."""
    return int(min(max(period / (2 * design.usual_step) + 0.1, 1), MOST_HARMONICS))


def _near(design: Design, middle: float, most: float, growth: float) -> Iterator[Family]:
    """Within half a cycle of `middle` in the range. That number is log-uniform, up to `most`."""
    order = _harmonics(design, design.span / middle)

    def steady(trend: int, q: Any) -> Curve:
        period = design.span / (middle + q - 0.5)
        return Seasonal(design.lower, design.upper, order, None, period, trend)

    share = 1 / middle / np.log(max(most / LEAST_CYCLES, 2)) / len(TRENDS)
    for trend in TRENDS:
        family = Family(partial(steady, trend), (5,), CURVES["cycle"] * share, middle)
        yield from _sizes(family, growth)


def _sizes(steady: Family, growth: float) -> Iterator[Family]:
    """With the same cycles at 0.5 to 1.5 times `growth`, whose density falls as 1/(1 + |g|)."""
    yield steady
    if not growth:
        return

    def changing(*at: Any) -> Curve:
        own: Any = steady.curve(*at[:-1])
        rate = growth * (0.5 + at[-1]) / own.half_width
        return Damped(own.lower, own.upper, own.order, None, own.period, own.trend, rate)

    share = abs(growth) / (1 + abs(growth)) / (2 * np.log1p(MOST_GROWTH))
    odds = share * CURVES["damped"] / CURVES["cycle"]
    yield Family(changing, (*steady.cells, 3), steady.probability * odds, (steady.kin, growth))

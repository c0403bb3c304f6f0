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
from bayescurve.models.selection.quantiles import quantiles
from bayescurve.models.selection.tuning import tuned

TRENDS = (0, 1, 3, 8)
MOST_HARMONICS = 8
BOX = 8.0  # the span of a changing cycle's settings, in their errors


def found(pursuit: Pursuit, count: int) -> Iterator[Family]:
    """Around the peak of each periodogram, and half its frequency, which may be the fundamental."""
    highest = partial(periodogram.highest_peak, pursuit.design, pursuit.x, count=count)
    peaks = filter(None, (highest(own * pursuit.root) for own in pursuit.residuals))
    tried: list[float] = []
    for peak in peaks:
        is_new = all(abs(peak.cycles - own) > 0.25 for own in tried)
        if is_new and peak.stands_out:
            tried.append(peak.cycles)
            envelopes = _envelopes(pursuit, peak.cycles)
            for middle in (own for own in (peak.cycles, peak.cycles / 2) if own >= LEAST_CYCLES):
                yield from _near(pursuit, middle, peak.most, envelopes)


def about(pursuit: Pursuit, period: float) -> Iterator[Family]:
    count = pursuit.design.span / period
    return _near(pursuit, count, count, _envelopes(pursuit, count))


def known(pursuit: Pursuit, period: float) -> Iterator[Family]:
    design, count = pursuit.design, pursuit.design.span / period
    envelopes, order = _envelopes(pursuit, count), _harmonics(design, period)
    for trend in TRENDS:
        steady = single(
            Seasonal(design.lower, design.upper, order, None, period, trend), 1 / len(TRENDS)
        )
        yield (steady := replace(steady, kin=period))
        yield from (_changing(pursuit, steady, count, own) for own in envelopes)


def _envelopes(pursuit: Pursuit, cycles: float) -> list[Envelope]:
    """Those of a cycle that changes its size. Only one with a trigger can come with a step."""
    u = pursuit.design.scaled(pursuit.x)
    plain, *others = (
        periodogram.envelope(u, own, pursuit.root, cycles) for own in pursuit.residuals
    )
    return [plain] * bool(plain.growth) + [own for own in others if own.start and own != plain]


def _harmonics(design: Design, period: float) -> int:
    """As many as the spacing of x can show."""
    return int(min(max(period / (2 * design.usual_step) + 0.1, 1), MOST_HARMONICS))


def _near(
    pursuit: Pursuit, middle: float, most: float, envelopes: list[Envelope]
) -> Iterator[Family]:
    """Within half a cycle of `middle` in the range. That number is log-uniform, up to `most`."""
    design = pursuit.design
    order = _harmonics(design, design.span / middle)

    def steady(trend: int, cycles: float, width: float, q: Any) -> Curve:
        period = design.span / (cycles + width * (q - 0.5))
        return Seasonal(design.lower, design.upper, order, None, period, trend)

    share = 1 / middle / np.log(max(most / LEAST_CYCLES, 2)) / len(TRENDS)

    def family(trend: int, cycles: float, width: float) -> Family:
        curve = partial(steady, trend, cycles, width)
        return Family(curve, (5,), CURVES["cycle"] * share * width, middle)

    centre = tuned(pursuit, middle, Envelope(), order).cycles
    # Another trend may move the peak, so the grid only slides by enough to have a point on it.
    centre = middle + (centre - middle + 0.1) % 0.2 - 0.1
    yield from (family(trend, centre, 1.0) for trend in TRENDS)
    for own in envelopes:
        best = tuned(pursuit, middle, own, order)
        close = (family(j, best.cycles, min(BOX * best.cycles_error, 1.0)) for j in TRENDS)
        envelope = own._replace(growth=best.growth)
        yield from (_changing(pursuit, each, middle, envelope, best.growth_error) for each in close)


def _changing(
    pursuit: Pursuit, steady: Family, cycles: float, envelope: Envelope, error: float = np.inf
) -> Family:
    """With the same cycles at about the envelope's growth g, whose density falls as 1/(1 + |g|)."""
    design, growth = pursuit.design, envelope.growth
    width = min(BOX * error, abs(growth))
    share = width / (1 + abs(growth)) / (2 * np.log1p(periodogram.most_growth(cycles)))

    def changing(*at: Any) -> Damped:
        own: Any = steady.curve(*at[:-1])
        rate = (growth + width * (at[-1] - 0.5)) / own.half_width
        return Damped(own.lower, own.upper, own.order, None, own.period, own.trend, rate)

    odds = CURVES["struck"] / len(design.steps) if envelope.start else CURVES["damped"]
    probability = steady.probability * share * odds / CURVES["cycle"]
    family = Family(changing, (*steady.cells, 5), probability, (steady.kin, envelope))
    return _struck(pursuit, family, cycles, envelope.start) if envelope.start else family


def _struck(pursuit: Pursuit, fading: Family, cycles: float, start: int) -> Family:
    """The same curves after a trigger, within three quarters of a cycle of the row `start`."""
    design, u = pursuit.design, pursuit.design.scaled(pursuit.x)
    lower, upper = np.searchsorted(u, u[start] + np.array([-1.5, 1.5]) / cycles)
    rows = range(max(lower, 1), upper)
    edges = pursuit.x[rows.start - 1 : rows.stop]

    def chances(own: Damped) -> Floats:
        settings = design.span / own.period, own.rate * own.half_width
        return periodogram.onsets(u, pursuit.root, pursuit.off_trend, rows, *settings)

    def likeliest(*at: Any) -> Struck:
        own: Any = fading.curve(*at)
        gap = chances(own).argmax(axis=-1).reshape(np.shape(own.rate))
        onset = (edges[gap] + edges[gap + 1]) / 2, SUDDEN * design.usual_step
        return Struck(own.lower, own.upper, own.order, None, own.period, own.trend, own.rate, onset)

    def moved(curve: Struck) -> list[Curve]:
        below = np.cumulative_sum(chances(curve), include_initial=True)
        places = np.interp(quantiles(1)[:, 0], below, edges)
        return [replace(curve, onset=(c, curve.onset[1])) for c in places]

    return replace(fading, curve=likeliest, moved=moved)

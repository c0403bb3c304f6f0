"""The families of curves that `basis="auto"` weighs, each as a map from the unit cube.

A uniform point of the cube is a draw from the family's prior.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from bayescurve.models.arrays import Floats
from bayescurve.models.curves import features
from bayescurve.models.curves.curve import Curve
from bayescurve.models.curves.features import Features
from bayescurve.models.curves.seasonal import Seasonal
from bayescurve.models.curves.spline import Spline
from bayescurve.models.curves.warped import JUMP, TOP_ORDER, Warped
from bayescurve.models.selection.design import RIPPLES, Design
from bayescurve.models.selection.odds import CURVES, SPACING_POWER
from bayescurve.models.selection.periodogram import LEAST_CYCLES, highest_peak
from bayescurve.models.selection.pursuit import Pursuit

END_BENDS = "asinh", "atan", "tanh"
# The corrections that a stretch can have, at a width between so many steps in x. More would swing
# unseen between the rows.
RIPPLE_ORDERS = {5: (0.7, 2.0), features.TOP_ORDER: (2.0, np.inf)}
TRENDS = (0, 1, 3, 8)
MOST_HARMONICS = 8
JUMP_SIDE = 3  # fewer rows beyond a jump are outliers
LEAST_GROWTH, MOST_GROWTH = 1.7, 7  # half the log of the ratio of y at the two ends
LEAST_SPLINE_LEVELS = 40  # on fewer, the polynomials are as supple


@dataclass(frozen=True, eq=False)
class Family:
    """`curve` takes a coordinate for each entry of `cells`: all numbers, or all (G, 1)."""

    curve: Callable[..., Curve]
    cells: tuple[int, ...]
    probability: float


def _warped(design: Design, bend: str, *places: tuple[Any, Any]) -> Warped:
    return Warped(design.lower, design.upper, TOP_ORDER, None, bend, places)


def _seasonal(design: Design, period: Any, trend: int, shortest: float) -> Seasonal:
    """With the harmonics that the spacing of x can show, for periods from `shortest`."""
    order = int(min(max(shortest / (2 * design.usual_step) + 0.1, 1), MOST_HARMONICS))
    return Seasonal(design.lower, design.upper, order, None, period, trend)


def log_affinity(curve: Curve, design: Design) -> Any:
    """The log factor on the prior of an axis that spreads the distinct x more evenly than x does.

    People space their readings to suit the curve that they expect, as in a series of dilutions.
    """
    if curve.warp is None:
        return 0.0
    levels = design.levels
    levels = levels[np.linspace(0, len(levels) - 1, min(len(levels), 20)).round().astype(int)]

    def entropy(v: Floats) -> Floats:
        steps = np.abs(np.diff(v)) + 1e-300
        return np.asarray(special.entr(steps / steps.sum(axis=-1, keepdims=True)).sum(axis=-1))

    return SPACING_POWER * np.maximum(entropy(curve.warp(levels)) - entropy(levels), 0.0)


def single(curve: Curve, probability: float) -> Family:
    return Family(lambda: curve, (), probability)


def smooth(pursuit: Pursuit, count: int) -> Iterator[Family]:
    """All but the plain polynomial and the features, for rows that are a sample of `count`."""
    yield from _stretched(pursuit.design)
    yield from _cycles(pursuit.design, pursuit.x, pursuit.off_trend[1] * pursuit.root, count)
    yield from _growing(pursuit.design, pursuit.y, pursuit.root)
    yield from _jumps(pursuit.design, pursuit.x, pursuit.y)


def _stretched(design: Design) -> Iterator[Family]:
    def at_an_end(bend: str, is_upper: bool, q: Any) -> Curve:
        return _warped(design, bend, design.near_an_end(is_upper, q))

    def inside(p: Any, q: Any) -> Curve:
        return _warped(design, "asinh", design.inside(p, q))

    def ripples(order: int, steps: tuple[float, float], p: Any, q: Any) -> Curve:
        """A broad peak, which matters for its corrections more than for its plain shape."""
        broad = ("peak", *design.rippling(steps, p, q))
        return Features(design.lower, design.upper, order, None, (broad,))

    for bend in END_BENDS:
        for is_upper, end in enumerate(("start", "end")):
            yield Family(
                partial(at_an_end, bend, bool(is_upper)), (4,), CURVES[end] / len(END_BENDS)
            )
    yield Family(inside, (min(len(design.levels), 14), 3), CURVES["inside"])
    for order, steps in RIPPLE_ORDERS.items():
        least, most = design.rippling(steps, 0.5, np.array([0.0, 1.0]))[1]
        if (share := np.log(most / least) / np.ptp(np.log(RIPPLES))) > 0:
            cells = 6, 1 + int(share > 0.7)
            yield Family(partial(ripples, order, steps), cells, CURVES["ripples"] * share)
    if len(design.levels) >= LEAST_SPLINE_LEVELS:
        order = Spline.usual_order(len(design.levels))
        yield single(Spline(design.lower, design.upper, order), CURVES["spline"])


def _jumps(design: Design, x: Floats, y: Floats) -> Iterator[Family]:
    """At the largest step that lasts, with a few rows on either side. Any step is as likely."""
    level = np.searchsorted(design.levels, x)
    means = np.bincount(level, y) / np.bincount(level)
    if len(means) < 4 * JUMP_SIDE:
        return
    rows = np.arange(JUMP_SIDE, len(means) - JUMP_SIDE + 1)
    rises = [np.abs(means[rows + j] - means[rows - 1 - j]) for j in range(JUMP_SIDE)]
    after = rows[np.min(rises, axis=0).argmax()]
    before, width = design.levels[after - 1], design.levels[after] - design.levels[after - 1]

    def jump(q: Any) -> Curve:
        """The second term lets the curve move on either side."""
        gentle = (design.lower + design.upper) / 2, design.span / 2
        return _warped(design, "tanh", (before + q * width, JUMP * design.span / 4), gentle)

    yield Family(jump, (5,), CURVES["jump"] / len(rows))


def _growing(design: Design, y: Floats, root: Floats) -> Iterator[Family]:
    """Where y and its noise rise or fall by decades, its detail may well do so too."""
    if root.min() == root.max():
        return
    few = max(len(y) // 10, 1)
    first, last = np.median(y[:few]), np.median(y[-few:])
    if first * last <= 0 or abs(growth := np.log(last / first) / 2) < LEAST_GROWTH:
        return

    def growing(q: Any) -> Curve:
        curve = _warped(design, "asinh", design.near_an_end(False, q))
        return replace(curve, growth=float(np.clip(round(growth), -MOST_GROWTH, MOST_GROWTH)))

    yield Family(growing, (4,), CURVES["growing"])


def _cycles(design: Design, x: Floats, residuals: Floats, count: int) -> Iterator[Family]:
    """Around the peak of the periodogram, and half its frequency, which may be the fundamental."""
    peak = highest_peak(design, x, residuals, count)
    # White noise has peaks this high, so no evidence is to be had from a lower one.
    if peak is not None and peak.power > np.log(peak.most) + 1:
        for middle in (own for own in (peak.cycles, peak.cycles / 2) if own >= LEAST_CYCLES):
            yield from cycles_near(design, middle, peak.most)


def cycles_near(design: Design, middle: float, most: float) -> Iterator[Family]:
    """Within half a cycle of `middle` in the range. That number is log-uniform, up to `most`."""

    def near(trend: int, q: Any) -> Curve:
        return _seasonal(design, design.span / (middle + q - 0.5), trend, design.span / middle)

    share = 1 / middle / np.log(max(most / LEAST_CYCLES, 2)) / len(TRENDS)
    for trend in TRENDS:
        yield Family(partial(near, trend), (5,), CURVES["cycle"] * share)


def known_cycle(design: Design, period: float) -> Iterator[Family]:
    for trend in TRENDS:
        yield single(_seasonal(design, period, trend, period), 1 / len(TRENDS))

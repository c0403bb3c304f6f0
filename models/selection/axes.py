"""The families of curves that `basis="auto"` weighs, but for the cycles."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from bayescurve.models.arrays import Floats
from bayescurve.models.curves import features
from bayescurve.models.curves.curve import Curve
from bayescurve.models.curves.features import Features
from bayescurve.models.curves.spline import Spline
from bayescurve.models.curves.warped import JUMP, TOP_ORDER, Warped
from bayescurve.models.selection import cycles
from bayescurve.models.selection.design import RIPPLES, STEP_SIDE, SUDDEN, Design
from bayescurve.models.selection.family import Family, single
from bayescurve.models.selection.odds import CURVES, SPACING_POWER
from bayescurve.models.selection.places import Places
from bayescurve.models.selection.pursuit import Pursuit
from bayescurve.models.selection.quantiles import quantiles

END_BENDS = "asinh", "atan", "tanh"
CAUGHT = 1.5  # in widths: a row this near the middle of a step shows its way
# The corrections that a stretch can have, at a width between so many steps in x. More would swing
# unseen between the rows.
RIPPLE_ORDERS = {5: (0.7, 2.0), features.TOP_ORDER: (2.0, np.inf)}
LEAST_GROWTH, MOST_GROWTH = 1.7, 7  # half the log of the ratio of y at the two ends
LEAST_SPLINE_LEVELS = 40  # on fewer, the polynomials are as supple


def _warped(design: Design, bend: str, *places: tuple[Any, Any]) -> Warped:
    return Warped(design.lower, design.upper, TOP_ORDER, None, bend, places)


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


def with_features(pursuit: Pursuit) -> Iterator[Family]:
    """A step that no row catches on its way may as well be a jump, anywhere between two rows."""
    levels = pursuit.design.levels

    def gap(shape: str, c: float, w: float) -> Floats | None:
        if shape != "step":
            return None
        ends = levels[np.searchsorted(levels, c) + np.array([-1, 0])]
        return ends if np.abs(ends - c).min() > CAUGHT * w else None

    def jumping(curve: Features, gaps: list[Any]) -> Curve:
        sudden = (
            own if ends is None else ("step", ends.mean(), SUDDEN * np.ptp(ends))
            for own, ends in zip(curve.features, gaps, strict=True)
        )
        return replace(curve, features=tuple(sudden))

    for curve, probability in pursuit.curves():
        gaps = [gap(*own) for own in curve.features]
        moved = Places(pursuit, curve).moved if curve.rigid else None
        if any(own is not None for own in gaps):
            probability /= 2
            yield single(jumping(curve, gaps), probability, moved)
        yield single(curve, probability, moved)


def smooth(pursuit: Pursuit, count: int) -> Iterator[Family]:
    """All but the plain polynomial and the features, for rows that are a sample of `count`."""
    yield from _stretched(pursuit.design)
    yield from cycles.found(pursuit, count)
    yield from _growing(pursuit.design, pursuit.y, pursuit.root)
    yield from _jumps(pursuit.design, pursuit.x, pursuit.y)


def _stretched(design: Design) -> Iterator[Family]:
    def at_an_end(bend: str, is_upper: bool, q: Any) -> Curve:
        return _warped(design, bend, design.near_an_end(is_upper, q))

    def at_both_ends(bend: str, p: Any, q: Any) -> Curve:
        return _warped(design, bend, design.near_an_end(False, p), design.near_an_end(True, q))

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
    for bend in "asinh", "tanh":
        yield Family(partial(at_both_ends, bend), (2, 2), CURVES["ends"] / 2)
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
    if len(means) < 4 * STEP_SIDE:
        return
    rows = np.arange(STEP_SIDE, len(means) - STEP_SIDE + 1)
    rises = [np.abs(means[rows + j] - means[rows - 1 - j]) for j in range(STEP_SIDE)]
    after = rows[np.min(rises, axis=0).argmax()]
    before, width = design.levels[after - 1], design.levels[after] - design.levels[after - 1]

    def jump(q: Any) -> Curve:
        """The second term lets the curve move on either side."""
        gentle = (design.lower + design.upper) / 2, design.span / 2
        return _warped(design, "tanh", (before + q * width, JUMP * design.span / 4), gentle)

    yield single(jump(0.5), CURVES["jump"] / len(rows), lambda _: [*map(jump, quantiles(1)[:, 0])])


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

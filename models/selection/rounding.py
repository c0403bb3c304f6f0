"""Readings that show only a few digits.

A rounded reading has a probability and not a density, so a curve that meets a few of them proves
little. The noise is therefore never taken for much less than the rounding.
"""

from dataclasses import replace

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.linear.problem import units
from bayescurve.models.model import Model
from bayescurve.models.noise.noise import Noise
from bayescurve.models.noise.whitening import reduce_given
from bayescurve.models.priors.precisions import ROUNDED_ROWS
from bayescurve.models.priors.weights import Smooth
from bayescurve.models.rows import Rows

DIGITS = 11  # readings with more count as unrounded
SPARE_ROWS = 3  # beyond its terms, that a curve must meet to show that the readings are exact


def follows_exactly(model: Model, rows: Rows) -> bool:
    """Whether some order of the curve leaves nothing but the error of arithmetic."""
    if model.curve.parameters():
        return False
    prior = Smooth(model.prior.averaged, model.prior.through, model.prior.powers)
    if rows.n < model.curve.count(model.orders[0]) + SPARE_ROWS:
        return False
    reduced = reduce_given(model.curve, Noise(), rows, {})
    own = units(reduced, prior, None)
    candidates = prior.candidates(model.curve, own.scale)
    orders = np.unique(candidates.order, return_index=True)[1]  # all shapes leave the same
    problem = own.problem(reduced, candidates.take(orders), for_evidence=True)
    is_exact = problem.spectrum.rss < 1e4 * problem.units.precisions.s0**2
    sizes = np.array([model.curve.count(order) for order in problem.spectrum.order])
    return bool((is_exact & (problem.n >= sizes + SPARE_ROWS)).any())


def with_rounding(model: Model, rows: Rows) -> Model:
    if not model.noise.learns_beta or not model.prior.has_shapes:
        return model
    return replace(model, noise=replace(model.noise, rounding=float(rounding(rows))))


def rounding(rows: Rows) -> Floats:
    """(…) `Noise.rounding`, for rows in order of x.

    A reading that repeats the one before hides its error, so it counts as a further rounded row.
    """
    repeats = np.count_nonzero(np.diff(rows.y) == 0, axis=-1)
    variance = reading_step(rows.y) ** 2 / 12 * np.mean(rows.sd**-2.0, axis=-1)
    return np.asarray(variance * (1 + repeats / ROUNDED_ROWS))


def unrounded(y: Floats) -> Floats:
    """Readings in order of x, with the runs of equal ones smoothed within their last digit.

    Rounding turns a slow rise into a staircase, whose steps are no features of the curve. The
    running mean takes as many rows as share a value on the way, and leaves larger steps alone.
    """
    counts = np.unique(y, return_counts=True)[1][1:-1]
    if not len(counts) or not (side := int(counts.mean() / 2)):
        return y
    steps, digit = np.diff(y), reading_step(y)
    stairs = np.cumulative_sum(steps * (np.abs(steps) < 1.5 * digit), include_initial=True)
    padded = np.pad(stairs, side, "reflect", reflect_type="odd")
    mean = np.convolve(padded, np.ones(2 * side + 1), "valid") / (2 * side + 1)
    is_in_run = np.append(steps == 0, False) | np.append(False, steps == 0)
    return np.asarray(y + is_in_run * np.clip(mean - stairs, -digit / 2, digit / 2))


def reading_step(y: Floats) -> Floats:
    """(…) the step to which (…, N) readings in order of x were rounded; 0 if they were not."""
    return np.maximum(_last_digit(y), _flicker(y))


def _flicker(y: Floats) -> Floats:
    """A converter's step, such as 1/16, shows where readings go to the next level and back.

    Equal replicates and true staircases also have few levels, but they do not flicker.
    """
    gaps, steps = np.diff(np.sort(y)), np.abs(np.diff(y))[..., 1:]
    least = gaps.min(axis=-1, where=gaps > 0, initial=np.inf, keepdims=True)
    flickers = (y[..., 2:] == y[..., :-2]) & (steps > 0) & (steps < 1.5 * least)
    count = flickers.sum(axis=-1)
    return np.asarray((count > 1) * np.vecdot(steps, flickers) / np.maximum(count, 1))


def _last_digit(y: Floats) -> Floats:
    first = np.floor(np.log10(np.abs(y).max(axis=-1) + 1e-290))
    found, is_open = np.zeros_like(first), np.ptp(y, axis=-1) > 0
    for digit in range(DIGITS):
        place = 10.0 ** (first - digit)
        units = y / place[..., None]
        is_whole = (np.abs(units - np.round(units)) <= 1e-14 * np.abs(units)).all(axis=-1)
        found, is_open = np.where(is_open & is_whole, place, found), is_open & ~is_whole
    return np.asarray(found)

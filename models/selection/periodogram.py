"""The strongest cycle in some residuals, at any spacing of x."""

from typing import Any, NamedTuple

import numpy as np
from scipy import fft, special

from bayescurve.models.arrays import Floats
from bayescurve.models.selection.design import Design

LEAST_CYCLES, MOST_CYCLES = 2.0, 2**16  # in the range of x
ROWS_A_CYCLE = 2.99
# Half the log of the ratio of a cycle's size at the two ends. What fades faster is no cycle.
MOST_GROWTH, MOST_GROWTH_A_CYCLE = 100.0, 0.7
WORTH = 3.0  # nats that a change in its size must gain, to be looked at


class Peak(NamedTuple):
    """Its cycles in the range, of at `most`. Under white noise each `power` is exponential(1)."""

    cycles: float
    power: float
    most: float

    @property
    def stands_out(self) -> bool:
        """White noise has peaks this high, so no evidence is to be had from a lower one."""
        return bool(self.power > np.log(self.most) + 1)


class Envelope(NamedTuple):
    """A cycle has the size exp(growth · u), and starts at about this row."""

    growth: float = 0.0
    start: int = 0


def most_cycles(design: Design, count: int) -> float:
    """That the rows can show in their range. They may be runs from `count` rows in all."""
    rows = min(design.span / design.usual_step, max(len(design.levels), count))
    return min(rows / ROWS_A_CYCLE, MOST_CYCLES)


def highest_peak(design: Design, x: Floats, residuals: Floats, count: int = 0) -> Peak | None:
    """None if there is no room for cycles."""
    most = most_cycles(design, count)
    if most <= 2 * LEAST_CYCLES or not residuals.any():
        return None
    bins = 2 ** int(np.log2(16 * most))
    binned = np.bincount(((x - design.lower) / design.span * bins).round().astype(int), residuals)
    # Single precision is ample to find a peak, and on millions of bins several times as quick.
    unit = (binned / np.linalg.norm(residuals)).astype(np.float32)
    power = np.abs(fft.rfft(unit, 4 * bins)[: int(4 * most) + 1]) ** 2
    cycles = np.arange(len(power)) / 4
    power[cycles < LEAST_CYCLES] = 0
    return Peak(float(cycles[power.argmax()]), float(power.max()), float(most))


def most_growth(cycles: float) -> float:
    return min(MOST_GROWTH, MOST_GROWTH_A_CYCLE * cycles)


def envelope(u: Floats, residuals: Floats, root: Floats, cycles: float) -> Envelope:
    """The one with which a cycle best matches weighted residuals, unless a steady size will do."""
    growths = np.sinh(np.linspace(-1, 1, 61) * np.arcsinh(8 * most_growth(cycles))) / 8
    share = _explained(u, residuals, root, cycles, growths[:, None])
    # Only a fading cycle has a late start, which must also pay for its place.
    shares = np.column_stack([share[:, 0], share[:, 1:].max(axis=1) * (growths < 0)])
    gain = -len(u) / 2 * (np.log1p(-0.99 * shares) - np.log1p(-0.99 * share[len(share) // 2, 0]))
    gain[:, 1] -= WORTH + np.log(len(u))
    best, is_late = divmod(int(gain.argmax()), 2)
    start = is_late * (1 + int(share[best, 1:].argmax()))
    return Envelope(float(growths[best]), start) if gain.max() > WORTH else Envelope()


def _explained(u: Floats, residuals: Floats, root: Floats, cycles: float, growth: Any) -> Floats:
    """(…, n) the share of the squares that a cycle explains, if it starts at each row.

    That is least squares on its cosine and sine, as the two parts of one complex column.
    """
    column = root * np.exp(growth * u - np.abs(growth)) * np.exp(1j * np.pi * cycles * u)
    terms = column * residuals, np.abs(column) ** 2, column**2
    along, norm, overlap = (np.cumsum(own[..., ::-1], axis=-1)[..., ::-1] for own in terms)
    along, overlap = along / np.sqrt(norm + 1e-300), overlap / (norm + 1e-300)
    squares = np.abs(along) ** 2 - (overlap.conj() * along**2).real
    share = 2 * squares / (1.001 - np.abs(overlap) ** 2) / (residuals @ residuals + 1e-300)
    has_room = (u == u[0]) | (u < 1 - 2 * LEAST_CYCLES / cycles)
    return np.asarray(np.minimum(share, 1.0) * has_room)


def onsets(
    u: Floats, root: Floats, off_trend: tuple[Floats, Floats], rows: range, cycles: Any, growth: Any
) -> Floats:
    """(…, R) the chance that (…, 1) fading cycles and a new level start just before each row."""
    later, count = slice(rows.start, None), len(rows)
    wave = np.exp(growth * (u[later] - u[rows.start]) + 1j * np.pi * cycles * u[later])
    own = np.stack([wave.real, wave.imag, np.ones(wave.shape)], axis=-1) * root[later, None]
    others = np.column_stack(off_trend)[later]
    table = np.concatenate([own, np.broadcast_to(others, (*wave.shape, others.shape[1]))], axis=-1)
    # The products of those three columns with themselves, the trend and y, from each row on.
    each = own[..., :count, :, None] * table[..., :count, None, :]
    sums = (own.mT @ table)[..., None, :, :] - np.cumsum(each, axis=-3) + each
    normal, along = sums[..., :3] - sums[..., 3:-1] @ sums[..., 3:-1].mT, sums[..., -1:]
    weights = np.linalg.solve(normal + 1e-9 * np.vecdot(root, root) * np.eye(3), along)
    left = 1 - (along.mT @ weights)[..., 0, 0] / (off_trend[1] @ off_trend[1] + 1e-300)
    gaps = np.diff(u)[rows.start - 1 : rows.stop - 1] + 1e-300
    return np.asarray(
        special.softmax(np.log(gaps) - len(u) / 2 * np.log(left.clip(1e-12)), axis=-1)
    )

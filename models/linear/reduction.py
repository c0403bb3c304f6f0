"""Fold the data into one small R factor, after which nothing costs O(N).

With C the stated covariance of y (the identity if none is stated), C^(−½) [Φ | y] = QR. R holds
all that a Gaussian likelihood needs, for every order at once. The normal equations would too, but
they square the condition number and lose the noise level of precise data.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag, lapack, solve_triangular

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.curve import Curve
from bayescurve.models.threads import spread

BLOCK = 2048  # rows at a time: the columns of one block stay in the processor's cache
LARGE_BLOCK = 8192  # threads wait for one another at every call, so they make fewer
SHARE = 2**17  # rows for a thread at a time; fixed, so that the digits do not depend on the cores


@dataclass(frozen=True, eq=False)
class Reduced:
    """Sufficient statistics.

    Attributes
    ----------
    r : (…, K + 1, K + 1)
        R, whose last column belongs to y. A batch of curves has a leading axis.
    log_det
        ½ ln |C|: a number, or (G, 1) for a batch.
    level
        What was taken off y during the arithmetic, and so cost it no digits.
    """

    r: Floats
    n: int
    log_det: Any = 0.0
    level: Any = 0.0


class Within(NamedTuple):
    """What rows hold beyond the means of their cells: no curve can explain any of it."""

    n: int
    squares: float
    log_det: float

    def added_to(self, cells: Reduced) -> Reduced:
        r = cells.r.copy()
        r[..., -1, -1] = np.hypot(r[..., -1, -1], np.sqrt(self.squares))
        return replace(cells, r=r, n=cells.n + self.n, log_det=cells.log_det + self.log_det)


@dataclass(frozen=True, eq=False)
class Streamed:
    """All the rows of a table that was not kept, reduced in the columns of `curve`."""

    curve: Curve
    reduced: Reduced

    def serves(self, curve: Curve) -> bool:
        """Whether the columns of `curve` are the leading ones of ours."""
        fits = curve.order <= self.curve.order if curve.nested else curve.order == self.curve.order
        return fits and replace(curve, order=self.curve.order) == self.curve

    def up_to(self, curve: Curve) -> Reduced:
        """The reduction in those columns: what the others explained of y is residual."""
        whole, size = self.reduced.r, curve.size
        r = np.array(whole[: size + 1, [*range(size), -1]], order="F")
        r[-1, -1] = np.linalg.norm(whole[size:, -1])
        return replace(self.reduced, r=r)

    def widened(self, curve: Curve, shift: float = 0.0) -> Reduced:
        """The reduction in the same curve over a wider range, as in `Curve.from_narrower`."""
        same = curve == self.curve and not shift
        if same or (matrix := curve.from_narrower(self.curve, shift)) is None:
            return self.reduced
        return replace(
            self.reduced, r=np.linalg.qr(self.reduced.r @ block_diag(matrix, 1.0), "r"), level=0.0
        )


def reduce(curve: Curve, x: Floats, y: Floats, sigma: Floats | None = None) -> Reduced:
    """Reduce (…, N) readings; `sigma` holds their standard deviations or an (N, N) covariance."""
    level = common_level(y)
    reduced = _reduce(curve, x, y - level if np.any(level) else y, sigma)
    reduced.r[..., 0, -1:] += level * reduced.r[..., 0, :1]  # the first column is constant
    return replace(reduced, level=level)


def common_level(y: Floats) -> Any:
    """The number nearest to 0 within the range of the readings; (G, 1) for a batch."""
    level = np.clip(0.0, y.min(axis=-1), y.max(axis=-1)) if y.size else np.zeros(y.shape[:-1])
    return level[:, None] if y.ndim > 1 else level


def _reduce(curve: Curve, x: Floats, y: Floats, sigma: Floats | None) -> Reduced:
    if y.ndim > 1:
        return _batch(curve, x, y, sigma)
    if sigma is not None and sigma.ndim == 2:
        lower = np.linalg.cholesky(sigma)
        rows = solve_triangular(lower, np.column_stack([curve.columns(x), y]), lower=True)
        return reduce_rows(rows, float(np.log(np.diag(lower)).sum()))
    if len(y) <= SHARE:
        return _by_blocks(curve, x, y, sigma)

    def share(start: int) -> Reduced:
        part = slice(start, start + SHARE)
        return _share(curve, x[part], y[part], None if sigma is None else sigma[part])

    return combined(spread(share, range(0, len(y), SHARE)))


def _blocks(
    curve: Curve, x: Floats, y: Floats, sigma: Floats | None, size: int
) -> Iterator[Floats]:
    """Whitened [Φ | y], `size` rows at a time. Each block takes the memory of the last."""
    block = np.empty((0, 0))
    for start in range(0, len(y), size):
        part = slice(start, start + size)
        if len(block) != len(y[part]):
            block = np.empty((len(y[part]), curve.size + 1), order="F")
        curve.fill(x[part], block[:, :-1])
        block[:, -1] = y[part]
        if sigma is not None:
            block /= sigma[part, None]
        yield block


def _by_blocks(curve: Curve, x: Floats, y: Floats, sigma: Floats | None) -> Reduced:
    r = np.zeros((curve.size + 1,) * 2, order="F")
    for block in _blocks(curve, x, y, sigma, BLOCK):
        r = fold(r, block)
    return Reduced(r, len(y), 0.0 if sigma is None else float(np.log(sigma).sum()))


def _share(curve: Curve, x: Floats, y: Floats, sigma: Floats | None) -> Reduced:
    """The same for a thread: unlike the routine in `fold`, this one lets the others run."""
    from bayescurve.models.linear.tall import fold_into

    r, unit = np.zeros((curve.size + 1,) * 2), 1.0 if sigma is None else sigma.min()
    for block in _blocks(curve, x, y, None if sigma is None else sigma / unit, LARGE_BLOCK):
        fold_into(r, block.T)
    return Reduced(r / unit, len(y), 0.0 if sigma is None else float(np.log(sigma).sum()))


def combined(parts: Sequence[Reduced]) -> Reduced:
    """The reduction of all the rows of several, which share their columns."""
    rows = np.vstack([part.r for part in parts])
    merged = reduce_rows(rows, sum(part.log_det for part in parts))
    return replace(merged, n=sum(part.n for part in parts))


def tables(curve: Curve, x: Floats, y: Floats) -> Floats:
    """[Φ | y] for (G, n) readings. Rows of zeros keep R square where n is less than the columns."""
    (count, n), width = y.shape, curve.size + 1
    rows = np.zeros((width, count, max(n, width))).transpose(1, 2, 0)
    curve.fill(x, rows[:, :n, :-1])
    rows[:, :n, -1] = y
    return rows


def _batch(curve: Curve, x: Floats, y: Floats, sigma: Floats | None) -> Reduced:
    """Short tables are not worth blocks, and LAPACK is called once for all of them."""
    rows, n = tables(curve, x, y), y.shape[1]
    if sigma is None:
        return Reduced(np.linalg.qr(rows, "r"), n)
    rows[:, :n] /= sigma[..., None]
    return Reduced(np.linalg.qr(rows, "r"), n, np.log(sigma).sum(axis=1, keepdims=True))


def reduce_rows(rows: Floats, log_det: float) -> Reduced:
    """Reduce (N, K + 1) rows that are whitened already."""
    return Reduced(fold(np.zeros((rows.shape[1],) * 2, order="F"), rows), len(rows), log_det)


def fold(r: Floats, rows: Floats) -> Floats:
    """The R factor of `r` stacked on `rows`, which it may overwrite."""
    panel = min(len(r), max(4, len(r) // 6), 16)  # the columns that LAPACK reflects together
    folded: Floats = lapack.dtpqrt(0, panel, r, rows, overwrite_b=True)[0]
    return folded

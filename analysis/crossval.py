"""Cross-validation of ridge regression over order and λ, from data that are reduced once.

Each fold is folded into its own factor R. Merged, the others' factors give the weights a, and
the fold's own gives its held-out error |R·(a, −1)|². For leave-one-out, a row with residual r and
leverage h has the held-out residual r/(1 − h). That cancels as h nears 1, so the few rows of high
leverage become folds of their own.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
import pandas as pd

from bayescurve.models.arrays import EPS, Flags, Floats, Ints
from bayescurve.models.curves.curve import Curve, require_spread, spanning
from bayescurve.models.curves.polynomial import Polynomial
from bayescurve.models.curves.surface import Surface
from bayescurve.models.linear.reduction import BLOCK, fold, reduce
from bayescurve.models.linear.spectrum import diagonalise
from bayescurve.models.priors.candidates import Candidates, jacobi_svd
from bayescurve.models.priors.weights import require_ridge_range

TOLERANCE = 1e-3  # a held-out residual that rounding could change by this share is not given


def assign_folds(n: int, folds: int, seed: int = 0) -> Ints:
    """(n,) the fold, from 0, in which each row is held out. Sizes differ by at most one."""
    return np.arange(n) if folds == n else np.random.default_rng(seed).permutation(n) % folds


@dataclass(frozen=True, eq=False)
class _Fits:
    """One order at L values of λ:  a = directions·u, with variances `sd`² at unit noise.

    `directions` is (K, k); `u` and `sd` are (L, k).
    """

    directions: Floats
    u: Floats
    sd: Floats

    def residuals(self, rows: Floats) -> tuple[Floats, Floats]:
        """(n, L) residuals and leverages of (n, K + 1) rows [Φ | y]."""
        along = rows[:, :-1] @ self.directions
        return rows[:, -1:] - along @ self.u.T, along**2 @ (self.sd**2).T

    def trusted(self, train: Floats, test: Floats) -> Flags:
        """(L,) whether the rounding of `train` leaves the residuals of `test` as they are.

        With the root S of the covariance of a, an error E in R moves a by SSᵀ(Eᵀr − RᵀEa).
        """
        size = np.linalg.norm(train[:, :-1])
        root = np.sqrt(self.sd**2 @ np.sum(self.directions**2, axis=0))
        misfit = np.linalg.norm(self.residuals(train)[0], axis=0)
        weights = np.linalg.norm(self.u @ self.directions.T, axis=1)
        held_out, leverage = self.residuals(test)
        moved = EPS * size * np.sqrt(leverage.sum(axis=0)) * (root * misfit + weights)
        # Data that the curve fits exactly have only rounding for an error, which is no fault.
        allowed = TOLERANCE * np.linalg.norm(held_out, axis=0) + 1e-10 * np.linalg.norm(
            train[:, -1]
        )
        return np.asarray((moved <= allowed) & (EPS * size * root < TOLERANCE))


@dataclass(frozen=True, eq=False)
class _Model:
    """One order, and the (L,) λ that share a prior: all above 0, or only 0."""

    order: int
    lams: Floats
    prior: Candidates

    def fit(self, factor: Floats) -> _Fits:
        spectrum = diagonalise(factor, self.prior)
        u, sd = spectrum.conditional(np.zeros(len(self.lams), np.intp), self.lams)
        return _Fits(spectrum.directions[0], u, sd)


def cross_validate(
    x: Floats,
    y: Floats,
    orders: Sequence[int],
    lams: Sequence[float],
    *,
    folds: int,
    seed: int,
    penalize_intercept: bool,
) -> pd.DataFrame:
    """A row for each order and λ, both rising: order, lam, error, se and rms."""
    basis = (Polynomial if x.ndim == 1 else Surface)(*spanning(x), max(orders))
    require_spread(basis)
    unit = float(np.abs(y).max()) or 1.0
    models = list(_models(basis, orders, np.array(sorted(lams)), penalize_intercept))
    # An order that the rows cannot determine divides by zero, and is then found untrustworthy.
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        if folds == len(y):
            means, sizes = _leave_one_out(basis, x, y / unit, models), np.ones(len(y))
        else:
            which = assign_folds(len(y), folds, seed)
            sizes = np.bincount(which).astype(float)
            by_fold = np.argsort(which.astype(np.min_scalar_type(folds)), kind="stable")  # by radix
            parts = np.split(by_fold, np.cumsum(sizes[:-1], dtype=int))
            factors = [reduce(basis, x[rows], y[rows] / unit).r for rows in parts]
            means = iter([_held_out(factors, 0 * factors[0], models) / sizes[:, None]])
        error, se = _mean_and_error(means, sizes)
        pairs = [(model.order, lam) for model in models for lam in model.lams.tolist()]
        table = pd.DataFrame(pairs, columns=["order", "lam"])
        return table.assign(error=error * unit**2, se=se * unit**2, rms=np.sqrt(error) * unit)


def _models(
    basis: Curve, orders: Sequence[int], lams: Floats, penalize_intercept: bool
) -> Iterator[_Model]:
    if lams.any():
        require_ridge_range(basis)
    for order in sorted(orders):
        size = basis.count(order)
        if not lams.all():
            yield _Model(order, np.zeros(1), _prior(basis, np.eye(size), 0))
        if lams.any():
            # The raw coefficients w have the prior N(0, I/λ), and a = from_terms·w.
            free = 0 if penalize_intercept else 1
            loadings = basis.from_terms(order)[free:, free:]
            if loadings.size:
                left, values, _ = jacobi_svd(loadings)
                loadings = left * values
            yield _Model(order, lams[lams > 0], replace(_prior(basis, loadings, free), graded=True))


def _prior(basis: Curve, loadings: Floats, free: int) -> Candidates:
    """The first `free` weights flat, and the next ones with square `loadings`."""
    rank, zero = len(loadings), np.zeros(1, np.intp)
    padded = np.pad(loadings, ((free, basis.size - free - rank), (0, 0)))
    offset, flat = np.zeros((1, basis.size)), np.eye(basis.size)[:, :free]
    return Candidates(zero, zero, np.zeros(1), offset, flat, padded[None], zero + rank)


def _held_out(factors: list[Floats], always: Floats, models: list[_Model]) -> Floats:
    """(folds, pairs) each fold's sum of squares, when the others and `always` are fitted."""

    def merge(one: Floats, other: Floats) -> Floats:
        return fold(one, other.copy())

    before = accumulate(factors[:-1], merge, initial=always)
    after = list(accumulate(factors[:0:-1], merge, initial=0 * always))[::-1]
    sums = []
    for test, train in zip(factors, map(merge, before, after), strict=True):
        fits = [model.fit(train) for model in models]
        squares = np.concatenate([np.sum(fit.residuals(test)[0] ** 2, axis=0) for fit in fits])
        trusted = np.concatenate([fit.trusted(train, test) for fit in fits])
        sums.append(np.where(trusted, squares, np.nan))
    return np.array(sums)


def _leave_one_out(basis: Curve, x: Floats, y: Floats, models: list[_Model]) -> Iterator[Floats]:
    """Blocks (rows, pairs) of squared held-out residuals."""

    def blocks(rows: Ints) -> Iterator[Floats]:
        for part in np.array_split(rows, -(-len(rows) // BLOCK)) if len(rows) else []:
            yield np.column_stack([basis.columns(x[part]), y[part]])

    whole = reduce(basis, x, y).r
    # No model has more leverage than least squares at the highest order.
    _, values, right = np.linalg.svd(whole[:-1, :-1])
    root = right.T / np.maximum(values, 100 * EPS * values[0])
    leverage = [np.sum((rows[:, :-1] @ root) ** 2, axis=1) for rows in blocks(np.arange(len(y)))]
    high = np.concatenate(leverage) > 0.5
    if high.any():
        own = [reduce(basis, x[[row]], y[[row]]).r for row in np.flatnonzero(high)]
        yield _held_out(own, reduce(basis, x[~high], y[~high]).r, models)
    fits = [model.fit(whole) for model in models]
    trusted = np.concatenate([fit.trusted(whole, whole) for fit in fits])
    for rows in blocks(np.flatnonzero(~high)):
        held_out = np.hstack([r / (1 - h) for r, h in (fit.residuals(rows) for fit in fits)])
        yield np.where(trusted, held_out**2, np.nan)


def _mean_and_error(means: Iterator[Floats], sizes: Floats) -> tuple[Floats, Floats]:
    """The mean over rows, and the standard error from the folds' means, which come in blocks."""
    count, total, centre, squares = 0, np.zeros(1), np.zeros(1), np.zeros(1)
    for block in means:
        total = total + sizes[count : count + len(block)] @ block
        # Two groups' sums of squares add, with a term for the distance between their means.
        shift, share = block.mean(axis=0) - centre, len(block) / (count + len(block))
        squares = squares + block.var(axis=0) * len(block) + shift**2 * count * share
        count, centre = count + len(block), centre + shift * share
    return total / sizes.sum(), np.sqrt(squares / (count - 1) / count)

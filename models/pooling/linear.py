"""The hierarchy of a curve that is linear in its weights: which of them vary, and its order.

The low orders vary between the groups, with a vague prior on their mean. Higher terms are common
to all and keep the smooth prior, so the population's curve can have detail that no one group shows.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import linalg

from bayescurve.models.arrays import Floats
from bayescurve.models.errors import InputError
from bayescurve.models.linear.problem import units
from bayescurve.models.linear.quadrature import integrate
from bayescurve.models.linear.reduction import reduce_rows
from bayescurve.models.model import Model
from bayescurve.models.pooling.hierarchy import Layout
from bayescurve.models.pooling.settling import Estimate, GroupedRows
from bayescurve.models.priors.candidates import Candidates

MOST_VARYING = 10
BREADTH = 10.0  # of a vague prior, in units of the spread of y
HOPE = 8.0  # nats: the search ends at a number of varying terms that trails by more


@dataclass(frozen=True, eq=False)
class Linear:
    """`shared` are the powers whose coefficients all groups have in common.

    Beyond what those need, the order is at most `most_order`.
    """

    model: Model
    data: GroupedRows
    shared: Collection[Any]
    pooled: bool
    own_noise: bool = False
    most_order: int | None = None

    has_many_optima = False

    @property
    def has_open_order(self) -> bool:
        return self.model.order is None

    def up_to(self, order: int) -> Self:
        return replace(self, most_order=order)

    def likeliest(self) -> Estimate:
        spans, tried = list(self._spans()), list[Estimate]()
        if not spans:
            raise InputError("every coefficient would be shared: fit the rows as one curve")
        for order, span in spans:
            if tried and self.most_order is not None and order > self.most_order:
                break
            top = order if self.shared else self.model.curve.order
            tried.append(self._settled(top, span, self._any_shape(top)))
            if tried[-1].log_evidence < max(own.log_evidence for own in tried) - HOPE:
                break
        best = int(np.argmax([own.log_evidence for own in tried]))
        if self.shared or not self.model.prior.penalises:
            return tried[best]
        order, root = self._likeliest_mean(tried[best], *spans[best])
        # A spread that is too slight to prove itself still widens the band of the mean.
        best += best + 1 < len(spans) and spans[best + 1][0] <= order
        return self._settled(order, spans[best][1], root)

    @cached_property
    def _scale(self) -> float:
        y = self.data.rows.y
        point = self.model.prior.through
        about = np.median(y) if point is None else point[1]
        return float(np.quantile(np.abs(y - about), 0.9) or np.abs(y).max() or 1.0)

    @cached_property
    def _candidates(self) -> Candidates:
        return self.model.prior.candidates(self.model.curve, self._scale)

    def _any_shape(self, order: int) -> Floats:
        """A root of the smooth prior's covariance at α = 1, averaged over its shapes."""
        own = self._candidates.loadings[self._candidates.order == order]
        return np.asarray(self._scale * np.hstack(own) / np.sqrt(len(own)))

    def _spans(self) -> Iterator[tuple[int, Floats]]:
        """Ever larger sets of orthonormal directions that could vary, each with its order."""
        curve = self.model.curve
        flat = BREADTH * self._scale * self._candidates.flat
        whole = linalg.orth(np.hstack([flat, self._any_shape(curve.order)]))
        for order in range(0 if self.model.order is None else curve.order, curve.order + 1):
            span = whole @ linalg.null_space(whole[curve.degrees > order], rcond=1e-10)
            if self.shared:
                if curve.count(order) <= max(self.shared):
                    continue
                fixed = linalg.orth(curve.to_terms(order)[list(self.shared)].T, rcond=0.0)
                span = span @ linalg.null_space(fixed.T @ span[: len(fixed)], rcond=1e-12)
            if 0 < span.shape[1] <= MOST_VARYING:
                yield order, span
            elif span.shape[1] and self.model.order is not None:
                if self.shared:
                    raise InputError(f"at most {MOST_VARYING} coefficients can differ: lower order")
                yield from ((order, span[:, :count]) for count in range(1, MOST_VARYING + 1))

    def _settled(self, order: int, span: Floats, root: Floats) -> Estimate:
        """With `root` that of the prior on the common weights, beside any that are vague."""
        rows, flat, scale = self.data.rows, self._candidates.flat, self._scale
        columns = self.model.curve.columns(rows.x)
        offset = scale * self._candidates.offset[self._candidates.order == order][0]
        # A constant for the smooth prior. The median resists outliers.
        level = np.full(rows.n, np.median(rows.y - columns @ offset))
        offset = offset + flat @ np.linalg.lstsq(columns @ flat, level)[0]
        root = np.hstack([BREADTH * scale * flat, root])
        axes, sizes, _ = np.linalg.svd(root - span @ (span.T @ root), full_matrices=False)
        common = (axes * sizes)[:, sizes > 1e-10 * scale]
        m, count = span.shape[1], common.shape[1]
        breadth = np.append(np.full(m, BREADTH), np.ones(count))
        axes = np.hstack([scale * span, common])
        layout = Layout(self.model, order, offset, axes, breadth, m, self.pooled)
        p = np.zeros((self.data.count, m + count))
        return Estimate.first(layout, self.data, p, np.eye(m), self.own_noise).settled()

    def _likeliest_mean(self, estimate: Estimate, least: int, span: Floats) -> tuple[int, Floats]:
        """The order of the mean curve, and the root of its prior at the likeliest shape and α.

        The order is the median: of many that fit alike, the lowest would be too sure between rows.
        With the groups' own parts taken out of the rows, that is the problem of a single curve.
        """
        model, rows, m = self.model, self.data.rows, span.shape[1]
        table = np.vstack([estimate.slopes[:, :m].T, model.curve.columns(rows.x).T, rows.y])
        table, prior = estimate.whitened(table).T, np.zeros((m, len(table)))
        prior[:, :m] = np.linalg.cholesky(estimate.precision).T
        parts = [np.linalg.qr(np.vstack([prior, table[own]]), "r") for own in self.data.slices]
        vague = np.column_stack([span.T, span.T @ estimate.layout.offset]) / (BREADTH * self._scale)
        reduced = reduce_rows(np.vstack([vague, *(own[m:, m:] for own in parts)]), 0.0)
        # Each varying direction is both flat and among the candidates' own, which takes a row.
        reduced = replace(reduced, r=np.pad(reduced.r, ((0, m), (0, 0))), n=rows.n)
        own = units(reduced, model.prior, 1.0)
        candidates = model.prior.candidates(model.curve, own.scale)
        candidates = replace(candidates.take(np.flatnonzero(candidates.order >= least)), flat=span)
        problem = own.problem(reduced, candidates)
        nodes = integrate(problem)[0]
        mass, orders = nodes.weight.sum(axis=0), candidates.order[nodes.chosen]
        order = int(np.quantile(orders, 0.5, weights=mass, method="inverted_cdf"))
        best = np.argmax(mass * (orders == order))
        lam = np.exp(nodes.t @ nodes.weight[:, best] / mass[best])
        sd = own.scale / np.sqrt(lam * own.precisions.beta)
        return order, sd * candidates.loadings[nodes.chosen[best]]

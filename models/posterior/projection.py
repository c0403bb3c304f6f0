"""The nearest curve of the same kind that never falls, or never rises, over the range of x.

The slope is linear in the weights, so that is least squares under linear inequalities. On each
cell of the curve's mesh the slope is all but a cubic, which keeps its sign if its Bernstein
coefficients do. So the inequalities hold between the nodes too.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg, optimize

from bayescurve.models.arrays import Flags, Floats
from bayescurve.models.curves.curve import Curve
from bayescurve.models.curves.folded import Folded
from bayescurve.models.curves.law import Law
from bayescurve.models.curves.piecewise import Piecewise
from bayescurve.models.posterior.components import Components
from bayescurve.models.priors.weights import Prior

MOST_HALVINGS, MOST_TURN = 20, 0.1  # of a cell, and in radians within one
WITHIN = np.linspace(0, 1, 4)  # a cell, and from a cubic's values there to its coefficients
TO_BERNSTEIN = np.array([[6, 0, 0, 0], [-5, 18, -9, 2], [2, -9, 18, -5], [0, 0, 0, 6]]) / 6
ROUNDING = 1e-9  # of the steepest slope
BY_CHANCE = 10.0  # a distance that a draw of a truly monotone curve seldom has to go
BLOCK = 2**18  # slopes that are worked out at once, for a curve that has parameters


@dataclass(frozen=True, eq=False)
class Projection:
    """Onto curves whose slope has this `sign`. The distance is Σ weight·(difference at x)².

    Where the order is open, a draw may take the highest, at a further distance of `more_terms`:
    a plateau can need more terms to stay level than to fit the rows.
    """

    sign: int
    x: Floats
    weight: Floats
    more_terms: float = BY_CHANCE

    def __call__(self, draws: Components) -> tuple[Components, Floats]:
        """The nearest curves, and the (S,) distances: infinite where there is none."""
        moved, distance = self._within_orders(draws)
        top = draws.basis.order
        far = np.flatnonzero((distance > self.more_terms) & (draws.order < top))
        if draws.model.order is not None or not len(far):
            return moved, distance
        supple, cost = self._within_orders(replace(draws.take(far), order=np.full(len(far), top)))
        is_nearer = cost + self.more_terms < distance[far]
        far, order = far[is_nearer], moved.order.copy()
        moved.mean[far], order[far] = supple.mean[is_nearer], top
        distance[far] = cost[is_nearer] + self.more_terms
        return replace(moved, order=order), distance

    def _within_orders(self, draws: Components) -> tuple[Components, Floats]:
        mean, distance = draws.mean.copy(), np.zeros(len(draws.weight))
        prior, size = draws.model.prior, draws.basis.size
        for order in np.unique(draws.order).tolist():
            own, count = np.flatnonzero(draws.order == order), draws.basis.count(order)
            family = _Family(self, draws.basis, prior, order)
            step = len(own) if draws.shares_columns else BLOCK // family.u.size // count + 1
            for block in np.split(own, range(step, len(own), step)):
                values = {name: value[block] for name, value in draws.values.items()}
                moves, distance[block] = family.moves(mean[block, :count], values)
                mean[block, :count] += moves
                if prior.raw:
                    mean[block, size : size + count] += moves @ draws.basis.to_terms(order).T
        return replace(draws, mean=mean), distance


@dataclass(frozen=True, eq=False)
class _Family:
    """The curves of one order."""

    onto: Projection
    curve: Curve
    prior: Prior
    order: int

    @cached_property
    def u(self) -> Floats:
        """(cells, 4) points.

        Beside a jump, its slope gives way to those of the other columns too abruptly for a cubic.
        So the cells of a curve in pieces are halved until its slopes turn little in each.
        """
        nodes = self.curve.mesh(self.order, -1.0, 1.0)
        for _ in range(MOST_HALVINGS if isinstance(self.curve, Piecewise | Folded) else 0):
            slopes = _unit(self.curve.scaled_slopes(nodes)[:, : self.curve.count(self.order)])
            turning = np.flatnonzero(np.linalg.norm(np.diff(slopes, axis=0), axis=1) > MOST_TURN)
            if not len(turning):
                break
            nodes = np.union1d(nodes, (nodes[turning] + nodes[turning + 1]) / 2)
        return np.asarray(nodes[:-1, None] + np.diff(nodes)[:, None] * WITHIN)

    def moves(self, w: Floats, values: dict[str, Floats]) -> tuple[Floats, Floats]:
        """What takes each of the (S, k) weights to its nearest curve, and how far that is."""
        bounds = self._bounds(self.curve.given(values), w.shape[1])
        slack = np.matvec(bounds, w)
        moves, distance, cone = np.zeros_like(w), np.zeros(len(w)), None
        for s in np.flatnonzero(~_holds(slack, slack)):
            if cone is None or bounds.ndim > 2:
                curve = self.curve.given({name: value[s] for name, value in values.items()})
                unit_moves = self._unit_moves(curve, w.shape[1])
                cone = _Cone((bounds[s] if bounds.ndim > 2 else bounds) @ unit_moves)
            z = cone.shortest_move(slack[s])
            moves[s], distance[s] = (0.0, np.inf) if z is None else (unit_moves @ z, z @ z)
        return moves, distance

    def _bounds(self, curve: Curve, count: int) -> Floats:
        """(…, m, k) rows whose products with the weights must not be negative."""
        sign = self.onto.sign * np.sign(curve.stretch(np.array(curve.upper)))
        slopes = np.nan_to_num(sign * curve.scaled_slopes(self.u.ravel())[..., :count])
        # Only signs matter. Rows of unit length change slowly even where the slope dies away.
        cells = _unit(slopes).reshape(*slopes.shape[:-2], *self.u.shape, count)
        is_flat = ~cells.any(axis=-1, keepdims=True).all(axis=-2, keepdims=True)
        return np.asarray(np.where(is_flat, cells, TO_BERNSTEIN @ cells).reshape(slopes.shape))

    def _unit_moves(self, curve: Curve, count: int) -> Floats:
        """(k, f) orthonormal moves of the weights, which keep all that is fixed."""
        fixed = np.vstack([self.prior.constraints(curve)[0], curve.seams()])
        free = linalg.null_space(fixed[:, :count])
        if isinstance(curve, Law):  # the weight of an offset stays 1
            free = free[:, : len(curve.form.linear)]
        # Together the nodes count as one more reading, so that no move between the rows is free.
        nodes = curve.unscaled(self.u[:, 1])
        weight = np.append(self.onto.weight, 0 * nodes + np.median(self.onto.weight) / len(nodes))
        columns = curve.columns(np.append(self.onto.x, nodes))[:, :count] @ free
        r = np.linalg.qr(np.sqrt(weight)[:, None] * columns, "r")
        return np.asarray(free @ np.linalg.pinv(r))


class _Cone:
    """The points v with `matrix`·v ≥ 0."""

    def __init__(self, matrix: Floats) -> None:
        # A move that changes no slope, such as one of the level, is of no use.
        left, sizes, right = np.linalg.svd(matrix, full_matrices=False)
        used = sizes > 1e-12 * sizes.max(initial=0.0)
        self.matrix, self.axes = left[:, used] * sizes[used], right[used].T
        self.inverse = (left[:, used] / sizes[used]).T
        self.normals = self.matrix.T / (np.linalg.norm(self.matrix, axis=1) + 1e-300)

    def shortest_move(self, slack: Floats) -> Floats | None:
        """Into the cone, from where `matrix`·v = slack; None if no such move mends the slack.

        It is the sum of the normals, with weights of one sign, that comes nearest to −v (Moreau).
        """
        # A single term that both rises and falls, as a peak does, could obey only by vanishing.
        if not len(self.normals) or (len(self.normals) == 1 and slack.max() > 0):
            return None
        z = self.normals @ optimize.nnls(self.normals, -self.inverse @ slack)[0]
        return self.axes @ z if _holds(slack + self.matrix @ z, slack) else None


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-300))


def _holds(slack: Floats, before: Floats) -> Flags:
    return np.asarray(slack.min(axis=-1) >= -ROUNDING * np.abs(before).max(axis=-1))

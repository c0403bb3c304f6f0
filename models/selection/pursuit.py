"""Peaks, steps and kinks on a trend, found by matching pursuit (Mallat and Zhang, 1993).

Plain shapes are tried at every place and width, the best are polished by Gauss–Newton, and
further ones are added while they help. Laplace's method then gives the share of the prior for which
each result stands. The evidence, which allows for corrections to the shapes, is left to `search`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import factorial
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from bayescurve.models.arrays import EPS, Flags, Floats
from bayescurve.models.curves.features import TOP_ORDER, TREND, Feature, Features
from bayescurve.models.curves.shapes import SHAPES
from bayescurve.models.engines import newton
from bayescurve.models.selection.design import STEP_SIDE, Design
from bayescurve.models.selection.odds import CURVES, FEATURES, FURTHER_FEATURE

MOST_FEATURES = 12
LEVELS_EACH = 6  # distinct x that each feature needs, and the trend too
FINEST = {"peak": 0.7, "tailed peak": 0.7, "step": 0.15, "kink": 0.2}  # w, in steps between the x
WIDEST = 0.25  # of the range
WIDER = 1.8  # the ratio of one width to the next, in the scan
MOST_SCANNED = 256  # rows; more are pooled for the scan
SLACK = 0.15  # in c/w and ln w: what the corrections to a shape make up for
MOST_COLUMNS = 84  # of all the features together
MOST_STEPS, LONGEST = 15, 2.0  # of polishing, and of any one in c/w or ln w
DAMPING = np.array([1e-3, 0.03, 0.3, 3.0])  # beside JᵀJ/rᵀr
SETTLED = 0.3  # nats: a step that gains less is the last
WORTH = 5.0  # nats that a further feature must gain, to be looked at


class Match(NamedTuple):
    """Plain features, their log likelihood, and minus its Hessian in each c/w and ln w."""

    features: tuple[Feature, ...]
    log_likelihood: float
    curvature: Floats


@dataclass(frozen=True, eq=False)
class Pursuit:
    """Rows in order of x, and the square roots of their weights."""

    design: Design
    x: Floats
    y: Floats
    root: Floats

    def curves(self) -> Iterator[tuple[Features, float]]:
        """The best single feature of each shape, then ever more features; each with its prior."""
        if self._room < 1:
            return
        yield from map(self._weighed, self._singles)
        last = match = max(self._singles, key=lambda own: own.log_likelihood)
        while len(match.features) < self._room:
            before, match = match, self._extended(match.features)
            if match.log_likelihood < before.log_likelihood + WORTH:
                break
            rivals = self._split(before.features, match.features[-1])
            # The first was a compromise, as long as it had to stand for the others too.
            again = self._extended(match.features[1:])
            pairs = self._doublets(before.features, match.features[-1])
            last = match = max(match, again, *pairs, key=lambda own: own.log_likelihood)
            yield self._weighed(match)
            distinct = (own for own in rivals if abs(own.log_likelihood - match.log_likelihood) > 1)
            yield from map(self._weighed, distinct)
        if (fewer := self._pruned(last)) is not last:
            yield self._weighed(fewer)

    @property
    def _room(self) -> int:
        return min(len(self.design.levels) // LEVELS_EACH - 1, MOST_FEATURES)

    @cached_property
    def _singles(self) -> list[Match]:
        return [self._polished((own,)) for own in self._best_further(())]

    @cached_property
    def residuals(self) -> list[Floats]:
        """What the trend leaves of y, and then what it leaves with the best step, if there is room.

        A step has power at every low frequency, and would hide the ringing that follows it.
        """
        basis, y = self.off_trend
        if self._room < 1:
            return [y]
        own = next(own for match in self._singles for own in match.features if own.shape == "step")
        step = np.tanh((self.x - own.c) / own.w) * self.root
        step -= basis @ (step @ basis)
        return [y, y - step * (step @ y) / (step @ step + 1e-300)]

    def _split(self, features: tuple[Feature, ...], new: Feature) -> list[Match]:
        """A feature on the flank of another only mends its shape, as one within it may do better.

        The plain shapes cannot tell which: the corrections may make up for what either leaves.
        """
        near = (own for own in features if own.w < abs(new.c - own.c) < 3 * own.w)
        return [self._polished((*features, own._replace(w=own.w / WIDER))) for own in near]

    def _doublets(self, features: tuple[Feature, ...], new: Feature) -> Iterator[Match]:
        """A feature within another may show that one to be two, side by side."""
        for j, (shape, c, w) in enumerate(features):
            if abs(new.c - c) < w:
                pair = [Feature(shape, c + side * 0.8 * w, w / 2) for side in (-1, 1)]
                inside = self._moved(tuple(pair), np.zeros(4))
                yield self._polished((*features[:j], *features[j + 1 :], *inside))

    def _pruned(self, match: Match) -> Match:
        """Without the features that only stood in for others, until those were found."""
        while len(features := match.features) > 2:
            rests = (features[:j] + features[j + 1 :] for j in range(len(features)))
            fewer = self._polished(min(rests, key=lambda own: self._linearised(own)[2]))
            if match.log_likelihood > fewer.log_likelihood + WORTH:
                break
            match = fewer
        return match

    def _extended(self, features: tuple[Feature, ...]) -> Match:
        return self._polished((*features, self._best_further(features)[0]))

    def places(self, shape: str) -> tuple[float, float]:
        """The least and the greatest c."""
        if shape == "step":
            return self.design.levels[STEP_SIDE - 1], self.design.levels[-STEP_SIDE]
        return self.design.lower, self.design.upper

    def widths(self, shape: str, c: Any) -> tuple[Any, float]:
        """The least and the greatest w at c."""
        widest = WIDEST * self.design.span
        return np.minimum(FINEST[shape] * self.design.spacing(c), widest / 2), widest

    def _trend(self, x: Floats) -> Floats:
        return np.asarray(chebyshev.chebvander(self.design.scaled(x), TREND).T)

    @cached_property
    def _scanned(self) -> tuple[Floats, Floats, Floats]:
        """x, y and root, pooled among neighbours where the rows are many."""
        if len(self.x) <= MOST_SCANNED:
            return self.x, self.y, self.root
        pool, weight = np.arange(len(self.x)) * MOST_SCANNED // len(self.x), self.root**2
        total = np.bincount(pool, weight)
        x, y = (np.bincount(pool, weight * own) / total for own in (self.x, self.y))
        return x, y, np.sqrt(total)

    @cached_property
    def _atoms(self) -> dict[str, tuple[Floats, Floats, Floats]]:
        """For each shape, (M,) c and w at steps of about half a width, and their (M, n) values."""
        (x, _, root), design, atoms = self._scanned, self.design, {}
        count = min(len(design.levels), MOST_SCANNED)
        widths = WIDER ** np.arange(np.log(count) / np.log(WIDER))
        ranks = [np.linspace(0, 1, int(2 * count / own) + 3) for own in widths]
        anywhere = design.quantile(np.concatenate(ranks))
        wider = np.repeat(widths, [len(own) for own in ranks]) * len(design.levels) / count
        for shape, form in SHAPES.items():
            c = _within(anywhere, *self.places(shape))
            finest, widest = self.widths(shape, c)
            w = np.minimum(finest * wider, widest)
            atoms[shape] = c, w, form.value((x - c[:, None]) / w[:, None], np) * root
        return atoms

    def _best_further(self, features: tuple[Feature, ...]) -> list[Feature]:
        """Of each shape, the one that adds most to these; the best of all comes first."""
        x, y, root = self._scanned
        others = [SHAPES[shape].value((x - c) / w, np) for shape, c, w in features]
        basis = np.linalg.qr((np.vstack([self._trend(x), *others]) * root).T).Q
        miss, found = y * root - basis @ (y * root @ basis), []
        for shape, (c, w, values) in self._atoms.items():
            whole, shared = np.vecdot(values, values), values @ basis
            own = np.maximum(whole - np.vecdot(shared, shared), 1e-8 * whole + 1e-300)
            gain = (values @ miss) ** 2 / own
            if shape == "step":
                gain *= self._is_clear(c, [own.c for own in features if own.shape == shape])
            best = gain.argmax()
            found.append((-gain[best], Feature(shape, c[best], w[best])))
        return [feature for _, feature in sorted(found)]

    def _is_clear(self, c: Floats, steps: list[float]) -> Flags:
        """Whether enough rows lie between a step at each c and these, to be more than outliers."""
        ranks, others = (np.searchsorted(self.design.levels, own) for own in (c, steps))
        return np.asarray((np.abs(ranks[:, None] - others) >= STEP_SIDE).all(axis=1))

    def _moved(self, features: tuple[Feature, ...], steps: Floats) -> Iterator[Feature]:
        """By (…, 2k) steps in each c/w and ln w, as far as the prior allows."""
        for j, (shape, c, w) in enumerate(features):
            c = _within(c + w * steps[..., 2 * j], *self.places(shape))
            w = _within(w * np.exp(steps[..., 2 * j + 1]), *self.widths(shape, c))
            yield Feature(shape, c, w)

    @cached_property
    def off_trend(self) -> tuple[Floats, Floats]:
        """An orthonormal basis of the weighted trend, and what it leaves of y."""
        basis = np.linalg.qr((self._trend(self.x) * self.root).T).Q
        y = (self.y - np.median(self.y)) * self.root
        return basis, y - basis @ (y @ basis)

    def _squares(self, features: tuple[Feature, ...], steps: Floats) -> Floats:
        """(m,) what is left of y with the features moved by each of (m, 2k) steps."""
        (basis, y), moved = self.off_trend, self._moved(features, steps[:, None])
        columns = [SHAPES[shape].value((self.x - c) / w, np) * self.root for shape, c, w in moved]
        table = np.stack([*columns, np.broadcast_to(y, columns[0].shape)], axis=1)
        left = np.linalg.qr((table - table @ basis @ basis.T).mT, "r")[:, -1, -1] ** 2
        return np.asarray(left + EPS**2 * (y @ y) + 1e-300)

    def _linearised(self, features: tuple[Feature, ...]) -> tuple[Floats, Floats, float]:
        """JᵀJ, Jᵀr and rᵀr in each c/w and ln w, with the heights projected out (Kaufman, 1975)."""
        (basis, y), count, values, slopes = self.off_trend, len(features), [], []
        for shape, c, w in features:
            v = (self.x - c) / w
            values.append(SHAPES[shape].value(v, np))
            slopes += [slope := -SHAPES[shape].slope(v), v * slope]
        table = np.array(values + slopes) * self.root
        r = np.linalg.qr(np.vstack([table - table @ basis @ basis.T, y]).T, "r")
        heights = np.linalg.lstsq(r[:count, :count], r[:count, -1], rcond=1e-8)[0]
        jacobian, miss = r[count:, count:-1] * np.repeat(heights, 2), r[count:, -1]
        return jacobian.T @ jacobian, miss @ jacobian, miss @ miss + EPS**2 * (y @ y) + 1e-300

    def _polished(self, features: tuple[Feature, ...]) -> Match:
        """By Gauss–Newton steps, each the best of a few that are damped more and more."""
        half = (len(self.x) - TREND - 1 - len(features)) / 2
        for _ in range(MOST_STEPS):
            normal, gradient, before = self._linearised(features)
            free = self._is_free(features, gradient)
            sizes, axes = np.linalg.eigh(normal * np.outer(free, free) / before)
            steps = (gradient * free / before) @ axes / (sizes + DAMPING[:, None]) @ axes.T
            steps = _within(steps, -LONGEST, LONGEST)
            trials = self._squares(features, steps)
            if (squares := min(trials.min(), before)) < before:
                features = tuple(self._moved(features, steps[trials.argmin()]))
            if half * np.log(before / squares) < SETTLED:
                break
        return Match(features, -half * np.log(squares), 2 * half * normal / squares)

    def errors(self, features: tuple[Feature, ...]) -> Floats:
        """(k, 2) of each c/w and ln w, by Laplace's method."""
        normal, _, squares = self._linearised(features)
        covariance = newton.inverse(len(self.x) * normal / squares)
        return np.sqrt(np.diag(covariance)).reshape(-1, 2)

    def _is_free(self, features: tuple[Feature, ...], gradient: Floats) -> Flags:
        """Whether each c and w can go further the way of the gradient."""
        now = [value for _, c, w in features for value in (c, w)]
        ends = [own for s, c, _ in features for own in (self.places(s), self.widths(s, c))]
        least, most = np.transpose(ends)
        return np.asarray(np.where(gradient > 0, now < most, now > least))

    def _weighed(self, match: Match) -> tuple[Features, float]:
        """c is spread as the distinct x are, and w is log-uniform."""
        design, count = self.design, len(match.features)
        covariance = newton.inverse(match.curvature) + SLACK**2 * np.eye(2 * count)
        volume = (2 * np.pi) ** count * np.sqrt(np.linalg.det(covariance))
        prior = CURVES["features"] * (1 - FURTHER_FEATURE) * FURTHER_FEATURE ** (count - 1)
        for shape, c, w in match.features:
            finest, widest = self.widths(shape, c)
            volume *= w / (design.spacing(c) * len(design.steps)) / np.log(widest / finest)
            prior *= FEATURES[shape]
        features = tuple(sorted(match.features, key=lambda own: own.c))
        most = min(TOP_ORDER, MOST_COLUMNS // count)
        limits = tuple(min(design.hermite_terms(c, w), most) for _, c, w in features)
        curve = Features(design.lower, design.upper, max(limits), None, features, limits)
        # In any sequence, they are the same features.
        return curve, float(prior * min(volume * factorial(count), 1.0))


def _within(values: Any, least: Any, most: Any) -> Any:
    """On so few values, `np.clip` takes several times as long."""
    return np.minimum(np.maximum(values, least), most)

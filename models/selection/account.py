"""The evidence for one kind of noise, with each of the curves that it could go with."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayescurve.models.curves.curve import Curve
from bayescurve.models.engines.gaussian_fit import GaussianFit
from bayescurve.models.engines.task import Task
from bayescurve.models.linear.quadrature import FULL, Accuracy
from bayescurve.models.model import Model
from bayescurve.models.selection.family import Family
from bayescurve.models.selection.search import Cell, best_of, total_score

HOPELESS = 5.5  # nats: what trails the best by more is not worked out in full
CLOSE = 8.0  # curves that trail by fewer nats get row weights of their own


class Entry(NamedTuple):
    """A curve, its log posterior odds together with some noise, and the cell that it comes from."""

    curve: Curve
    score: float
    cell: Cell | None = None


@dataclass(frozen=True, eq=False)
class Account:
    """One noise, with the curve that was `given` or else with the `groups` that a search found.

    A search weighs its curves under one weighting of the rows, which favours those like the curve
    that gave the weights. So the noise's own evidence is worked out for the best curve of a group,
    and carried over to the others. That is done for the leading group, for any within `reach` nats
    of it, and with `stiffer` for all that come before it. `weighting` is the one of the search,
    and `bar` is the score of the best noise so far. Beyond `reach`, a group is given up once it is
    seen to be hopeless.
    """

    names: tuple[str, ...]
    given: Task
    groups: tuple[list[Cell], ...] = ()
    start: GaussianFit | None = None
    weighting: GaussianFit | None = None
    stiffer: bool = True
    reach: float = CLOSE
    bar: float = -np.inf

    def task(self, curve: Curve, start: GaussianFit | None, accuracy: Accuracy = FULL) -> Task:
        given = self.given
        if curve == given.model.curve and not given.model.parameters():
            return given
        return Task(_on(given.model, curve), given.rows, given.log_prior, accuracy, start)

    @cached_property
    def _leaders(self) -> dict[int, Task]:
        """By group, the leading one first."""
        totals = np.array([total_score(group) for group in self.groups])
        lead = int(totals.argmax())
        close = np.flatnonzero(totals > totals[lead] - self.reach).tolist()
        leaders, bar = {}, self.bar
        for j in dict.fromkeys([lead, *(range(lead) if self.stiffer else ()), *close]):
            best = best_of(self.groups[j])
            task, rest = self.task(best.curve, self.start), totals[j] - best.log_evidence
            if j == lead and best.curve == self.given.model.curve:
                task = self.given  # it has starts of its own, and serves every search
            elif task.model.parameters() and j not in close:
                task = replace(task, bar=bar - HOPELESS - rest - task.log_prior)
            leaders[j], bar = task, max(bar, task.rough_score + rest)
        return leaders

    @cached_property
    def _shifts(self) -> list[float]:
        """From the scores of each group's cells to log posterior odds."""
        shifts = {
            j: task.rough_score - best_of(self.groups[j]).log_evidence
            for j, task in self._leaders.items()
        }
        return [shifts.get(j, next(iter(shifts.values()))) for j in range(len(self.groups))]

    def entries(self, floor: float) -> Iterator[Entry]:
        """One for each cell. Of those that score under `floor`, one stands for its whole family."""
        if not self.groups:
            yield Entry(self.given.model.curve, self.given.rough_score)
            return
        for group, shift in zip(self.groups, self._shifts, strict=True):
            faint: dict[Family, list[Cell]] = {}
            for cell in group:
                if cell.score + shift < floor:
                    faint.setdefault(cell.family, []).append(cell)
                else:
                    yield Entry(cell.curve, cell.score + shift, cell)
            yield from (Entry(own[0].curve, total_score(own) + shift) for own in faint.values())

    @cached_property
    def _totals(self) -> list[float]:
        if not self.groups:
            return [self.given.rough_score]
        return [
            total_score(own) + shift for own, shift in zip(self.groups, self._shifts, strict=True)
        ]

    @property
    def score(self) -> float:
        return float(np.logaddexp.reduce(self._totals))

    @property
    def best(self) -> Task:
        if not self.groups:
            return self.given
        return self._leaders[max(self._leaders, key=self._totals.__getitem__)]

    def member(self, curve: Curve, accuracy: Accuracy) -> Task:
        """The task of one of the `entries`."""
        tasks = self._leaders.values() if self.groups else [self.given]
        known = (task for task in tasks if task.model.curve == curve)
        return next(known, None) or self.task(curve, self.best.fit, accuracy)


def _on(model: Model, curve: Curve) -> Model:
    """The model with another curve, whose orders are averaged over where they can be."""
    return replace(model, curve=curve, prior=replace(model.prior, averaged=curve.nested))

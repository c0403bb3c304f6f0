"""The curve and the noise, weighed together.

A supple curve can swallow an outlier, and heavy tails can swallow a peak. So each noise gets the
curves that are best under its own weighting of the rows, and the evidence decides between the
pairs. Noises are tried singly, and the best is then extended by one departure at a time.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.curve import USUAL_ORDER, Curve
from bayescurve.models.curves.polynomial import Polynomial
from bayescurve.models.densities import normalise
from bayescurve.models.engines.approximation import GaussianFit, without_outliers
from bayescurve.models.engines.task import Task
from bayescurve.models.errors import InputError
from bayescurve.models.model import Model
from bayescurve.models.noise.parts import Part
from bayescurve.models.priors.weights import Smooth
from bayescurve.models.rows import Rows
from bayescurve.models.selection.alternatives import with_noise, with_usual_orders
from bayescurve.models.selection.odds import CURVES, NOISES
from bayescurve.models.selection.search import Found, Search
from bayescurve.models.selection.skew import leans, shows_noise

LEAST_ROWS = 8  # on fewer, no noise can be told from another
LEAST_LEVELS = 4  # of x, for an axis to be learned
HOPE = 3.0  # a noise that trails by more nats than this gets no search of its own
DEPTH = 12.0  # curves that trail by more under the best one's row weights get none of their own
GAIN = 2.0  # a search that gains fewer nats is the last


@dataclass(frozen=True)
class Freedom:
    """What the data may choose. With a `period`, the curves are cycles of that period."""

    curve: bool
    noise: bool
    period: float | None = None


@dataclass(frozen=True, eq=False)
class Account:
    """One noise with all its curves: the given one, and any that were `found`, led by `top`.

    The search weighs all curves under one weighting of the rows. The noise's own evidence is
    worked out for the likelier of `given` and `top`, and carried over to the rest, unless the
    account is `thorough` and the other one is close.
    """

    names: tuple[str, ...]
    given: Task
    found: Found | None = None
    top: Task | None = None
    thorough: bool = True

    @cached_property
    def scores(self) -> Floats:
        """The log posterior odds of the given curve, and then of each cell."""
        if self.found is None or self.top is None:
            return np.array([self.given.rough_score])
        plain = self.given.log_prior - self.top.log_prior + self.found.plain
        others = np.array([cell.score for cell in self.found.cells])
        lead = plain - normalise(others)[1]
        both = self.thorough and np.isfinite(lead) and (abs(lead) < DEPTH or not self.names)
        shifts = [self.given.rough_score - plain] if both or lead > 0 else []
        if both or lead <= 0:
            shifts.append(self.top.rough_score - self.found.top.log_evidence)
        return np.append(plain + shifts[0], others + shifts[-1])

    @property
    def score(self) -> float:
        return float(normalise(self.scores)[1])

    @property
    def best(self) -> Task:
        is_plain = self.scores[0] > self.score - np.log(2)
        return self.given if is_plain or self.top is None else self.top


def weigh(model: Model, rows: Rows, freedom: Freedom) -> tuple[list[Account], dict[str, float]]:
    """The accounts of rows that are in order of x, and the log odds of each noise over Gaussian."""
    freedom = replace(freedom, curve=freedom.curve and _has_room(rows, freedom))
    if not freedom.noise or rows.n < LEAST_ROWS:
        return [_account(model, rows, freedom, ())], {}
    if freedom.curve and model.noise.learns_beta:
        accounts = _all_noises(model, rows, freedom)
        return accounts, _odds(accounts)
    # A curve that is too stiff, or sigmas that are too small, would pass for a kind of noise. So
    # that is chosen with neither, and then given to the model as it was asked for.
    free = replace(model, noise=replace(model.noise, variance=None))
    sizes = model.noise.learns_beta
    accounts = _all_noises(free, rows, freedom, sizes)
    if not freedom.curve and _likeliest(accounts).names:
        supple = Freedom(_has_room(rows, freedom), True)
        accounts = _all_noises(_supple(free), rows, supple, sizes)
    return [_account(model, rows, freedom, _likeliest(accounts).names)], _odds(accounts)


def _odds(accounts: list[Account]) -> dict[str, float]:
    return {own.given.model.noise.name: own.score - accounts[0].score for own in accounts[1:]}


def _likeliest(accounts: list[Account]) -> Account:
    return max(accounts, key=lambda account: account.score)


def _has_room(rows: Rows, freedom: Freedom) -> bool:
    least = LEAST_LEVELS if freedom.period is None else 2
    return rows.x.ndim == 1 and len(np.unique(rows.x)) >= least


def _supple(model: Model) -> Model:
    curve = model.curve
    if curve.inputs > 1:
        return model.with_orders(curve.order + (model.order is not None), averaged=True)
    return Model(Polynomial(curve.lower, curve.upper, USUAL_ORDER), Smooth(), model.noise)


def _all_noises(model: Model, rows: Rows, freedom: Freedom, sizes: bool = True) -> list[Account]:
    accounts = [parent := _account(model, rows, freedom, ())]
    if _only_rounding_is_left(parent.given):
        return accounts
    while True:
        taken = {Part.kinds[name].slot for name in parent.names} | (set() if sizes else {"size"})
        for name in NOISES:
            if Part.kinds[name].slot not in taken and suits(name, model, rows):
                bar = _likeliest(accounts).score
                own = _account(model, rows, freedom, (*parent.names, name), parent, bar)
                accounts += [own] * (not leans(own.best))
        if _likeliest(accounts) is parent or not shows_noise(_likeliest(accounts).best):
            return accounts
        parent = _likeliest(accounts)


def _only_rounding_is_left(task: Task) -> bool:
    problem = task.collapsed.problem
    is_exact = problem.spectrum.rss < 1e4 * problem.units.precisions.s0**2
    sizes = np.array([task.model.curve.count(order) for order in problem.spectrum.order])
    return bool((is_exact & (task.rows.n > sizes + 2)).any())


def suits(name: str, model: Model, rows: Rows) -> bool:
    """Whether these rows could show that kind of noise."""
    kind = Part.kinds[name]
    if rows.n < kind.least_rows_to_show or (kind.needs_single_x and model.curve.inputs > 1):
        return False
    try:
        with_noise(model, rows, name)
    except InputError:
        return False
    return True


def _account(
    model: Model,
    rows: Rows,
    freedom: Freedom,
    names: tuple[str, ...],
    parent: Account | None = None,
    bar: float = -np.inf,
) -> Account:
    """`parent` has all of these departures but the last, and `bar` is the score to beat."""
    log_odds = float(np.log([NOISES[name] for name in names]).sum())
    noisy = with_noise(model, rows, *names)
    noisy = with_usual_orders(noisy, rows) if names else noisy
    if not freedom.curve:
        return Account(names, Task(noisy, rows, log_odds))
    share = -np.inf if freedom.period else np.log(CURVES["polynomial"])
    given = Task(noisy, rows, log_odds + share)

    def along(found: Found, start: GaussianFit | None, thorough: bool = True) -> Account:
        top = Task(on(noisy, found.top.curve), rows, log_odds, start=start)
        return Account(names, given, found, top, thorough)

    def search(fit: GaussianFit) -> Found:
        return Search(fit, rows.x, noisy.curve).run(freedom.period)

    if parent is None or parent.found is None:
        first = given.first_fit
        resistant = without_outliers(first, rows) if noisy.noise.tails.heavy else None
        account = along(search(resistant or first), None)
    elif Part.kinds[names[-1]].slot == "tails" and (
        resistant := without_outliers(given.first_fit, rows)
    ):
        account = along(search(resistant), None, thorough=False)
    else:
        account = along(parent.found, parent.best.fit if parent.names else None, thorough=False)
    for _ in range(2 * bool(noisy.parameters())):
        if account.score < bar - HOPE:
            break
        guide = account.best.fit
        before, account = account, along(search(guide), guide)
        if account.score < before.score + GAIN:
            return account if account.score > before.score - GAIN else before
    return account


def on(model: Model, curve: Curve) -> Model:
    """The model with another curve, whose orders are averaged over where they can be."""
    return replace(model, curve=curve, prior=replace(model.prior, averaged=curve.nested))

"""The curve and the noise, weighed together.

A supple curve can swallow an outlier, and heavy tails can swallow a peak. So each noise gets the
curves that are best under its own weighting of the rows, and the evidence decides between the
pairs. Noises are tried singly, and the best is then extended by one departure at a time.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.curve import USUAL_ORDER
from bayescurve.models.curves.features import Features
from bayescurve.models.curves.polynomial import Polynomial
from bayescurve.models.engines.approximation import without_outliers
from bayescurve.models.engines.gaussian_fit import GaussianFit
from bayescurve.models.engines.task import Task
from bayescurve.models.errors import InputError
from bayescurve.models.model import Model
from bayescurve.models.noise.parts import Even, Part
from bayescurve.models.priors.weights import Smooth
from bayescurve.models.rows import Rows
from bayescurve.models.sample import in_order
from bayescurve.models.selection.account import HOPELESS, Account
from bayescurve.models.selection.alternatives import with_noise, with_usual_orders
from bayescurve.models.selection.freedom import Freedom
from bayescurve.models.selection.odds import NEVER_TOGETHER, NOISES
from bayescurve.models.selection.rounding import follows_exactly, with_rounding
from bayescurve.models.selection.search import Search

LEAST_ROWS = 5  # on fewer, no noise can be told from another
LEAST_LEVELS = 4  # of x, for an axis to be learned
HOPE = 3.0  # a noise that trails by more nats than this gets no search of its own
ALIKE = 0.25  # the leverage of the rows whose weights have changed, that calls for a new search
ALIKE_MEMORY = 0.3  # the same for the change in ln(1 − ρ²) between neighbours
MOST_SEARCHES = 2  # under a noise's own row weights
GAIN = 2.0  # a search that gains fewer nats is the last


def weigh(model: Model, rows: Rows, freedom: Freedom) -> tuple[list[Account], dict[str, float]]:
    """The accounts of the rows, and the log odds of each noise over Gaussian."""
    rows = replace(in_order(rows, model.curve), streamed=rows.streamed, within=rows.within)
    freedom = replace(freedom, curve=freedom.curve and _has_room(rows, freedom))
    if not (is_exact := follows_exactly(model, rows)):
        model = with_rounding(model, rows)
    if not freedom.noise or rows.n < LEAST_ROWS or is_exact:
        return [_account(model, rows, freedom, ())], {}
    if freedom.curve and model.noise.learns_beta:
        accounts = _all_noises(model, rows, freedom)
        return accounts, _odds(accounts)
    # A curve that is too stiff, a ridge that is too tight or sigmas that are too small would pass
    # for a kind of noise. So that is chosen without them, and then given to the model as asked for.
    prior = Smooth(model.prior.averaged, model.prior.through, model.prior.powers)
    unstated = replace(model.noise, variance=None, size=Even())
    free = Model(model.curve, prior if model.prior.raw else model.prior, unstated)
    sizes = model.noise.learns_beta
    accounts = _all_noises(free, rows, freedom, sizes)
    is_as_asked = sizes and not model.prior.raw
    if not freedom.curve and (best := _likeliest(accounts)).names:
        supple = _supple(free), rows, Freedom(_has_room(rows, freedom), True)
        gaussian = _account(*supple, ())
        if best.given.model.noise.correlation or gaussian.score > best.score:
            accounts, is_as_asked = _all_noises(*supple, sizes, gaussian), False
    best = _likeliest(accounts)
    return [best if is_as_asked else _account(model, rows, freedom, best.names)], _odds(accounts)


def _odds(accounts: list[Account]) -> dict[str, float]:
    return {own.given.model.noise.name: own.score - accounts[0].score for own in accounts}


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


def _all_noises(
    model: Model, rows: Rows, freedom: Freedom, sizes: bool = True, gaussian: Account | None = None
) -> list[Account]:
    accounts = [parent := gaussian or _account(model, rows, freedom, ())]
    # Where a curve meets every row, all that can be said is that it has bent to meet an outlier.
    is_met = not _shows_noise(parent.best, np.max)
    while True:
        taken = {Part.kinds[name].slot for name in parent.names} | (set() if sizes else {"size"})
        first = len(accounts)
        for name in ["robust"] if is_met else NOISES:
            is_possible = not any({name, other} in NEVER_TOGETHER for other in parent.names)
            if is_possible and Part.kinds[name].slot not in taken and suits(name, model, rows):
                bar = _likeliest(accounts).score
                accounts.append(_opened(model, rows, freedom, (*parent.names, name), parent, bar))
        # The likeliest is searched first, which leaves most of the others with no hope.
        for j in sorted(range(first, len(accounts)), key=lambda j: -accounts[j].score):
            accounts[j] = _pursued(accounts[j], freedom, _likeliest(accounts).score)
        if _likeliest(accounts) is parent or not _shows_noise(_likeliest(accounts).best, np.median):
            return accounts
        parent = _likeliest(accounts)


def _shows_noise(task: Task, summary: Callable[[Floats], Any]) -> bool:
    """Whether that summary of the residuals is more than the rounding of the readings."""
    fit = task.fit
    miss = (task.rows.y - fit.moments[0] @ fit.columns) / task.rows.sd
    return bool(summary(miss**2) > fit.likelihood.floor)


def suits(name: str, model: Model, rows: Rows) -> bool:
    """Whether these rows could show that kind of noise."""
    kind = Part.kinds[name]
    if rows.n < kind.least_rows_to_show or (kind.needs_single_x and model.curve.inputs > 1):
        return False
    if not kind.could_show(rows.y) or (kind.slot == "correlation" and rows.sigma_follows_y):
        return False
    try:
        with_noise(model, rows, name)
    except InputError:
        return False
    return True


def _account(model: Model, rows: Rows, freedom: Freedom, names: tuple[str, ...]) -> Account:
    """Of a noise that has no rival."""
    return _pursued(_opened(model, rows, freedom, names), freedom)


def _opened(
    model: Model,
    rows: Rows,
    freedom: Freedom,
    names: tuple[str, ...],
    parent: Account | None = None,
    bar: float = -np.inf,
) -> Account:
    """With the curves of its `parent` where those will do, and otherwise after one search.

    The parent has all of these departures but the last, and `bar` is the score to beat.
    """
    log_odds = float(np.log([NOISES[name] for name in names]).sum())
    noisy = with_noise(model, rows, *names)
    noisy = with_usual_orders(noisy, rows) if names else noisy
    start = parent.best.fit if parent else None
    margin = HOPELESS if freedom.curve else HOPELESS / 2  # of a given curve, only the best is used
    given = Task(noisy, rows, log_odds, start=start, bar=bar - margin - log_odds)
    account = Account(names, given, bar=bar)
    if not freedom.curve:
        return account
    tails, resistant = noisy.noise.tails, None
    if tails.heavy and not (parent and parent.given.model.noise.tails.heavy):
        leverage = start.leverage if start else 0.0
        resistant = without_outliers(given.first_fit.continuing(start), rows, leverage)
    if resistant is not None or parent is None:
        return _searched(account, freedom, resistant or given.first_fit, resistant)
    # Where the new noise can stand in for detail of the curve, a stiffer one may now win.
    is_detailed = isinstance(parent.best.model.curve, Features)
    return replace(
        account,
        groups=parent.groups,
        start=start,
        weighting=parent.weighting,
        stiffer=is_detailed or Part.kinds[names[-1]].slot == "correlation",
        reach=0.0,
    )


def _pursued(account: Account, freedom: Freedom, bar: float = -np.inf) -> Account:
    """With searches under its own row weights, as long as those may take it past `bar`."""
    if not freedom.curve:
        return account
    # A row that the curve follows closely hides its noise, until a stiffer curve is tried.
    hope = HOPE + (start.leverage @ start.leverage if (start := account.given.start) else 0.0)
    for _ in range(MOST_SEARCHES if account.given.model.parameters() else 0):
        if account.score < bar - hope or _weighs_alike(fit := account.best.fit, account.weighting):
            break
        before, account = account, _searched(account, freedom, fit, fit)
        if account.score < before.score + GAIN:
            return account if account.score > before.score - GAIN else before
    return account


def _searched(
    account: Account, freedom: Freedom, weighting: GaussianFit, start: GaussianFit | None
) -> Account:
    given = account.given
    groups = Search(weighting, given.rows, given.model.curve).run(freedom)
    return Account(account.names, given, tuple(groups), start, weighting, bar=account.bar)


def _weighs_alike(one: GaussianFit, other: GaussianFit | None) -> bool:
    """Whether a search under one weighting of the rows would find what the other has."""
    if other is None or abs(np.median(np.log(one.fresh / other.fresh))) > ALIKE_MEMORY:
        return False
    moved = one.log_variances - other.log_variances
    moved -= np.median(moved)
    # A row counts by its leverage, under the weighting that gives it more.
    leverage = np.minimum(one.leverage * np.exp(np.clip(moved, 0, 700)), 1)
    return bool(leverage @ np.minimum(moved**2, 1) < ALIKE)

"""From what was weighed to one solution: an average over the few models that matter."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.curves.curve import Curve
from bayescurve.models.densities import normalise
from bayescurve.models.engines.engine import Engine
from bayescurve.models.engines.fast import Fast
from bayescurve.models.engines.laws.noises import Linearised
from bayescurve.models.engines.task import Task
from bayescurve.models.linear.compress import thin
from bayescurve.models.linear.quadrature import FULL, Accuracy
from bayescurve.models.model import Model
from bayescurve.models.noise.parts import Part
from bayescurve.models.posterior.solution import Solution, average
from bayescurve.models.rows import Rows
from bayescurve.models.sample import in_order
from bayescurve.models.selection import plain_noise
from bayescurve.models.selection.account import Account
from bayescurve.models.selection.choice import LEAST_ROWS, weigh
from bayescurve.models.selection.freedom import Freedom
from bayescurve.models.selection.odds import NOISES
from bayescurve.models.selection.quantiles import LEVELS
from bayescurve.models.selection.search import total_prior
from bayescurve.models.threads import serial_blas

MOST_MODELS = 8  # unless more are needed for the quantiles of a place
GRAIN = 0.08  # about the probability that each further model stands for
NEGLIGIBLE = 0.02  # a kind of curve and noise with less probability takes no part in an average
FAINT = 0.005  # a curve with less probability is not worth its variants
DEPTH = 14.0  # nats behind the best, beyond which the curves of a family are not told apart
GOLDEN = 0.618  # its multiples spread evenly between whole numbers
STAYS_PLAIN = 0.05  # with this probability, the plain polynomial is the curve that is described
CHECKED = 49  # points at which a curve is held against the average
NEAR = 1.0  # in curve_err: how far the curve that is described may lie from the average
MINOR = Accuracy(depth=12.0, nodes=24, cells=16, quantum=5e-3)  # for all but the leading model


class Alternative(NamedTuple):
    curve: str
    noise: str
    probability: float


class Outcome(NamedTuple):
    """`engine` solved the leading model; `noise_odds` are the log odds for its noise, if chosen."""

    solution: Solution
    engine: Engine
    alternatives: tuple[Alternative, ...]
    noise_odds: float | None


type Solver = Callable[[Task], Solution]
type Weighed = Callable[[Engine], Outcome]  # what is left once the search is done


@serial_blas()
def weighed(model: Model, rows: Rows, freedom: Freedom) -> Weighed:
    """All that the data may choose, for any engine to average."""
    is_plain = freedom.noise and not freedom.curve and _has_plain_noise(model, rows)
    accounts, odds = weigh(model, rows, replace(freedom, noise=freedom.noise and not is_plain))
    odds = {model.noise.name: 0.0} if is_plain else odds

    def solved(engine: Engine) -> Outcome:
        sample = engine.solve if engine.samples else None
        solution, alternatives = averaged(accounts, engine.alike(Fast).solve, sample, engine.seed)
        return Outcome(solution, engine, alternatives, odds.get(solution.model.noise.name))

    return solved


def _has_plain_noise(model: Model, rows: Rows) -> bool:
    """Judged as a batch of such polynomials is, so that both come to the same noise."""
    if rows.n < LEAST_ROWS or not plain_noise.can_be_judged(model, rows):
        return False
    rows = in_order(rows, model.curve)
    one = Rows(rows.x[None], rows.y[None])
    fits = Linearised.of_curve(model.curve, one)
    return bool(plain_noise.is_plain_polynomial(model, fits, one.y).item())


def averaged(
    accounts: list[Account], quick: Solver, sample: Solver | None, seed: int
) -> tuple[Solution, tuple[Alternative, ...]]:
    """A few models that stand for all. With `sample`, that solves the leading one."""
    places, shares, log_total, varied = _candidates(accounts)
    noises = {account: account.given.model.noise.name for account in accounts}
    kinds = [(curve.words, noises[account]) for account, curve in places]
    alternatives = _table(kinds, shares)
    matters = {own[:2] for own in alternatives if own.probability >= NEGLIGIBLE}
    shares = shares * [kind in matters or kind == alternatives[0][:2] for kind in kinds]

    is_plain = [curve == account.given.model.curve for account, curve in places]
    best = _likeliest_of(_likeliest_noise(kinds, shares), kinds, shares, is_plain)
    rest = np.where(np.arange(len(shares)) == best, 0.0, shares)
    count = min(np.ceil(rest.sum() / GRAIN), max(MOST_MODELS - 1, round(varied * len(LEVELS))))
    kept = thin(rest / rest.sum(), count, 0.0)[0] * rest.sum() if rest.any() else rest
    others: list[int] = np.flatnonzero(kept).tolist()
    others.sort(key=lambda j: (kinds[j][1] != kinds[best][1], -kept[j]))
    tasks = [
        places[j][0].member(places[j][1], FULL if j == best else MINOR) for j in (best, *others)
    ]
    shares = np.append(shares[best], kept[others])

    solutions = [(sample or quick)(tasks[0])] if len(tasks) == 1 else list(map(quick, tasks))
    lead = _leader(solutions, shares / shares.sum(), tasks[0].rows, seed)
    if sample is not None and len(tasks) > 1:
        solutions[lead] = sample(tasks[lead])
    ranks = [lead, *(j for j in range(len(tasks)) if j != lead)]
    solution = average([solutions[j] for j in ranks], shares[ranks] / shares.sum(), seed)
    if (evidence := _evidence(accounts, log_total)) is not None and solution.model.prior.penalises:
        solution = replace(solution, log_evidence=evidence)
    return solution, alternatives


class Candidates(NamedTuple):
    """All curves with their noise, and their probabilities, of which `varied` lies in variants."""

    places: tuple[tuple[Account, Curve], ...]
    shares: Floats
    log_total: Any  # of their odds
    varied: float


def _candidates(accounts: list[Account]) -> Candidates:
    """In order of variant, so that thinning keeps each quantile of the place of a jump.

    Each variant starts at another of the curves, so that it does not keep the same one for all.
    """
    floor = max(account.score for account in accounts) - DEPTH
    entries = [(account, entry) for account in accounts for entry in account.entries(floor)]
    shares, log_total = normalise(np.array([entry.score for _, entry in entries]))
    found: list[tuple[float, tuple[Account, Curve], float]] = []
    varied, below = 0.0, np.cumulative_sum(shares, include_initial=True)[:-1].tolist()
    for (account, (curve, _, cell)), share, at in zip(entries, shares.tolist(), below, strict=True):
        curves = cell.variants if cell and share > FAINT else [curve]
        varied += share * (len(curves) > 1)
        ranks = (j + (at + share / 2 + GOLDEN * j) % 1 for j in range(len(curves)))
        found += zip(ranks, ((account, own) for own in curves), repeat(share / len(curves)))
    _, places, each = zip(*sorted(found, key=lambda own: own[0]), strict=True)
    return Candidates(places, np.array(each), log_total, varied)


def _leader(solutions: list[Solution], shares: Floats, rows: Rows, seed: int) -> int:
    """The first model whose own curve can stand for the average, or else the nearest.

    It has the noise of the very first.
    """
    if len(solutions) == 1:
        return 0
    x = np.quantile(rows.x, np.linspace(0, 1, CHECKED), axis=0)
    whole = average(solutions, shares, seed).posterior
    median, err = whole.curve(x).summary(0.5)[:, :2].T
    own = (solution.leading.given_order(solution.order).mean_curve(x) for solution in solutions)
    distance = np.array([np.max(np.abs(curve - median) / (err + 1e-300)) for curve in own])
    noises = np.array([solution.model.noise.name for solution in solutions])
    return int(np.where(noises == noises[0], np.maximum(distance, NEAR), np.inf).argmin())


def _likeliest_noise(kinds: list[tuple[str, str]], shares: Floats) -> str:
    return _table([("", noise) for _, noise in kinds], shares)[0].noise


def _likeliest_of(noise: str, kinds: list[tuple[str, str]], shares: Floats, plain: Any) -> int:
    """The plain polynomial unless it has clearly lost, or else the best of the likeliest kind."""
    own = shares * [kind[1] == noise for kind in kinds]
    if own @ plain >= STAYS_PLAIN * own.sum():
        return int((own * plain).argmax())
    likeliest = _table(kinds, own)[0][:2]
    return int((own * [kind == likeliest for kind in kinds]).argmax())


def _evidence(accounts: list[Account], log_total: Any) -> float | None:
    """Of all that was weighed, under its prior odds. That of a lone model is left to the engine."""
    first = accounts[0]
    if len(accounts) == 1 and not first.groups:
        return None
    odds = (own for name, own in NOISES.items() if Part.kinds[name].could_show(first.given.rows.y))
    noises = 1 + sum(odds) if len(accounts) > 1 else np.exp(first.given.log_prior)
    return float(log_total - np.log(noises * total_prior([c for own in first.groups for c in own])))


def _table(kinds: list[tuple[str, str]], shares: Floats) -> tuple[Alternative, ...]:
    totals: dict[tuple[str, str], float] = defaultdict(float)
    for kind, share in zip(kinds, shares.tolist(), strict=True):
        totals[kind] += share
    ranked = sorted(totals, key=totals.__getitem__, reverse=True)
    return tuple(Alternative(*kind, totals[kind]) for kind in ranked)

"""From what was weighed to one solution: an average over the few models that matter."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bayescurve.models.arrays import Floats
from bayescurve.models.densities import normalise
from bayescurve.models.engines.engine import Engine
from bayescurve.models.engines.fast import Fast
from bayescurve.models.engines.task import Task
from bayescurve.models.linear.compress import thin
from bayescurve.models.linear.quadrature import FULL, Accuracy
from bayescurve.models.model import Model
from bayescurve.models.posterior.solution import Solution, average
from bayescurve.models.rows import Rows
from bayescurve.models.sample import MOST_ROWS, in_order, representative
from bayescurve.models.selection.alternatives import with_noise
from bayescurve.models.selection.choice import Account, Freedom, on, suits, weigh
from bayescurve.models.selection.odds import NOISES
from bayescurve.models.selection.search import total_prior
from bayescurve.models.threads import serial_blas

MOST_MODELS = 8
GRAIN = 0.08  # about the probability that each further model stands for
NEGLIGIBLE = 0.02  # a kind of curve and noise with less probability takes no part in an average
STAYS_PLAIN = 0.05  # with this probability, the plain polynomial is the curve that is described
FINALISTS = 2  # of the curves that a sample of large data found, beside the plain one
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


def blend(tasks: Sequence[Task], shares: Floats, log_evidence: Any, engine: Engine) -> Solution:
    """The average, led by the first task whose own curve can stand for it, or else the nearest.

    That one has the first's noise, and is the engine's to solve.
    """
    if len(tasks) == 1:
        only = engine.solve(tasks[0])
        return only if log_evidence is None else replace(only, log_evidence=float(log_evidence))
    rough = [engine.alike(Fast).solve(task) for task in tasks]
    x = np.quantile(tasks[0].rows.x[:: tasks[0].rows.n // 500 + 1], np.linspace(0, 1, 25), axis=0)
    whole = average(rough, shares, log_evidence, engine.seed).posterior
    median, err = whole.curve(x).summary(0.5)[:, :2].T
    own = (solution.leading.given_order(solution.order).mean_curve(x) for solution in rough)
    distance = np.array([np.max(np.abs(curve - median) / (err + 1e-300)) for curve in own])
    distance[[task.model.noise.name != tasks[0].model.noise.name for task in tasks]] = np.inf
    lead = int(np.maximum(distance, NEAR).argmin())
    ranks = [lead, *(j for j in range(len(tasks)) if j != lead)]
    if engine.samples:
        rough[lead] = engine.solve(tasks[lead])
    return average([rough[j] for j in ranks], shares[ranks], log_evidence, engine.seed)


def solve(model: Model, rows: Rows, freedom: Freedom, engine: Engine) -> Outcome:
    """The average over all that the data may choose."""
    if rows.n > MOST_ROWS:
        return _by_sample(model, rows, freedom, engine)
    with serial_blas():
        accounts, odds = weigh(model, in_order(rows), freedom)
    places = [(account, entry.curve) for account in accounts for entry in account.entries]
    scores = [entry.score for account in accounts for entry in account.entries]
    shares, log_total = normalise(np.array(scores))
    kinds = [(curve.words, account.given.model.noise.name) for account, curve in places]
    alternatives = _table(kinds, shares)
    matters = {own[:2] for own in alternatives if own.probability >= NEGLIGIBLE}
    shares = shares * [kind in matters for kind in kinds]

    best = _likeliest_of(
        alternatives[0][1],
        kinds,
        shares,
        [curve == account.given.model.curve for account, curve in places],
    )
    rest = np.where(np.arange(len(shares)) == best, 0.0, shares)
    count = min(np.ceil(rest.sum() / GRAIN), MOST_MODELS - 1)
    kept = thin(rest / rest.sum(), count, 0.0)[0] * rest.sum() if rest.any() else rest
    others: list[int] = np.flatnonzero(kept).tolist()
    others.sort(key=lambda j: (kinds[j][1] != kinds[best][1], -kept[j]))
    tasks, shares = (
        [places[j][0].member(places[j][1], FULL if j == best else MINOR) for j in (best, *others)],
        np.append(shares[best], kept[others]),
    )
    log_evidence = _evidence(accounts, log_total)
    solution = blend(tasks, shares / shares.sum(), log_evidence, engine)
    return Outcome(solution, engine, alternatives, odds.get(solution.model.noise.name))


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
    noises = 1 + sum(NOISES.values()) if len(accounts) > 1 else np.exp(first.given.log_prior)
    return float(log_total - np.log(noises * total_prior([c for own in first.groups for c in own])))


def _table(kinds: list[tuple[str, str]], shares: Floats) -> tuple[Alternative, ...]:
    totals: dict[tuple[str, str], float] = defaultdict(float)
    for kind, share in zip(kinds, shares.tolist(), strict=True):
        totals[kind] += share
    ranked = sorted(totals, key=totals.__getitem__, reverse=True)
    return tuple(Alternative(*kind, totals[kind]) for kind in ranked)


def _by_sample(model: Model, rows: Rows, freedom: Freedom, engine: Engine) -> Outcome:
    """A sample chooses the noise and proposes curves, between which all the rows decide."""
    with serial_blas():
        accounts, odds = weigh(model, representative(rows), freedom)
    possible = (own for own in accounts if all(suits(name, model, rows) for name in own.names))
    account = max(possible, key=lambda own: own.score)
    noisy = with_noise(model, rows, *account.names)
    if not all(part.reducible for part in noisy.noise.departures if part.name in account.names):
        engine = engine.alike(Fast)  # on so many rows it is as good, and NUTS would take minutes
    tasks = [Task(noisy, rows, account.given.log_prior)] * bool(np.isfinite(account.scores[0]))
    if account.top is not None:
        best = {cell.family: cell for cell in sorted(account.cells, key=lambda cell: cell.score)}
        count = 1 if account.best is account.given else FINALISTS
        for cell in sorted(best.values(), key=lambda cell: -cell.score)[:count]:
            log_prior = account.top.log_prior + np.log(cell.family.probability)
            tasks.append(Task(on(noisy, cell.curve), rows, log_prior))
    shares, log_total = normalise(np.array([task.score for task in tasks]))
    alternatives = _table([(task.model.curve.words, noisy.noise.name) for task in tasks], shares)
    lead = 0 if shares[0] >= STAYS_PLAIN else int(shares.argmax())
    kept = [lead, *(j for j in np.flatnonzero(shares >= NEGLIGIBLE).tolist() if j != lead)]
    shares, log_evidence = shares[kept] / shares[kept].sum(), _evidence([account], log_total)
    solution = blend([tasks[j] for j in kept], shares, log_evidence, engine)
    return Outcome(solution, engine, alternatives, odds.get(noisy.noise.name))

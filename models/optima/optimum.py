"""From a law and its rows to its optima, and to priors that are scaled to the data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from bayescurve.models.arrays import Flags, Floats, Ints
from bayescurve.models.errors import InputError
from bayescurve.models.laws import formula, priors
from bayescurve.models.laws.form import Form, Statement, form_of
from bayescurve.models.laws.formula import TINY
from bayescurve.models.laws.priors import LawParameter
from bayescurve.models.laws.scales import Scale, drift, scales, wave_rate
from bayescurve.models.optima import mirrors
from bayescurve.models.optima.descent import Descent, cost_of, descend
from bayescurve.models.optima.mirrors import Swap
from bayescurve.models.optima.profile import DEPENDENT, LARGEST_TERM, Profile
from bayescurve.models.optima.search import UNCONVENTIONAL, Effort, coordinate, drawing, search
from bayescurve.models.rows import Rows

SEARCHED_ROWS = 600  # of larger data, a sample is searched, and all rows polish what it found
MOST_OPTIMA, GENERIC = 12, 16
MOST_TERM = LARGEST_TERM / 1e3  # a search that presses on the wall ends about there


@dataclass(frozen=True, eq=False)
class Asked:
    """A law with the user's bounds, priors and hints, each by the name of its parameter."""

    statement: Statement
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    given: Mapping[str, LawParameter] = field(default_factory=dict)
    start: Mapping[str, float] = field(default_factory=dict)

    @property
    def form(self) -> Form:
        """Only the default prior lets a weight be integrated out, so any other joins θ."""
        return form_of(self.statement, frozenset([*self.bounds, *self.given]))

    @property
    def suits_batches(self) -> bool:
        """Whether curves with the same x have the same priors, whatever the size of their y."""
        form, x = self.form, np.array([1.0, 2.0])
        if len(self.statement.inputs) > 1 or self.statement.substitutions:
            return False
        one, other = (scales(form, x, size) for size in (1.0, 1e3))
        open_ = set(form.theta) - self.given.keys()
        has_wave = any(wave_rate(form.node, name) for name in open_)
        return not has_wave and all(np.isclose(one[name].size, other[name].size) for name in open_)


class Located(NamedTuple):
    """Some `curves` of a batch that share their priors: their profile, and its optima.

    The `swaps` leave the posterior as it is. The `ranks` are those that change only the prior, and
    that are held in the order of the start.
    """

    curves: Ints
    profile: Profile
    optima: Descent
    swaps: tuple[Swap, ...]
    ranks: tuple[Swap, ...] = ()


def locate(
    asked: Asked,
    rows: Rows,
    variance: float | None,
    effort: Effort,
    prior: float = 1.0,
    near: Mapping[str, float] | None = None,
) -> Iterator[Located]:
    """The modes of the posterior, or with `prior` 0 the optima of least squares.

    `rows` hold one curve, or a batch with (N,) x. Least squares comes first in either case: it
    gives the sign of a parameter that cannot pass through 0. The search also starts from the
    values `near`, which unlike the user's own do not choose among mirror images.
    """
    form, rng = form_of(asked.statement), np.random.default_rng(0)
    if prior and (rows.x == rows.x[0]).all():
        raise InputError("every x is the same, so the data show no curve")
    _require_rows(form, rows.n, variance if prior else 1.0)
    if form.entry.dose_response and rows.x.min() < 0:
        raise InputError(
            f"{asked.statement.text} takes the dose itself, and x goes down to {rows.x.min():.6g}: "
            "if x is the log10 of the dose, fit against 10**x"
        )
    sizes = scales(form, rows.x[:: rows.n // 5000 + 1], float(np.sqrt(np.mean(rows.y**2))))
    coordinates = tuple(coordinate(name, sizes[name], form.entry) for name in form.theta)
    open_ = Profile.of(form, coordinates, rows.x, rows.y, rows.sigma, None)
    open_ = replace(open_, spare=max(open_.spare, 1.0))
    found = _optima(open_, rows, sizes, rng, 0.0, effort, [asked.start, near or {}])
    generic = _generic(open_, sizes, rng)
    swaps, turns = mirrors.find_swaps(open_, sizes, generic), mirrors.find_turns(open_, generic)
    z = mirrors.in_order(mirrors.with_usual_signs(open_, sizes, turns, found.z), swaps)
    z = _plainest_first(z, found.cost)
    medians = {name: float(own.value(np.zeros(()))) for name, own in asked.given.items()}
    if wishes := mirrors.Wishes(asked.bounds, {**medians, **asked.start}, sizes):
        z = mirrors.as_wished(open_, wishes, turns, swaps, z)
        z = found._replace(z=z).take(mirrors.wished_first(open_, wishes, z, found.cost)).z
        swaps = mirrors.ordered_as(z[0, 0], swaps)
    named = mirrors.named(open_, z)
    if not (asked.bounds or asked.given or prior):
        yield Located(np.arange(len(z)), open_, found._replace(z=z), swaps)
        return

    theta, sizes = asked.form.theta, mirrors.with_symmetries(open_, sizes, turns, generic, z[0, 0])
    signs = [named[n][:, 0] < 0 for n in theta if priors.is_one_sided(n, sizes[n], form.entry)]
    kinds = np.unique([np.zeros(len(z)), *signs], axis=1, return_inverse=True)[1]
    for kind in np.unique(kinds):
        curves = np.flatnonzero(kinds == kind)
        own = _priors(asked, sizes, rows.x, {n: v[curves[0], 0] for n, v in named.items()})
        profile = Profile.of(asked.form, own, rows.x, rows.y, rows.sigma, variance).take(curves)
        starts = np.zeros((len(curves), z.shape[1], len(own)))
        for j, values in enumerate(priors.standardised(own, named)):
            starts[..., j] = values[curves]
        kept = _still_open(swaps, form.theta, own)
        dropped = tuple(swap for swap in swaps if asked.start and swap not in kept)
        order = mirrors.started_order(open_, wishes, dropped, z[curves[:1], :1]) if dropped else []
        ranks = tuple(((theta.index(low), theta.index(high)),) for low, high in order)
        if wishes:  # under a prior below 0, z falls as the value rises
            kept = mirrors.ordered_as(starts[0, 0], kept)
        if asked.bounds or asked.given:
            hints = [asked.start, near or {}, {name: named[name][curves[0], 0] for name in theta}]
            optima = _optima(profile, rows, sizes, rng, prior, effort, hints)
            behind = UNCONVENTIONAL * ~mirrors.is_chosen(profile, optima.z, (), ranks)
            optima = optima._replace(cost=optima.cost + behind).ranked()
            if not prior:
                optima = optima.take(mirrors.wished_first(profile, wishes, optima.z, optima.cost))
        else:
            # An optimum at infinity, where the data leave a parameter open, is a poor start.
            inner = np.clip(np.nan_to_num(starts[:, :1]), -1.5, 1.5)
            optima = descend(profile, np.concatenate([starts, inner], axis=1), prior).ranked()
        optima = optima._replace(z=mirrors.in_order(optima.z, kept))
        yield Located(curves, profile, optima, kept, ranks)


def _require_rows(form: Form, n: int, variance: float | None) -> None:
    count = len(form.statement.free)
    if n < (least := count + (variance is None)):
        also = " and the noise" * (variance is None)
        raise InputError(
            f"{n} row(s) cannot show {count} parameter(s){also}, which takes at least {least}: add "
            "data, or fix a parameter"
        )


def _optima(
    profile: Profile,
    rows: Rows,
    sizes: Mapping[str, Scale],
    rng: np.random.Generator,
    prior: float,
    effort: Effort,
    hints: list[Mapping[str, float]],
) -> Descent:
    """The best few that differ, after a search from these hints and from none."""
    searched = profile
    if is_large := rows.n > SEARCHED_ROWS and rows.y.ndim == 1:
        by_x = np.lexsort((rows.y, *np.atleast_2d(rows.x.T)))
        some = rows.take(by_x[np.sort(rng.choice(rows.n, SEARCHED_ROWS, replace=False))])
        parts = profile.form, profile.parameters, some.x, some.y, some.sigma, profile.variance
        searched = Profile.of(*parts)
    hinted = np.array(
        [[own.standard(hint.get(own.name, np.nan)) for own in profile.parameters] for hint in hints]
    )
    hinted = np.where(np.isfinite(hinted), hinted, np.nan)[np.isfinite(hinted).any(axis=1)]
    found = search(searched, drawing(searched, sizes, rng), rng, prior, effort, hinted)
    if not np.isfinite(found.cost[:, 0]).any():
        raise InputError(
            "the law has no finite value at some x, whatever its parameters are: look for a "
            "division by 0, a logarithm of 0, or a logarithm, root or power of a negative number"
        )
    if len(found.z) == 1:
        # Copies of one optimum are dropped, but not those of like cost that lie elsewhere.
        cost, z = found.cost[0], found.z[0]
        near = np.abs(z[:, None] - z).max(axis=-1, initial=0.0) < 0.02
        kept = np.flatnonzero(~np.tril(near, -1).any(axis=1) & (cost < cost[0] + 1e5))
        found = found.take(kept[None, : MOST_OPTIMA // (4 if is_large else 1)])
    return descend(profile, found.z, prior).ranked() if is_large else found


def _generic(profile: Profile, sizes: Mapping[str, Scale], rng: np.random.Generator) -> Floats:
    """(S, D) values that fit passably, at which no two terms agree unless they always do."""
    z, first = drawing(profile, sizes, rng)(8 * GENERIC), profile.take(np.zeros(1, np.intp))
    z = z[np.argsort(cost_of(first, z[None], 0.0)[0])[:GENERIC]]
    with np.errstate(all="ignore"):
        found = first.project(first.terms(z[None]))
    for name, column in zip(profile.form.linear, found.r, strict=True):
        if not np.any(column[-1] ** 2 > 100 * (DEPENDENT * sum(a * a for a in column) + TINY)):
            raise InputError(
                f"at these x, {name} does nothing that the other parameters cannot: fix it, leave "
                "it out, or add readings at other x"
            )
    return z


def _plainest_first(z: Floats, cost: Floats) -> Floats:
    """Of optima that fit equally well, as aliases of a frequency do, the least extreme leads."""
    tied = cost <= cost[:, :1] + mirrors.TIED
    order = np.argsort(np.where(tied, np.vecdot(z, z).round(1), np.inf), axis=1, kind="stable")
    return np.take_along_axis(z, order[..., None], axis=1)


def _priors(
    asked: Asked, sizes: Mapping[str, Scale], x: Floats, best: Mapping[str, Any]
) -> tuple[LawParameter, ...]:
    """Of each θ. The default for a phase follows the frequency."""
    form = asked.form
    found = {name: _prior(asked, name, sizes[name], best[name]) for name in form.theta}
    angles = [n for n, own in found.items() if sizes[n].role == "angle" and not own.meaning]
    for name in angles:
        if formula.names(moved := drift(form, name, angles, x, best)):
            found[name] = priors.Phase.drifting(found[name], moved)
    return tuple(found.values())


def _prior(asked: Asked, name: str, scale: Scale, estimate: Any) -> LawParameter:
    if name in asked.given:
        return asked.given[name]
    entry = asked.statement.entry
    if name not in asked.bounds:
        return priors.default(name, scale, entry, estimate)
    lower, upper = asked.bounds[name]
    if name in form_of(asked.statement).linear and np.isfinite(estimate):
        scale = Scale(max(scale.size, abs(float(estimate))))
    elif scale.role in ("angle", *priors.WAVY):  # the bounds choose among its mirror images
        scale = Scale(scale.size, one_sided=scale.role != "angle")
    side = estimate if lower < 0 < upper else 1.0 if lower >= 0 else -1.0
    return priors.bounded(priors.default(name, scale, entry, side), lower, upper)


def _still_open(
    swaps: tuple[Swap, ...], names: tuple[str, ...], own: tuple[LawParameter, ...]
) -> tuple[Swap, ...]:
    """The swaps among `names` that the priors do not tell apart."""
    if names != tuple(parameter.name for parameter in own):
        return ()
    return tuple(swap for swap in swaps if all(own[i].is_like(own[j]) for i, j in swap))


def is_representable(profile: Profile, z: Floats) -> Flags:
    """(G·S,) whether the terms at (G, S, D) z keep within `MOST_TERM` and its reciprocal."""
    each = np.broadcast_arrays(*(np.abs(term).max(axis=-1) for term in profile.terms(z)))
    sizes = np.reshape(each, (len(each), -1))
    return np.asarray(((sizes < MOST_TERM) & ((sizes > 1 / MOST_TERM) | (sizes == 0))).all(axis=0))


def require_representable(profile: Profile, z: Floats) -> None:
    if not is_representable(profile, z).all():
        origins = " and ".join(f"{own.min():.6g}" for own in profile.inputs)
        raise InputError(
            f"at these x a term of the law is above {MOST_TERM:.0e} or below {1 / MOST_TERM:.0e}, "
            "which is more than the fit can work with: count x from a nearer origin, by "
            f"subtracting {origins}, or for a power of x use other units"
        )

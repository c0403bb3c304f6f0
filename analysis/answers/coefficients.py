"""The curve of the most probable order, in readable terms such as powers of the user's x."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayescurve.analysis.answers import parameters
from bayescurve.analysis.answers.notation import abbreviated, feature_axes, label
from bayescurve.analysis.fitted import Fitted
from bayescurve.models.arrays import Flags, Floats
from bayescurve.models.curves.law import Law
from bayescurve.models.posterior.components import Components
from bayescurve.models.posterior.mixture import Mixture, summarise, summary_probs

REDRAW = 0.1  # of its err: how closely the coefficients must give back their curve
NEAR = 0.5  # the same for the parameters of a law, whose curve is not linear in them


@dataclass(frozen=True, eq=False)
class BestCurve:
    """One curve that stands for the most probable order.

    Attributes
    ----------
    weights : (k,)
        In the fit's basis; of a law, all its parameters.
    coefficients : (k, 4)
        Estimate, err, lower and upper of each term.
    x, values, err : (n,)
        The curve over the data's range, and that order's uncertainty about it.
    """

    order: int
    weights: Floats
    coefficients: Floats
    x: Floats
    values: Floats
    err: Floats


def best_curve(fitted: Fitted, prob: float = 0.95) -> BestCurve:
    if fitted.law is not None:
        return _best_law(fitted, fitted.law, prob)
    order = fitted.solution.order
    own = fitted.solution.leading.given_order(order)
    x = fitted.detailed_grid(check_points(own.size))
    columns = fitted.curve.columns(x)[:, : own.size]
    curve = own.curve(x)
    median, err = curve.summary(prob)[:, :2].T
    quantiles, weights, are_medians = estimates(own, x, curve, summary_probs(prob))
    table = summarise(quantiles)
    if fitted.pooled is not None:  # always the average, so that what is shared reads the same
        are_medians, table[:, 0] = np.array(False), fitted.curve.to_terms(order) @ weights
    if are_medians or not own.shares_columns:
        # No average of weights gives the curve back where its parameters vary between them.
        values = _redrawn(own, x, table[:, 0]) if own.shares_columns else median
        weights = weights + np.linalg.lstsq(columns, values - columns @ weights)[0]
    if not own.shares_columns:
        table[:, 0] = fitted.curve.to_terms(order) @ weights
    return BestCurve(order, weights, table, x, columns @ weights, err)


def _best_law(fitted: Fitted, law: Law, prob: float) -> BestCurve:
    """The medians of the parameters; or the mode, where a bent ridge makes those miss the curve."""
    x = fitted.detailed_grid(check_points(len(law.names)))
    x = x[:: len(x) // 100 + 1]
    median, err = fitted.posterior.curve(x).summary(prob)[:, :2].T
    table = parameters.summaries(np.array(list(parameters.draws(fitted).values())), prob)
    mode = np.ravel(list(parameters.named(fitted, fitted.solution.mode.point).values()))
    sets = table[:, 0], mode
    curves = [law.form.heights(x, dict(zip(law.names, own, strict=True))) for own in sets]
    misses = [
        np.nan_to_num(np.abs(own - median) / (err + 1e-300), nan=np.inf).max() for own in curves
    ]
    best = int(np.maximum(misses, NEAR).argmin())
    return BestCurve(0, sets[best], table, x, curves[best], err)


def estimates(
    own: Components, x: Floats, curve: Mixture, probs: Floats, step: int = 1
) -> tuple[Floats, Floats, Flags]:
    """The coefficients' medians, unless they miss their own median curve at x.

    Far from x = 0 the powers cancel, and the slightest mismatch among separate medians ruins the
    curve. An average of whole coefficient vectors has no mismatch, so it stands in for them there.
    `curve` is that of `own` at x, or for a batch at every `step`-th x.

    Returns
    -------
    quantiles : (…, k, Q)
        At `probs`, of which the first is ½ and gives the estimate.
    weights : (…, k)
        That average, in the curve's own columns.
    are_medians : (…)
    """
    quantiles = np.full((*own.weight.shape[:-1], own.size, len(probs)), np.nan)
    with np.errstate(over="ignore", invalid="ignore"):
        terms = _terms(own)
        if np.isfinite(terms.loc).all() and (terms.scale is None or np.isfinite(terms.scale).all()):
            quantiles = terms.quantiles(probs)
        share = _shares(own.weight, curve)
        weights = np.vecmat(share, own.mean[..., : own.size])
        if not own.shares_columns:
            return quantiles, weights, np.array(False)
        values = _redrawn(own, x, quantiles[..., 0])
        are_medians = np.zeros(share.shape[:-1], bool)
        if share.ndim > 1 and curve.scale is not None:
            # Most curves of a batch are so close to the average that no median need be sought.
            miss = np.abs(values[:, ::step] - np.matvec(curve.loc, share))
            are_medians = (miss <= REDRAW / 4 * np.matvec(curve.scale, share)).all(axis=-1)
        if (doubtful := ~are_medians).any():
            at = doubtful if share.ndim > 1 else ...
            rest = own.of_curves(at).curve(x[at]) if share.ndim > 1 else curve
            median, low, high = np.moveaxis(rest.quantiles(probs[:3]), -1, 0)
            are_medians[at] = (np.abs(values[at] - median) <= REDRAW * (high - low) / 2).all(
                axis=-1
            )
        average = np.matvec(terms.loc, share)
        quantiles[..., 0] = np.where(are_medians[..., None], quantiles[..., 0], average)
    return quantiles, weights, are_medians


def _terms(own: Components) -> Mixture:
    """The distribution of each coefficient."""
    order = int(own.order.max())
    if own.weight.ndim > 1:  # a batch has no constraints to set exactly, so its roots stay unturned
        return own.of_weights(own.basis.to_terms(order))
    terms = own.in_terms(order)
    return replace(terms.of_weights(np.eye(own.size)), loc=terms.mean.T)


def _shares(weight: Floats, curve: Mixture) -> Floats:
    """(…, S) what each component counts for in a median: the more, the narrower it is.

    One that is far narrower than the rest is just a step, and counts no more for narrowing further.
    """
    if curve.scale is None:
        return weight
    width = curve.scale.mean(axis=-2)
    share = weight / (np.maximum(width, np.vecdot(weight, width)[..., None] / 20) + 1e-300)
    return np.asarray(share / share.sum(axis=-1, keepdims=True))


def _redrawn(own: Components, x: Floats, coefficients: Floats) -> Floats:
    """(…, n) the sum of the readable terms, with its rounding errors as a user would get them."""
    v, terms = own.basis.argument(x), own.basis.terms(int(own.order.max()))
    shape = (*coefficients.shape[:-1], -1)
    return np.asarray(
        sum(coefficients[..., j, None] * term(v).reshape(shape) for j, term in enumerate(terms))
    )


def check_points(terms: int) -> int:
    """At how many points the coefficients are held against their curve."""
    return 4 * terms + 13


def term_index(fitted: Fitted) -> pd.Index:
    """Labels for the coefficients: the power of x or, for other terms, their formula."""
    if fitted.law is not None:
        return pd.Index(fitted.law.names, name="parameter")
    basis = fitted.curve
    terms = basis.terms(fitted.solution.order)
    if basis.in_powers:
        return pd.RangeIndex(len(terms), name="power")
    if basis.warp is not None:
        return pd.Index([label(term).replace("x", "z") for term in terms], name="term")
    axes = feature_axes(terms)
    return pd.Index([abbreviated(label(term), axes) for term in terms], name="term")


def coefficients(fitted: Fitted, best: BestCurve) -> pd.DataFrame:
    """A row for each term: estimate, err, lower, upper and map."""
    columns = ["estimate", "err", "lower", "upper"]
    table = pd.DataFrame(best.coefficients, term_index(fitted), columns, copy=True)
    table["map"] = np.ravel(list(parameters.named(fitted, fitted.solution.mode.point).values()))
    return table


def covariance(fitted: Fitted) -> pd.DataFrame:
    """The posterior covariance of the coefficients."""
    index = term_index(fitted)
    if fitted.law is not None:
        drawn = np.array(list(parameters.draws(fitted).values()))
        with np.errstate(over="ignore", invalid="ignore"):
            return pd.DataFrame(np.atleast_2d(np.cov(drawn - drawn[:, :1])), index, index)
    return pd.DataFrame(
        fitted.solution.leading.in_terms(fitted.solution.order).covariance(), index, index
    )


def order_probs(fitted: Fitted) -> pd.Series:
    """The posterior probability of each order that was considered."""
    orders = pd.Index(fitted.model.orders, name="order")
    return pd.Series(fitted.solution.order_probs[orders], index=orders, name="probability")

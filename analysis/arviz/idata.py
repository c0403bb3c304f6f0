"""The fit as an ArviZ DataTree."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from bayescurve.analysis.arviz.loo import LEAST_SPREAD
from bayescurve.analysis.arviz.pointwise import pointwise
from bayescurve.analysis.fitted import Fitted, some_rows
from bayescurve.models.arrays import Floats
from bayescurve.models.posterior.components import Components
from bayescurve.models.priors.precisions import ALPHA_RATE, ALPHA_SHAPE
from bayescurve.models.priors.weights import order_prior

MOST_ROWS = 1000  # groups of size draws × rows hold a sample of larger data
MOST_CELLS = 32_000_000  # and every k-th draw of very long chains
CURVE_POINTS = 5
MOST_PANELS = 40  # ArviZ refuses to plot more numbers than this at once
# ArviZ's names for the sampler's statistics, where nutpie's differ.
STAT_NAMES = {"logp": "lp", "depth": "tree_depth", "mean_tree_accept": "acceptance_rate"}
SAMPLE = "chain", "draw"


def to_datatree(fitted: Fitted) -> xr.DataTree:
    return xr.DataTree.from_dict(to_groups(fitted))


def to_groups(fitted: Fitted, most_rows: int = MOST_ROWS) -> dict[str, xr.Dataset]:
    """All that ArviZ's summaries, LOO, sensitivity checks and predictive plots read."""
    draws, data = fitted.solution.draws, fitted.data
    posterior = _posterior(fitted)
    sample = {name: posterior[name].to_numpy() for name in SAMPLE}
    # The sample depends on nothing but the number of rows, so that fits can be compared.
    rows = some_rows(data.n, most_rows, seed=0)
    count = len(draws.points.weight)
    thinned = np.arange(count).reshape(draws.chains, -1)[:, :: -(-count * len(rows) // MOST_CELLS)]
    log_likelihood, replicas = pointwise(fitted, rows, thinned.ravel())
    # A reading at the fixed point with a known sigma is equally likely under every draw. It says
    # nothing about the fit, and ArviZ's LOO refuses it.
    with np.errstate(invalid="ignore"):
        varies = np.abs(log_likelihood[0] - log_likelihood[-1]) > LEAST_SPREAD  # most show at once
        varies[~varies] = np.ptp(log_likelihood[:, ~varies], axis=0) > LEAST_SPREAD
    if varies.any() and not varies.all():
        rows, log_likelihood, replicas = (
            rows[varies],
            log_likelihood[:, varies],
            replicas[:, varies],
        )
    counts = {"rows_fitted": data.n_fitted, "rows_idle": len(varies) - len(rows)}
    where = {"obs": rows}

    def by_row(values: Floats) -> xr.Dataset:
        shaped = values.reshape(*thinned.shape, len(rows))
        return xr.Dataset({"t": ((*SAMPLE, "obs"), shaped)}, sample | {"draw": thinned[0]} | where)

    groups = {
        "posterior": posterior,
        "log_prior": _log_prior(fitted, posterior),
        "log_likelihood": by_row(log_likelihood),
        "posterior_predictive": by_row(replicas),
        "observed_data": xr.Dataset({"t": ("obs", fitted.y[rows])}, where, counts),
        "constant_data": xr.Dataset({"x": (("obs", "input")[: data.x.ndim], data.x[rows])}, where),
    }
    if draws.stats:
        stats = {STAT_NAMES.get(k, k): (SAMPLE, v.copy()) for k, v in draws.stats.items()}
        groups["sample_stats"] = xr.Dataset(stats, sample)
    return groups


def _posterior(fitted: Fitted) -> xr.Dataset:
    draws, model = fitted.solution.draws, fitted.model
    shape = draws.chains, len(draws.points.weight) // draws.chains
    own, x = _leading_draws(fitted), fitted.grid(CURVE_POINTS)
    x = np.unique(x) if fitted.single_input else x
    dims = {parameter.name: parameter.dim for parameter in model.parameters()}
    named: dict[str, tuple[Any, Any]] = {"w": ("power", own.in_terms(fitted.solution.order).mean)}
    if not model.prior.raw:
        named["w_basis"] = "term", own.mean[:, : own.size]
    if fitted.law is not None:  # its weights are among the variables, by name
        named = {}
    named["curve"] = "at", fitted.y_transform.inverse(draws.points.curve(x).loc.T)
    for name, values in draws.variables.items():
        named[name] = dims.get(name), values.reshape(-1, *values.shape[2:])
    if model.order is None and fitted.pooled is None:
        named["order"] = None, draws.points.order
    is_long = model.order is None or not model.curve.nested
    if is_long and sum(values[0].size for _, values in named.values()) > MOST_PANELS:
        named.pop("w" if "w_basis" in named else "", None)

    variables = {
        name: ((*SAMPLE, dim)[: values.ndim + 1], values.reshape(*shape, *values.shape[1:]).copy())
        for name, (dim, values) in named.items()
    }
    coords = {dim: np.arange(values.shape[1]) for dim, values in named.values() if dim}
    coords |= {dim: coords[dim] + 1 for dim in dims.values() if dim}
    coords |= {"at": x} if fitted.single_input else {}
    coords |= {name: np.arange(size) for name, size in zip(SAMPLE, shape, strict=True)}
    return xr.Dataset(
        variables, coords, {"inference_library": "nutpie" if draws.stats else "bayescurve"}
    )


def _leading_draws(fitted: Fitted) -> Components:
    """A draw of the likeliest model and order beside every draw: that one itself, where it is such.

    Elsewhere it is an exact draw, or one that the engine has resampled, or else the last such draw.
    """
    points, solution = fitted.solution.draws.points, fitted.solution
    first, leading = points.parts[0], solution.leading.given_order(solution.order)
    is_leading = (points.order == solution.order) & (getattr(points, "source", 0) == 0)
    is_leading &= first.model is leading.model or len(points.parts) == 1
    if is_leading.all():
        return first  # type: ignore[no-any-return]
    count, drawn = len(is_leading), first.mean[first.order == solution.order]
    if (weights := solution.draws.leading) is not None and leading.shares_columns:
        return replace(leading.take(np.zeros(count, np.intp)), mean=weights)
    if leading.is_draws:
        # Each place in a chain gets one of the draws, in their own sequence.
        return leading.take(
            np.maximum(np.cumsum(is_leading) * len(leading.weight) // max(len(drawn), 1) - 1, 0)
        )
    filled = leading.draws_at(fitted.engine.rng(4).random((count, leading.root.shape[2] + 2)))
    if leading.shares_columns and is_leading.any():
        filled.mean[is_leading] = drawn
    return filled


def _log_prior(fitted: Fitted, posterior: xr.Dataset) -> xr.Dataset:
    """The density, up to a constant, of each prior that has no learned prior above it.

    A check of sensitivity raises just those to a power (Kallioinen and others, 2024).
    """
    model, solution = fitted.model, fitted.solution
    found: dict[str, Any] = {}
    if "alpha" in posterior and model.prior.learns_alpha:
        alpha = posterior["alpha"] * (solution.scale**2 if model.prior.raw else 1.0)
        found["alpha"] = (ALPHA_SHAPE - 1) * np.log(alpha) - ALPHA_RATE * alpha
    elif fitted.law is None and fitted.pooled is None:
        found["w"] = -(model.prior.alpha or 0.0) * (posterior["w"] ** 2).sum("power") / 2
    if model.noise.learns_beta:
        beta = "beta" if fitted.law is None else fitted.law.spare_name("beta")
        found[beta] = (model.prior.beta_shape - 1) * np.log(posterior[beta])
    for parameter in model.parameters():
        found[parameter.name] = parameter.log_density(posterior[parameter.name])
    if model.order is None and fitted.pooled is None:
        odds = order_prior(np.arange(int(posterior["order"].max()) + 1))
        found["order"] = posterior["order"].copy(data=odds[posterior["order"].to_numpy()])
    return xr.Dataset(found)

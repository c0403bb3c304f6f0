"""How well the sampler did: ArviZ's diagnostics, and its draws beside the exact answer."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.formatting import place
from bayescurve.models.arrays import EPS, Floats
from bayescurve.models.posterior.posterior import Posterior

MOST_ELEMENTS = 21  # of one vector; a longer one is represented by this many, evenly picked
PROBS = {"2.5%": 0.025, "median": 0.5, "97.5%": 0.975}
# `Solution.exact` is a few hundred nodes that stand for thousands, good to about this many draws.
EXACT_DRAWS = 40_000


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """ArviZ's summary of the draws, and its worst figures.

    Attributes
    ----------
    table
        The columns of `az.summary`, unrounded and with a 95% interval. It has rows for what was
        learned, for the curve at five points and, where the order is fixed, for `w`: mixed
        over orders, `w` would mean nothing. A constant has NaN for diagnostics.
    r_hat, ess
        The largest R-hat and the least bulk or tail ESS among the continuous quantities.
    """

    table: pd.DataFrame
    r_hat: float
    ess: float
    divergences: int


def diagnose(fitted: Fitted) -> Diagnostics:
    """Diagnose the draws; the exact engine's are independent ones."""
    draws = fitted.solution.draws
    quantities = _quantities(fitted)
    rows = {name: _summarise(values.astype(float)) for name, values in quantities.items()}
    table = pd.DataFrame.from_dict(rows, orient="index")
    # A rare order has a handful of draws, whose ranks say nothing about the sampler.
    judged = table[[values.dtype.kind == "f" for values in quantities.values()]]
    return Diagnostics(
        table,
        r_hat=float(judged["r_hat"].max()),
        ess=float(judged[["ess_bulk", "ess_tail"]].min().min()),
        divergences=int(np.sum(draws.stats.get("diverging", 0))),
    )


def beside_exact(fitted: Fitted) -> pd.DataFrame | None:
    """A row for each quantity: `mcmc`, `exact`, the Monte Carlo error `mcse`, and their `z`.

    None unless NUTS ran and the exact answer exists. The curve is on the scale that is fitted.
    """
    exact, model = fitted.solution.exact, fitted.model
    if exact is None or not fitted.engine.samples:
        return None
    draws = fitted.solution.draws
    points, shape = draws.points, (draws.chains, -1)
    x = fitted.grid(3)
    rows: dict[str, tuple[Any, ...]] = {}
    quantiles = exact.curve(x).quantiles(np.array(list(PROBS.values())))
    rounding = 64 * EPS * np.abs(fitted.y).max()
    for name, values, ends in zip(_names(fitted, x), points.curve(x).loc, quantiles, strict=True):
        for (label, prob), end in zip(PROBS.items(), ends, strict=True):
            share, error = _share((values <= end).reshape(shape), prob)
            low, own, high = np.quantile(values, np.clip([prob - error, prob, prob + error], 0, 1))
            z = (prob - share) / error if abs(own - end) > rounding else 0.0
            rows[f"{name}, {label}"] = own, end, (high - low) / 2, z
    if model.noise.learns_size:
        logs = _log_noise(fitted, points)
        mean, target = float(logs.mean()), float(exact.weight @ _log_noise(fitted, exact))
        error = max(logs.std() * _relative_error(logs.reshape(shape)), 1e-9)
        z = (mean - target) / error
        rows["noise sd"] = np.exp(mean), np.exp(target), np.exp(mean) * error, z
    if model.order is None:
        order = fitted.solution.order
        prob = float(exact.weight[exact.order == order].sum())
        share, error = _share((points.order == order).reshape(shape), prob)
        rows[f"probability of order {order}"] = share, prob, error, (share - prob) / error
    return pd.DataFrame.from_dict(rows, orient="index", columns=["mcmc", "exact", "mcse", "z"])


def _arviz() -> Any:
    from arviz_stats.base import array_stats

    return array_stats


def _quantities(fitted: Fitted) -> dict[str, Any]:
    """(chain, draw) of each quantity, under ArviZ's labels."""
    draws, order = fitted.solution.draws, fitted.model.order
    shape = draws.chains, len(draws.points.weight) // draws.chains
    variables: dict[str, Any] = {}
    if order is not None and len(draws.points.parts) == 1 and fitted.law is None:
        variables["w"] = draws.points.parts[0].in_terms(order).mean.reshape(*shape, -1)
    variables |= draws.variables
    if order is None:
        variables["order"] = draws.points.order.reshape(shape)
    quantities = {}
    for name, values in variables.items():
        if values.ndim == 2:
            quantities[name] = values
            continue
        values = values.reshape(*shape, -1)
        picked = np.linspace(0, values.shape[2] - 1, min(values.shape[2], MOST_ELEMENTS))
        quantities |= {f"{name}[{j}]": values[:, :, j] for j in picked.round().astype(int)}
    x = fitted.grid(5)
    curves = draws.points.curve(x).loc.reshape(len(x), *shape)
    return quantities | dict(zip(_names(fitted, x), curves, strict=True))


def _names(fitted: Fitted, x: Floats) -> list[str]:
    lower, upper = np.array(fitted.x_range)
    return [f"curve at {place(fitted.data.axis, at, upper - lower)}" for at in x]


def _summarise(values: Floats) -> dict[str, float]:
    from arviz_base import rcParams

    names = "mean", "sd", "eti95_lb", "eti95_ub", "ess_bulk", "ess_tail", "r_hat"
    row = dict.fromkeys((*names, "mcse_mean", "mcse_sd"), np.nan)
    if not np.isfinite(values).all():
        return row
    lower, centre, upper = np.quantile(values, [0.025, 0.5, 0.975])
    row |= {"mean": centre, "sd": 0.0, "eti95_lb": lower, "eti95_ub": upper}
    if not (unit := np.ptp(values)):
        return row
    # ArviZ takes a range below 1e-15 for a constant, and fourth powers of large values overflow.
    scaled, stats = (values - centre) / unit, _arviz()
    # One chain is compared with itself, half against half.
    chains = scaled if len(scaled) > 1 else scaled[0, : scaled.size // 2 * 2].reshape(2, -1)
    with np.errstate(divide="ignore", invalid="ignore"):  # a variable that is all but constant
        return row | {
            "mean": centre + unit * scaled.mean(),
            "sd": unit * scaled.std(ddof=1),
            "ess_bulk": float(stats.ess(scaled, method="bulk")),
            "ess_tail": float(stats.ess(scaled, method="tail", prob=rcParams["stats.ci_prob"])),
            "r_hat": float(stats.rhat(chains)),
            "mcse_mean": unit * float(stats.mcse(scaled, method="mean")),
            "mcse_sd": unit * float(stats.mcse(scaled, method="sd")),
        }


def _relative_error(values: Floats) -> float:
    """The error of a comparison of means, in standard deviations of the draws."""
    ess = min(float(_arviz().ess(values, method="mean")), values.size)
    return float(np.sqrt(1 / ess + 1 / EXACT_DRAWS))


def _share(hits: Any, prob: float) -> tuple[float, float]:
    """The share of draws that hit, and its error if the true one is `prob`."""
    # A count of a few is not Gaussian, so the error is never taken for less than two draws.
    error = np.sqrt(max(prob * (1 - prob), 0.0)) * _relative_error(hits.astype(float))
    return float(hits.mean()), float(max(error, 2 / hits.size))


def _log_noise(fitted: Fitted, posterior: Posterior) -> Floats:
    """(S,) the mean log of the noise on a reading with the median sigma."""
    sigma = np.median(fitted.stated_sigma[fitted.some_rows(201)], keepdims=True)
    half = np.minimum(posterior.curve(fitted.data.x[:1]).dof, 1e12) / 2
    lift = (np.log(half) - special.digamma(half)) / 2
    return np.asarray(np.log(posterior.noise_sd(fitted.data.x[:1], sigma)[0]) + lift)

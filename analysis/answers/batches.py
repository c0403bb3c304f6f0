"""The numbers that sum up one curve among many, for a single fit or for a whole batch at once."""

from typing import Any

import numpy as np

from bayescurve.analysis.answers import bands
from bayescurve.analysis.answers.coefficients import check_points, estimates
from bayescurve.analysis.fitted import gap, outside, pooled_sigma
from bayescurve.models.arrays import Floats
from bayescurve.models.posterior.mixture import summary_probs
from bayescurve.models.posterior.solution import Solution
from bayescurve.models.rows import Rows
from bayescurve.models.transforms import Transform

FACTS = ("order", "order_prob", "noise_sd", "log_evidence")
FEW_DOF = 10
NOISE_TOLERANCE = 1e-3  # far below the error of any noise_sd from a short table


def numbers(solution: Solution, noise_sd: Any, coefficients: Floats) -> dict[str, Any]:
    """`FACTS` and w0, w0_err, w1, … from the (…, k, 2) estimates and errs of the coefficients."""
    probs, evidence = solution.order_probs, solution.log_evidence
    facts = (
        probs.argmax(axis=-1),
        probs.max(axis=-1),
        noise_sd,
        np.nan if evidence is None else evidence,
    )
    named = dict(zip(FACTS, facts, strict=True))
    for j, (estimate, err) in enumerate(np.moveaxis(coefficients, (-2, -1), (0, 1))):
        named |= {f"w{j}": estimate, f"w{j}_err": err}
    return named


def batch_numbers(solution: Solution, rows: Rows, stretch: Floats, seed: int) -> dict[str, Any]:
    """`numbers` as (G,) arrays; NaN beyond a curve's order."""
    batch, order = solution.leading, solution.order_probs.argmax(axis=1)
    table = np.full((len(order), order.max() + 1, 2), np.nan)
    for own in np.unique(order).tolist():
        curves = order == own
        given = (batch if curves.all() else batch.of_curves(curves)).given_order(own)
        x = given.basis.grid(check_points(given.size))
        step = 4 if given.dof > FEW_DOF else 1  # with rows to spare, a few points will do
        found = estimates(given, x, given.curve(x[:, ::step]), summary_probs(0.95)[:3], step)[0]
        estimate, low, high = np.moveaxis(found, -1, 0)
        table[curves, : given.size] = np.stack([estimate, (high - low) / 2], axis=-1)
    return numbers(solution, bands.noise_sd(batch, rows, stretch, seed, NOISE_TOLERANCE), table)


def batch_bands(
    solution: Solution, rows: Rows, at: Floats, prob: float, transform: Transform
) -> dict[str, Any]:
    """The (G, m) columns of `predict` at (G, m) values of x."""
    curve, sigma = solution.model.curve, np.repeat(rows.sd[:, :1], at.shape[1], axis=1)
    for g in np.flatnonzero(np.ptp(rows.sd, axis=1)):
        sigma[g] = np.interp(at[g], *pooled_sigma(rows.x[g], rows.sd[g]))
    values = np.moveaxis(bands.bands(solution.posterior, at, prob, sigma, transform), -1, 0)
    beyond = outside(at, curve.lower, curve.upper, *gap(curve, rows.x))
    return dict(zip(bands.COLUMNS, values, strict=True)) | {"extrapolated": beyond}

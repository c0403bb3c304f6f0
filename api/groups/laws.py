"""One law for many groups: those that share their x are solved together."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from bayescurve.analysis.answers import bands, parameters
from bayescurve.analysis.fitted import gap, outside, pooled_sigma
from bayescurve.analysis.text.overview import PASSED
from bayescurve.groups.batching import Block
from bayescurve.models.arrays import Floats
from bayescurve.models.engines.laws import batch
from bayescurve.models.engines.laws.solving import components
from bayescurve.models.parameters import values_at
from bayescurve.models.rows import Rows
from bayescurve.models.transforms import TRANSFORMS
from bayescurve.request import Request


def solved(block: Block, asked: Request) -> Iterator[tuple[Block, batch.Batch, dict[str, Any]]]:
    """Each part of the block that has one model, with its draws and any column of checks.

    Where the data choose the noise, a group is left out unless its noise and checks are clear.
    """
    assert asked.law is not None
    rows, rng = block.rows.transformed(asked.y_scale), asked.engine.rng(5)
    by_x = np.argsort(rows.x, axis=1, kind="stable")
    x, y, sd = (np.take_along_axis(own, by_x, 1) for own in (rows.x, rows.y, rows.sd))
    designs, design = np.unique(x, axis=0, return_inverse=True)
    for j, shared in enumerate(designs):
        own = np.flatnonzero(design == j)
        jacobian = np.broadcast_to(rows.log_jacobian, len(x))[own]
        alike = Rows(shared, y[own], None if rows.sigma is None else sd[own], None, jacobian)
        curve = replace(asked.model.curve, lower=shared[0], upper=shared[-1])
        for found in batch.solve(asked.law, replace(asked.model, curve=curve), alike, rng):
            checks: dict[str, Any] = {}
            if len(found.curves) and asked.open_noise:
                found, checks["checks"] = _checked(found, alike)
            if len(found.curves):
                yield block.take(own[found.curves]), found, checks


def _checked(found: batch.Batch, rows: Rows) -> tuple[batch.Batch, Any]:
    """The curves that need no fit of their own, and the checks that each fails."""
    from bayescurve.analysis.checks.law_batch import BatchCase

    sigma = None if rows.sigma is None else rows.sigma[found.curves]
    clear, failed = BatchCase(Rows(rows.x, rows.y[found.curves], sigma), found).judged()
    flags = np.transpose(list(failed.values()))[clear]
    return found.take(clear), [", ".join(compress(failed, own)) or PASSED for own in flags]


def numbers(block: Block, found: batch.Batch, y_scale: str | None) -> dict[str, Any]:
    """The (g,) columns of the table."""
    law: Any = found.model.curve
    named = law.named(found.rest, values_at(law.parameters(), found.z))
    table = np.stack([parameters.summaries(values) for values in named.values()], axis=1)
    typical = block.rows.transformed(y_scale).sd / np.abs(TRANSFORMS[y_scale].slope(block.rows.y))
    noise_sd = np.sqrt(np.median(found.rest[..., -1], axis=1)) * np.median(typical, axis=1)
    facts = {"order": 0, "order_prob": 1.0, "noise_sd": noise_sd}
    facts |= {"log_evidence": found.log_evidence, "noise": found.model.noise.name}
    facts["undetermined"] = [" ".join(compress(law.form.theta, own)) for own in found.is_open]
    return facts | parameters.as_columns(law.names, table)


def predictions(
    block: Block, found: batch.Batch, at: Floats, prob: float, y_scale: str | None
) -> pd.DataFrame:
    """`predict` of each group at its (g, m) x."""
    rows, curve, values = block.rows.transformed(y_scale), found.model.curve, []
    for g, x in enumerate(at):
        sigma = np.interp(x, *pooled_sigma(rows.x[g], rows.sd[g]))
        posterior = components(found.model, found.z[g], found.rest[g])
        values.append(bands.bands(posterior, x, prob, sigma, TRANSFORMS[y_scale]))
    beyond = outside(at, curve.lower, curve.upper, *gap(curve, rows.x)).ravel()
    named = dict(zip(bands.COLUMNS, np.concatenate(values).T, strict=True))
    index = block.groups.repeat(at.shape[1])
    return pd.DataFrame({"x": block.decode(at)} | named | {"extrapolated": beyond}, index)

"""The keywords that describe the noise."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bayescurve.analysis.dataset import Dataset
from bayescurve.models.errors import InputError
from bayescurve.models.model import Model
from bayescurve.models.noise.parts import Gaussian, Part
from bayescurve.models.noise.scatter import ExtraScatter
from bayescurve.models.noise.x_errors import XErrors
from bayescurve.models.rows import Rows
from bayescurve.models.selection.alternatives import with_noise
from bayescurve.models.spelling import option
from bayescurve.request.values import is_auto, precision, refuse

MOST_ROWS_WITH_X_ERRORS = 50_000
LEAST_ROWS_WITH_X_ERRORS = 3


def noise_kinds(noise: Any) -> list[type[Part]]:
    """The parts that the keyword names: in a list, or joined by +."""
    if is_auto(noise) or (isinstance(noise, str) and noise == Gaussian.name):
        return []
    names = noise.split("+") if isinstance(noise, str) else noise
    known = [name for name, kind in Part.kinds.items() if kind.description]
    if not isinstance(names, list | tuple) or not names or any(name not in known for name in names):
        listed = ", ".join(map(repr, ["auto", Gaussian.name, *known]))
        raise InputError(
            f"noise must be one of {listed}, or several of the last {len(known)}, not {noise!r}"
        )
    kinds = [Part.kinds[name] for name in names]
    if len({kind.slot for kind in kinds}) < len(kinds):
        raise InputError(f"noise takes one kind each of tails, size and correlation, not {noise!r}")
    return kinds


def known_variance(data: Dataset, given: Mapping[str, Any]) -> float | None:
    beta, mode = precision(given["beta"], "beta"), given["sigma_mode"]
    if data.sigma is None:
        refuse({f"{option('sigma_mode', mode)} needs sigma": mode != "absolute"})
        return beta and 1 / beta
    refuse({"beta and sigma both state the noise: give one of them": beta})
    return None if mode == "relative" else 1.0


def with_asked_noise(model: Model, rows: Rows, given: Mapping[str, Any]) -> Model:
    kinds, curve, x_sigma = noise_kinds(given["noise"]), model.curve, option("x_sigma")
    noise, has_errors = (
        option("noise", "+".join(kind.name for kind in kinds)),
        rows.x_sigma is not None,
    )
    named, has_extra = x_sigma if has_errors else noise, given["sigma_mode"] == "extra"
    least = max((kind.least_rows for kind in kinds), default=LEAST_ROWS_WITH_X_ERRORS)
    costs_rows = has_errors or not all(kind.reducible for kind in kinds)
    refuse(
        {
            f"{option('x_prior')} is the prior on the true x, so it needs {x_sigma}": (
                given["x_prior"] != "population" and not has_errors
            ),
            f"{x_sigma} cannot go with {noise}": has_errors and kinds,
            f"{named} needs a single x": (
                curve.inputs > 1 and (has_errors or any(kind.needs_single_x for kind in kinds))
            ),
            f"{x_sigma} needs the polynomial basis": (
                has_errors and not (curve.in_powers or given["law"] is not None)
            ),
            f"{x_sigma} has no finite size at an x of 0 after the sqrt transform": (
                has_errors and np.isinf(curve.stretch(rows.x)).any()
            ),
            f"{named} cannot go with a covariance matrix": rows.has_covariance
            and (has_errors or kinds),
            f"{noise} cannot go with {option('sigma_mode', 'extra')}": (
                has_extra and any(kind.slot == ExtraScatter.slot for kind in kinds)
            ),
            f"{noise} learns the size of the noise: leave out beta, and make any sigma relative": (
                any(getattr(kind, "relative", False) for kind in kinds)
                and not model.noise.learns_beta
            ),
            f"{named} takes at least {least} rows, not {rows.n}": costs_rows and rows.n < least,
            f"{x_sigma} takes at most {MOST_ROWS_WITH_X_ERRORS:,} rows, not {rows.n:,}": (
                has_errors and rows.n > MOST_ROWS_WITH_X_ERRORS
            ),
        }
    )
    model = with_noise(
        model, rows, *(kind.name for kind in kinds), *[ExtraScatter.name] * has_extra
    )
    if rows.x_sigma is None:
        return model
    errors = XErrors.over(curve, rows, given["x_prior"] == "population")
    model = replace(model, noise=replace(model.noise, x_errors=errors))
    if model.order is not None or given["max_order"] is not None:
        return model
    # Detail that is finer than the errors in x cannot be seen, and would only slow the fit.
    steps = np.ptp(rows.x) / max(4 * np.median(rows.x_sigma), 1e-300)
    return model.with_orders(int(min(curve.order, max(steps, 6))), averaged=True)

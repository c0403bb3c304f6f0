"""The door: keywords become a model and an engine here, and nothing below tests a string."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescurve import options
from bayescurve.analysis.dataset import Dataset
from bayescurve.analysis.fitted import Fitted
from bayescurve.inputs import MAX_DRAWS, whole
from bayescurve.inputs.domain import choice
from bayescurve.models.arrays import Floats
from bayescurve.models.curves.curve import require_spread
from bayescurve.models.engines.engine import Engine
from bayescurve.models.engines.exact import Exact
from bayescurve.models.engines.fast import Fast
from bayescurve.models.engines.nuts import Nuts
from bayescurve.models.errors import InputError
from bayescurve.models.model import Model
from bayescurve.models.noise.noise import Noise
from bayescurve.models.rows import Rows
from bayescurve.models.selection.alternatives import with_usual_orders
from bayescurve.models.spelling import option
from bayescurve.request.curve import curve_and_prior, curve_kind, leaves_curve_open, period_length
from bayescurve.request.noise import known_variance, noise_kinds, with_asked_noise
from bayescurve.request.record import recorded
from bayescurve.request.values import is_auto

if TYPE_CHECKING:
    from bayescurve.models.optima.optimum import Asked

__all__ = ["Request", "curve_kind", "noise_kinds", "request", "seed", "with_earlier"]

MAX_CHAINS = 64
ENGINES: dict[str, type[Engine]] = {engine.name: engine for engine in (Nuts, Exact, Fast)}


@dataclass(frozen=True, eq=False)
class Request:
    """What the keywords of `fit` amount to, for some data.

    Attributes
    ----------
    rows
        The data, with y on the scale `y_scale`.
    open_curve, open_noise
        Whether the data may choose another curve, or another noise, than the model's.
    period
        Of the cycles among which they choose, if it is given.
    record
        The keywords as plain values, for the report.
    law
        If the curve is one: what is known of its parameters, from which their priors follow.
    signs
        Those that the slope may have throughout, if the curve is monotone.
    earlier
        The fit that is the prior. Its rows are the first of `rows`.
    """

    model: Model
    engine: Engine
    rows: Rows
    y_scale: str | None
    open_curve: bool
    open_noise: bool
    period: float | None
    record: dict[str, Any]
    law: "Asked | None" = None
    signs: tuple[int, ...] = ()
    earlier: Fitted | None = None


def with_earlier(data: Dataset, keywords: Mapping[str, Any]) -> tuple[Dataset, Request]:
    """All the rows to fit, with those of any earlier fit that is the prior, and their `request`."""
    if not options.is_earlier_fit(keywords["prior"]):
        return data, request(data, keywords)
    from bayescurve.request.earlier import earlier_fit, inherited, joined, require_same_model

    earlier = earlier_fit(keywords["prior"])
    data = joined(earlier.data, data)
    asked = request(data, inherited(earlier, keywords))
    require_same_model(earlier, keywords, asked.record)
    return data, replace(asked, earlier=earlier)


def request(data: Dataset, keywords: Mapping[str, Any], ends: Floats | None = None) -> Request:
    """Check all the keywords, alone and together. No option is ever silently ignored.

    The curve spans `ends` if they are given, and those may then be a single x.
    """
    given = dict(keywords)
    for name in options.OPTIONS:
        if (allowed := options.choices(name)) and (given[name], options.OPTIONS[name].default) != (
            None,
            None,
        ):
            choice(given[name], option(name), allowed)
    signs = _signs(given["monotone"], data)
    if given["law"] is not None:
        from bayescurve.request.with_law import law_model

        law, model, record = law_model(data, given)
        rows, scale = data.numbers.transformed(given["y_transform"]), given["y_transform"]
        engine = _engine(given)
        if not law.form.theta and not model.noise.parameters():
            engine = engine.alike(Fast)  # all is drawn exactly, and NUTS would have nothing to do
        is_open = _leaves_noise_open(model, rows, given)
        return Request(model, engine, rows, scale, False, is_open, None, record, law, signs)
    for name in ("priors", "start"):
        if given[name] is not None:
            raise InputError(f"{option(name)} is for the parameters of a {option('law')}")
    if given["prior"] is None:
        given["prior"] = "smooth" if given["alpha"] is None else "ridge"
    open_curve, period = is_auto(given["basis"]) and leaves_curve_open(data, given), None
    record_basis = "auto" if open_curve else None
    if open_curve and given["period"] is not None:
        period, given["period"] = period_length(given["period"], data), None
    if is_auto(given["basis"]):
        given["basis"] = "polynomial" if given["period"] is None else "fourier"
    curve, prior = curve_and_prior(data, given, data.x if ends is None else ends)
    if ends is None:
        require_spread(curve)
    rows, engine = data.numbers.transformed(given["y_transform"]), _engine(given)
    model = with_asked_noise(Model(curve, prior, Noise(known_variance(data, given))), rows, given)
    if not engine.supports(model):
        raise InputError(
            f"{_named(model, given)} has no closed form: use {option('engine', 'nuts')}"
        )
    if given["max_order"] is None:
        model = with_usual_orders(model, rows)
    is_weighable = prior.penalises and not isinstance(engine, Exact) and not curve.parameters()
    open_noise = is_weighable and _leaves_noise_open(model, rows, given)
    record = recorded(model, data, given, period or model.curve.cycle)
    record["basis"] = record_basis or record["basis"]
    return Request(
        model,
        engine,
        rows,
        given["y_transform"],
        open_curve,
        open_noise,
        period,
        record,
        None,
        signs,
    )


def _leaves_noise_open(model: Model, rows: Rows, given: Mapping[str, Any]) -> bool:
    is_stated = given["beta"] is not None or model.noise.x_errors or rows.has_covariance
    return is_auto(given["noise"]) and not is_stated


def _signs(monotone: Any, data: Dataset) -> tuple[int, ...]:
    ways = {"increasing": (1,), "decreasing": (-1,), True: (1, -1), False: (), None: ()}
    if not isinstance(monotone, str | bool | np.bool_ | None) or monotone not in ways:
        raise InputError(
            f"{option('monotone')} must be 'increasing', 'decreasing' or, for either, "
            f"{option('monotone', True)}, not {monotone!r}"
        )
    if ways[monotone] and data.x.ndim > 1:
        raise InputError(f"{option('monotone')} needs a single x")
    return ways[monotone]


def _named(model: Model, given: Mapping[str, Any]) -> str:
    """The options that make a model one that only MCMC can solve."""
    named = [option("basis", model.curve.name)] * bool(model.curve.parameters())
    named += [option("noise", model.noise.name)] * bool(model.noise.departures)
    named += [option("sigma_mode", "extra")] * model.noise.size.adds_scatter
    return option("x_sigma") if model.noise.x_errors else " with ".join(named)


def _engine(given: Mapping[str, Any]) -> Engine:
    chains = whole(given["chains"], "chains", 1, MAX_CHAINS)
    draws = whole(given["draws"], f"draws (for each of {chains} chains)", 10, MAX_DRAWS // chains)
    return ENGINES[given["engine"]](draws, chains, seed(given), bool(given["progress"]))


def seed(given: Mapping[str, Any]) -> int:
    return whole(given["seed"], "seed", 0, 2**63 - 1)

"""Formats 2 to 4: a fit as plain values under keys that never change.

Every key below, and the `saved` keys of each kind of curve, prior, noise and engine, is part of the
format. Changing one, or what the columns of a curve are, needs a new format number and a migration.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from bayescurve.analysis.assumptions import Assumption
from bayescurve.analysis.dataset import Axis, Dataset, Provenance
from bayescurve.analysis.fitted import Fitted
from bayescurve.analysis.pooled import Pooled
from bayescurve.models.curves.curve import Curve
from bayescurve.models.engines.engine import Engine
from bayescurve.models.engines.fast import Fast  # noqa: F401  (importing makes an engine known)
from bayescurve.models.engines.nuts import Nuts  # noqa: F401
from bayescurve.models.kinds import Kind
from bayescurve.models.linear.reduction import Reduced, Streamed
from bayescurve.models.model import Model
from bayescurve.models.noise.noise import Noise
from bayescurve.models.noise.parts import Part
from bayescurve.models.noise.x_errors import XErrors
from bayescurve.models.posterior.average import Average
from bayescurve.models.posterior.components import Components
from bayescurve.models.posterior.population import Population
from bayescurve.models.posterior.solution import Draws, Mode, Solution
from bayescurve.models.priors.weights import Prior
from bayescurve.models.priors.zellner import Zellner  # noqa: F401  (likewise)

type Record = dict[str, Any]


class UnknownPartError(Exception):
    """The file holds something that this release does not know."""


def to_record(fitted: Fitted) -> Record:
    solution, once = fitted.solution, _once()
    draws, mode = solution.draws, solution.mode

    def components(own: Components) -> Record:
        return {
            "model": once(_model_record, own.model),
            "weight": own.weight,
            "order": own.order,
            "mean": own.mean,
            "root": own.root,
            "dof": own.dof,
            "variance": own.variance,
            "parameters": dict(own.values),
        } | ({"new": components(own.new)} if isinstance(own, Population) else {})

    def posterior(own: Any) -> Record:
        if not isinstance(own, Average):
            return components(own)
        members = tuple(once(components, member) for member in own.members)
        return {
            "members": members,
            "source": own.source,
            "weight": own.weight,
            "axis": own.axis.settings(),
        }

    return {
        "data": _data_record(fitted.data),
        "options": dict(fitted.options),
        "engine": fitted.engine.settings(),
        "y_transform": fitted.y_scale,
        "noise_odds": fitted.noise_odds,
        "posterior": once(posterior, solution.posterior),
        "exact": solution.exact and once(posterior, solution.exact),
        "leading": solution.whole_leading and components(solution.whole_leading),
        "alternatives": tuple(map(tuple, fitted.alternatives)),
        "assumptions": tuple(map(tuple, fitted.assumptions)),
        "pooled": fitted.pooled and _pooled_record(fitted.pooled),
        "order_probs": solution.order_probs,
        "log_evidence": solution.log_evidence,
        "scale": solution.scale,
        "rounding_sd": solution.rounding_sd,
        "draws": {
            "points": once(posterior, draws.points),
            "variables": draws.variables,
            "stats": draws.stats,
            "attempts": draws.attempts,
            "leading": draws.leading,
        },
        "mode": {
            "point": components(mode.point),
            "alpha": mode.alpha,
            "beta": mode.beta,
            "shape": mode.shape,
            "effective_terms": mode.effective_terms,
        },
    }


def from_record(record: Record) -> Fitted:
    once, engine = _once(), _kind(Engine, record["engine"])

    def components(own: Record) -> Components:
        keys = "weight", "order", "mean", "root", "dof", "variance", "parameters"
        parts = once(_model, own["model"]), *(own[key] for key in keys)
        return (
            Population(*parts, new=components(own["new"])) if "new" in own else Components(*parts)
        )

    def posterior(own: Record) -> Any:
        if "members" not in own:
            return components(own)
        members = tuple(once(components, member) for member in own["members"])
        return Average(members, own["source"], own["weight"], _kind(Curve, own["axis"]))

    drawn, best = record["draws"], record["mode"]
    points = once(posterior, drawn["points"])
    draws = Draws(
        points,
        engine.chains,
        *(drawn[key] for key in ("variables", "stats", "attempts", "leading")),
    )
    numbers = (best[key] for key in ("alpha", "beta", "shape", "effective_terms"))
    solution = Solution(
        once(posterior, record["posterior"]),
        record["exact"] and once(posterior, record["exact"]),
        order_probs=record["order_probs"],
        log_evidence=record["log_evidence"],
        scale=record["scale"],
        rounding_sd=record["rounding_sd"],
        make_draws=partial(_itself, draws),
        make_mode=partial(_itself, Mode(components(best["point"]), *numbers)),
        whole_leading=record["leading"] and components(record["leading"]),
    )
    return Fitted(
        read_data(record["data"]),
        engine,
        solution,
        y_scale=record["y_transform"],
        noise_odds=record["noise_odds"],
        options=record["options"],
        alternatives=record["alternatives"],
        assumptions=tuple(Assumption(*own) for own in record.get("assumptions", ())),
        pooled=record.get("pooled") and _pooled(record["pooled"], solution.model),
    )


_POOLED = "role", "labels", "starts", "shared", "is_population", "source"
_LAYOUT = "order", "offset", "axes", "breadth", "varying", "pooled", "knees", "referred"
_JOINT = (
    "scale",
    "mean",
    "new",
    "varying",
    "spread",
    "variance",
    "noise",
    "own_variances",
    "own_dof",
    "rounding_sd",
    "stats",
    "attempts",
)


def _pooled_record(pooled: Pooled) -> Record:
    joint = pooled.joint
    return {key: getattr(pooled, key) for key in _POOLED} | {
        "layout": joint and {key: getattr(joint.layout, key) for key in _LAYOUT},
        "joint": joint and {key: getattr(joint, key) for key in _JOINT},
    }


def _pooled(record: Record, model: Model) -> Pooled:
    from bayescurve.models.pooling.hierarchy import Layout
    from bayescurve.models.pooling.posterior import Joint

    joint = record["joint"] and Joint(Layout(model, **record["layout"]), **record["joint"])
    return Pooled(**{key: record[key] for key in _POOLED}, joint=joint)


def _model_record(model: Model) -> Record:
    noise, errors = model.noise, model.noise.x_errors
    return {
        "curve": model.curve.settings(),
        "prior": model.prior.settings(),
        "variance": noise.variance,
        "rounding": noise.rounding,
        "noise": tuple(part.settings() for part in noise.parts),
        "x_errors": errors
        and {
            "population": errors.population,
            "centre": errors.centre,
            "half_width": errors.half_width,
        },
    }


def _model(record: Record) -> Model:
    errors = record["x_errors"]
    errors = errors and XErrors(errors["population"], errors["centre"], errors["half_width"])
    noise = Noise(record["variance"], x_errors=errors, rounding=record.get("rounding", 0.0)).having(
        *(_kind(Part, own) for own in record["noise"])
    )
    return Model(_kind(Curve, record["curve"]), _kind(Prior, record["prior"]), noise)


def _data_record(data: Dataset) -> Record:
    streamed = data.streamed
    return {
        "x": data.x,
        "y": data.y,
        "sigma": data.sigma,
        "x_sigma": data.x_sigma,
        "x_names": data.axis.names,
        "x_unit": data.axis.unit,
        "x_origin": data.axis.origin,
        "y_name": data.y_name,
        "rows": data.rows,
        "left_out": data.left_out,
        "missing": data.missing,
        "notes": data.notes,
        "earlier": data.earlier,
        "file": data.file and tuple(data.file),
        "streamed": streamed
        and {
            "curve": streamed.curve.settings(),
            "r": streamed.reduced.r,
            "n": streamed.reduced.n,
            "log_det": streamed.reduced.log_det,
        },
    }


def read_data(record: Record) -> Dataset:
    if (streamed := record["streamed"]) is not None:
        reduced = Reduced(streamed["r"], streamed["n"], streamed["log_det"])
        streamed = Streamed(_kind(Curve, streamed["curve"]), reduced)
    return Dataset(
        x=record["x"],
        y=record["y"],
        sigma=record["sigma"],
        x_sigma=record["x_sigma"],
        axis=Axis(record["x_names"], record["x_unit"], record["x_origin"]),
        y_name=record["y_name"],
        rows=record["rows"],
        left_out=record["left_out"],
        missing=record["missing"],
        notes=record["notes"],
        earlier=record.get("earlier", 0),
        streamed=streamed,
        file=Provenance(*record["file"]) if record.get("file") else None,
    )


def _kind(family: Any, settings: Mapping[str, Any]) -> Any:
    """Only kinds that this release knows are ever built from a file."""
    kind: type[Kind] | None = family.kinds.get(settings["kind"])
    if kind is None or settings.keys() - {"kind", *kind.saved}:
        raise UnknownPartError(f"a kind of {family.__name__.lower()}, {settings['kind']!r}")
    # A key that was added to a kind comes last, and its default is what older files meant.
    return kind(*(settings[key] for key in kind.saved if key in settings))


def _once() -> Callable[[Callable[[Any], Any], Any], Any]:
    """Convert each object once, so that what was shared is stored once and is shared again."""
    done: dict[int, Any] = {}

    def once(convert: Callable[[Any], Any], value: Any) -> Any:
        if id(value) not in done:
            done[id(value)] = convert(value)
        return done[id(value)]

    return once


def _itself(value: Any) -> Any:
    return value

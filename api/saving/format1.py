"""The migration from format 1, which stored each object under the names of its class and fields."""

from typing import Any

import numpy as np

from bayescurve.models.noise.parts import Part
from bayescurve.models.rows import Rows
from bayescurve.models.transforms import TRANSFORMS
from bayescurve.saving.schema import Record, read_data

OPTIONS = (
    *("order", "max_order", "prior", "alpha", "beta", "sigma_mode", "through", "noise", "x_prior"),
    *(
        "basis",
        "period",
        "powers",
        "x_transform",
        "y_transform",
        "engine",
        "draws",
        "chains",
        "seed",
    ),
)


def migrate(old: Record) -> Record:
    """The same fit in format 2."""
    spec, solution, data = old["spec"], old["solution"], _data(old["data"])
    draws, mode = solution["make_draws"], solution["make_mode"]
    model = _model(
        spec, _curve(solution["posterior"]["basis"]), solution["posterior"]["through"], data
    )
    done: dict[int, Record] = {}

    def posterior(own: Record, variables: Record) -> Record:
        if id(own) not in done:
            kept = {key: own[key] for key in ("weight", "order", "mean", "root", "dof")}
            noise = {
                "variance": own["noise"]["variance"],
                "parameters": _parameters(own, variables),
            }
            done[id(own)] = {"model": model} | kept | noise
        return done[id(own)]

    # Those of errors in x were kept among the variables alone, as was the ν of a draw unrounded.
    drawn = {
        k: v.reshape(-1, 1) for k, v in draws["variables"].items() if k in ("x_mean", "x_sd", "nu")
    }
    medians = {name: np.median(values, keepdims=True) for name, values in drawn.items()}
    points = posterior(draws["points"], drawn)
    return {
        "data": data,
        "options": _options(spec, data),
        "engine": {"kind": spec["engine"]}
        | {key: spec[key] for key in ("draws", "chains", "seed")},
        "y_transform": spec["y_transform"],
        "noise_odds": spec["noise_odds"],
        "posterior": posterior(solution["posterior"], drawn),
        "exact": solution["exact"] and posterior(solution["exact"], {}),
        "draws": {"points": points}
        | {key: draws[key] for key in ("variables", "stats", "attempts")}
        | {"leading": None},
        "mode": mode | {"point": posterior(mode["point"], medians)},
        "leading": None,
        "alternatives": (),
    } | {key: solution[key] for key in ("order_probs", "log_evidence", "scale", "rounding_sd")}


def _curve(basis: Record) -> Record:
    return {"kind": basis["class"].lower()} | {key: basis[key] for key in basis if key != "class"}


def _data(old: Record) -> Record:
    axis, streamed = old["axis"], old["streamed"]
    if streamed is not None:
        own = streamed["reduced"]
        streamed = {"curve": _curve(streamed["basis"]), "r": own["triangle"]}
        streamed |= {"n": own["n"], "log_det": own["log_det"]}
    named = {"x_names": axis["names"], "x_unit": axis["unit"], "x_origin": axis["origin"]}
    return old | named | {"streamed": streamed}


def _model(spec: Record, curve: Record, through: Any, data: Record) -> Record:
    """What a noise took from the data was not stored, and is worked out from them again."""
    rows = read_data(data).numbers.transformed(spec["y_transform"])
    v = TRANSFORMS[curve["transform"]].forward(rows.x)
    names = [spec["noise"], *["extra"] * (spec["sigma_mode"] == "extra")]
    is_learned = spec["beta"] is None and spec["sigma_mode"] in (None, "relative")
    errors = None
    if spec["x_prior"] is not None:
        lower, upper = TRANSFORMS[curve["transform"]].forward(
            np.array([curve["lower"], curve["upper"]])
        )
        errors = {"population": spec["x_prior"] == "population", "centre": (lower + upper) / 2}
        errors["half_width"] = abs(upper - lower) / 2
    prior = {"kind": spec["prior"], "averaged": spec["order"] is None, "through": through}
    return {
        "curve": curve,
        "prior": prior | {"powers": spec["powers"], "alpha": spec["alpha"]},
        "variance": None if is_learned else 1 / (spec["beta"] or 1.0),
        "noise": tuple(_part(name, v, rows) for name in names),
        "x_errors": errors,
    }


def _part(name: str, v: Any, rows: Rows) -> Record:
    """With the priors that it had then."""
    if name == "robust":
        return {"kind": name}
    settings: Record = Part.kinds[name].over(v, rows).settings()
    if name == "correlated":
        settings |= {"log_spacing": np.log(np.ptp(v) / rows.n), "log_range": np.log(np.ptp(v))}
        settings["least_step"] = 0.0
    return settings


def _parameters(posterior: Record, variables: Record) -> Record:
    noise, basis, found = posterior["noise"], posterior["basis"], dict(variables)
    if noise["extra"] is not None:
        found["extra_sd"] = np.sqrt(noise["extra"])[:, None]
    if noise["profile"] is not None:  # its constant term followed from the others
        found["noise_profile"] = noise["profile"][:, 1:]
    if noise["length"] is not None:  # in the scaled x
        ends = TRANSFORMS[basis["transform"]].forward(np.array([basis["lower"], basis["upper"]]))
        found["length"] = noise["length"][:, None] * np.ptp(ends) / 2
    return found


def _options(spec: Record, data: Record) -> Record:
    options, axis = {name: spec[name] for name in OPTIONS}, read_data(data).axis
    options |= {"order": "auto"} if spec["order"] is None else {"max_order": None}
    if spec["noise_odds"] is not None:
        options["noise"] = "auto"
    if axis.unit and spec["through"]:
        options["through"] = axis.show(spec["through"][0]), spec["through"][1]
    if axis.unit and spec["period"]:
        options["period"] = f"{spec['period']:.15g} {axis.unit}s"
    return options

"""The keywords of `fit`, declared once. Its signature, the estimator and the flags follow.

Nothing numerical is imported, so that the command line's help comes back at once.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from inspect import Parameter, Signature, signature
from textwrap import fill, indent
from typing import Annotated, Any, Literal, TypedDict, get_args, get_origin

type Transform = Literal["log", "sqrt", "reciprocal"]


@dataclass(frozen=True)
class Option:
    """A keyword.

    Attributes
    ----------
    section, help, flag
        Its heading on the command line, its line there, and further settings for argparse. One
        with no section has no flag.
    per_row
        Whether it may hold a value for each row, and so goes with the data.
    """

    default: Any
    meaning: str
    section: str = ""
    help: str = ""
    flag: Mapping[str, Any] = field(default_factory=dict)
    per_row: bool = False


def order(text: str) -> int | str:
    """argparse names this function when it rejects a value."""
    return text if text == "auto" else int(text)


def direction(text: str) -> str | bool:
    return text == "either" or text


PRIORS = ("smooth", "ridge", "flat")
CURVE, NOISE, ENGINE = "the curve", "the noise", "the computation"
_WHOLE = {"metavar": "N", "type": int}
_BY_PARAMETER = {"metavar": "NAME=VALUE", "nargs": "+", "action": "extend"}
_COLUMN = {"metavar": "COL|NUMBER"}


class Keywords(TypedDict, total=False):
    order: Annotated[
        int | Literal["auto"],
        Option(
            "auto",
            '"auto" averages over orders 0…`max_order` by their evidence.',
            CURVE,
            "a fixed order; by default, orders are averaged by evidence",
            {"metavar": "N", "type": order},
        ),
    ]
    max_order: Annotated[
        int | None,
        Option(None, "20 unless given.", CURVE, "the highest order to average over", _WHOLE),
    ]
    prior: Annotated[
        Any,
        Option(
            None,
            '"smooth" (the default) is free of units and expects higher terms to be smaller. '
            '"ridge" is N(0, I/α) on the coefficients of raw powers. "flat" gives the classical '
            "least-squares intervals and needs a fixed order. An earlier `Fit`, or the path of a "
            "saved one, makes its posterior the prior and its model this fit's.",
            CURVE,
            "smooth, ridge, flat (classical least squares; needs --order), or an earlier saved fit",
            {"metavar": "KIND|FIT"},
        ),
    ]
    alpha: Annotated[
        float | None,
        Option(
            None,
            "The precision of the ridge prior, which it selects, in the units of the data.",
            CURVE,
            "fix the precision of the ridge prior",
            {"metavar": "A", "type": float},
        ),
    ]
    beta: Annotated[
        float | None,
        Option(
            None,
            "The precision of the noise: fixed if given, learned if not.",
            NOISE,
            "fix the precision of the noise",
            {"metavar": "B", "type": float},
        ),
    ]
    sigma: Annotated[
        Any,
        Option(
            None,
            "Standard deviations of y: one number, one for each row, or an (N, N) covariance.",
            NOISE,
            "the standard deviations of y",
            _COLUMN,
            per_row=True,
        ),
    ]
    sigma_mode: Annotated[
        Literal["absolute", "relative", "extra"],
        Option(
            "absolute",
            '"absolute" takes `sigma` as it is, "relative" learns a common factor, and "extra" '
            "learns a scatter that adds in quadrature.",
            NOISE,
            "take them as given, learn a factor, or add scatter",
        ),
    ]
    through: Annotated[
        tuple[Any, float] | None,
        Option(
            None,
            "A point (x₀, y₀) that the curve passes through exactly.",
            CURVE,
            "a point that the curve must meet",
            {"nargs": 2, "metavar": ("X", "Y")},
        ),
    ]
    monotone: Annotated[
        Literal["increasing", "decreasing"] | bool,
        Option(
            False,
            'The curve is "increasing" or "decreasing" over the range of the data; with True, the '
            "data choose which.",
            CURVE,
            "the curve goes only one way: increasing, decreasing or either",
            {"type": direction, "nargs": "?", "const": True, "metavar": "WAY"},
        ),
    ]
    noise: Annotated[
        str | Sequence[str],
        Option(
            "auto",
            '"gaussian", "robust" (for outliers), "skewed", "varying" (its size changes along x), '
            '"proportional" (a floor and a share of the curve), "counting" (it grows with the '
            'square root of the curve), "correlated" (neighbours in x err alike), or a list of '
            'those. "auto" weighs them all, unless the prior is flat, `beta` is given or the '
            'engine is "exact".',
            NOISE,
            "gaussian, robust, skewed, varying, proportional, counting, correlated, or such as "
            "robust+varying; by default, the data decide",
            {"metavar": "KIND"},
        ),
    ]
    x_sigma: Annotated[
        Any,
        Option(
            None,
            "Standard deviations of x: one number, or one for each row.",
            NOISE,
            "the standard deviations of x; for times, durations",
            _COLUMN,
            per_row=True,
        ),
    ]
    x_prior: Annotated[
        Literal["population", "flat"],
        Option(
            "population",
            'The true x have a learned Gaussian "population" prior, or a "flat" one, which leaves '
            "a slope as flattened as least squares does.",
            NOISE,
            "the prior of the true x, with --x-sigma",
        ),
    ]
    basis: Annotated[
        str,
        Option(
            "auto",
            '"auto" averages over polynomials in x or on a learned axis, features, cycles and a '
            'spline; `order` and the like imply "polynomial". "spline" suits steps and sharp '
            'peaks. "fourier" suits data that repeat with `period`; its order counts harmonics.',
            CURVE,
            "polynomial, spline or fourier; by default, the data decide",
            {"metavar": "KIND"},
        ),
    ]
    period: Annotated[
        Any,
        Option(
            None,
            "A length of x; a duration where x is time.",
            CURVE,
            "of a cycle; for times a duration, such as '24 hours'",
            {"metavar": "P"},
        ),
    ]
    powers: Annotated[
        Sequence[int] | None,
        Option(
            None,
            "Only these powers of x, such as [0, 1, 3].",
            CURVE,
            "only these powers of x, such as 0 1 3",
            {"metavar": "P", "type": int, "nargs": "+"},
        ),
    ]
    law: Annotated[
        Any,
        Option(
            None,
            'The name of a built-in law, a formula such as "a*exp(-x/tau) + c", or a NumPy '
            "function as for `curve_fit`. It needs no starting values.",
            CURVE,
            "a name from `bayescurve laws`, or a formula in x",
            {"metavar": "LAW"},
        ),
    ]
    priors: Annotated[
        Mapping[str, Any] | None,
        Option(
            None,
            "By parameter of the law: a number fixes it, a pair bounds it, and a PyMC `.dist` is "
            "its prior.",
            CURVE,
            "fix or bound parameters of the law, such as bottom=0 slope=0.5:3",
            _BY_PARAMETER,
        ),
    ]
    start: Annotated[
        Mapping[str, float] | Sequence[float] | None,
        Option(
            None,
            "Values of the law's parameters that the search also tries.",
            CURVE,
            "values that the search also tries, such as ec50=1e-6",
            _BY_PARAMETER,
        ),
    ]
    x_transform: Annotated[
        Transform | None,
        Option(
            None,
            'Fit against "log", "sqrt" or "reciprocal" x.',
            CURVE,
            "fit against this function of x",
        ),
    ]
    y_transform: Annotated[
        Transform | None,
        Option(
            None,
            "The same for y. Sigmas and answers keep the user's units.",
            CURVE,
            "fit this function of y; answers keep your units",
        ),
    ]
    engine: Annotated[
        Literal["nuts", "exact", "fast"],
        Option(
            "nuts",
            '"nuts" samples the PyMC model; "exact" integrates the same posterior where '
            'that is possible; "fast" does so too, and approximates all other models.',
            ENGINE,
            "MCMC, integration, or no MCMC for any model (default with --by)",
        ),
    ]
    draws: Annotated[
        int, Option(1000, "Kept from each chain.", ENGINE, "draws for each chain", _WHOLE)
    ]
    chains: Annotated[
        int, Option(4, "The number of chains.", ENGINE, "the number of chains", _WHOLE)
    ]
    seed: Annotated[
        int,
        Option(
            0,
            "The same seed gives the same numbers.",
            ENGINE,
            "the same seed gives the same numbers",
            _WHOLE,
        ),
    ]
    progress: Annotated[
        bool, Option(False, "Show the sampler's progress, on a terminal or in a notebook.")
    ]


TYPES: dict[str, Any] = {name: hint.__origin__ for name, hint in Keywords.__annotations__.items()}
OPTIONS: dict[str, Option] = {
    name: hint.__metadata__[0] for name, hint in Keywords.__annotations__.items()
}
PER_ROW = tuple(name for name, option in OPTIONS.items() if option.per_row)
MANY_FITS = {"engine": "fast"}  # many curves would wait too long for MCMC


def choices(name: str) -> tuple[str, ...]:
    """The words that an option allows, if it allows nothing else."""
    kinds = [kind for kind in get_args(TYPES[name]) if kind is not type(None)]
    only = (
        TYPES[name] if get_origin(TYPES[name]) is Literal else kinds[0] if len(kinds) == 1 else None
    )
    only = getattr(only, "__value__", only)
    return get_args(only) if get_origin(only) is Literal else ()


def is_earlier_fit(prior: Any) -> bool:
    """Whether this value of `prior` names none of the kinds."""
    return not (prior is None or (isinstance(prior, str) and prior in PRIORS))


def with_defaults(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """All the keywords. An unknown one is a `TypeError`, as it is for any function."""
    if unknown := keywords.keys() - OPTIONS.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    return {name: keywords.get(name, option.default) for name, option in OPTIONS.items()}


def spelled_out[F: Callable[..., Any]](
    names: Sequence[str] = tuple(OPTIONS), **defaults: Any
) -> Callable[[F], F]:
    """Show these in place of a function's `**keywords`, and of `{keywords}` in its help."""

    def decorate(function: Any) -> Any:
        own = signature(function)
        parameters = [p for p in own.parameters.values() if p.kind is not Parameter.VAR_KEYWORD]
        for name in names:
            default = defaults.get(name, OPTIONS[name].default)
            parameters.append(
                Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=TYPES[name])
            )
        function.__signature__ = Signature(parameters, return_annotation=own.return_annotation)
        meanings = (indent(fill(OPTIONS[name].meaning, 92), " " * 8) for name in names)
        described = "\n    ".join(map("{}\n{}".format, names, meanings))
        function.__doc__ = function.__doc__ and function.__doc__.replace("{keywords}", described)
        return function

    return decorate

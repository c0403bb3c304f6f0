"""The built-in laws. Nothing numerical is imported, so that they can be listed at once."""

from collections.abc import Mapping
from dataclasses import dataclass, field

MOST_PEAKS = 6


@dataclass(frozen=True)
class Entry:
    """A formula, and what its field takes for granted.

    Attributes
    ----------
    positive
        The parameters that are above 0.
    exponents
        Those that have no units, and whose sign is that of the best fit.
    shares
        Those that lie between 0 and 1.
    convention
        A formula of linear parameters that is above 0. It tells a fit from its mirror image.
    dose_response
        The halfway dose and the slope of a law that is a step in log x.
    derived
        Other quantities that the field quotes, as formulas of the parameters.
    """

    about: str
    formula: str
    positive: tuple[str, ...] = ()
    exponents: tuple[str, ...] = ()
    shares: tuple[str, ...] = ()
    convention: str | None = None
    dose_response: tuple[str, str] | None = None
    derived: Mapping[str, str] = field(default_factory=dict)


# Each of area 1 and of full width {w} at half its height; and its height where that width is 1.
_GAUSSIAN = "sqrt(4*log(2)/pi)/{w}*exp(-4*log(2)*((x - {c})/{w})**2)", "sqrt(4*log(2)/pi)"
_LORENTZIAN = "2/pi/{w}/(1 + 4*((x - {c})/{w})**2)", "2/pi"
_VOIGT = tuple(
    f"({{s}}*{one} + (1 - {{s}})*{other})"
    for one, other in zip(_LORENTZIAN, _GAUSSIAN, strict=True)
)
PEAKS = {
    "gaussian": ("Gaussian", *_GAUSSIAN),
    "lorentzian": ("Lorentzian", *_LORENTZIAN),
    "pseudo_voigt": ("pseudo-Voigt", *_VOIGT),
}


def _peaks(kind: str, count: int) -> Entry:
    words, shape, height = PEAKS[kind]
    marks = [str(j + 1) for j in range(count)] if count > 1 else [""]
    own = {j: {"c": f"centre{j}", "w": f"fwhm{j}", "s": f"fraction{j}"} for j in marks}
    return Entry(
        f"{count} {words} peaks on a baseline" if count > 1 else f"a {words} peak on a baseline",
        " + ".join([*(f"area{j}*{shape.format(**own[j])}" for j in marks), "baseline"]),
        positive=tuple(f"fwhm{j}" for j in marks),
        shares=tuple(f"fraction{j}" for j in marks if "{s}" in shape),
        derived={f"height{j}": f"area{j}*{height.format(**own[j])}/fwhm{j}" for j in marks},
    )


LAWS = {
    "decay": Entry(
        "exponential decay, or approach, to a baseline",
        "amplitude*exp(-x/tau) + baseline",
        ("tau",),
        derived={"half_life": "log(2)*tau", "rate": "1/tau"},
    ),
    "decay2": Entry(
        "exponential decay in two phases, the fast one first",
        "amplitude1*exp(-x/tau1) + amplitude2*exp(-x/tau2) + baseline",
        ("tau1", "tau2"),
        derived={"half_life1": "log(2)*tau1", "half_life2": "log(2)*tau2"},
    ),
    "growth": Entry(
        "exponential growth",
        "amplitude*exp(rate*x)",
        derived={"doubling_time": "log(2)/rate"},
    ),
    "growth2": Entry(
        "exponential growth in two phases, the slow one first",
        "amplitude1*exp(rate1*x) + amplitude2*exp(rate2*x)",
        ("rate1", "rate2"),
    ),
    "power": Entry("a power law", "amplitude*x**exponent"),
    "michaelis_menten": Entry("Michaelis–Menten kinetics", "Vmax*x/(Km + x)", ("Km",)),
    "logistic4": Entry(
        "four-parameter logistic dose-response; slope is above 0 where the curve falls",
        "bottom + (top - bottom)/(1 + (x/ec50)**slope)",
        ("ec50",),
        ("slope",),
        convention="top - bottom",
        dose_response=("ec50", "slope"),
    ),
    "logistic5": Entry(
        "five-parameter logistic dose-response; ec50 is still the halfway dose",
        "bottom + (top - bottom)/(1 + (x/ec50)**slope*(2**(1/asymmetry) - 1))**asymmetry",
        ("ec50", "asymmetry"),
        ("slope", "asymmetry"),
        convention="top - bottom",
        dose_response=("ec50", "slope"),
    ),
    "gompertz": Entry(
        "Gompertz growth",
        "asymptote*exp(-exp(-rate*(x - inflection)))",
        derived={"max_slope": "asymptote*rate/exp(1)", "lag": "inflection - 1/rate"},
    ),
    **{kind: _peaks(kind, 1) for kind in PEAKS},
    "damped_sine": Entry(
        "a damped oscillation",
        "amplitude*exp(-x/tau)*sin(2*pi*frequency*x + phase) + baseline",
        ("tau", "frequency"),
        derived={"period": "1/frequency", "Q": "pi*frequency*tau"},
    ),
    "arrhenius": Entry(
        "Arrhenius's law, with x in kelvin and Ea in J/mol", "A*exp(-Ea/(8.314462618*x))"
    ),
    "step": Entry(
        "a step from one level to another",
        "before + (after - before)/(1 + exp(-(x - centre)/width))",
        ("width",),
        derived={"height": "after - before"},
    ),
    "hinge": Entry(
        "two straight lines that meet at a knot",
        "level + slope1*min(x - knot, 0) + slope2*max(x - knot, 0)",
    ),
}
SEVERAL_PEAKS = {
    f"{kind}{count}": _peaks(kind, count) for kind in PEAKS for count in range(2, MOST_PEAKS + 1)
}


def look_up(text: str) -> Entry | None:
    return LAWS.get(text) or SEVERAL_PEAKS.get(text)

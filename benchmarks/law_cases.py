"""Simulated data from the built-in laws, each written out by hand for SciPy, lmfit and PyMC."""

from typing import Any, NamedTuple

import numpy as np


class Case(NamedTuple):
    """`function` takes x and the values of `truth`; `design` gives x for a number of rows."""

    function: Any
    truth: dict[str, float]
    design: Any
    noise: float

    def simulate(self, rows, rng):
        x = self.design(rows)
        return x, self.function(x, **self.truth) + rng.normal(0, self.noise, rows)


def decay(x, amplitude, tau, baseline):
    return amplitude * np.exp(-x / tau) + baseline


def michaelis_menten(x, Vmax, Km):
    return Vmax * x / (Km + x)


def logistic4(x, bottom, top, ec50, slope):
    return bottom + (top - bottom) / (1 + (x / ec50) ** slope)


def gompertz(x, asymptote, rate, inflection):
    return asymptote * np.exp(-np.exp(-rate * (x - inflection)))


def gaussian(x, area, fwhm, centre, baseline):
    sd = fwhm / np.sqrt(8 * np.log(2))
    return area / sd / np.sqrt(2 * np.pi) * np.exp(-(((x - centre) / sd) ** 2) / 2) + baseline


def arrhenius(x, A, Ea):
    return A * np.exp(-Ea / (8.314462618 * x))


def evenly(lower, upper):
    return lambda rows: np.linspace(lower, upper, rows)


def diluted(lower, upper):
    return lambda rows: np.geomspace(lower, upper, rows)


CASES = {
    "decay": Case(decay, {"amplitude": 5.0, "tau": 3.0, "baseline": 1.0}, evenly(0, 10), 0.2),
    "michaelis_menten": Case(michaelis_menten, {"Vmax": 200.0, "Km": 0.3}, diluted(0.02, 1.1), 8.0),
    "logistic4": Case(
        logistic4,
        {"bottom": 5.0, "top": 100.0, "ec50": 3e-7, "slope": 1.1},
        diluted(1e-9, 1e-4),
        4.0,
    ),
    "gompertz": Case(
        gompertz, {"asymptote": 9.0, "rate": 0.25, "inflection": 8.0}, evenly(0, 24), 0.3
    ),
    "gaussian": Case(
        gaussian,
        {"area": 40.0, "fwhm": 7.0, "centre": 521.0, "baseline": 2.0},
        evenly(510, 530),
        0.25,
    ),
    "arrhenius": Case(arrhenius, {"A": 2e9, "Ea": 6e4}, evenly(290, 330), 0.02),
}

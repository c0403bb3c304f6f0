"""Save one small fit of every kind, with its answers, for later releases to open.

Run it with the release that introduces a format:  python tests/api/saving/archive.py formatN.zip
Any further arguments name the only fits to save. It uses public names only.
"""

import json
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

import bayescurve as bc

RNG = np.random.default_rng(0)
X = np.linspace(1, 5, 24)
Y = 2 + np.sin(X) + 0.05 * RNG.normal(size=24)
INPUTS = RNG.uniform(1, 3, (24, 2))
DATES = pd.date_range("2024-03-20", periods=24, tz="Europe/Berlin")
SIGMA = np.linspace(0.02, 0.04, 24)
TRACE, HISS = np.linspace(0, 10, 100), 0.02 * RNG.normal(size=100)
NUTS = {"engine": "nuts", "order": 3}
FITS = {
    "smooth": {"max_order": 5},
    "nuts": {"engine": "nuts", "max_order": 5},
    "nuts-weights": NUTS | {"alpha": 0.1, "beta": 400.0},
    "ridge": {"prior": "ridge", "max_order": 4},
    "ridge-through": {"alpha": 0.1, "order": 4, "through": (0, 2)},
    "flat": {"order": 3, "prior": "flat"},
    "spline": {"basis": "spline", "order": 8},
    "fourier": {"basis": "fourier", "period": 2 * np.pi, "max_order": 2},
    "surface": {"x": INPUTS, "through": ([1, 1], 2), "max_order": 2},
    "log-reciprocal": {"powers": [0, 1, 3], "x_transform": "log", "y_transform": "reciprocal"},
    "sqrt-log": {"order": 3, "x_transform": "sqrt", "y_transform": "log", "through": (1, 2.85)},
    "reciprocal-sqrt": {"order": 4, "x_transform": "reciprocal", "y_transform": "sqrt"},
    "absolute": {"sigma": SIGMA, "order": 4},
    "relative": {"sigma": SIGMA, "sigma_mode": "relative", "order": 4},
    "extra": {"sigma": SIGMA, "sigma_mode": "extra", "order": 3},
    "covariance": {"sigma": np.eye(24) * 0.002 + 0.001, "order": 3},
    "robust": NUTS | {"noise": "robust"},
    "robust-chosen": {"engine": "nuts", "y": Y + 3 * (np.arange(24) == 9), "max_order": 5},
    "varying": NUTS | {"noise": "varying"},
    "correlated": NUTS | {"noise": "correlated"},
    "x-errors": NUTS | {"x_sigma": 0.05},
    "x-errors-flat": NUTS
    | {"x_sigma": 0.05, "x_prior": "flat", "sigma": SIGMA, "sigma_mode": "extra"},
    "auto-axis": {"y": Y + 40 * np.exp(-2 * X)},
    "auto-cycle": {"y": Y + np.sin(9 * X)},
    "auto-jump": {"y": Y + 3 * (X > 3)},
    "auto-robust": {"engine": "nuts", "y": Y + 3 * (np.arange(24) == 9)},
    "proportional": {"engine": "fast", "order": 3, "noise": ["robust", "proportional"]},
    "auto-peak": {"y": Y + 3 * np.exp(-(((X - 3) / 0.3) ** 2))},
    "auto-growing": {"y": np.exp(-3 * X) * (1 + 0.1 * (Y - 2 - np.sin(X))), "engine": "fast"},
    "auto-pieces": {"x": TRACE, "y": 1.5 + (TRACE + 1) % 2.3 + HISS},
    "auto-corners": {"x": TRACE, "y": 1.5 + abs(np.sin(TRACE)) + HISS / 4},
    "auto-struck": {"x": TRACE, "y": 2 + (TRACE > 1) * 0.7**TRACE * np.sin(7 * TRACE) + HISS},
    "auto-ends": {"x": TRACE, "y": 2 + 9 * (7.0 ** (TRACE - 10) - 9.0**-TRACE) + HISS},
    "auto-tones": {"x": TRACE, "y": 2 + np.sin(7 * TRACE) + np.cos(4.3 * TRACE) + HISS},
    "auto-folded": {"x": TRACE, "y": 2 + TRACE % 0.83 + HISS},
    "auto-limits": {"x": TRACE, "y": 2 + (TRACE > 7) + np.exp(-((TRACE - 3) ** 2)) + HISS},
    "counting": {"engine": "fast", "order": 3, "noise": "counting", "y": (9 * Y**2).round()},
    "rounded": {"y": Y.round(1), "engine": "fast", "max_order": 5},
    "skewed": {"engine": "fast", "order": 3, "noise": "skewed"},
    "law": {"engine": "fast", "law": "a*sin(k*x) + c", "priors": {"k": (0.5, 2)}},
    "law-robust": {"engine": "fast", "law": "gaussian", "noise": "robust"},
    "law-through": {"engine": "fast", "law": "a*sin(k*x) + c", "through": (1, 2.85)},
    "monotone": {"order": 5, "monotone": True, "y": Y + X},
    "dates": {"x": DATES, "order": 3},
    "durations": {"x": DATES - DATES[0], "order": 3},
    "labels": {"y": pd.Series(np.append(np.nan, Y[1:]), list(map(str, range(24)))), "order": 3},
}


def fits(names):
    usual = {"x": X, "y": Y, "engine": "exact", "draws": 20, "chains": 2}
    others = {
        "stream": _streamed,
        "earlier": lambda: bc.fit(**usual, prior=bc.fit(**usual | {"y": Y + 0.01, "order": 3})),
        "population": lambda: _pooled(order=3).population,
        "new-group": lambda: _pooled(law="a*sin(k*x) + c", share="k").new_group,
        "population-far": lambda: _pooled(law="a*exp(-(x + 20)/tau)").population,
        "group": lambda: _pooled(order=3)[1],
    }
    for name in names or [*FITS, *others]:
        yield name, others[name]() if name in others else bc.fit(**usual | FITS[name])


def _pooled(**options):
    y = np.c_[Y, 1.2 * Y[::-1], 0.9 * Y + 0.3]
    return bc.fit_many(X, y, pool=True, engine="fast", draws=20, chains=2, **options)


def _streamed():
    """Past the rows that a stream keeps. Few distinct values keep the archive small."""
    x = np.tile(np.arange(10.0), 12_000)
    blocks = [(x, x + np.resize([0.25, -0.5, 0.25], len(x)))]
    return bc.fit_stream(blocks, order=1, engine="exact", draws=10, chains=2)


def answers(name, fit):
    """What a user could have read off the fit, as columns of numbers or of text."""
    x = FITS.get(name, {}).get("x", X)[[2, 11, 20]]
    tables = {
        "predict": fit.predict(x),
        "predict with sigma": fit.predict(x, prob=0.8, sigma=0.1),
        "curve_draws": pd.DataFrame(fit.curve_draws(x)),
        "coefficients": fit.coefficients,
        "covariance": fit.covariance,
        "order_probs": fit.order_probs.to_frame(),
        "residuals": fit.residuals.head(24)[["y", "fitted", "residual"]].reset_index(),
    }
    if np.ndim(x) == 1:
        tables["solve"] = fit.solve(2.0)
        tables["derivative"] = fit.derivative(x)
        tables["integral"] = fit.integral(x[0], x[1:])
        tables["extrema"] = fit.extrema()
    found = {
        f"{question}: {column}": (values if values.dtype.kind == "f" else values.map(str)).tolist()
        for question, table in tables.items()
        for column, values in table.items()
    }
    facts = fit.n, fit.order, fit.noise, fit.equation(), fit.x_range
    found["facts"] = list(map(str, facts))
    found["noise_sd and log_evidence"] = [fit.noise_sd, fit.log_evidence or 0.0]
    learned = set(fit.idata.posterior) - {"w", "w_basis", "curve"}
    return found | {f"idata: {k}": fit.idata.posterior[k].values.ravel().tolist() for k in learned}


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        zipfile.ZipFile(sys.argv[1], "x", zipfile.ZIP_LZMA) as archive,
    ):
        for name, fit in fits(sys.argv[2:]):
            fit.save(path := Path(folder, f"{name}.nc"))
            archive.write(path, path.name)
            archive.writestr(f"{name}.json", json.dumps(answers(name, bc.load(path))))

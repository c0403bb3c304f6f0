"""Accuracy and coverage of `bc.fit(x, y)` beside three peers, on the same simulated data.

python benchmarks/accuracy.py [--functions held-out|tuning] [--repeats 20] [--engine exact|nuts]

The default prior's constants were chosen on the tuning functions alone.
"""

import argparse
import itertools
import warnings

import numpy as np
import pandas as pd
from numpy.polynomial import chebyshev
from scipy import special, stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.linear_model import BayesianRidge

import bayescurve as bc

FUNCTIONS = {
    "tuning": {
        "sine": lambda x: np.sin(2 * np.pi * x),
        "growth": lambda x: np.exp(3 * x),
        "line": lambda x: x,
        "cubic": lambda x: (2 * x - 1) ** 3 - 0.5 * (2 * x - 1),
        "Runge": lambda x: 1 / (1 + 25 * (2 * x - 1) ** 2),
        "saturation": lambda x: x / (0.2 + x),
        "sigmoid": lambda x: np.tanh(6 * (x - 0.5)),
        "damped wave": lambda x: np.exp(-2 * x) * np.cos(10 * x),
        "root": lambda x: np.sqrt(x + 0.05),
        "arch": lambda x: np.sin(np.pi * x),
        "two bumps": lambda x: np.sin(4 * x) + np.exp(-30 * (x - 0.7) ** 2),
        "knee": lambda x: np.logaddexp(0, 10 * (x - 0.6)),
        "two periods": lambda x: np.cos(4 * np.pi * x + 1),
        "gentle": lambda x: np.exp(0.5 * x),
    },
    "held-out": {
        "logarithm": lambda x: np.log(x + 0.1),
        "parabola": lambda x: (x - 0.3) ** 2,
        "peak": lambda x: np.exp(-(((x - 0.4) / 0.2) ** 2)),
        "decay": lambda x: np.exp(-5 * x),
        "Planck": lambda x: (8 * x + 0.1) ** 3 / np.expm1(8 * x + 0.1),
        "Bessel": lambda x: special.j0(10 * x),
        "Hill": lambda x: x**3 / (0.06 + x**3),
        "wave on a slope": lambda x: x + 0.2 * np.sin(9 * x),
        "nearly straight": lambda x: x + 0.08 * x**2,
        "chirp": lambda x: np.sin(7 * x**2),
    },
}
SIZES = (10, 30, 150)
NOISES = (0.05, 0.3)  # as shares of the function's standard deviation
PROB = 0.9
Z = special.ndtri(0.5 + PROB / 2)


def columns(x, order, sample):
    return chebyshev.chebvander((2 * x - sample.min() - sample.max()) / np.ptp(sample), order)


def orders(x):
    return range(min(20, len(x) - 2) + 1)


def symmetric(centre, curve_reach, reading_reach):
    return (
        centre,
        centre - curve_reach,
        centre + curve_reach,
        centre - reading_reach,
        centre + reading_reach,
    )


def least_squares(x, y, grid):
    def leave_one_out(order):
        q = np.linalg.qr(columns(x, order, x)).Q
        return np.mean(((y - q @ (q.T @ y)) / np.maximum(1 - (q**2).sum(axis=1), 1e-12)) ** 2)

    order = min(orders(x), key=leave_one_out)
    q, r = np.linalg.qr(columns(x, order, x))
    dof = len(x) - order - 1
    reach = stats.t.ppf(0.5 + PROB / 2, dof) * np.linalg.norm(y - q @ (q.T @ y)) / np.sqrt(dof)
    rows = np.linalg.solve(r.T, columns(grid, order, x).T).T
    leverage = (rows**2).sum(axis=1)
    return symmetric(rows @ (q.T @ y), reach * np.sqrt(leverage), reach * np.sqrt(1 + leverage))


def bayesian_ridge(x, y, grid):
    fits = {
        order: BayesianRidge(compute_score=True).fit(columns(x, order, x)[:, 1:], y)
        for order in orders(x)[1:]
    }
    order = max(fits, key=lambda order: fits[order].scores_[-1])
    centre, sd = fits[order].predict(columns(grid, order, x)[:, 1:], return_std=True)
    noise = 1 / fits[order].alpha_
    return symmetric(centre, Z * np.sqrt(np.maximum(sd**2 - noise, 0) + noise / len(x)), Z * sd)


def gaussian_process(x, y, grid):
    kernel = ConstantKernel() * RBF(0.3) + WhiteKernel(0.1)
    model = GaussianProcessRegressor(
        kernel, normalize_y=True, n_restarts_optimizer=2, random_state=0
    )
    with warnings.catch_warnings(action="ignore"):
        centre, sd = model.fit(x[:, None], y).predict(grid[:, None], return_std=True)
    noise = model.kernel_.k2.noise_level * y.var()
    return symmetric(centre, Z * np.sqrt(np.maximum(sd**2 - noise, 0)), Z * sd)


def ours(x, y, grid, **options):
    table = bc.fit(x, y, **options).predict(grid, PROB)
    return table[["estimate", "curve_lower", "curve_upper", "obs_lower", "obs_upper"]].to_numpy().T


PEERS = {
    "least squares, leave-one-out order": least_squares,
    "BayesianRidge, order by evidence": bayesian_ridge,
    "Gaussian process": gaussian_process,
}


def interval_score(lower, upper, truth):
    """Width plus the penalty for misses (Gneiting and Raftery, 2007): lower is better."""
    missed = np.maximum(lower - truth, 0) + np.maximum(truth - upper, 0)
    return np.mean(upper - lower + 2 / (1 - PROB) * missed)


def run(methods, functions, repeats, sizes=SIZES):
    """A row of scores for each method and data set, inside the range of that data set's x."""
    rows = []
    cases = itertools.product(functions.items(), sizes, NOISES, range(repeats))
    for seed, ((name, function), n, noise, _) in enumerate(cases):
        rng = np.random.default_rng(seed)
        sd = noise * function(np.linspace(0, 1, 1001)).std()
        x = rng.uniform(0, 1, n)
        y = function(x) + sd * rng.standard_normal(n)
        grid = np.linspace(x.min(), x.max(), 50)
        truth = function(grid)
        fresh = truth + sd * rng.standard_normal((20, len(grid)))
        for method, fit in methods.items():
            centre, lower, upper, obs_lower, obs_upper = fit(x, y, grid)
            rows.append(
                {
                    "method": method,
                    "function": name,
                    "n": n,
                    "noise": noise,
                    "squared error": np.mean((centre - truth) ** 2) / sd**2,
                    "curve score": interval_score(lower, upper, truth) / sd,
                    "reading score": interval_score(obs_lower, obs_upper, fresh) / sd,
                    "curve coverage": np.mean((lower <= truth) & (truth <= upper)),
                    "reading coverage": np.mean((obs_lower <= fresh) & (fresh <= obs_upper)),
                }
            )
    return pd.DataFrame(rows)


def summarise(scores):
    """Errors and scores as geometric means over data sets, relative to the first method.

    "by setting" first averages the squared error within each function, N and noise level.
    """
    by_method = scores.groupby("method", sort=False)
    ratios = by_method[["squared error", "curve score", "reading score"]].agg(stats.gmean)
    settings = scores.groupby(["method", "function", "n", "noise"])["squared error"].mean()
    ratios.insert(1, "by setting", settings.groupby("method").agg(stats.gmean))
    return (ratios / ratios.iloc[0]).join(by_method[["curve coverage", "reading coverage"]].mean())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--functions", choices=FUNCTIONS, default="held-out")
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--engine", choices=["exact", "nuts"], default="exact")
    args = parser.parse_args()
    methods = PEERS | {"bayescurve": lambda *data: ours(*data, engine=args.engine)}
    scores = run(methods, FUNCTIONS[args.functions], args.repeats)
    print(summarise(scores).round(3).to_string())
    for n, part in scores.groupby("n"):
        print(f"\nN = {n}\n{summarise(part).round(3).to_string()}")

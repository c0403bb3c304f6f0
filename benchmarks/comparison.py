"""How often `compare` calls identical calibrations different, and how often it finds a drift.

Eight levels from 1 to 1000 are read thrice, with y = 100x(1 + 0.05ε), and fitted through
`fit_many`. Each fit is compared with the next few, so pairs share fits, and the Monte Carlo error
allows for that. The setting with stated sigmas is the control: its model is exactly the true one.

    python benchmarks/comparison.py [FITS for each setting]
"""

import sys

import numpy as np
import pandas as pd

import bayescurve as bc

X = np.repeat([1.0, 2, 5, 10, 50, 100, 500, 1000], 3)
SETTINGS = {
    "defaults": {},
    "order=1": {"order": 1},
    "order=1, sigma ∝ x": {"order": 1, "sigma": X, "sigma_mode": "relative", "noise": "gaussian"},
}
PARTNERS = 4
DRIFTS = (0.05, 0.10)
CHUNK = 20  # groups in one call: few enough to be fitted in this process


def calibrations(count, seed, drift=0.0, **options):
    noise = np.random.default_rng(seed).normal(0, 0.05, (len(X), count))
    y = 100 * (1 + drift) * X[:, None] * (1 + noise)
    chunks = (bc.fit_many(X, y[:, j : j + CHUNK], **options) for j in range(0, count, CHUNK))
    return [fit for fits in chunks for fit in fits.values()]


def called_different(a, b):
    """By the verdict, by each slope, and by a pointwise band, which is the wrong way to ask."""
    found = bc.compare(a, b)
    differs, curve = found.parameters["differs"], found.curve(np.unique(X))
    return {
        "verdict": found.differ,
        "w1": differs.get("w1", np.nan),
        "mean slope": differs["mean slope"],
        "pointwise": ((curve["lower"] > 0) | (curve["upper"] < 0)).any(),
    }


def rates(fits, pairs):
    """The share of the (P, 2) pairs that are called different, and its Monte Carlo error.

    The variance of the sum is that of each pair, and the covariance of any two that share a fit.
    """
    called = pd.DataFrame([called_different(fits[i], fits[j]) for i, j in pairs], dtype=float)
    centred = (called - called.mean()).fillna(0.0)
    by_fit = pd.concat([centred, centred]).groupby(np.ravel(pairs, "F")).sum()
    alone = (centred**2).sum()
    error = np.sqrt(np.maximum((by_fit**2).sum() - alone, alone)) / called.count()
    return pd.DataFrame({"rate": called.mean(), "error": error, "pairs": called.count()})


def neighbours(count, partners=PARTNERS):
    return [(i, (i + step) % count) for i in range(count) for step in range(1, partners + 1)]


def main(count=300):
    for seed, (name, options) in enumerate(SETTINGS.items()):
        same = calibrations(count, [seed, 0], **options)
        tables = {0.0: rates(same, neighbours(count))}
        for j, drift in enumerate(DRIFTS, 1):
            moved = calibrations(count // 5, [seed, j], drift, **options)
            pairs = [(i, count + i % len(moved)) for i in range(2 * len(moved))]
            tables[drift] = rates(same + moved, pairs)
        table = pd.concat(tables, names=["drift", "by"])
        print(name, table.round(3).to_string(), "", sep="\n", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

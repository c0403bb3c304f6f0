"""What the default's doubt about curve and noise costs on true lines, in the width of the band.

python benchmarks/lines.py [repeats]
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import bayescurve as bc

SIZES, NOISES = (8, 16, 50), (0.01, 0.1)
SPACINGS = {
    "even": lambda n, rng: np.linspace(0, 1, n),
    "random": lambda n, rng: rng.uniform(0, 1, n),
    "geometric": lambda n, rng: np.geomspace(0.01, 1, n),
}
PLAIN = {"basis": "polynomial", "noise": "gaussian"}


def log_ratio(case):
    """Of the mean width of the curve's 95% band, by default and by the plain model."""
    n, spacing, noise, repeat = case
    rng = np.random.default_rng([n, list(SPACINGS).index(spacing), NOISES.index(noise), repeat])
    x = SPACINGS[spacing](n, rng)
    y, grid = rng.normal(0.2 + x, noise), np.linspace(x.min(), x.max(), 41)
    with threadpool_limits(1):
        bands = [bc.fit(x, y, engine="fast", **options).predict(grid) for options in ({}, PLAIN)]
    default, plain = ((own.curve_upper - own.curve_lower).mean() for own in bands)
    return np.log(default / plain)


if __name__ == "__main__":
    repeats = int(sys.argv[1]) if sys.argv[1:] else 60
    cases = list(product(SIZES, SPACINGS, NOISES, range(repeats)))
    results = pd.DataFrame(cases, columns=["n", "spacing", "noise", "repeat"])
    with ProcessPoolExecutor(2) as pool:
        results["ratio"] = list(pool.map(log_ratio, cases, chunksize=10))
    print(np.exp(results.pivot_table("ratio", "n", ["spacing", "noise"])).round(2))

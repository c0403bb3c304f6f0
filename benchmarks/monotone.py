"""What `monotone` gains: the squared error of the default fit with it, over that without it.

python benchmarks/monotone.py [TABLES for each shape]
"""

import sys

import numpy as np

import bayescurve as bc

X, GRID, NOISE = np.linspace(0, 1, 25), np.linspace(0, 1, 101), 0.1
SHAPES = {
    "sigmoid": lambda x: 1 / (1 + np.exp(-15 * (x - 0.5))),
    "saturation": lambda x: 1 - np.exp(-8 * x),
    "threshold": lambda x: 2 * np.maximum(x - 0.5, 0),
    "two steps": lambda x: (np.tanh(20 * (x - 0.25)) + np.tanh(20 * (x - 0.75))) / 4,
}


def gain(shape, seed):
    """The log of the ratio, on one table."""
    y = shape(X) + np.random.default_rng(seed).normal(0, NOISE, len(X))
    fits = (bc.fit(X, y, engine="fast", draws=250, monotone=own) for own in ("increasing", None))
    held, free = (np.mean((fit.predict(GRID).estimate - shape(GRID)) ** 2) for fit in fits)
    return np.log(held / free)


def main(tables=25):
    found = {
        name: [gain(shape, [j, seed]) for seed in range(tables)]
        for j, (name, shape) in enumerate(SHAPES.items())
    }
    for name, logs in (found | {"all": np.ravel(list(found.values()))}).items():
        ratio = np.exp(np.mean(logs))
        print(f"{name}: {ratio:.2f} ± {ratio * np.std(logs) / np.sqrt(len(logs)):.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

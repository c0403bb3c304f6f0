"""How often the checks cry wolf on clean data, and how often each finds its own fault.

Run as `python benchmarks/checks.py [--repeats N]`. With `--default`, it counts the false alarms of
the default model under several kinds of noise instead.
"""

import argparse
from collections import Counter
from itertools import product

import numpy as np

import bayescurve as bc

CURVES = {
    "constant": lambda u: np.ones_like(u),
    "line": lambda u: 2 * u,
    "cubic": lambda u: 2 * (2 * u - 1) ** 3 - (2 * u - 1),
    "sine": lambda u: np.sin(2 * np.pi * u),
    "decay": lambda u: 2 * np.exp(-4 * u),
    "saturation": lambda u: 2 * u / (0.3 + u),
    "logistic": lambda u: np.tanh(5 * (u - 0.4)),
    "peak": lambda u: 2 * np.exp(-(((u - 0.6) / 0.25) ** 2)),
}
SIZES = (10, 20, 50, 200, 1000, 10_000)


def failures(x, y, **options):
    """The names of the checks that a fit fails."""
    return [
        c.name
        for c in bc.fit(x, y, **{"engine": "exact", "basis": "polynomial"} | options).checks
        if not c.passed
    ]


def clean(rng, n):
    """(x, y, options) for every curve and spacing, with and without a sigma that is right."""
    for curve, even, stated in product(CURVES.values(), (True, False), (True, False)):
        x = np.linspace(0, 1, n) if even else rng.uniform(size=n)
        sd = 10 ** rng.uniform(-2, -0.5) * (rng.uniform(0.5, 2, n) if stated else 1)
        yield x, curve(x) + sd * rng.normal(size=n), {"sigma": sd} if stated else {}


def drift(rng, n, rho):
    """AR(1) noise of unit variance."""
    noise = rng.normal(size=n)
    for i in range(1, n):
        noise[i] = rho * noise[i - 1] + np.sqrt(1 - rho**2) * noise[i]
    return noise


NOISES = {
    "Gaussian": lambda rng, y: y + 0.05 * rng.normal(size=len(y)),
    "5% gross outliers": lambda rng, y: (
        y + rng.normal(size=len(y)) * np.where(rng.random(len(y)) < 0.05, 1.0, 0.05)
    ),
    "Cauchy": lambda rng, y: y + 0.03 * rng.standard_cauchy(len(y)),
    "AR(1) of 0.8": lambda rng, y: y + 0.05 * drift(rng, len(y), 0.8),
    "AR(1) and outliers": lambda rng, y: (
        y + 0.05 * drift(rng, len(y), 0.8) + rng.normal(size=len(y)) * (rng.random(len(y)) < 0.03)
    ),
    "proportional": lambda rng, y: (y + 1.2) * (1 + 0.05 * rng.normal(size=len(y))),
}


def default_alarms(rng, repeats):
    """A table of the checks that `bc.fit(x, y, engine="fast")` fails on sound data."""
    print("| Noise | Fits | Fail any check | By check |\n|---|---|---|---|")
    for name, noisy in NOISES.items():
        found = []
        for _, curve, n in product(range(repeats), CURVES.values(), (30, 80, 250)):
            x = np.linspace(0, 1, n)
            found.append(failures(x, noisy(rng, curve(x)), engine="fast", basis="auto"))
        print(f"| {name} | {tally(found)} |", flush=True)


def tally(found):
    """Three cells of a table, from the failures of each fit."""
    counts = Counter(name for names in found for name in names).most_common()
    by_check = ", ".join(f"{name} {count}" for name, count in counts)
    return f"{len(found)} | {np.mean([bool(f) for f in found]):.1%} | {by_check}"


def faults(rng):
    """(the check that must fail, a description, x, y, options) for each planted fault."""

    def noise(n):
        return 0.05 * rng.normal(size=n)

    sine, x = CURVES["sine"], np.sort(rng.uniform(size=100))
    y, few = sine(x) + noise(100), np.linspace(0, 1, 20)
    yield "outliers", "one row 8 sd out", x, y + 0.4 * (np.arange(100) == 40), {}
    yield "outliers", "10% of rows 10 sd out", x, y + 0.5 * (rng.permutation(100) < 10), {}
    yield "outliers", "the last of 20 rows 20 sd out", few, few + noise(20) + (few == 1), {}
    yield "uneven noise", "tenfold along x", x, sine(x) + noise(100) * (0.2 + 1.8 * x), {}
    time = np.linspace(0, 1, 200)
    yield "autocorrelation", "AR(1) of 0.8, 200 rows", time, time + 0.1 * drift(rng, 200, 0.8), {}
    yield "stated noise", "sigma half the truth", x, y, {"sigma": 0.025}
    yield "stated noise", "sigma twice the truth", x, y, {"sigma": 0.1}
    yield "stated noise", "a quarter, 20 rows", few, sine(few) + noise(20), {"sigma": 0.0125}
    levels = np.repeat(np.linspace(0, 1, 8), 4)
    bent = levels + 0.3 * sine(levels) + noise(32)
    yield "lack of fit", "a line through bent replicates", levels, bent, {"order": 1}
    yield "order", "order 2 for a sine", x, y, {"order": 2}
    yield "order", "max_order 2 for a sine", x, y, {"max_order": 2}
    step = np.tanh(40 * (time - 0.5)) + noise(200) / 10
    yield "order", "a precise step", time, step, {}
    yield "order", "a spline of order 10 for it", time, step, {"basis": "spline", "order": 10}
    yield "prior", "four rows", few[::5], few[::5] + noise(4), {}
    yield "prior", "alpha 10,000", x, y, {"alpha": 1e4, "order": 5}
    far = np.append(x, 100)
    yield "far-out x", "100 times as far", far, np.append(np.sin(12 * x), 0) + noise(101), {}
    yield "fixed point", "10 sd off", x, y, {"through": (0.5, 0.5)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--default", action="store_true")
    arguments, rng = parser.parse_args(), np.random.default_rng(2024)
    repeats = arguments.repeats
    if arguments.default:
        default_alarms(rng, repeats)
        return
    print("| Rows | Clean fits | Fail any check | By check |\n|---|---|---|---|")
    for n in SIZES:
        found = [failures(x, y, **kw) for _ in range(repeats) for x, y, kw in clean(rng, n)]
        print(f"| {n:,} | {tally(found)} |")
    caught, others = Counter(), {}
    for _ in range(4 * repeats):
        for name, fault, x, y, options in faults(rng):
            failed = failures(x, y, **options)
            caught[name, fault] += name in failed
            others.setdefault(fault, Counter()).update(set(failed) - {name})
    print("\n| Check | Planted fault | Caught | Often fail with it |\n|---|---|---|---|")
    for (name, fault), count in caught.items():
        also = ", ".join(other for other, times in others[fault].items() if times >= repeats)
        print(f"| {name} | {fault} | {count} of {4 * repeats} | {also} |")


if __name__ == "__main__":
    main()

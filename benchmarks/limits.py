"""Whether the limits keep their stated error rates, over many simulated calibrations.

For each calibration the true rates follow from the true curve and noise: the share of blanks that
read beyond its decision limit, and of samples at its detection limit that do not.

    python benchmarks/limits.py [ENGINE]
"""

import sys

import numpy as np
from scipy import special

import bayescurve as bc

EVEN, DILUTED = np.arange(8.0), np.array([0, 1, 2, 5, 10, 50, 100, 500.0])
GIVEN = {"order": 1, "noise": "proportional"}


def line(x):
    return 2 + 10 * x


def competitive(x):
    return 0.1 + 1.9 / (1 + x / 20)


def even(height):
    return 1 + 0 * height


def proportional(height):
    return np.hypot(1, 0.05 * height)


def of_assay(height):
    return np.hypot(0.005, 0.03 * height)


# By name: the levels, which are each read three times, the curve, the noise and the keywords.
CASES = {
    "even, classical": (EVEN, line, even, {"order": 1, "prior": "flat", "noise": "gaussian"}),
    "even, default": (EVEN, line, even, {}),
    "even, default, no blank": (EVEN + 1, line, even, {}),
    "proportional, given": (DILUTED, line, proportional, GIVEN),
    "proportional, given, 15 blanks": (np.r_[np.zeros(4), DILUTED], line, proportional, GIVEN),
    "proportional, default": (DILUTED, line, proportional, {}),
    "proportional, falling logistic": (DILUTED, competitive, of_assay, {"law": "logistic4"}),
    "proportional, taken for even": (
        DILUTED,
        line,
        proportional,
        {"order": 1, "noise": "gaussian"},
    ),
}


def rates(case, count, engine="fast"):
    """(count, 3) the rates of false positives and of false negatives, and the detection limit."""
    levels, curve, noise, keywords = CASES[case]
    x, rng, found = np.repeat(levels, 3), np.random.default_rng(0), []
    sign = np.sign(curve(1.0) - curve(0.0))
    for _ in range(count):
        y = rng.normal(curve(x), noise(curve(x)))
        limits = bc.fit(x, y, engine=engine, **keywords).limits()
        critical, detection = limits.loc["decision", "y"], limits.loc["detection", "x"]
        heights = curve(np.array([0.0, detection]))
        blank, sample = sign * (heights - critical) / noise(heights)
        found.append([special.ndtr(blank), special.ndtr(-sample), detection])
    return np.array(found)


if __name__ == "__main__":
    print("| Case | Calibrations | False positives | False negatives | Detection limit |")
    print("|---|---|---|---|---|")
    for case, (*_, keywords) in CASES.items():
        count = 600 if "noise" in keywords else 200  # choosing the noise takes longer
        found = rates(case, count, *sys.argv[1:])
        mean, error = 100 * found.mean(axis=0), 100 * found.std(axis=0) / np.sqrt(count)
        cells = " | ".join(f"{mean[j]:.1f} ± {error[j]:.1f}%" for j in (0, 1))
        print(f"| {case} | {count:,} | {cells} | {np.median(found[:, 2]):.3g} |", flush=True)

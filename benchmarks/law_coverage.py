"""How often the 95% intervals of a law's parameters hold the truth, and how its check behaves.

`curve_fit` is started at the truth, and its interval is ±1.96 standard errors, as it is commonly
read, or ± Student's t.

    python benchmarks/law_coverage.py [TABLES for each law and size]
"""

import sys
import warnings

import numpy as np
import pandas as pd
from law_cases import CASES
from scipy import optimize, stats

import bayescurve as bc

ROWS = (8, 16, 50)


def failed(fit):
    return {check.name for check in fit.checks if not check.passed}


def trial(law, rows, seed):
    case = CASES[law]
    x, y = case.simulate(rows, np.random.default_rng([seed, rows]))
    fit, truth = bc.fit(x, y, law=law, engine="fast"), pd.Series(case.truth)
    table, faults = fit.parameters.loc[truth.index], failed(fit)
    with warnings.catch_warnings(action="ignore"):
        best, covariance = optimize.curve_fit(case.function, x, y, truth, maxfev=100_000)
    distance = np.abs(best - truth) / np.sqrt(np.diag(covariance))
    return {
        "law": law,
        "rows": rows,
        "bayescurve": truth.between(table["lower"], table["upper"]).mean(),
        "curve_fit": (distance < 1.96).mean(),
        "curve_fit, t": (distance < stats.t.ppf(0.975, rows - len(truth))).mean(),
        "fails law": "law" in faults,
        "fails any": bool(faults),
    }


def two_phases(rows, seed):
    """Time constants 10 times apart, of equal amplitude, under noise of 1% of their sum."""
    x, rng = np.linspace(0, 1, rows) ** 2 * 30, np.random.default_rng([seed, rows])
    y = 5 * np.exp(-x) + 5 * np.exp(-x / 10) + rng.normal(0, 0.1, rows)
    return "law" in failed(bc.fit(x, y, law="decay", engine="fast"))


def main(tables=300):
    trials = [trial(law, n, seed) for law in CASES for n in ROWS for seed in range(tables)]
    results = pd.DataFrame(trials)
    for by in (["law", "rows"], ["law"], ["rows"]):
        means = results.groupby(by, sort=False)[list(results.columns[2:])].mean()
        print((100 * means).round(1).to_string(), end="\n\n")
    for rows in (8, 12, 16, 50):
        share = np.mean([two_phases(rows, seed) for seed in range(tables)])
        print(f"One exponential on two phases, {rows} rows: the check fails in {share:.1%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

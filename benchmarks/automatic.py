"""The choice of curve and noise without MCMC, beside its peers on the same data in the same run.

python benchmarks/automatic.py --rscript DIR/bin/Rscript [small] [many] [large] [plain]

For R: micromamba create -p DIR -c conda-forge r-base r-mgcv

Every time is the wall time of a whole call, after one call to warm caches. R is timed inside R,
with its data in memory. Run nothing beside it.
"""

import argparse
import subprocess
import tempfile
import time
import warnings
from itertools import product
from pathlib import Path

import laboratory
import numpy as np
from sklearn.linear_model import BayesianRidge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import bayescurve as bc

PLAIN = {"basis": "polynomial", "engine": "exact"}  # the work that a fit of one polynomial does
GROUP = 30  # rows

# The file holds x and then y of each table. The seconds of each are printed.
MGCV = """
suppressMessages(library(mgcv))
given <- commandArgs(TRUE)
n <- as.integer(given[2])
numbers <- matrix(readBin(given[1], "double", file.size(given[1]) / 8), 2 * n)
work <- function(d) {%s}
frame <- function(j) data.frame(x = numbers[1:n, j], y = numbers[n + 1:n, j])
warm <- frame(1)[seq(1, n, length.out = min(n, 1e4)), ]
for (j in 1:3) work(warm)
for (j in seq_len(ncol(numbers))) {
  d <- frame(j)
  start <- Sys.time()
  work(d)
  cat(as.numeric(Sys.time() - start, units = "secs"), "")
}
"""
GAM = 'gam(y ~ s(x), data = d, method = "REML")'
ADAPTIVE = 'gam(y ~ s(x, bs = "ad"), data = d, method = "REML")'
BAM = "bam(y ~ s(x), data = d, discrete = TRUE)"
BANDS = "predict(%s, data.frame(x = seq(min(d$x), max(d$x), length.out = 101)), se.fit = TRUE)"


def in_r(rscript, call, tables):
    """The seconds that `call` takes on each of these (x, y), which are of one length."""
    with tempfile.TemporaryDirectory() as folder:
        script, numbers = Path(folder, "peer.R"), Path(folder, "numbers")
        script.write_text(MGCV % f"suppressWarnings({call})")
        np.array(tables, float).tofile(numbers)
        command = [rscript, script, numbers, str(len(tables[0][0]))]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return np.array(printed.split(), float)


def seconds(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def timed(call, repeats):
    """The median seconds of a call."""
    call()
    return float(np.median([seconds(call) for _ in range(repeats)]))


def show(work, ours, peer, theirs, goal=None):
    ratio, goal = f"{theirs / ours:,.2f}×", f"{goal}×" if goal else ""
    print(f"| {work} | {ours:.3g} s | {peer} | {theirs:.3g} s | {ratio} | {goal} |", flush=True)


def sine(n, seed=1):
    rng = np.random.default_rng(seed)
    x = rng.random(n)
    return x, np.sin(2 * np.pi * x) + 0.3 * rng.standard_normal(n)


def lines(count, n):
    rng, x = np.random.default_rng(2), np.linspace(0, 1, n)
    return [(x, rng.normal(1 + 2 * x, 0.06)) for _ in range(count)]


def laboratory_tables(n, noises):
    """Ours, and those of mgcv, which is given log x where x is geometric."""
    cases = list(product(laboratory.SHAPES, noises))
    tables = [laboratory.table(shape, n, noise, 0)[:2] for shape, noise in cases]
    pairs = zip(cases, tables, strict=True)
    return tables, [(np.log(x) if own.startswith("dose") else x, y) for (own, _), (x, y) in pairs]


def fit_and_bands(x, y):
    return bc.fit(x, y, engine="fast").predict(np.linspace(x.min(), x.max(), laboratory.POINTS))


def small(rscript):
    """Fit and bands on 100 rows, as the mean over the tables."""
    noises = laboratory.NOISES
    tables, for_r = laboratory_tables(100, noises)
    for table in tables[: len(noises)]:
        fit_and_bands(*table)
    ours = np.array([seconds(fit_and_bands, *table) for table in tables]).reshape(-1, len(noises))
    theirs = in_r(rscript, BANDS % ADAPTIVE, for_r).reshape(ours.shape)
    peer = "mgcv, adaptive"
    show("automatic, 16 shapes of 100 rows, all noises", ours.mean(), peer, theirs.mean(), 2)
    for noise, own, other in zip(noises, ours.mean(axis=0), theirs.mean(axis=0), strict=True):
        show(f"the same, noise {noise}", own, peer, other)
    tables = lines(30, 100)
    ours = np.mean([seconds(fit_and_bands, *table) for table in tables])
    theirs = in_r(rscript, BANDS % GAM, tables).mean()
    show("automatic, straight lines of 100 rows", ours, "mgcv", theirs, 1)


def fit_many(tables, **options):
    x, y = np.concatenate(tables, axis=1)
    return bc.fit_many(x, y, by=np.arange(len(x)) // len(tables[0][0]), **options).table


def ridge_loop(tables):
    return [BayesianRidge().fit(np.vander(x, 4)[:, :-1], y).coef_ for x, y in tables]


def many(rscript):
    tables, for_r = laboratory_tables(GROUP, laboratory.NOISES)
    ours = timed(lambda: fit_many(tables), 1)
    work = f"`fit_many`, automatic, {len(tables)} groups of {GROUP} rows"
    show(work, ours, "loop of mgcv", in_r(rscript, GAM, for_r).sum(), 2)
    tables = [sine(GROUP, seed) for seed in range(1000)]
    ours, theirs = timed(lambda: fit_many(tables, order=3), 1), timed(lambda: ridge_loop(tables), 3)
    work = f"`fit_many`, order 3, noise automatic, {len(tables):,} groups of {GROUP} rows"
    show(work, ours, "loop of BayesianRidge", theirs, 10)


def large(rscript):
    x, y = sine(5_000_000)
    ours = timed(lambda: bc.fit(x, y, engine="fast").coefficients, 3)
    theirs = np.median(in_r(rscript, BAM, [(x, y)] * 3))
    show("automatic, 5 million rows", ours, "mgcv's `bam(discrete=TRUE)`", theirs, 2)
    theirs = timed(lambda: np.polyfit(x, y, 9), 3)
    for order, goal in (9, 10), ("auto", 3):
        ours = timed(lambda order=order: bc.fit(x, y, order=order, **PLAIN).coefficients, 5)
        show(f"exact, order {order}, 5 million rows", ours, "`polyfit`, order 9", theirs, goal)


def plain(_):
    """The polynomial under Gaussian noise."""
    (x, y), grid = sine(100), np.linspace(0, 1, 100)

    def search():
        pipeline = make_pipeline(PolynomialFeatures(), BayesianRidge())
        found = GridSearchCV(pipeline, {"polynomialfeatures__degree": range(21)})
        best = found.fit(2 * x[:, None] - 1, y).best_estimator_
        return best.predict(2 * grid[:, None] - 1, return_std=True)

    ours = timed(lambda: bc.fit(x, y, **PLAIN).predict(grid), 50)
    work = "exact, automatic order, bands, 100 rows"
    show(work, ours, "GridSearchCV of BayesianRidge", timed(search, 7), 15)
    tables = [sine(50, seed) for seed in range(10_000)]
    x, y = np.concatenate(tables, axis=1)
    by = np.arange(len(x)) // 50
    ours = timed(lambda: bc.fit_many(x, y, by=by, order=3, **PLAIN).table, 3)
    work = "`fit_many`, exact, order 3, 10,000 groups of 50 rows"
    show(work, ours, "loop of BayesianRidge", seconds(ridge_loop, tables), 5)


def main():
    parts = {part.__name__: part for part in (small, many, large, plain)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("parts", nargs="*", choices=list(parts))
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Work | bayescurve | Peer | Peer's | Ratio | Goal |\n|---|---|---|---|---|---|")
    for name in args.parts or parts:
        parts[name](args.rscript)


if __name__ == "__main__":
    main()

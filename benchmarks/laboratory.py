"""The default fit beside R's mgcv, on curves that laboratories measure.

python benchmarks/laboratory.py --rscript DIR/bin/Rscript [--shapes tuning] [--repeats 12]

For R: micromamba create -p DIR -c conda-forge r-base r-mgcv
"""

import argparse
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special
from threadpoolctl import threadpool_limits

import bayescurve as bc


def bump(x, centre, width):
    return np.exp(-(((x - centre) / width) ** 2) / 2)


# Each shape takes x in [0, 1] or, if its name starts with "dose", over four decades up to 1.
TUNING = {
    "dose, sigmoid": lambda x: 0.1 + 1 / (1 + (0.01 / x) ** 1.3),
    "dose, hook": lambda x: 0.05 + x / (x + 0.003) / (1 + (x / 0.4) ** 1.5),
    "two decays": lambda x: 0.05 + np.exp(-x / 0.04) + 0.5 * np.exp(-x / 0.4),
    "absorption": lambda x: 0.05 + np.exp(-x / 0.35) - np.exp(-x / 0.04),
    "peak on a slope": lambda x: 0.4 - 0.3 * x + bump(x, 0.42, 0.045),
    "soft step": lambda x: 0.2 + 0.2 * x + special.erf((x - 0.6) / 0.06) / 2 + 0.5,
    "drifting cycle": lambda x: 1 + 0.6 * x + 0.4 * np.sin(2 * np.pi * 3.3 * x),
    "gentle bend": lambda x: 0.1 + x - 0.35 * x**2 + 0.05 * np.sin(4 * x),
}
HELD_OUT = {
    "dose, two sites": lambda x: 0.05 + 0.4 * x / (x + 0.001) + 0.6 * x / (x + 0.1),
    "dose, hormesis": lambda x: 0.05 + (1 + 25 * x) / (1 + (x / 0.03) ** 2),
    "stretched decay": lambda x: 0.03 + np.exp(-((x / 0.08) ** 0.7)),
    "tailing peak": lambda x: 0.1 + np.exp(1 - (z := (x - 0.3) / 0.05) - np.exp(-z)),
    "two peaks": lambda x: 0.1 + bump(x, 0.3, 0.05) + 0.6 / (1 + ((x - 0.7) / 0.06) ** 2),
    "titration": lambda x: 0.7 + 0.1 * np.log10((r := (x - 0.55) * 300) + np.hypot(r, 1)) + 0.1 * x,
    "yield point": lambda x: 0.05 + 4 * x / (1 + (x / 0.2) ** 8) ** (1 / 8) + 0.15 * x,
    "sawtooth cycle": lambda x: 1 + 0.5 * np.sin((t := 2 * np.pi * 2.6 * x) + 0.6 * np.sin(t)),
}
SHAPES = TUNING | HELD_OUT
SIZES = (15, 60, 250)
NOISES = ("even", "proportional", "outliers", "both")
POINTS, PROB = 101, 0.9

MGCV = """
suppressMessages(library(mgcv))
folder <- commandArgs(TRUE)
rows <- split(read.csv(file.path(folder, "rows.csv")), ~case)
grids <- split(read.csv(file.path(folder, "grids.csv")), ~case)
found <- list()
for (case in names(rows)) {
  d <- rows[[case]]
  k <- min(40, nrow(d) - 3)
  m <- min(5, k %/% 4)
  fits <- list(
    gam = quote(gam(y ~ s(x), data = d, method = "REML")),
    adaptive = quote(gam(y ~ s(x, bs = "ad", k = k, m = m), data = d, method = "REML")),
    scat = quote(gam(y ~ s(x), data = d, family = scat(), method = "REML")))
  for (peer in names(fits)) try({
    p <- predict(suppressWarnings(eval(fits[[peer]])), grids[[case]], se.fit = TRUE)
    found[[paste(case, peer)]] <- data.frame(case, peer, fit = c(p$fit), se = c(p$se.fit))
  }, silent = TRUE)
}
write.csv(do.call(rbind, found), file.path(folder, "found.csv"), row.names = FALSE)
"""


def table(shape, n, noise, repeat):
    """x and y, a grid over the range of x, and the true curve there."""
    rng = np.random.default_rng([list(SHAPES).index(shape), n, NOISES.index(noise), repeat])
    place = (lambda u: 1e-4 ** (1 - u)) if shape.startswith("dose") else np.positive
    x, grid = place(np.linspace(0, 1, n)), place(np.linspace(0, 1, POINTS))
    curve, truth = SHAPES[shape](x), SHAPES[shape](grid)
    sd = np.full(n, 0.03 * np.ptp(truth))
    if noise in ("proportional", "both"):
        sd = np.hypot(0.003 * np.ptp(truth), 0.05 * curve)
    y = rng.normal(curve, sd)
    if noise in ("outliers", "both"):
        far = rng.choice(n, round(0.05 * n), replace=False)
        y[far] += rng.choice([-1, 1], len(far)) * rng.uniform(8, 20, len(far)) * sd[far]
    return x, y, grid, truth


def ours(case, engine):
    x, y, grid, truth = table(*case)
    with threadpool_limits(1):
        fit = bc.fit(x, y, engine=engine)
        bands = fit.predict(grid, PROB)
    covered = (bands.curve_lower <= truth) & (truth <= bands.curve_upper)
    return np.mean((bands.estimate - truth) ** 2), covered.mean(), *fit.alternatives.iloc[0, :2]


def peers(cases, rscript):
    """The squared error of each peer, which is given log x where x is geometric."""
    rows, grids, truths = [], [], []
    for j, case in enumerate(cases):
        x, y, grid, truth = table(*case)
        axis = np.log if case[0].startswith("dose") else np.positive
        rows.append(pd.DataFrame({"case": j, "x": axis(x), "y": y}))
        grids.append(pd.DataFrame({"case": j, "x": axis(grid)}))
        truths.append(truth)
    with tempfile.TemporaryDirectory() as folder:
        pd.concat(rows).to_csv(Path(folder, "rows.csv"))
        pd.concat(grids).to_csv(Path(folder, "grids.csv"))
        Path(folder, "peers.R").write_text(MGCV)
        subprocess.run([rscript, Path(folder, "peers.R"), folder], check=True)
        found = pd.read_csv(Path(folder, "found.csv")).groupby(["case", "peer"]).fit
    return found.apply(lambda fit: np.mean((fit - truths[fit.name[0]]) ** 2)).unstack()


def report(results):
    logs = np.log(results[["ours", "gam", "adaptive", "scat"]])
    by_pair = logs.groupby([results["shape"], results.noise]).mean()
    to_best = by_pair.ours - by_pair.drop(columns="ours").min(axis=1)
    to_gam = logs.ours - logs.gam
    overall = np.exp([to_gam.mean(), to_best.mean()])
    print("squared error: {:.3f} of gam's, {:.3f} of the best peer's".format(*overall))
    for by, level in (("noise", 1), ("shape", 0), ("n", None)):
        columns = {"of gam": np.exp(to_gam.groupby(results[by]).mean())}
        if level is not None:
            columns["of the best"] = np.exp(to_best.groupby(level=level).mean())
        print(pd.DataFrame(columns | {"covers": results.groupby(by).covers.mean()}).round(3))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--shapes", choices=["held-out", "tuning"], default="held-out")
    parser.add_argument("--engine", default="nuts")
    parser.add_argument("--repeats", type=int, default=12)
    args = parser.parse_args()
    shapes = TUNING if args.shapes == "tuning" else HELD_OUT
    cases = list(product(shapes, SIZES, NOISES, range(args.repeats)))
    with ProcessPoolExecutor(2) as pool:
        theirs = pool.submit(peers, cases, args.rscript)
        found = list(pool.map(partial(ours, engine=args.engine), cases))
    results = pd.DataFrame(cases, columns=["shape", "n", "noise", "repeat"])
    results[["ours", "covers", "curve", "chosen"]] = pd.DataFrame(found)
    report(results.join(theirs.result()))


if __name__ == "__main__":
    main()

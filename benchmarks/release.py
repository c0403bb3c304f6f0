"""This checkout beside a release, on the work of the release's own benchmarks.

    python benchmarks/release.py --python RELEASE/.venv/bin/python [--repeats 5] [WORD ...]

Each WORD picks the rows whose name holds it. Both sides fit the same model: a polynomial, with
Gaussian noise unless the row names another. Each side runs in a process of its own, and they take
turns. A time is the least of the repeats, after one call to warm caches.
"""

import argparse
import contextlib
import io
import logging
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd

import bayescurve as bc
from bayescurve.cli import main

PLAIN = {"basis": "polynomial", "noise": "gaussian"}
FLAGS = [f"--{name}={value}" for name, value in PLAIN.items()]


def fit(*rows, **options):
    return bc.fit(*rows, **PLAIN | options)


def exact(*rows, **options):
    return fit(*rows, engine="exact", **options)


def sine(n):
    rng = np.random.default_rng(1)
    x = rng.random(n)
    return x, np.sin(2 * np.pi * x) + 0.3 * rng.standard_normal(n)


def table(n, outliers=0.0):
    rng = np.random.default_rng(n)
    x = rng.uniform(2, 30, n)
    wild = (rng.random(n) < outliers) * rng.normal(0, 2, n)
    return x, np.sqrt(x) + np.cos(x / 7) / 4 + 0.05 * rng.standard_normal(n) + wild


def noisy(kind, n=200):
    rng = np.random.default_rng(1)
    x, e = np.sort(rng.random(n)), rng.standard_normal(n)
    if kind == "x errors":
        true_x = rng.standard_normal(n)
        return true_x + 0.5 * rng.standard_normal(n), 1 + 2 * true_x + 0.3 * e
    if kind == "correlated":
        return np.linspace(0, 1, n), x + 0.06 * np.convolve(e, 0.8 ** np.arange(50))[:n]
    wild = (rng.permutation(n) < n // 10) * rng.choice([-1, 1], n) * rng.uniform(1, 3, n)
    return x, np.sin(5 * x) + (0.1 * e + wild if kind == "robust" else 0.02 * (1 + 9 * x) * e)


# Each of these prepares a piece of work, and returns the call to time.


def on(make, n, work):
    return partial(work, *make(n))


def summary(n, outliers=0.0, **options):
    rows = table(n, outliers)
    return lambda: fit(*rows, **options).summary()


def sampling(rows, own, **options):
    """The call returns what counts its effective draws, which is not timed."""

    def thousands(found):
        import arviz as az

        ess = az.ess(found.idata, var_names=["w", "beta", own])
        return min(values.min().item() for values in ess.data_vars.values()) / 1000

    def call():
        found = fit(*rows, **options)
        found.curve_draws(rows[0][0])
        return partial(thousands, found)

    return call


def many(groups):
    by = np.arange(50 * groups) // 50
    return on(sine, len(by), lambda x, y: bc.fit_many(x, y, by=by, order=3, **PLAIN).table)


def asking(question, n, upper, *first):
    at = np.random.default_rng(0).uniform(2, upper, n)
    return partial(getattr(fit(*table(200)), question), *first, at)


def loading(n):
    exact(*table(n)).save("fit.nc")
    return partial(bc.load, "fit.nc")


def saving(n):
    found = exact(*table(n))
    return partial(found.save, "fit.nc")


def command(*arguments):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        assert main(list(arguments)) == 0


def reading(n, writer, name):
    getattr(pd.DataFrame(dict(zip("xy", table(n), strict=True))), writer)(name, index=False)
    return partial(command, "fit", name, "--engine=exact", "--no-report", "--out=out", *FLAGS)


def answering(question, n, upper, *flag):
    fit(*table(200)).save("fit.nc")
    np.savetxt("points.txt", np.random.default_rng(0).uniform(2, upper, n))
    return partial(command, question, "fit.nc", *flag, "points.txt", f"--out={question}.csv")


def process(engine):
    pd.DataFrame(dict(zip("xy", sine(1000), strict=True))).to_csv("t.csv", index=False)
    line = [sys.executable, "-m", "bayescurve", "fit", "t.csv", "--no-report", "--engine", engine]
    return partial(subprocess.run, line + FLAGS, check=True, capture_output=True)


GRID, RIDGE, LARGE = np.linspace(0, 1, 100), {"order": 9, "prior": "ridge"}, 100_000
WORK = {
    "exact with bands, 100 rows": lambda: on(sine, 100, lambda *r: exact(*r).predict(GRID)),
    "order 9, 5 million": lambda: on(sine, 5_000_000, lambda *r: exact(*r, order=9).coefficients),
    "any order, 5 million": lambda: on(sine, 5_000_000, lambda *r: exact(*r).coefficients),
    "fit_many, 2,000 groups": lambda: many(2000),
    "fit_many, 10,000 groups": lambda: many(10_000),
    "process, nuts": lambda: process("nuts"),
    "process, exact": lambda: process("exact"),
    "1,000 ESS, 1,000 rows": lambda: sampling(sine(1000), "alpha", **RIDGE),
    "1,000 ESS, 100,000 rows": lambda: sampling(sine(LARGE), "alpha", **RIDGE),
    "1,000 ESS, robust": lambda: sampling(noisy("robust"), "nu", order=5, noise="robust"),
    "1,000 ESS, varying": lambda: sampling(
        noisy("varying"), "noise_profile", order=5, noise="varying"
    ),
    "1,000 ESS, correlated": lambda: sampling(
        noisy("correlated"), "length", order=1, noise="correlated"
    ),
    "1,000 ESS, x errors": lambda: sampling(noisy("x errors"), "x_sd", order=1, x_sigma=0.5),
    "summary, nuts": lambda: summary(200),
    "summary, exact": lambda: summary(1_000_000, engine="exact"),
    "summary, spline": lambda: summary(20_000, engine="exact", basis="spline"),
    "summary, robust": lambda: summary(200, 0.05, noise="robust"),
    "summary, varying": lambda: summary(200, noise="varying"),
    "summary, correlated": lambda: summary(2000, noise="correlated"),
    "summary, x_sigma": lambda: summary(200, x_sigma=0.2),
    "summary, extra scatter": lambda: summary(2000, sigma=0.03, sigma_mode="extra"),
    "predict": lambda: asking("predict", LARGE, 30),
    "derivative": lambda: asking("derivative", LARGE, 30),
    "integral": lambda: asking("integral", 1000, 30, 2),
    "solve": lambda: asking("solve", 10_000, 5),
    "cross_validate": lambda: on(table, LARGE, bc.cross_validate),
    "least_squares": lambda: on(table, LARGE, partial(bc.least_squares, order=9)),
    "fit and report": lambda: on(table, LARGE, lambda *r: exact(*r).report("report.html")),
    "fit and save": lambda: on(table, LARGE, lambda *r: exact(*r).save("fit.nc")),
    "save again": lambda: saving(LARGE),
    "load": lambda: loading(LARGE),
    "CLI fit of CSV": lambda: reading(LARGE, "to_csv", "table.csv"),
    "CLI fit of Excel": lambda: reading(10_000, "to_excel", "table.xlsx"),
    "CLI predict": lambda: answering("predict", LARGE, 30, "--points"),
    "CLI solve": lambda: answering("solve", 10_000, 5),
}


def clocks():
    """Seconds of CPU, children included, and of the wall."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = time.process_time() + children.ru_utime + children.ru_stime
    return np.array([cpu, time.perf_counter()])


def serve():
    """Do the work that each line of input names, and print its two times."""
    logging.getLogger("pymc").setLevel(logging.CRITICAL)
    warnings.simplefilter("ignore")
    last = None
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in map(str.strip, sys.stdin):
            if name != last:
                last, call = name, WORK[name]()
                call()
            start = clocks()
            result = call()
            seconds = clocks() - start
            print(*seconds / (result() if callable(result) else 1), flush=True)


def compare(python, names, repeats):
    def timed(side, name):
        print(name, file=side.stdin, flush=True)
        cpu, wall = map(float, side.stdout.readline().split())
        return 1000 * cpu, 1000 * wall

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    print("| Work | CPU, ms: release | now | ratio | Wall, ms: release | now | ratio |")
    print("|---" * 7 + "|")
    with (
        subprocess.Popen([python, __file__, "--serve"], **pipes) as old,
        subprocess.Popen([sys.executable, __file__, "--serve"], **pipes) as new,
    ):
        for name in names:
            turns = [[timed(side, name) for side in (old, new)] for _ in range(repeats)]
            cells = (f"{a:.4g} | {b:.4g} | {b / a:.2f}" for a, b in np.min(turns, axis=0).T)
            print("|", name, "|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    if sys.argv[1:] == ["--serve"]:
        serve()
    else:
        parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
        parser.add_argument("--python", required=True, help="of a checkout of the release")
        parser.add_argument("--repeats", type=int, default=5)
        parser.add_argument("words", nargs="*", default=[""], metavar="WORD")
        args = parser.parse_args()
        names = [name for name in WORK if any(word in name for word in args.words)]
        compare(args.python, names, args.repeats)

"""Time and peak memory of every feature, at a usual size and at ten times that.

python benchmarks/features.py [WORD]      runs the rows whose name holds WORD
"""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd

import bayescurve as bc
from bayescurve.cli import main


def table(n, outliers=0.0):
    rng = np.random.default_rng(n)
    x = rng.uniform(2, 30, n)
    wild = (rng.random(n) < outliers) * rng.normal(0, 2, n)
    return x, np.sqrt(x) + np.cos(x / 7) / 4 + 0.05 * rng.standard_normal(n) + wild


def fitting(outliers=0.0, **options):
    return lambda n: lambda data=table(n, outliers): bc.fit(*data, **options).summary()  # noqa: B008


def asking(question, lower, upper):
    def prepare(n):
        ask, at = (
            getattr(bc.fit(*table(200)), question),
            np.random.default_rng(0).uniform(lower, upper, n),
        )
        return (lambda: ask(2, at)) if question == "integral" else (lambda: ask(at))

    return prepare


def writing(method, name):
    return lambda n: lambda: getattr(bc.fit(*table(n), engine="exact"), method)(name)


def loading(n):
    bc.fit(*table(n), engine="exact").save("fit.nc")
    return lambda: bc.load("fit.nc")


def command(*arguments):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        assert main(list(arguments)) == 0


def reading(writer, name):
    def prepare(n):
        getattr(pd.DataFrame(dict(zip("xy", table(n), strict=True))), writer)(name, index=False)
        return lambda: command("fit", name, "--engine", "exact", "--no-report", "--out", "out")

    return prepare


def answering(question, lower, upper):
    def prepare(n):
        bc.fit(*table(200)).save("fit.nc")
        np.savetxt("points.txt", np.random.default_rng(0).uniform(lower, upper, n))
        points = ["--points", "points.txt"] if question == "predict" else ["points.txt"]
        return lambda: command(question, "fit.nc", *points, "--out", f"{question}.csv")

    return prepare


FEATURES = {
    "default fit and summary, rows": (200, fitting()),
    "exact fit and summary, rows": (1_000_000, fitting(engine="exact")),
    "spline fit and summary, rows": (20_000, fitting(engine="exact", basis="spline")),
    "robust fit and summary, rows": (200, fitting(0.05, noise="robust")),
    "varying fit and summary, rows": (200, fitting(noise="varying")),
    "correlated fit and summary, rows": (2000, fitting(noise="correlated")),
    "x_sigma fit and summary, rows": (200, fitting(x_sigma=0.2)),
    "extra scatter fit and summary, rows": (2000, fitting(sigma=0.03, sigma_mode="extra")),
    "predict, points": (100_000, asking("predict", 2, 30)),
    "derivative, points": (100_000, asking("derivative", 2, 30)),
    "integral, ranges": (1000, asking("integral", 2, 30)),
    "solve, readings": (10_000, asking("solve", 2, 5)),
    "cross_validate, rows": (100_000, lambda n: lambda data=table(n): bc.cross_validate(*data)),  # noqa: B008
    "least_squares, rows": (100_000, lambda n: lambda data=table(n): bc.least_squares(*data, 9)),  # noqa: B008
    "fit and report, rows": (100_000, writing("report", "report.html")),
    "fit and save, rows": (100_000, writing("save", "fit.nc")),
    "load, rows": (100_000, loading),
    "CLI fit of CSV, rows": (100_000, reading("to_csv", "table.csv")),
    "CLI fit of Excel, rows": (10_000, reading("to_excel", "table.xlsx")),
    "CLI predict, points": (100_000, answering("predict", 2, 30)),
    "CLI solve, readings": (10_000, answering("solve", 2, 5)),
}


def measure(call):
    """Seconds, and on a second call the peak megabytes that Python and NumPy hold."""
    start = time.perf_counter()
    call()
    seconds = time.perf_counter() - start
    if seconds > 5:
        return f"{seconds:.2f} s"
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{seconds:.2f} s, {peak / 1e6:.0f} MB"


def first_run():
    """Seconds for the first default fit after an install, and for the next."""
    example = Path(__file__).parents[1] / "examples" / "bishop.csv"
    caches = {
        "PYTENSOR_FLAGS": f"base_compiledir={Path('pytensor').resolve()}",
        "NUMBA_CACHE_DIR": "numba",
    }
    for _ in range(2):
        start = time.perf_counter()
        arguments = [sys.executable, "-m", "bayescurve", "fit", example, "--no-report"]
        subprocess.run(arguments, env=os.environ | caches, check=True, capture_output=True)
        yield time.perf_counter() - start


if __name__ == "__main__":
    word = "".join(sys.argv[1:])
    print("| Feature | Size | At that size | At ten times |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, (size, prepare) in FEATURES.items():
            if word in name:
                prepare(max(size // 100, 40))()  # loads the libraries
                figures = " | ".join(measure(prepare(n)) for n in (size, 10 * size))
                print(f"| {name} | {size:,} | {figures} |", flush=True)
        if word in "first run":
            print("First run with cold caches {:.1f} s, the next {:.1f} s".format(*first_run()))

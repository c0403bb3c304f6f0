"""Time and peak memory of every feature: at a small size, and at 10 and 1,000 times that.

python benchmarks/features.py [WORD ...]      runs the rows whose name holds any WORD

All that a row does not name is left at its default. Each row has a process of its own, in which a
first call at the small size loads the libraries. A command is timed whole, imports included.
"""

import contextlib
import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial

import numpy as np
import pandas as pd
from scipy import signal

import bayescurve as bc

FACTORS = (1, 10, 1000)
PATIENCE = 400  # seconds for one size


def curve(x):
    return np.sqrt(x) + np.cos(x / 7) / 4 + 0.8 / (1 + (x - 21) ** 2)


def table(n, noise="even", shape=curve):
    rng = np.random.default_rng(n)
    x, e = np.sort(rng.uniform(2, 30, n)), rng.standard_normal(n)
    errors = {
        "even": e,
        "outliers": e + (rng.random(n) < 0.04) * rng.normal(0, 40, n),
        "growing": e * shape(x) ** 2 / 10,
        "drifting": signal.lfilter([0.6], [1, -0.8], e),
    }
    return x, shape(x) + 0.05 * errors[noise]


def decay(x):
    return 1 + 4 * np.exp(-x / 8)


def cycle(x):
    return np.sin(2 * np.pi * x / 5) + x / 10


def grouped(count, shape=np.sqrt):
    x, y = table(12 * count, shape=shape)
    group = np.arange(12 * count) % count
    return pd.DataFrame({"x": x, "y": y + np.sin(group) / 5, "g": group})


def fitting(errors="even", shape=curve, **options):
    def prepare(n):
        rows = table(n, errors, shape)
        return lambda: bc.fit(*rows, **options).summary()

    return prepare


def surface(n):
    x = np.random.default_rng(n).uniform(2, 30, (n, 2))
    y = np.sqrt(x.sum(axis=1)) + 0.05 * np.random.default_rng(0).standard_normal(n)
    return lambda: bc.fit(x, y).summary()


def streaming(n):
    x, y = table(n, "outliers")
    chunks = [(x[j::8], y[j::8]) for j in range(8)]
    return lambda: bc.fit_stream(iter(chunks)).summary()


def updating(n):
    earlier, rows = bc.fit(*table(40, shape=np.sqrt)), table(n, shape=np.sqrt)
    return lambda: bc.fit(*rows, prior=earlier).summary()


def many(shape=np.sqrt, **options):
    def prepare(count):
        frame = grouped(count, shape)
        return lambda: str(bc.fit_many("x", "y", data=frame, by="g", **options))

    return prepare


def pooling(n):
    x, y = table(n, shape=np.sqrt)
    frame = pd.DataFrame({"x": x, "y": y + np.arange(n) % 5 / 10, "g": np.arange(n) % 5})
    return lambda: str(bc.fit_many("x", "y", data=frame, by="g", pool=True))


def asking(question, lower, upper, errors="outliers", **options):
    def prepare(n):
        ask = getattr(bc.fit(*table(200, errors)), question)
        at = np.random.default_rng(0).uniform(lower, upper, n)
        return partial(ask, *([2, at] if question == "integral" else [at]), **options)

    return prepare


def using(use, shape=curve):
    """Of a finished fit of so many rows, on which nothing has been worked out yet."""
    return lambda n: partial(use, bc.fit(*table(n, "outliers", shape)))


def classical(function, *arguments):
    return lambda n: partial(function, *table(n), *arguments)


def loading(n):
    bc.fit(*table(n, "outliers")).save("fit.nc")
    return partial(bc.load, "fit.nc")


def command(*arguments):
    whole = [sys.executable, "-m", "bayescurve", *arguments]
    return partial(subprocess.run, whole, check=True, capture_output=True)


def reading(name, *flags, make=lambda n: pd.DataFrame(np.transpose(table(n, "outliers")))):
    def prepare(n):
        frame = make(n).rename(columns={0: "x", 1: "y"})
        getattr(frame, "to_csv" if name.endswith("csv") else "to_excel")(name, index=False)
        return command("fit", name, "--x", "x", "--y", "y", "--out", "out", *flags)

    return prepare


def answering(question, lower, upper):
    def prepare(n):
        bc.fit(*table(200, "outliers")).save("fit.nc")
        np.savetxt("points.txt", np.random.default_rng(0).uniform(lower, upper, n))
        points = ["--points", "points.txt"] if question == "predict" else ["points.txt"]
        return command(question, "fit.nc", *points, "--out", f"{question}.csv")

    return prepare


FEATURES = {
    "fit and summary, rows": (50, fitting()),
    "the same with outliers": (50, fitting("outliers")),
    "the same with growing noise": (50, fitting("growing")),
    "the same with drifting noise": (50, fitting("drifting")),
    "the same of a cycle": (50, fitting(shape=cycle)),
    "`order=3`, outliers": (50, fitting("outliers", np.sqrt, order=3)),
    '`order=3, noise="robust"`': (50, fitting("outliers", np.sqrt, order=3, noise="robust")),
    '`basis="polynomial", noise="varying"`': (
        50,
        fitting("growing", np.sqrt, basis="polynomial", noise="varying"),
    ),
    '`basis="spline"`': (50, fitting(basis="spline")),
    "`x_sigma`": (20, fitting(shape=np.sqrt, x_sigma=0.2)),
    '`sigma_mode="extra"`': (50, fitting(sigma=0.03, sigma_mode="extra")),
    "two inputs": (50, surface),
    "`law`, outliers": (50, fitting("outliers", decay, law="decay")),
    "`monotone`": (50, fitting(shape=np.sqrt, monotone=True)),
    "`prior=earlier`": (50, updating),
    "`fit_stream`": (1000, streaming),
    "`fit_many`, groups of 12": (2, many()),
    "`fit_many`, `order=2`": (10, many(order=2)),
    "`fit_many`, `law`": (10, many(decay, law="decay")),
    "`fit_many`, `pool`, rows in 5 groups": (50, pooling),
    "`predict`, points": (100, asking("predict", 2, 30)),
    "`predict`, `same_run`": (100, asking("predict", 2, 30, "drifting", same_run=True)),
    "`derivative`, points": (100, asking("derivative", 2, 30)),
    "`integral`, ranges": (10, asking("integral", 2, 30)),
    "`solve`, readings": (10, asking("solve", 2, 5)),
    "`extrema`, rows": (50, using(lambda fit: fit.extrema(), cycle)),
    "`limits`, rows": (50, using(lambda fit: fit.limits(), lambda x: x / 10)),
    "`compare`, rows": (50, using(lambda fit: bc.compare(fit, bc.fit(*table(30))).summary())),
    "`report`, rows": (50, using(lambda fit: fit.report("report.html"))),
    "`save`, rows": (50, using(lambda fit: fit.save("fit.nc"))),
    "`load`, rows": (50, loading),
    "`cross_validate`, rows": (1000, classical(bc.cross_validate)),
    "`least_squares`, rows": (1000, classical(bc.least_squares, 9)),
    "command `fit`, CSV rows": (1000, reading("table.csv")),
    "command `fit`, workbook rows": (50, reading("table.xlsx")),
    "command `fit --by --order 2`, groups": (
        10,
        reading("table.csv", "--by", "g", "--order", "2", make=grouped),
    ),
    "command `predict`, points": (100, answering("predict", 2, 30)),
    "command `solve`, readings": (10, answering("solve", 2, 5)),
}


def measure(name, results):
    """Send the seconds at each size, and the most memory that this process or a command held."""
    size, prepare = FEATURES[name]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        prepare(size)()
        for factor in FACTORS:
            call, start = prepare(size * factor), time.perf_counter()
            call()
            seconds = time.perf_counter() - start
            who = resource.RUSAGE_CHILDREN if name.startswith("command") else resource.RUSAGE_SELF
            results.send(f"{seconds:.2f} s, {resource.getrusage(who).ru_maxrss / 1024:.0f} MB")


def row(name):
    receiving, sending = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("spawn").Process(target=measure, args=(name, sending))
    process.start()
    sending.close()
    cells = []
    with contextlib.suppress(EOFError):  # the traceback has said why
        while len(cells) < len(FACTORS) and receiving.poll(PATIENCE):
            cells.append(receiving.recv())
    process.join(5)
    process.kill()
    return cells + ["unfinished"] * (len(FACTORS) - len(cells))


if __name__ == "__main__":
    print("| Feature | Size | At that size | × 10 | × 1,000 |\n|---|---|---|---|---|")
    for name, (size, _) in FEATURES.items():
        if any(word in name for word in sys.argv[1:] or [""]):
            print(f"| {name} | {size:,} | {' | '.join(row(name))} |", flush=True)

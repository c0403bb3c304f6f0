"""bayescurve beside its peers, on the same data in the same run: `make bench`.

python benchmarks/speed.py [command] [noisy] [sampling] [noise]

Every time is the wall time of a whole call, with warm caches unless it says first use.
Run nothing beside it.
"""

import logging
import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import arviz as az
import noise as simulated
import numpy as np
import pandas as pd
import plain_pymc
from pymc.model.transform.conditioning import remove_value_transforms
from scipy import signal

import bayescurve as bc

BAMBI = """
import sys
import arviz as az, bambi as bmb, numpy as np, pandas as pd
model = bmb.Model("y ~ poly(x, 5)", pd.read_csv(sys.argv[1]))
idata = model.fit(chains=4, random_seed=0, progressbar=False)
print(az.summary(idata))
az.plot_trace(idata).savefig("trace.png")
az.plot_rank(idata).savefig("rank.png")
model.compute_log_likelihood(idata)
print(az.loo(idata))
model.predict(idata, kind="response", data=pd.DataFrame({"x": np.linspace(0, 1, 201)}))
bands = idata.posterior_predictive.y.quantile([0.025, 0.5, 0.975], ("chain", "draw"))
bands.to_pandas().to_csv("predictions.csv")
"""
SHAPES = {
    "line": lambda x: 1 + 2 * x,
    "sine": lambda x: 2 + np.sin(6 * x),
    "decay": lambda x: 0.2 + 3 * np.exp(-5 * x),
    "peak": lambda x: 1 + 2 * np.exp(-(((x - 0.4) / 0.06) ** 2)),
}
# From standard normal e, at x where the curve has the height f.
NOISES = {
    "outliers": lambda e, x, f: e + 12 * np.sign(e) * (np.arange(len(e)) % 20 == 7),
    "proportional": lambda e, x, f: e * f / 2,
    "both": lambda e, x, f: NOISES["outliers"](e, x, f) * f / 2,
    "growing": lambda e, x, f: e * np.exp(2.5 * (x - 0.5)),
    "skewed": lambda e, x, f: np.exp(0.7 * e) - np.exp(0.7**2 / 2),
    "correlated": lambda e, x, f: signal.lfilter([0.6], [1, -0.8], e),
}


def raw_powers(*arguments):
    return remove_value_transforms(bc.textbook_model(*arguments), ["w"])


def sine(n, seed=1):
    rng = np.random.default_rng(seed)
    x = rng.random(n)
    return x, np.sin(2 * np.pi * x) + 0.3 * rng.standard_normal(n)


def timed(call, repeats, warm=True):
    """The median seconds of a call, and its last result."""
    if warm:
        call()
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), result


def show(work, peer, ours, theirs, unit, target):
    ratio = ours / theirs if unit == "ESS/s" else theirs / ours
    cells = (
        work,
        f"{ours:,.5g} {unit}",
        peer,
        f"{theirs:,.4g} {unit}",
        f"{ratio:,.1f}×",
        f"{target}×",
    )
    print("|", " | ".join(cells), "|", flush=True)


def within(work, base, ours, theirs, most):
    """A row whose ratio should be small: how many times as long as a lighter job of our own."""
    cells = work, f"{ours:.3g} s", base, f"{theirs:.3g} s", f"{ours / theirs:.1f}× as long"
    print("|", " | ".join(cells), f"| at most {most}× |", flush=True)


def ess_rate(call, names, repeats=1, warm=True):
    """The least bulk ESS among the named variables, for each second of the whole call."""
    seconds, idata = timed(call, repeats, warm)
    return min(az.ess(idata, var_names=name)[name].min().item() for name in names) / seconds


def drawn(x, y, **options):
    """With the log-likelihood and simulated readings, which pm.sample does not make."""
    return bc.fit(x, y, **options).idata


def sampling():
    names = ["w", "alpha", "beta"]
    for n, peers in (1000, {"raw powers": 300, "hand-tuned": 10}), (100_000, {"hand-tuned": 50}):
        x, y = sine(n)
        ours = ess_rate(lambda x=x, y=y: drawn(x, y, order=9, prior="ridge"), names, 5)
        for peer, target in peers.items():
            build = raw_powers if peer == "raw powers" else plain_pymc.hand_tuned
            plain_pymc.sample(build(x[:50], y[:50], 9))
            # The least ESS of a peer varies severalfold with the seed.
            seeds = range(5 if (n, peer) == (1000, "hand-tuned") else 1)
            runs = [lambda s=s: plain_pymc.sample(build(x, y, 9), s) for s in seeds]  # noqa: B023
            theirs = np.median([ess_rate(run, names, warm=False) for run in runs])
            show(f"NUTS, order 9, N = {n:,}", f"PyMC, {peer}", ours, theirs, "ESS/s", target)


def noise():
    tables = {
        "robust": (simulated.with_outliers(1)[:2], 5, {"noise": "robust"}, "nu"),
        "varying": (simulated.with_growing_noise(1), 5, {"noise": "varying"}, "noise_profile"),
        "correlated": (simulated.with_memory(1), 1, {"noise": "correlated"}, "length"),
        "x errors": (simulated.with_x_errors(1), 1, {"x_sigma": 0.5}, "x_sd"),
    }
    for kind, ((x, y), order, options, own) in tables.items():
        names = ["w", "beta", own]
        fit = lambda: drawn(x, y, order=order, **options)  # noqa: B023, E731
        plain = lambda: plain_pymc.sample(plain_pymc.noisy(x, y, order, kind))  # noqa: B023, E731
        ours, theirs = ess_rate(fit, names, 3), ess_rate(plain, names, 3)
        show(f"{kind}, order {order}, N = 200", "PyMC, orthogonal basis", ours, theirs, "ESS/s", 2)


def command():
    """`bayescurve fit table.csv` as it is typed, with empty caches and then with full ones."""
    x, y = sine(50)
    tables = {"clean": y, "two outliers": y + np.bincount([12, 33], [4.0, -5.0], len(y))}
    with tempfile.TemporaryDirectory() as folder:

        def seconds(caches, *arguments):
            places = {name: f"{caches}/{name}" for name in ("NUMBA_CACHE_DIR", "MPLCONFIGDIR")}
            places["PYTENSOR_FLAGS"] = f"base_compiledir={caches}/pytensor"
            how = {"cwd": folder, "env": os.environ | places, "capture_output": True}
            line = [sys.executable, *arguments, "table.csv"]
            return timed(lambda: subprocess.run(line, check=True, **how), 1, warm=False)[0]

        for name, readings in tables.items():
            pd.DataFrame({"x": x, "y": readings}).to_csv(Path(folder, "table.csv"), index=False)
            ours, theirs = tempfile.mkdtemp(dir=folder), tempfile.mkdtemp(dir=folder)
            both = (ours, "-m", "bayescurve", "fit"), (theirs, "-c", BAMBI)
            first, *later = ([seconds(*one) for one in both] for _ in range(4))
            warm, work = np.median(later, axis=0), f"`bayescurve fit`, 50 rows, {name}"
            show(work, "Bambi script", *warm, "s", 2)
            show(f"{work}, first use", "Bambi script, first use", *first, "s", 2)
            within(f"{work}, first use", "a later run", first[0], warm[0], 3)


def noisy():
    """The default fit of noisy tables, beside that of the same curve with even Gaussian noise."""
    rng, seconds = np.random.default_rng(7), {}
    bc.fit(*simulated.with_outliers(1)[:2])
    for shape, curve in SHAPES.items():
        x = np.sort(rng.random(100))
        e, f = rng.standard_normal(100), curve(x)
        clean = timed(partial(bc.fit, x, f + 0.1 * e), 3)[0]
        for kind, errors in NOISES.items():
            fit = partial(bc.fit, x, f + 0.1 * errors(e, x, f))
            seconds[f"{shape}, {kind}"] = timed(fit, 1, warm=False)[0], clean
    ranked = sorted(seconds, key=lambda name: np.divide(*seconds[name]))
    for place, name in ("median", ranked[len(ranked) // 2]), ("worst", ranked[-1]):
        work = f"default fit of 100 noisy rows, {place} of {len(ranked)} ({name})"
        within(work, "the clean table", *seconds[name], 3)

    robust = timed(partial(bc.fit, *simulated.with_outliers(1)[:2], noise="robust"), 3)[0]
    true_x = rng.uniform(0, 10, 2000)
    wave = true_x + rng.normal(0, 0.2, 2000), np.sin(true_x / 2) + rng.normal(0, 0.2, 2000)
    for shape, rows, sd in ("line", simulated.with_x_errors(1, 2000), 0.5), ("wave", wave, 0.2):
        ours = timed(partial(bc.fit, *rows, x_sigma=sd), 1, warm=False)[0]
        within(f"`x_sigma`, 2,000 rows of a {shape}", "robust, 200 rows", ours, robust, 5)


if __name__ == "__main__":
    logging.getLogger("pymc").setLevel(logging.CRITICAL)
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (command, noisy, sampling, noise)}
    print("| Work | bayescurve | Peer | Peer's | Ratio | Goal |\n|---|---|---|---|---|---|")
    for name in sys.argv[1:] or parts:
        parts[name]()

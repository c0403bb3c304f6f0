"""bayescurve beside its peers, on the same data in the same run: `make bench`.

python benchmarks/speed.py [sampling] [process] [small] [large] [many] [noise]

Every time is the wall time of a whole call, after one call to warm caches. Run nothing beside it.
"""

import logging
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import arviz as az
import noise as simulated
import numpy as np
import pandas as pd
import plain_pymc
from pymc.model.transform.conditioning import remove_value_transforms
from sklearn.linear_model import BayesianRidge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import bayescurve as bc

PLAIN = {"basis": "polynomial", "engine": "exact"}  # the work that the peers do
BAMBI = """
import sys
import arviz as az, bambi as bmb, numpy as np, pandas as pd
model = bmb.Model("y ~ poly(x, 9)", pd.read_csv(sys.argv[1]))
idata = model.fit(chains=4, random_seed=0, progressbar=False)
print(az.summary(idata))
model.predict(idata, kind="response", data=pd.DataFrame({"x": np.linspace(0, 1, 201)}))
bands = idata.posterior_predictive.y.quantile([0.025, 0.5, 0.975], ("chain", "draw"))
bands.to_pandas().to_csv("predictions.csv")
"""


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


def ess_rate(call, names, repeats=1, warm=True):
    """The least bulk ESS among the named variables, for each second of the whole call."""
    seconds, result = timed(call, repeats, warm)
    idata = result.idata if isinstance(result, bc.Fit) else result
    return min(az.ess(idata, var_names=name)[name].min().item() for name in names) / seconds


def drawn(x, y, **options):
    """A fit with all its draws made. Like pm.sample, it has no log-likelihood or replicas yet."""
    fit = bc.fit(x, y, **options)
    fit.curve_draws(x[0])
    return fit


def sampling():
    names = ["w", "alpha", "beta"]
    for n, peers in (1000, {"raw powers": 300, "hand-tuned": 5}), (100_000, {"hand-tuned": 50}):
        x, y = sine(n)
        ours = ess_rate(lambda x=x, y=y: drawn(x, y, order=9, prior="ridge"), names, 5)
        for peer, target in peers.items():
            build = raw_powers if peer == "raw powers" else plain_pymc.hand_tuned
            plain_pymc.sample(build(x[:50], y[:50], 9))
            theirs = ess_rate(
                lambda b=build, x=x, y=y: plain_pymc.sample(b(x, y, 9)), names, warm=False
            )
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


def process():
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(dict(zip("xy", sine(1000), strict=True))).to_csv(
            Path(folder, "t.csv"), index=False
        )

        def seconds(*arguments):
            command = [sys.executable, *arguments]
            return timed(
                lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True), 7
            )[0]

        theirs = seconds("-c", BAMBI, "t.csv")
        for engine, target in ("nuts", 2), ("exact", 5):
            ours = seconds("-m", "bayescurve", "fit", "t.csv", "--no-report", "--engine", engine)
            show(
                f"`fit --no-report --engine {engine}`, 1,000 rows",
                "Bambi script",
                ours,
                theirs,
                "s",
                target,
            )


def small():
    (x, y), grid = sine(100), np.linspace(0, 1, 100)

    def search():
        pipeline = make_pipeline(PolynomialFeatures(), BayesianRidge())
        found = GridSearchCV(pipeline, {"polynomialfeatures__degree": range(21)}).fit(
            2 * x[:, None] - 1, y
        )
        return found.best_estimator_.predict(2 * grid[:, None] - 1, return_std=True)

    ours = timed(lambda: bc.fit(x, y, **PLAIN).predict(grid), 50)[0]
    show(
        "exact, automatic order, bands, N = 100",
        "GridSearchCV of BayesianRidge",
        ours,
        timed(search, 7)[0],
        "s",
        15,
    )


def large():
    x, y = sine(5_000_000)
    theirs = timed(lambda: np.polyfit(x, y, 9), 3)[0]
    for order, target in (9, 6), ("auto", 3):
        ours = timed(lambda order=order: bc.fit(x, y, order=order, **PLAIN).coefficients, 5)[0]
        show(
            f"exact, order {order}, N = 5 million",
            "`numpy.polyfit`, order 9",
            ours,
            theirs,
            "s",
            target,
        )


def many():
    x, y = sine(500_000)
    groups = np.arange(len(x)) // 50

    def loop():
        rows = zip(x.reshape(-1, 50), y.reshape(-1, 50), strict=True)
        return [BayesianRidge().fit(np.vander(u, 4)[:, :-1], t).coef_ for u, t in rows]

    ours = timed(lambda: bc.fit_many(x, y, by=groups, order=3, **PLAIN).table, 3)[0]
    show(
        "10,000 curves of 50 points, order 3",
        "loop of BayesianRidge",
        ours,
        timed(loop, 3, False)[0],
        "s",
        5,
    )
    x, y = sine(900)
    each = timed(lambda: bc.fit_many(x, y, by=np.arange(900) // 30).table, 1)[0] / 30
    print(f"| a group of 30 rows, everything automatic | {each:.2f} s | | | | |")


if __name__ == "__main__":
    logging.getLogger("pymc").setLevel(logging.CRITICAL)
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (small, large, many, process, sampling, noise)}
    print("| Work | bayescurve | Peer | Peer's | Ratio | Goal |\n|---|---|---|---|---|---|")
    for name in sys.argv[1:] or parts:
        parts[name]()

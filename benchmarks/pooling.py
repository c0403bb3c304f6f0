"""Pooled groups: how often the population's band holds the truth, and the speed beside Bambi.

python benchmarks/pooling.py coverage [TABLES] [ENGINE]
python benchmarks/pooling.py speed
"""

import logging
import sys
import time

import numpy as np
import pandas as pd

import bayescurve as bc

X, DOSES = np.linspace(0, 9, 10), np.geomspace(0.1, 1000, 12)


def lines(rng, count, x=X):
    w = rng.multivariate_normal([10, 2], [[4, 0.7], [0.7, 0.25]], count)
    return w[:, 0] + x[:, None] * w[:, 1], 10 + 2 * x


def waves(rng, count, x=X):
    shape = np.sin(x / 1.5)[:, None]
    return rng.normal(0, 0.5, count) + shape * rng.normal(3, 0.6, count), 3 * shape[:, 0]


def saturations(rng, count, x=DOSES):
    shape = (x / (10 + x))[:, None]
    return rng.normal(5, 2, count) + shape * rng.normal(100, 10, count), 5 + 100 * shape[:, 0]


def decays(rng, count, x=X):
    a, tau = 5 * rng.lognormal(0, 0.3, count), 3 * rng.lognormal(0, 0.2, count)
    return a * np.exp(-x[:, None] / tau), 5 * np.exp(-x / 3)


# The curves, x, the number of groups, the noise, and the keywords.
CASES = {
    "5 lines": (lines, X, 5, 0.5, {"order": 1}),
    "12 lines, automatic": (lines, X, 12, 0.5, {}),
    "12 noisy lines, automatic": (lines, X, 12, 4.0, {}),
    "12 waves, automatic": (waves, X, 12, 0.3, {}),
    "8 saturations, automatic": (saturations, DOSES, 8, 2.0, {}),
    "10 decays, a law": (decays, X, 10, 0.15, {"law": "a*exp(-x/tau)"}),
}


def coverage(tables=200, engine="fast"):
    """Of 90% bands, at the rows' x: the population's, a new group's, and the first group's."""
    for name, (curves, x, count, noise, options) in CASES.items():
        hits = []
        for seed in range(int(tables)):
            rng = np.random.default_rng(seed)
            own, mean = curves(rng, count + 1)
            y = own[:, 1:] + rng.normal(0, noise, (len(x), count))
            fits = bc.fit_many(x, y, pool=True, engine=engine, draws=250, **options)
            pairs = (fits.population, mean), (fits.new_group, own[:, 0]), (fits[0], own[:, 1])
            bands = ((fit.predict(x, 0.9), truth) for fit, truth in pairs)
            hits.append([((b.curve_lower < t) & (t < b.curve_upper)).mean() for b, t in bands])
        shares, errors = 100 * np.mean(hits, 0), 100 * np.std(hits, 0) / np.sqrt(len(hits))
        print(
            f"{name}:", ", ".join(f"{s:.1f} ± {e:.1f}" for s, e in zip(shares, errors, strict=True))
        )


def speed():
    """The least bulk ESS of the mean, the spreads and the noise, over the seconds of one call."""
    import arviz as az
    import bambi as bmb

    logging.getLogger("pymc").setLevel(logging.ERROR)
    rng = np.random.default_rng(0)
    y = lines(rng, 50)[0] + rng.normal(0, 1, (len(X), 50))
    frame = pd.DataFrame(y).assign(x=X).melt("x", var_name="g", value_name="y").astype({"g": str})

    def ours(**options):
        fits = bc.fit_many("x", "y", by="g", data=frame, pool=True, **options)
        return fits.population.idata, ["w", "w0_sd", "w1_sd", "beta"]

    def bambi():
        model = bmb.Model("y ~ x + (x | g)", frame)
        idata = model.fit(chains=4, random_seed=0, progressbar=False, inference_method="nutpie")
        return idata, ["Intercept", "x", "1|g_sigma", "x|g_sigma", "sigma"]

    jobs = {"Bambi": bambi, "a line": lambda: ours(order=1, noise="gaussian"), "automatic": ours}
    for name, job in jobs.items():
        job()
        start = time.perf_counter()
        idata, names = job()
        seconds = time.perf_counter() - start
        least = az.summary(idata, var_names=names, round_to="none")["ess_bulk"].min()
        divergences = int(idata.sample_stats["diverging"].sum())
        print(f"{name}: {least / seconds:.0f} ESS/s in {seconds:.1f} s, {divergences} divergences")


if __name__ == "__main__":
    {"coverage": coverage, "speed": speed}[sys.argv[1]](*sys.argv[2:])

"""Laws beside lmfit and plain PyMC, in CPU time, after a first run of each.

python benchmarks/law_speed.py [one] [many] [nuts]
"""

import logging
import sys
import time
import warnings

import joblib
import lmfit
import numpy as np
from law_cases import CASES

import bayescurve as bc

ROWS = 24
GAUSSIAN = {"law": "logistic4", "noise": "gaussian"}  # the work that lmfit does


def timed(job, *args):
    start = time.process_time()
    result = job(*args)
    return time.process_time() - start, result


def by_lmfit(law, x, y):
    """Its own models and their guesses. The logistic is its step in ln x."""
    models = lmfit.models
    if law == "logistic4":
        shape, x = models.StepModel(form="logistic"), np.log(x)
    else:
        shape = {"decay": models.ExponentialModel, "gaussian": models.GaussianModel}[law]()
    level = models.ConstantModel()
    guess = shape.guess(y - y.min(), x=x) + level.make_params(c=y.min())
    if law == "logistic4":  # its guess is that of a rising step
        guess["amplitude"].value, guess["c"].value = y[-1] - y[0], y[0]
    return (shape + level).fit(y, guess, x=x)


def by_us(law, x, y, noise):
    return bc.fit(x, y, law=law, noise=noise, engine="fast").parameters


def one():
    for law in ("decay", "logistic4", "gaussian"):
        times = []
        for seed in range(21):
            x, y = CASES[law].simulate(ROWS, np.random.default_rng(seed))
            ours = [timed(by_us, law, x, y, noise)[0] for noise in ("auto", "gaussian")]
            with warnings.catch_warnings(action="ignore"):
                theirs = timed(lambda *own: by_lmfit(*own).conf_interval(), law, x, y)
            times.append((*ours, theirs[0]))
        auto, gaussian, theirs = 1e3 * np.median(times[1:], axis=0)
        print(f"{law}: {auto:.0f} ms, or {gaussian:.0f} ms with Gaussian noise", end="; ")
        print(f"lmfit's guess, fit and conf_interval {theirs:.0f} ms")


def many(count=1000):
    case, rng = CASES["logistic4"], np.random.default_rng(0)
    x = np.repeat(case.design(ROWS // 2), 2)
    ec50, slope = 10 ** rng.uniform(-7.5, -5.5, count), rng.uniform(0.7, 2, count)
    y = case.function(x[:, None], 5, 100, ec50, slope) + rng.normal(0, case.noise, (ROWS, count))
    bc.fit_many(x, y[:, :5], law="logistic4")[0].summary()
    with joblib.parallel_config("sequential"):  # the time of other processes would go uncounted
        ours, table = timed(lambda: bc.fit_many(x, y, law="logistic4").table)
    gaussian = timed(lambda: bc.fit_many(x, y, **GAUSSIAN).table)[0]
    theirs = timed(lambda: [by_lmfit("logistic4", x, own) for own in y.T])[0]
    covered = np.mean((table["ec50_lower"] < ec50) & (ec50 < table["ec50_upper"]))
    print(f"{count} curves: {ours:.2f} s, or {gaussian:.2f} s with Gaussian noise", end="; ")
    print(f"lmfit's guess and fit {theirs:.2f} s")
    print(f"The intervals of the EC50 cover {covered:.1%}")


def plain_model(law, x, y):
    """As one writes it by hand, with sensible priors."""
    import pymc as pm

    with pm.Model() as model:
        if law == "decay":
            tau = pm.LogNormal("tau", np.log(3), 3)
            mean = pm.Normal("amplitude", 0, 50) * pm.math.exp(-x / tau)
            mean += pm.Normal("baseline", 0, 50)
        elif law == "michaelis_menten":
            mean = pm.Normal("Vmax", 0, 1000) * x / (pm.LogNormal("Km", np.log(0.15), 3) + x)
        else:
            bottom, top = pm.Normal("bottom", 0, 500), pm.Normal("top", 0, 500)
            ec50, slope = pm.LogNormal("ec50", np.log(3e-7), 3), pm.LogNormal("slope", 0, 1)
            mean = bottom + (top - bottom) / (1 + (x / ec50) ** slope)
        pm.Normal("y", mean, pm.HalfNormal("sd", y.std()), observed=y)
    return model


def nuts():
    import arviz as az
    import nutpie
    import pymc as pm

    logging.getLogger("pymc").setLevel(logging.ERROR)
    for law in ("decay", "michaelis_menten", "logistic4"):
        x, y = CASES[law].simulate(ROWS, np.random.default_rng(0))
        model, names = plain_model(law, x, y), list(CASES[law].truth)
        compiled = nutpie.compile_pymc_model(model)
        runs = {
            "bayescurve": lambda seed, x=x, y=y, law=law: bc.fit(x, y, law=law, seed=seed),
            "pm.sample": lambda seed, model=model: pm.sample(
                model=model,
                chains=4,
                random_seed=seed,
                progressbar=False,
                compute_convergence_checks=False,
            ),
            "nutpie, compiled beforehand": lambda seed, compiled=compiled: nutpie.sample(
                compiled, chains=4, draws=1000, seed=seed, progress_bar=False
            ),
        }
        rates = []
        for name, run in runs.items():
            found = []
            for seed in range(4):
                seconds, result = timed(run, seed)
                ess = az.ess(getattr(result, "idata", result), var_names=names)
                found.append(min(float(ess[own]) for own in names) / seconds)
            rates.append(f"{name} {np.median(found[1:]):,.0f}")
        print(f"{law}, least effective draws a second: {'; '.join(rates)}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("one", "many", "nuts"):
        {"one": one, "many": many, "nuts": nuts}[name]()

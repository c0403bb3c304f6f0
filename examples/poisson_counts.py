"""Counts whose log rate is a smooth curve: `bc.polynomial` inside a PyMC model of your own."""

import numpy as np
import pymc as pm

import bayescurve as bc


def true_rate(year):
    return 4 + 20 * np.exp(-(((year - 2008) / 9) ** 2))


def sample_rates(year, count, new_year):
    """The posterior, and draws of the rate in each new year."""
    with pm.Model():
        log_rate = bc.polynomial("log_rate", year, 6)
        pm.Poisson("count", pm.math.exp(log_rate), observed=count, shape=log_rate.shape)
        idata = pm.sample(chains=2, random_seed=0, progressbar=False)

        pm.set_data({"log_rate_x": new_year})
        new = pm.compute_deterministics(idata.posterior, var_names=["log_rate"], progressbar=False)
    return idata, np.exp(new["log_rate"].to_numpy().reshape(-1, len(new_year)))


def simulate():
    year = np.arange(1985.0, 2025.0)
    return year, np.random.default_rng(0).poisson(true_rate(year))


if __name__ == "__main__":
    new_year = np.array([1990.5, 2000.5, 2008.5, 2020.5])
    _, rates = sample_rates(*simulate(), new_year)
    print("  year   rate   95% interval   truth")
    for year, draws in zip(new_year, rates.T, strict=True):
        estimate, lower, upper = np.quantile(draws, [0.5, 0.025, 0.975])
        print(f"{year:6.1f} {estimate:6.1f} {lower:6.1f} to {upper:4.1f} {true_rate(year):7.1f}")

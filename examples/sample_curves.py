"""Draw whole curves from the posterior, to answer a question that has no method of its own."""

from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd

import bayescurve as bc

standards = pd.read_csv(Path(__file__).with_name("calibration.csv"), comment="#")
fit = bc.fit("Concentration (mg/L)", "Absorbance (AU)", data=standards)
print(az.summary(fit.idata, var_names=["alpha", "beta"], kind="diagnostics"))

# How far does the response at 10 mg/L fall below the straight line through 0 and 1 mg/L?
blank, low, top = fit.curve_draws([0, 1, 10]).T
shortfall = 1 - (top - blank) / (10 * (low - blank))
lower, median, upper = np.quantile(shortfall, [0.025, 0.5, 0.975])
print(f"Shortfall: {median:.1%}, with 95% between {lower:.1%} and {upper:.1%}")

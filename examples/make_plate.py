"""Write plate.csv: a simulated dose-response series in duplicate, with an EC50 of 0.2 µM."""

from pathlib import Path

import numpy as np

dose = np.repeat([0, *(100 / 4.0 ** np.arange(9, -1, -1))], 2)
activity = 100 / (1 + (dose / 0.2) ** 1.1) + np.random.default_rng(0).normal(0, 3, len(dose))
rows = [f"{x:.4g},{y:.1f}" for x, y in zip(dose, activity, strict=True)]
Path(__file__).with_name("plate.csv").write_text("\n".join(["Dose (uM),Activity (%)", *rows, ""]))

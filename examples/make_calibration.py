"""Simulate calibration.csv and samples.csv: copper by flame atomic absorption.

Absorbance follows Beer's law at first and bends below it as the concentration rises. Nine
standards are read four times each, and five samples once.
"""

from pathlib import Path

import numpy as np

STANDARDS = [0, 0.5, 1, 2, 3, 4, 6, 8, 10]  # mg/L
REPLICATES = 4
SAMPLES = {"tap": 0.35, "well": 1.6, "river": 2.7, "boiler": 5.2, "rinse tank": 8.9}  # mg/L
NOISE = 0.002

rng = np.random.default_rng(1)


def reading(concentration):
    absorbance = 0.004 + 0.092 * concentration - 0.0014 * concentration**2
    return f"{absorbance + rng.normal(0, NOISE):.4f}"


standards = [
    "# Copper by flame atomic absorption at 324.8 nm, simulated by make_calibration.py",
    "Standard,Concentration (mg/L),Absorbance (AU)",
    *(
        f"S{number},{concentration:.1f},{reading(concentration)}"
        for number, concentration in enumerate(STANDARDS)
        for _ in range(REPLICATES)
    ),
]
samples = ["Sample,Absorbance (AU)", *(f"{name},{reading(c)}" for name, c in SAMPLES.items())]

for name, lines in {"calibration.csv": standards, "samples.csv": samples}.items():
    Path(__file__).with_name(name).write_text("\n".join(lines) + "\n", newline="\n")

"""The prior odds of all that `basis="auto"` and `noise="auto"` weigh."""

# The probability of each kind of curve. Four are polynomials on an axis that is stretched there.
CURVES = {
    "polynomial": 0.6,
    "start": 0.08,
    "growing": 0.03,
    "end": 0.03,
    "ends": 0.01,
    "inside": 0.06,
    "features": 0.1,
    "ripples": 0.02,
    "cycle": 0.023,
    "folded": 0.002,
    "damped": 0.007,
    "struck": 0.003,
    "tones": 0.005,
    "jump": 0.01,
    "spline": 0.01,
    "pieces": 0.01,
}
# The shares of the shapes of a feature, and the chance of each feature that another follows.
FEATURES = {"peak": 0.3, "tailed peak": 0.15, "step": 0.35, "kink": 0.2}
FURTHER_FEATURE = 0.3
FURTHER_KNOT = 0.8  # the same for the knots of a curve in pieces
FURTHER_TONE = 0.6  # and for cycles of unrelated periods, beyond two
# An axis gains this power of the ratio by which it evens out the steps between the readings.
SPACING_POWER = 3.0
# The odds of each departure from Gaussian noise. Those of a combination multiply.
NOISES = {
    "robust": 0.08,
    "skewed": 0.01,
    "proportional": 0.05,
    "counting": 0.03,
    "varying": 0.01,
    "correlated": 0.01,
}
# Noise with a long memory hides the level of the curve, which could then serve as its size alone.
NEVER_TOGETHER = [{"proportional", "correlated"}, {"counting", "correlated"}]
# The odds of a curve for ln y. It changes what the coefficients mean, so it must win decisively.
LOG_SCALE = 1e-4

import numpy as np
from scipy import optimize

from bayescurve.models.engines.newton import maximise


def test_the_peak_and_the_curvature_are_rosenbrocks():
    at, curvature = maximise(lambda points: -optimize.rosen(points.T), 3, 1e-10, most_steps=100)
    np.testing.assert_allclose(at, 1, atol=5e-3)
    np.testing.assert_allclose(curvature, optimize.rosen_hess(at), rtol=0.01, atol=0.5)

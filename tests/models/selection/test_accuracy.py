"""The default fit, with no options: quick versions of the long runs in benchmarks/."""

import accuracy
import calibration
import numpy as np
import pandas as pd
import pytest
from numpy.polynomial import chebyshev

import bayescurve as bc


@pytest.mark.long
def test_beats_least_squares_and_covers():
    methods = {"peer": accuracy.least_squares, "ours": lambda *d: accuracy.ours(*d, engine="exact")}
    scores = accuracy.summarise(accuracy.run(methods, accuracy.FUNCTIONS["held-out"], 3)).loc[
        "ours"
    ]
    # Over 180 data sets the ratio has a standard error near 0.04, and a coverage near 0.01.
    assert scores["squared error"] < 0.6 + 0.04
    assert scores["by setting"] < 0.6
    assert 0.87 < scores["curve coverage"] < 0.93
    assert 0.87 < scores["reading coverage"] < 0.93


@pytest.mark.parametrize("order", range(6))
def test_a_true_polynomial_gets_its_order(order):
    rng, found = np.random.default_rng(order), []
    for _ in range(20):
        x, w = rng.uniform(-1, 1, 40), np.append(rng.normal(size=order), rng.choice([-1, 1]))
        y = chebyshev.chebval(x, w) + 0.1 * rng.standard_normal(40)
        found.append(bc.fit(x, y, engine="exact").order)
    assert found.count(order) >= 18


@pytest.mark.parametrize("engine", ["exact", "nuts"])
def test_bishops_points_get_order_three(bishop, engine):
    assert bc.fit(*bishop, engine=engine).order == 3


@pytest.mark.parametrize("engine", ["exact", "nuts"])
@pytest.mark.parametrize(("name", "order"), [("Norris", 1), ("Pontius", 2), ("Wampler1", 5)])
def test_nist_sets_get_their_order(shared, name, order, engine):
    data = pd.read_csv(shared / "nist" / f"{name}.csv")
    assert bc.fit("x", "y", data=data, engine=engine).order == order


def test_doubt_about_the_order_does_not_ruin_the_extrapolation_of_a_line():
    rng, x, ratios = np.random.default_rng(0), np.linspace(0, 1, 20), []
    for _ in range(20):
        y = x + 0.05 * rng.standard_normal(20)
        rows = [bc.fit(x, y, order=order, engine="exact").predict(1.25) for order in ("auto", 1)]
        ratios.append(np.divide(*((row.curve_upper - row.curve_lower)[0] for row in rows)))
    assert np.median(ratios) <= 2.5


@pytest.mark.parametrize("engine", ["exact", "nuts"])
@pytest.mark.parametrize(("signal", "noise"), [(1, 1e-10), (1, 1e-6), (1, 1e-2), (1, 1), (0, 1)])
def test_the_noise_is_recovered(engine, signal, noise):
    x, errors = np.linspace(0, 1, 200), noise * np.random.default_rng(0).standard_normal(200)
    fit = bc.fit(x, signal * np.sin(5 * x) + errors, engine=engine)
    assert fit.noise_sd == pytest.approx(errors.std(), rel=0.05)


@pytest.mark.parametrize("seed", range(20))
def test_nuts_matches_the_exact_engine(seed):
    z, divergences = calibration.against_exact(seed)
    assert z < 4.5
    assert divergences == 0


@pytest.mark.long
@pytest.mark.parametrize(("engine", "simulations"), [("exact", 400), ("nuts", 40)])
def test_simulation_based_calibration(engine, simulations):
    assert calibration.uniformity(simulations, engine).min() > 1e-4


def test_calibration_rejects_a_wrong_posterior():
    assert calibration.uniformity(100, "exact", wrong=True).min() < 1e-4

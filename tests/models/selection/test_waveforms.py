"""Waveforms that repeat many times and are too sharp for a few harmonics."""

import numpy as np
import pytest

import bayescurve as bc

rng = np.random.default_rng

WAVES = {
    "square": lambda p: 1.0 * (p < 0.3),
    "sawtooth": lambda p: p,
    "spikes": lambda p: np.exp(-(((p - 0.5) / 0.02) ** 2) / 2),
    "relaxation": lambda p: np.exp(-p / 0.2),
}
PERIOD = 0.3155


def wave(name, x):
    return WAVES[name]((x / PERIOD + 0.13) % 1) + 0.02 * x


def assert_follows(found, x, curve, noise, terms):
    assert found.alternatives.curve[0] == "cycle in pieces"
    bands = found.predict(x)
    assert np.mean((bands.estimate - curve) ** 2) < 3 * noise**2 * terms / len(x)
    return bands


@pytest.mark.parametrize("name", WAVES)
def test_a_waveform_is_found_written_and_saved(name, tmp_path):
    x = np.linspace(0, 10, 1000)
    found = bc.fit(x, rng(0).normal(curve := wave(name, x), 0.03), engine="fast", noise="gaussian")
    bands = assert_follows(found, x, curve, 0.03, 25 if name == "spikes" else 12)
    names = vars(np) | {"x": x, "A2": x, "INT": np.floor, "TANH": np.tanh}
    for language in ("python", "c", "spreadsheet"):
        values = eval(found.equation(language).replace("^", "**").removeprefix("="), names)
        assert (abs(values - bands.estimate) <= bands.curve_err).all()
    fine = np.linspace(1, 3, 400_001)
    area = found.integral(1, 3).iloc[0]
    assert abs(area.estimate - np.trapezoid(wave(name, fine), fine)) < 4.5 * area.err
    found.save(tmp_path / "fit.nc")
    assert bc.load(tmp_path / "fit.nc").predict(x).equals(bands)


@pytest.mark.parametrize("period", [None, pytest.param(PERIOD, marks=pytest.mark.long)])
def test_a_square_wave_with_outliers_and_its_edges(period):
    x = np.linspace(0, 10, 700)
    y = rng(1).normal(curve := wave("square", x), 0.03)
    y[rng(2).choice(700, 12)] += 3
    found = bc.fit(x, y, engine="fast", period=period)
    assert found.noise == "robust"
    assert_follows(found, x, curve, 0.03, 8)
    edges = found.solve(0.6, readings=None).head(2)
    assert (abs(edges.estimate - PERIOD * np.array([0.17, 0.87])) < x[1] / 4).all()


@pytest.mark.long
def test_a_waveform_among_many_rows():
    x = np.linspace(0, 10, 30_000)
    found = bc.fit(x, rng(0).normal(wave("sawtooth", x), 0.03), engine="fast")
    at = PERIOD * (np.arange(30) + np.linspace(0, 0.8, 30))
    bands = found.predict(at)
    assert (abs(bands.estimate - wave("sawtooth", at)) < 5 * bands.curve_err).all()
    assert bands.curve_err.max() < 0.03 * np.sqrt(40 / len(x))


def test_a_sine_stays_a_plain_cycle():
    x = np.linspace(0, 10, 500)
    found = bc.fit(x, rng(0).normal(np.sin(9 * x), 0.05), engine="fast")
    assert found.alternatives.curve[0].startswith("cycle")
    assert found.alternatives.query("curve == 'cycle in pieces'").probability.sum() < 0.01


def test_the_tips_of_a_triangle_wave_are_not_rounded_off():
    x = np.arange(1500.0)
    found = bc.fit(x, rng(0).normal(4 * abs(x / 45.3 % 1 - 0.5), 0.1), engine="fast")
    tip = found.predict(45.3 * 16).iloc[0]
    assert abs(tip.estimate - 2) < 4.5 * tip.curve_err


def test_a_forecast_allows_for_the_doubt_about_the_period():
    x = np.arange(1000.0)
    curve = 1.0 * ((x + 3.5) / 37.386 % 1 < 0.5)
    bands = bc.fit(x[:200], rng(3).normal(curve[:200], 0.05), engine="fast").predict(x)
    assert np.mean((curve < bands.curve_lower - 0.5) | (curve > bands.curve_upper + 0.5)) < 0.02


@pytest.mark.parametrize(
    "steps",
    [
        [20, 61, 85, 140, 171, 230, 262],
        pytest.param(np.arange(34, 300, 37.3), marks=pytest.mark.long),
    ],
)
def test_a_staircase_is_monotone_already(steps):
    x = np.arange(300.0)
    y = rng(0).normal(curve := np.searchsorted(steps, x), 0.1)
    found = bc.fit(x, y, engine="fast", noise="gaussian", monotone="increasing")
    assert np.mean((found.predict(x).estimate - curve) ** 2) < 3 * 0.1**2 * 12 / len(x)
    assert np.diff(found.predict(np.linspace(0, 299, 2000)).estimate).min() > -1e-3


def test_a_spike_in_one_row_of_every_cycle_is_foreseen():
    x = np.arange(480.0)
    found = bc.fit(x, rng(0).normal(5 + 3 * (x % 24 == 7), 0.1), engine="fast")
    bands = found.predict([487, 490])
    assert (abs(bands.estimate - [8, 5]) < 4.5 * bands.curve_err).all()
    assert bands.curve_err[1] < 0.1


@pytest.mark.parametrize(
    ("name", "turns", "n"), [("square", 4.3, 38), ("square", 3.4, 30), ("sawtooth", 3.4, 120)]
)
def test_a_waveform_among_few_rows_is_flat_or_straight_between_them(name, turns, n):
    x, fine = (np.linspace(0, turns * PERIOD, count) for count in (n, 1001))
    found = bc.fit(x, rng(0).normal(wave(name, x), 0.03), engine="fast")
    bands = found.predict(fine)
    assert found.alternatives.curve[0] == "cycle in pieces"
    assert np.mean(abs(bands.estimate - wave(name, fine)) < 4.5 * bands.curve_err) > 0.95

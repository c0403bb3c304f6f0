"""Cycles of unrelated periods, with no options: beats, tides and hum."""

import numpy as np
import pytest
from scipy import signal, stats

import bayescurve as bc
from bayescurve.models.curves.tones import Tones

rng = np.random.default_rng

BEATS = {3.1: 1.0, 3.45: 0.8}
TIDE = {12.42: 1.0, 12.0: 0.35, 23.93: 0.25, 25.82: 0.2}


def chord(x, amplitudes):
    return 2 + sum(a * np.sin(2 * np.pi * x / period + a) for period, a in amplitudes.items())


def with_memory(e, rho):
    return signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], e)


def assert_is_honest(found, x, curve, terms):
    """Its errors, in units of its own band, are those of a fit with so many terms."""
    bands = found.predict(x)
    score = np.mean(((bands.estimate - curve) / bands.curve_err) ** 2)
    assert score < stats.chi2.isf(1e-4, terms) / terms
    return bands


@pytest.mark.parametrize("engine", ["fast", "nuts"])
def test_beats_are_found_written_and_saved(engine, tmp_path):
    x = np.linspace(1000, 1100, 300)
    found = bc.fit(x, rng(0).normal(curve := chord(x, BEATS), 0.2), engine=engine)
    assert tuple(found.alternatives.iloc[0, :2]) == ("sum of cycles", "gaussian")
    assert all(check.passed for check in found.checks)
    bands = assert_is_honest(found, x, curve, 7)
    assert np.mean(bands.curve_err**2) == pytest.approx(0.2**2 * 9 / 300, rel=0.4)
    np.testing.assert_allclose(found._fitted.curve.periods, list(BEATS), rtol=2e-3)
    names = vars(np) | {"x": x, "A2": x, "PI": lambda: np.pi, "COS": np.cos, "SIN": np.sin}
    for language in ("python", "c", "spreadsheet"):
        values = eval(found.equation(language).replace("^", "**").removeprefix("="), names)
        assert (abs(values - bands.estimate) <= bands.curve_err).all()
    found.save(tmp_path / "fit.nc")
    assert bc.load(tmp_path / "fit.nc").predict(x).equals(bands)


@pytest.mark.long
def test_the_band_allows_for_the_doubt_about_the_periods():
    """That doubt doubles the variance at the ends, so a band without it would cover 75% there."""
    x, scores = np.linspace(0, 60, 120), []
    for seed in range(40):
        y = rng(seed).normal(curve := chord(x, {3.1: 1, 7.3: 0.7}), 0.2)
        bands = bc.fit(x, y, engine="exact").predict(x[[0, -1]])
        scores += list((bands.estimate - curve[[0, -1]]) / bands.curve_err)
    assert np.mean(np.square(scores)) < 1 + 3 * np.sqrt(2 / len(scores))


@pytest.mark.long
@pytest.mark.parametrize("door", ["fit", "stream"])
@pytest.mark.parametrize("noise", ["gaussian", "robust", "correlated"])
def test_a_long_record_of_tides(noise, door):
    x, e = np.arange(8760.0), rng(1).normal(0, 0.1, 8760)
    e = with_memory(e, 0.9) if noise == "correlated" else e
    y = (curve := chord(x, TIDE)) + e + 3 * (noise == "robust") * (x % 47 == 3)
    blocks = zip(np.array_split(x, 3), np.array_split(y, 3), strict=True)
    found = bc.fit(x, y, engine="fast") if door == "fit" else bc.fit_stream(blocks, engine="fast")
    assert found.noise == noise
    np.testing.assert_allclose(found._fitted.curve.periods, list(TIDE), rtol=4e-4)
    bands = assert_is_honest(found, x, curve, 5 if noise == "correlated" else 13)

    # Least squares that knows the noise, with the same 17 terms.
    u, waves = x / 4380 - 1, np.exp(2j * np.pi * x / np.array(list(TIDE))[:, None])
    table = np.vstack([u**0, waves.real, waves.imag, u * waves.real, u * waves.imag])
    white = signal.lfilter([1, -0.9], [0.19**0.5], table) if noise == "correlated" else table
    variance = 0.1**2 * np.trace(np.linalg.solve(white @ white.T, table @ table.T)) / len(x)
    assert np.mean(bands.curve_err**2) == pytest.approx(variance, rel=0.3)


@pytest.mark.long
def test_wandering_noise_is_no_chord():
    x = np.linspace(0, 1, 200)
    for seed in range(3):
        found = bc.fit(x, x + with_memory(rng(seed).normal(0, 0.2, 200), 0.9), engine="fast")
        assert found.alternatives.query("curve == 'sum of cycles'").probability.sum() < 0.1


def test_retuning_keeps_the_curve_and_finds_the_periods():
    x = np.linspace(1000, 1100, 500)
    near = Tones(1000.0, 1100.0, 2, None, (3.102, 3.447))
    w = np.linalg.lstsq(near.columns(x), chord(x, BEATS))[0]
    curve, retuned = near.retuned(w)
    np.testing.assert_allclose(curve.periods, list(BEATS), rtol=5e-5)
    np.testing.assert_allclose(curve.columns(x) @ retuned, chord(x, BEATS), atol=0.01)


@pytest.mark.parametrize("amplitudes", [{3.1: 1.0}, BEATS])
def test_the_rounded_equation_passes_its_check_at_a_fixed_point(amplitudes):
    x = np.linspace(0, 100, 300)
    curve = chord(x, amplitudes)
    found = bc.fit(x, rng(0).normal(curve, 0.1), through=(0, curve[0]), engine="fast")
    assert next(own for own in found.checks if own.name == "equation").passed
    assert eval(found.equation(), vars(np) | {"x": 0.0}) == pytest.approx(curve[0], abs=1e-4)

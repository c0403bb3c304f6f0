"""What instruments record, with no options: pulses, staircases, ringdowns and counts."""

import numpy as np
import pandas as pd
import pytest

import bayescurve as bc

rng = np.random.default_rng

PIECES = {
    "a pulse": lambda x: 1.0 * (abs(x - 4.5) < 0.5),
    "a square wave": lambda x: np.sign(np.sin(np.pi * (x + 0.4))),
    "steps up and down": lambda x: 5 - abs(x // 0.92 - 5),
    "a sawtooth": lambda x: (x + 1) % 2.3,
}


def fit(x, y, **options):
    return bc.fit(x, y, engine="fast", **options)


def assert_follows(found, x, curve, noise, terms):
    """With no more than three times the squared error of a fit that knows the terms."""
    bands = found.predict(x)
    assert np.mean((bands.estimate - curve) ** 2) < 3 * noise**2 * terms / len(x)
    assert (abs(bands.estimate - curve) < 5 * bands.curve_err).all()
    return bands


def assert_is_written_and_saved(found, x, bands, path):
    names = vars(np) | {"x": x, "A2": x, "PI": lambda: np.pi, "INT": np.floor}
    names |= {name.upper(): names[name] for name in ("exp", "tanh", "abs", "cos", "sin")}
    for language in ("python", "c", "spreadsheet"):
        values = eval(found.equation(language).replace("^", "**").removeprefix("="), names)
        assert (abs(values - bands.estimate) <= bands.curve_err).all()
    found.save(path)
    pd.testing.assert_frame_equal(bc.load(path).predict(x), bands)


@pytest.mark.parametrize("name", PIECES)
def test_a_curve_in_pieces_is_no_noise(name, tmp_path):
    x = np.linspace(0, 10, 200)
    curve = PIECES[name](x)
    found = fit(x, rng(2).normal(curve, 0.04))
    assert found.noise == "gaussian"
    bands = assert_follows(found, x, curve, 0.04, 4 + (abs(np.diff(curve)) > 0.5).sum())
    assert_is_written_and_saved(found, x, bands, tmp_path / "fit.nc")


def test_the_edges_and_the_area_of_a_pulse():
    x = np.linspace(0, 10, 200)
    found = bc.fit(x, rng(1).normal(PIECES["a pulse"](x), 0.05))
    edges, area = found.solve(0.5).query("probability > 0.5"), found.integral(0, 10).iloc[0]
    np.testing.assert_allclose(edges.estimate, [4, 5], atol=x[1])
    assert abs(area.estimate - 1) < 4.5 * area.err
    assert area.err == pytest.approx(np.hypot(x[1] / 6**0.5, 0.5 / 200**0.5), rel=0.25)


@pytest.mark.parametrize("n", [1500, pytest.param(30_000, marks=pytest.mark.long)])
def test_pulses_among_many_rows_and_outliers(n):
    x = np.linspace(0, 10, n)
    curve = PIECES["a square wave"](x)
    y = rng(3).normal(curve, 0.05)
    y[17::97] += 4
    miss = abs(fit(x, y).predict(x).estimate - curve)
    assert np.quantile(miss, 0.99) < 0.03


@pytest.mark.parametrize("phase", [0, 1.5])
def test_nothing_rings_before_the_trigger(phase, tmp_path):
    x = np.linspace(-0.5, 10, 600)
    curve = (x > 0) * np.exp(-x / 2) * np.sin(6 * np.pi * x + phase)
    found = fit(x, rng(0).normal(curve, 0.02))
    assert found.alternatives.curve[0].endswith("after a trigger")
    bands = assert_follows(found, x, curve, 0.02, 7)
    assert_is_written_and_saved(found, x, bands, tmp_path / "fit.nc")


def test_a_ringdown_that_dies_early():
    x = np.linspace(0, 10, 1000)
    curve = np.exp(-x / 0.25) * np.cos(16 * np.pi * x)
    assert_follows(fit(x, rng(0).normal(curve, 0.01)), x, curve, 0.01, 7)


def test_a_decay_to_a_detection_limit_is_no_cycle():
    x = np.linspace(0, 10, 40)
    y = np.maximum(100 * np.exp(-x) * rng(2).normal(1, 0.05, 40), 1).round(2)
    assert "cycle" not in fit(x, y).alternatives.curve[0]


@pytest.mark.parametrize("seed", [1, 2])
def test_both_branches_of_a_zener_diode(seed):
    x = np.linspace(-5.5, 0.8, 200)
    curve = np.exp((x - 0.6) / 0.05) - np.exp((-x - 5.3) / 0.06)
    ends = fit(x, rng(seed).normal(curve, 0.01)).predict(x[[0, -1]])
    np.testing.assert_allclose(ends.estimate, curve[[0, -1]], rtol=0.01)


@pytest.mark.long
def test_seven_standards_over_decades_show_their_proportional_noise():
    x, seeds = np.array([1, 5, 10, 50, 100, 500, 1000.0]), range(30)
    tops = (fit(x, 50 * x * rng(seed).normal(1, 0.03, 7)).predict([1000]) for seed in seeds)
    covered = sum(
        (own.curve_lower < 50_000).item() & (own.curve_upper > 50_000).item() for own in tops
    )
    assert covered >= 23  # even noise covers 10, and a true rate of 90% falls short once in 130


@pytest.mark.parametrize("engine", ["fast", "nuts"])
def test_counts_have_the_noise_of_counts(engine):
    x = np.linspace(0, 10, 400)
    curve = 10 + 3000 * np.exp(-x / 1.5)
    found = bc.fit(x, rng(4).poisson(curve), engine=engine)
    assert found.noise == "counting"
    bands = found.predict(x[20::40])
    scatter = np.sqrt(bands.obs_err**2 - bands.curve_err**2)
    np.testing.assert_allclose(scatter, np.sqrt(curve[20::40]), rtol=0.25)


@pytest.mark.parametrize(("rise", "noise"), [(5, 0.05), (15, 0.1)])
def test_the_staircase_of_a_rounded_ramp_is_no_cycle(rise, noise):
    x = np.linspace(0, 1, 300)
    bands = fit(x, rng(0).normal(20.6 + rise * x, noise).round()).predict(x)
    assert abs(bands.estimate - 20.6 - rise * x).max() < 0.15  # the steps reach 0.5
    assert (abs(bands.estimate - 20.6 - rise * x) < 4.5 * bands.curve_err).all()


@pytest.mark.long
@pytest.mark.parametrize("step", [0.5, 1 / 16, 5 / 1024])
def test_nor_is_that_of_a_converter_a_curve_in_pieces(step):
    x = np.linspace(0, 10, 200)
    line = 20 + step * x
    bands = fit(x, ((rng(0).normal(line, 0.06 * step) / step).round() * step).round(4)).predict(x)
    assert abs(bands.estimate - line).max() < 0.15 * step
    assert (abs(bands.estimate - line) < 4.5 * bands.curve_err).all()


def test_equal_replicates_show_no_converter():
    x, y = np.repeat([1, 2, 3, 4, 5.0], 3), np.repeat([12, 25, 37, 49, 62.0], 3)
    assert fit(x, y).noise_sd < 1  # a step of 12 would make it 3.5


@pytest.mark.parametrize(
    ("n", "noise"),
    [
        (200, 0.04),
        *(pytest.param(*own, marks=pytest.mark.long) for own in [(200, 0.001), (1500, 0.04)]),
    ],
)
def test_the_corners_of_a_broken_line(n, noise):
    x, scores = np.linspace(0, 10, n), []
    curve = np.interp(x, np.arange(11.0), [0, 2, 0, 3, 1, 3.5, 0, 2, 0.5, 3, 0])
    for seed in range(3):
        found = fit(x, rng(seed).normal(curve, noise))
        assert_follows(found, x, curve, noise, 22)
        corners = found.extrema()
        scores += list((corners.estimate - np.arange(1, 10)) / corners.err)
    assert 0.5 < np.sqrt(np.mean(np.square(scores))) < 1.6  # of 27 normal scores, 1 ± 0.14


@pytest.mark.parametrize(
    ("shape", "terms"),
    [
        (lambda x: abs(np.sin(x)), 23),
        (lambda x: np.sin(1.3 * x) + (abs(x - 4.5) < 0.6) + (abs(x - 8) < 0.3), 14),
    ],
    ids=["rectified", "pulses on a wave"],
)
def test_pieces_that_are_no_cubics(shape, terms, tmp_path):
    x = np.linspace(0, 10, 200)
    found = fit(x, rng(1).normal(shape(x), 0.02))
    bands = assert_follows(found, x, shape(x), 0.02, terms)
    assert_is_written_and_saved(found, x, bands, tmp_path / "fit.nc")


def test_the_crossings_and_the_tips_of_an_uneven_sawtooth():
    x, drops = np.linspace(0, 10, 200), np.array([1.3, 3.2, 5.9, 8.2])
    starts = np.append(-1, drops)
    found = fit(x, rng(2).normal(x - starts[np.searchsorted(drops, x)], 0.04))
    roots, tips = found.solve(1.45), found.extrema()
    assert (roots.probability > 0.99).all()
    np.testing.assert_allclose(roots.estimate[::2], starts + 1.45, atol=0.03)
    np.testing.assert_allclose(roots.err[::2], 0.04, rtol=0.25)  # the noise over a slope of 1
    assert tips.kind.tolist() == ["maximum", "minimum"] * 4
    for table in roots[1::2], tips[::2], tips[1::2]:
        np.testing.assert_allclose(table.estimate, drops, atol=x[1] / 2 + 0.001)
        np.testing.assert_allclose(table.upper - table.lower, 0.95 * x[1], rtol=0.05)


@pytest.mark.long
def test_a_trigger_may_lie_anywhere_between_two_rows():
    x = np.linspace(-0.5, 10, 600)
    curve = (x > 0) * np.exp(-x / 2) * np.sin(6 * np.pi * x + 1.5)
    edge = fit(x, rng(0).normal(curve, 0.02)).solve(0.5).iloc[0]
    before, after = x[x < 0][-1], x[x > 0][0]
    assert before < edge.lower < edge.upper < after
    assert edge.upper - edge.lower > 0.4 * (after - before)


@pytest.mark.parametrize(("start", "rate", "frequency"), [(1, 0.5, 1), (3, 1, 2), (5, 2, 1.5)])
def test_a_step_response_that_rings(start, rate, frequency):
    x = np.linspace(0, 10, 600)
    t = x - start
    curve = (t > 0) * (1 - np.exp(-rate * t) * np.cos(2 * np.pi * frequency * t))
    found = fit(x, rng(0).normal(curve, 0.01))
    assert found.alternatives.curve[0].endswith("after a trigger")
    assert_follows(found, x, curve, 0.01, 8)


def ringing(x, start, rate, frequency):
    t = np.maximum(x - start, 0)
    return 1 - np.exp(-rate * t) * (
        np.cos(frequency * t) + rate / frequency * np.sin(frequency * t)
    )


@pytest.mark.parametrize(("rate", "frequency"), [(0.5, 6), (1.5, 8)])
def test_a_precise_ringdown_is_no_row_of_peaks(rate, frequency):
    x = np.linspace(0, 10, 400)
    curve = ringing(x, 0, rate, frequency)
    found = fit(x, rng(0).normal(curve, 0.002), noise="gaussian")
    assert found.alternatives.curve[0] == "fading cycle"
    assert_follows(found, x, curve, 0.002, 6)


@pytest.mark.long
@pytest.mark.parametrize("start", [0, 1.03])
def test_fast_ringing_among_many_rows(start):
    x = np.linspace(0, 10, 20_000)
    curve = ringing(x, start, 4, 100)
    found = fit(x, rng(0).normal(curve, 0.05), noise="gaussian")
    assert_follows(found, x[::10], curve[::10], 0.05 / 10**0.5, 8)

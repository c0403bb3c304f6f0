"""The doubt about where a jump or a corner lies, which the rows do not show."""

import numpy as np
import pytest
from scipy import stats

import bayescurve as bc
from bayescurve.models.selection.quantiles import LEVELS, quantiles

rng = np.random.default_rng


def fit(x, y):
    return bc.fit(x, y, engine="fast", noise="gaussian")


def test_the_apex_of_a_v_has_the_error_of_two_lines_that_cross():
    x, apex = np.linspace(0, 10, 60), 4.1
    found = fit(x, rng(0).normal(abs(x - apex), 0.03)).extrema().iloc[0]
    # Least squares on a line, the kink and its derivative in the place; a cubic adds to that.
    slopes = np.c_[np.vander(x, 2), abs(x - apex), np.sign(x - apex)]
    least = 0.03 * np.linalg.inv(slopes.T @ slopes)[-1, -1] ** 0.5
    assert 0.7 * least < found.err < 3 * least
    assert abs(found.estimate - apex) < 4 * found.err


@pytest.mark.parametrize("seed", range(4))
def test_a_jump_may_lie_anywhere_between_its_two_rows(seed):
    x = np.arange(50.0)
    found = fit(x, rng(seed).normal(x > 20.5, 0.02)).solve(0.5, readings=None).iloc[0]
    assert found.lower < 20.15
    assert found.upper > 20.85
    assert found.err == pytest.approx(12**-0.5, rel=0.3)


def test_a_step_that_one_row_catches_may_be_as_sharp_as_a_jump_at_that_row():
    x, middle = np.arange(50.0), 20.2
    y = rng(0).normal(np.tanh((x - middle) / 0.25), 0.01)
    found = fit(x, y).solve(0, readings=None).iloc[0]
    assert 20 < found.lower < 20.05
    assert middle < found.upper < 20.5


@pytest.mark.long
def test_a_peak_beside_a_jump_keeps_its_learned_shape_and_its_doubt(tmp_path):
    x = np.linspace(0, 10, 200)
    curve = stats.exponnorm.pdf(x, 2, 2.5, 0.3) + (x > 7.03)
    found = fit(x, rng(0).normal(curve, 0.02))
    assert np.mean((found.predict(x).estimate - curve) ** 2) < 0.02**2 * 30 / 200
    fine = np.linspace(2, 4, 20_001)
    top = fine[stats.exponnorm.pdf(fine, 2, 2.5, 0.3).argmax()]
    peak = found.extrema().query("2 < estimate < 4").iloc[0]
    assert abs(peak.estimate - top) < 4 * peak.err < 0.2
    found.save(tmp_path / "fit.nc")
    assert bc.load(tmp_path / "fit.nc").equation() == found.equation()


@pytest.mark.parametrize(("count", "sign"), [(2, -1), (3, 1), (6, 1), (12, -1)])
def test_the_doubts_of_several_jumps_add_in_the_area(count, sign):
    x, heights = np.arange(16.0 * (count + 1)), float(sign) ** np.arange(count)
    places = 16 * np.arange(1, count + 1) + rng(1).integers(-4, 5, count) + 0.5
    found = fit(x, rng(2).normal((x[:, None] > places) @ heights, 0.005))
    area = found.integral(0, x[-1]).iloc[0]
    assert area.err == pytest.approx(np.sqrt(count / 12), rel=0.35)
    assert area.lower < heights @ (x[-1] - places) < area.upper


def test_each_place_has_every_level_once():
    table = quantiles(20)
    assert (table[0] == 0.5).all()
    np.testing.assert_allclose(np.sort(table[1:], axis=0).T, np.tile(LEVELS, (20, 1)))

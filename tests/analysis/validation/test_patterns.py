"""The chances of runs and echoes, against counting and against noise."""

from itertools import combinations

import numpy as np
import pytest

from bayescurve.analysis.validation.patterns import clearest_echo, lags, longest_run


def test_the_chance_of_a_run_bounds_that_found_by_counting():
    x = np.arange(14.0)
    runs = [longest_run(x, 1.0 * np.isin(x, own)) for own in combinations(x, 4)]
    lengths = np.array([len(run.rows) for run in runs])
    for length in (3, 4):
        share = np.mean(lengths >= length)
        assert share <= runs[(lengths == length).argmax()].chance < 1.5 * share


def test_a_run_has_one_side_and_all_the_replicates_in_any_order():
    x = np.repeat(np.arange(6.0), 2)
    side = np.array([0, 0, -1, -1, 1, 1, 1, 1, 1, 0, 0, 0.0])
    rows = np.random.default_rng(0).permutation(12)
    assert sorted(rows[longest_run(x[rows], side[rows]).rows]) == [4, 5, 6, 7]


def test_the_correlation_is_that_of_the_pairs():
    z = np.random.default_rng(0).normal(size=60)
    z = (z - z.mean()) / z.std()
    assert lags(np.arange(60) / 12, z).correlation[7] == pytest.approx(np.mean(z[7:] * z[:-7]))


@pytest.mark.parametrize("draw", ["standard_normal", "standard_cauchy"])
def test_independent_noise_of_changing_size_seldom_echoes(draw):
    rng, x = np.random.default_rng(0), np.arange(100.0)
    chances = [clearest_echo(x, getattr(rng, draw)(100) * (10 + x)).chance for _ in range(1000)]
    assert np.mean(np.less(chances, 0.05)) < 0.05 + 3 * np.sqrt(0.05 * 0.95 / 1000)


def test_a_cycle_of_two_rows_that_changes_sign_echoes():
    x = np.arange(80.0)
    echo = clearest_echo(x, (-1) ** x * (x - 40) + 5 * np.random.default_rng(0).normal(size=80))
    assert echo.chance < 1e-3
    assert echo.cycles == pytest.approx(79 / 2)

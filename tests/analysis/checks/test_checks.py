"""Clean data pass, and each planted fault trips its own check."""

import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from checks import CURVES, clean, drift, failures, faults

import bayescurve as bc
from bayescurve.analysis.review import Review
from bayescurve.models.rows import Rows
from bayescurve.models.selection.correlation import contest

X = np.linspace(1, 5, 60)
Y = 3 + np.sin(X) + 0.05 * np.random.default_rng(0).normal(size=60)


def checks(x, y, **options):
    return {c.name: c for c in bc.fit(x, y, **{"engine": "exact"} | options).checks}


@pytest.mark.long
def test_clean_data_seldom_fail():
    rng = np.random.default_rng(0)
    failed = [bool(failures(x, y, **kw)) for n in (10, 40, 3000) for x, y, kw in clean(rng, n)]
    assert np.mean(failed) <= 0.1


@pytest.mark.long
def test_each_fault_trips_its_own_check():
    missed = Counter(
        fault
        for seed in range(3)
        for name, fault, x, y, options in faults(np.random.default_rng(seed))
        if name not in failures(x, y, **options)
    )
    assert max(missed.values(), default=0) <= 1  # the subtlest are missed about 1 time in 20


@pytest.mark.parametrize("name", ["constant", "line", "cubic", "sine", "saturation", "peak"])
def test_noise_free_data_fail_nothing(name):
    for n in (10, 50):
        x = np.linspace(0, 1, n)
        assert failures(x, CURVES[name](x)) == []


@pytest.mark.parametrize(
    "options",
    [
        {"sigma": 0.1, "order": 2},
        {"basis": "spline"},
        {"prior": "ridge"},
        {"prior": "flat", "order": 4},
        {"through": (0, 0)},
    ],
)
def test_noise_free_data_fail_nothing_whatever_the_options(options):
    assert failures(X, X**2, **options) == []


def test_only_checks_that_apply_are_listed():
    usual = {"prior", "order", "autocorrelation", "uneven noise", "outliers", "equation"}
    assert set(checks(X, Y)) == usual
    assert set(checks(X, Y, sigma=0.05)) == usual | {"stated noise"}
    assert set(checks(X.round(), Y, order=1, prior="flat")) >= {"lack of fit", "order"}
    assert set(checks(X, Y, engine="nuts")) == usual | {"convergence", "exact answer"}


def test_lack_of_fit_is_the_classical_f():
    x = np.repeat(np.arange(6.0), 3)
    y = x + 0.1 * x**2 + 0.1 * np.random.default_rng(0).normal(size=18)
    pure = 3 * y.reshape(6, 3).var(axis=1).sum()
    total = np.sum((y - np.polyval(np.polyfit(x, y, 1), x)) ** 2)
    check = checks(x, y, order=1, prior="flat")["lack of fit"]
    assert not check.passed
    assert f"F = {(total - pure) / 4 / (pure / 12):.0f})" in check.message


def test_copied_rows_are_called_copies():
    assert "keep one of each" in checks(np.tile(X, 2), np.tile(Y, 2))["lack of fit"].message


def test_chi_squared_is_the_classical_one():
    chi2 = np.sum((Y - np.polyval(np.polyfit(X, Y, 4), X)) ** 2) / 0.02**2 / 55
    check = checks(X, Y, order=4, prior="flat", sigma=0.02)["stated noise"]
    assert not check.passed
    assert f"freedom {chi2:.1f})" in check.message
    assert "Leave beta out" in checks(X, Y, beta=4.0)["stated noise"].message


def test_correlation_is_measured_on_shuffled_replicated_uneven_rows():
    rng = np.random.default_rng(0)
    kept = np.sort(rng.choice(3000, 1000, replace=False))
    x, y = kept / 3000, kept / 3000 + 0.1 * drift(rng, 3000, 0.9)[kept]
    rows, model = rng.permutation(np.r_[:1000, :300]), bc.fit(x, y, engine="exact")._fitted.model
    found = contest(model, Rows(x[rows], y[rows], np.where(rows < 300, 2**0.5, 1.0)))
    assert found.log_odds > 100
    # The length's standard error is about a tenth.
    length = -found.spacing / np.log(found.neighbours)
    assert length == pytest.approx(-1 / 3000 / np.log(0.9), rel=0.35)
    assert found.log_odds == pytest.approx(contest(model, Rows(x, y)).log_odds)


def test_a_stiff_curve_and_drifting_noise_are_told_apart():
    x = np.linspace(0, 1, 200)
    assert failures(x, x + 0.1 * drift(np.random.default_rng(0), 200, 0.8), order=1) == [
        "autocorrelation"
    ]
    assert failures(X, Y, order=1) == ["order"]
    x = np.linspace(0, 1, 30)  # so few rows that correlated noise comes close to a parabola
    bent = 2 * x + 0.8 * x**2 + np.random.default_rng(0).normal(0, 0.03, 30)
    assert failures(x, bent, order=1) == ["order"]


def test_a_far_row_on_the_same_line_does_no_harm():
    x = np.append(X, 500)
    assert checks(x, x + 0.05 * np.random.default_rng(0).normal(size=61))["far-out x"].passed


@pytest.mark.parametrize("n", [3, 4])
def test_few_rows_bring_advice_that_works(n):
    x, y = np.arange(n), [1.1, 2.9, 5.2, 6.8][:n]
    check = checks(x, y)["prior"]
    assert not check.passed
    assert "sigma" in check.message
    assert "order" in check.message
    assert failures(x, y, order=1) == failures(x, y, sigma=0.2) == []


def test_the_textbook_example_passes(bishop):
    assert failures(*bishop, order=9, alpha=5e-3, beta=11.1) == []


def test_an_equation_outside_the_band_fails():
    fitted = bc.fit(X, Y, engine="exact")._fitted
    line = bc.fit(X, Y, engine="exact", max_order=1)._review.equation
    review = Review(fitted)
    vars(review)["equation"] = line
    assert [check.name for check in review.checks if not check.passed] == ["equation"]


@pytest.mark.parametrize("kind", ["robust", "varying", "correlated"])
def test_the_advised_noise_model_mends_its_fault(kind):
    rng = np.random.default_rng(1)
    check, noise = {
        "robust": ("outliers", rng.normal(size=60) + 20 * (np.arange(60) == 9)),
        "varying": ("uneven noise", rng.normal(size=60) * 20 ** ((X - 3) / 4)),
        "correlated": ("autocorrelation", drift(rng, 60, 0.9)),
    }[kind]
    y = X + 0.05 * noise
    assert f'noise="{kind}"' in checks(X, y, order=1)[check].message
    mended = bc.fit(X, y, order=1, noise=kind)
    assert [c.name for c in mended.checks if not c.passed] == []
    assert mended.summary().startswith(f'As noise="{kind}" asks')
    assert ("Outlying: row 9." in mended.summary()) == (kind == "robust")


def test_the_exact_engine_needs_no_sampler_or_arviz():
    code = (
        "import sys, bayescurve as bc;"
        "bc.fit(range(1, 13), [i + i % 3 for i in range(12)], engine='exact').summary();"
        "assert not {'arviz', 'arviz_stats', 'pymc', 'scipy.stats'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_replicates_that_share_an_error_are_noticed_when_the_curve_meets_every_mean():
    rng, x = np.random.default_rng(0), np.repeat(np.arange(8.0), 5)
    noise = rng.normal(0, 0.3, 8).repeat(5), rng.normal(0, 0.03, 40)
    for y, failed in (x + sum(noise), ["lack of fit"]), (np.exp(x / 2) + noise[1] / 1e4, []):
        assert [c.name for c in bc.fit(x, y, engine="exact").checks if not c.passed] == failed


def test_decades_of_x_with_a_blank_are_named():
    x = np.array([0, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000])
    fit = bc.fit(
        x,
        x / (2 + x) + np.random.default_rng(0).normal(0, 0.01, 10),
        engine="exact",
        basis="polynomial",
    )
    assert 'x_transform="log"' in next(c.message for c in fit.checks if not c.passed)


def test_a_sound_far_out_row_is_no_outlier():
    rng = np.random.default_rng(0)
    x = np.append(rng.random(1000), 30)
    fit = bc.fit(x, 1 + x - 0.3 * x**2 + rng.normal(0, 0.1, 1001), engine="exact")
    assert not fit.residuals.outlier.any()


def test_readings_that_are_all_at_zero_have_checks_too():
    y = np.random.default_rng(0).normal(size=20)
    assert all(check.passed for check in bc.fit(0 * y, y, order=0, engine="exact").checks)

"""`compare`, against closed forms, and the command that runs it on saved fits."""

import dataclasses
import html
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from comparison import SETTINGS, calibrations, rates
from matplotlib.figure import Figure
from montecarlo import ERRORS, assert_within
from scipy import stats

import bayescurve as bc
from bayescurve.cli import main
from bayescurve.models.posterior.components import EVEN_DRAWS

X = np.linspace(1, 10, 20)
SD = 0.2
KNOWN = {"sigma": SD, "prior": "flat"}  # so that the posterior is that of least squares


def noise(seed, n=20, sd=SD):
    return np.random.default_rng(seed).normal(0, sd, n)


def fit(x, y, **options):
    return bc.fit(x, y, **{"engine": "fast", "noise": "gaussian"} | options)


def quantile_error(p, distribution=stats.norm):
    return np.sqrt(p * (1 - p) / EVEN_DRAWS) / distribution.pdf(distribution.ppf(p))


def assert_gaussian(table, mean, sd):
    for column, p in {"estimate": 0.5, "lower": 0.025, "upper": 0.975}.items():
        assert_within(table[column], stats.norm.ppf(p, mean, sd), sd * quantile_error(p))


def least_squares(x, y):
    """The intercept and the slope, and their covariance."""
    columns = np.vander(x, 2, increasing=True)
    return np.linalg.lstsq(columns, y)[0], SD**2 * np.linalg.inv(columns.T @ columns)


@pytest.fixture(scope="module")
def lines():
    """Two that cross, fitted with one seed and different numbers of draws; and their exact gap."""
    one, other = (X, 1 + 2 * X + noise(1)), (X + 2, -2 + 2.5 * (X + 2) + noise(2))
    (w, v), (w_b, v_b) = least_squares(*one), least_squares(*other)
    a, b = fit(*one, order=1, **KNOWN), fit(*other, order=1, draws=300, chains=2, **KNOWN)
    return a, b, w - w_b, v + v_b


def test_differences_are_those_of_independent_gaussians(lines):
    a, b, gap, covariance = lines
    found, at = bc.compare(a, b), np.array([0.0, 3, 6, 10, 11])
    rows = np.vander(at, 2, increasing=True)
    sd = np.sqrt(np.vecdot(rows @ covariance, rows))
    assert_gaussian(found.curve(at), rows @ gap, sd)
    assert found.curve(at)["extrapolated"].tolist() == [True, False, False, False, True]
    assert found.curve(at)["simultaneous_lower"].isna().tolist() == [True, *[False] * 3, True]
    table, middle = found.parameters, np.array([1, 6.5])
    assert_gaussian(table.loc[["w0", "w1"]], gap, np.sqrt(np.diag(covariance)))
    assert_gaussian(table.loc["mean slope"], gap[1], np.sqrt(covariance[1, 1]))
    assert_gaussian(table.loc["mean height"], middle @ gap, np.sqrt(middle @ covariance @ middle))
    assert found.x_range == (3, 10)


def test_the_simultaneous_band_holds_whole_curves_and_the_pointwise_one_does_not(lines):
    a, b, gap, covariance = lines
    found = bc.compare(a, b, prob=0.9)
    table = found.curve()
    drawn = np.random.default_rng(3).multivariate_normal(gap, covariance, 20_000)
    curves = drawn @ np.vander(table["x"], 2, increasing=True).T

    def held(prefix):
        lower, upper = (table[prefix + end].to_numpy() for end in ("lower", "upper"))
        return ((curves > lower) & (curves < upper)).all(axis=1).mean()

    errors = np.sqrt(0.9 * 0.1 / np.array([EVEN_DRAWS, len(drawn)]))
    assert_within(held("simultaneous_"), 0.9, *errors)
    assert held("") < 0.9 - ERRORS * np.hypot(*errors)
    first, second = found.regions.itertuples()
    assert (first.start, first.higher, second.end, second.higher) == (3, "a", 10, "b")
    edges = found.curve([first.end, second.start])
    assert edges["simultaneous_lower"][0] == pytest.approx(0, abs=0.02 * edges["err"][0])
    assert edges["simultaneous_upper"][1] == pytest.approx(0, abs=0.02 * edges["err"][1])


def test_the_ratio_is_fiellers_and_there_is_none_where_b_may_be_zero(lines):
    a, b, *_ = lines
    found = bc.compare(a, b)
    row = found.parameters.loc["w1"]
    (top, top_err), (bottom, err) = (own.parameters.loc["w1"].iloc[:2] for own in (a, b))
    for column, p in {"ratio": 0.5, "ratio_lower": 0.025, "ratio_upper": 0.975}.items():
        z = (row[column] * bottom - top) / np.hypot(top_err, row[column] * err)
        assert_within(z, stats.norm.ppf(p), quantile_error(p))
    root = -b.parameters.loc["w0", "estimate"] / bottom
    assert found.curve([root, 5, np.nan])["ratio"].isna().tolist() == [True, False, True]


def test_swapping_the_fits_changes_the_sign_and_the_verdict_turns_at_the_p_value(lines):
    a, b = lines[0], fit(X, 1.1 + 2 * X + noise(4), order=1, **KNOWN)
    forth, back = bc.compare(a, b), bc.compare(b, a)
    assert forth.parameters["lower"].tolist() == pytest.approx(list(-back.parameters["upper"]))
    assert 0.01 < forth.p_value == back.p_value < 0.99
    verdicts = [bc.compare(a, b, prob=1 - forth.p_value + d).differ for d in (-1e-3, 1e-3)]
    assert verdicts == [True, False]
    with pytest.raises(dataclasses.FrozenInstanceError):
        forth.differ = True


def test_a_fit_does_not_differ_from_itself_and_the_summary_says_why_that_is_no_test(lines):
    a, b, *_ = lines
    found = bc.compare(a, a)
    assert (found.differ, found.p_value, len(found.regions)) == (False, 1, 0)
    assert_gaussian(found.parameters.loc["w1"], 0, np.sqrt(2) * a.parameters.loc["w1", "err"])
    assert "same rows" in found.summary()
    assert "same rows" not in bc.compare(a, b).summary()


def test_with_no_shared_range_the_slopes_are_still_compared(lines):
    found = bc.compare(lines[0], fit(X + 20, 2.2 * X + noise(5), order=1))
    assert (found.differ, found.x_range, np.isnan(found.p_value)) == (None, None, True)
    assert found.verdict.endswith("w0 (intercept) and w1 (slope) differ.")
    assert found.curve(15)["extrapolated"].all()
    assert "<img" in found._repr_html_()
    with pytest.raises(bc.InputError, match="share no range"):
        found.plot(kind="difference")


@pytest.mark.parametrize(
    "options", [{"order": 2}, {"order": 1, "y_transform": "log"}, {"law": "w0 + w1*x"}]
)
def test_unlike_parameters_are_left_out_and_the_curves_keep_the_units_of_y(lines, options):
    b = fit(X, 1 + 2 * X + noise(6), **options)
    found = bc.compare(lines[0], b)
    assert found.parameters.index.tolist() == ["mean height", "mean slope"]
    own = b.predict([2, 9])
    assert_within(found.curve([2, 9])["b"], own["estimate"], own["curve_err"] * quantile_error(0.5))


def test_a_line_has_a_slope_to_compare_while_the_other_fit_may_still_be_a_line():
    y = 1 + 2 * X + noise(7)
    line, doubtful, bent = (fit(X, y + bend * X**2, max_order=2) for bend in (0, 0.033, 0.3))
    assert (line.order, doubtful.order) == (1, 2)
    found = bc.compare(line, doubtful)
    as_line = fit(X, y + 0.033 * X**2, order=1).parameters.loc["w1"]
    error = as_line["err"] * quantile_error(0.5)
    assert_within(found.parameters.loc["w1", "b"], as_line["estimate"], error)
    assert "those of order 1" in found._compared.notes()
    assert "w1" not in bc.compare(line, bent).parameters.index


def test_curves_do_not_differ_at_a_point_that_both_must_pass_through():
    y = 2 * (X - 1) + noise(8)
    found = bc.compare(fit(X - 1, y, order=1, through=(0, 0)), fit(X - 1, y, powers=[1]))
    assert found.differ is False
    assert found.curve(0)[["lower", "upper"]].eq(0).all(axis=None)
    assert "w0" not in found.parameters.index


def test_dates_in_other_units_give_what_numbers_give():
    days, hours = np.arange(20.0), 4 + np.arange(20) / 24
    start, ys = pd.Timestamp("2024-01-01"), (days + noise(9), 3 * hours - 8 + noise(10))
    dated = [start + pd.to_timedelta(x * 24, "h").round("s") for x in (days, hours)]
    found, expected = (
        bc.compare(*(fit(x, y, order=2, **KNOWN) for x, y in zip(xs, ys, strict=True)))
        for xs in (dated, (days, hours))
    )
    pd.testing.assert_frame_equal(found.parameters, expected.parameters, rtol=1e-4)
    assert found.x_range == (dated[1][0], dated[1][-1])
    assert found.curve("2024-01-05 12:00")["lower"][0] == pytest.approx(
        expected.curve(4.5)["lower"][0]
    )
    assert "to 2024-01-05 19:00:00." in found.verdict


def test_laws_are_compared_by_name_in_one_unit_of_time():
    def decay(step, hours, seed):
        time = np.arange(20) * step
        y = 5 * np.exp(-time / hours) + noise(seed, sd=0.02)
        return fit(pd.to_timedelta(time, "h"), y, law="decay", priors={"baseline": 0})

    a, b = decay(1, 8, 11), decay(6, 24, 12)  # counted in hours, and in days
    table = bc.compare(a, b).parameters
    assert table.index[:4].tolist() == ["amplitude", "tau", "half_life", "rate"]
    for name, truth in {"amplitude": 1, "tau": 1 / 3, "half_life": 1 / 3, "rate": 3}.items():
        assert_within(table.loc[name, "ratio"], truth, table.loc[name, "ratio_err"])


def test_several_inputs_are_matched_by_name():
    rows = pd.DataFrame(np.random.default_rng(13).uniform(size=(40, 2)), columns=["u", "v"])
    a = fit(rows, rows.u + 2 * rows.v + noise(14, 40, 0.05), order=1)
    b = fit(rows[["v", "u"]], rows.u + 3 * rows.v + noise(15, 40, 0.05), order=1)
    found = bc.compare(a, b)
    table, at = found.parameters, found.curve([[0.2, 0.9]])
    assert_within(table["estimate"], [0, 0, -1], table["err"])
    assert_within(at["estimate"], -0.9, at["err"])
    assert found.regions.columns.tolist() == ["x1", "x2", "higher"]
    assert set(found.regions["higher"]) == {"b"}
    assert found.plot(Figure().subplots(2))[1].get_ylabel() == "a − b"


def test_bad_input_is_named(lines):
    a, b, *_ = lines
    dated = fit(pd.date_range("2024-01-01", periods=20), X + noise(16), order=1)
    logged = bc.compare(a, fit(X, X + noise(16), order=1, x_transform="log"))
    for mistake, message in [
        (lambda: bc.compare(a, "fit.nc"), "b must be one Fit"),
        (lambda: bc.compare(a, dated), "a number in a, but a date"),
        (lambda: bc.compare(a, b, names=["x", "x"]), "two different names"),
        (lambda: bc.compare(a, b, prob=95), "prob must lie"),
        (lambda: logged.curve(-1), "above 0"),
        (lambda: logged.plot(kind="curve"), "kind must be one of"),
        (lambda: logged.plot(Figure().subplots(2), kind="ratio"), "one Axes for each"),
    ]:
        with pytest.raises(bc.InputError, match=message):
            mistake()


def test_the_command_gives_what_python_gives_and_overwrites_no_fit(
    lines, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    a, b, *_ = lines
    names = ["<b>$_$", "june"]
    Path("june").mkdir()
    a.save("<b>$_$.nc")
    b.save("june/fit.nc")
    command, found = ["compare", "<b>$_$.nc", "june"], bc.compare(a, b, names=names)
    assert main([*command, "--json", "--at", "5", "-1"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["names"], result["differ"]) == (names, True)
    assert result["parameters"]["w1"] == pytest.approx(found.parameters.loc["w1"].to_dict())
    assert [row["lower"] for row in result["curve"]] == found.curve([5, -1])["lower"].tolist()

    assert main([*command, "--at", "-1", "--out", "drift.html"]) == 0
    shown, page = capsys.readouterr().out, Path("drift.html").read_text("utf-8")
    assert shown.startswith(found.summary())
    assert shown.endswith("extrapolated\n")
    assert html.escape(found.verdict) in page
    assert (page.count("<img"), page.count("<b>")) == (3, 0)

    saved = Path("june/fit.nc").read_bytes()
    assert main([*command, "--out", "june/fit.nc"]) == 2
    assert Path("june/fit.nc").read_bytes() == saved


def test_default_calibrations_have_a_slope_and_show_a_drift():
    (before, again), (after,) = calibrations(2, 0), calibrations(1, 1, drift=0.15)
    assert bc.compare(before, again).differ is False
    found = bc.compare(after, before)
    assert found.differ
    slope = found.parameters.loc["w1"]
    assert slope["differs"]
    assert_within(slope["ratio"], 1.15, slope["ratio_err"])


@pytest.mark.parametrize("count", [24, pytest.param(400, marks=pytest.mark.long)])
def test_identical_calibrations_are_called_different_at_the_stated_rate(count):
    """Pairs with no fit in common are independent, so the error is the binomial one."""
    fits = calibrations(2 * count, 2, **SETTINGS["order=1, sigma ∝ x"])
    found = rates(fits, np.arange(2 * count).reshape(-1, 2))["rate"]
    assert_within(found[["verdict", "w1"]], 0.05, np.sqrt(0.05 * 0.95 / count))

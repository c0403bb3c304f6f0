"""A law through every door: answers, exports, the saved file, many groups and the command line."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from law_cases import CASES
from montecarlo import assert_within, summary_errors

import bayescurve as bc
from bayescurve.cli import main
from bayescurve.models.laws.catalogue import LAWS

TIMES, DECAY = CASES["decay"].simulate(25, np.random.default_rng(0))
DOSES = np.repeat([0, *np.geomspace(1e-9, 1e-4, 9)], 2)


def responses(ec50, slope, rng):
    with np.errstate(divide="ignore"):
        return CASES["logistic4"].function(DOSES, 5, 100, ec50, slope) + rng.normal(
            0, 3, len(DOSES)
        )


@pytest.fixture(scope="module")
def fit():
    return bc.fit(TIMES, DECAY, law="decay", engine="fast", draws=500)


def quantiles(values):
    return np.quantile(values, [0.5, 0.025, 0.975])


def row(table):
    return table[["estimate", "lower", "upper"]].to_numpy(float)[0]


def test_answers_are_those_of_the_formula_at_each_draw(fit):
    a, tau, c = (fit.idata.posterior[name].to_numpy() for name in fit.parameters.index)
    np.testing.assert_allclose(row(fit.derive("log(2)*tau")), quantiles(np.log(2) * tau))
    np.testing.assert_allclose(row(fit.derive({"t": "half_life"})), quantiles(np.log(2) * tau))
    np.testing.assert_allclose(row(fit.derivative(2.0)), quantiles(-a / tau * np.exp(-2 / tau)))
    area = a * tau * -np.expm1(-7 / tau) + 7 * c
    np.testing.assert_allclose(row(fit.integral(0, 7)), quantiles(area))
    crossing = quantiles(tau * np.log(a / (3 - c)))
    np.testing.assert_allclose(row(fit.solve(3.0, readings=None)), crossing, rtol=2e-3)
    assert fit.correlation.loc["tau", "baseline"] == pytest.approx(
        np.corrcoef(tau.flat, c.flat)[0, 1]
    )
    with pytest.raises(bc.InputError, match="uses k, but the parameters are amplitude"):
        fit.derive("1/k")
    with pytest.raises(bc.InputError, match="has no value for"):
        fit.derive("log(-tau)")


def test_a_narrow_peak_is_not_missed_between_the_nodes():
    x = np.append(np.linspace(0, 1000, 40), np.linspace(699, 701, 30))
    y = CASES["gaussian"].function(x, 3, 0.4, 700, 0) + np.random.default_rng(0).normal(0, 0.05, 70)
    peak = bc.fit(x, y, law="gaussian", priors={"baseline": 0}, engine="fast", draws=100)
    np.testing.assert_allclose(row(peak.integral(0, 1000)), row(peak.derive("area")), rtol=1e-4)
    np.testing.assert_allclose(row(peak.extrema()), row(peak.derive("centre")), atol=2e-3)


def test_the_equation_redraws_the_curve(fit):
    curve = fit.predict(TIMES)
    redrawn = eval(fit.equation(), {"exp": np.exp, "x": TIMES})
    assert (np.abs(redrawn - curve["estimate"]) < 0.5 * curve["curve_err"]).all()
    assert fit.equation("spreadsheet") == "=" + fit.equation().replace("exp", "EXP").replace(
        "x", "A2"
    )


def test_a_polynomial_has_parameters_too():
    line = bc.fit(TIMES, DECAY, order=1, engine="exact")
    np.testing.assert_array_equal(line.parameters.loc[["w0", "w1"]], line.coefficients)
    at_five = line.predict(5.0).iloc[0]
    expected = at_five[["estimate", "curve_lower", "curve_upper"]].to_numpy(float)
    np.testing.assert_allclose(
        row(line.derive("w0 + 5*w1")), expected, atol=at_five["curve_err"] / 20
    )


def test_a_function_with_any_names_is_saved_as_its_formula(tmp_path):
    def law(x, mu, beta, sigma):
        return mu * np.exp(-beta * x) + sigma

    keywords = {"priors": {"sigma": (0, 3)}, "sigma": 1.0, "sigma_mode": "relative"}
    fit = bc.fit(TIMES, DECAY, law=law, engine="fast", draws=100, **keywords)
    fit.save(tmp_path / "fit.nc")
    again = bc.load(tmp_path / "fit.nc")
    assert again.summary() == fit.summary()
    pd.testing.assert_frame_equal(again.predict([1, 20]), fit.predict([1, 20]))
    assert float(again.idata.posterior["beta"].median()) == fit.parameters.loc["beta", "estimate"]
    assert {"mu", "beta", "sigma", "beta_"} <= again.model.named_vars.keys()


def test_several_inputs_by_their_names():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(1, 5, (40, 2)), columns=["S", "I"])
    frame["v"] = 9 * frame["S"] / (2 * (1 + frame["I"] / 3) + frame["S"]) + rng.normal(0, 0.05, 40)
    fit = bc.fit(["S", "I"], "v", data=frame, law="V*S/(K*(1 + I/Ki) + S)", engine="fast")
    assert (np.abs(fit.parameters["estimate"] - [9, 2, 3]) < 3 * fit.parameters["err"]).all()
    assert all(check.passed for check in fit.checks)
    classical = bc.least_squares(
        frame[["S", "I"]],
        frame["v"],
        law=lambda x, V, K, Ki: V * x[0] / (K * (1 + x[1] / Ki) + x[0]),
    )
    np.testing.assert_allclose(fit.parameters["map"], classical.coefficients, rtol=1e-3)


def test_a_batch_gives_what_each_group_gives_alone():
    rng = np.random.default_rng(0)
    y = pd.DataFrame({j: responses(10.0 ** (j % 3 - 8), (-1) ** j * 1.3, rng) for j in range(6)})
    y.iloc[3, 2], y["empty"], y["inactive"] = np.nan, np.nan, responses(1e3, 1, rng)
    fits = bc.fit_many(DOSES, y, law="logistic4", noise="gaussian")
    table, predicted = fits.table, fits.predict([1e-7])
    assert list(fits.failures) == ["empty"]
    assert (table["undetermined"].iloc[:6] == "").all()
    assert "ec50" in table.loc["inactive", "undetermined"]
    for group in range(3):
        alone = fits[group]
        for name, expected in alone.parameters.iterrows():
            errors = summary_errors(alone.idata.posterior[name].to_numpy())
            for column, error in errors.items():
                found = table.loc[group, name + f"_{column}" * (column != "estimate")]
                # A batch has at least 128 effective draws, where a fit has 4,000.
                assert_within(found, expected[column], error, error * np.sqrt(4000 / 128))
        curve = alone.predict([1e-7]).iloc[0]
        assert abs(predicted.loc[group, "estimate"] - curve["estimate"]) < curve["curve_err"] / 2
        assert table.loc[group, "log_evidence"] == pytest.approx(alone.log_evidence, abs=0.3)


def test_from_a_plate_to_an_ec50_and_to_unknowns(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    y = responses(2e-7, -1.2, np.random.default_rng(1))
    pd.DataFrame({"dose": DOSES, "signal": y}).to_excel("plate.xlsx", index=False)
    command = "fit plate.xlsx --law logistic4 --priors bottom=5 top=50: --engine fast --draws 200"
    assert main([*command.split(), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["parameters"]
    assert found["ec50"]["lower"] < 2e-7 < found["ec50"]["upper"] < 3e-7
    assert found["bottom"]["estimate"] == 5
    page = (tmp_path / "plate" / "report.html").read_text("utf-8")
    assert "The parameters two by two" in page
    assert "A free curve and the residuals" in page
    assert main(["solve", "plate", "52.5"]) == 0
    unknown = pd.read_csv(io.StringIO(capsys.readouterr().out)).iloc[0]
    assert unknown["lower"] < 2e-7 < unknown["upper"] < 4e-7
    assert main(["derive", "plate", "0-log10(ec50)"]) == 0
    potency = pd.read_csv(io.StringIO(capsys.readouterr().out)).iloc[0]
    assert potency["estimate"] == pytest.approx(-np.log10(found["ec50"]["estimate"]))
    assert main(["fit", "plate.xlsx", "--law", "logistic4", "--priors", "top"]) == 2
    assert "NAME=VALUE or NAME=LOWER:UPPER" in capsys.readouterr().err


def test_the_list_of_laws(capsys):
    assert main(["laws"]) == 0
    shown = " ".join(capsys.readouterr().out.split())
    assert all(f"{name}: {own.about} y = {own.formula}" in shown for name, own in LAWS.items())


def test_a_law_chooses_its_noise_but_no_noise_hides_a_wrong_law():
    rng, x = np.random.default_rng(0), np.repeat(np.geomspace(0.01, 100, 9), 3)
    y = 100 / (1 + x / 2) + rng.normal(0, 2, 27)
    clean = bc.fit(x, y, law="logistic4", engine="fast")
    table = bc.fit_many(x, (y + 60 * (np.arange(27) == 16))[:, None], law="logistic4").table
    assert (clean.noise, table.noise[0]) == ("gaussian", "robust")
    assert table.ec50.dtype == float
    ec50 = clean.parameters.loc["ec50"]
    assert abs(table.ec50[0] - ec50.estimate) < ec50.err
    t = np.linspace(0, 10, 60)
    y = np.exp(-3 * t) + np.exp(-t / 3) + rng.normal(0, 0.01, 60)
    wrong = bc.fit(t, y, law="decay", engine="fast")
    assert wrong.noise == "gaussian"
    assert "law" in [check.name for check in wrong.checks if not check.passed]


@pytest.mark.parametrize("seed", range(3))
def test_sigmas_from_the_readings_show_no_correlation(seed):
    x, rng = np.linspace(0, 20, 60), np.random.default_rng(seed)
    y = rng.poisson(1000 * np.exp(-((x - 10) ** 2) / 4) + 20)
    fit = bc.fit(x, y, law="gaussian", sigma=np.sqrt(y), engine="fast")
    assert "correlated" not in fit.noise
    x = np.logspace(0, 4, 20)
    fit = bc.fit(x, 1e3 * x**-2 * rng.normal(1, 0.1, 20), law="power", engine="fast")
    assert "autocorrelation" not in [check.name for check in fit.checks if not check.passed]


@pytest.mark.parametrize("law", ["logistic4", "logistic5"])
def test_the_equation_of_a_rising_logistic_holds_at_a_dose_of_zero(law):
    y = responses(2e-7, -1.2, np.random.default_rng(1))
    fit = bc.fit(DOSES, y, law=law, engine="fast", noise="gaussian", draws=100)
    curve = fit.predict([0, 2e-7])
    python, sheet = fit.equation(), fit.equation("spreadsheet")[1:].replace("^", "**")
    for text in python, sheet.replace("A2", "x"):
        redrawn = [eval(text, {"x": x}) for x in (0.0, 2e-7)]
        assert (np.abs(redrawn - curve["estimate"]) < 0.5 * curve["curve_err"]).all()


def test_the_summary_breaks_an_equation_between_terms_and_rounds_its_constants():
    x = np.linspace(0, 10, 60)
    y = np.exp(-((x - 3) ** 2)) + np.exp(-((x - 7) ** 2))
    y += np.random.default_rng(0).normal(0, 0.02, 60)
    fit = bc.fit(x, y, law="gaussian2", engine="fast", noise="gaussian", draws=100)
    lines = fit.summary().partition("Equation")[2].splitlines()
    assert lines[1].split()[0] in "+-"
    assert "*0.93944/" in lines[0]
    assert "**2)" in lines[0]


@pytest.mark.parametrize("lowest", [0.0, 0.0488])
def test_a_dose_near_the_blank_is_bounded_by_zero(lowest):
    x = np.repeat([lowest, *np.geomspace(0.2, 12.5, 7)], 2)
    y = 2.4 * x / (4.5 + x) + np.random.default_rng(0).normal(0, 0.02, 16)
    fit = bc.fit(x, y, law="logistic4", engine="fast", draws=250)
    (found,) = fit.solve(fit.predict(0.06)["estimate"]).itertuples()
    assert 0 <= found.lower < 1e-12 < found.estimate < found.upper < 0.3
